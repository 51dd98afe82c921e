//! Taking back the end of a pass, changing or cancelling a tub, and prices and corrections that come late.

mod common;

use common::{Desk, LAYOUT, refused};
use setsort_controller::{ledger::Closing, ledger::Fact, typed, words};
use setsort_proto::*;
use setsort_sim::{Faults, Recipe};

fn six_sets(seed: u64) -> Desk {
    let mut desk = Desk::with_tub(Recipe::clean(6), Faults::USUAL, seed);
    desk.hear(Message::Layout(Layout::plain(12)));
    desk.ask(Act::Start(desk.workshop.weigh()));
    desk
}

fn with_orders() -> Desk {
    let mut desk = Desk::sorting();
    desk.feed(|_, routed| routed);
    desk.ask(Act::EndPass { finish: true });
    desk
}

fn routes(desk: &Desk) -> Vec<Bucket> {
    desk.sent
        .iter()
        .filter_map(|sent| if let Message::Route(route) = sent { Some(route.bucket) } else { None })
        .collect()
}

fn quantity_of(desk: &mut Desk, place: Option<Place>, part: &str, color: i32) -> u32 {
    let Some(Answer::Inventory(_, held)) = desk.ask(Act::Inventory(place)) else { panic!("no list") };
    held.lots.iter().filter(|lot| lot.part == part && lot.color == color).map(|lot| lot.quantity).sum()
}

fn reasons(desk: &mut Desk, question: Act) -> Vec<PieceReason> {
    let Some(Answer::Reasons(reasons)) = desk.ask(question) else { panic!("no reasons") };
    reasons
}

#[test]
fn a_pass_that_is_ended_early_and_reopened_sorts_as_if_it_had_never_ended() {
    for seed in 0..3 {
        let (mut calm, mut hasty) = (six_sets(seed), six_sets(seed));
        hasty.work(hasty.workshop.tub.pieces.len() / 3);
        hasty.ask(Act::EndPass { finish: seed == 0 });
        let status = hasty.status();
        assert!(status.orders.is_some() && status.has_much_to_come() && !hasty.wants_pieces(), "{status:?}");
        hasty.ask(Act::Reopen);
        assert!(refused(hasty.ask(Act::Reopen), "has not ended") && hasty.wants_pieces());
        while hasty.work(1000) {}
        while calm.work(1000) {}
        assert_eq!((routes(&hasty), hasty.status().packed), (routes(&calm), calm.status().packed));
    }
}

#[test]
fn a_pass_can_be_reopened_after_a_restart_but_not_after_its_orders_are_confirmed() {
    let mut desk = six_sets(1);
    desk.work(desk.workshop.tub.pieces.len() / 3);
    desk.ask(Act::EndPass { finish: false });
    desk.restart();
    desk.ask(Act::Reopen);
    desk.restart();
    desk.feed(|_, routed| routed);
    desk.ask(Act::EndPass { finish: false });
    let status = desk.status();
    assert_eq!(
        (status.pass, status.feeds as usize, status.has_much_to_come()),
        (1, desk.workshop.tub.pieces.len(), false)
    );
    desk.work(0);
    assert!(refused(desk.ask(Act::Reopen), "has not ended"));
    while desk.work(1000) {}
    assert_eq!(desk.workshop.score().sets_packed, 6);
}

#[test]
fn a_name_weight_and_cost_can_be_changed_and_the_history_follows() {
    let mut desk = Desk::sorting();
    let edit =
        |name: &str, pieces, cost| Act::Edit(TubEdit { name: Some(name.into()), pieces, cost, clears_cost: false });
    desk.ask(edit("Attic", Some(50_000), Some(12.5)));
    assert!(refused(desk.ask(edit("two\nlines", None, None)), "one line"));
    for _ in 0..2 {
        let status = desk.status();
        assert!(
            status.name == "Attic" && status.cost == Some(12.5) && status.tub_size.abs_diff(50_000) < 5000,
            "{status:?}"
        );
        desk.restart();
    }
    while desk.work(1000) {}
    assert!(refused(desk.ask(edit("Cellar", Some(9), None)), "has counted"));
    desk.ask(edit("Cellar", None, None));
    let summary = |fact: &Fact| match fact {
        Fact::Closed(closing) if let Closing::Summary(summary) = &**closing => Some(summary.clone()),
        _ => None,
    };
    let summary = desk.on_disk.iter().rev().find_map(summary).unwrap();
    assert_eq!((&summary.name[..], summary.cost, summary.sets.len()), ("Cellar", Some(12.5), 3));
}

