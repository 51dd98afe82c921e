//! The controller as a process.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use setsort_proto::{
    Node,
    node::process::{self, NodeArgs},
};

use crate::{Controller, Event, settings::CatalogArgs};

const TICK: Duration = Duration::from_millis(100);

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
    let started = Instant::now();
    let settings = args.node.start()?;
    let knowledge = Arc::new(args.catalog.load(&settings)?);
    tracing::info!(sets = knowledge.catalog.sets().len(), took = ?started.elapsed(), "loaded the catalogue");

    // The session has a thread of its own, so that a route is on the wire while the engine refines.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    runtime.block_on(async {
        let run = process::new_run_id();
        let mut controller = Controller::new(run, knowledge);
        let mut session = settings.connect(Some(Node::Controller), run, &Controller::TOPICS);
        let (mut stop, mut ticks) = (std::pin::pin!(args.node.stop_requested()?), process::ticks(TICK));
        loop {
            let event = tokio::select! {
                incoming = session.next() => Event::Broker(incoming),
                _ = ticks.tick() => Event::Tick,
                () = &mut stop => break,
            };
            controller.step(started.elapsed(), event).iter().for_each(|message| session.publish(message));
            controller.refine();
        }
        session.close().await;
        Ok(())
    })
}
