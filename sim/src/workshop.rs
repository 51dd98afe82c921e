//! One simulated tub with its camera and its operator.

use std::sync::Arc;

use serde_json::json;
use setsort_engine::{BadTub, Knowledge, Tub};
use setsort_proto::{Bucket, IdSpace, Layout, NewTub, Orders, Reading};

use crate::{Camera, Faults, Floor, Happening, Score, TrueTub, camera};

#[derive(Debug)]
pub struct Workshop {
    pub knowledge: Arc<Knowledge>,
    pub tub: TrueTub,
    pub floor: Floor,
    /// Whose ids the camera's lines use.
    pub ids: IdSpace,
    camera: Camera,
}

impl Workshop {
    pub fn new(knowledge: Arc<Knowledge>, tub: TrueTub, faults: Faults, seed: u64) -> Self {
        let (camera, floor) = (Camera::new(&knowledge.catalog, faults, seed), Floor::new(tub.pieces.len(), seed));
        Self { knowledge, tub, floor, camera, ids: IdSpace::Rebrickable }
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

    /// Does to the tub what a machine has done. Returns the camera's line for each piece that passed it.
    pub fn follow(&mut self, happenings: &[Happening]) -> Vec<String> {
        let mut lines = Vec::new();
        for happening in happenings {
            match *happening {
                Happening::Seen(_) => lines.extend(self.feed().map(|(trip, reading)| self.line(trip, reading))),
                Happening::Fell(trip, Some(bucket)) => self.floor.land(trip, bucket),
                Happening::Fell(trip, None) => self.floor.spilled.push(trip),
            }
        }
        lines
    }

    fn line(&self, trip: usize, reading: Reading) -> String {
        let Reading { ids, parts, colors, color_names, .. } = match self.ids {
            IdSpace::Rebrickable => reading,
            IdSpace::BrickLink => camera::in_bricklink_ids(&self.knowledge.catalog, reading),
        };
        let colors = if colors.is_empty() { json!(color_names) } else { json!(colors) };
        format!("{}\n", json!({ "ids": ids, "parts": parts, "colors": colors, "tag": trip }))
    }

    pub fn score(&self) -> Score {
        Score::new(&self.knowledge, &self.tub, &self.floor)
    }

    /// Sorts the tub with the engine alone.
    pub fn sort(&mut self, layout: Layout, told: &NewTub) -> Result<Score, BadTub> {
        Ok(self.sort_with(&mut Tub::new(self.knowledge.clone(), layout, told)?))
    }

    /// The chute never errs.
    pub fn sort_with(&mut self, method: &mut impl Method) -> Score {
        self.floor.sort(method, self.camera.faults, |piece| {
            self.camera.read(&self.knowledge.catalog, piece, self.tub.pieces[piece])
        });
        self.score()
    }

    /// Feeds the tub, and notes what the operator would be shown at each of these shares of it: each set's
    /// probability, together with its twins, and whether one of them was there.
    pub fn claims(&mut self, stops: &[f32]) -> Result<Vec<(f32, bool)>, BadTub> {
        let (catalog, mut claims) = (&self.knowledge.catalog, Vec::new());
        let mut engine = Tub::new(self.knowledge.clone(), Layout::plain(24), &self.weigh())?;
        let is_there = |number: &String| {
            let sets = catalog.find_set(number).into_iter().flat_map(|set| catalog.identical_to(set).chain([set]));
            sets.into_iter().any(|set| self.tub.holds(catalog, set))
        };
        for stop in stops {
            let faults = self.camera.faults;
            let mut read = |piece| self.camera.read(catalog, piece, self.tub.pieces[piece]);
            while (self.floor.feeds() as f32) < stop * self.tub.pieces.len() as f32
                && self.floor.step(&mut engine, faults, &mut read)
            {}
            engine.refine();
            for likely in engine.likely_sets(usize::MAX) {
                if likely.one_of.first().is_none_or(|lead| *lead == likely.set) {
                    claims.push((likely.probability_of_any, likely.one_of.iter().chain([&likely.set]).any(is_there)));
                }
            }
        }
        Ok(claims)
    }
}

/// A way of sorting. It is shown readings, never the pieces.
pub trait Method {
    fn route(&mut self, reading: &Reading) -> Step;
    fn end_pass(&mut self) -> Orders;
}

#[derive(Debug)]
pub struct Step {
    pub bucket: Bucket,
    /// To be carried out before the next piece.
    pub make_room: Option<Orders>,
    /// The pass may end here.
    pub enough: bool,
}

impl Step {
    pub fn to(bucket: Bucket) -> Self {
        Self { bucket, make_room: None, enough: false }
    }
}

impl Method for Tub {
    fn route(&mut self, reading: &Reading) -> Step {
        let bucket = Tub::route(self, reading).bucket;
        Step { bucket, make_room: self.needs_room().then(|| self.make_room()), enough: self.pass_is_spent() }
    }

    fn end_pass(&mut self) -> Orders {
        Tub::end_pass(self)
    }
}
