//! The reference estimators against what mathematics says of them.

mod common;

use std::sync::Arc;

use common::{KNOWLEDGE, knowledge_of};
use proptest::{prelude::*, test_runner::RngSeed};
use setsort_catalog::{ColorId, ElementId, PartId, SetId};
use setsort_engine::{
    Knowledge,
    mixture::{ChainOptions, EmOptions, Mixture, Shares},
    pile::{Estimator, Method, Pile},
};
use setsort_proto::Hints;
use setsort_sim::study::KnownPile;

fn mixture_of(knowledge: &Knowledge, pile: &Pile) -> Mixture {
    Mixture::new(knowledge, pile.counts.iter().map(|(&element, &count)| (element, count.into())))
}

fn element(knowledge: &Knowledge, part: u32) -> ElementId {
    knowledge.catalog.find_element(PartId(part), ColorId(0)).unwrap()
}

/// So many of parts 0, 1, 2 and so on.
fn set_of(quantities: &[usize]) -> Vec<u32> {
    (0..).zip(quantities).flat_map(|(part, &quantity)| std::iter::repeat_n(part, quantity)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn em_never_loses_likelihood_and_ends_at_the_optimum(sets in 1..30_usize, pieces in 5..600_usize, seed: u64) {
        let mixture = mixture_of(&KNOWLEDGE, &KnownPile::drawn(&KNOWLEDGE, sets, pieces, seed).pile);
        let after = |max_iterations| mixture.em(&EmOptions { max_iterations, epsilon: 1e-7, ..EmOptions::default() });
        let climb = Vec::from_iter((0..40).map(|iterations| mixture.log_likelihood(&after(iterations).shares)));
        prop_assert!(climb.is_sorted_by(|before, after| *after >= before - 1e-9) && climb[39] > climb[0], "{climb:?}");

        let Shares { shares, run } = after(100_000);
        prop_assert_eq!(run.converged, Some(true));
        prop_assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        for (share, gain) in shares.iter().zip(mixture.gains(&shares)) {
            prop_assert!(gain < 1.0 + 1e-4 && share * (1.0 - gain) < 1e-6, "share {share}, gain {gain}");
        }
    }
}

/// The posterior mean of the shares, summed over every way to give the pieces to the sets.
fn exact_shares(sets: &[[usize; 4]], alphas: &[f64], pieces: &[usize]) -> Vec<f64> {
    let (mut sums, mut total) = (vec![0.0; sets.len()], 0.0);
    for way in 0..sets.len().pow(pieces.len() as u32) {
        let (mut counts, mut weight) = (alphas.to_vec(), 1.0);
        for (place, &part) in pieces.iter().enumerate() {
            let set = way / sets.len().pow(place as u32) % sets.len();
            weight *= counts[set] * sets[set][part] as f64 / sets[set].iter().sum::<usize>() as f64;
            counts[set] += 1.0;
        }
        total += weight;
        let all: f64 = counts.iter().sum();
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += weight * count / all);
    }
    sums.iter().map(|sum| sum / total).collect()
}

#[test]
fn every_chain_matches_the_exact_posterior_with_and_without_a_prior() {
    let (sets, pieces) = ([[20, 8, 2, 0], [5, 20, 15, 0], [0, 3, 27, 0], [0, 0, 0, 30]], [0, 0, 0, 1, 1, 2, 0]);
    let knowledge = knowledge_of(&sets.map(|set| set_of(&set)), &[]);
    let counts =
        (0..3).map(|part| (element(&knowledge, part), pieces.iter().filter(|p| **p == part as usize).count() as f64));
    let mixture = Mixture::new(&knowledge, counts);
    let from_em = mixture.em(&EmOptions::default()).shares;

    for (prior, start) in [(None, None), (Some([0.8, 1.6, 0.8, 0.8]), None), (None, Some(&from_em[..]))] {
        let exact = exact_shares(&sets, &prior.unwrap_or([1.0; 4]).map(f64::from), &pieces);
        let options =
            ChainOptions { iterations: 20_000, seed: 3, prior: prior.as_ref().map(|prior| &prior[..]), start };
        for Shares { shares, run } in
            [mixture.gibbs(&options), mixture.metropolis(&options, false), mixture.metropolis(&options, true)]
        {
            assert!(
                shares.iter().zip(&exact).all(|(share, exact)| (share - exact).abs() < 0.006),
                "{shares:?} against {exact:?}"
            );
            assert!(
                run.acceptance_rate.unwrap() > 0.2 && (500.0..=15_000.0).contains(&run.effective_samples.unwrap()),
                "{run:?}"
            );
        }
        assert!((0.2..0.56).contains(&mixture.metropolis(&options, true).run.acceptance_rate.unwrap()));
    }
}

#[test]
fn every_method_finds_the_sets_of_a_small_tub_and_a_seed_repeats_its_answer() {
    let known = KnownPile::drawn(&KNOWLEDGE, 2, 300, 5);
    for method in Method::ALL {
        let estimate = |seed| {
            let estimator = Estimator { method, seed, iterations: Some(300), from_em: true, ..Estimator::default() };
            estimator.estimate(&KNOWLEDGE, &known.pile).unwrap()
        };
        assert_eq!(known.average_precision(&estimate(1).findings), 1.0, "{method:?}");
        assert_eq!(estimate(1), estimate(1));
        assert!(!method.is_chain() || estimate(1) != estimate(2));
    }
}

#[test]
fn a_prior_settles_which_of_two_sets_gave_the_pieces_that_both_hold() {
    let knowledge =
        Arc::new(knowledge_of(&[set_of(&[15, 15, 1]), set_of(&[15, 15, 0, 1]), set_of(&[0, 0, 0, 0, 30])], &[]));
    let pile = Pile { counts: [0, 1].map(|part| (element(&knowledge, part), 15)).into(), ..Pile::default() };
    for (method, hinted) in Method::ALL.into_iter().flat_map(|method| [(method, 0), (method, 1)]) {
        let hints = Hints { sets: vec![format!("{hinted}-1")], ..Hints::default() };
        let estimator = Estimator { method, hints, iterations: Some(2000), ..Estimator::default() };
        assert_eq!(estimator.estimate(&knowledge, &pile).unwrap().findings[0].set, SetId(hinted), "{method:?}");
    }
}
