//! The vision bridge: takes classified pieces, gives each its id and its time, and publishes it.

mod bridge;
mod clock;
mod node;

pub use bridge::{Bridge, Event};
pub use node::{Args, run};
