//! Takes in pieces that have all been counted already, so that no answer is waited for.

use setsort_catalog::ElementId;

use super::{Belief, by_mixture::ITERATIONS_IN_SETTLING};
use crate::look::Look;

/// The search starts from the sets that EM gives this share of their pieces. Its scraps would only slow the search.
const LEAST_SHOWN: f32 = 0.35;
const ROUNDS: usize = 2;

impl Belief {
    /// `None` is a piece that no set has.
    pub fn survey(&mut self, pieces: &[Option<ElementId>], is_whole_tub: bool) {
        if is_whole_tub {
            self.extent.count(pieces.len() as f32);
        }
        pieces.iter().for_each(|&piece| self.observe(&Look::sure(piece)));
        self.learn();
        self.advance();
        self.adopt_mixture(ITERATIONS_IN_SETTLING, LEAST_SHOWN * self.progress());
        self.settle(ROUNDS);
    }
}
