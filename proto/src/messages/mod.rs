//! The payloads of the MQTT topics. A change to any of them needs a new [`PROTOCOL_VERSION`](crate::PROTOCOL_VERSION).

mod explanation;
mod goods;
mod operator;
mod piece;
mod reading;
mod rig;
mod travel;

pub use {explanation::*, goods::*, operator::*, piece::*, reading::*, rig::*, travel::*};
