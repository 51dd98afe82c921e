//! The actuator: drives the chute board and reports where each piece landed.

mod actuator;
mod chute;
mod gate_queue;
mod link;
mod node;

pub use actuator::{Actuator, Event, Output};
pub use chute::{BadChute, Chute};
pub use node::{Args, run};
