//! The controller's state machine on virtual time.

mod common;

use common::{Desk, LAYOUT, answer, piece, refused};
use setsort_proto::*;

#[test]
fn pieces_that_fall_in_the_hold_by_mistake_are_fed_again_and_complete_their_sets() {
    let mut desk = Desk::sorting();
    desk.feed(|serial, routed| if serial % 5 == 0 { LAYOUT.safe } else { routed });
    loop {
        desk.ask(Act::EndPass { finish: false });
        assert!(!desk.wants_pieces());
        let orders = desk.status().orders.unwrap();
        desk.workshop.floor.end_pass(&orders);
        desk.ask(Act::Confirm);
        if desk.status().phase == Phase::Finished {
            break;
        }
        assert!(desk.wants_pieces());
        desk.feed(|_, routed| routed);
    }
    let (status, score) = (desk.status(), desk.workshop.score());
    assert_eq!((status.packed.len(), status.feeds as usize, status.in_doubt), (3, score.feeds, 0));
    assert!(score.tub.iter().all(|set| set.packed.as_ref().unwrap().completeness == 1.0), "{score:?}");
}

#[test]
fn repeated_messages_are_confirmed_again_and_counted_once() {
    let mut desk = Desk::sorting();
    let (_, reading) = desk.workshop.feed().unwrap();
    let bucket = desk.classify(0, reading.clone()).unwrap();
    assert_eq!(desk.classify(0, reading.clone()), None);
    for _ in 0..2 {
        assert_eq!(desk.land(0, bucket), [Message::Stored(Stored { piece: piece(0), fact: Fact::Landed })]);
    }
    assert_eq!(desk.classify(0, reading), None);
    assert_eq!(desk.status().places.iter().map(|place| place.pieces).sum::<u32>(), 1);
}

#[test]
fn a_piece_that_lands_before_it_is_classified_is_recorded_where_it_fell() {
    let mut desk = Desk::sorting();
    desk.land(0, LAYOUT.safe);
    assert_eq!(desk.classify(0, Reading { parts: vec![("m1".into(), 1.0)], ..Reading::default() }), None);
    let pieces = vec![HeldPiece { piece: piece(0), part: Some("m1".into()), color: None, tag: None }];
    assert_eq!(
        desk.ask(Act::Contents),
        Some(Answer::Contents(vec![PlaceContents { place: Place::Bucket(LAYOUT.safe), pieces }]))
    );
}

#[test]
fn unknown_parts_and_foreign_ids_are_counted_and_go_to_the_safe_bucket() {
    let mut desk = Desk::sorting();
    desk.feed(|_, routed| routed);
    let brick = Reading {
        ids: IdSpace::Rebrickable,
        parts: vec![("m1".into(), 1.0)],
        colors: vec![(1, 1.0)],
        ..Reading::default()
    };
    let readings = [
        Reading { parts: vec![("no-such-part".into(), 0.6), ("m1".into(), 0.4)], ..brick.clone() },
        Reading { colors: vec![(4242, 1.0)], ..brick.clone() },
        Reading { ids: IdSpace::BrickLink, ..brick },
    ];
    for (index, reading) in readings.into_iter().enumerate() {
        assert_eq!(desk.classify(100_000 + index, reading), Some(LAYOUT.safe));
    }
    assert_eq!(desk.problems("unknown_part"), 3);
}

#[test]
fn the_end_of_a_pass_waits_for_pieces_on_their_way_and_then_gives_them_up() {
    let mut desk = Desk::sorting();
    desk.classify(0, Reading::default());
    desk.classify(1, Reading::default());
    assert_eq!(desk.ask(Act::EndPass { finish: false }), None);
    assert_eq!(answer(desk.land(0, LAYOUT.safe)), None);
    let repeated = Message::Route(Route {
        seen: Seen { piece: piece(1), at: None, blur_millis: 0, speed: None },
        bucket: LAYOUT.safe,
    });
    assert!(desk.wait(9).contains(&repeated));
    let Some(Answer::Status(status)) = answer(desk.wait(1)) else { panic!("no orders") };
    assert_eq!((status.phase, status.feeds, status.in_doubt), (Phase::AwaitingOperator, 2, 1));
}

