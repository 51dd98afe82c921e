//! One rig on virtual time: the machine, the broker, the disks, the three nodes and the operator.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use setsort_actuator::{self as actuator, Memory, settings::Section};
use setsort_controller::ledger::Fact;
use setsort_engine::Knowledge;
use setsort_proto::{Classified, Message, NewTub, Node, Phase, Presence, node::Settings};
use setsort_sim::{Audit, Blueprint, BoardKind, Faults, Happening, Recipe, Rig, TrueTub, Workshop};

use super::{
    checks::{Trace, Trip},
    host::{ACTUATOR, BRIDGE, CONTROLLER, Host, Input},
    memory::StateFile,
    mischief::Mischief,
    network::{CLIENTS, Network},
    operator::{Deed, Operator},
    terminal::Terminal,
};

pub const STEP: Duration = Duration::from_millis(10);
const MOST_PIECES: usize = 90;
const FAULTS_FOR: Duration = Duration::from_secs(200);
/// For the last fault to end, the operator to come, and the chute to home.
const RECOVERY: Duration = Duration::from_secs(60);
const FINISHED_BY: Duration = Duration::from_secs(2000);
pub const DISK_TAKES: Duration = Duration::from_millis(100);
const NOISE_PER_BYTE: f64 = 0.003;

pub struct World {
    pub now: Duration,
    pub random: Pcg64Mcg,
    pub rig: Rig,
    pub network: Network,
    pub hosts: [Host; CLIENTS],
    pub mischief: Mischief,
    pub lost_power: bool,
    /// While the actuator says that it is halted: for how long its disk has not been stalled since.
    pub halted_for: Option<Duration>,
    pub workshop: Workshop,
    pub settings: actuator::settings::Rig,
    pub operator: Operator,
    pub terminal: Terminal,
    audit: Audit,
    pub trace: Trace,
    /// The controller's facts on their way to the disk, with when they are due, and how many of this run's have arrived.
    pub unwritten: (Vec<Fact>, Duration, u64),
    pub bridge_memory: StateFile<Vec<Classified>>,
    pub actuator_memory: StateFile<Memory>,
}

impl World {
    pub fn new(knowledge: &Arc<Knowledge>, seed: u64) -> Result<Self> {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let blueprint = Blueprint {
            has_belt: random.random_bool(0.3),
            has_sensor: random.random(),
            capacity: random.random_bool(0.2).then_some(20),
            ..Blueprint::usual(BoardKind::ALL[random.random_range(0..3)], random.random_range(4..12))
        };
        tracing::info!(?blueprint);
        let fill = |attempt| {
            TrueTub::fill(&knowledge.catalog, Recipe::clean(2), None, seed.wrapping_mul(1000).wrapping_add(attempt))
                .ok()
        };
        let tub = (0..).filter_map(fill).find(|tub| tub.pieces.len() <= MOST_PIECES).expect("the attempts have no end");
        let workshop = Workshop::new(knowledge.clone(), tub, Faults::USUAL, seed);
        Ok(Self {
            now: Duration::ZERO,
            hosts: std::array::from_fn(|_| Host {
                starts_at: Duration::from_millis(random.random_range(0..3000)),
                ..Host::default()
            }),
            random,
            rig: Rig::new(blueprint, seed),
            network: Network::default(),
            mischief: Mischief::default(),
            lost_power: false,
            halted_for: None,
            settings: Section::load(&Settings::parse(&format!("[actuator]\n{blueprint}"), Path::new("simulation"))?)?
                .rig()?,
            operator: Operator::new(NewTub { max_passes: Some(3), ..workshop.weigh() }),
            workshop,
            audit: Audit::default(),
            trace: Trace { calm_since: FAULTS_FOR + RECOVERY, ..Trace::default() },
            unwritten: Default::default(),
            terminal: Terminal::default(),
            bridge_memory: StateFile::default(),
            actuator_memory: StateFile::default(),
        })
    }

    pub fn run(&mut self) -> Trace {
        while self.now < FINISHED_BY && self.operator.status.phase != Phase::Finished {
            self.now += STEP;
            if self.now >= self.mischief.next_at && self.now < FAULTS_FOR {
                self.make_mischief();
            }
            self.let_faults_pass();
            self.rig.machine.hopper = self.workshop.floor.in_hopper() - self.pending_feeds();
            self.exchange(&[]);
            self.write_ledger();
            self.write_state_files();
            while let Some((client, signal)) = self.network.next_due(self.now) {
                if self.hosts[client].cut_off.is_none() {
                    self.give(client, Input::Network(signal));
                }
            }
            (0..CLIENTS).for_each(|index| self.run_host(index));
        }
        let (has_finished, in_doubt) = (self.operator.status.phase == Phase::Finished, self.operator.status.in_doubt);
        Trace { has_finished, in_doubt, misplaced: self.audit.misplaced.clone(), ..std::mem::take(&mut self.trace) }
    }

    fn pending_feeds(&self) -> usize {
        self.rig.machine.happenings.iter().filter(|happening| matches!(happening, Happening::Seen(_))).count()
    }

