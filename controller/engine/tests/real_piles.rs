//! The flaws that real piles have, each on a small catalogue built for it.

mod common;

use std::{ops::Range, sync::Arc};

use common::workshop;
use setsort_catalog::{
    CatalogBuilder, Color, ColorId, Entry, PartId, Prices, Role, Set,
    lots::{self, Lots},
};
use setsort_engine::{
    Economics, Knowledge, Ticket, Tub,
    pile::{Estimator, Finding, Pile},
};
use setsort_proto::{Hints, Layout, Lot, NewTub, Pack, Place, Purpose, Reading, Verdict};
use setsort_sim::{Faults, Floor, Method, Recipe, Step};

/// Parts are numbered from 0. These are the special ones.
const FIGURE_PARTS: Range<u32> = 500..600;
const BASEPLATE: u32 = 600;
const HINGE: [u32; 3] = [601, 602, 603];
const MOULDS: [u32; 2] = [604, 605];
const FILLERS_FROM: u32 = 1000;

/// Parts, each with a quantity.
type Pieces = Vec<(u32, u32)>;

fn each(parts: Range<u32>, quantity: u32) -> Pieces {
    parts.map(|part| (part, quantity)).collect()
}

/// Each set has its number, its version and its pieces, and sells for 100. Many unrelated sets make each unlikely beforehand.
fn knowledge(sets: &[(&str, u16, Pieces)], largest_piece_mm: Option<f32>) -> Arc<Knowledge> {
    let mut builder = CatalogBuilder::default();
    for id in 0..2 {
        builder.add_color(Color { id: ColorId(id), name: format!("Colour {id}"), rgb: [0; 3], transparent: false });
    }
    let bricks = builder.add_category("Bricks");
    for part in 0..FILLERS_FROM + 300 * 30 {
        builder.add_part(
            &part.to_string(),
            if part == BASEPLATE { "Plate 16 x 32" } else { "Brick 1 x 2" },
            Some(bricks),
        );
    }
    builder.join_moulds(PartId(MOULDS[0]), PartId(MOULDS[1]));
    builder.add_sub_part(PartId(HINGE[0]), PartId(HINGE[1]));
    builder.add_sub_part(PartId(HINGE[0]), PartId(HINGE[2]));
    let fillers = (0..300)
        .map(|set| FILLERS_FROM + 30 * set)
        .map(|first| [each(first..first + 30, 2), vec![(MOULDS[0], 1)]].concat());
    let fillers: Vec<_> = fillers.enumerate().map(|(set, pieces)| (format!("f{set}-1"), 1, pieces)).collect();
    for (number, version, pieces) in
        sets.iter().map(|(number, version, pieces)| (format!("{number}-1"), *version, pieces.clone())).chain(fillers)
    {
        let role = |part| if FIGURE_PARTS.contains(&part) { Role::InFigure } else { Role::Needed };
        let entry = |(part, quantity)| Entry { part: PartId(part), color: ColorId(0), quantity, role: role(part) };
        builder.add_set(Set { number, version, year: 2000, ..Set::default() }, pieces.into_iter().map(entry).collect());
    }
    let catalog = builder.build().unwrap();
    let prices = Prices::new(&catalog, catalog.set_ids().map(|set| (set, 100.0)));
    Arc::new(Knowledge::for_rig(catalog, prices, Economics::default(), None, largest_piece_mm))
}

fn pile(knowledge: &Knowledge, pieces: &[(u32, u32)]) -> Pile {
    let lot = |&(part, quantity): &(u32, u32)| lots::Lot { number: part.to_string(), quantity, ..lots::Lot::default() };
    Pile::count(&knowledge.catalog, &Lots { lots: pieces.iter().map(lot).collect(), ..Lots::default() }).0
}

fn finding(knowledge: &Arc<Knowledge>, pieces: &[(u32, u32)], hinted: &[&str], set: &str) -> Option<Finding> {
    let hints = Hints { sets: hinted.iter().map(|set| set.to_string()).collect(), ..Hints::default() };
    let findings =
        Estimator { hints, ..Estimator::default() }.estimate(knowledge, &pile(knowledge, pieces)).unwrap().findings;
    findings.into_iter().find(|finding| knowledge.catalog.set(finding.set).number == format!("{set}-1"))
}

fn probability(knowledge: &Arc<Knowledge>, pieces: &[(u32, u32)], set: &str) -> f32 {
    finding(knowledge, pieces, &[], set).map_or(0.0, |finding| finding.probability)
}

/// Keeps the packs of every pass.
struct Packer(Tub, Vec<Pack>);

impl Method for Packer {
    fn route(&mut self, reading: &Reading) -> Step {
        Method::route(&mut self.0, reading)
    }

