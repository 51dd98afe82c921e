//! Restarts, a disk that stalls or fails, and an actuator that is swapped.

mod common;

use std::sync::Arc;

use common::{Desk, LAYOUT, answer, piece, refused};
use setsort_catalog::Prices;
use setsort_controller::{Event, ledger::Fact};
use setsort_engine::{Economics, Knowledge};
use setsort_proto::*;
use setsort_sim::{Audit, Faults, Recipe};

/// Over six tubs: the gain, and the pieces fed. `interrupt` is called after every hundred pieces and every change of phase.
fn sort(layout: &Layout, mut interrupt: impl FnMut(&mut Desk)) -> (f32, usize) {
    let mut totals = (0.0, 0);
    for seed in 0..6 {
        let (mut desk, mut audit) = (Desk::with_tub(Recipe::household(8), Faults::USUAL, seed), Audit::default());
        desk.hear(Message::Layout(layout.clone()));
        desk.ask(Act::Start(desk.workshop.weigh()));
        while desk.work(100) {
            interrupt(&mut desk);
            let Some(Answer::Contents(contents)) = desk.ask(Act::Contents) else { panic!("no contents") };
            audit.compare(&desk.workshop.floor.whereabouts(), &contents, |held| Some(held.piece.serial as usize));
        }
        assert_eq!(audit.mismatches(0), 0);
        assert!(layout.capacity.is_none_or(|capacity| desk.workshop.floor.fullest <= capacity as usize));
        let score = desk.workshop.score();
        totals = (totals.0 + score.gain, totals.1 + score.feeds);
    }
    totals
}

#[test]
fn a_tub_with_many_restarts_earns_what_one_without_does() {
    for layout in [Layout::plain(16), Layout { capacity: Some(150), ..Layout::plain(5) }] {
        let (calm, restarted) = (sort(&layout, |_| {}), sort(&layout, Desk::restart));
        assert!(restarted.0 > 0.97 * calm.0 && restarted.1 < calm.1 * 105 / 100, "{restarted:?} against {calm:?}");
    }
}

#[test]
fn a_newer_catalogue_in_mid_tub_harms_nothing() {
    // Every set and part has another position in it.
    let newer = setsort_sim::made_up_catalog(300);
    let prices = newer.prices.iter().map(|&(set, price)| (newer.catalog.set(set).number.clone(), price));
    let catalog = common::reordered(&newer.catalog);
    let prices = Prices::new(
        &catalog,
        prices.filter_map(|(number, price)| Some((catalog.find_set(&number)?, price))).collect::<Vec<_>>(),
    );
    assert_ne!(catalog.fingerprint(), newer.catalog.fingerprint());
    let knowledge = Arc::new(Knowledge::new(catalog, prices, Economics::default(), None));

    let calm = sort(&Layout::plain(12), |_| {});
    let upgraded = sort(&Layout::plain(12), |desk| {
        if desk.workshop.floor.feeds() == 600 {
            desk.restart_with(knowledge.clone(), false);
        }
    });
    assert!(upgraded.0 > 0.97 * calm.0, "{upgraded:?} against {calm:?}");
}

#[test]
fn orders_and_commands_survive_a_restart() {
    let mut desk = Desk::sorting();
    desk.feed(|serial, routed| if serial % 5 == 0 { LAYOUT.safe } else { routed });
    desk.ask(Act::EndPass { finish: false });
    let (end_pass, before) = (desk.commands, desk.status());
    desk.restart();
    assert_eq!(
        (desk.status().orders, desk.status().places, desk.wants_pieces()),
        (before.orders, before.places, false)
    );
    desk.ask(Act::Confirm);
    desk.restart();
    desk.commands = end_pass - 1;
    let Some(Answer::Status(status)) = desk.ask(Act::EndPass { finish: false }) else { panic!("no status") };
    assert_eq!((status.pass, status.phase, desk.wants_pieces()), (2, Phase::Sorting, true));
}

