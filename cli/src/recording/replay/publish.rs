//! `setsort replay --to`: stands in for the rest of a rig, towards one real node.

use std::{collections::HashSet, time::Duration};

use anyhow::{Result, bail, ensure};
use setsort_actuator::Actuator;
use setsort_controller::{Controller, ledger::Fact};
use setsort_proto::{
    Act, Layout, Message, Node, Phase, Presence, RunId, Seen,
    node::{
        Broker, Operator, Who,
        membership::HEARTBEAT,
        process,
        recording::{Reader, Record},
    },
};
use tokio::time::{self, Instant};

use super::{
    Args, Target,
    subjects::{RecordedDisk, basis_in},
};
use crate::text;

/// At any speed, the node is given time to catch up after so many messages.
const MESSAGES_AT_ONCE: u64 = 2000;
/// Of meeting a bridge that never asks for rig time.
const ACTUATOR_FEEDS_WITHIN: Duration = Duration::from_millis(1200);
const ORDERS_WITHIN: Duration = Duration::from_secs(30);

struct StandIn {
    target: Node,
    operator: Operator,
    /// Mixed into the ids, so that a node does not take a second replay for repeats of the first.
    salt: u64,
    speed: f32,
    sent: u64,
    beat_at: Instant,
}

pub fn run(args: &Args, broker: &Broker) -> Result<()> {
    let target = if args.node == Target::Actuator { Node::Actuator } else { Node::Controller };
    ensure!(
        target != Node::Actuator || args.move_chute,
        "this would move the actuator's chute and feeder; if it should, add --move-chute"
    );
    let (reader, rig) = (Reader::open(&args.file)?, &args.rig_name);
    process::block_on(async {
        let operator = Operator::connect_as(Who::Observer, broker, rig).await?;
        operator.listen(3 * HEARTBEAT).await;
        for (node, state) in operator.nodes() {
            let is_running = state.online || state.refused.is_some();
            ensure!(
                node == target || !is_running,
                "rig \"{rig}\" is live: its {node} is running. Replay under a name of its own"
            );
            ensure!(
                node != target || state.online,
                "no {node} is running as rig \"{rig}\"; start one with SETSORT_RIG={rig}"
            );
        }
        let mut stand_in = StandIn {
            target,
            operator,
            salt: process::new_run_id().0,
            speed: args.speed,
            sent: 0,
            beat_at: Instant::now(),
        };
        let outcome = tokio::select! {
            outcome = stand_in.play(reader) => outcome,
            () = process::stop_signal()? => Ok(()),
        };
        stand_in.announce(Presence::Offline);
        for (problem, count) in &stand_in.operator.node(target).health.problems {
            eprintln!("The {target} has counted {count} of: {problem}.");
        }
        stand_in.operator.close().await;
        outcome?;
        ensure!(stand_in.sent > 0, "it holds no input for the {target}");
        Ok(text::print(format!(
            "Published {} to the {target} of rig \"{rig}\".",
            text::count(stand_in.sent, "message")
        ))?)
    })
}

impl StandIn {
    async fn play(&mut self, reader: Reader) -> Result<()> {
        if self.target == Node::Actuator {
            self.wait_until(Instant::now() + ACTUATOR_FEEDS_WITHIN).await?;
        }
        let (mut due, mut last_time, mut tub, mut commands) = (Instant::now(), None, None, HashSet::new());
        let mut disk = RecordedDisk::default();
        let mut moments = std::collections::HashSet::new();
        for record in reader {
            let record = record?;
            disk.hear(&record);
            if let Some(basis) = basis_in(&record)?.filter(|_| self.target == Node::Controller)
                && let Some(Fact::TubStarted(start)) = basis.facts.first()
                && tub.replace(start.last_commands.clone()).as_ref() != Some(&start.last_commands)
            {
                if basis.facts.len() > 1 {
                    eprintln!("The recording begins in mid-tub, and the pieces before that are not sent.");
                }
                self.operator.publish_in_passing(&Message::Layout(self.hastened(start.layout.clone())));
                self.operator.act(Act::Start(start.tub.clone())).await?;
            }
            let Some(message) = self.input_in(&record) else { continue };
            due += record
                .wall_time
                .saturating_sub(last_time.replace(record.wall_time).unwrap_or(Duration::MAX))
                .div_f32(self.speed);
            self.wait_until(due).await?;
            match message {
                Message::Command(command)
                    if !commands.insert((command.id.sender, command.id.serial)) || disk.fault().is_some() => {}
                Message::Command(command) => {
                    // One from a stale page did nothing then, and must do nothing now.
                    let is_stale = !command.act.holds_for_the_tub()
                        && command
                            .moment
                            .is_some_and(|moment| !moments.insert(moment) && !matches!(command.act, Act::Price(_)));
                    if !is_stale {
                        self.command(command.act).await?;
                    }
                    due = due.max(Instant::now());
                }
                message => {
                    self.operator.publish_in_passing(&message);
                    self.sent += 1;
                    if self.sent.is_multiple_of(MESSAGES_AT_ONCE) {
                        self.catch_up().await?;
                    }
                }
            }
        }
        self.catch_up().await
    }

