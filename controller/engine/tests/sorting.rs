//! Whole tubs from the simulator, on a made-up catalogue.

mod common;

use common::{KNOWLEDGE, workshop};
use proptest::{prelude::*, test_runner::RngSeed};
use setsort_engine::Tub;
use setsort_proto::*;
use setsort_sim::{Faults, Recipe, Score};

/// Over eight tubs: the gain as a share of that from sets never mixed, and the feeds per piece.
fn value_and_feeds(recipe: Recipe, faults: Faults, buckets: u16, told: impl Fn(NewTub) -> NewTub) -> (f32, f32) {
    let sort = |seed| {
        let mut workshop = workshop(recipe, faults, seed);
        workshop.sort(Layout::plain(buckets), &told(workshop.weigh())).unwrap()
    };
    let scores: Vec<_> = (0..8).map(sort).collect();
    let total = |field: fn(&Score) -> f32| scores.iter().map(field).sum::<f32>();
    (total(|s| s.gain) / total(|s| s.gain_if_never_mixed), total(|s| s.feeds as f32) / total(|s| s.pieces as f32))
}

#[test]
fn whole_sets_come_out_whole_in_little_more_than_one_pass() {
    let (value, feeds) = value_and_feeds(Recipe::clean(10), Faults::default(), 24, |tub| tub);
    assert!(value > 0.98 && feeds < 1.08, "value {value}, feeds {feeds}");
}

#[test]
fn a_household_tub_keeps_most_of_its_value() {
    let (value, feeds) = value_and_feeds(Recipe::household(15), Faults::USUAL, 24, |tub| tub);
    assert!(value > 0.88 && feeds < 1.2, "value {value}, feeds {feeds}");
}

#[test]
fn three_buckets_are_enough_given_more_passes() {
    let (value, feeds) = value_and_feeds(Recipe::clean(6), Faults::default(), 3, |tub| tub);
    assert!(value > 0.9 && feeds < 2.5, "value {value}, feeds {feeds}");
}

#[test]
fn two_hundred_buckets_sort_a_crate_in_little_more_than_one_pass() {
    let mut workshop = workshop(Recipe::clean(120), Faults::default(), 1);
    let score = workshop.sort(Layout::plain(200), &workshop.weigh()).unwrap();
    assert!(score.gain > 0.97 * score.gain_if_never_mixed && score.feeds < score.pieces * 11 / 10, "{score:?}");
}

#[test]
fn a_missing_or_wrong_weight_costs_little() {
    let yields = [Some(1.0), None, Some(0.5), Some(1.5)].map(|factor| {
        let told =
            |tub: NewTub| NewTub { pieces: factor.map(|factor| (factor * tub.pieces.unwrap() as f32) as u32), ..tub };
        let (value, feeds) = value_and_feeds(Recipe::household(15), Faults::USUAL, 24, told);
        value / feeds
    });
    assert!(yields.iter().all(|other| *other > yields[0] - 0.05), "{yields:?}");
}

#[test]
fn a_camera_with_habits_loses_little() {
    let (value, _) = value_and_feeds(Recipe::household(15), Faults { habits: 0.2, ..Faults::USUAL }, 24, |tub| tub);
    assert!(value > 0.8, "value {value}");
}

#[test]
fn both_copies_of_a_set_are_packed() {
    let (value, feeds) = value_and_feeds(Recipe { doubled: 3, ..Recipe::clean(6) }, Faults::default(), 24, |tub| tub);
    assert!(value > 0.97 && feeds < 1.2, "value {value}, feeds {feeds}");
}

#[test]
fn no_bucket_is_filled_beyond_its_capacity_and_no_set_suffers() {
    for buckets in [4, 24] {
        let mut workshop = workshop(Recipe::clean(8), Faults::default(), 2);
        let score = workshop.sort(Layout { capacity: Some(60), ..Layout::plain(buckets) }, &workshop.weigh()).unwrap();
        assert_eq!(workshop.floor.fullest, 60);
        assert!(score.gain + score.handling_cost > 0.97 * score.gain_if_never_mixed, "{score:?}");
    }
}

