//! Logs and other output that never hold up or fail the process that writes them.
//!
//! A terminal may be paused, a pipe may close and a disk may fill. So a thread does the writing, and when it falls too
//! far behind, lines are dropped and counted.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::{
        Arc, Condvar, LazyLock, Mutex, MutexGuard,
        mpsc::{self, SyncSender},
    },
    thread,
    time::Duration,
};

use tracing_subscriber::EnvFilter;

const QUEUED_LINES: usize = 16_384;
/// How long a process that ends waits for its last lines.
const FLUSH_WITHIN: Duration = Duration::from_secs(1);

pub static STDERR: LazyLock<Outlet> = LazyLock::new(|| Outlet::new(io::stderr(), QUEUED_LINES));
pub static STDOUT: LazyLock<Outlet> = LazyLock::new(|| Outlet::new(io::stdout(), QUEUED_LINES));

/// Logs to standard error. `filter` is a level, or a list of `module=level`.
pub fn start(filter: &str) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(filter).map_err(|error| anyhow::anyhow!("setting `log`: {error}"))?;
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| &*STDERR).with_target(false);
    logger.with_ansi(io::stderr().is_terminal()).init();
    Ok(())
}

#[derive(Debug)]
pub struct Outlet {
    lines: SyncSender<Vec<u8>>,
    counts: Arc<(Mutex<Counts>, Condvar)>,
}

#[derive(Debug, Default)]
struct Counts {
    queued: usize,
    dropped: usize,
}

impl Outlet {
    pub fn new(mut sink: impl Write + Send + 'static, capacity: usize) -> Self {
        let (lines, receiver) = mpsc::sync_channel::<Vec<u8>>(capacity);
        let counts = Arc::<(Mutex<Counts>, Condvar)>::default();
        let shared = counts.clone();
        thread::spawn(move || {
            for line in receiver {
                sink.write_all(&line).ok();
                let dropped = std::mem::take(&mut lock(&shared.0).dropped);
                if dropped > 0 {
                    writeln!(sink, "({dropped} lines were dropped while this output was blocked)").ok();
                }
                lock(&shared.0).queued -= 1;
                shared.1.notify_all();
            }
        });
        Self { lines, counts }
    }

    pub fn print(&self, line: impl Display) {
        self.send(format!("{line}\n").into_bytes());
    }

    /// Waits a moment for the lines that are queued.
    pub fn drain(&self) {
        let (counts, written) = &*self.counts;
        drop(written.wait_timeout_while(lock(counts), FLUSH_WITHIN, |counts| counts.queued > 0));
    }

    fn send(&self, line: Vec<u8>) {
        let mut counts = lock(&self.counts.0);
        match self.lines.try_send(line) {
            Ok(()) => counts.queued += 1,
            Err(_) => counts.dropped += 1,
        }
    }
}

fn lock(counts: &Mutex<Counts>) -> MutexGuard<'_, Counts> {
    counts.lock().expect("nothing panics while it is held")
}

impl Write for &Outlet {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.send(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
