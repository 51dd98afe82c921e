//! A rough score for every set in the catalogue, kept up to date one element at a time.

use libm::{log1pf, logf};
use setsort_catalog::SetId;

use super::{
    evidence::Evidence,
    levels::{ByLevel, LEVELS},
};

const LANES: usize = 4;
/// Each lane tries one completeness, for the levels from this one to the next lane's.
const LANE_COMPLETENESS: [f32; LANES] = [0.92, 0.55, 0.2, 0.07];
const LANE_LEVELS: [usize; LANES + 1] = [0, 5, 8, 11, LEVELS];
/// Near certainty a score changes faster than the elements are refreshed.
const MAX_LANE_SHOWN: f32 = 0.85;
/// Scores are whole multiples of this, so that taking an old contribution out leaves no rounding behind.
const UNIT: f32 = 1.0 / 256.0;

type Score = [i32; LANES];

#[derive(Debug)]
pub(super) struct Screen {
    scores: Vec<Score>,
    /// For each tally, what it last gave each group of its element's holders.
    given: Vec<Vec<Score>>,
    shown: [f32; LANES],
    log_hidden: [f32; LANES],
    log_sets: [f32; LANES],
    steps: Vec<f64>,
}

impl Screen {
    pub fn new(sets: usize) -> Self {
        let zeros = [0.0; LANES];
        let scores = vec![Score::default(); sets];
        Self { scores, given: Vec::new(), shown: zeros, log_hidden: zeros, log_sets: zeros, steps: Vec::new() }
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
        let (size, score) = (evidence.knowledge.size(set), self.scores[set.index()]);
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
        let (given, mut work) = (&mut self.given[index], 50 + 5 * self.steps.len());
        for (group, (needs, holders)) in evidence.knowledge.holders(tally.element).enumerate() {
            let score = contribution(&self.steps, needs, odds);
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

fn contribution(steps: &[f64], needs: u16, odds: [f64; LANES]) -> Score {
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
    std::array::from_fn(|lane| ((logs[lane] + logf(sums[lane] as f32)).min(1e5) / UNIT) as i32)
}
