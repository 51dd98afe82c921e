//! `setsort up`

use std::{collections::BTreeSet, io, time::Duration};

use anyhow::{Result, bail, ensure};
use setsort_controller::settings::CatalogArgs;
use setsort_proto::{
    Node,
    node::{
        Operator, RigArgs, Settings, Who,
        log::{self, STDOUT},
        membership::HEARTBEAT,
        process,
    },
};
use setsort_vision_bridge::settings::Source;
use tokio::{net::TcpStream, time::sleep};

use crate::{broker::EmbeddedBroker, page, processes::Nodes};

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Run the whole rig in this terminal: a broker and the three nodes
///
/// If a broker already listens at the address in the settings, or that is another computer's, it is used.
/// A node that crashes is started again. Ctrl-C stops them all, the feeder first.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    rig: RigArgs,
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.rig.load()?;
    ensure!(
        settings.file().exists(),
        "there is no {} here; `setsort init --help` shows how to write one",
        settings.file().display()
    );
    // Before anything starts, so that a mistake is said once.
    let actuator = setsort_actuator::settings::Section::load(&settings)?;
    let clears_within = actuator.port().and(actuator.rig())?.clears_within();
    let source = setsort_vision_bridge::settings::Section::load(&settings)?.source;
    log::start("off")?;
    let outcome = process::block_on(async {
        let (interrupted, _broker) = (process::stop_signal()?, own_broker(&settings).await?);
        let operator = Operator::connect_as(Who::Observer, &settings.broker, &settings.rig).await?;
        operator.listen(HEARTBEAT + HEARTBEAT / 2).await;
        if let Some((node, _)) = operator.nodes().into_iter().find(|(_, state)| state.online) {
            bail!("rig \"{}\" already has a running {node}; stop that first", settings.rig);
        }
        let mut nodes = Nodes::new(settings.file().to_owned(), args.catalog, settings.broker.clone());
        if source == Source::Stdin {
            // By way of a pipe, since only this process may read the terminal.
            let (lines, mut writer) = io::pipe()?;
            std::thread::spawn(move || io::copy(&mut io::stdin(), &mut writer));
            nodes.camera = Some(lines);
        }
        let outcome = tokio::select! {
            outcome = supervise(&mut nodes, &operator, &settings) => outcome,
            () = interrupted => Ok(()),
        };
        STDOUT.print("Stopping: the last pieces are seen off, and the chute parks.");
        outcome.and(nodes.stop(clears_within).await)
    });
    STDOUT.drain();
    outcome
}

async fn own_broker(settings: &Settings) -> Result<Option<EmbeddedBroker>> {
    let address = &settings.broker.address;
    let is_here = ["127.0.0.1", "localhost"].contains(&&address.host[..]) && !address.uses_tls;
    if !is_here || TcpStream::connect(("127.0.0.1", address.port)).await.is_ok() {
        STDOUT.print(format_args!("Using the broker at {address}."));
        return Ok(None);
    }
    STDOUT.print(format_args!("Starting a broker at {address}."));
    EmbeddedBroker::with_login(address.port, settings.broker.login()?).await.map(Some)
}

async fn supervise(nodes: &mut Nodes, operator: &Operator, settings: &Settings) -> Result<()> {
    // A node that ends before it has come online would only end again.
    let (mut came_online, mut is_announced) = (BTreeSet::new(), false);
    Node::ALL.into_iter().try_for_each(|node| nodes.start(node))?;
    loop {
        sleep(LOOK_EVERY).await;
        came_online.extend(operator.nodes().iter().filter(|(_, state)| state.online).map(|(&node, _)| node));
        match nodes.take_exited() {
            Some((Node::VisionBridge, status)) if status.success() => {
                STDOUT.print("The vision bridge's input has ended, so the feeder holds.")
            }
            Some((node, status)) => {
                ensure!(came_online.remove(&node), "the {node} cannot start; its message is above");
                STDOUT.print(format_args!("The {node} has ended ({status}), and is started again."));
                sleep(HEARTBEAT).await;
                nodes.start(node)?;
            }
            None if !is_announced && operator.node(Node::Controller).online => {
                is_announced = true;
                if let Ok(link) = page::describe(settings, page::SETTING_FOR_PHONES) {
                    STDOUT.print(link);
                }
                STDOUT.print("The nodes are running, and `setsort doctor` checks them. Ctrl-C stops them.");
            }
            None => {}
        }
    }
}
