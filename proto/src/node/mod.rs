//! What every setsort process shares.

pub mod lines;
mod monitor;
mod outbox;
pub mod process;
mod session;
mod settings;

pub use monitor::{Monitor, Problem};
pub use outbox::Outbox;
pub use session::{Incoming, Malformed, Session};
pub use settings::{BrokerAddress, RigArgs, Settings};
