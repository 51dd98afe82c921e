//! The controller: infers which sets the tub holds, chooses each piece's bucket, and keeps the ledger.

mod controller;
pub mod ledger;
mod node;
pub mod page;
pub mod pipe;
pub mod provenance;
mod quotes;
pub mod selling;
pub mod settings;
mod shown;
pub mod typed;
pub mod words;
mod workflow;

pub use controller::{Controller, Event, Output, is_disk_fault};
pub use node::{Args, run};
