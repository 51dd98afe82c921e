//! When the chute moves, and when the feeder runs. It is the same for every board.

mod belt;
mod flights;
mod gate;
mod rest;

use std::time::Duration;

pub use flights::{Flight, Flights};
pub use rest::Rest;
use setsort_proto::{Bucket, Pose};

use crate::{
    board::{Fault, Job},
    chute::Chute,
    reporter::Reporter,
    settings::{Feed, Rig},
};

/// What a flow works with.
pub struct Line {
    pub rig: Rig,
    pub chute: Chute,
    pub flights: Flights,
    pub reporter: Reporter,
    /// Pieces in a row that the drop sensor has missed.
    pub misses: u8,
}

impl Line {
    fn safe(&self) -> Bucket {
        self.rig.layout.safe
    }

    fn has_sensor(&self) -> bool {
        self.rig.hardware.board.has_drop_sensor()
    }

    /// Returns whether the chute is there already.
    fn go_to(&mut self, bucket: Bucket, from: Pose) -> bool {
        let pose = self.rig.travel.pose_for(bucket, from);
        if pose != from {
            self.chute.start(Job::Move(pose));
        }
        pose == from
    }

    fn note_delivery(&mut self) {
        self.misses = 0;
        self.chute.note_delivery();
    }

    fn note_miss(&mut self, now: Duration) {
        self.misses += 1;
        if self.misses >= self.rig.jam_after {
            self.misses = 0;
            self.chute.fail(now, Fault::Jam);
        }
    }
}

pub trait Flow {
    /// Does whatever is due. `is_running` says that the controller wants pieces and every node is there.
    /// Returns when to be called again at the latest.
    fn advance(&mut self, now: Duration, line: &mut Line, is_running: bool) -> Option<Duration>;
    fn can_take_a_piece(&self, now: Duration, line: &Line) -> bool;
    fn is_at_rest(&self, line: &Line) -> bool;
    fn drop_sensed(&mut self, now: Duration, line: &mut Line);
    /// The chute has stopped in the middle of whatever it was doing.
    fn interrupted(&mut self, now: Duration, line: &mut Line);
    /// Whether something may be falling now that nobody else knows of.
    fn is_clearing_unknown(&self) -> bool {
        false
    }
    /// The bridge has gone, and the feeder has run since its last piece.
    fn lost_sight(&mut self) {}
    /// The bridge is still away, and the last piece that was fed has had time to pass the camera.
    fn stays_blind(&mut self, _now: Duration, _line: &mut Line) {}
    /// The bridge is back. The feeder ran as it went, so a piece may have passed the camera unannounced.
    fn was_blind(&mut self, now: Duration, line: &mut Line);
}

pub fn for_rig(rig: &Rig, was_feeding: bool) -> Box<dyn Flow> {
    match rig.feed {
        Feed::Gate(settings) => Box::new(gate::Gate::new(settings, was_feeding)),
        Feed::Belt(settings) => Box::new(belt::Belt::new(settings, rig)),
    }
}
