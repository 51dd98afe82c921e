//! Checks the belief against the same model summed over every combination of sets, on tiny catalogues.

use std::sync::Arc;

use proptest::{prelude::*, test_runner::RngSeed};
use setsort_catalog::{CatalogBuilder, ColorId, ElementId, Entry, Prices, Role, Set, SetId};

use super::{
    Belief,
    counts::{Clumped, MAX_EXACT, Series, add_binomial, convolve},
    levels::{LEVELS, completeness},
    losses::{self, Losses},
};
use crate::{Economics, Knowledge, hints::Leads, look::Look};

const SETS: usize = 4;
const PARTS: usize = 40;
const TUB_SIZE: u32 = 60;
/// The position of the rate at which every set loses its lines.
const LOSS: usize = 2;
const EXPECTED_SETS: f32 = 0.5;

fn knowledge(sets: &[Vec<usize>]) -> Arc<Knowledge> {
    let mut builder = CatalogBuilder::default();
    let parts: Vec<_> = (0..PARTS).map(|part| builder.add_part(&part.to_string(), "", None)).collect();
    let entry = |part: usize, quantity| Entry { part: parts[part], color: ColorId(0), quantity, role: Role::Needed };
    // Too small to be looked for, these make every element as common as any other among loose pieces.
    (0..PARTS).for_each(|part| builder.add_set(Set::default(), vec![entry(part, 9)]));
    sets.iter().for_each(|set| builder.add_set(Set::default(), set.iter().map(|&part| entry(part, 1)).collect()));
    let catalog = builder.build().unwrap();
    let prices = Prices::new(&catalog, []);
    Arc::new(Knowledge::new(catalog, prices, Economics { smallest_set: 10, ..Economics::default() }, None))
}

/// The belief with its priors held still, which leaves the search and the passing of claims to be checked.
fn believe(knowledge: Arc<Knowledge>, pieces: &[usize]) -> Belief {
    let mut belief = Belief::new(knowledge, Some(TUB_SIZE), Leads::default());
    for &part in pieces {
        belief.observe(&Look { candidates: vec![(ElementId(part as u32), 1.0)], unlisted: 1e-9, ..Look::default() });
    }
    belief.extent.count(TUB_SIZE as f32);
    let total: f32 = belief.rates.iter().sum();
    belief.rates = belief.rates.map(|rate| rate * EXPECTED_SETS / total);
    belief.evidence.losses = Losses::always(LOSS);
    belief.advance();
    (0..6).for_each(|round| belief.go_over_everything(round));
    belief.review_all(false);
    belief
}

/// For each set, the probability that any of it is in the tub.
fn enumerate(belief: &mut Belief, pieces: &[usize]) -> [f64; SETS] {
    let knowledge = belief.evidence.knowledge.clone();
    let sets: [_; SETS] = std::array::from_fn(|index| SetId((PARTS + index) as u32));
    let elements: Vec<_> = (0..PARTS as u32)
        .map(ElementId)
        .map(|element| {
            belief.evidence.next_frequency(element);
            let scene = belief.evidence.scene(&belief.evidence.tallies[belief.evidence.find(element).unwrap()]);
            let count = pieces.iter().filter(|&&part| part == element.index()).count();
            let needs = sets.map(|set| knowledge.catalog.set(set).line(element).map_or(0, |line| line.needs));
            (count, Clumped::new(scene.loose_mean, scene.loose_excess).series(MAX_EXACT), needs)
        })
        .collect();

    let (mut present, mut total) = ([0.0; SETS], 0.0);
    for combination in 0..(LEVELS + 1).pow(SETS as u32) {
        let levels: [_; SETS] =
            std::array::from_fn(|set| (combination / (LEVELS + 1).pow(set as u32) % (LEVELS + 1)).checked_sub(1));
        let prior = |(set, level): (&SetId, &Option<usize>)| {
            level.map_or(1.0, |level| {
                f64::from(belief.rates[level] * belief.evidence.background.log_share(&knowledge, *set).exp())
            })
        };
        let mut weight: f64 = sets.iter().zip(&levels).map(prior).product();
        for &(count, mut counts, needs) in &elements {
            for (level, needs) in
                levels.iter().zip(needs).filter_map(|(level, needs)| Some(((*level)?, needs))).filter(|l| l.1 > 0)
            {
                let (mut shown, lost) = (Series::default(), losses::rates(0)[LOSS]);
                shown[0] = lost;
                add_binomial(
                    &mut shown,
                    MAX_EXACT,
                    1.0 - lost,
                    needs,
                    belief.evidence.read_share * f64::from(completeness(level, 0.5)),
                );
                convolve(&mut counts, &shown, needs.into(), count);
            }
            weight *= counts[count];
        }
        total += weight;
        present.iter_mut().zip(levels).for_each(|(sum, level)| *sum += if level.is_some() { weight } else { 0.0 });
    }
    present.map(|sum| sum / total)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn probabilities_agree_with_exact_enumeration(
        tubs in prop::collection::vec(
            (
                prop::collection::vec(prop::collection::vec(0..PARTS, 10..16), SETS),
                prop::collection::vec(0..PARTS, 2..14),
                prop::collection::vec(prop::bool::weighted(0.35), 32),
            ),
            40,
        ),
    ) {
        let mut errors = Vec::new();
        for (sets, loose, is_shown) in tubs {
            let shown = sets[..2].iter().flatten().zip(is_shown).filter(|(_, is_shown)| *is_shown).map(|(part, _)| *part);
            let pieces: Vec<_> = shown.chain(loose).collect();
            let mut belief = believe(knowledge(&sets), &pieces);
            for (index, exact) in enumerate(&mut belief, &pieces).into_iter().enumerate() {
                let cases = belief.suspects.values().flat_map(|suspect| &suspect.alternatives);
                let absent: f32 = cases.filter(|case| case.set.index() == PARTS + index).map(|case| 1.0 - case.probability).product();
                errors.push(((f64::from(1.0 - absent) - exact).abs(), exact));
            }
        }
        let undecided = errors.iter().filter(|(_, exact)| (0.2..0.8).contains(exact)).count();
        let (mean, worst) = errors.iter().fold((0.0, 0.0_f64), |(mean, worst), e| (mean + e.0 / errors.len() as f64, worst.max(e.0)));
        prop_assert!(undecided >= 20 && mean < 0.03 && worst < 0.15, "{undecided} undecided; mean error {mean}, worst {worst}");
    }
}