    fn let_faults_pass(&mut self) {
        self.terminal.set_paused(self.now < self.mischief.log_blocked_until);
        if self.now >= self.mischief.bad_network_until {
            self.network.badness = 0.0;
        }
        if self.mischief.unplugged_until.take_if(|until| self.now >= *until).is_some() {
            self.give(ACTUATOR, Input::Port(true));
        }
        if self.now == FAULTS_FOR {
            self.rig.machine.stalls = 0;
        }
        // A jam lasts until it is cleared, however long ago it struck.
        if self.rig.machine.is_jammed {
            self.trace.calm_since = self.trace.calm_since.max(self.now + STEP);
        }
        // One miss does not stop the rig, so a jam on the very last piece is for the operator to find.
        if self.now >= FAULTS_FOR + RECOVERY && self.rig.machine.is_jammed && self.rig.machine.hopper == 0 {
            self.perform(Some(Deed::ClearTheRig));
        }
    }

    pub(super) fn give(&mut self, host: usize, input: Input) {
        self.hosts[host].process.iter_mut().zip([input]).for_each(|(process, input)| process.inbox.push_back(input));
    }

    pub(super) fn exchange(&mut self, to_board: &[u8]) {
        let (is_noisy, is_unplugged) = (self.now < self.mischief.noise_until, self.mischief.unplugged_until.is_some());
        let mut spoil = |bytes: &[u8]| match is_noisy {
            true => bytes
                .iter()
                .map(|byte| byte ^ u8::from(self.random.random_bool(NOISE_PER_BYTE)) << self.random.random_range(0..8))
                .collect(),
            false => bytes.to_vec(),
        };
        self.rig.is_cut_off = is_unplugged;
        let to_board = spoil(to_board);
        let to_host = spoil(&self.rig.exchange(self.now, &to_board));
        if !to_host.is_empty() {
            self.give(ACTUATOR, Input::Serial(to_host));
        }
        self.follow_machine();
    }

    fn follow_machine(&mut self) {
        for happening in std::mem::take(&mut self.rig.machine.happenings) {
            tracing::info!(now = ?self.now, "{happening:?}");
            let line = self.workshop.follow(&[happening]).pop();
            match happening {
                Happening::Fell(trip, bucket) => self.trace.trips[trip].bucket = bucket,
                Happening::Seen(trip) => {
                    self.trace.trips.push(Trip { fed_at: self.now, ..Trip::default() });
                    self.give(BRIDGE, Input::Line(trip, line.expect("the hopper was not empty")));
                }
            }
        }
    }

    fn write_ledger(&mut self) {
        let (facts, due_at, written) = &mut self.unwritten;
        if facts.is_empty() || self.now < (*due_at).max(self.mischief.disk_stalled_until) {
            return;
        }
        let progress = if self.now < self.mischief.disk_full_until {
            *due_at = self.now + 10 * DISK_TAKES;
            Err("the disk is full".to_owned())
        } else {
            *written += facts.len() as u64;
            self.trace.facts.extend(facts.drain(..).map(|fact| (self.now, fact)));
            Ok(*written)
        };
        self.give(CONTROLLER, Input::Disk(progress));
    }

    fn write_state_files(&mut self) {
        let is_full = self.now < self.mischief.disk_full_until;
        (self.bridge_memory.disk.is_full, self.actuator_memory.disk.is_full) = (is_full, is_full);
        if self.now >= self.mischief.disk_stalled_until {
            if self.hosts[ACTUATOR].process.is_some() {
                self.halted_for = self.halted_for.map(|time| time + STEP);
            }
            self.bridge_memory.advance(self.now);
            if let Some(memory) = self.actuator_memory.advance(self.now) {
                self.give(ACTUATOR, Input::Remembered(memory.halt.map(|halt| halt.id)));
            }
        }
    }

    pub(super) fn crash_broker(&mut self, until: Duration) {
        self.network.crash(until, self.random.random());
    }

    pub(super) fn kill(&mut self, index: usize, restarts_at: Duration) {
        if self.hosts[index].cut_off.is_none() {
            self.drop_connection(index);
        }
        self.network.disconnect(index);
        self.hosts[index] = Host { starts_at: restarts_at, cut_off: self.hosts[index].cut_off, ..Host::default() };
        match index {
            BRIDGE => self.bridge_memory.lose_backlog(),
            CONTROLLER => self.unwritten = Default::default(),
            _ => self.actuator_memory.lose_backlog(),
        }
    }

    pub(super) fn drop_connection(&mut self, index: usize) {
        if self.network.is_connected(index) {
            self.network.disconnect(index);
            let will = Message::Presence(Node::ALL[index], Presence::Offline);
            self.network.publish(self.now, will.topic(), &will.encode(), &mut self.random);
        }
    }

    pub(super) fn perform(&mut self, deed: Option<Deed>) {
        match deed {
            Some(Deed::ClearTheRig) => {
                self.rig.machine.clear_jam();
                (self.rig.machine.stop_pressed, self.rig.machine.stalls) = (false, 0);
                self.follow_machine();
            }
            Some(Deed::CarryOut { contents, orders, ends_pass }) => {
                tracing::info!(now = ?self.now, ?orders);
                let trips: BTreeMap<_, _> =
                    self.trace.trips.iter().enumerate().filter_map(|(trip, known)| Some((known.id?, trip))).collect();
                let floor = &mut self.workshop.floor;
                self.audit.compare(&floor.whereabouts(), &contents, |held| trips.get(&held.piece).copied());
                if ends_pass {
                    floor.end_pass(&orders)
                } else {
                    floor.make_room(&orders)
                }
                self.rig.machine.hopper = floor.in_hopper();
            }
            None => {}
        }
    }
}
