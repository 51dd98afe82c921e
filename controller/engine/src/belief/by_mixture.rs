//! In place of the search: the suspects are the sets of a mixture, which EM fits again as the pieces come.

use libm::expf;
use setsort_catalog::SetId;

use super::{
    Alternative, Belief, Suspect,
    fit::Fit,
    prior::{Pieces, Shape},
};
use crate::{
    Inference,
    mixture::{EmOptions, Mixture},
};

/// It is fitted again whenever the pieces have grown by this share, with at most so many iterations.
const REFIT_GROWTH: f32 = 0.04;
const ITERATIONS_IN_PASS: u32 = 40;
pub(super) const ITERATIONS_IN_SETTLING: u32 = 1000;
const LEAST_COUNT: f64 = 0.1;
const LEAST_PIECES: f32 = 1.5;
/// A mixture gives chance pieces to any set, so one is only as likely as not when it has this many.
const CONVINCING_PIECES: f32 = 6.0;

#[derive(Clone, Debug, Default)]
pub(super) struct WarmStart {
    shares: Option<Vec<f64>>,
    fitted_at: usize,
}

impl Belief {
    pub(super) fn follow_mixture(&mut self, is_settling: bool) {
        let fed = self.evidence.fed();
        let is_due = is_settling || fed as f32 >= 3.0 + (1.0 + REFIT_GROWTH) * self.warm_start.fitted_at as f32;
        if is_due && self.inference == Inference::Em {
            self.adopt_mixture(if is_settling { ITERATIONS_IN_SETTLING } else { ITERATIONS_IN_PASS }, 0.0);
        }
    }

    /// Leaves out the sets that have shown less than `least_shown` of themselves.
    pub(super) fn adopt_mixture(&mut self, max_iterations: u32, least_shown: f32) {
        let knowledge = self.evidence.knowledge.clone();
        let seen = self.evidence.tallies.iter().filter(|tally| tally.count >= LEAST_COUNT);
        let mixture = Mixture::new(&knowledge, seen.map(|tally| (tally.element, tally.count)));
        let shares = mixture
            .em(&EmOptions { max_iterations, start: self.warm_start.shares.as_deref(), ..EmOptions::default() })
            .shares;

        let has_pieces = |set: &SetId| (shares[set.index()] * mixture.pieces()) as f32 >= LEAST_PIECES;
        let sets: Vec<_> = knowledge.catalog.set_ids().filter(has_pieces).collect();
        let mut earlier: Vec<_> = self.suspects.iter().map(|(&id, suspect)| (suspect.lead().set, id)).collect();
        earlier.sort_unstable();
        for &(_, id) in &earlier {
            self.take_out(id);
            self.changed.insert(id);
        }
        let credited = sets.iter().zip(mixture.credits(&knowledge, &shares, &sets));
        for (&set, pieces) in credited.filter(|&(&set, pieces)| pieces >= least_shown * knowledge.size(set)) {
            let known = earlier.binary_search_by_key(&set, |(set, _)| *set).ok().map(|found| earlier[found].1);
            let (id, mut suspect) = (known.unwrap_or_else(|| self.new_suspect_id()), Suspect::default());
            suspect.alternatives.push(self.credited(set, pieces));
            suspect.schedule.reviewed_at = self.evidence.now() as f32;
            self.put_in(id, suspect);
            self.changed.insert(id);
        }
        for tally in 0..self.evidence.tallies.len() {
            if self.evidence.tallies[tally].sighted {
                self.evidence.refresh(tally);
            }
        }
        self.warm_start = WarmStart { shares: Some(shares), fitted_at: self.evidence.fed() };
    }

    fn credited(&self, set: SetId, credit: f32) -> Alternative {
        let (size, lines) = (self.knowledge().size(set), self.knowledge().catalog.set(set).lines.len());
        let (shape, pieces) =
            (Shape { shown: credit, trials: size }, Pieces { mean: credit, variance: 0.2 * credit, of: size });
        Alternative {
            set,
            probability: (1.0 / (1.0 + expf(0.7 * (CONVINCING_PIECES - credit)))).min(0.999),
            completeness: self.prior.completeness(shape, pieces, size),
            pace: credit / size / self.evidence.now() as f32,
            fit: Fit { shown: credit / size, shape, pieces, line_ratios: vec![1.0; lines], ..Fit::default() },
        }
    }
}
