//! Takes in pieces that have all been counted already, so that no answer is waited for.

use super::{Belief, by_mixture::ITERATIONS_IN_SETTLING};
use crate::{
    look::Look,
    pile::{Pile, Whole},
};

/// The search starts from the sets that EM gives this share of their pieces. Its scraps would only slow the search.
const LEAST_SHOWN: f32 = 0.35;
const ROUNDS: usize = 2;

impl Belief {
    pub fn survey(&mut self, pile: &Pile) {
        if matches!(pile.whole, Whole::Itself) {
            self.extent.count(pile.pieces() as f32);
        }
        let sure = pile.counts.iter().map(|(&element, &count)| (Look::sure(Some(element)), count));
        let ambiguous = pile.ambiguous.iter().map(|(meanings, count)| (Look::one_of(meanings.clone()), *count));
        for (look, count) in sure.chain(ambiguous).chain([(Look::unread(), pile.others)]) {
            for _ in 0..count {
                self.observe(&look);
            }
        }
        self.learn();
        self.advance();
        self.adopt_mixture(ITERATIONS_IN_SETTLING, LEAST_SHOWN * self.progress());
        self.settle(ROUNDS);
    }
}
