//! The operator's acts in mid-run, and the sheets that come of a tub.

mod common;

use std::collections::BTreeMap;

use common::{Desk, LAYOUT, refused};
use proptest::{prelude::*, test_runner::RngSeed};
use setsort_engine::Rule;
use setsort_proto::*;
use setsort_sim::{Audit, Faults, Recipe};

fn set_buckets(desk: &mut Desk) -> Vec<(Bucket, String)> {
    let of_set = |listed: PlaceStatus| match (listed.place, listed.purpose) {
        (Place::Bucket(bucket), Purpose::Set(set)) if listed.pieces > 5 => Some((bucket, set.set)),
        _ => None,
    };
    desk.status().places.into_iter().filter_map(of_set).collect()
}

fn half_sorted() -> Desk {
    let mut desk = Desk::sorting();
    desk.work(desk.workshop.tub.pieces.len() / 2);
    desk
}

fn packs(desk: &mut Desk) -> Vec<Pack> {
    let Some(Answer::Packs(_, packs)) = desk.ask(Act::Packs) else { panic!("no packs") };
    packs
}

#[test]
fn a_pause_holds_the_feeder_through_a_restart_and_a_stale_command_does_nothing() {
    let mut desk = half_sorted();
    let seen = desk.status().moment;
    desk.ask_at(Some(seen), Act::Pause(true));
    desk.restart();
    assert!(refused(desk.ask_at(Some(seen), Act::Pause(false)), "moved on") && !desk.wants_pieces());
    let seen = desk.status().moment;
    desk.ask_at(Some(seen), Act::Pause(false));
    assert!(desk.wants_pieces());
}

#[test]
fn a_banned_set_is_not_packed_and_a_pinned_one_is_though_it_does_not_pay() {
    let mut desk = half_sorted();
    let [(_, banned), (_, pinned), ..] = &set_buckets(&mut desk)[..] else { panic!("too few sets") };
    desk.ask(Act::Judge(banned.clone(), Verdict::Ban));
    desk.ask(Act::Judge(pinned.clone(), Verdict::Pin));
    desk.ask(Act::Price(vec![(pinned.clone(), 0.1)]));
    assert!(refused(desk.ask(Act::Judge("nothing".into(), Verdict::Pin)), "no set"));
    while desk.work(150) {
        desk.restart();
    }
    let packs = packs(&mut desk);
    let own = Vec::from_iter(packs.iter().filter(|pack| pack.set.set == *pinned));
    assert!(own.len() == 1 && own[0].set.gain < 0.0 && own[0].sheet.missing.is_empty(), "{own:?}");
    assert!(packs.iter().all(|pack| pack.set.set != *banned));
}

#[test]
fn a_swapped_or_disabled_bucket_loses_no_piece_and_an_emptied_one_does() {
    for chore in [Chore::Swap, Chore::Disable, Chore::Empty] {
        let mut desk = half_sorted();
        let (bucket, _) = set_buckets(&mut desk).remove(0);
        desk.ask(Act::Tend(bucket, chore));
        assert!(!desk.wants_pieces());
        desk.restart();
        let orders = desk.status().orders.unwrap();
        assert_eq!((orders.bulk.len(), orders.shelve.len()), if chore == Chore::Empty { (1, 0) } else { (0, 1) });
        let routes_before = desk.sent.len();
        while desk.work(1000) {}
        let is_used = desk.sent[routes_before..]
            .iter()
            .any(|message| matches!(message, Message::Route(route) if route.bucket == bucket));
        let is_whole = desk
            .workshop
            .score()
            .tub
            .iter()
            .all(|set| set.packed.as_ref().is_some_and(|packed| packed.completeness == 1.0));
        assert_eq!((is_used, is_whole), (chore != Chore::Disable, chore != Chore::Empty), "{chore:?}");

        desk.ask(Act::Start(NewTub::default()));
        assert_eq!(desk.status().places[usize::from(bucket.0)].purpose == Purpose::Disabled, chore == Chore::Disable);
        assert_eq!(refused(desk.ask(Act::Tend(bucket, Chore::Enable)), "not disabled"), chore != Chore::Disable);
        assert!(refused(desk.ask(Act::Tend(LAYOUT.safe, Chore::Disable)), "safe bucket"));
    }
}

