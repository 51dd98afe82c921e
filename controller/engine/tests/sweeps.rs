//! Removal sampling, against published counts and simulated ones.

use rand::{RngExt, SeedableRng};
use rand_distr::Beta;
use setsort_engine::sweeps::{BadSweeps, Model};

const SWEEPS: [u64; 6] = [135, 48, 11, 4, 3, 0];
/// Fantail darters, from a known 1,151 (Mahon 1980).
const DARTERS: [u64; 7] = [180, 115, 94, 84, 75, 58, 60];

#[test]
fn a_constant_chance_gives_the_exact_posterior() {
    let after = |sweeps: usize| Model::Constant.remaining(&SWEEPS[..sweeps], Some(3000)).unwrap().distribution;
    assert!((after(2).mean() - 31.0).abs() < 0.1 && (after(3).mean() - 6.7).abs() < 0.05);
    assert_eq!([after(2).interval(), after(3).interval()], [(8, 59), (1, 14)]);
    assert!((after(6).mean() - 0.26).abs() < 0.005 && (after(6).chance_of_any() - 0.218).abs() < 0.001);
}

#[test]
fn the_darters_true_number_is_in_the_interval_whatever_the_maximum() {
    let totals = [Some(5000), None, Some(100_000_000)].map(|maximum| {
        let remaining = Model::Varied.remaining(&DARTERS, maximum).unwrap();
        assert!(!remaining.rests_on_maximum);
        let (low, high) = remaining.distribution.interval();
        remaining.found + low..=remaining.found + high
    });
    assert!(totals.iter().all(|total| total.contains(&1151) && *total.end() < 2000), "{totals:?}");
    assert!(totals.iter().all(|total| total.end().abs_diff(*totals[0].end()) <= 2), "{totals:?}");
}

#[test]
fn the_interval_holds_the_truth_when_some_pieces_are_hard_to_find() {
    let (mut random, ease) = (rand_pcg::Pcg64Mcg::seed_from_u64(1), Beta::new(2.0, 2.0).unwrap());
    let mut held = [0; 2];
    for _ in 0..200 {
        let mut left = Vec::from_iter((0..random.random_range(50..1000)).map(|_| random.sample(ease)));
        let sweeps = 0..random.random_range(3..8);
        let counts =
            Vec::from_iter(sweeps.map(|_| left.extract_if(.., |ease| random.random_bool(*ease)).count() as u64));
        for (model, held) in [Model::Varied, Model::Constant].into_iter().zip(&mut held) {
            let (low, high) = model.remaining(&counts, None).unwrap().distribution.interval();
            *held += u32::from((low..=high).contains(&(left.len() as u64)));
        }
    }
    assert!(held[0] >= 180 && held[1] < 100, "{held:?} of 200");
}

#[test]
fn counts_that_settle_nothing_say_so() {
    for model in [Model::Varied, Model::Constant] {
        assert_eq!(model.remaining(&[0, 0, 0], None).unwrap_err(), BadSweeps::NothingFound);
        assert_eq!(model.remaining(&[u64::MAX, 5], None).unwrap_err(), BadSweeps::TooManyPieces);
        assert_eq!(model.remaining(&SWEEPS, Some(200)).unwrap_err(), BadSweeps::Maximum(201));
        for (counts, maximum) in [(&[135][..], None), (&[10, 20, 40], None), (&SWEEPS[..2], Some(200))] {
            assert!(model.remaining(counts, maximum).unwrap().rests_on_maximum, "{model:?} {counts:?}");
        }
    }
    let huge = Model::Constant.remaining(&[4_000_000, 2_000_000, 1_000_000], None).unwrap();
    assert!((huge.distribution.mean() / 1e6 - 1.0).abs() < 0.001 && !huge.rests_on_maximum);
}