    fn end_pass(&mut self) -> setsort_proto::Orders {
        let orders = self.0.end_pass();
        self.1.extend(orders.pack.clone());
        orders
    }
}

fn start(knowledge: &Arc<Knowledge>, pieces: &[(u32, u32)]) -> Tub {
    let told = NewTub { pieces: Some(pieces.iter().map(|(_, quantity)| quantity).sum()), ..NewTub::default() };
    Tub::new(knowledge.clone(), Layout::plain(8), &told).unwrap()
}

/// Returns the packs and the number of passes.
fn sort(tub: Tub, pieces: &[(u32, u32)]) -> (Vec<Pack>, u32) {
    let parts: Vec<_> =
        pieces.iter().flat_map(|&(part, quantity)| std::iter::repeat_n(part, quantity as usize)).collect();
    let (mut packer, mut floor) = (Packer(tub, Vec::new()), Floor::new(parts.len(), 1));
    floor.sort(&mut packer, Faults::default(), |piece| common::sure(parts[piece]));
    (packer.1, floor.passes)
}

fn lot(part: u32, quantity: u32) -> Lot {
    Lot { part: part.to_string(), color: 0, quantity }
}

#[test]
fn lost_figures_and_whole_lines_rule_no_set_out() {
    let set = [each(0..40, 4), each(40..43, 20), each(500..524, 1)].concat();
    let (knowledge, left) = (knowledge(&[("1", 1, set.clone())], None), each(0..40, 4));
    let found = finding(&knowledge, &left, &[], "1").unwrap();
    assert!(found.probability > 0.99 && (found.completeness - 160.0 / 244.0).abs() < 0.02, "{found:?}");

    // A twin that is all there is still the better account of the same pieces.
    let knowledge = self::knowledge(&[("1", 1, set), ("2", 1, left.clone())], None);
    assert!(probability(&knowledge, &left, "1") < 0.05 && probability(&knowledge, &left, "2") > 0.95);
}

#[test]
fn figures_still_tell_twins_apart_and_count_for_less_where_the_tub_has_lost_its_figures() {
    let with_figures = |bricks: Range<u32>, figures: Range<u32>| [each(bricks, 2), each(figures, 1)].concat();
    let mut sets = vec![
        ("1", 1, with_figures(0..30, 500..508)),
        ("2", 1, with_figures(0..30, 510..518)),
        ("3", 1, each(0..30, 2)),
    ];
    for (set, name) in (0..).zip(["a", "b", "c", "d", "e", "f", "g", "h"]) {
        sets.push((name, 1, with_figures(100 + 30 * set..130 + 30 * set, 520 + 8 * set..528 + 8 * set)));
    }
    let knowledge = knowledge(&sets, None);
    assert!(probability(&knowledge, &sets[1].2, "2") > 0.99);

    // The same bricks, without figures, among sets that all have theirs and among sets that all lack them.
    let among_whole = probability(&knowledge, &[each(0..30, 2), each(100..340, 2), each(520..584, 1)].concat(), "1");
    let among_stripped = probability(&knowledge, &[each(0..30, 2), each(100..340, 2)].concat(), "1");
    assert!(among_whole < 0.08 && among_stripped > 0.2, "{among_whole} and {among_stripped}");
}

#[test]
fn a_cup_of_one_brick_is_not_taken_for_a_pack_of_them() {
    let knowledge = knowledge(&[("pack", 1, vec![(1000, 100)]), ("1", 1, each(0..60, 2))], None);
    let cups = [each(0..60, 2), vec![(1000, 100), (1100, 250), (1200, 70), (1300, 140)]].concat();
    assert!(probability(&knowledge, &cups, "pack") < 0.5 && probability(&knowledge, &cups, "1") > 0.99);
    assert!(probability(&knowledge, &[(1000, 100)], "pack") > 0.5, "alone, it is just what the pack holds");
}

#[test]
fn a_hint_never_makes_a_set_less_likely_and_keeps_it_listed() {
    let knowledge = knowledge(&[("1", 1, each(0..100, 1)), ("2", 1, each(100..160, 2))], None);
    for shown in [0, 10, 35, 39, 45] {
        let pieces = [each(0..shown, 1), each(100..160, 2)].concat();
        let (plain, hinted) =
            (probability(&knowledge, &pieces, "1"), finding(&knowledge, &pieces, &["1"], "1").unwrap());
        assert!(hinted.is_always_listed && hinted.probability >= plain, "{shown}: {plain} became {hinted:?}");
    }

    let told = NewTub { hints: Hints { sets: vec!["1".into()], ..Hints::default() }, ..NewTub::default() };
    let mut tub = Tub::new(knowledge, Layout::plain(8), &told).unwrap();
    for part in (100..160).chain(100..160) {
        tub.route(&common::sure(part));
    }
    tub.end_pass();
    let listed = Vec::from_iter(tub.sets_from(0.2, 10).into_iter().map(|set| (set.set, set.probability > 0.5)));
    assert_eq!(listed, [("2-1".to_owned(), true), ("1-1".to_owned(), false)]);
}

