//! The three nodes, as processes of this same executable.

use std::{io::PipeReader, path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use setsort_controller::settings::CatalogArgs;
use setsort_proto::Node;
use tokio::{
    process::{Child, Command},
    time,
};

const STOP_WITHIN: Duration = Duration::from_secs(3);

/// Each node's standard input is a pipe from this process, so that they stop even if it is killed.
pub struct Nodes(Vec<(Node, Child)>);

impl Nodes {
    pub fn start(config: &Path, catalog: &CatalogArgs, camera: PipeReader) -> Result<Self> {
        let mut commands = Node::ALL.map(|node| command(node, config)).into_iter().collect::<Result<Vec<_>>>()?;
        let [bridge, controller, actuator] = &mut commands[..] else { unreachable!("there are three nodes") };
        bridge.stdin(camera);
        actuator.arg("--stop-with-stdin");
        controller.arg("--stop-with-stdin");
        controller.args(catalog.to_arguments());
        let spawn = |(node, mut command): (Node, Command)| {
            Ok((node, command.spawn().with_context(|| format!("cannot start the {node}"))?))
        };
        Ok(Self(Node::ALL.into_iter().zip(commands).map(spawn).collect::<Result<_>>()?))
    }

    pub async fn first_to_exit(&mut self) -> Node {
        loop {
            // Not `wait`, which would close the child's input.
            if let Some(node) = self.0.iter_mut().find_map(|(node, child)| child.try_wait().ok()?.map(|_| *node)) {
                return node;
            }
            time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// The actuator goes first, so that the feeder stops while the others can still account for the last piece.
    pub async fn stop(mut self) {
        self.0.rotate_right(1);
        for (_, mut child) in self.0 {
            if let Some(id) = child.id() {
                kill(Pid::from_raw(id as i32), Signal::SIGTERM).ok();
            }
            if time::timeout(STOP_WITHIN, child.wait()).await.is_err() {
                child.kill().await.ok();
            }
        }
    }
}

fn command(node: Node, config: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(node.to_string()).arg("--config").arg(config).stdin(Stdio::piped()).stdout(Stdio::null());
    // In a group of its own, Ctrl-C reaches it only through the demo's orderly stop.
    command.process_group(0).kill_on_drop(true);
    // The user's overrides could point the demo at a real rig.
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_ascii_uppercase().as_encoded_bytes().starts_with(b"SETSORT_"))
    {
        command.env_remove(name);
    }
    Ok(command)
}
