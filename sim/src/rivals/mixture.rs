//! Treats pieces as independent draws from a mixture of sets, and finds the proportions by EM.

use setsort_catalog::SetId;
use setsort_engine::mixture::{EmOptions, Mixture};

use super::{Counts, RivalIndex};

const MOST_SETS: usize = 300;

/// The sets with the most pieces credited to them, most first.
pub(super) fn credits(index: &RivalIndex, seen: &Counts) -> Vec<(SetId, f32)> {
    let mixture = Mixture::new(&index.knowledge, seen.iter().map(|(&element, &count)| (element, count.into())));
    let pieces = mixture.em(&EmOptions::default()).shares.into_iter().map(|share| (share * mixture.pieces()) as f32);
    let mut credited: Vec<_> = (0..).map(SetId).zip(pieces).filter(|(_, pieces)| *pieces >= 0.1).collect();
    credited.sort_by(|a, b| b.1.total_cmp(&a.1));
    credited.truncate(MOST_SETS);
    credited
}
