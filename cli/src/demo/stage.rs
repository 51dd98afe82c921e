//! A whole rig in a temporary folder: real processes, and a machine on a pseudo-terminal.

use std::{
    io::{self, PipeReader, PipeWriter, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow};
use nix::fcntl::{FcntlArg, fcntl};
use setsort_catalog::Popularity;
use setsort_controller::settings::CatalogArgs;
use setsort_engine::{Economics, Knowledge};
use setsort_proto::{
    Node, RigName,
    node::{Broker, Operator, process},
};
use setsort_sim::{Blueprint, Faults, PtyRig, Recipe, TrueTub, Workshop};

use crate::processes::{BrokerProcess, Nodes};
use crate::sample::Sample;

const NODES_WITHIN: Duration = Duration::from_secs(60);

/// Fills tubs from the sets that the controller knows.
pub struct Supplier {
    knowledge: Arc<Knowledge>,
    popularity: Option<Popularity>,
    /// For the controller.
    files: CatalogArgs,
}

impl Supplier {
    pub fn new(Sample { catalog, files, .. }: &Sample, folder: &Path) -> Result<Self> {
        let stored = setsort_catalog::stored_path(folder);
        catalog.save(&stored)?;
        Ok(Self {
            knowledge: files.knowledge(catalog.clone(), Economics::default(), None)?.into(),
            popularity: files.popularity(catalog)?,
            files: CatalogArgs { catalog: Some(stored), ..files.clone() },
        })
    }

    pub fn tub(&self, sets: usize, seed: u64) -> Result<Workshop> {
        let tub = TrueTub::fill(&self.knowledge.catalog, Recipe::household(sets), self.popularity.as_ref(), seed)?;
        Ok(Workshop::new(self.knowledge.clone(), tub, Faults::USUAL, seed))
    }
}

pub struct Plan {
    pub blueprint: Blueprint,
    /// With none, the embedded one is started.
    pub broker: Option<Broker>,
    pub page: Option<std::net::SocketAddr>,
    pub records_actuator: bool,
    /// The nodes log all they can, into a pipe that is full and that nobody reads.
    pub blocks_logs: bool,
}

pub struct Stage {
    pub rig: PtyRig,
    pub operator: Operator,
    pub nodes: Nodes,
    pub own_broker: Option<BrokerProcess>,
    pub rig_dir: PathBuf,
    blocked_log: Option<PipeReader>,
}

impl Stage {
    pub async fn open(folder: &Path, plan: Plan, supplier: &Supplier, workshop: Workshop) -> Result<Self> {
        let (own_broker, broker) = match plan.broker {
            Some(broker) => (None, broker),
            None => BrokerProcess::start(0)
                .await
                .map(|own| (own.address.clone(), own))
                .map(|(at, own)| (Some(own), at.into()))?,
        };
        let name = RigName::try_from(format!("demo-{:08x}", process::new_run_id().0 as u32))?;
        let mut operator = Operator::connect(&broker, &name).await?;
        operator.patience = NODES_WITHIN;

        let ((camera, lines), port, config) = (io::pipe()?, folder.join("port"), folder.join("setsort.toml"));
        let rig = PtyRig::start(plan.blueprint, Some(workshop), &port, lines)?;
        let [address, port] = [broker.address.to_string(), port.display().to_string()].map(toml_edit::value);
        let log = if plan.blocks_logs { "info" } else { "warn,setsort_controller::settings=error" };
        let shared = format!("rig = \"{name}\"\ndata_dir = \".\"\nlog = \"{log}\"\nbroker.address = {address}");
        let shared = format!(
            "{shared}\ncontroller.discovery_prefix = \"off\"\ncontroller.page = \"{}\"",
            plan.page.map_or("off".to_owned(), |page| page.to_string())
        );
        std::fs::write(&config, format!("{shared}\n[actuator]\nport = {port}\n{}", plan.blueprint))?;

        let mut nodes = Nodes::new(config, supplier.files.clone(), broker);
        (nodes.camera, nodes.ignores_overrides) = (Some(camera), true);
        nodes.actuator_recordings = plan.records_actuator.then(Vec::new);
        let blocked_log;
        (blocked_log, nodes.log) = plan.blocks_logs.then(full_pipe).transpose()?.unzip();
        Node::ALL.into_iter().try_for_each(|node| nodes.start(node))?;
        let rig_dir = folder.join("rigs").join(name.to_string());
        Ok(Self { rig, operator, nodes, own_broker, rig_dir, blocked_log })
    }

    pub async fn await_nodes(&mut self) -> Result<()> {
        tokio::select! {
            online = self.operator.await_nodes(NODES_WITHIN) => online,
            error = watch(&mut self.nodes) => Err(error),
        }
    }

    /// Returns the rig, and the actuator's recordings.
    pub async fn close(mut self) -> (PtyRig, Vec<PathBuf>) {
        drop(self.blocked_log);
        // The folder is thrown away, so it does not matter how they end.
        self.nodes.stop(Duration::ZERO).await.ok();
        self.operator.forget_rig().await;
        if let Some(broker) = &mut self.own_broker {
            broker.kill().await.ok();
        }
        (self.rig, self.nodes.actuator_recordings.unwrap_or_default())
    }
}

fn full_pipe() -> Result<(PipeReader, PipeWriter)> {
    let (reader, mut writer) = io::pipe()?;
    let capacity = fcntl(&writer, FcntlArg::F_GETPIPE_SZ)?;
    writer.write_all(&vec![b'\n'; capacity as usize])?;
    Ok((reader, writer))
}

/// Returns only if a node ends.
pub async fn watch(nodes: &mut Nodes) -> anyhow::Error {
    loop {
        if let Some((node, _)) = nodes.take_exited() {
            return anyhow!("the {node} stopped unexpectedly");
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
