//! The tub's era, and the loose pieces that no suspect accounts for.

use libm::logf;
use setsort_catalog::{ElementId, SetId};

use super::{
    cups::Cups,
    dispersion::{Dispersion, LooseCount},
    tally::{Scene, Tally},
};
use crate::knowledge::{Knowledge, RARITY_BANDS};

/// How many sets' worth of evidence it takes to move halfway from the catalogue's spread of years.
const ERA_PRIOR_SETS: f32 = 3.0;
const ERA_REACH_YEARS: usize = 6;
/// Loose pieces come in clumps from one set, so each says less about the era than a set does.
const ERA_WEIGHT_OF_PIECE: f32 = 0.1;
const ERA_MOST_FROM_PIECES: f32 = 60.0;
/// How many pieces it takes to move a band's level halfway from the tub's.
const BAND_PRIOR_PIECES: f32 = 6.0;
/// Added to every element's frequency, for misreads and for sets that the catalogue lacks.
const LEAST_FREQUENCY: f32 = 3e-8;

#[derive(Clone, Debug)]
pub(super) struct Background {
    /// Turns a year's use of an element into its frequency.
    piece_weights: Vec<f32>,
    /// The log of a set's share of all sets in the tub, per unit of its own weight.
    log_set_weights: Vec<f32>,
    /// Loose pieces per piece read, against the era's frequencies. Rare pieces get explained sooner than common ones.
    levels: [f32; RARITY_BANDS],
    loose_share: f32,
    pub dispersion: Dispersion,
    pub cups: Cups,
    /// From the operator's hints: the log of each set's boost, and the weight of each year's sets with it.
    log_boosts: Vec<f32>,
    year_weights: Vec<f32>,
}

/// A piece that only one set has makes a suspect of that set at once, so fewer such pieces stay unexplained.
fn usual_level(band: usize) -> f32 {
    if band == 0 { 0.5 } else { 1.0 }
}

impl Background {
    /// `boosts` may be empty.
    pub fn new(knowledge: &Knowledge, boosts: &[f32]) -> Self {
        let boosts = boosts.iter().copied().chain(std::iter::repeat(1.0)).take(knowledge.profiles.len());
        let mut background = Self {
            piece_weights: Vec::new(),
            log_set_weights: Vec::new(),
            levels: std::array::from_fn(usual_level),
            loose_share: 1.0,
            dispersion: Dispersion::default(),
            cups: Cups::learn(std::iter::empty()),
            log_boosts: boosts.clone().map(logf).collect(),
            year_weights: vec![0.0; knowledge.years.len()],
        };
        for (profile, boost) in knowledge.profiles.iter().zip(boosts) {
            background.year_weights[usize::from(profile.year)] += profile.weight * boost;
        }
        background.set_era(knowledge, &vec![0.0; knowledge.years.len()]);
        background
    }

    pub fn frequency(&self, knowledge: &Knowledge, element: ElementId) -> f32 {
        let uses = knowledge.yearly_use(element).iter();
        LEAST_FREQUENCY + uses.map(|&(year, used)| used * self.piece_weights[usize::from(year)]).sum::<f32>()
    }

    /// The share of the pieces read that are loose ones of this element.
    pub fn loose_frequency(&self, knowledge: &Knowledge, element: ElementId, frequency: f32) -> f32 {
        self.levels[knowledge.band(element)] * frequency
    }

    pub fn scene(&self, knowledge: &Knowledge, tally: &Tally, read: f64, seen_share: f64) -> Scene {
        let mean = read * f64::from(self.loose_frequency(knowledge, tally.element, tally.frequency));
        let loose_excess = self.dispersion.excess(mean, knowledge.companions(tally.element), seen_share);
        Scene { read, read_share: seen_share, loose_mean: mean, loose_excess, cup_chance: self.cups.chance }
    }

    /// The log of the chance that a set drawn from this tub is `set`.
    #[inline]
    pub fn log_share(&self, knowledge: &Knowledge, set: SetId) -> f32 {
        let profile = knowledge.profiles[set.index()];
        profile.log_weight + self.log_boosts[set.index()] + self.log_set_weights[usize::from(profile.year)]
    }

