//! Recordings, in MCAP. `docs/replay.md` describes the format.

mod file;
mod recorder;

use std::time::{Duration, SystemTime};

pub use file::{Reader, Writer};
pub use recorder::{Destination, Recorder};

use super::Incoming;
use crate::{Message, Node, RigName, Topic};

/// What happened to a node apart from MQTT messages. Each is a channel's topic.
pub mod local {
    /// The state from which the records after it carry on, in JSON.
    pub const OPENING: &str = "opening";
    /// Empty for a connection to the broker, or else the reason for its loss.
    pub const LINK: &str = "link";
    /// The same for the serial port.
    pub const PORT: &str = "port";
    pub const SERIAL: &str = "serial";
    pub const TICK: &str = "tick";
    pub const STOP: &str = "stop";
    /// Why a message was ignored.
    pub const REFUSED: &str = "refused";
    /// The disk fell so far behind that records are missing here.
    pub const GAP: &str = "gap";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    /// `None` for traffic as the broker passed it on.
    pub node: Option<Node>,
    pub direction: Direction,
    pub topic: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub channel: Channel,
    /// On the recorder's monotonic clock.
    pub at: Duration,
    /// Since 1970. Only for people to read.
    pub wall_time: Duration,
    pub payload: Vec<u8>,
}

impl Record {
    pub fn message(&self) -> Option<Message> {
        Message::decode(Topic::parse(&self.channel.topic)?, &self.payload).ok()
    }

    /// What a node's session gave it, if this record is of that.
    pub fn incoming(&self) -> Option<Incoming> {
        match (self.channel.direction, &self.channel.topic[..], &self.payload[..]) {
            (Direction::Out, ..) => None,
            (_, local::LINK, []) => Some(Incoming::Connected),
            (_, local::LINK, cause) => Some(Incoming::Disconnected(String::from_utf8_lossy(cause).into_owned())),
            _ => self.message().map(Incoming::Message),
        }
    }
}

/// Makes one process's records.
#[derive(Clone, Debug)]
pub struct Pen {
    node: Option<Node>,
    rig: RigName,
    started: Duration,
}

impl Pen {
    pub fn new(node: Option<Node>, rig: &RigName) -> Self {
        Self { node, rig: rig.clone(), started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    pub fn local(&self, at: Duration, direction: Direction, topic: &str, payload: impl Into<Vec<u8>>) -> Record {
        let channel = Channel { node: self.node, direction, topic: topic.to_owned() };
        Record { channel, at, wall_time: self.started + at, payload: payload.into() }
    }

    pub fn message(&self, at: Duration, direction: Direction, message: &Message) -> Record {
        self.local(at, direction, &message.topic().path(&self.rig), message.encode())
    }

    pub fn incoming(&self, at: Duration, incoming: &Incoming) -> Record {
        let (topic, text) = match incoming {
            Incoming::Message(message) => return self.message(at, Direction::In, message),
            Incoming::Connected => (local::LINK, String::new()),
            // Without the broker's address, since recordings are handed around.
            Incoming::Disconnected(_) | Incoming::Refused => (local::LINK, "lost".to_owned()),
            Incoming::Malformed(malformed) => (local::REFUSED, malformed.to_string()),
            Incoming::Silent(_) => (local::TICK, String::new()),
            Incoming::Stranger(node, version) => (local::REFUSED, super::stranger(*node, *version)),
        };
        self.local(at, Direction::In, topic, text)
    }
}
