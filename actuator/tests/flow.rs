//! Scheduling, which is the same on every board.

mod common;

use std::time::Duration;

use common::{BRIDGE, Bench, SAFE, scattered};
use setsort_actuator::Event;
use setsort_proto::{node::Incoming, *};
use setsort_sim::{Blueprint, BoardKind};

fn gated() -> Bench {
    Bench::running(Blueprint::usual(BoardKind::Native, 13))
}

fn belt() -> Bench {
    Bench::running(Blueprint { has_belt: true, ..Blueprint::usual(BoardKind::Native, 13) })
}

#[test]
fn the_feeder_waits_while_a_piece_is_at_the_gate() {
    let mut bench = gated();
    let seen = bench.drop_in_quietly();
    bench.hear(Message::Seen(seen));
    assert!(!bench.rig.machine.feeder_on);
    bench.route(seen, 7);
    bench.finish();
    assert_eq!((bench.fallen(), bench.rig.machine.feeder_on), (vec![Some(7)], true));
}

#[test]
fn a_piece_with_no_good_route_in_time_goes_to_the_safe_bucket() {
    for mut bench in [gated(), belt()] {
        bench.routes.extend([Some(7), None, Some(13)]);
        bench.machine().hopper = 3;
        bench.finish();
        bench.wait(0.2);
        assert_eq!((bench.fallen(), bench.in_doubt()), (vec![Some(7), Some(0), Some(0)], 0));
        assert_eq!((bench.problems("no_route"), bench.problems("bad_route")), (1, 1));
    }
}

#[test]
fn two_pieces_at_the_gate_go_to_the_safe_bucket_even_if_one_was_never_announced() {
    let mut bench = gated();
    bench.pour([4]);
    bench.finish();
    let (_lost, second) = (bench.drop_in_quietly(), bench.drop_in_quietly());
    bench.route(second, 9);
    bench.finish();
    assert_eq!(bench.fallen(), [Some(4), Some(0), Some(0)]);
    // With no time for the lost one, it could as well have gone with the piece before.
    assert_eq!(bench.reported()[1..], [Landing::InDoubt(Some(Bucket(4))), Landing::Inferred(SAFE)]);
    bench.assert_works();
    assert_eq!(bench.problems("doubled_piece"), 1);
}

#[test]
fn a_piece_that_is_heard_of_after_the_gate_opened_for_another_is_in_doubt() {
    let mut bench = gated();
    let (first, second) = (bench.drop_in_quietly(), bench.drop_in_quietly());
    bench.route(first, 5);
    bench.wait(4.0);
    bench.route(second, 9);
    bench.finish();
    assert_eq!(bench.reported(), [Landing::Sensed(Bucket(5)), Landing::InDoubt(Some(Bucket(5)))]);
}

#[test]
fn repeated_messages_act_once_and_a_landing_is_repeated_until_it_is_stored() {
    let mut bench = gated();
    bench.announces = false;
    let seen = bench.drop_in_quietly();
    bench.route(seen, 7);
    bench.finish();
    bench.hear(Message::Seen(seen));
    bench.route(seen, 8);
    bench.wait(2.5);
    assert_eq!(std::mem::take(&mut bench.reports), 3);
    bench.restart_actuator();
    bench.route(seen, 8);
    bench.wait(0.5);
    assert!(std::mem::take(&mut bench.reports) > 0);
    // An actuator that has died also reports a piece that may have fallen meanwhile.
    let unconfirmed = Vec::from_iter(bench.landings.keys().copied());
    assert_eq!(unconfirmed.len(), 2);
    for piece in unconfirmed {
        bench.hear(Message::Stored(Stored { piece, fact: Fact::Landed }));
    }
    bench.wait(20.0);
    assert_eq!((bench.reports, bench.reported()), (0, vec![Landing::Sensed(Bucket(7))]));
}

#[test]
fn after_a_miss_the_gate_is_cleared_over_the_safe_bucket() {
    let mut bench = gated();
    bench.machine().is_jammed = true;
    bench.pour([7]);
    bench.until("it is missed", |bench| bench.in_doubt() == 1);
    bench.machine().is_jammed = false;
    bench.assert_works();
    assert_eq!((bench.fallen()[0], bench.reported()[0]), (Some(0), Landing::InDoubt(Some(Bucket(7)))));
}

#[test]
fn a_piece_fed_while_the_bridge_was_dying_is_cleared_out_and_counted() {
    let mut bench = gated();
    bench.drop_in_quietly();
    bench.hear(Message::Presence(Node::VisionBridge, Presence::Offline));
    bench.hear(Message::Presence(Node::VisionBridge, Presence::Online(RunId(BRIDGE.0 + 1))));
    bench.until("the feeder starts again", |bench| bench.rig.machine.feeder_on);
    assert_eq!(
        (bench.fallen(), Vec::from_iter(bench.landings.values())),
        (vec![Some(0)], vec![&Landing::InDoubt(Some(SAFE))])
    );
}

#[test]
fn without_its_peers_the_feeder_stops_and_the_chute_rests_at_the_safe_bucket() {
    let message = |message| Event::Broker(Incoming::Message(message));
    for loss in [
        message(Message::Presence(Node::VisionBridge, Presence::Offline)),
        message(Message::Presence(Node::Controller, Presence::Offline)),
        message(Message::Presence(Node::Controller, Presence::Online(RunId(77)))),
        Event::Broker(Incoming::Disconnected("gone".into())),
    ] {
        let mut bench = gated();
        bench.pour([7]);
        bench.finish();
        bench.step(loss.clone());
        assert!(!bench.rig.machine.feeder_on, "{loss:?}");
        bench.wait(3.0);
        assert_eq!(bench.rig.machine.bucket_below(), Some(SAFE), "{loss:?}");
    }
}

