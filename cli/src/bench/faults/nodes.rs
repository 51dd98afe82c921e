//! The nodes' shells on virtual time: starting each, giving it its inputs, and carrying out its outputs.

use std::time::Duration;

use rand::RngExt;
use setsort_actuator::{self as actuator, Actuator};
use setsort_controller::{
    self as controller, Controller,
    ledger::{Fact, store::LastTub},
    provenance::Provenance,
};
use setsort_proto::{
    Message, RunId, Trouble, TroubleKind,
    node::{
        Incoming,
        membership::{Action, Signal},
    },
};
use setsort_vision_bridge::{self as bridge, Bridge};

use super::{
    host::{self, ACTUATOR, BRIDGE, CONTROLLER, Input, Logic, OPERATOR, Process},
    world::{DISK_TAKES, STEP, World},
};

const TICK: Duration = Duration::from_millis(50);
const KEEP_ALIVE_RUNS_OUT: Duration = Duration::from_millis(7500);
const RECONNECT_AFTER: Duration = Duration::from_millis(250);
/// Of the disk not being stalled, even if it is full.
const HALT_SAVED_WITHIN: Duration = Duration::from_millis(300);
/// No two crystals agree.
const DRIFT: f32 = 1e-4;

impl World {
    fn start(&mut self, index: usize) {
        let run = RunId(self.random.random::<u32>().into());
        tracing::info!(now = ?self.now, index, "starts as {:x}", run.0);
        let logic = match index {
            BRIDGE => Logic::Bridge(Bridge::new(run, self.bridge_memory.read().0).into()),
            CONTROLLER => {
                if std::mem::take(&mut self.lost_power) {
                    self.trace.facts.push((self.now, Fact::PowerFailed));
                }
                let last_tub =
                    LastTub { facts: self.trace.facts.iter().map(|(_, fact)| fact.clone()).collect(), number: 1 };
                let resumed = Controller::new(run, self.workshop.knowledge.clone(), Provenance::default(), last_tub);
                Logic::Controller(resumed.expect("it took this tub before").into())
            }
            ACTUATOR => {
                let (memory, loss) = self.actuator_memory.read();
                let actuator = Actuator::new(run, self.settings.clone(), memory.after(loss, run));
                let was_halted = self.halted_for.take().is_some_and(|time| time >= HALT_SAVED_WITHIN);
                self.trace.halts_at_starts.push((was_halted, actuator.memory().halt.is_some()));
                self.actuator_memory.write_at_once(self.now, actuator.memory());
                Logic::Actuator(actuator.into())
            }
            _ => Logic::Terminal,
        };
        self.hosts[index].process = Some(Process::new(index, run, logic));
        if index == ACTUATOR {
            self.give(ACTUATOR, Input::Port(self.mischief.unplugged_until.is_none()));
        }
    }

    pub(super) fn run_host(&mut self, index: usize) {
        let now = self.now;
        // A node waits for its disk as it starts.
        if self.hosts[index].process.is_none()
            && now >= self.hosts[index].starts_at.max(self.mischief.disk_stalled_until)
        {
            self.start(index);
        }
        self.hosts[index].cut_off.take_if(|(_, until)| now >= *until);
        if self.hosts[index].cut_off.is_some_and(|(since, _)| now >= since + KEEP_ALIVE_RUNS_OUT) {
            self.drop_connection(index);
        }
        let host = &mut self.hosts[index];
        host.process.iter_mut().for_each(|process| process.clock += STEP.mul_f32(1.0 + DRIFT * index as f32));
        let Some(process) = host.process.as_mut().filter(|_| now >= host.asleep_until) else {
            return host.process.iter_mut().for_each(|process| {
                process.inbox.retain(|input| !matches!(input, Input::Line(..) | Input::Serial(_)))
            });
        };
        if now < host.frozen_until {
            return;
        }
        if !self.network.is_connected(index) && now >= host.reconnects_at {
            let can_connect =
                !std::mem::take(&mut host.has_link) && host.cut_off.is_none() && now >= self.network.is_down_until;
            let heard = if can_connect {
                self.network.connect(index, host::topics(index))
            } else {
                vec![Signal::Lost("no broker".to_owned())]
            };
            process.inbox.extend(heard.into_iter().map(Input::Network));
            (host.has_link, host.reconnects_at) = (can_connect, now + RECONNECT_AFTER);
        }
        let is_tick = process.clock >= process.tick_at;
        if is_tick {
            process.tick_at = process.clock + TICK;
            process.inbox.push_back(Input::Network(Signal::Tick));
        }
        while let Some(input) = self.hosts[index].process.as_mut().and_then(|process| process.inbox.pop_front()) {
            self.take(index, input);
        }
        match self.hosts[index].process.as_ref().map(|process| (&process.logic, process)) {
            Some((Logic::Actuator(node), process)) if process.clock >= node.wake_at() => {
                self.step_actuator(actuator::Event::Tick)
            }
            Some((Logic::Bridge(_), _)) if is_tick => self.step_bridge(bridge::Event::Tick, None),
            Some((Logic::Controller(_), process)) if is_tick && process.has_heard => {
                self.step_controller(controller::Event::Tick)
            }
            Some((Logic::Terminal, _)) if is_tick => {
                let (messages, deed) = self.operator.tick(now);
                self.perform(deed);
                messages.iter().for_each(|message| self.publish(OPERATOR, message));
            }
            _ => {}
        }
    }

