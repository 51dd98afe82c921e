//! The sets that a pile comes close to making. People want to hear of these, however unlikely it is that they went in.

use setsort_catalog::{ElementId, SetId};

use crate::Knowledge;

const NEARLY_COMPLETE: f32 = 0.85;
const LARGE_FROM: f32 = 250.0;
const DEAR_FROM: f32 = 50.0;

/// Those that are large and dear, or are nearly all of the pile, each once with the share of it that is there.
/// `count` says how many pieces of an element the pile has, and `pieces` how many it has in all.
pub(crate) fn nearly_complete(
    knowledge: &Knowledge,
    count: impl Fn(ElementId) -> f32,
    pieces: f32,
) -> Vec<(SetId, f32)> {
    let mut sets = Vec::<(SetId, f32)>::new();
    'sets: for (set, profile) in knowledge.catalog.set_ids().zip(&knowledge.profiles) {
        let (is_large_and_dear, may_lack) =
            (profile.size >= LARGE_FROM && knowledge.price(set) >= DEAR_FROM, (1.0 - NEARLY_COMPLETE) * profile.size);
        let is_of_note = is_large_and_dear || profile.size >= NEARLY_COMPLETE * pieces;
        if profile.weight == 0.0 || !is_of_note || pieces < profile.size - may_lack {
            continue;
        }
        let mut lacks = 0.0;
        // The newest elements come last, and are the likeliest to be missing.
        for line in knowledge.lines(set).rev() {
            lacks += (f32::from(line.needs) - count(line.element)).max(0.0);
            if lacks > may_lack {
                continue 'sets;
            }
        }
        let completeness = 1.0 - lacks / profile.size;
        match sets.last_mut().filter(|(other, _)| knowledge.is_same_set(*other, set)) {
            Some(version) if version.1 < completeness => *version = (set, completeness),
            Some(_) => {}
            None => sets.push((set, completeness)),
        }
    }
    sets
}