#[test]
fn a_sets_bucket_holds_no_other_sets_pieces() {
    for seed in 0..8 {
        let mut workshop = workshop(Recipe::clean(25), Faults::default(), seed);
        let score = workshop.sort(Layout::plain(8), &workshop.weigh()).unwrap();
        let strays = score.tub.iter().flat_map(|set| &set.packed).map(|packed| packed.strays).sum::<u32>();
        assert!(strays <= 10, "{score:?}");
    }
}

#[test]
fn probabilities_come_true() {
    let claims = |seed| workshop(Recipe::household(20), Faults::USUAL, seed).claims(&[0.02, 0.05, 0.15]).unwrap();
    let claims: Vec<_> = (0..40).flat_map(claims).collect();
    for given in [0.5, 0.7, 0.9] {
        let near: Vec<_> = claims.iter().filter(|claim| (claim.0 - given).abs() < 0.08).collect();
        let present = near.iter().filter(|claim| claim.1).count() as f32 / near.len() as f32;
        assert!(near.len() > 80 && (present - given).abs() < 0.1, "{present} of {} given {given}", near.len());
    }
}

#[test]
fn a_tub_with_no_sets_costs_one_pass_and_packs_nothing() {
    for seed in 0..4 {
        let mut workshop = workshop(Recipe::household(0), Faults::USUAL, seed);
        let score = workshop.sort(Layout::plain(24), &workshop.weigh()).unwrap();
        assert_eq!((score.passes, score.sets_packed), (1, 0));
    }
}

#[test]
fn decisions_do_not_depend_on_when_the_engine_refines_or_is_looked_at() {
    let decisions = |attentive: bool| {
        let mut workshop = workshop(Recipe::household(6), Faults::USUAL, 1);
        let mut tub = Tub::new(KNOWLEDGE.clone(), Layout::plain(8), &workshop.weigh()).unwrap();
        let mut buckets = Vec::new();
        while let Some((trip, reading)) = workshop.feed() {
            let decision = tub.route(&reading);
            if attentive {
                tub.refine();
                drop((tub.likely_sets(5), tub.purposes()));
            }
            buckets.push(if trip % 40 == 0 { Bucket(0) } else { decision.bucket });
            tub.landed(decision.ticket, buckets.last().copied());
        }
        (buckets, tub.end_pass())
    };
    assert_eq!(decisions(true), decisions(false));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Even when the chute errs, passes stay within their limit, and orders name only places with something in them.
    #[test]
    fn any_rig_finishes_with_orders_that_can_be_carried_out(
        seed in 0..1000_u64,
        sets in 0..12_usize,
        (buckets, safe) in (3..12_u16).prop_flat_map(|buckets| (Just(buckets), 0..buckets)),
        pieces in prop::option::of(0..20_000_u32),
        max_passes in 1..6_u32,
        capacity in prop::option::of(10..300_u32),
    ) {
        let mut workshop = workshop(Recipe::household(sets), Faults { misread: 0.1, unread: 0.05, habits: 0.2, ..Faults::USUAL }, seed);
        let (layout, told) = (Layout { safe: Bucket(safe), capacity, ..Layout::plain(buckets) }, NewTub { pieces, max_passes: Some(max_passes), ..NewTub::default() });
        let mut tub = Tub::new(KNOWLEDGE.clone(), layout.clone(), &told).unwrap();
        for _ in 0..max_passes {
            while let Some((trip, reading)) = workshop.feed() {
                let decision = tub.route(&reading);
                prop_assert!(decision.bucket.0 < buckets);
                prop_assert!(!reading.parts.is_empty() || decision.bucket == layout.safe || capacity.is_some());
                let fell_in = if trip % 50 == 0 { Bucket(trip as u16 / 50 % buckets) } else { decision.bucket };
                tub.landed(decision.ticket, Some(fell_in));
                workshop.floor.land(trip, fell_in);
                if tub.needs_room() {
                    workshop.floor.make_room(&tub.make_room());
                }
            }
            prop_assert!(!matches!(tub.purposes()[usize::from(safe)].1, Purpose::Set(_)));
            let orders = tub.end_pass();
            let mut filled: std::collections::BTreeSet<_> = workshop.floor.whereabouts().into_values().cloned().collect();
            let shelved: Vec<_> = orders.shelve.iter().map(|shelve| Place::Bucket(shelve.bucket)).collect();
            for place in orders.pack.iter().flat_map(|pack| &pack.from).chain(&orders.bulk).chain(&shelved).chain(&orders.feed) {
                prop_assert!(filled.remove(place), "{place} is empty or named twice in {orders:?}");
            }
            prop_assert!(orders.pack.iter().all(|pack| pack.set.gain > 0.0));
            workshop.floor.end_pass(&orders);
        }
        prop_assert!(tub.is_finished());
    }
}

