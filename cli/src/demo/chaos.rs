//! Trouble for the demo's rig.

use std::{
    convert::Infallible,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;
use setsort_proto::{Interlock, Node, node::Operator};
use setsort_sim::PtyRig;
use tokio::time::sleep;

use crate::processes::{BrokerProcess, Nodes};

/// The share of kills of the actuator or the bridge that also damage its state file.
const MEMORY_LOST: f64 = 0.25;
const RESUME_EVERY: Duration = Duration::from_millis(100);
const JAM_NOTICED_WITHIN: Duration = Duration::from_secs(60);
const LONGEST_ABSENCE_MILLIS: u64 = 200;
/// The share of kills that strike while the rig is still recovering from the last.
const IN_RECOVERY: f64 = 0.2;
/// Between passes no piece comes, and a kill is as welcome there.
const PIECES_WITHIN: Duration = Duration::from_secs(5);

pub struct Victims<'a> {
    pub nodes: &'a mut Nodes,
    pub broker: &'a mut BrokerProcess,
    pub rig_dir: &'a Path,
}

/// Kills the nodes and the broker at random, all through the first pass, and starts them again.
pub async fn wreak(kills: u32, seed: u64, rig: &PtyRig, victims: Victims<'_>) -> Result<()> {
    let Victims { nodes, broker, rig_dir } = victims;
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let count = || rig.with_workshop(|workshop| (workshop.floor.feeds(), workshop.floor.in_hopper()));
    // Each in turn, in a new order every round, so that even a few kills reach them all.
    let mut victims = Vec::new();
    for left in (1..=kills as usize).rev() {
        if victims.is_empty() {
            victims.extend(Node::ALL.map(Some).into_iter().chain([None]));
            victims.shuffle(&mut random);
        }
        let ((fed, in_hopper), since) = (count(), Instant::now());
        if random.random_bool(IN_RECOVERY) {
            sleep(Duration::from_millis(random.random_range(0..LONGEST_ABSENCE_MILLIS))).await;
        } else {
            let due = fed + in_hopper.min(1 + random.random_range(0..=2 * in_hopper / (left + 1)));
            while count().0 < due && since.elapsed() < PIECES_WITHIN {
                sleep(Duration::from_millis(1)).await;
            }
        }
        if let Some((node, _)) = nodes.take_exited() {
            bail!("the {node} stopped unexpectedly");
        }
        let absence = sleep(Duration::from_millis(random.random_range(0..LONGEST_ABSENCE_MILLIS)));
        match victims.pop().flatten() {
            Some(node) => {
                nodes.kill(node).await?;
                if node != Node::Controller && random.random_bool(MEMORY_LOST) {
                    std::fs::write(rig_dir.join(format!("{node}.json")), "{\"ha")?;
                }
                absence.await;
                nodes.start(node)?;
            }
            None => {
                broker.kill().await?;
                absence.await;
                *broker = BrokerProcess::start(broker.address.port).await?;
            }
        }
    }
    Ok(())
}

/// Jams the gate a third of the way through the first pass, and clears it once the rig has stopped.
pub async fn jam(rig: &PtyRig, operator: &Operator) -> Result<()> {
    while rig.with_workshop(|workshop| 2 * workshop.floor.feeds() < workshop.floor.in_hopper()) {
        sleep(Duration::from_millis(1)).await;
    }
    rig.with_rig(|rig| rig.machine.is_jammed = true);
    let halted =
        operator.await_node(Node::Actuator, JAM_NOTICED_WITHIN, |actuator| actuator.health.halt.is_some()).await;
    let halt = halted.and_then(|actuator| actuator.health.halt).context("the jam went unnoticed")?;
    rig.with_rig(|rig| rig.machine.clear_jam());
    operator.tell_actuator(Interlock::Resume(halt));
    Ok(())
}

/// An actuator that has lost its memory stands still until the operator has looked.
pub async fn resume_every_halt(operator: &Operator) -> Infallible {
    loop {
        sleep(RESUME_EVERY).await;
        if let Some(halt) = operator.node(Node::Actuator).health.halt {
            operator.tell_actuator(Interlock::Resume(halt));
        }
    }
}