    fn input_in(&self, record: &Record) -> Option<Message> {
        let topics = if self.target == Node::Actuator { &Actuator::TOPICS[..] } else { &Controller::TOPICS };
        let is_wanted = record.channel.node != Some(Node::Actuator) || self.target == Node::Actuator;
        let mut message = record.message().filter(|message| is_wanted && topics.contains(&message.topic()))?;
        // The recorded times are on a clock that has since stopped.
        let renew = |seen: &mut Seen| (seen.piece.run.0, seen.at) = (seen.piece.run.0 ^ self.salt, None);
        match &mut message {
            Message::Seen(seen) => renew(seen),
            Message::Classified(classified) => renew(&mut classified.seen),
            Message::Route(route) => renew(&mut route.seen),
            Message::Landed(landed) => landed.piece.run.0 ^= self.salt,
            Message::Feed(feed) => feed.controller_run = RunId(self.salt),
            Message::Layout(layout) => *layout = self.hastened(layout.clone()),
            Message::Command(_) => {}
            // Above all, no recording may clear an emergency stop.
            _ => return None,
        }
        Some(message)
    }

    fn hastened(&self, layout: Layout) -> Layout {
        Layout { feeder_lag_millis: (layout.feeder_lag_millis as f32 / self.speed) as u32, ..layout }
    }

    fn announce(&self, presence: Presence) {
        // A real controller needs no peers.
        for node in [Node::VisionBridge, Node::Controller].into_iter().filter(|_| self.target == Node::Actuator) {
            self.operator.publish_in_passing(&Message::Presence(node, presence));
        }
    }

    async fn wait_until(&mut self, due: Instant) -> Result<()> {
        loop {
            if Instant::now() >= self.beat_at {
                self.announce(Presence::Online(RunId(self.salt)));
                self.beat_at = Instant::now() + HEARTBEAT;
            }
            if self.target == Node::Controller && self.operator.node(Node::Actuator).online {
                bail!("an actuator has joined the rig, so the replay has stopped");
            } else if Instant::now() >= due {
                return Ok(());
            }
            time::sleep_until(due.min(Instant::now() + HEARTBEAT / 2)).await;
        }
    }

    async fn catch_up(&mut self) -> Result<()> {
        if self.target == Node::Controller {
            self.operator.act(Act::Status).await?;
        }
        Ok(())
    }

    /// The real controller keeps its own time, so each act waits until it is in turn.
    async fn command(&mut self, act: Act) -> Result<()> {
        if act.only_asks() || matches!(act, Act::Start(_)) {
            return Ok(());
        }
        let give_up_at = Instant::now() + ORDERS_WITHIN;
        let mut phase = self.operator.act(Act::Status).await?.phase;
        while phase == Phase::Stopping && Instant::now() < give_up_at {
            time::sleep(HEARTBEAT / 10).await;
            phase = self.operator.act(Act::Status).await?.phase;
        }
        // What is refused now was refused then, or no longer applies.
        if let Err(refusal) = self.operator.act(act).await {
            eprintln!("A recorded command had no effect: {refusal}");
        }
        Ok(())
    }
}