    fn take(&mut self, index: usize, input: Input) {
        match input {
            Input::Line(trip, line) => self.step_bridge(bridge::Event::Line(line.into()), Some(trip)),
            Input::Serial(bytes) => self.step_actuator(actuator::Event::FromBoard(bytes)),
            Input::Port(true) => self.step_actuator(actuator::Event::PortOpened),
            Input::Port(false) => {
                self.step_actuator(actuator::Event::PortFailed(Trouble::new(TroubleKind::Chute, "unplugged", None)))
            }
            Input::Remembered(halt) => self.step_actuator(actuator::Event::Remembered(halt)),
            Input::Disk(progress) => self.step_controller(controller::Event::Disk(progress)),
            Input::Network(signal) => {
                let Some(process) = &mut self.hosts[index].process else { return };
                for action in process.membership.step(process.clock, signal) {
                    match action {
                        Action::Send(topic, payload) => self.send(index, topic, &payload),
                        Action::Deliver(incoming) => self.deliver(index, incoming),
                    }
                }
            }
        }
    }

    fn deliver(&mut self, index: usize, incoming: Incoming) {
        match (index, incoming) {
            // A late heartbeat of its own last run. Its supervisor starts it again.
            (_, Incoming::Refused) => self.kill(index, self.now + Duration::from_secs(1)),
            (BRIDGE, incoming) => self.step_bridge(bridge::Event::Broker(incoming), None),
            (CONTROLLER, incoming) => self.step_controller(controller::Event::Broker(incoming)),
            (ACTUATOR, incoming) => self.step_actuator(actuator::Event::Broker(incoming)),
            (_, incoming) => {
                let has_run_empty = self.workshop.floor.in_hopper() == 0 && !self.rig.machine.holds_pieces();
                let deed =
                    host::message_in(incoming).and_then(|message| self.operator.hear(self.now, message, has_run_empty));
                self.perform(deed);
            }
        }
    }

    pub(super) fn publish(&mut self, index: usize, message: &Message) {
        if let Some(payload) =
            self.hosts[index].process.as_mut().and_then(|process| process.membership.publish(message))
        {
            self.send(index, message.topic(), &payload);
        }
    }

    fn send(&mut self, index: usize, topic: setsort_proto::Topic, payload: &[u8]) {
        if self.network.is_connected(index) && self.hosts[index].cut_off.is_none() {
            self.network.publish(self.now, topic, payload, &mut self.random);
        }
    }

    fn step_bridge(&mut self, event: bridge::Event, trip: Option<usize>) {
        let Some(Process { logic: Logic::Bridge(node), clock, .. }) = &mut self.hosts[BRIDGE].process else { return };
        let is_tick = matches!(event, bridge::Event::Tick);
        let messages = node.step(*clock, event);
        if let Some(pieces) = is_tick.then(|| node.to_remember(*clock)).flatten() {
            self.bridge_memory.write(pieces);
        }
        for message in messages {
            if let (Message::Seen(seen), Some(trip)) = (&message, trip) {
                tracing::info!("trip {trip} is piece {}", seen.piece);
                self.trace.trips[trip].id = Some(seen.piece);
            }
            self.publish(BRIDGE, &message);
        }
    }

    fn step_controller(&mut self, event: controller::Event) {
        let Some(Process { logic: Logic::Controller(node), clock, has_heard, .. }) =
            &mut self.hosts[CONTROLLER].process
        else {
            return;
        };
        let outputs = node.step(*clock, event);
        node.refine();
        *has_heard = true;
        for output in outputs {
            match output {
                controller::Output::Publish(message) => self.publish(CONTROLLER, &message),
                controller::Output::Write(facts) => {
                    if self.unwritten.0.is_empty() {
                        self.unwritten.1 = self.now + DISK_TAKES;
                    }
                    self.unwritten.0.extend(facts);
                }
                controller::Output::Decided(_) | controller::Output::Status(_) => {}
            }
        }
    }

    fn step_actuator(&mut self, event: actuator::Event) {
        let Some(Process { logic: Logic::Actuator(node), clock, .. }) = &mut self.hosts[ACTUATOR].process else {
            return;
        };
        for output in node.step(*clock, event) {
            match output {
                actuator::Output::Publish(message) => {
                    if let Message::Health(_, health) = &message {
                        self.halted_for = health.halt.map(|_| self.halted_for.unwrap_or_default());
                    }
                    self.publish(ACTUATOR, &message);
                }
                actuator::Output::ToBoard(bytes) => self.exchange(&bytes),
                actuator::Output::Remember(memory) => self.actuator_memory.write(memory),
            }
        }
    }
}
