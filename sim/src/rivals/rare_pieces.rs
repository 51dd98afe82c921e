//! Sorter V2's published rule: a set is there if most of its rare pieces are.

use setsort_catalog::{ElementId, SetId};

use super::{Counts, RivalIndex};

/// An element is rare if the tub holds at most this share of the elements that are in as many sets.
const RARE: f32 = 0.1;
const LEAST_SURPRISE: f32 = 10.0;
const LEAST_SHARE_OF_SURPRISE: f32 = 0.6;
const LEAST_SHARE_OF_PIECES: f32 = 0.4;
const LEAST_RARE_ELEMENTS: usize = 3;

/// Best match first. Each takes its pieces before the next is tried.
pub(super) fn matches(index: &RivalIndex, seen: &Counts) -> Vec<SetId> {
    let surprises = surprises(index, seen);
    let score = |set: SetId, pieces: &Counts| {
        let (mut possible, mut found, mut elements) = (0.0, 0.0, 0);
        for (element, needs) in
            index.needs(set).filter(|&(element, needs)| needs > 0.0 && surprises[element.index()] > 0.0)
        {
            let share = pieces.get(&element).map_or(0.0, |count| (count / needs).min(1.0));
            possible += surprises[element.index()];
            found += share * surprises[element.index()];
            elements += usize::from(share > 0.0);
        }
        let is_telling =
            found >= LEAST_SURPRISE.max(LEAST_SHARE_OF_SURPRISE * possible) && elements >= LEAST_RARE_ELEMENTS;
        let is_there = is_telling && index.found(set, pieces) >= LEAST_SHARE_OF_PIECES * index.sizes[set.index()];
        is_there.then(|| found * found / possible)
    };
    let mut ranked: Vec<_> =
        index.knowledge.catalog.set_ids().filter_map(|set| Some((score(set, seen)?, set))).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut left = seen.clone();
    let still_matches = |&set: &SetId| score(set, &left).inspect(|_| index.take(set, &mut left)).is_some();
    ranked.into_iter().map(|(_, set)| set).filter(still_matches).collect()
}

/// For each element, how unlikely the tub is to hold it by chance, as a negative logarithm; 0 unless it is rare.
fn surprises(index: &RivalIndex, seen: &Counts) -> Vec<f32> {
    let class = |holders: &Vec<_>| (4.0 * libm::log2f(holders.len().max(1) as f32)).round() as usize;
    let mut tallies = [(0.5, 1.0); 100];
    for (element, holders) in (0..).map(ElementId).zip(&index.holders) {
        tallies[class(holders)].0 += f32::from(seen.contains_key(&element));
        tallies[class(holders)].1 += 1.0;
    }
    let mut chance = 0.0_f32;
    let by_class = tallies.map(|(held, all)| {
        chance = if all > 1.0 { chance.max(held / all) } else { chance };
        if chance <= RARE { -libm::logf(chance) } else { 0.0 }
    });
    index.holders.iter().map(|holders| by_class[class(holders)]).collect()
}
