//! Sets that were never in the tub, but can be made from what its own sets leave over.

use std::collections::BTreeMap;

use setsort_catalog::{ElementId, SetId};

use super::{
    Sorter,
    target::{Home, Prospect, Target},
};
use crate::belief::SuspectId;

const MOST_SETS: usize = 40;
const MOST_TRIED: usize = 400;
/// Such a set must pay well enough to be fed this many times, since it is the last to get a bucket.
const FEEDS: f32 = 1.5;
/// Some of its pieces will be misread, or taken by the tub's own sets.
const FOUND_AGAIN: f32 = 0.97;
/// In multiples of the price of machine time. The rig could be sorting the next tub instead.
const LEAST_RETURN: f32 = 2.5;

impl Sorter {
    /// Adds them as targets of the lowest priority. Whether their pieces are worth feeding is decided with the rest.
    pub(super) fn add_makeable_sets(&mut self) {
        let knowledge = self.knowledge.clone();
        let mut spare = self.spare_pieces();
        let mut found = vec![0.0; knowledge.profiles.len()];
        for (&element, &count) in &spare {
            for (needs, holders) in knowledge.holders(element) {
                holders.iter().for_each(|set| found[set.index()] += count.min(needs.into()));
            }
        }
        let hurdle = self.gain_per_feed();
        let gain = |set: SetId, found: f32| {
            let (economics, found) = (&knowledge.economics, FOUND_AGAIN * found);
            let gain = economics.gain(knowledge.price(set), knowledge.size(set), found, found, 0.0);
            gain - FEEDS * hurdle * found - economics.packing_per_set
        };
        // An estimate goes by size, and would take any bag of plain bricks for a set of that size.
        let priced = knowledge.catalog.set_ids().filter(|&set| {
            // Nobody has put aside the large pieces of a set that was never there.
            let is_all_on_rig = knowledge.size(set) == knowledge.catalog.set(set).size() as f32;
            found[set.index()] > 0.0
                && is_all_on_rig
                && !self.banned.contains(&set)
                && !knowledge.prices.of(set).is_estimate
        });
        let mut paying: Vec<_> =
            priced.map(|set| (gain(set, found[set.index()]), set)).filter(|set| set.0 > 0.0).collect();
        paying.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut added = 0;
        for &(_, set) in paying.iter().take(MOST_TRIED) {
            let available =
                knowledge.lines(set).filter_map(|line| Some(spare.get(&line.element)?.min(line.needs.into())));
            let gain = gain(set, available.sum());
            if gain > 0.0 && added < MOST_SETS {
                knowledge.lines(set).for_each(|line| take(&mut spare, line.element, line.needs.into()));
                let mut target = Target::new(Home::Shared(self.safe));
                target.prospects = vec![Prospect { set, chance: 1.0, gain, piece_value: 0.0 }];
                target.from_loose_pieces = true;
                self.targets.insert(SuspectId::unsuspected(added as u32), target);
                added += 1;
            }
        }
    }

    /// What the tub's own sets earn for each piece fed, or a fair return on machine time if that is more. A set that
    /// earns less would lower the money per machine hour.
    pub(super) fn gain_per_feed(&self) -> f32 {
        let own = self.targets.values().filter(|target| !target.from_loose_pieces);
        (own.map(Target::gain).sum::<f32>() / self.feeds().max(1) as f32)
            .max(LEAST_RETURN * self.knowledge.economics.cost_per_feed)
    }

    /// How many of each element lie in no target's place, beyond what the targets lack.
    fn spare_pieces(&self) -> BTreeMap<ElementId, f32> {
        let mut spare = BTreeMap::new();
        let places = self.loose_places();
        for &(element, probability) in self.stock.pieces_in(&places).flat_map(|piece| &piece.identity.elements) {
            if probability > 0.5 {
                *spare.entry(element).or_default() += probability;
            }
        }
        for target in self.targets.values() {
            for (line, count) in self.knowledge.lines(target.set()).zip(self.appraise(target).counts) {
                take(&mut spare, line.element, count.expected_short_of(line.needs.into()));
            }
        }
        spare
    }
}

fn take(spare: &mut BTreeMap<ElementId, f32>, element: ElementId, wanted: f32) {
    spare.entry(element).and_modify(|count| *count = (*count - wanted).max(0.0));
}
