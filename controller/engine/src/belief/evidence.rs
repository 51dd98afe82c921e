//! The pieces read, what each may be, and the tallies that they add up to.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;
use setsort_catalog::{ColorId, ElementId};

use super::{
    background::Background,
    losses::Losses,
    tally::{Claim, Scene, Tally},
};
use crate::{Knowledge, look::Look};

/// The frequency assumed for a piece that is none of the camera's candidates.
pub(super) const UNLISTED_FREQUENCY: f64 = 5e-5;
/// A candidate with lower odds would stay unlikely even if a sure set lacked it.
const LEAST_ODDS: f64 = 0.002;
const NO_TALLY: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct Evidence {
    pub knowledge: Arc<Knowledge>,
    pub background: Background,
    pub losses: Losses,
    pub tallies: Vec<Tally>,
    /// The expected number of pieces that were identified.
    pub read: f64,
    /// The share of the tub that they are thought to be.
    pub read_share: f64,
    /// The elements that likely sets have claimed, by category and colour.
    pub kin: FxHashMap<(Option<u16>, ColorId), Vec<ElementId>>,
    tally_of: Vec<u32>,
    pieces: Vec<Piece>,
    sightings: Vec<Sighting>,
}

#[derive(Clone, Debug)]
struct Piece {
    sightings: Range<u32>,
    unlisted: f32,
}

/// One element that one piece may be.
#[derive(Clone, Debug)]
struct Sighting {
    piece: u32,
    tally: u32,
    score: f32,
    /// The element's rate without this piece, per piece read.
    frequency: f32,
    probability: f32,
}

impl Evidence {
    pub fn new(knowledge: Arc<Knowledge>, boosts: &[f32]) -> Self {
        Self {
            background: Background::new(&knowledge, boosts),
            losses: Losses::default(),
            tally_of: vec![NO_TALLY; knowledge.catalog.elements().len()],
            tallies: Vec::new(),
            kin: FxHashMap::default(),
            read: 0.0,
            read_share: 0.0,
            pieces: Vec::new(),
            sightings: Vec::new(),
            knowledge,
        }
    }

    pub fn fed(&self) -> usize {
        self.pieces.len()
    }

    /// The count at which rates are taken: never zero, and as if the next piece had come.
    pub fn now(&self) -> f64 {
        self.read + 1.0
    }

    #[inline]
    pub fn find(&self, element: ElementId) -> Option<usize> {
        Some(self.tally_of[element.index()]).filter(|&index| index != NO_TALLY).map(|index| index as usize)
    }

    pub fn find_or_add(&mut self, element: ElementId) -> usize {
        self.find(element).unwrap_or_else(|| {
            self.tally_of[element.index()] = self.tallies.len() as u32;
            self.tallies.push(Tally::new(element));
            self.tallies.len() - 1
        })
    }

    /// Returns the position of the element's tally.
    pub fn add_claim(&mut self, element: ElementId, claim: Claim) -> usize {
        let index = self.find_or_add(element);
        self.tallies[index].add_claim(claim);
        if claim.weight >= 0.5 && !std::mem::replace(&mut self.tallies[index].awaited, true) {
            let catalog = &self.knowledge.catalog;
            let (part, color) = (catalog.element(element).part, catalog.element(element).color);
            self.kin.entry((catalog.part(part).category, color)).or_default().push(element);
        }
        index
    }

    pub fn scene(&self, tally: &Tally) -> Scene {
        self.background.scene(&self.knowledge, tally, self.now(), self.read_share)
    }

    /// The chance that the next piece is `element`.
    pub fn next_frequency(&mut self, element: ElementId) -> f64 {
        let index = self.find_or_add(element);
        if !self.tallies[index].sighted {
            self.tallies[index].frequency = self.background.frequency(&self.knowledge, element);
        }
        let tally = &self.tallies[index];
        tally.next_rate(self.scene(tally)) / self.now()
    }

    pub fn add(&mut self, look: &Look) {
        let piece = self.sight(self.pieces.len() as u32, look);
        self.pieces.push(piece);
    }

    /// Replaces what a piece looked like. Its earlier sightings stay in their tallies, with no weight.
    pub fn replace(&mut self, piece: usize, look: &Look) {
        let earlier = self.span(piece);
        for index in earlier.clone() {
            self.sightings[index].score = 0.0;
            let probability = std::mem::take(&mut self.sightings[index].probability);
            self.count(self.sightings[index].tally as usize, -probability);
        }
        self.pieces[piece] = self.sight(piece as u32, look);
        for index in earlier.chain(self.span(piece)) {
            self.refresh(self.sightings[index].tally as usize);
        }
    }

