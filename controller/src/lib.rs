//! The controller: infers which sets the tub holds, chooses each piece's bucket, and keeps the ledger.

mod controller;
mod ledger;
mod node;
pub mod pipe;
pub mod settings;
mod workflow;

pub use controller::{Controller, Event};
pub use node::{Args, run};
