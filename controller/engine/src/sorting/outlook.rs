//! What a suspect is likely to be worth by the end, while the first pass is still going.

use super::target::Prospect;
use crate::{
    Knowledge,
    belief::{
        Alternative, Belief,
        levels::{PRESENT, completeness},
    },
};

/// The share of a tub that is expected to be free to stand in for pieces that a set has lost.
const FREE_SHARE: f32 = 0.25;
/// A whole set usually ends about this complete.
const USUAL_COMPLETENESS: f32 = 0.97;

/// What stands between a set in the tub and a packed one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handicap {
    /// The share of its pieces that have gone by for good.
    pub gone: f32,
    /// The share of its pieces that will have to be fed again.
    pub fed_again: f32,
    /// The share of a set's missing pieces that the rest of the tub is likely to make good.
    pub replaceable: f32,
}

pub(super) fn replaceable(knowledge: &Knowledge, belief: &Belief, alternative: &Alternative) -> f32 {
    let free = FREE_SHARE * belief.tub_size();
    let replaced = knowledge.lines(alternative.set).map(|line| {
        let (needs, stand_ins) = (f32::from(line.needs), free * belief.usual_frequency(line.element));
        needs * stand_ins / (stand_ins + 0.8 + 0.1 * needs)
    });
    replaced.sum::<f32>() / knowledge.size(alternative.set)
}

pub(super) fn prospect(knowledge: &Knowledge, alternative: &Alternative, handicap: Handicap) -> Prospect {
    let (economics, set) = (&knowledge.economics, alternative.set);
    let (price, size) = (knowledge.price(set), knowledge.size(set));
    let mut prospect = Prospect { set, chance: 0.0, gain: 0.0, piece_value: 0.0 };
    for (level, share) in alternative.completeness.levels.iter().enumerate().take(PRESENT) {
        let missing = (1.0 - completeness(level, 0.5) + handicap.gone).min(1.0);
        let reached = 1.0 - missing * (1.0 - handicap.replaceable);
        let machine_time = economics.cost_per_feed * handicap.fed_again * size;
        let gain = economics.gain(price, size, reached * size, reached * size, 0.0) - machine_time;
        // Completeness is known only roughly, so a set near the line may fall on either side of it.
        let spread = price * (0.02 + 0.3 * missing) * economics.share(reached + 0.03).sqrt() + 0.01;
        let pays = (0.5 + 0.5 * gain / spread).clamp(0.0, 1.0);
        let chance = alternative.probability * share * pays;
        prospect.chance += chance;
        prospect.gain += chance * gain.max(0.5 * spread * pays);
        prospect.piece_value += chance * economics.piece_value(price, size, reached).max(0.0);
    }
    prospect
}

/// The gain from a usual whole set of this size and price, and from one of its pieces.
pub(super) fn usual_gains(knowledge: &Knowledge, price: f32, size: f32) -> (f32, f32) {
    let (economics, found) = (&knowledge.economics, USUAL_COMPLETENESS * size);
    (economics.gain(price, size, found, found, 0.0), economics.piece_value(price, size, USUAL_COMPLETENESS))
}
