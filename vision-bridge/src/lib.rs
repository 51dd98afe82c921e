//! The vision bridge: finds and classifies pieces, or takes them classified, and publishes each with its id and its time.

mod bridge;
pub mod camera;
mod child_log;
pub mod classifier;
mod clock;
mod node;
pub mod settings;
pub mod source;

pub use bridge::{Bridge, Event};
pub use node::{Args, memory_path, run};
