//! How the sets' probabilities moved during the first pass.

use setsort_catalog::SetId;

use super::Belief;

/// They are noted whenever the pieces have grown by this share, and this many.
const GROWTH: (f32, usize) = (0.03, 4);
const LEAST_NOTED: f32 = 0.02;

/// The pieces fed, and then each set with its probability, in order of set.
pub(super) type Trends = Vec<(u32, Vec<(SetId, f32)>)>;

impl Belief {
    pub(super) fn note_trends(&mut self) {
        let (fed, last) = (self.evidence.fed(), self.trends.last().map_or(0, |(fed, _)| *fed as usize));
        if fed >= last + GROWTH.1 + (GROWTH.0 * last as f32) as usize {
            let sets = self.probabilities().filter(|(_, probability)| *probability >= LEAST_NOTED).collect();
            self.trends.push((fed as u32, sets));
        }
    }

    /// Pieces fed, each with the probability then. It ends at `now`.
    pub fn trend(&self, set: SetId, now: f32) -> Vec<(u32, f32)> {
        let set = self.knowledge().family(set);
        let then = |(fed, sets): &(u32, Vec<(SetId, f32)>)| {
            (*fed, sets.binary_search_by_key(&set, |set| set.0).map_or(0.0, |at| sets[at].1))
        };
        self.trends.iter().map(then).chain([(self.evidence.fed() as u32, now)]).collect()
    }
}
