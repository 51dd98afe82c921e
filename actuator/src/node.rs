//! The actuator as a process.

use std::{io, path::PathBuf, time::Duration};

use anyhow::Result;
use setsort_proto::{
    Node,
    node::{
        Settings, Watchdog, Who,
        process::{self, NodeArgs},
        recording::{Destination, Pen, Recorder},
        stash::Stash,
    },
};
use tokio::{
    sync::mpsc,
    time::{self, Instant},
};

use crate::{
    Actuator, Event, Memory, Output,
    port::{self, Port},
    settings::Section,
    tape::{self, Opening},
};

const REOPEN_AFTER: Duration = Duration::from_millis(500);

/// Run the actuator: it drives the chute board and reports where each piece landed
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    /// Record all that it hears and does, the serial line included, for `setsort replay --node actuator`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

pub fn memory_path(settings: &Settings) -> Result<PathBuf> {
    Ok(settings.rig_dir()?.join("actuator.json"))
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.node.start()?;
    let section = Section::load(&settings)?;
    let ((path, baud), rig) = (section.port()?, section.rig()?);
    let (stash, memory, loss) = Stash::open::<Memory>(memory_path(&settings)?)?;
    let run = process::new_run_id();
    let memory = memory.after(loss, run);

    process::block_on(async {
        let clock = process::Clock::start();
        let mut port = Reopening { path, baud, port: None, reopen_at: Instant::now(), failure: None };
        let pen = Pen::new(Some(Node::Actuator), &settings.rig);
        let mut recorder = args.record.clone().map(|file| Recorder::start(Destination::File(file))).transpose()?;
        if let Some(recorder) = &mut recorder {
            recorder.record(Opening::new(run, &settings, memory.clone())?.record(&pen));
        }
        let (mut actuator, mut outcome) = (Actuator::new(run, rig, memory), Ok(()));
        let mut session = settings.connect(Who::Node(Node::Actuator), run, &Actuator::TOPICS)?;
        let (mut stop, mut is_stopping) = (std::pin::pin!(args.node.stop_requested()?), false);
        let (report, mut saved) = mpsc::unbounded_channel();
        let stash = stash.write_behind(actuator.memory(), move |memory| drop(report.send(memory.halt)));
        let mut watchdog = Watchdog::start();
        while !actuator.has_stopped(clock.now()) {
            watchdog.feed();
            let event = tokio::select! {
                // What has arrived comes before a timeout, in case this process was the slow one.
                biased;
                () = &mut stop, if !is_stopping => {
                    is_stopping = true;
                    Event::Stop
                }
                event = port.next() => event,
                incoming = session.next() => incoming.map_or_else(|refusal| {
                    outcome = Err(refusal);
                    Event::Stop
                }, Event::Broker),
                Some(halt) = saved.recv() => Event::Remembered(halt.map(|halt| halt.id)),
                () = clock.sleep_until(actuator.wake_at()) => Event::Tick,
            };
            let now = clock.now();
            recorder.iter_mut().for_each(|recorder| recorder.record(tape::of_event(&pen, now, &event)));
            for output in actuator.step(now, event) {
                if let Some(recorder) = &mut recorder {
                    tape::of_output(&pen, now, &output).into_iter().for_each(|record| recorder.record(record));
                }
                match output {
                    Output::Publish(message) => session.publish(&message),
                    Output::ToBoard(bytes) => port.write(&bytes).await,
                    Output::Remember(memory) => stash.write(memory),
                }
            }
        }
        session.close().await;
        outcome.and(stash.close(actuator.last_memory())).and(recorder.map_or(Ok(()), Recorder::finish))
    })
}

/// A serial port that opens itself again after a failure.
struct Reopening<'a> {
    path: &'a str,
    baud: u32,
    port: Option<Port>,
    reopen_at: Instant,
    failure: Option<io::Error>,
}

impl Reopening<'_> {
    async fn next(&mut self) -> Event {
        let result = match (self.failure.take(), &mut self.port) {
            (Some(failure), _) => Err(failure),
            (None, Some(port)) => port.read().await.map(Event::FromBoard),
            (None, None) => {
                time::sleep_until(self.reopen_at).await;
                Port::open(self.path, self.baud).map(|port| self.port = Some(port)).map(|()| Event::PortOpened)
            }
        };
        result.unwrap_or_else(|error| {
            (self.port, self.reopen_at) = (None, Instant::now() + REOPEN_AFTER);
            Event::PortFailed(port::describe(self.path, &error))
        })
    }

    async fn write(&mut self, bytes: &[u8]) {
        if let Some(port) = &mut self.port {
            self.failure = port.write(bytes).await.err();
        }
    }
}
