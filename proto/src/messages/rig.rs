//! The messages about the rig itself.

use alloc::{collections::BTreeMap, string::String};

use serde::{Deserialize, Serialize};

use crate::{Bucket, RigTime, RunId};

/// Whether a node is there. `Offline` is also its last will, which the broker sends if it dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    Online(RunId),
    Offline,
}

/// What has gone wrong since a node started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// Why the node cannot work at the moment.
    pub fault: Option<String>,
    /// How often each kind of problem that it worked around has happened.
    pub problems: BTreeMap<String, u64>,
}

/// The actuator's buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub buckets: u16,
    /// Takes every piece that has no route in time, so the controller never gives it to a set.
    pub safe: Bucket,
}

/// Whether the controller wants pieces. It binds only while that same run is online.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feed {
    pub controller_run: RunId,
    pub wanted: bool,
}

/// Asks for rig time. The actuator hands it back untouched, so only the asker reads its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockPing {
    pub asker: RunId,
    pub asker_micros: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockPong {
    pub ping: ClockPing,
    pub now: RigTime,
}
