//! The pieces of a pile that no set has taken yet.

use rustc_hash::FxHashMap;
use setsort_catalog::{ElementId, Line, Set};

use super::Pile;

/// The lines of a set that cannot be filled, each with how many pieces it lacks.
pub(super) type Shortfall = Vec<(Line, u16)>;

pub(super) struct Remainder {
    /// How many pieces each lot still has.
    lots: Vec<u32>,
    /// The positions of the lots that may be each element, the surest first.
    lots_of: FxHashMap<ElementId, Vec<(usize, f32)>>,
}

impl Remainder {
    pub fn new(pile: &Pile) -> Self {
        let sure = pile.counts.iter().map(|(&element, &count)| (vec![(element, 1.0)], count));
        let mut remainder = Self { lots: Vec::new(), lots_of: FxHashMap::default() };
        for (meanings, count) in sure.chain(pile.ambiguous.iter().cloned()) {
            for (element, share) in meanings {
                let lots = remainder.lots_of.entry(element).or_default();
                lots.insert(lots.partition_point(|lot| lot.1 >= share), (remainder.lots.len(), share));
            }
            remainder.lots.push(count);
        }
        remainder
    }

    /// Takes what there is of a set.
    pub fn take(&mut self, set: &Set) -> Shortfall {
        self.fill(set).0
    }

    /// The same, but it takes nothing.
    pub fn lacks(&mut self, set: &Set) -> Shortfall {
        let (missing, taken) = self.fill(set);
        for (lot, pieces) in taken {
            self.lots[lot] += pieces;
        }
        missing
    }

    /// Each line first takes from its surest lot, so that an ambiguous one is left for a line that has no other.
    fn fill(&mut self, set: &Set) -> (Shortfall, Vec<(usize, u32)>) {
        let (mut missing, mut taken) = (Vec::from_iter(set.lines.iter().map(|line| (*line, line.needs))), Vec::new());
        for most_lots in [1, usize::MAX] {
            for (line, lacks) in &mut missing {
                for &(lot, _) in self.lots_of.get(&line.element).into_iter().flatten().take(most_lots) {
                    let pieces = self.lots[lot].min((*lacks).into());
                    self.lots[lot] -= pieces;
                    *lacks -= pieces as u16;
                    taken.push((lot, pieces));
                }
            }
            missing.retain(|(_, lacks)| *lacks > 0);
        }
        (missing, taken)
    }
}
