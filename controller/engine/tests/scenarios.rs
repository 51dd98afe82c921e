//! Small catalogues built for one question each.

mod common;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use common::{catalog_of, knowledge_of, sure};
use setsort_catalog::{PartPrices, Popularity, Prices, SetId};
use setsort_engine::{Economics, Knowledge, Tub};
use setsort_proto::{Bucket, Hints, Layout, NewTub, Orders, Place, Reading};

/// `sets`, followed by enough unrelated ones of 50 pieces that none is likely beforehand.
fn among_others(sets: &[Vec<u32>]) -> Vec<Vec<u32>> {
    sets.iter().cloned().chain((0..300).map(|set| parts(1000 + 50 * set..1050 + 50 * set))).collect()
}

fn parts(range: Range<u32>) -> Vec<u32> {
    range.collect()
}

fn start(knowledge: impl Into<Arc<Knowledge>>, buckets: u16, pieces: usize, max_passes: u32) -> Tub {
    let told = NewTub { pieces: Some(pieces as u32), max_passes: Some(max_passes), ..NewTub::default() };
    Tub::new(knowledge.into(), Layout::plain(buckets), &told).unwrap()
}

/// A fixed, thorough shuffle.
fn mixed(pieces: Vec<u32>) -> Vec<u32> {
    let mut numbered: Vec<_> = (1_u32..).zip(pieces).collect();
    numbered.sort_by_key(|(index, _)| index.wrapping_mul(0x9E37_79B9));
    numbered.into_iter().map(|(_, part)| part).collect()
}

fn feed(tub: &mut Tub, pieces: &[u32]) -> Vec<Bucket> {
    pieces.iter().map(|&part| tub.route(&sure(part)).bucket).collect()
}

/// Every pass's orders. Only buckets are fed again.
fn sort(tub: &mut Tub, mut pieces: Vec<u32>) -> Vec<Orders> {
    let (mut buckets, mut all_orders) = (BTreeMap::<Place, Vec<u32>>::new(), Vec::new());
    while !tub.is_finished() {
        for (bucket, part) in feed(tub, &pieces).into_iter().zip(&pieces) {
            buckets.entry(Place::Bucket(bucket)).or_default().push(*part);
        }
        let orders = tub.end_pass();
        pieces = orders.feed.iter().flat_map(|place| buckets.remove(place).unwrap()).collect();
        all_orders.push(orders);
    }
    all_orders
}

fn packed(orders: &[Orders]) -> Vec<(&str, bool)> {
    orders
        .iter()
        .flat_map(|orders| &orders.pack)
        .map(|pack| (pack.set.set.as_str(), pack.set.from_loose_pieces))
        .collect()
}

#[test]
fn near_twins_are_one_of_these_until_a_piece_tells_them_apart() {
    let twins = [[parts(0..60), parts(60..63)].concat(), [parts(0..60), parts(70..73)].concat()];
    let mut tub = start(knowledge_of(&among_others(&twins), &[]), 8, 63, 3);
    feed(&mut tub, &parts(0..20));
    tub = tub.settled();
    let first = &tub.likely_sets(1)[0];
    assert!(first.one_of == ["0-1", "1-1"] || first.one_of == ["1-1", "0-1"], "{first:?}");
    assert!((first.probability - 0.5).abs() < 0.05 && first.probability_of_any > 0.95, "{first:?}");

    feed(&mut tub, &[70, 71]);
    tub = tub.settled();
    let first = &tub.likely_sets(1)[0];
    assert!(first.set == "1-1" && first.probability > 0.95 && first.one_of.is_empty(), "{first:?}");
}

#[test]
fn copies_are_counted_and_an_incomplete_set_is_measured() {
    let pieces = mixed([parts(0..100), parts(0..100), parts(100..170)].concat());
    let mut tub = start(knowledge_of(&among_others(&[parts(0..100), parts(100..200)]), &[]), 8, pieces.len(), 1);
    feed(&mut tub, &pieces);
    tub.end_pass();
    let found: Vec<_> = tub
        .likely_sets(2)
        .into_iter()
        .map(|set| (set.set, set.copies, (20.0 * set.completeness).round() * 5.0))
        .collect();
    assert_eq!(found, [("0-1".to_owned(), 2, 100.0), ("1-1".to_owned(), 1, 70.0)]);
}

#[test]
fn one_set_is_not_taken_for_two_halves_when_the_weight_is_far_too_high() {
    let pieces = mixed([parts(0..150), parts(0..150), parts(0..150)].concat());
    let mut tub = start(knowledge_of(&among_others(std::slice::from_ref(&pieces)), &[60.0]), 8, 6 * pieces.len(), 3);
    assert_eq!(packed(&sort(&mut tub, pieces)), [("0-1", false)]);
    assert_eq!(tub.likely_sets(1)[0].copies, 1);
}

