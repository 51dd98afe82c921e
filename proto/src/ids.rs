//! Names for rigs, nodes, pieces, places and moments.

use alloc::string::String;
use core::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// A rig's name, safe to use as one level of an MQTT topic.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct RigName(String);

#[derive(Debug, thiserror::Error)]
#[error("a rig's name is 1 to 40 letters, digits, '-' or '_', which {0:?} is not")]
pub struct BadRigName(String);

impl TryFrom<String> for RigName {
    type Error = BadRigName;

    fn try_from(name: String) -> Result<Self, BadRigName> {
        let plain = name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        if plain && (1..=40).contains(&name.chars().count()) { Ok(Self(name)) } else { Err(BadRigName(name)) }
    }
}

impl fmt::Display for RigName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    VisionBridge,
    Controller,
    Actuator,
}

impl Node {
    pub const ALL: [Self; 3] = [Self::VisionBridge, Self::Controller, Self::Actuator];
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::VisionBridge => "vision-bridge",
            Self::Controller => "controller",
            Self::Actuator => "actuator",
        })
    }
}

/// One life of one process, drawn at random when it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub u64);

/// One trip of one piece past the camera. A piece that is fed again gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PieceId {
    /// The vision bridge's run, so that no id returns after a restart.
    pub run: RunId,
    /// Counts from 0 in the order that pieces passed the camera.
    pub serial: u64,
}

impl fmt::Display for PieceId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}-{}", self.run.0, self.serial)
    }
}

/// A bucket under the chute, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bucket(pub u16);

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "bucket {}", self.0)
    }
}

/// Somewhere pieces wait: a bucket, or a labelled box on the shelf.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    Bucket(Bucket),
    Shelf(String),
    /// All that a leftovers rule's buckets have been emptied into. No order names one.
    Bag(String),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bucket(bucket) => bucket.fmt(f),
            Self::Shelf(label) => write!(f, "box {label}"),
            Self::Bag(rule) => write!(f, "bag \"{rule}\""),
        }
    }
}

/// A moment on the actuator's monotonic clock, the only clock that messages refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RigTime {
    /// The clock restarts with the actuator, so times from different runs cannot be compared.
    pub actuator_run: RunId,
    pub micros: u64,
}

impl RigTime {
    pub fn new(actuator_run: RunId, since_start: Duration) -> Self {
        Self { actuator_run, micros: since_start.as_micros() as u64 }
    }

    /// The time since `run` started, if this moment was taken on its clock.
    pub fn on_clock_of(self, run: RunId) -> Option<Duration> {
        (self.actuator_run == run).then(|| Duration::from_micros(self.micros))
    }
}
