//! The vision bridge as a process.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use setsort_proto::{
    Classified, Node,
    node::{
        Session, Settings, Watchdog, Who,
        process::{self, Clock, NodeArgs},
        stash::{Stash, StashWriter},
    },
};

use crate::{
    Bridge, Event,
    settings::{Section, Source},
    source::{self, Events, Starter},
};

const TICK: Duration = Duration::from_millis(50);
/// If an actuator is there, it answers the first ping within this long.
const CLOCK_WITHIN: Duration = Duration::from_millis(500);
/// Once the input has ended, how long to wait for the controller's next confirmation.
const LAST_PATIENCE: Duration = Duration::from_secs(5);

/// Run the vision bridge: it publishes the pieces that its source sees
///
/// The source is set under [vision]. Without that it is standard input, where each line is one piece:
///
///   {"parts":[["3001",0.93],["3002",0.05]],"colors":[[4,0.98]]}
///
/// The bridge stops when its input ends.
#[derive(Debug, clap::Parser)]
#[command(version, verbatim_doc_comment)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
}

pub fn memory_path(settings: &Settings) -> Result<PathBuf> {
    Ok(settings.rig_dir()?.join("vision-bridge.json"))
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.node.start()?;
    let (section, clock) = (Section::load(&settings)?, Clock::start());
    let (starter, events) = source::prepare(&settings, &section, clock)?;
    let (stash, left_over, loss) = Stash::open::<Vec<Classified>>(memory_path(&settings)?)?;
    if let Some(loss) = loss {
        tracing::warn!("{loss}, so the last pieces before that may be listed as unread");
    }
    let stash = stash.write_behind(left_over.clone(), drop);
    process::block_on(async {
        let run = process::new_run_id();
        let mut bridge = Bridge::new(run, left_over);
        bridge.ids = section.ids;
        if source::needs_time_to_start(&section) {
            bridge.step(clock.now(), Event::blind("its source is still starting", None));
        }
        let mut session = settings.connect(Who::Node(Node::VisionBridge), run, &Bridge::TOPICS)?;
        let stop = process::stop_requested(args.node.stop_with_stdin && section.source != Source::Stdin)?;
        let outcome = tokio::select! {
            biased;
            () = stop => Ok(false),
            outcome = serve(&mut bridge, &mut session, &stash, clock, (starter, events)) => outcome.map(|()| true),
        };
        session.close().await;
        let closed = stash.close(bridge.outbox().facts());
        let (has_input_ended, unconfirmed) = (outcome?, bridge.outbox().len());
        closed?;
        let kept = "they are kept, and sent when the bridge next runs";
        ensure!(
            !has_input_ended || unconfirmed == 0,
            "pieces that the controller has not confirmed: {unconfirmed}; {kept}"
        );
        Ok(())
    })
}

/// Returns once the input has ended.
async fn serve(
    bridge: &mut Bridge,
    session: &mut Session,
    stash: &StashWriter<Vec<Classified>>,
    clock: Clock,
    (starter, mut events): (Starter, Events),
) -> Result<()> {
    let (mut watchdog, mut ticks) = (Watchdog::start(), process::ticks(TICK));
    // Input is left unread until this is known to be the rig's only bridge, or the broker to be away.
    let (mut starter, mut connected_at) = (Some(starter), None);
    // After the input's end: the pieces unconfirmed, and since when.
    let mut closing: Option<(usize, Instant)> = None;
    while closing.is_none_or(|(unconfirmed, since)| unconfirmed > 0 && since.elapsed() < LAST_PATIENCE) {
        watchdog.feed();
        let may_start = connected_at.is_some_and(|at: Instant| bridge.has_rig_time() || at.elapsed() >= CLOCK_WITHIN);
        starter.take_if(|_| may_start).into_iter().for_each(|start| start());
        let wants_input = closing.is_none() && !bridge.outbox().is_full();
        let event = tokio::select! {
            biased;
            _ = ticks.tick() => Event::Tick,
            incoming = session.next() => {
                connected_at.get_or_insert_with(Instant::now);
                Event::Broker(incoming?)
            }
            event = events.recv(), if wants_input => match event {
                Some(event) => event?,
                None => {
                    closing = Some((usize::MAX, Instant::now()));
                    Event::Tick
                }
            },
        };
        let (now, is_tick) = (clock.now(), matches!(event, Event::Tick));
        bridge.step(now, event).iter().for_each(|message| session.publish(message));
        is_tick.then(|| bridge.to_remember(now)).flatten().into_iter().for_each(|pieces| stash.write(pieces));
        if let Some(closing) = closing.as_mut().filter(|closing| closing.0 != bridge.outbox().len()) {
            *closing = (bridge.outbox().len(), Instant::now());
        }
    }
    Ok(())
}