#[test]
fn a_dear_doubtful_set_gets_the_piece_that_a_cheap_sure_one_also_needs() {
    let sets = among_others(&[[parts(0..60), vec![500]].concat(), [parts(100..160), vec![500]].concat()]);
    let winner = |prices: [f32; 2]| {
        let mut tub = start(knowledge_of(&sets, &prices), 24, 600, 1);
        let cheap_bucket = *feed(&mut tub, &parts(0..6)).last().unwrap();
        feed(&mut tub, &parts(100..101));
        let likely = tub.likely_sets(2);
        assert!(likely[0].set == "0-1" && likely.get(1).is_none_or(|other| other.probability < likely[0].probability));
        if tub.route(&sure(500)).bucket == cheap_bucket { "sure" } else { "doubtful" }
    };
    assert_eq!([winner([10.0, 10.0]), winner([10.0, 500.0])], ["sure", "doubtful"]);
}

#[test]
fn a_dear_piece_that_no_set_needs_is_sold_by_itself() {
    let mut knowledge = knowledge_of(&among_others(&[parts(0..60)]), &[]);
    let prices = [("59", 8.0), ("1000", 8.0), ("2000", 0.3), ("fig-1", 8.0)];
    knowledge.part_prices =
        PartPrices::new(&knowledge.catalog, prices.map(|(part, price)| ((part.to_owned(), None), price)));
    let mut tub = start(knowledge, 8, 64, 3);
    let buckets = feed(&mut tub, &[parts(0..60), vec![1000, 2000]].concat());
    let figure = tub.route(&Reading { parts: vec![("fig-1".into(), 0.9)], ..Reading::default() });
    let [.., of_set, needed, dear, cheap] = buckets[..] else { unreachable!() };
    assert_eq!((needed, figure.bucket, figure.unknown), (of_set, dear, None));
    assert!(dear != of_set && dear != cheap);
    assert_eq!(tub.end_pass().singles, [Place::Bucket(dear)]);
}

#[test]
fn a_set_that_leftovers_can_make_is_offered_as_such_when_it_pays() {
    // Three half sets, too incomplete to sell, hold all the pieces of a fourth.
    let made = [parts(0..10), parts(100..110), parts(200..210)].concat();
    let sets = among_others(&[parts(0..100), parts(100..200), parts(200..300), made]);
    let pieces = mixed([parts(0..50), parts(100..150), parts(200..250)].concat());
    let sorted =
        |price| sort(&mut start(knowledge_of(&sets, &[10.0, 10.0, 10.0, price]), 8, pieces.len(), 4), pieces.clone());
    assert_eq!(packed(&sorted(40.0)), [("3-1", true)]);
    assert_eq!((packed(&sorted(2.5)).len(), sorted(2.5).len()), (0, 1));
}

#[test]
fn popularity_and_hints_tip_the_balance_but_the_pieces_overrule_them() {
    let catalog = Arc::new(catalog_of(&among_others(&[parts(0..60), [parts(0..50), parts(70..80)].concat()])));
    let popular = Popularity::new(
        &catalog,
        &catalog.set_ids().map(|set| (set, if set == SetId(1) { 50.0 } else { 5.0 })).collect(),
    );
    for (popularity, sets) in [(Some(&popular), vec![]), (None, vec!["1".to_owned()])] {
        let knowledge = Knowledge::new(catalog.clone(), Prices::new(&catalog, []), Economics::default(), popularity);
        let told = NewTub { pieces: Some(60), hints: Hints { sets, ..Hints::default() }, ..NewTub::default() };
        let mut tub = Tub::new(knowledge.into(), Layout::plain(8), &told).unwrap();
        for (pieces, expected) in [(parts(0..10), "1-1"), (parts(10..60), "0-1")] {
            feed(&mut tub, &pieces);
            tub = tub.settled();
            let first = &tub.likely_sets(1)[0];
            assert!(first.set == expected && first.probability > 0.8, "{first:?}");
        }
    }
}

#[test]
fn a_habit_is_learnt_from_one_tub_and_spares_the_next() {
    let sets = among_others(&[
        [parts(0..100), vec![500; 40]].concat(),
        [parts(100..200), vec![500; 8]].concat(),
        [parts(300..360), vec![501]].concat(),
    ]);
    let knowledge = Arc::new(knowledge_of(&sets, &[]));
    let mut first = start(knowledge.clone(), 8, 140, 1);
    feed(&mut first, &mixed([parts(0..100), vec![500; 28], vec![501; 12]].concat()));
    assert_eq!(first.habits(), [("500".to_owned(), "501".to_owned())]);

    let mut second = start(knowledge, 8, 108, 1);
    second.inherit(first);
    let buckets = feed(&mut second, &[parts(100..150), vec![500, 501]].concat());
    assert_eq!(buckets[50], buckets[51]);
}