#[test]
fn commands_out_of_turn_are_refused_and_a_repeated_one_acts_once() {
    let mut desk = Desk::new();
    assert!(refused(desk.ask(Act::Start(NewTub::default())), "actuator"));
    desk.hear(Message::Layout(LAYOUT));
    assert!(refused(desk.ask(Act::Confirm), "no tub"));
    assert!(refused(desk.ask(Act::Start(NewTub { max_passes: Some(0), ..NewTub::default() })), "one pass"));
    let started = desk.ask(Act::Start(NewTub::default()));
    desk.commands -= 1;
    assert_eq!(desk.ask(Act::Start(NewTub::default())), started);
    assert!(refused(desk.ask(Act::Start(NewTub::default())), "under way"));
    desk.ask(Act::EndPass { finish: false });
    assert!(refused(desk.ask(Act::Start(NewTub::default())), "not been confirmed"));
}

#[test]
fn the_operator_may_finish_rather_than_make_the_pass_ordered() {
    let mut desk = Desk::sorting();
    desk.feed(|serial, routed| if serial % 5 == 0 { LAYOUT.safe } else { routed });
    desk.ask(Act::EndPass { finish: false });
    assert!(desk.status().orders.unwrap().feed.contains(&Place::Bucket(LAYOUT.safe)));
    desk.ask(Act::EndPass { finish: true });
    assert_eq!(desk.status().orders.unwrap().feed, []);
    desk.ask(Act::Confirm);
    assert_eq!(desk.status().phase, Phase::Finished);
}

#[test]
fn a_piece_between_passes_is_in_doubt() {
    let mut desk = Desk::sorting();
    desk.ask(Act::EndPass { finish: false });
    let (_, reading) = desk.workshop.feed().unwrap();
    assert_eq!(desk.classify(0, reading), Some(LAYOUT.safe));
    desk.land(0, LAYOUT.safe);
    assert_eq!((desk.status().in_doubt, desk.problems("piece_outside_pass")), (1, 1));
}

#[test]
fn a_full_bucket_pauses_the_pass_until_it_is_emptied() {
    let mut desk = Desk::new();
    desk.hear(Message::Layout(Layout { capacity: Some(20), ..LAYOUT }));
    desk.ask(Act::Start(desk.workshop.weigh()));
    desk.feed(|_, routed| routed);
    let paused = desk.status();
    assert_eq!((paused.phase, desk.workshop.floor.fullest), (Phase::MakingRoom, 20));
    assert!(refused(desk.ask(Act::EndPass { finish: false }), "not been confirmed"));
    desk.ask(Act::Confirm);
    let resumed = desk.status();
    assert_eq!((resumed.phase, resumed.pass, desk.wants_pieces()), (Phase::Sorting, 1, true));
    assert!(resumed.places.iter().all(|place| matches!(place.place, Place::Shelf(_)) || place.pieces < 20));
}

#[test]
fn a_top_up_pass_ends_by_itself_once_it_has_found_everything() {
    let mut desk = Desk::sorting();
    desk.feed(|_, routed| routed);
    for serial in 100_000..100_060 {
        let bucket = desk.classify(
            serial,
            Reading { parts: vec![("m0".into(), 1.0)], colors: vec![(0, 1.0)], ..Reading::default() },
        );
        desk.land(serial, bucket.map(|_| LAYOUT.safe).unwrap());
    }
    desk.ask(Act::EndPass { finish: false });
    let orders = desk.status().orders.unwrap();
    desk.workshop.floor.end_pass(&orders);
    desk.ask(Act::Confirm);
    // The sixty plain bricks lie at the bottom of the hopper.
    desk.feed(|_, routed| routed);
    let status = desk.status();
    assert!(status.phase == Phase::AwaitingOperator && status.orders.unwrap().hopper_is_bulk);
}