    pub fn loose_share(&self) -> f32 {
        self.loose_share
    }

    /// One step of expectation-maximisation, from the loose pieces and the sets suspected with their weights.
    pub fn learn(
        &mut self,
        knowledge: &Knowledge,
        tallies: &[Tally],
        suspected: impl Iterator<Item = (SetId, f32)>,
        read: f32,
        seen_share: f32,
    ) {
        self.cups = Cups::learn(tallies.iter().filter(|tally| tally.rare.is_none()).map(|tally| tally.cup));
        let loose_count = |tally: &Tally| LooseCount {
            count: tally.loose,
            expected: read * self.loose_frequency(knowledge, tally.element, tally.frequency),
            companions: knowledge.companions(tally.element),
        };
        self.dispersion =
            self.dispersion.learnt(tallies.iter().filter(|tally| tally.sighted).map(loose_count), seen_share);

        let (mut by_year, mut by_band) = (vec![0.0; knowledge.years.len()], [0.0; RARITY_BANDS]);
        for tally in tallies.iter().filter(|tally| tally.loose > 0.01) {
            by_band[knowledge.band(tally.element)] += tally.loose;
            let scale = tally.loose / self.frequency(knowledge, tally.element);
            for &(year, used) in knowledge.yearly_use(tally.element) {
                by_year[usize::from(year)] += scale * used * self.piece_weights[usize::from(year)];
            }
        }
        let loose: f32 = by_band.iter().sum();
        let weight = ERA_WEIGHT_OF_PIECE.min(ERA_MOST_FROM_PIECES / loose.max(1.0));
        by_year.iter_mut().for_each(|count| *count *= weight);
        for (set, weight) in suspected {
            by_year[usize::from(knowledge.profiles[set.index()].year)] += weight;
        }
        self.set_era(knowledge, &by_year);

        self.loose_share = ((loose + BAND_PRIOR_PIECES) / (read + BAND_PRIOR_PIECES)).min(1.0);
        for (band, level) in self.levels.iter_mut().enumerate() {
            let years = knowledge.years.iter().zip(&self.piece_weights);
            let expected = read * years.map(|(year, weight)| year.pieces_by_band[band] * weight).sum::<f32>();
            *level = (by_band[band] + BAND_PRIOR_PIECES * self.loose_share * usual_level(band))
                / (expected + BAND_PRIOR_PIECES);
        }
    }

    fn set_era(&mut self, knowledge: &Knowledge, found_by_year: &[f32]) {
        let years = &knowledge.years;
        let all_sets = self.year_weights.iter().sum::<f32>().max(1e-9);
        let boost = |year: usize| {
            let (mut found, mut usual) = (0.0, 0.01);
            let all_years = found_by_year.iter().zip(&self.year_weights).enumerate();
            for (near, (found_then, weight)) in
                all_years.take(year + ERA_REACH_YEARS + 1).skip(year.saturating_sub(ERA_REACH_YEARS))
            {
                let closeness = 1.0 - near.abs_diff(year) as f32 / (ERA_REACH_YEARS + 1) as f32;
                found += closeness * found_then;
                usual += closeness * weight / all_sets;
            }
            ERA_PRIOR_SETS + found / usual
        };
        let boosts: Vec<_> = (0..years.len()).map(boost).collect();
        let (mut sets, mut pieces) = (1e-9, 1e-9);
        self.piece_weights.clear();
        for ((year, hinted_weight), boost) in years.iter().zip(&self.year_weights).zip(&boosts) {
            let weight = boost * (hinted_weight + 1.0) / (year.set_weight + 1.0);
            sets += boost * hinted_weight;
            pieces += weight * year.pieces_by_band.iter().sum::<f32>();
            self.piece_weights.push(weight);
        }
        self.piece_weights.iter_mut().for_each(|weight| *weight /= pieces);
        self.log_set_weights = boosts.iter().map(|boost| logf(boost / sets)).collect();
    }
}