#[test]
fn a_heap_of_scraps_is_not_taken_for_a_huge_tub_of_whole_sets() {
    for seed in 0..3 {
        let mut workshop = workshop(Recipe { loose_pieces: 8000, ..Recipe::household(0) }, Faults::USUAL, seed);
        let mut tub = Tub::new(KNOWLEDGE.clone(), Layout::plain(24), &workshop.weigh()).unwrap();
        while let Some((_, reading)) = workshop.feed() {
            tub.route(&reading);
        }
        tub = tub.settled();
        assert!((8000..11_000).contains(&tub.size()), "{} pieces", tub.size());
    }
}

#[test]
fn buckets_are_opened_next_to_the_busy_ones() {
    // Along a rail, in no order.
    let place = |bucket: u16| f32::from((bucket * 37 + 20) % 60);
    let stops = (0..60).map(|bucket| Stop { position: Some(place(bucket)), layer: 0 }).collect();
    let profile = motion::Profile { speed: 10.0, acceleration: 100.0 };
    let travel = Travel { stops, profile, turn: None, layer_seconds: 0.0, settle_seconds: 0.0 };
    let sort = |travel| {
        let mut workshop = workshop(Recipe::clean(6), Faults::USUAL, 1);
        let mut tub = Tub::new(KNOWLEDGE.clone(), Layout { travel, ..Layout::plain(60) }, &workshop.weigh()).unwrap();
        Vec::from_iter(std::iter::from_fn(|| workshop.feed()).map(|(_, reading)| place(tub.route(&reading).bucket.0)))
    };
    let spread = |places: Vec<f32>| places.iter().map(|at| (at - place(0)).abs()).sum::<f32>() / places.len() as f32;
    let (in_order, placed) = (spread(sort(None)), spread(sort(Some(travel))));
    assert!(placed < 3.0 && in_order > 10.0, "{placed} {in_order}");
}

#[test]
fn em_can_sort_in_place_of_the_finite_model() {
    let mut knowledge = (**KNOWLEDGE).clone();
    knowledge.inference = setsort_engine::Inference::Em;
    let (knowledge, mut gains) = (std::sync::Arc::new(knowledge), [0.0; 2]);
    for seed in 0..4 {
        let tub = setsort_sim::TrueTub::fill(&knowledge.catalog, Recipe::household(10), None, seed).unwrap();
        let mut by_em = setsort_sim::Workshop::new(knowledge.clone(), tub, Faults::USUAL, seed);
        let mut usual = workshop(Recipe::household(10), Faults::USUAL, seed);
        let [by_em, usual] = [&mut by_em, &mut usual].map(|shop| shop.sort(Layout::plain(24), &shop.weigh()).unwrap());
        assert_ne!(by_em.feeds, usual.feeds);
        gains = [gains[0] + by_em.gain, gains[1] + usual.gain];
    }
    assert!(gains[0] > 0.85 * gains[1], "{gains:?}");
}
