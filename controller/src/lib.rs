//! The controller: infers which sets the tub holds, chooses each piece's bucket, and keeps the ledger.

mod controller;
mod home_automation;
pub mod ledger;
mod node;
pub mod page;
pub mod pipe;
pub mod provenance;
mod quotes;
pub mod selling;
pub mod settings;
mod shown;
mod tape;
pub mod typed;
pub mod words;
mod workflow;

pub use controller::{Controller, Event, Output, Snapshot};
pub use node::{Args, run};