#[test]
fn a_large_dear_set_that_the_pile_nearly_makes_is_listed_with_what_it_lacks() {
    let made = [each(0..50, 3), each(100..150, 3), vec![(400, 7)]].concat();
    let knowledge = knowledge(&[("1", 1, each(0..100, 3)), ("2", 1, each(100..200, 3)), ("3", 1, made)], None);
    let pieces = each(0..200, 3);
    let found = finding(&knowledge, &pieces, &[], "3").unwrap();
    assert!(found.is_always_listed && found.probability < 0.1, "{found:?}");
    let pile = pile(&knowledge, &pieces);
    let [holding] = &pile.holdings(&knowledge, &[&found])[..] else { panic!("there is one copy") };
    assert_eq!(
        (holding.has_claimed, &holding.missing[..]),
        (false, &[(knowledge.catalog.element_of("400", 0).unwrap(), 7)][..])
    );
}

#[test]
fn a_piece_too_large_for_the_rig_is_no_evidence_and_is_added_by_hand() {
    let sets = [("1", 1, [each(0..40, 2), vec![(BASEPLATE, 9)]].concat()), ("2", 1, each(0..40, 2))];
    let (limited, pieces) = (knowledge(&sets, Some(100.0)), each(0..40, 2));
    let (without, with) = (probability(&knowledge(&sets, None), &pieces, "1"), probability(&limited, &pieces, "1"));
    assert!(without < 0.25 && (with - 0.5).abs() < 0.05, "{without} and {with}");

    let (packs, _) = sort(start(&knowledge(&sets[..1], Some(100.0)), &pieces), &pieces);
    let Pack { set, sheet, .. } = &packs[0];
    assert_eq!(
        (&sheet.add_by_hand[..], &sheet.missing[..], sheet.with_figures),
        (&[lot(BASEPLATE, 9)][..], &[][..], (89, 89))
    );
    assert!(set.completeness > 0.99, "{set:?}");
}

#[test]
fn the_hold_is_not_fed_again_for_a_piece_that_the_rig_does_not_take() {
    let sets = [("1", 1, [each(0..40, 2), vec![(BASEPLATE, 1)]].concat())];
    let feeds_again = |largest| {
        let mut tub = start(&knowledge(&sets, largest), &each(0..40, 2));
        tub.judge(setsort_catalog::SetId(0), Verdict::Pin);
        // The first piece goes to the hold, so there is one more of it.
        for reading in (0..1).chain(0..40).chain(0..40).map(common::sure) {
            tub.route(&reading);
        }
        let ticket = tub.route(&common::sure(BASEPLATE)).ticket;
        tub.landed(ticket, Some(Layout::plain(8).safe));
        !tub.end_pass().feed.is_empty()
    };
    assert_eq!([None, Some(100.0)].map(feeds_again), [true, false]);
}

#[test]
fn a_later_version_is_sorted_as_itself_and_named_once() {
    let second = [each(0..40, 2), each(100..120, 2)].concat();
    let knowledge = knowledge(&[("1", 1, each(0..60, 2)), ("1", 2, second.clone())], None);
    for verdict in [Verdict::Auto, Verdict::Pin, Verdict::Ban] {
        let mut tub = start(&knowledge, &second);
        tub.judge(knowledge.sought_set("1").unwrap(), verdict);
        let packed =
            Vec::from_iter(sort(tub, &second).0.into_iter().map(|pack| (pack.set.set, pack.sheet.with_figures)));
        assert_eq!(
            packed,
            Vec::from_iter((verdict != Verdict::Ban).then(|| ("1-1".to_owned(), (120, 120)))),
            "{verdict:?}"
        );
    }

    let mut tub = start(&knowledge, &second);
    for part in 0..30 {
        tub.route(&common::sure(part));
    }
    tub = tub.settled();
    let [likely] = &tub.sets_from(0.1, 10)[..] else { panic!("{:?}", tub.likely_sets(10)) };
    assert!(likely.probability > 0.9 && likely.one_of.is_empty(), "{likely:?}");
}

