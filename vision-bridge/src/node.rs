//! The vision bridge as a process.

use std::{
    io,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use setsort_proto::{
    Node,
    node::{Incoming, RigArgs, lines, process},
};
use tokio::sync::mpsc;

use crate::{Bridge, Event};

const TICK: Duration = Duration::from_millis(100);
/// Once the input has ended, how long to wait for the controller's next confirmation.
const LAST_PATIENCE: Duration = Duration::from_secs(5);

/// Run the vision bridge: it publishes the classified pieces on its standard input
///
/// Each line is one piece, with ranked parts and colours in Rebrickable's ids:
///
///   {"parts":[["3001",0.93],["3002",0.05]],"colors":[[4,0.98]]}
///
/// The bridge stops when its input ends.
#[derive(Debug, clap::Parser)]
#[command(version, verbatim_doc_comment)]
pub struct Args {
    #[command(flatten)]
    rig: RigArgs,
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.rig.load()?;
    process::start_logging(&settings.log)?;
    process::block_on(async {
        let (started, run) = (Instant::now(), process::new_run_id());
        let mut bridge = Bridge::new(run);
        let mut session = settings.connect(Some(Node::VisionBridge), run, &Bridge::TOPICS);
        let (mut stop, mut ticks) = (std::pin::pin!(process::stop_signal()?), process::ticks(TICK));
        let (mut input, mut has_connected) = (read_stdin(), false);
        // After the input's end: the pieces unconfirmed, and since when.
        let mut closing: Option<(usize, Instant)> = None;
        while closing.is_none_or(|(unconfirmed, since)| unconfirmed > 0 && since.elapsed() < LAST_PATIENCE) {
            let wants_input = closing.is_none() && !bridge.outbox().is_full();
            let event = tokio::select! {
                biased;
                () = &mut stop => break,
                _ = ticks.tick() => Event::Tick,
                incoming = session.next() => {
                    has_connected |= matches!(incoming, Incoming::Connected | Incoming::Disconnected(_));
                    Event::Broker(incoming)
                }
                line = input.recv(), if wants_input && has_connected => match line {
                    Some(line) => Event::Line(line.context("cannot read standard input")?),
                    None => {
                        closing = Some((usize::MAX, Instant::now()));
                        Event::Tick
                    }
                },
            };
            bridge.step(started.elapsed(), event).iter().for_each(|message| session.publish(message));
            if let Some(closing) = closing.as_mut().filter(|closing| closing.0 != bridge.outbox().len()) {
                *closing = (bridge.outbox().len(), Instant::now());
            }
        }
        session.close().await;
        ensure!(bridge.outbox().is_empty(), "pieces that the controller has not confirmed: {}", bridge.outbox().len());
        Ok(())
    })
}

fn read_stdin() -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel(16);
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while lines::read(&mut stdin).transpose().is_some_and(|line| sender.blocking_send(line).is_ok()) {}
    });
    receiver
}