    fn sight(&mut self, piece: u32, look: &Look) -> Piece {
        let (first, now) = (self.sightings.len(), self.now());
        let frequencies: Vec<_> = look.candidates.iter().map(|&(element, _)| self.next_frequency(element)).collect();
        let weights = look.candidates.iter().zip(&frequencies).map(|(candidate, f)| f64::from(candidate.1) * f);
        let total = weights.sum::<f64>() + f64::from(look.unlisted) * UNLISTED_FREQUENCY;
        for (&(element, score), frequency) in look.candidates.iter().zip(frequencies) {
            let (tally, weight) = (self.find_or_add(element), f64::from(score) * frequency);
            let odds = odds(score, total - weight, now);
            if odds >= LEAST_ODDS || weight > 0.003 * total {
                let probability = (weight / total) as f32;
                self.count(tally, probability);
                self.tallies[tally].add_sighting(self.sightings.len() as u32, odds);
                self.sightings.push(Sighting {
                    piece,
                    tally: tally as u32,
                    score,
                    frequency: frequency as f32,
                    probability,
                });
            }
        }
        Piece { sightings: first as u32..self.sightings.len() as u32, unlisted: look.unlisted }
    }

    pub fn candidates(&self, piece: usize) -> impl Iterator<Item = (ElementId, f32, f32)> {
        let likely = self.sightings[self.span(piece)].iter().filter(|sighting| sighting.probability > 0.002);
        likely.map(|sighting| (self.tallies[sighting.tally as usize].element, sighting.probability, sighting.frequency))
    }

    /// The tallies that a piece adds to, and how much.
    pub fn sighted_in(&self, piece: usize) -> impl Iterator<Item = (usize, f32)> {
        self.sightings[self.span(piece)].iter().map(|sighting| (sighting.tally as usize, sighting.probability))
    }

    /// Brings one element up to date with its claims, and with it the pieces that may be it. Returns the work done.
    pub fn refresh(&mut self, index: usize) -> usize {
        self.tallies[index].frequency = self.background.frequency(&self.knowledge, self.tallies[index].element);
        let (scene, now) = (self.scene(&self.tallies[index]), self.now());
        let sightings = self.tallies[index].rare.as_ref().map(|rare| rare.sightings.clone()).unwrap_or_default();
        let current_odds = |&sighting: &u32| {
            let Sighting { piece, score, .. } = self.sightings[sighting as usize];
            let others = self.span(piece as usize).filter(|&other| other != sighting as usize);
            let unlisted = f64::from(self.pieces[piece as usize].unlisted) * UNLISTED_FREQUENCY;
            odds(score, unlisted + others.map(|other| self.sightings[other].weight()).sum::<f64>(), now)
        };
        let mut exchanged: Vec<_> = sightings.iter().map(current_odds).collect();
        self.tallies[index].exchange(scene, &mut exchanged);
        for (&sighting, rate) in sightings.iter().zip(exchanged) {
            self.sightings[sighting as usize].frequency = (rate / now) as f32;
            self.revise(self.sightings[sighting as usize].piece as usize);
        }
        self.tallies[index].loose = self.tallies[index].expected_loose(scene) as f32;
        self.tallies[index].cup = self.tallies[index].chance_of_cup(scene) as f32;
        100 + 80 * sightings.len()
    }

    /// Weighs a piece's candidates again.
    pub fn revise(&mut self, piece: usize) {
        let mut total = f64::from(self.pieces[piece].unlisted) * UNLISTED_FREQUENCY;
        for index in self.span(piece) {
            let tally = &self.tallies[self.sightings[index].tally as usize];
            if tally.rare.is_none() {
                let rate = tally.rate_without(self.scene(tally), self.sightings[index].probability.into());
                self.sightings[index].frequency = (rate / self.now()) as f32;
            }
            total += self.sightings[index].weight();
        }
        for index in self.span(piece) {
            let probability = (self.sightings[index].weight() / total) as f32;
            let before = std::mem::replace(&mut self.sightings[index].probability, probability);
            self.count(self.sightings[index].tally as usize, probability - before);
        }
    }

    fn count(&mut self, tally: usize, amount: f32) {
        self.tallies[tally].count += f64::from(amount);
        self.read += f64::from(amount);
    }

    fn span(&self, piece: usize) -> Range<usize> {
        let span = &self.pieces[piece].sightings;
        span.start as usize..span.end as usize
    }
}

impl Sighting {
    fn weight(&self) -> f64 {
        f64::from(self.score) * f64::from(self.frequency)
    }
}

/// The odds that a look gives an element, per unit of that element's rate, against the piece's other candidates.
fn odds(score: f32, weight_of_others: f64, now: f64) -> f64 {
    (f64::from(score) / (weight_of_others.max(1e-18) * now)).min(1e9)
}
