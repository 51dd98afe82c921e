//! How complete the sets in a tub are, and how many of each kind to expect.

use libm::expf;

use crate::knowledge::Knowledge;

pub(crate) const LEVELS: usize = 14;
/// A number for each level of completeness, the most complete first.
pub(crate) type ByLevel = [f32; LEVELS];

const EDGES: [f32; LEVELS + 1] =
    [1.0, 0.985, 0.95, 0.9, 0.84, 0.75, 0.64, 0.52, 0.4, 0.3, 0.2, 0.13, 0.08, 0.045, 0.02];
/// How many sets of each level a usual tub holds, relative to each other. The scraps at the low end would
/// otherwise pass for whole sets.
pub(super) const USUAL: ByLevel = [0.3, 0.2, 0.1, 0.06, 0.06, 0.05, 0.05, 0.05, 0.06, 0.1, 0.25, 0.35, 0.35, 0.3];
/// The share of its pieces from which a set counts as having gone into the tub, and the levels above that.
pub(crate) const PRESENT_FROM: f32 = EDGES[PRESENT];
pub(crate) const PRESENT: usize = 8;
/// Whole sets, partial ones and scraps: tubs differ most in how much they hold of each.
const KINDS: [std::ops::Range<usize>; 3] = [0..3, 3..9, 9..LEVELS];
const USUAL_SHARE_IN_SETS: f32 = 0.8;
/// How many sets it takes to move a kind, or a level within it, halfway from the usual.
const KIND_PRIOR_SETS: f32 = 1.5;
const LEVEL_PRIOR_SETS: f32 = 2.0;
/// A set that has shown this many pieces has probably been noticed.
pub(super) const NOTICED_AT: f32 = 3.5;

/// The completeness a share `within` of the way through a level.
pub(crate) fn completeness(level: usize, within: f32) -> f32 {
    EDGES[level] + within * (EDGES[level + 1] - EDGES[level])
}

/// The chance that a set expected to have shown `shown` pieces has shown too few to be noticed.
pub(super) fn unnoticed(shown: f32) -> f32 {
    expf(-shown) * (1.0 + shown * (1.0 + shown / 2.0 * (1.0 + shown / 3.0)))
}

/// The expected number of sets at each level, given how many have been `found` in `seen_share` of the tub.
pub(super) fn rates(knowledge: &Knowledge, tub_size: f32, seen_share: f32, found: &ByLevel) -> ByLevel {
    let classes = &knowledge.size_classes;
    let mean_size = classes.iter().map(|class| class.share * class.size).sum::<f32>().max(1.0);
    let usual_pieces = mean_size * (0..LEVELS).map(|level| USUAL[level] * completeness(level, 0.5)).sum::<f32>();
    let mut rates = USUAL.map(|usual| usual * USUAL_SHARE_IN_SETS * tub_size / usual_pieces);
    let noticed: ByLevel = std::array::from_fn(|level| {
        let shown = seen_share * completeness(level, 0.5);
        classes.iter().map(|class| class.share * (1.0 - unnoticed(shown * class.size))).sum()
    });
    for kind in KINDS {
        let expected: f32 = kind.clone().map(|level| rates[level] * noticed[level]).sum();
        let factor = (KIND_PRIOR_SETS + found[kind.clone()].iter().sum::<f32>()) / (KIND_PRIOR_SETS + expected);
        for level in kind {
            rates[level] *= factor;
            rates[level] *= (LEVEL_PRIOR_SETS + found[level]) / (LEVEL_PRIOR_SETS + rates[level] * noticed[level]);
        }
    }
    rates
}
