//! What every setsort process shares.

mod broker;
pub mod files;
pub mod http;
pub mod interlock;
pub mod lines;
pub mod log;
pub mod membership;
mod monitor;
mod operator;
mod outbox;
pub mod process;
pub mod recording;
mod roster;
mod session;
mod settings;
pub mod stash;
pub mod system;
mod watchdog;
mod will;

pub use broker::{Broker, BrokerAddress, PASSWORD_VARIABLE, Secret};
pub use membership::{DEATH_NOTICED_WITHIN, Incoming, Malformed, Who, stranger};
pub use monitor::{Monitor, Problem};
pub use operator::Operator;
pub use outbox::Outbox;
pub use roster::{NodeState, Roster};
pub use session::{Publisher, Session};
pub use settings::{RigArgs, Settings};
pub use watchdog::Watchdog;
pub use will::Will;