#[test]
fn the_halves_of_an_assembly_make_it_whole_and_a_lone_half_lacks_the_other() {
    let knowledge = knowledge(&[("1", 1, [each(0..40, 2), vec![(HINGE[0], 6)]].concat())], None);
    let pieces = [each(0..40, 2), vec![(HINGE[0], 1), (HINGE[1], 5), (HINGE[2], 4)]].concat();
    let Pack { set, sheet, .. } = sort(start(&knowledge, &pieces), &pieces).0.remove(0);
    assert_eq!((86.0 * set.completeness).round(), 85.0);
    assert_eq!((sheet.missing, sheet.strays, sheet.unnamed), (vec![lot(HINGE[2], 1)], vec![], 0));

    let (pile, found) = (pile(&knowledge, &pieces), finding(&knowledge, &pieces, &[], "1").unwrap());
    let hinge = knowledge.catalog.element_of(&HINGE[0].to_string(), 0).unwrap();
    assert_eq!((pile.pieces(), &pile.holdings(&knowledge, &[&found])[0].missing[..]), (90, &[(hinge, 1)][..]));
}

#[test]
fn a_half_follows_its_partner_into_a_box_and_a_doubtful_one_stays_out() {
    let knowledge = knowledge(&[("1", 1, [each(0..40, 2), vec![(HINGE[0], 2)]].concat())], None);
    let layout = Layout { capacity: Some(20), ..Layout::plain(4) };
    let mut tub = Tub::new(knowledge, layout, &NewTub { pieces: Some(85), ..NewTub::default() }).unwrap();
    let mut route = |part, score| {
        Method::route(&mut tub, &Reading { parts: vec![(u32::to_string(&part), score)], ..common::sure(0) }).bucket
    };
    let of_set = (0..10).map(|part| route(part, 1.0)).last().unwrap();
    assert_eq!([route(HINGE[1], 0.9), route(HINGE[1], 0.9)], [of_set; 2]);
    for part in (10..40).chain(0..40) {
        route(part, 1.0);
    }
    let (doubtful, sure) = (route(HINGE[2], 0.3), route(HINGE[2], 0.9));
    let purpose = tub.purposes().into_iter().find(|(place, _)| *place == Place::Bucket(sure)).unwrap().1;
    assert!(doubtful == Layout::plain(4).safe && matches!(purpose, Purpose::Set(_)), "{doubtful} and {purpose:?}");

    let hinge = |tub: &Tub| {
        tub.explain_set("1").unwrap().sheet.missing.into_iter().filter(|lot| lot.part.len() == 3).collect::<Vec<_>>()
    };
    assert_eq!(hinge(&tub), [lot(HINGE[2], 1)]);
    assert!(!tub.end_pass().feed.is_empty());
}

#[test]
fn a_set_whose_first_version_is_another_sets_twin_keeps_its_later_ones() {
    let second = each(100..160, 2);
    let knowledge = knowledge(&[("1", 1, each(0..60, 2)), ("2", 1, each(0..60, 2)), ("2", 2, second.clone())], None);
    let mut tub = start(&knowledge, &second);
    for part in 100..130 {
        tub.route(&common::sure(part));
    }
    let evidence = tub.explain_set("2").unwrap();
    assert!(evidence.set == "2-1" && evidence.probability > 0.9, "{evidence:?}");

    let mut tub = start(&knowledge, &second);
    tub.judge(knowledge.sought_set("2").unwrap(), Verdict::Ban);
    assert_eq!(sort(tub, &second).0, []);
}

#[test]
fn a_sheet_has_the_sets_own_mould_and_a_bucket_the_one_that_was_read() {
    let knowledge = knowledge(&[("1", 1, [each(0..40, 2), vec![(MOULDS[1], 3)]].concat())], None);
    let pieces = [each(0..40, 2), vec![(MOULDS[0], 1)]].concat();
    assert_eq!(sort(start(&knowledge, &pieces), &pieces).0[0].sheet.missing, [lot(MOULDS[1], 2)]);

    let mut tub = start(&knowledge, &pieces);
    for (number, (part, color)) in [(MOULDS[0], 0), (MOULDS[1], 0), (MOULDS[1], 1)].into_iter().enumerate() {
        tub.route(&Reading { colors: vec![(color, 1.0)], ..common::sure(part) });
        assert_eq!(tub.element_of(Ticket(number)), knowledge.catalog.element_of(&part.to_string(), color));
    }
}

#[test]
fn what_the_rig_shows_of_rough_tubs_comes_true() {
    let claims = |seed| workshop(Recipe::rough(20), Faults::rough(seed), seed).claims(&[0.1, 0.4, 1.0]).unwrap();
    let claims: Vec<_> = (1..=30).flat_map(claims).collect();
    for (from, to, least_there) in [(0.5, 0.97, 0.6), (0.97, 1.01, 0.95)] {
        let band = Vec::from_iter(claims.iter().filter(|claim| (from..to).contains(&claim.0)));
        let there = band.iter().filter(|claim| claim.1).count() as f32 / band.len() as f32;
        assert!(band.len() >= 40 && there >= least_there, "from {from}: {there} of {}", band.len());
    }
}
