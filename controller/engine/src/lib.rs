//! Infers which sets a tub holds and chooses a bucket for each piece.
//!
//! There is no I/O or clock here, randomness is seeded, and work is budgeted by count: the same inputs in the same order
//! give the same decisions on any machine.

mod belief;
mod class;
mod economics;
mod habits;
mod hints;
mod knowledge;
mod lessons;
mod look;
pub mod mixture;
mod nearly_complete;
pub mod pile;
mod recall;
mod rules;
mod shade;
mod sorting;
pub mod sweeps;
mod tub;
mod unknown;
mod unmapped;

pub use economics::{BadEconomics, Economics};
pub use habits::Habits;
pub use hints::BadHint;
pub use knowledge::{Inference, Knowledge};
pub use lessons::Lessons;
pub use recall::Recall;
pub use rules::{BadRule, Rule};
pub use sorting::{Aim, Job, Role, Roles};
pub use tub::{BadTub, Decision, MAX_PIECES, Ticket, Tub};
pub use unknown::Unknown;