#[test]
fn a_corrected_piece_is_a_stray_on_the_sheet_and_what_it_was_taken_for_is_missing() {
    for restarts in [false, true] {
        let mut desk = Desk::sorting();
        desk.feed(|_, routed| routed);
        let Some(Answer::Reasons(reasons)) = desk.ask(Act::ExplainPieces(1)) else { panic!("no reasons") };
        let (PieceReason { piece, bucket, taken_for, .. }, wrong) =
            (reasons[0].clone(), Lot { part: "m299".into(), color: 47, quantity: 1 });
        let correct = |color: &str| Act::Correct { piece, part: "M299".into(), color: color.into() };
        assert!(refused(desk.ask(correct("mauve")), "no colour"));
        desk.ask(correct("colour 47"));
        if restarts {
            desk.restart();
        }
        let Some(Answer::Inventory(_, held)) = desk.ask(Act::Inventory(Some(Place::Bucket(bucket)))) else {
            panic!("no list")
        };
        assert!(held.lots.contains(&wrong));
        desk.ask(Act::EndPass { finish: true });
        let sheet = packs(&mut desk).into_iter().find(|pack| pack.from.contains(&Place::Bucket(bucket))).unwrap().sheet;
        assert!(
            sheet.missing.iter().any(|lot| lot.part == taken_for.as_ref().unwrap().part)
                && sheet.strays.contains(&wrong),
            "{sheet:?}"
        );
    }
}

#[test]
fn a_sheet_names_the_strays_that_fell_in_and_counts_minifigures_apart() {
    let mut desk = half_sorted();
    let (bucket, number) = set_buckets(&mut desk).remove(0);
    desk.feed(|serial, routed| if serial % 20 == 0 { bucket } else { routed });
    desk.ask(Act::EndPass { finish: true });
    let Pack { sheet, from, .. } = packs(&mut desk).into_iter().find(|pack| pack.set.set == number).unwrap();
    let mut beyond_needs = BTreeMap::<_, i64>::new();
    for place in from {
        let Some(Answer::Inventory(_, held)) = desk.ask(Act::Inventory(Some(place))) else { panic!("no list") };
        held.lots
            .into_iter()
            .for_each(|lot| *beyond_needs.entry((lot.part, lot.color)).or_default() += i64::from(lot.quantity));
    }

    let knowledge = desk.workshop.knowledge.clone();
    let set = knowledge.catalog.set(knowledge.catalog.find_set(&number).unwrap());
    let (mut spares, mut in_figures) = (BTreeMap::new(), 0);
    for line in &set.lines {
        let NamedElement { part, color, .. } = knowledge.name(knowledge.catalog.element(line.element));
        *beyond_needs.entry((part.clone(), color)).or_default() -= i64::from(line.needs);
        spares.insert((part, color), i64::from(line.spares));
        in_figures += u32::from(line.in_figures);
    }
    let counts = |lots: &[Lot]| {
        BTreeMap::from_iter(lots.iter().map(|lot| ((lot.part.clone(), lot.color), i64::from(lot.quantity))))
    };
    let expected = |count: &dyn Fn(&(String, i32), i64) -> i64| {
        BTreeMap::from_iter(beyond_needs.iter().map(|(key, &n)| (key.clone(), count(key, n))).filter(|lot| lot.1 > 0))
    };
    assert_eq!(counts(&sheet.missing), expected(&|_, beyond| -beyond));
    assert_eq!(counts(&sheet.strays), expected(&|key, beyond| beyond - spares.get(key).unwrap_or(&0)));
    assert!(!sheet.strays.is_empty() && in_figures > 0);
    assert_eq!((sheet.with_figures.1, sheet.without_figures.1), (set.size(), set.size() - in_figures));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_the_operator_does_the_tub_ends_and_the_ledger_is_true(
        seed in 0..1000_u64,
        buckets in 3..14_u16,
        capacity in prop::option::of(30..200_u32),
        acts in prop::collection::vec((0..10_u8, 0..1000_u16, 1..120_usize), 0..25),
    ) {
        let mut desk = Desk::with_tub(Recipe::household(4), Faults::USUAL, seed);
        let rule = |name: &str, wanted| Rule { name: name.into(), categories: vec![name.into()], wanted, ..Rule::default() };
        desk.restart_with_rules(vec![rule("Brick", Some(vec![("m0".into(), None, 4)])), rule("Plate", None), rule("Tile", None)]);
        desk.hear(Message::Layout(Layout { capacity, ..Layout::plain(buckets) }));
        desk.ask(Act::Start(desk.workshop.weigh()));
        let (mut audit, mut acts) = (Audit::default(), acts.into_iter().chain(std::iter::repeat_n((10, 0, 500), 300)));
        loop {
            let (kind, choice, pieces) = acts.next().expect("the tub ends");
            let likely = desk.status().likely_sets;
            let set = likely.get(usize::from(choice) % (likely.len() + 1)).map_or("M1003-1".to_owned(), |set| set.set.clone());
            match kind {
                0..4 => drop(desk.ask(Act::Tend(Bucket(choice % buckets), [Chore::Empty, Chore::Swap, Chore::Disable, Chore::Enable][usize::from(kind)]))),
                4..7 => drop(desk.ask(Act::Judge(set, [Verdict::Pin, Verdict::Ban, Verdict::Auto][usize::from(kind - 4)]))),
                7 => drop(desk.ask(Act::Correct { piece: choice.into(), part: "m0".into(), color: "1".into() })),
                8 | 9 => desk.restart(),
                _ => {}
            }
            let (before, status) = (desk.sent.len(), desk.status());
            let goes_on = desk.work(pieces);
            let is_disabled = |bucket| status.places.iter().any(|listed| listed.place == Place::Bucket(bucket) && listed.purpose == Purpose::Disabled);
            prop_assert!(!desk.sent[before..].iter().any(|message| matches!(message, Message::Route(route) if is_disabled(route.bucket))));
            let Some(Answer::Contents(contents)) = desk.ask(Act::Contents) else { panic!("no contents") };
            audit.compare(&desk.workshop.floor.whereabouts(), &contents, |held| Some(held.piece.serial as usize));
            if !goes_on {
                break;
            }
        }
        prop_assert_eq!(audit.mismatches(0), 0);
        prop_assert!(capacity.is_none_or(|capacity| desk.workshop.floor.fullest <= capacity as usize));
    }
}