#[test]
fn a_set_is_explained_by_its_rarest_pieces_and_a_piece_by_its_set() {
    let mut sets = among_others(&[parts(0..60), [parts(0..30), parts(100..130)].concat()]);
    sets.iter_mut().skip(2).for_each(|set| set.extend(1..30));
    let mut tub = start(knowledge_of(&sets, &[]), 8, 60, 1);
    feed(&mut tub, &mixed(parts(0..60)));
    tub.end_pass();
    let (there, absent) = (tub.explain_set("0").unwrap(), tub.explain_set("1-1").unwrap());
    let part = |clue: &setsort_proto::Clue| clue.element.part.parse::<u32>().unwrap();
    assert!(there.probability > 0.99 && there.speaks_against.is_empty());
    assert!(there.speaks_for.len() == 12 && there.speaks_for.iter().all(|clue| clue.sets_with_it <= 2), "{there:?}");
    assert!(absent.probability < 0.01 && absent.speaks_against.iter().all(|clue| part(clue) >= 100 || clue.seen > 0.9));
    assert!(tub.explain_piece(59).unwrap().reason.starts_with("0-1  needs it"));
    assert_eq!(tub.explain_piece(60), None);
}

#[test]
fn what_a_shop_has_found_before_is_likelier_in_its_next_tub() {
    // Two sets that share all but their last pieces.
    let sets = [(0..40).collect(), (0..36).chain(40..44).collect()]
        .into_iter()
        .chain((1..40).map(|set| (100 * set..100 * set + 40).collect()));
    let knowledge = std::sync::Arc::new(knowledge_of(&sets.collect::<Vec<_>>(), &[]));
    let chance_of_second = |found: &[&str]| {
        let mut lessons = setsort_engine::Lessons::default();
        lessons.found = found.iter().map(|&set| set.to_owned()).collect();
        let mut tub = Tub::after(
            &lessons,
            knowledge.clone(),
            Layout::plain(8),
            &NewTub { pieces: Some(400), ..NewTub::default() },
        )
        .unwrap();
        (0..8).for_each(|part| drop(tub.route(&sure(part))));
        tub = tub.settled();
        tub.likely_sets(9).iter().find(|set| set.set == "1-1").unwrap().probability
    };
    let [never_found, often_found, twin_often_found] = [&[][..], &["1-1"; 200], &["0-1"; 200]].map(chance_of_second);
    assert!(
        twin_often_found + 0.2 < never_found && never_found + 0.05 < often_found,
        "{twin_often_found} {never_found} {often_found}"
    );
}

#[test]
fn a_measured_colour_is_matched_among_those_that_the_part_comes_in() {
    use setsort_catalog::{CatalogBuilder, Color, ColorId, Entry, Role, Set};
    let mut builder = CatalogBuilder::default();
    let palette =
        [("Red", [201, 26, 9]), ("Dark Red", [114, 14, 15]), ("Orange", [254, 138, 24]), ("Rust", [179, 16, 4])];
    for (id, (name, rgb)) in (0..).zip(palette) {
        builder.add_color(Color { id: ColorId(id), name: name.into(), rgb, transparent: false });
    }
    let part = builder.add_part("1", "Brick", None);
    let entries = (0..3).map(|color| Entry { part, color: ColorId(color), quantity: 20, role: Role::Needed });
    builder.add_set(Set { number: "1-1".into(), year: 2000, ..Set::default() }, entries.collect());
    let catalog = builder.build().unwrap();
    let prices = Prices::new(&catalog, []);
    let knowledge = Arc::new(Knowledge::new(catalog, prices, Default::default(), None));

    let brick =
        Reading { ids: setsort_proto::IdSpace::BrickLink, parts: vec![("1".into(), 0.99)], ..Reading::default() };
    let measured = |rgb| Reading { measured_color: Some(rgb), ..brick.clone() };
    let named =
        Reading { colors: vec![(0, 0.9)], color_names: vec![("dark-red".into(), 0.9)], ..measured([254, 138, 24]) };
    for (reading, color) in
        [(measured([180, 30, 20]), 0), (measured([100, 25, 25]), 1), (measured([235, 140, 50]), 2), (named, 1)]
    {
        let mut tub = Tub::new(knowledge.clone(), Layout::plain(4), &NewTub::default()).unwrap();
        tub.route(&reading);
        let reason = tub.explain_piece(0).unwrap();
        assert!(reason.taken_for.as_ref().unwrap().color == color && reason.probability > 0.7, "{reason:?}");
    }
}

#[test]
fn a_bricklink_number_with_no_link_may_be_the_unmapped_part_that_a_set_lacks() {
    use setsort_catalog::bricklink::{Downloads, link};
    let numbers = (1..1000 + 50 * 300).map(|part: u32| part.to_string()).collect();
    let downloads = Downloads { numbers, colors: [(11, "Black".to_owned())].into(), ..Downloads::default() };
    let catalog = link(catalog_of(&among_others(&[parts(0..50)])), &downloads).unwrap().0;
    let prices = Prices::new(&catalog, [(SetId(0), 100.0)]);
    let mut tub = start(Knowledge::new(catalog, prices, Economics::default(), None), 6, 50, 3);
    let stranger = Reading {
        ids: setsort_proto::IdSpace::BrickLink,
        parts: vec![("0pb01".into(), 0.99)],
        colors: vec![(11, 0.99)],
        ..Reading::default()
    };
    let of_set = *feed(&mut tub, &parts(1..50)).last().unwrap();
    let [first, second] = [(); 2].map(|()| tub.route(&stranger));
    assert_eq!((first.bucket, first.unknown.is_some()), (of_set, true));
    assert_ne!(second.bucket, of_set, "the set needs only one");
}
