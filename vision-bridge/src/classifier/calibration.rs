//! Turns a classifier's scores into probabilities.

use nalgebra::{Matrix2, Vector2};
use serde::{Deserialize, Serialize};

/// Scores are held this far from 0 and 1, and the first answer's probability from 1.
const MARGIN: f32 = 0.005;
/// The fit is pulled this strongly towards taking scores as they are, so that a few replies cannot make it certain.
const PULL: f64 = 0.05;
pub const FOLDS: usize = 10;
const BINS: usize = 5;

/// The odds that the first answer is right are `exp(offset) × (score / (1 − score)) ^ slope`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    pub slope: f32,
    pub offset: f32,
    /// When the first answer is wrong and others are listed, the chance that one of those is right.
    pub runner_up: f32,
}

/// A reply whose truth is known.
#[derive(Clone, Debug)]
pub struct Example {
    /// Best first; at least one.
    pub scores: Vec<f32>,
    pub true_rank: Option<usize>,
}

/// For Brickognize. `docs/benchmarks.md` says what it was fitted on.
impl Default for Calibration {
    fn default() -> Self {
        Self { slope: 3.45, offset: -5.65, runner_up: 0.37 }
    }
}

fn log_odds(score: f32) -> f32 {
    let score = score.clamp(MARGIN, 1.0 - MARGIN);
    (score / (1.0 - score)).ln()
}

impl Calibration {
    pub const AS_GIVEN: Self = Self { slope: 1.0, offset: 0.0, runner_up: 0.5 };

    fn of_first(&self, score: f32) -> f32 {
        (1.0 / (1.0 + (-self.offset - self.slope * log_odds(score)).exp())).min(1.0 - MARGIN)
    }

    /// For scores in falling order. What they leave short of 1 is "none of these".
    pub fn probabilities(&self, scores: &[f32]) -> Vec<f32> {
        let Some((&best, others)) = scores.split_first() else { return Vec::new() };
        let (first, odds) = (self.of_first(best), |score: &f32| log_odds(*score).exp());
        let unit = (1.0 - first) * self.runner_up / others.iter().map(odds).sum::<f32>();
        [first].into_iter().chain(others.iter().map(|score| unit * odds(score))).collect()
    }

    /// A logistic regression, by Newton's method.
    pub fn fit<'a>(examples: impl Iterator<Item = &'a Example> + Clone) -> Self {
        let start = Vector2::new(1.0, 0.0);
        let mut weights: Vector2<f64> = start;
        for _ in 0..200 {
            let (mut gradient, mut curvature) = (PULL * (start - weights), PULL * Matrix2::identity());
            for example in examples.clone() {
                let terms = Vector2::new(f64::from(log_odds(example.scores[0])), 1.0);
                let chance = 1.0 / (1.0 + (-weights.dot(&terms)).exp());
                gradient += (f64::from(example.true_rank == Some(0)) - chance) * terms;
                curvature += chance * (1.0 - chance) * terms * terms.transpose();
            }
            // Short steps, since a full one can overshoot from far away.
            weights += (curvature.try_inverse().unwrap_or_default() * gradient).cap_magnitude(0.5);
        }
        let missed = examples.filter(|example| example.true_rank != Some(0) && example.scores.len() > 1);
        let listed = missed.clone().filter(|example| example.true_rank.is_some()).count();
        Self {
            slope: weights.x as f32,
            offset: weights.y as f32,
            runner_up: (listed + 1) as f32 / (missed.count() + 2) as f32,
        }
    }

    /// For each example, the probability of its first answer and whether that is right.
    pub fn claims(&self, examples: &[Example]) -> Vec<(f32, bool)> {
        examples.iter().map(|example| (self.of_first(example.scores[0]), example.true_rank == Some(0))).collect()
    }

    /// The same, each from a fit that has not seen its tenth of the examples.
    pub fn cross_validated_claims(examples: &[Example]) -> Vec<(f32, bool)> {
        let without =
            |fold| examples.iter().enumerate().filter(move |(index, _)| index % FOLDS != fold).map(|(_, e)| e);
        let fits: Vec<_> = (0..FOLDS).map(|fold| Self::fit(without(fold))).collect();
        examples.chunks(1).zip(fits.iter().cycle()).flat_map(|(example, fit)| fit.claims(example)).collect()
    }
}

/// The mean gap between probability and outcome, over five bins of equal width.
pub fn calibration_error(claims: &[(f32, bool)]) -> f32 {
    let mut gaps = [0.0; BINS];
    for &(probability, is_right) in claims {
        gaps[((probability * BINS as f32) as usize).min(BINS - 1)] += probability - f32::from(is_right);
    }
    gaps.iter().map(|gap| gap.abs()).sum::<f32>() / claims.len() as f32
}
