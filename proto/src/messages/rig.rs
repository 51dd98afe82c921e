//! The messages about the rig itself.

use alloc::{collections::BTreeMap, string::String};
use core::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::{Bucket, RigTime, RunId, Travel};

/// Whether a node is there. `Offline` is also its last will, which the broker sends if it dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    Online(RunId),
    Offline,
}

/// Said only when two copies of a node hear each other. The one with the greater claim stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub work: Work,
    pub tenure: Tenure,
    pub run: RunId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Work {
    /// A controller whose ledger has no tub.
    None,
    Idle,
    /// A controller that has been on the rig, with a tub under way.
    Sorting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tenure {
    /// It has not spoken yet.
    Starting,
    /// It joined the rig a moment ago.
    New,
    /// It was on the rig before it lost the broker.
    Returning,
    Established,
}

/// The fault in a node's [`Health`], as data. Programs go by its kind, and its words are for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub cause: String,
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TroubleKind {
    /// The node gave only words.
    #[default]
    Unknown,
    /// Until it is saved, a restart of the actuator could forget it.
    OperatorStop {
        is_saved: bool,
    },
    Chute,
    Source,
    Disk,
    /// The tub cannot go on with the actuator's buckets.
    Buckets,
}

impl Trouble {
    pub fn new(kind: TroubleKind, cause: impl Into<String>, remedy: Option<&str>) -> Self {
        Self { kind, cause: cause.into(), remedy: remedy.map(Into::into) }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.remedy {
            Some(remedy) => write!(f, "{}; {remedy}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

/// What has gone wrong since a node started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// Why the node cannot work at the moment.
    pub fault: Option<String>,
    /// The node stands still until the operator clears this.
    pub halt: Option<HaltId>,
    /// How often each kind of problem that it worked around has happened.
    pub problems: BTreeMap<String, u64>,
}

/// Names one stop, so that a late or repeated message cannot clear a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HaltId(pub u64);

/// The operator's word to the actuator, which needs no controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interlock {
    /// The emergency stop.
    Stop(HaltId),
    Resume(HaltId),
}

/// The actuator's buckets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub buckets: u16,
    /// Takes every piece that has no route in time, so the controller never gives it to a set.
    pub safe: Bucket,
    /// How many pieces a bucket takes, if there is a limit.
    pub capacity: Option<u32>,
    /// How long after the feeder has stopped a piece may still reach the camera.
    pub feeder_lag_millis: u32,
    /// The longest that a piece should take from the camera to its bucket.
    pub transit_millis: u32,
    /// Without it, every move is taken to cost the same.
    pub travel: Option<Travel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadLayout {
    #[error("a rig needs {min} to {max} buckets, not {0}", min = Layout::BUCKETS.start(), max = Layout::BUCKETS.end())]
    Buckets(u16),
    #[error("the safe {0} is not one of the rig's, which are numbered from 0")]
    Safe(Bucket),
    #[error("a bucket's capacity must be at least {} pieces", Layout::LEAST_CAPACITY)]
    Capacity,
    #[error("the chute's travel needs one stop for each bucket, finite positions, and speeds and times above 0")]
    Travel,
}

impl Layout {
    /// It takes one for bulk, one to hold and one for a set.
    pub const BUCKETS: RangeInclusive<u16> = 3..=1000;
    pub const LEAST_CAPACITY: u32 = 10;

    pub fn check(&self) -> Result<(), BadLayout> {
        if !Self::BUCKETS.contains(&self.buckets) {
            Err(BadLayout::Buckets(self.buckets))
        } else if self.safe.0 >= self.buckets {
            Err(BadLayout::Safe(self.safe))
        } else if self.capacity.is_some_and(|capacity| capacity < Self::LEAST_CAPACITY) {
            Err(BadLayout::Capacity)
        } else if self.travel.as_ref().is_some_and(|t| t.stops.len() != usize::from(self.buckets) || !t.is_valid()) {
            Err(BadLayout::Travel)
        } else {
            Ok(())
        }
    }

    /// Buckets without a limit, of which the first is the safe one.
    pub const fn plain(buckets: u16) -> Self {
        Self { buckets, safe: Bucket(0), capacity: None, feeder_lag_millis: 0, transit_millis: 0, travel: None }
    }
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

/// The rig at a glance, in JSON, for home automation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary(pub String);

/// `online` or `offline`, for home automation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Availability(pub String);

/// All that the controller's decisions from here on rest on, in JSON, so that a recording can be replayed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening(pub String);
