//! What goes wrong, and when.

use std::{collections::BTreeMap, time::Duration};

use rand::RngExt;
use setsort_proto::{HaltId, Interlock, Message};

use super::{
    host::{ACTUATOR, BRIDGE, CONTROLLER, Input, OPERATOR},
    world::World,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    BadNetwork,
    Partition,
    BrokerCrash,
    Kill,
    PowerCut,
    /// The process stands still, and its clock jumps ahead.
    Freeze,
    /// The same for the whole host, which hears nothing meanwhile.
    Suspend,
    DiskStall,
    DiskFull,
    SerialNoise,
    BoardReset,
    Unplug,
    Stall,
    Jam,
    DoubleFeed,
    EmergencyStop,
    BlockedLog,
    /// A node dies, and its state file is damaged.
    LostMemory,
    /// The operator says too soon that the hopper is empty.
    EarlyEnd,
}

use Kind::*;
const KINDS: [Kind; 22] = [
    BadNetwork,
    BadNetwork,
    Partition,
    BrokerCrash,
    Kill,
    Kill,
    Kill,
    PowerCut,
    Freeze,
    Suspend,
    DiskStall,
    DiskFull,
    SerialNoise,
    BoardReset,
    Unplug,
    Stall,
    Jam,
    DoubleFeed,
    EmergencyStop,
    BlockedLog,
    LostMemory,
    EarlyEnd,
];

#[derive(Debug, Default)]
pub struct Mischief {
    pub next_at: Duration,
    pub bad_network_until: Duration,
    pub noise_until: Duration,
    pub unplugged_until: Option<Duration>,
    pub disk_stalled_until: Duration,
    pub disk_full_until: Duration,
    pub log_blocked_until: Duration,
    pub counts: BTreeMap<Kind, u64>,
}

impl World {
    pub(super) fn make_mischief(&mut self) {
        let (kind, host) = (KINDS[self.random.random_range(0..KINDS.len())], self.random.random_range(0..OPERATOR));
        let until = self.now + Duration::from_millis(self.random.random_range(50..12_000));
        self.mischief.next_at = self.now + Duration::from_millis(self.random.random_range(0..20_000));
        let machine = &mut self.rig.machine;
        match kind {
            // With no sensor nothing can notice one, as the manual says.
            Jam if !machine.blueprint.has_sensor => return,
            DoubleFeed if !machine.feeder_on || machine.hopper < 2 => return,
            _ => tracing::info!(now = ?self.now, ?until, host, "{kind:?}"),
        }
        *self.mischief.counts.entry(kind).or_default() += 1;
        match kind {
            BadNetwork => {
                (self.mischief.bad_network_until, self.network.badness) =
                    (until + (until - self.now), self.random.random_range(0.02..0.3))
            }
            Partition => self.hosts[host].cut_off = Some((self.now, until)),
            BrokerCrash => self.crash_broker(until),
            Kill => self.kill(host, if self.now.as_millis().is_multiple_of(2) { self.now } else { until }),
            PowerCut => {
                self.crash_broker(until);
                (0..OPERATOR).for_each(|host| self.kill(host, until));
                self.rig.reset_board();
                self.lost_power = true;
            }
            Freeze => self.hosts[host].frozen_until = until,
            Suspend => {
                // Long enough to lose the connection, as any real one is.
                let until = until + Duration::from_secs(8);
                (self.hosts[host].asleep_until, self.hosts[host].cut_off) = (until, Some((self.now, until)));
            }
            DiskStall => self.mischief.disk_stalled_until = until,
            DiskFull => self.mischief.disk_full_until = until,
            BlockedLog => self.mischief.log_blocked_until = until,
            LostMemory if host == BRIDGE => {
                self.kill(BRIDGE, until);
                self.bridge_memory.disk.is_damaged = true;
            }
            LostMemory => {
                self.kill(ACTUATOR, until);
                self.actuator_memory.disk.is_damaged = true;
            }
            EarlyEnd => self.operator.ends_pass_early = true,
            SerialNoise => self.mischief.noise_until = until,
            BoardReset => self.rig.reset_board(),
            Unplug => {
                self.rig.reset_board();
                self.mischief.unplugged_until = Some(until);
                self.give(ACTUATOR, Input::Port(false));
            }
            Stall => machine.stalls = self.random.random_range(1..5),
            Jam => machine.is_jammed = true,
            DoubleFeed => {
                machine.hopper -= 2;
                machine.drop_in();
                machine.drop_in();
            }
            EmergencyStop if host == CONTROLLER => machine.stop_pressed = true,
            EmergencyStop => {
                self.publish(OPERATOR, &Message::Interlock(Interlock::Stop(HaltId(self.now.as_micros() as u64))))
            }
        }
    }
}
