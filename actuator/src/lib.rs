//! The actuator: drives the chute board and reports where each piece landed.

mod actuator;
pub mod board;
mod chute;
mod console;
mod flow;
mod node;
mod port;
mod reporter;
pub mod settings;
pub mod tape;

pub use actuator::{Actuator, Event, Memory, Output};
pub use chute::Halt;
pub use console::Console;
pub use flow::Rest;
pub use node::{Args, memory_path, run};