#[test]
fn a_stalled_disk_delays_no_route_and_confirms_nothing() {
    let mut desk = Desk::sorting();
    (desk.stalled, desk.sent) =
        (Some(Vec::new()), vec![Message::Feed(Feed { controller_run: RunId(1), wanted: true })]);
    for _ in 0..10 {
        desk.work(2);
        desk.wait(1);
    }
    let count = |messages: &[Message], topic| messages.iter().filter(|message| message.topic() == topic).count();
    assert_eq!((count(&desk.sent, Topic::Route), count(&desk.sent, Topic::Stored), desk.wants_pieces()), (20, 0, true));
    assert_eq!(desk.ask(Act::EndPass { finish: false }), None, "orders that a restart would forget are not given");
    let released = desk.end_stall();
    assert!(count(released, Topic::Stored) == 40 && answer(released).is_some());
}

#[test]
fn a_full_or_dead_disk_stops_the_feeder_and_says_why() {
    for cause in ["disk is full", "nothing for a minute"] {
        let mut desk = Desk::sorting();
        desk.stalled = Some(Vec::new());
        desk.work(3);
        if cause == "disk is full" {
            desk.step(Event::Disk(Err(cause.into())))
        } else {
            desk.wait(61)
        };
        assert!(!desk.wants_pieces() && desk.fault().unwrap().contains(cause));
        assert!(refused(desk.ask(Act::EndPass { finish: false }), cause));
        desk.end_stall();
        desk.restart();
        assert_eq!((desk.status().feeds, desk.wants_pieces(), desk.fault()), (3, true, None));
    }
}

#[test]
fn after_a_power_cut_the_buckets_in_doubt_are_named() {
    let mut desk = Desk::sorting();
    desk.work(150);
    let on_its_way = (150..).find_map(|serial| {
        let (_, reading) = desk.workshop.feed().unwrap();
        let bucket = desk.classify(serial, reading).filter(|bucket| *bucket != LAYOUT.safe);
        bucket.or_else(|| desk.land(serial, LAYOUT.safe).first().and(None))
    });
    desk.restart_with(desk.workshop.knowledge.clone(), true);
    let status = desk.status();
    assert_eq!(
        (status.lost_power, status.doubtful_places),
        (true, [on_its_way.unwrap(), LAYOUT.safe].map(Place::Bucket).into())
    );
    assert!(
        desk.sent
            .iter()
            .rev()
            .take(6)
            .any(|message| matches!(message, Message::Route(route) if Some(route.bucket) == on_its_way))
    );
}

#[test]
fn a_piece_of_the_last_tub_is_not_counted_in_the_next() {
    let mut desk = Desk::sorting();
    while desk.work(1000) {}
    let last = desk.workshop.floor.feeds() - 1;
    desk.ask(Act::Start(NewTub::default()));
    desk.restart();
    assert_eq!(
        desk.land(last, Bucket(1)),
        [Message::Stored(Stored { piece: piece(last), fact: setsort_proto::Fact::Landed })]
    );
    assert_eq!(desk.status().feeds, 0);
}

#[test]
fn finished_tubs_teach_the_next_even_across_a_restart() {
    let mut desk = Desk::sorting();
    while desk.work(1000) {}
    desk.restart();
    desk.ask(Act::Start(NewTub::default()));
    let start =
        desk.on_disk.iter().rev().find_map(|fact| if let Fact::TubStarted(start) = fact { Some(start) } else { None });
    let (found, catalog) = (&start.unwrap().lessons.found, &desk.workshop.knowledge.catalog);
    let was_held = |set| catalog.identical_to(set).chain([set]).any(|twin| desk.workshop.tub.holds(catalog, twin));
    assert!(found.len() == 3 && found.iter().all(|set| was_held(catalog.find_set(set).unwrap())), "{found:?}");
}

#[test]
fn the_tub_goes_on_with_other_buckets_unless_that_would_strand_pieces() {
    let mut desk = Desk::sorting();
    desk.work(150);
    let is_set = |place: &&PlaceStatus| matches!(place.purpose, Purpose::Set(_)) && place.pieces > 0;
    let Place::Bucket(of_a_set) = desk.status().places.iter().find(is_set).unwrap().place else {
        panic!("it is a bucket")
    };
    for (layout, cause) in
        [(Layout::plain(5), "bucket 7 holds pieces"), (Layout { safe: of_a_set, ..LAYOUT }, "sorted pieces")]
    {
        desk.hear(Message::Layout(layout));
        assert!(!desk.wants_pieces() && desk.fault().unwrap().contains(cause), "{:?}", desk.fault());
    }
    desk.hear(Message::Layout(Layout { safe: Bucket(11), ..Layout::plain(12) }));
    assert_eq!((desk.wants_pieces(), desk.fault(), desk.status().places.len()), (true, None, 12));
    while desk.work(1000) {}
    assert!(desk.workshop.score().tub.iter().all(|set| set.packed.as_ref().unwrap().completeness == 1.0));
}

