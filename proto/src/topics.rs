//! The one table of topics, and the message that each carries.

use alloc::{format, string::String};

use crate::{Node, RigName, messages::*};

/// How the broker handles a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// QoS 1.
    Event,
    /// QoS 1 and retained, so that a node that joins later learns it.
    State,
    /// QoS 0, because a repeat would be stale.
    Timing,
}

macro_rules! topics {
    (each node { $($each:ident $each_path:literal $each_delivery:ident,)* } once { $($name:ident $path:literal $delivery:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Topic {
            $($each(Node),)*
            $($name,)*
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Message {
            $($each(Node, $each),)*
            $($name($name),)*
        }

        impl Topic {
            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$name),*].into_iter()$(.chain(Node::ALL.map(Self::$each)))*
            }

            /// Its path below the rig's.
            pub fn name(self) -> String {
                match self {
                    $(Self::$each(node) => format!("{node}/{}", $each_path),)*
                    $(Self::$name => $path.into(),)*
                }
            }

            pub fn path(self, rig: &RigName) -> String {
                format!("setsort/{rig}/{}", self.name())
            }

            /// From its path on any rig.
            pub fn parse(path: &str) -> Option<Self> {
                match path.strip_prefix("setsort/")?.split_once('/')?.1 {
                    $($path => Some(Self::$name),)*
                    name => Self::all().find(|topic| topic.name() == name),
                }
            }

            pub fn delivery(self) -> Delivery {
                match self {
                    $(Self::$each(_) => Delivery::$each_delivery,)*
                    $(Self::$name => Delivery::$delivery,)*
                }
            }

            pub(crate) fn take_body(self, bytes: &[u8]) -> postcard::Result<(Message, &[u8])> {
                use postcard::take_from_bytes as take;
                match self {
                    $(Self::$each(node) => take(bytes).map(|(body, rest)| (Message::$each(node, body), rest)),)*
                    $(Self::$name => take(bytes).map(|(body, rest)| (Message::$name(body), rest)),)*
                }
            }
        }

        impl Message {
            pub fn topic(&self) -> Topic {
                match self {
                    $(Self::$each(node, _) => Topic::$each(*node),)*
                    $(Self::$name(_) => Topic::$name,)*
                }
            }
        }

        /// The body alone, since the topic says the rest.
        impl serde::Serialize for Message {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$each(_, body) => body.serialize(serializer),)*
                    $(Self::$name(body) => body.serialize(serializer),)*
                }
            }
        }
    };
}

// The level after the rig's name is the sender, so a broker can give each node write access to its own branch.
topics! {
    each node {
        Presence "presence" State,
        Trouble "trouble" State,
        Health "health" State,
        Claim "claim" Timing,
    }
    once {
        Seen "vision-bridge/seen" Event,
        Classified "vision-bridge/classified" Event,
        ClockPing "vision-bridge/clock-ping" Timing,
        Route "controller/route" Event,
        Stored "controller/stored" Event,
        Feed "controller/feed" State,
        Reply "controller/reply" Event,
        Orders "controller/orders" Event,
        Opening "controller/opening" Event,
        Summary "controller/status" State,
        Availability "controller/availability" State,
        Landed "actuator/landed" Event,
        Layout "actuator/layout" State,
        ClockPong "actuator/clock-pong" Timing,
        Command "operator/command" Event,
        Interlock "operator/interlock" State,
    }
}
