//! What every setsort process shares.

mod broker;
pub mod http;
pub mod lines;
pub mod membership;
mod monitor;
mod outbox;
pub mod process;
pub mod recording;
mod session;
mod settings;
mod stash;

pub use broker::{Broker, BrokerAddress, Secret};
pub use membership::{DEATH_NOTICED_WITHIN, Incoming, Malformed, Who, stranger};
pub use monitor::{Monitor, Problem};
pub use outbox::Outbox;
pub use session::Session;
pub use settings::{RigArgs, Settings};
pub use stash::{Stash, lock_beside};