#[test]
fn a_ban_that_is_lifted_in_a_later_pass_loses_no_set() {
    let mut desk = Desk::sorting();
    desk.feed(|serial, routed| if serial % 5 == 0 { LAYOUT.safe } else { routed });
    while desk.status().pass == 1 {
        desk.work(0);
    }
    let (_, set) = set_buckets(&mut desk).remove(0);
    desk.ask(Act::Judge(set.clone(), Verdict::Ban));
    desk.ask(Act::Judge(set, Verdict::Auto));
    while desk.work(1000) {}
    assert!(desk.workshop.score().tub.iter().all(|set| set.packed.as_ref().unwrap().completeness == 1.0));
}

#[test]
fn a_bag_lists_all_that_its_rules_bucket_was_emptied_into() {
    let mut desk = Desk::with_tub(Recipe::household(0), Faults::default(), 1);
    let plates =
        Rule { name: "Plates".into(), categories: vec!["Plate".into()], bucket: Some(Bucket(3)), ..Rule::default() };
    desk.restart_with_rules(vec![plates]);
    desk.hear(Message::Layout(LAYOUT));
    desk.ask(Act::Start(desk.workshop.weigh()));
    desk.work(1200);
    let is_of_rule =
        |listed: &PlaceStatus| matches!(&listed.purpose, Purpose::Leftovers { rule, .. } if rule == "Plates");
    let before = desk.status().places.into_iter().find(is_of_rule).unwrap();
    let Place::Bucket(bucket) = before.place else { panic!("no bucket") };
    desk.ask(Act::Tend(bucket, Chore::Swap));
    while desk.work(1000) {}
    let after = desk.status().places.into_iter().find(is_of_rule).unwrap();
    let Some(Answer::Inventory(_, bag)) = desk.ask(Act::Inventory(Some(Place::Bag("Plates".into())))) else {
        panic!("no list")
    };
    let counts = bag.lots.iter().map(|lot| lot.quantity).chain(bag.unnamed.iter().map(|(_, pieces)| *pieces));
    assert!(before.pieces > 0 && counts.sum::<u32>() == before.pieces + after.pieces);
}