#[test]
fn no_act_is_answered_or_shown_before_it_is_on_disk_and_none_holds_the_feeder_for_that() {
    let set = |desk: &mut Desk| desk.status().likely_sets[0].set.clone();
    let acts: [fn(String) -> Act; 7] = [
        |set| Act::Judge(set, Verdict::Pin),
        |set| Act::Judge(set, Verdict::Ban),
        |set| Act::Price(vec![(set, 5.0)]),
        |_| Act::Correct { piece: 0, part: "m1".into(), color: "1".into() },
        |_| Act::Swept(3),
        |_| Act::Edit(TubEdit::default()),
        |_| Act::Pause(true),
    ];
    for act in acts {
        let mut desk = Desk::sorting();
        desk.work(150);
        let act = act(set(&mut desk));
        desk.stalled = Some(Vec::new());
        assert_eq!((desk.ask(act.clone()), desk.ask(Act::Status)), (None, None), "{act:?}");
        assert!(desk.controller.snapshot(desk.now).is_none());
        assert_eq!(desk.wants_pieces(), act != Act::Pause(true));
        assert!(
            matches!(answer(desk.end_stall()), Some(Answer::Status(_))) && desk.controller.snapshot(desk.now).is_some()
        );
    }
}

#[test]
fn an_act_that_the_disk_then_fails_to_take_is_not_called_refused() {
    let mut desk = Desk::sorting();
    desk.stalled = Some(Vec::new());
    desk.ask(Act::EndPass { finish: false });
    assert_eq!(answer(desk.step(Event::Disk(Err("it is full".into())))), Some(Answer::Unsaved("it is full".into())));
    let has_orders = |messages: &[Message]| messages.iter().any(|message| message.topic() == Topic::Orders);
    assert!(!has_orders(&desk.sent) && has_orders(desk.end_stall()));
}

#[test]
fn a_controller_with_no_tub_under_way_leaves_the_nodes_the_facts_that_may_be_anothers() {
    let mut finished = Desk::sorting();
    while finished.work(1000) {}
    finished.restart();
    for (mut desk, confirms_first_piece) in [(Desk::new(), false), (finished, true)] {
        let confirms =
            |desk: &mut Desk, serial| desk.land(serial, Bucket(1)).iter().any(|m| m.topic() == Topic::Stored);
        desk.hear(Message::Layout(LAYOUT));
        desk.step(Event::Broker(node::Incoming::Connected));
        assert_eq!([confirms(&mut desk, 0), confirms(&mut desk, 9000)], [confirms_first_piece, false]);
        desk.wait(60);
        assert_eq!([confirms(&mut desk, 9000), confirms(&mut desk, 9001)], [false, true]);
        desk.ask(Act::Start(NewTub::default()));
        assert!(confirms(&mut desk, 9000) && desk.status().feeds == 0);
    }
}

#[test]
fn the_history_keeps_a_fault_by_its_kind_and_not_by_its_words() {
    let mut desk = Desk::sorting();
    for trouble in [
        Trouble::new(TroubleKind::OperatorStop { is_saved: true }, "halted", None),
        Trouble::new(TroubleKind::Chute, "a message from the operator; was garbled", Some("mend it")),
    ] {
        let health = Health { fault: Some(trouble.to_string()), ..Health::default() };
        desk.hear(Message::Trouble(Node::Actuator, trouble));
        desk.hear(Message::Health(Node::Actuator, health));
    }
    let faults = &desk.controller.ledger().unwrap().tallies.faults;
    assert_eq!(*faults, [("actuator: a message from the operator; was garbled".to_owned(), 1)]);
}