#[test]
fn a_cancelled_tub_stops_the_feeder_teaches_nothing_and_makes_way_for_the_next() {
    let mut desk = Desk::sorting();
    desk.feed(|_, routed| routed);
    desk.ask(Act::EndPass { finish: true });
    assert!(refused(desk.ask(Act::Cancel), "would be forgotten"));
    desk.ask(Act::Reopen);
    desk.ask(Act::Cancel);
    desk.restart();
    let status = desk.status();
    assert_eq!((status.phase, status.is_cancelled, desk.wants_pieces()), (Phase::Finished, true, false));
    desk.ask(Act::Start(NewTub::default()));
    assert!(!desk.on_disk.iter().any(|fact| matches!(fact, Fact::Closed(_))));
    assert!(desk.controller.ledger().unwrap().start.lessons.found.is_empty() && desk.wants_pieces());
}

#[test]
fn a_weight_that_is_probably_in_grams_is_asked_about() {
    for (text, pieces) in [("7,5", 4950), ("7.5 KG", 4950), ("7500 g", 4950), ("0,500", 330), ("300kg", 198_000)] {
        assert_eq!(typed::pieces_by_weight(text), Ok(pieces), "{text}");
    }
    for (text, question) in
        [("7500", "grams?"), ("7500 kg", "grams?"), ("7,500", "comma"), ("7,500 kg", "comma"), ("7 lb", "kilograms")]
    {
        assert!(typed::pieces_by_weight(text).unwrap_err().contains(question), "{text}");
    }
}

#[test]
fn the_operators_price_plans_the_orders_again_and_a_quote_leaves_them() {
    for restarts in [false, true] {
        let mut desk = with_orders();
        let before = desk.status();
        let [dear, cheap, ..] = &before.orders.as_ref().unwrap().pack[..] else { panic!("too few packs") };
        desk.ask(Act::Quote(vec![(dear.set.set.clone(), 500.0)]));
        assert_eq!((desk.status().orders, desk.status().moment), (before.orders.clone(), before.moment));
        if restarts {
            desk.restart();
        }
        desk.ask(Act::Price(vec![(dear.set.set.clone(), 900.0), (cheap.set.set.clone(), 0.1)]));
        assert!(refused(desk.ask_at(Some(before.moment), Act::Confirm), "moved on"));
        let orders = desk.status().orders.unwrap();
        let pack_of = |pack: &Pack| orders.pack.iter().find(|other| other.set.set == pack.set.set);
        assert!(pack_of(dear).unwrap().set.price == 900.0 && pack_of(cheap).is_none() && orders.feed.is_empty());
    }
}

#[test]
fn any_piece_can_be_corrected_while_orders_are_shown_and_its_sheet_follows() {
    for restarts in [false, true] {
        let mut desk = Desk::sorting();
        let form_drawn_at = desk.status().moment;
        desk.feed(|_, routed| routed);
        desk.ask(Act::EndPass { finish: true });
        if restarts {
            desk.restart();
        }
        let before = desk.status().orders.unwrap().pack.remove(0);
        let first = reasons(&mut desk, Act::PiecesIn(before.from[0].clone(), PieceFilter::All)).remove(0);
        let NamedElement { part, color, .. } = first.taken_for.unwrap();
        let alike = reasons(
            &mut desk,
            Act::PiecesIn(before.from[0].clone(), PieceFilter::Element { part: part.clone(), color }),
        );
        assert_eq!(alike.len() as u32, quantity_of(&mut desk, Some(before.from[0].clone()), &part, color));
        for PieceReason { piece, .. } in &alike {
            desk.ask_at(Some(form_drawn_at), Act::Correct { piece: *piece, part: "m299".into(), color: "47".into() });
        }

        desk.restart();
        let after = desk.status().orders.unwrap().pack.remove(0);
        assert!(after.from == before.from && after.set.gain < before.set.gain, "{after:?}");
        assert!(after.sheet.missing.iter().any(|lot| lot.part == part), "{after:?}");
        assert!(after.sheet.strays.contains(&Lot { part: "m299".into(), color: 47, quantity: alike.len() as u32 }));

        desk.ask(Act::Confirm);
        desk.ask(Act::Start(NewTub::default()));
        let late = Act::Correct { piece: 0, part: "m299".into(), color: "47".into() };
        assert!(refused(desk.ask_at(Some(form_drawn_at), late), "earlier tub"));
    }
}

