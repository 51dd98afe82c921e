//! A later pass is a second look at known pieces: what was poured back is the prior for what comes by.

use rustc_hash::FxHashMap;
use setsort_catalog::ElementId;

use super::{Candidate, stock::Piece};
use crate::{belief::Belief, habits::Expectation, look::Look};

/// Both looks may err the same way, so the first is not trusted fully: this share of the hopper may be anything.
const SURPRISES: f32 = 0.03;
/// An element that seems used up may not be, since a look-alike may have been taken for it.
const LINGERING: f32 = 0.03;
/// The chance that a piece goes by unrecognised.
const ESCAPES: f32 = 0.03;
/// Going on leaves the choice to stop later, so a pass ends only well below breaking even.
const STOPS_BELOW: f32 = 0.4;

/// What a pass left unidentified: for each element, the chance that one such piece is that element.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leftovers(FxHashMap<ElementId, f32>);

impl Leftovers {
    pub fn new(shares: impl Iterator<Item = (ElementId, f32)>) -> Self {
        Self(shares.collect())
    }

    pub fn of_first_pass(belief: &mut Belief, wanted: &[ElementId]) -> Self {
        Self::new(wanted.iter().map(|&element| (element, belief.frequency(element))))
    }

    pub fn share(&self, element: ElementId) -> f32 {
        self.0.get(&element).copied().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Hopper {
    /// How many of each element were poured in, and how many have come by.
    elements: FxHashMap<ElementId, (f32, f32)>,
    /// The elements that somebody may still want.
    sought: Vec<ElementId>,
    pieces: f32,
    unidentified: f32,
    fed: f32,
    /// How many of those fed went unidentified.
    unread: f32,
}

impl Hopper {
    pub(super) fn fill<'a>(
        pieces: impl Iterator<Item = &'a Piece>,
        leftovers: &[Leftovers],
        wanted: &[ElementId],
    ) -> Self {
        let (mut hopper, mut unknown) = (Self::default(), vec![0.0; leftovers.len()]);
        for piece in pieces {
            hopper.pieces += 1.0;
            unknown[piece.pass] += piece.identity.unknown_share();
            for &(element, probability) in &piece.identity.elements {
                hopper.elements.entry(element).or_default().0 += probability;
            }
        }
        for &element in wanted {
            let hidden = unknown.iter().zip(leftovers).map(|(pieces, leftovers)| pieces * leftovers.share(element));
            hopper.elements.entry(element).or_default().0 += hidden.sum::<f32>();
        }
        hopper.sought = hopper.elements.keys().copied().collect();
        hopper.sought.sort_unstable();
        hopper.unidentified = unknown.iter().sum();
        hopper
    }

    pub fn expectation<'a>(&'a self, belief: &'a Belief) -> impl Expectation {
        let anything = (SURPRISES * self.pieces + 0.5 * self.unidentified) * (1.05 - self.fed / self.pieces).max(0.05);
        Coming { hopper: self, belief, anything }
    }

    pub fn observe(&mut self, belief: &Belief, look: &Look) -> Vec<Candidate> {
        let (weights, unlisted): (Vec<_>, _) = {
            let mut expected = self.expectation(belief);
            let weights =
                look.candidates.iter().map(|&(element, score)| (element, score * expected.frequency(element)));
            (weights.collect(), look.unlisted * expected.unlisted_frequency())
        };
        let total = unlisted + weights.iter().map(|weight| weight.1).sum::<f32>();
        self.fed += 1.0;
        self.unread += unlisted / total;
        let count = |(element, weight): (ElementId, f32)| {
            self.elements.entry(element).or_default().1 += weight / total;
            Candidate { element, probability: weight / total, scarcity: 1.0, unnoticed_value: 0.0 }
        };
        weights.into_iter().filter(|weight| weight.1 > 0.002 * total).map(count).collect()
    }

    /// What went in and was never recognised is among this pass's unidentified pieces, if it was there at all.
    pub fn leftovers(&self, wanted: &[ElementId]) -> Leftovers {
        let share = |&element: &ElementId| {
            let (poured, seen) = self.elements.get(&element).copied().unwrap_or_default();
            let chance = (poured - seen).clamp(0.0, 0.98);
            let escaped = chance * ESCAPES / (chance * ESCAPES + 1.0 - chance);
            (element, escaped / self.unread.max(1.0))
        };
        Leftovers::new(wanted.iter().map(share))
    }

    /// Whether what is still to be found no longer pays for feeding the rest. `value` is that of one more piece.
    pub(super) fn is_spent(&mut self, cost_per_feed: f32, value: impl Fn(ElementId) -> f32) -> bool {
        let (to_come, mut expected, mut index) = (1.0 - self.fed / self.pieces, 0.0, 0);
        while to_come > 0.0 && expected < STOPS_BELOW * cost_per_feed * to_come * self.pieces + 1e-3 {
            let Some(&element) = self.sought.get(index) else { return true };
            let left = self.elements[&element].0 - self.elements[&element].1;
            // A piece that may not be there at all grows less likely as it fails to come.
            let worth =
                value(element) * if left < 1.0 { left * to_come / (1.0 - left * (1.0 - to_come)) } else { left };
            if worth > 1e-4 {
                (expected, index) = (expected + worth, index + 1);
            } else {
                self.sought.swap_remove(index);
            }
        }
        false
    }

    fn left(&self, element: ElementId) -> f32 {
        let (poured, seen) = self.elements.get(&element).copied().unwrap_or_default();
        (poured - seen).max(0.0) + LINGERING * poured.sqrt().min(poured)
    }
}

struct Coming<'a> {
    hopper: &'a Hopper,
    belief: &'a Belief,
    /// How many of the pieces to come may be anything.
    anything: f32,
}

impl Expectation for Coming<'_> {
    fn frequency(&mut self, element: ElementId) -> f32 {
        self.hopper.left(element) + self.anything * self.belief.usual_frequency(element)
    }

    fn unlisted_frequency(&self) -> f32 {
        self.anything * self.belief.unlisted_frequency()
    }

    fn awaited(&self, element: ElementId) -> f32 {
        self.hopper.left(element)
    }

    fn kin(&self, look: &Look) -> &[ElementId] {
        self.belief.kin(look)
    }
}
