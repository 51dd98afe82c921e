//! A rough score for every set in the catalogue, kept up to date one element at a time.

use libm::{log1pf, logf};
use setsort_catalog::SetId;

use super::{
    evidence::Evidence,
    levels::{ByLevel, LEVELS},
};
use crate::{Knowledge, class::ByClass};

const LANES: usize = 4;
/// Each lane tries one completeness, for the levels from this one to the next lane's.
const LANE_COMPLETENESS: [f32; LANES] = [0.92, 0.55, 0.2, 0.07];
const LANE_LEVELS: [usize; LANES + 1] = [0, 5, 8, 11, LEVELS];
/// Near certainty a score changes faster than the elements are refreshed.
const MAX_LANE_SHOWN: f32 = 0.85;
/// Scores are whole multiples of this, so that taking an old contribution out leaves no rounding behind.
const UNIT: f32 = 1.0 / 256.0;
/// Every set's size is worked out again only when a rate of loss has changed by this share of itself.
const LEAST_RATE_CHANGE: f32 = 0.15;

type Score = [i32; LANES];

#[derive(Clone, Debug, Default)]
pub(super) struct Screen {
    scores: Vec<Score>,
    /// The chance that a line of each class is lost, and how many pieces each set is then expected to have.
    loss_rates: ByClass<f32>,
    sizes: Vec<f32>,
    /// For each tally, what it last gave each group of its element's holders.
    given: Vec<Vec<Score>>,
    shown: [f32; LANES],
    log_hidden: [f32; LANES],
    log_sets: [f32; LANES],
    steps: Vec<f64>,
}

impl Screen {
    pub fn new(knowledge: &Knowledge, loss_rates: ByClass<f32>) -> Self {
        let mut screen = Self { scores: vec![Score::default(); knowledge.profiles.len()], ..Self::default() };
        screen.set_loss_rates(knowledge, loss_rates);
        screen
    }

    pub fn set_loss_rates(&mut self, knowledge: &Knowledge, rates: ByClass<f32>) {
        let has_moved = rates.iter().zip(self.loss_rates).any(|(new, old)| (new - old).abs() > LEAST_RATE_CHANGE * old);
        if has_moved {
            let size =
                |sizes: &ByClass<f32>| sizes.iter().zip(rates).map(|(size, lost)| size * (1.0 - lost)).sum::<f32>();
            self.sizes = knowledge.profiles.iter().map(|profile| size(&profile.class_sizes)).collect();
            self.loss_rates = rates;
        }
    }

    pub fn set_lanes(&mut self, read_share: f32, rates: &ByLevel) {
        self.shown =
            LANE_COMPLETENESS.map(|completeness| (completeness * read_share).min(MAX_LANE_SHOWN * completeness / 0.92));
        self.log_hidden = self.shown.map(|shown| log1pf(-shown));
        self.log_sets = std::array::from_fn(|lane| logf(rates[LANE_LEVELS[lane]..LANE_LEVELS[lane + 1]].iter().sum()));
    }

    /// About the log-odds that `set` is in the tub besides the suspects, and the share of it that has been shown.
    #[inline]
    pub fn score(&self, evidence: &Evidence, set: SetId) -> (f32, f32) {
        let (size, score) = (self.sizes[set.index()], self.scores[set.index()]);
        let mut best = (f32::NEG_INFINITY, 0.0);
        for (lane, score) in score.into_iter().enumerate() {
            let total = score as f32 * UNIT + size * self.log_hidden[lane] + self.log_sets[lane];
            if total > best.0 {
                best = (total, self.shown[lane]);
            }
        }
        (best.0 + evidence.background.log_share(&evidence.knowledge, set), best.1)
    }

    /// Replaces one element's contribution to the sets that hold it. Returns the work done.
    pub fn refresh(&mut self, evidence: &Evidence, index: usize) -> usize {
        let tally = &evidence.tallies[index];
        let Some((most, _)) = evidence.knowledge.holders(tally.element).next_back() else { return 0 };
        self.steps.clear();
        tally.push_steps(evidence.scene(tally), most, &mut self.steps);
        if self.given.len() <= index {
            self.given.resize(index + 1, Vec::new());
        }
        let odds = self.shown.map(|shown| f64::from(shown / (1.0 - shown)));
        let lost = self.loss_rates[evidence.knowledge.class(tally.element) as usize];
        let (log_lost, log_kept) = (logf(lost), log1pf(-lost));
        let (given, mut work) = (&mut self.given[index], 50 + 5 * self.steps.len());
        for (group, (needs, holders)) in evidence.knowledge.holders(tally.element).enumerate() {
            let gains = log_gains(&self.steps, needs, odds);
            // A set's score starts out as if none of its pieces had been seen, and this replaces the line's part in that.
            let score: Score = std::array::from_fn(|lane| {
                let unseen = f32::from(needs) * self.log_hidden[lane];
                let kept = log_kept + unseen + gains[lane];
                let line = kept.max(log_lost) + softplus(-(kept - log_lost).abs());
                ((line - (1.0 - lost) * unseen).min(1e5) / UNIT) as i32
            });
            if given.len() <= group {
                given.push(Score::default());
            }
            let change: Score = std::array::from_fn(|lane| score[lane] - given[group][lane]);
            work += 25 + 2 * self.steps.len().min(needs.into());
            // A change too small to matter waits until it has grown.
            if change.iter().any(|change| change.abs() > 4) {
                given[group] = score;
                for set in holders {
                    let score = &mut self.scores[set.index()];
                    *score = std::array::from_fn(|lane| score[lane].wrapping_add(change[lane]));
                }
                work += holders.len();
            }
        }
        work
    }
}

/// log(1 + e^x) for an x of zero or less, to within 0.03.
fn softplus(x: f32) -> f32 {
    let rest = (1.0 + x / 6.0).max(0.0);
    std::f32::consts::LN_2 * (rest * rest) * (rest * rest)
}

/// How much likelier an element's count is if the set may have shown some of it than if it has shown none.
fn log_gains(steps: &[f64], needs: u16, odds: [f64; LANES]) -> [f32; LANES] {
    let (mut terms, mut sums, mut logs) = ([1.0; LANES], [1.0; LANES], [0.0; LANES]);
    for (x, step) in (0..needs).zip(steps) {
        let factor = step * f64::from(needs - x) / f64::from(x + 1);
        for lane in 0..LANES {
            terms[lane] *= odds[lane] * factor;
            sums[lane] += terms[lane];
        }
        if sums[0] > 1e18 {
            for lane in 0..LANES {
                logs[lane] += logf(sums[lane] as f32);
                (terms[lane], sums[lane]) = (terms[lane] / sums[lane], 1.0);
            }
        }
    }
    std::array::from_fn(|lane| logs[lane] + logf(sums[lane] as f32))
}
