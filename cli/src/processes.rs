//! The broker and the three nodes, as processes of this same executable.

use std::{
    collections::BTreeMap,
    io::{PipeReader, PipeWriter},
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use setsort_controller::settings::CatalogArgs;
use setsort_proto::{
    Node,
    node::{Broker, BrokerAddress, PASSWORD_VARIABLE},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time,
};

/// Beyond the time for the last pieces. A node waits that long for its disk.
const STOP_WITHIN: Duration = Duration::from_secs(40);

/// Its standard input is a pipe from this process, so that it stops even if this one is killed.
pub struct BrokerProcess {
    pub address: BrokerAddress,
    child: Child,
}

impl BrokerProcess {
    /// Port 0 takes any free one.
    pub async fn start(port: u16) -> Result<Self> {
        let mut child = command("broker")?.arg(port.to_string()).stdout(Stdio::piped()).spawn()?;
        let said = BufReader::new(child.stdout.take().expect("it is piped")).lines().next_line().await?;
        Ok(Self { address: said.context("the embedded broker did not start")?.parse()?, child })
    }

    pub async fn kill(&mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }
}

/// The same goes for these.
pub struct Nodes {
    pub config: PathBuf,
    pub catalog: CatalogArgs,
    /// For a bridge that reads its standard input.
    pub camera: Option<PipeReader>,
    /// In place of this process's standard error.
    pub log: Option<PipeWriter>,
    /// The user's overrides could point a demo at a real rig.
    pub ignores_overrides: bool,
    /// The password reaches them through their environment, not through a file.
    pub broker: Broker,
    /// If there is a list, each run of the actuator records to a file that is added to it.
    pub actuator_recordings: Option<Vec<PathBuf>>,
    children: BTreeMap<Node, Child>,
}

impl Nodes {
    pub fn new(config: PathBuf, catalog: CatalogArgs, broker: Broker) -> Self {
        Self {
            config,
            catalog,
            broker,
            camera: None,
            log: None,
            ignores_overrides: false,
            actuator_recordings: None,
            children: BTreeMap::new(),
        }
    }

    pub fn start(&mut self, node: Node) -> Result<()> {
        let mut command = command(&node.to_string())?;
        command.arg("--stop-with-stdin").arg("--config").arg(&self.config).stdout(Stdio::null());
        match (node, &self.camera) {
            (Node::VisionBridge, Some(camera)) => command.stdin(camera.try_clone()?),
            (Node::Controller, _) => command.args(self.catalog.to_arguments()),
            _ => &mut command,
        };
        if let Some(log) = &self.log {
            command.stderr(log.try_clone()?);
        }
        let is_override =
            |name: &std::ffi::OsString| name.to_ascii_uppercase().as_encoded_bytes().starts_with(b"SETSORT_");
        for name in std::env::vars_os().map(|(name, _)| name).filter(|name| self.ignores_overrides && is_override(name))
        {
            command.env_remove(name);
        }
        if let Some(files) = self.actuator_recordings.as_mut().filter(|_| node == Node::Actuator) {
            files.push(self.config.with_file_name(format!("actuator-{}.mcap", files.len())));
            command.arg("--record").args(files.last());
        }
        let Broker { username, password, password_file, ca_file, .. } = &self.broker;
        command.envs(username.iter().map(|name| ("SETSORT_BROKER__USERNAME", name)));
        command.envs(password.iter().map(|secret| (PASSWORD_VARIABLE, &secret.0)));
        for (name, file) in [("SETSORT_BROKER__PASSWORD_FILE", password_file), ("SETSORT_BROKER__CA_FILE", ca_file)] {
            command.envs(file.as_deref().map(std::path::absolute).transpose()?.map(|file| (name, file)));
        }
        self.children.insert(node, command.spawn().with_context(|| format!("cannot start the {node}"))?);
        Ok(())
    }

    pub async fn kill(&mut self, node: Node) -> Result<()> {
        Ok(self.children.remove(&node).context("it is not running")?.kill().await?)
    }

    pub fn take_exited(&mut self) -> Option<(Node, ExitStatus)> {
        // Not `wait`, which would close the child's input.
        let exited = self.children.iter_mut().find_map(|(&node, child)| Some((node, child.try_wait().ok()??)));
        exited.inspect(|(node, _)| drop(self.children.remove(node)))
    }

    /// In megabytes.
    pub fn memory(&self) -> BTreeMap<String, f32> {
        let resident = |child: &Child| {
            let status =
                std::fs::read_to_string(Path::new("/proc").join(child.id()?.to_string()).join("status")).ok()?;
            status
                .lines()
                .find_map(|line| line.strip_prefix("VmRSS:"))?
                .trim_end_matches("kB")
                .trim()
                .parse::<f32>()
                .ok()
        };
        self.children
            .iter()
            .filter_map(|(node, child)| Some((node.to_string(), (resident(child)? / 102.4).round() / 10.0)))
            .collect()
    }

    /// The actuator goes first, so that the feeder stops while the others can still account for the last piece.
    /// It needs `clears_within` for that piece. This fails if a node does not end in good order.
    pub async fn stop(&mut self, clears_within: Duration) -> Result<()> {
        let mut outcome = Ok(());
        for node in [Node::Actuator, Node::VisionBridge, Node::Controller] {
            let Some(mut child) = self.children.remove(&node) else { continue };
            if let Some(id) = child.id() {
                kill(Pid::from_raw(id as i32), Signal::SIGTERM).ok();
            }
            let trouble = match time::timeout(clears_within + STOP_WITHIN, child.wait()).await {
                // One that had only just started does not listen for the signal yet.
                Ok(Ok(status)) if status.success() || status.signal() == Some(Signal::SIGTERM as i32) => continue,
                Ok(_) => anyhow!("the {node} did not end in good order; its message is above"),
                Err(_) => anyhow!("the {node} did not stop, and was killed; look for pieces on their way"),
            };
            child.kill().await.ok();
            outcome = outcome.and(Err(trouble));
        }
        outcome
    }
}

fn command(subcommand: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    // In a group of its own, Ctrl-C reaches it only through this process's orderly stop.
    command.arg(subcommand).stdin(Stdio::piped()).process_group(0).kill_on_drop(true);
    Ok(command)
}
