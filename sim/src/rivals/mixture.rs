//! Treats pieces as independent draws from a mixture of sets, and finds the proportions by EM.

use setsort_catalog::SetId;

use super::{Counts, RivalIndex};

const MAX_ROUNDS: usize = 1000;
const CONVERGED: f32 = 1e-5;
/// A set whose share has fallen this low is left out of later rounds.
const VANISHED: f32 = 1e-9;
const MOST_SETS: usize = 300;

/// The sets with the most pieces credited to them, most first.
pub(super) fn credits(index: &RivalIndex, seen: &Counts) -> Vec<(SetId, f32)> {
    let total: f32 = seen.values().sum();
    let chances = |element: setsort_catalog::ElementId| {
        index.holders[element.index()]
            .iter()
            .map(|&(set, needs)| (set.index(), needs / index.sizes[set.index()]))
            .collect()
    };
    let mut rows: Vec<(f32, Vec<(usize, f32)>)> =
        seen.iter().map(|(&element, count)| (count / total, chances(element))).collect();
    let mut shares = vec![1.0 / index.sizes.len() as f32; index.sizes.len()];
    for round in 1..=MAX_ROUNDS {
        let mut next = vec![0.0; shares.len()];
        for (weight, sets) in &rows {
            let scale = weight / (1e-30 + sets.iter().map(|&(set, chance)| shares[set] * chance).sum::<f32>());
            sets.iter().for_each(|&(set, chance)| next[set] += scale * shares[set] * chance);
        }
        let moved = next.iter().zip(&shares).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        shares = next;
        if moved < CONVERGED {
            break;
        } else if round % 4 == 0 {
            rows.iter_mut().for_each(|(_, sets)| sets.retain(|&(set, _)| shares[set] > VANISHED));
        }
    }
    let credited = (0..).map(SetId).zip(shares).map(|(set, share)| (set, share * total));
    let mut credited: Vec<_> = credited.filter(|(_, pieces)| *pieces >= 0.1).collect();
    credited.sort_by(|a, b| b.1.total_cmp(&a.1));
    credited.truncate(MOST_SETS);
    credited
}
