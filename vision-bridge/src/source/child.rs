//! Keeps a program running, and holds the feeder while it is not.

use std::{
    io::{self, BufReader, PipeReader},
    path::PathBuf,
    process::{ExitStatus, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use setsort_proto::node::Problem;
use tokio::{
    process::Command,
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::Sink;
use crate::{Event, child_log};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const FIRST_FRAME_WITHIN: Duration = Duration::from_secs(20);
const NEXT_FRAME_WITHIN: Duration = Duration::from_secs(2);
const EXITS_WITHIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    /// It speaks only when a piece comes. If it has not spoken after this long, it is taken to be ready.
    Quiet(Duration),
    /// Silence means that it hangs.
    Steady,
    /// The same, and when it ends, so does the input.
    Once,
}

pub struct Program {
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub habit: Habit,
}

/// To be called for each line or frame.
pub type Pulse<'a> = &'a dyn Fn();

impl Program {
    /// `read` gets the program's output, on a thread of its own, each time that it is started.
    pub async fn supervise<R>(self, sink: Sink, read: R) -> Result<()>
    where
        R: Fn(BufReader<PipeReader>, Pulse) -> io::Result<()> + Clone + Send + 'static,
    {
        let (name, mut pause) = (&self.words[0], Duration::ZERO);
        loop {
            let started = Instant::now();
            let cause = match self.run(&sink, read.clone()).await {
                Ok(status) if self.habit == Habit::Once => {
                    ensure!(status.success(), "{name} ended with {status}");
                    return Ok(());
                }
                Ok(status) => format!("{name} ended with {status}"),
                // A program that is missing at the start is a wrong setting.
                Err(error) if self.habit == Habit::Once || (pause.is_zero() && error.is::<NotStarted>()) => {
                    return Err(error);
                }
                Err(error) => format!("{error:#}"),
            };
            pause = if started.elapsed() > LONGEST_PAUSE {
                FIRST_PAUSE
            } else {
                (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE)
            };
            sink.tell(Event::blind(&cause, Some("it is started again; if this lasts, check the camera and the log")))
                .await;
            sink.tell(Event::Problem(Problem::SourceFailed, cause)).await;
            sleep(pause).await;
        }
    }

    async fn run<R>(&self, sink: &Sink, read: R) -> Result<ExitStatus>
    where
        R: FnOnce(BufReader<PipeReader>, Pulse) -> io::Result<()> + Send + 'static,
    {
        let (name, (output, its_end), (pulse, mut pulses)) = (&self.words[0], io::pipe()?, watch::channel(()));
        // Its input stays open, so that it can tell if this process is killed.
        let mut child = (Command::new(name).args(&self.words[1..]).current_dir(&self.folder))
            .env_remove(setsort_proto::node::PASSWORD_VARIABLE)
            .stdin(Stdio::piped())
            .stdout(its_end)
            .stderr(child_log::relay(name)?)
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| NotStarted(name.clone()))?;
        let (ended, end) = tokio::sync::oneshot::channel();
        thread::spawn(move || ended.send(read(BufReader::with_capacity(1 << 16, output), &|| pulse.send_replace(()))));

        let (first, next) = match self.habit {
            Habit::Quiet(ready_after) => (ready_after, Duration::MAX),
            Habit::Steady | Habit::Once => (FIRST_FRAME_WITHIN, NEXT_FRAME_WITHIN),
        };
        let mut is_ready = false;
        loop {
            let heard = timeout(if is_ready { next } else { first }, pulses.changed()).await;
            ensure!(heard.is_ok() || matches!(self.habit, Habit::Quiet(_)), "{name} sends no frames");
            if matches!(heard, Ok(Err(_))) {
                break;
            } else if !std::mem::replace(&mut is_ready, true) {
                sink.tell(Event::Fault(None)).await;
            }
        }
        end.await?.with_context(|| format!("cannot read from {name}"))?;
        Ok(timeout(EXITS_WITHIN, child.wait())
            .await
            .ok()
            .with_context(|| format!("{name} has closed its output"))??)
    }
}

#[derive(Debug)]
struct NotStarted(String);

impl std::fmt::Display for NotStarted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "cannot run {}", self.0)
    }
}
