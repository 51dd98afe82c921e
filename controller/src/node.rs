//! The controller as a process.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use setsort_proto::{
    Act, Command, CommandId, Message, Node,
    node::{
        Incoming, Watchdog, Who,
        process::{self, NodeArgs},
    },
};
use tokio::sync::mpsc;

use crate::{
    Controller, Event, Output, home_automation,
    ledger::store::Store,
    page,
    provenance::{Basis, Provenance},
    quotes::Quoter,
    settings::{self, CatalogArgs},
    tape::Tape,
};

const TICK: Duration = Duration::from_millis(100);
const QUOTE_EVERY: Duration = Duration::from_secs(1);

/// Run the controller: it infers the tub's sets and chooses each piece's bucket
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Args {
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (started, run) = (Instant::now(), process::new_run_id());
    let settings = args.node.start()?;
    settings::discovery_prefix(&settings)?;
    let knowledge = Arc::new(args.catalog.load(&settings)?);
    let provenance = Provenance::new(&knowledge, args.catalog.or_settings(&settings)?.absolute()?);
    let (store, last_tub) = Store::open(&settings::ledger_path(&settings)?)?;

    let mut tape = Tape::start(&settings, || Basis::opening(&provenance, &last_tub.facts))?;
    let sets = knowledge.catalog.sets().len();
    let mut controller =
        Controller::new(run, knowledge.clone(), provenance, last_tub).context("cannot resume the last tub")?;
    let pieces_resumed = controller.ledger().map_or(0, |ledger| ledger.feeds());
    tracing::info!(sets, pieces_resumed, took = ?started.elapsed(), "ready");

    let snapshots = page::serve(&settings, knowledge)?;
    let (report, mut disk) = mpsc::unbounded_channel();
    let (quote, mut quotes) = mpsc::unbounded_channel();
    let quoter = Quoter::start(&settings, move |prices| drop(quote.send(prices)))?;
    let scribe = store.write_behind(move |progress| drop(report.send(progress)));
    // The session has a thread of its own, so that a route is on the wire while the engine refines.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut session = settings.connect(Who::Node(Node::Controller), run, &Controller::TOPICS)?;
        let (mut stop, mut ticks) = (std::pin::pin!(args.node.stop_requested()?), process::ticks(TICK));
        // No patience may run out before it is known whether the broker is there.
        let mut has_heard = false;
        let (mut quote_ticks, mut id) = (process::ticks(QUOTE_EVERY), CommandId { sender: run, serial: 0 });
        let (mut watchdog, mut wills, mut is_watched) = (Watchdog::start(), None, false);
        let outcome = loop {
            watchdog.feed();
            session.set_work(controller.work());
            if is_watched && let Some(snapshot) = controller.snapshot(started.elapsed()) {
                snapshots.post(snapshot);
                is_watched = false;
            }
            let event = tokio::select! {
                incoming = session.next() => match incoming {
                    Ok(incoming) => Event::Broker(incoming),
                    Err(refusal) => break Err(refusal),
                },
                Some(progress) = disk.recv() => Event::Disk(progress),
                () = snapshots.wanted() => {
                    is_watched = true;
                    continue;
                }
                _ = ticks.tick(), if has_heard => Event::Tick,
                _ = quote_ticks.tick(), if quoter.is_some() => {
                    quoter.iter().for_each(|quoter| quoter.ask(controller.unpriced_sets()));
                    continue;
                }
                // By way of the broker, as any input that changes decisions, so that every recording has it.
                Some(prices) = quotes.recv() => {
                    id.serial += 1;
                    session.publish(&Message::Command(Command { id, act: Act::Quote(prices), moment: None }));
                    continue;
                }
                () = &mut stop => break Ok(()),
            };
            let now = started.elapsed();
            has_heard = true;
            if let Event::Broker(incoming) = &event {
                tape.heard(now, incoming);
                // Only now is it known to be the rig's controller.
                if *incoming == Incoming::Connected && wills.is_none() {
                    match home_automation::announce(&settings) {
                        Ok(left) => wills = Some(left),
                        Err(error) => break Err(error),
                    }
                }
            }
            for output in controller.step(now, event) {
                match output {
                    Output::Publish(message) => {
                        session.publish(&message);
                        tape.published(now, message);
                    }
                    Output::Write(facts) => {
                        tape.stored(&facts);
                        scribe.write(facts);
                    }
                    Output::Decided(orders) => tape.decided(now, orders),
                    Output::Status(status) => session.publish(&home_automation::stamped(status)),
                }
            }
            controller.refine();
        };
        session.close().await;
        outcome
    });
    let closed = scribe.close();
    tape.finish();
    outcome.and(closed)
}
