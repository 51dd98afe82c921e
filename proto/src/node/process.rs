//! Starting and stopping a process: the runtime, signals and the exit code.

use std::{io, process::ExitCode, time::Duration};

use nix::{sys::signal::Signal, time::ClockId};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    time::{Interval, MissedTickBehavior},
};

use super::{RigArgs, Settings, log};
use crate::RunId;

/// The arguments that all three nodes take.
#[derive(Clone, Debug, clap::Args)]
pub struct NodeArgs {
    #[command(flatten)]
    pub rig: RigArgs,
    /// Stop when standard input closes, so that a parent that dies leaves nothing behind
    #[arg(long, hide = true)]
    pub stop_with_stdin: bool,
}

impl NodeArgs {
    /// Loads the settings and starts logging as they say.
    pub fn start(&self) -> anyhow::Result<Settings> {
        let settings = self.rig.load()?;
        log::start(&settings.log)?;
        Ok(settings)
    }

    pub fn stop_requested(&self) -> io::Result<impl Future<Output = ()> + use<>> {
        stop_requested(self.stop_with_stdin)
    }
}

/// A [`stop_signal`], or if asked for, the end of standard input.
pub fn stop_requested(with_stdin: bool) -> io::Result<impl Future<Output = ()>> {
    let signalled = stop_signal()?;
    let (closed, stdin_closed) = oneshot::channel();
    if with_stdin {
        std::thread::spawn(move || {
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            closed.send(()).ok();
        });
    }
    Ok(async {
        tokio::select! {
            () = signalled => {}
            Ok(()) = stdin_closed => {}
        }
    })
}

/// Listens from now on for Ctrl-C, a request to terminate, or the terminal closing.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = if ignores_hangups() { None } else { Some(signal(SignalKind::hangup())?) };
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Whether this process was started with `nohup`. Listening for the signal would undo that.
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 << (Signal::SIGHUP as u8 - 1) != 0)
}

/// One thread is enough for a node, and spares each message a hand-over between cores.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Time since it was started. Unlike [`std::time::Instant`] it goes on while the host sleeps, as a belt does.
#[derive(Clone, Copy, Debug)]
pub struct Clock(Duration);

impl Clock {
    pub fn start() -> Self {
        Self(Self(Duration::ZERO).now())
    }

    pub fn now(self) -> Duration {
        Duration::from(ClockId::CLOCK_BOOTTIME.now().expect("Linux has this clock")) - self.0
    }

    /// tokio's own sleep takes until its next millisecond, even if the time has come.
    pub async fn sleep_until(self, deadline: Duration) {
        match deadline.saturating_sub(self.now()) {
            Duration::ZERO => tokio::task::yield_now().await,
            left => tokio::time::sleep(left).await,
        }
    }
}

/// Drives a state machine's timeouts.
pub fn ticks(period: Duration) -> Interval {
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}

pub fn new_run_id() -> RunId {
    // JavaScript keeps 53 bits of a number in JSON.
    RunId(getrandom::u64().expect("the operating system has random numbers") >> 11)
}

/// Prints an error with its causes on one line.
pub fn exit_code(result: anyhow::Result<()>) -> ExitCode {
    let code = match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all it wants, as with `| head`.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            log::STDERR.print(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    };
    log::STDERR.drain();
    code
}
