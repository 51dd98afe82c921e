//! Takes in pieces that have all been counted already, so that no answer is waited for.

use super::{Belief, by_mixture::ITERATIONS_IN_SETTLING};
use crate::{
    look::Look,
    pile::{Pile, Whole},
};

/// The search starts from the sets that EM gives this share of their pieces. Its scraps would only slow the search.
const LEAST_SHOWN: f32 = 0.5;
/// The rates of loss and the spread of the loose pieces take this many rounds to settle.
const ROUNDS: usize = 4;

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
        // Hints come last. The search would otherwise take another path, which can end with a hinted set less likely.
        let hinted = std::mem::take(&mut self.hinted);
        self.learn();
        self.advance();
        self.adopt_mixture(ITERATIONS_IN_SETTLING, LEAST_SHOWN * self.progress());
        for _ in 0..ROUNDS {
            self.learn();
            self.advance();
            self.go_over_everything(0);
        }
        self.settle(1);
        self.hinted = hinted;
        for set in self.hinted.clone() {
            self.follow_hint(set);
        }
    }
}