#[test]
fn a_gated_chute_waits_where_most_pieces_go() {
    let mut bench = gated();
    bench.pour([9, 9, 9, 2, 9, 9, 9, 9, 2, 9, 9, 3]);
    bench.finish();
    bench.wait(3.0);
    assert_eq!(bench.rig.machine.bucket_below(), Some(Bucket(9)));
}

#[test]
fn a_belt_chute_waits_over_the_safe_bucket_and_counts_what_the_camera_missed() {
    let mut bench = belt();
    bench.drop_in_quietly();
    bench.wait(3.0);
    let mut seen = bench.drop_in_quietly();
    seen.piece.serial = 100;
    bench.route(seen, 9);
    bench.wait(12.0);
    assert_eq!((bench.fallen(), bench.rig.machine.bucket_below()), (vec![Some(0), Some(9)], Some(SAFE)));
    assert_eq!(Vec::from_iter(bench.landings.values()), [&Landing::InDoubt(Some(SAFE)), &Landing::Sensed(Bucket(9))]);
}

#[test]
fn pieces_too_close_on_a_belt_go_to_the_safe_bucket_and_never_to_each_others() {
    for gap in [0.05, 0.6, 1.2, 1.8, 2.4, 3.5] {
        let (mut bench, buckets) = (belt(), scattered(13, 20));
        for &bucket in &buckets {
            bench.routes.push_back(Some(bucket));
            bench.machine().drop_in();
            bench.wait(gap);
        }
        bench.finish();
        bench.wait(0.2);
        bench.assert_honest();
        let diverted = bench.fallen().iter().filter(|bucket| **bucket == Some(0)).count();
        assert!(bench.fallen().iter().zip(&buckets).all(|(fell, own)| [Some(0), Some(*own)].contains(fell)), "{gap}");
        // Pieces that fall together are one drop to the sensor, which vouches for only one of them.
        assert!(bench.in_doubt() == 0 || gap < 0.1, "{gap}");
        assert_eq!(bench.in_doubt() + bench.problems("chute_too_slow") as usize, diverted, "{gap}");
        assert!((gap > 0.1 || diverted == 20) && (gap < 2.0 || diverted < 10), "{gap}: {diverted}");
    }
}

#[test]
fn a_chute_that_is_late_on_a_belt_leaves_the_piece_in_doubt() {
    let mut bench = belt();
    bench.machine().slowness = 1.5;
    bench.pour([12]);
    bench.finish();
    assert_eq!((bench.fallen(), bench.reported()), (vec![None], vec![Landing::InDoubt(None)]));
}

#[test]
fn a_piece_that_was_never_announced_and_is_not_seen_to_fall_is_in_doubt() {
    let mut bench = gated();
    bench.pour([SAFE.0]);
    bench.finish();
    bench.machine().is_jammed = true;
    let (_lost, second) = (bench.drop_in_quietly(), bench.drop_in_quietly());
    bench.route(second, 9);
    bench.until("both are reported", |bench| bench.reported().len() == 3);
    assert_eq!(bench.reported()[1..], [Landing::InDoubt(Some(SAFE)); 2]);
}

#[test]
fn all_that_was_behind_a_gate_that_failed_while_open_is_in_doubt() {
    let mut bench = Bench::running(Blueprint { has_sensor: false, ..Blueprint::usual(BoardKind::Native, 13) });
    let (first, second) = (bench.drop_in_quietly(), bench.drop_in_quietly());
    bench.route(second, SAFE.0);
    bench.hear(Message::Seen(first));
    bench.until("the gate opens", |bench| bench.rig.machine.gate_open);
    bench.rig.reset_board();
    bench.until("both are reported", |bench| bench.reported().len() == 2);
    assert_eq!(bench.in_doubt(), 2);
}

#[test]
fn a_belt_warns_once_of_a_bridge_that_went_while_it_fed_even_if_that_stays_away() {
    let mut bench = belt();
    bench.hear(Message::Presence(Node::VisionBridge, Presence::Offline));
    bench.wait(10.0);
    assert_eq!(bench.in_doubt(), 1);
    bench.hear(Message::Presence(Node::VisionBridge, Presence::Online(BRIDGE)));
    bench.wait(10.0);
    assert_eq!(bench.in_doubt(), 1);
}

#[test]
fn what_was_fed_unseen_while_the_actuator_stood_still_is_reported() {
    let mut bench = Bench::running(Blueprint { has_sensor: false, ..Blueprint::usual(BoardKind::SorterV2, 13) });
    bench.drop_in_quietly();
    bench.now += Duration::from_secs(15);
    bench.step(Event::Tick);
    bench.step(Event::Broker(Incoming::Disconnected("lost".into())));
    bench.wait(1.0);
    bench.connect();
    bench.wait(60.0);
    assert_eq!((bench.fallen(), bench.in_doubt()), (vec![Some(0)], 1));
}

#[test]
fn a_repeated_route_for_an_earlier_bridges_piece_with_no_time_is_in_doubt() {
    let mut bench =
        Bench::running(Blueprint { has_belt: true, has_sensor: false, ..Blueprint::usual(BoardKind::Native, 13) });
    let piece = PieceId { run: RunId(BRIDGE.0 + 1), serial: 0 };
    bench.route(Seen { piece, at: None, blur_millis: 0, speed: None }, 4);
    bench.until("it is reported", |bench| bench.landings.contains_key(&piece));
    assert_eq!(bench.landings[&piece].bucket(), None);
}