#[test]
fn a_correction_in_a_later_pass_reaches_the_tubs_own_list() {
    let mut desk = Desk::sorting();
    desk.feed(|serial, routed| if serial % 5 == 0 { LAYOUT.safe } else { routed });
    while desk.status().pass == 1 {
        desk.work(0);
    }
    desk.work(5);
    let PieceReason { piece, taken_for, .. } = reasons(&mut desk, Act::ExplainPieces(1)).remove(0);
    let NamedElement { part, color, .. } = taken_for.unwrap();
    let before = quantity_of(&mut desk, None, &part, color);
    for really in ["m298", "m299"] {
        desk.ask(Act::Correct { piece, part: really.into(), color: "47".into() });
    }
    for _ in 0..2 {
        let counts = [(&part[..], color), ("m298", 47), ("m299", 47)]
            .map(|(part, color)| quantity_of(&mut desk, None, part, color));
        assert_eq!(counts, [before - 1, 0, 1]);
        desk.restart();
    }
}

#[test]
fn a_bucket_can_be_disabled_and_enabled_between_tubs() {
    let mut desk = Desk::sorting();
    desk.ask(Act::Tend(Bucket(2), Chore::Disable));
    while desk.work(1000) {}
    desk.ask(Act::Tend(Bucket(2), Chore::Enable));
    desk.ask(Act::Tend(Bucket(3), Chore::Disable));
    assert!(refused(desk.ask(Act::Tend(LAYOUT.safe, Chore::Disable)), "safe bucket"));
    desk.restart();
    desk.ask(Act::Start(NewTub::default()));
    let disabled = desk.status().places.into_iter().filter(|listed| listed.purpose == Purpose::Disabled);
    assert_eq!(Vec::from_iter(disabled.map(|listed| listed.place)), [Place::Bucket(Bucket(3))]);
}

#[test]
fn the_orders_the_buckets_the_sets_page_and_the_sheet_give_one_completeness() {
    for seed in 0..4 {
        let mut desk = six_sets(seed);
        desk.feed(|_, routed| routed);
        desk.ask(Act::EndPass { finish: true });
        let status = desk.status();
        for pack in &status.orders.as_ref().unwrap().pack {
            let (there, needed) = pack.sheet.with_figures;
            assert_eq!(pack.set.completeness, there as f32 / needed as f32);
            let card = status.places.iter().find(|listed| listed.place == pack.from[0]).unwrap();
            assert_eq!(card.purpose, Purpose::Set(pack.set.clone()));
            let Some(Answer::Evidence(evidence)) = desk.ask(Act::ExplainSet(pack.set.set.clone())) else { panic!() };
            assert_eq!(evidence.sheet, pack.sheet);
        }
    }
}

#[test]
fn one_lost_piece_is_one_however_many_interruptions_there_were() {
    let mut desk = Desk::sorting();
    desk.classify(0, Reading::default());
    for (run, serial) in [(2, 0), (9, 0), (9, 1)] {
        desk.hear(Message::Landed(Landed {
            piece: PieceId { run: RunId(run), serial },
            landing: Landing::InDoubt(None),
        }));
    }
    assert_eq!(
        words::doubts(&desk.status())[..2],
        ["1 piece cannot be accounted for.", "Pieces that the camera never reported may have fallen."]
    );
    desk.ask(Act::EndPass { finish: true });
    for _ in 0..2 {
        let Some(Answer::Inventory(_, tub)) = desk.ask(Act::Inventory(None)) else { panic!("no list") };
        assert_eq!((desk.status().feeds, tub.unnamed), (1, vec![("Not read".to_owned(), 1)]));
        desk.restart();
    }
}

#[test]
fn an_end_is_asked_about_while_it_would_cost_sets_and_seldom_at_the_true_end() {
    let mut asked = [0; 3];
    for seed in 0..20 {
        let mut desk = Desk::with_tub(Recipe::household(6), Faults::USUAL, seed);
        desk.hear(Message::Layout(Layout::plain(12)));
        desk.ask(Act::Start(desk.workshop.weigh()));
        let all = desk.workshop.tub.pieces.len();
        for (times, percent) in asked.iter_mut().zip([30, 70, 100]) {
            for _ in desk.workshop.floor.feeds()..all * percent / 100 {
                let (trip, reading) = desk.workshop.feed().unwrap();
                let bucket = desk.classify(trip, reading).unwrap();
                desk.land(trip, bucket);
            }
            *times += u32::from(desk.status().has_much_to_come());
        }
    }
    assert!(asked[0] == 20 && asked[1] >= 19 && asked[2] <= 3, "{asked:?}");
}
