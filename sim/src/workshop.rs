//! One simulated tub with its camera and its operator.

use std::sync::Arc;

use setsort_engine::{BadTub, Knowledge, Tub};
use setsort_proto::{Bucket, Layout, NewTub, Reading};

use crate::{Camera, Faults, Floor, Score, TrueTub};

#[derive(Debug)]
pub struct Workshop {
    pub knowledge: Arc<Knowledge>,
    pub tub: TrueTub,
    pub floor: Floor,
    camera: Camera,
}

impl Workshop {
    pub fn new(knowledge: Arc<Knowledge>, tub: TrueTub, faults: Faults, seed: u64) -> Self {
        let (camera, floor) = (Camera::new(&knowledge.catalog, faults, seed), Floor::new(tub.pieces.len(), seed));
        Self { knowledge, tub, floor, camera }
    }

    /// What the operator can tell the controller about the tub.
    pub fn weigh(&self) -> NewTub {
        NewTub { pieces: Some(self.tub.weighed_pieces), ..NewTub::default() }
    }

    /// Takes the next piece out of the hopper and past the camera. Returns the number of its trip.
    pub fn feed(&mut self) -> Option<(usize, Reading)> {
        let (piece, trip) = self.floor.feed()?;
        Some((trip, self.camera.read(&self.knowledge.catalog, piece, self.tub.pieces[piece])))
    }

    pub fn score(&self) -> Score {
        Score::new(&self.knowledge, &self.tub, &self.floor)
    }

    /// Sorts the tub with the engine alone, on a chute that never errs.
    pub fn sort(&mut self, buckets: u16, new_tub: &NewTub) -> Result<Score, BadTub> {
        let mut engine = Tub::new(self.knowledge.clone(), Layout { buckets, safe: Bucket(0) }, new_tub)?;
        while !engine.is_finished() {
            while let Some((trip, reading)) = self.feed() {
                self.floor.land(trip, engine.route(&reading).bucket);
            }
            self.floor.carry_out(&engine.end_pass());
        }
        Ok(self.score())
    }
}
