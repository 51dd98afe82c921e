//! What the actuator and the chute board say to each other.
//!
//! The host has one request outstanding and repeats it until a report acknowledges its sequence number.
//! Every report is the board's whole state, so a lost one is made good by the next.

mod frame;

pub use frame::{Deframer, Frame, FrameError, MAX_FRAME_BYTES, SERIAL_VERSION};
use serde::{Deserialize, Serialize};

/// A board that hears nothing for this long stops its feeder.
pub const WATCHDOG_MILLIS: u64 = 1_000;

/// An absolute chute position, in motor steps from home.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position(pub i32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// A request with the same number as the one before is answered but not carried out again.
    pub sequence: u16,
    pub feeder_on: bool,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Opens the conversation. After a reset the board carries out nothing else until it gets this.
    Hello,
    /// Only sets the feeder and asks for a report.
    Poll,
    /// Moves the chute and leaves the gate shut.
    Park(Position),
    /// Moves the chute, then opens the gate for one piece.
    Release(Position),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The last request taken; `None` from a reset until the next hello.
    pub acknowledged: Option<u16>,
    /// A move or release is under way, and another would be ignored.
    pub busy: bool,
    pub last_release: Option<Release>,
}

/// The most recent release that the board took on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub sequence: u16,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    UnderWay,
    /// The drop sensor saw a piece fall with the chute here.
    Fell(Position),
    /// The gate opened and the drop sensor saw nothing.
    NothingFell,
}
