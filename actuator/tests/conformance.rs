//! What every board and its driver must do. Each test runs on all three, with real travel times.

mod common;

use common::{Bench, SAFE, each_board, scattered};
use setsort_actuator::Event;
use setsort_proto::*;
use setsort_sim::{Blueprint, BoardKind, Shape};

fn every_build() -> impl Iterator<Item = Blueprint> {
    let shapes = |board| match board {
        BoardKind::Native => vec![Shape::Linear, Shape::Rotary, Shape::Turntable, Shape::Servo],
        BoardKind::SorterV2 => vec![Shape::Rotary],
        BoardKind::Grbl => vec![Shape::Linear, Shape::Rotary, Shape::Turntable],
    };
    let builds = each_board()
        .flat_map(move |usual| shapes(usual.board).into_iter().map(move |shape| Blueprint { shape, ..usual }));
    builds
        .flat_map(|build| [(1, true), (3, false)].map(|(layers, has_sensor)| Blueprint { layers, has_sensor, ..build }))
}

fn gated_and_belt() -> impl Iterator<Item = Blueprint> {
    each_board().flat_map(|usual| [false, true].map(|has_belt| Blueprint { has_belt, ..usual }))
}

fn await_long_move(bench: &mut Bench) {
    bench.pour([12]);
    let start = bench.machine().position;
    bench.until("the chute is on its way", |bench| (bench.rig.machine.position - start).abs() > 15.0);
}

#[test]
fn every_piece_reaches_its_bucket_on_every_kind_of_chute() {
    for blueprint in every_build().flat_map(|build| [false, true].map(|has_belt| Blueprint { has_belt, ..build })) {
        let (mut bench, buckets) = (Bench::running(blueprint), scattered(13, 24));
        bench.pour(buckets.clone());
        bench.finish();
        assert_eq!(bench.fallen(), Vec::from_iter(buckets.iter().copied().map(Some)));
        let landing = if blueprint.has_sensor { Landing::Sensed } else { Landing::Inferred };
        assert_eq!(
            Vec::from_iter(bench.landings.values().copied()),
            Vec::from_iter(buckets.into_iter().map(Bucket).map(landing))
        );
        assert_eq!((&bench.faults, &bench.health.problems, bench.rig.machine.crashes), (&vec![], &[].into(), 0));
    }
}

#[test]
fn home_is_the_same_from_anywhere_even_deep_inside_the_switch() {
    for (blueprint, start) in each_board().flat_map(|usual| [-28.0, -0.5, 340.0].map(|start| (usual, start))) {
        let mut bench = Bench::new(blueprint);
        bench.machine().position = start;
        bench.started().assert_works();
    }
}

#[test]
fn a_home_switch_that_never_comes_stops_the_rig_for_the_operator() {
    for blueprint in each_board() {
        let mut bench = Bench::new(blueprint);
        bench.machine().home_switch_broken = true;
        bench.connect();
        bench.await_fault("never reached its home switch");
        bench.machine().home_switch_broken = false;
        bench.wait(60.0);
        assert!(bench.health.halt.is_some() && !bench.rig.machine.feeder_on && !bench.rig.machine.motor_powered);
        bench.resume();
        bench.assert_works();
    }
}

#[test]
fn a_slow_move_raises_no_alarm() {
    for blueprint in each_board() {
        let mut bench = Bench::running(blueprint);
        bench.machine().slowness = 6.0;
        bench.pour([12, 1, 11]);
        bench.finish();
        assert_eq!((bench.fallen(), bench.in_doubt(), &bench.faults), (vec![Some(12), Some(1), Some(11)], 0, &vec![]));
    }
}

#[test]
fn a_stall_stops_the_feeder_and_the_chute_homes_and_goes_on() {
    for blueprint in gated_and_belt() {
        let mut bench = Bench::running(blueprint);
        await_long_move(&mut bench);
        bench.machine().stalls = 1;
        bench.await_fault("stall");
        assert!(!bench.rig.machine.feeder_on && bench.health.halt.is_none());
        bench.assert_works();
        assert!(blueprint.has_belt || bench.reported()[0] == Landing::Sensed(SAFE));
    }
}

#[test]
fn a_chute_that_keeps_stalling_waits_for_the_operator() {
    for blueprint in each_board() {
        let mut bench = Bench::running(blueprint);
        await_long_move(&mut bench);
        bench.machine().stalls = 1000;
        bench.until("it waits for the operator", |bench| bench.health.halt.is_some());
        bench.wait(60.0);
        assert!(bench.rig.machine.stalls >= 997 && !bench.rig.machine.motor_powered && !bench.rig.machine.feeder_on);
        bench.machine().stalls = 0;
        bench.resume();
        bench.assert_works();
    }
}

#[test]
fn a_jam_is_named_and_its_pieces_are_in_doubt() {
    for blueprint in gated_and_belt() {
        let mut bench = Bench::running(blueprint);
        bench.machine().is_jammed = true;
        bench.pour([5, 6]);
        bench.await_fault("jam");
        bench.pour([7]);
        bench.wait(60.0);
        assert_eq!((bench.rig.machine.hopper, bench.in_doubt()), (1, 2));
        bench.machine().clear_jam();
        bench.resume();
        bench.assert_works();
        assert_eq!(bench.fallen()[..3], [None, None, Some(7)]);
    }
}

#[test]
fn a_reset_or_a_lost_cable_at_any_moment_is_named_and_recovered_from() {
    type Mishap = fn(&mut Bench);
    let mishaps: [(&str, Mishap); 3] = [
        ("restarted", |bench| bench.rig.reset_board()),
        ("does not answer", |bench| {
            bench.rig.is_cut_off = true;
            bench.wait(4.0);
            bench.rig.is_cut_off = false;
        }),
        ("unplugged", |bench| {
            bench.rig.reset_board();
            bench.step(Event::PortFailed(setsort_proto::Trouble::new(
                setsort_proto::TroubleKind::Chute,
                "unplugged",
                None,
            )));
            bench.wait(3.0);
            bench.step(Event::PortOpened);
        }),
    ];
    for blueprint in
        gated_and_belt().flat_map(|build| [true, false].map(|has_sensor| Blueprint { has_sensor, ..build }))
    {
        for (named, mishap) in mishaps {
            for moment in 0..8 {
                let mut bench = Bench::running(blueprint);
                bench.pour([8, 2, 11]);
                bench.wait(if blueprint.has_belt { 7.0 } else { 1.0 } + 0.43 * moment as f32);
                mishap(&mut bench);
                bench.assert_works();
                assert!(bench.faults.iter().any(|fault| fault.contains(named)), "{moment}: {:?}", bench.faults);
                assert!(bench.in_doubt() <= if blueprint.has_belt { 3 } else { 1 }, "{moment}: {:?}", bench.landings);
            }
        }
    }
}

#[test]
fn a_noisy_line_never_misplaces_a_piece() {
    for blueprint in each_board().flat_map(|usual| [true, false].map(|has_sensor| Blueprint { has_sensor, ..usual })) {
        let noise = |period: usize| {
            let mut count = 0;
            Box::new(move |mut bytes: Vec<u8>| {
                for byte in &mut bytes {
                    count += 1;
                    *byte ^= u8::from(count % period == 0) << (count / period % 3);
                }
                bytes
            })
        };
        let mut bench = Bench::running(blueprint);
        (bench.tamper_to_board, bench.tamper_to_host) = (noise(397), noise(1009));
        bench.pour(scattered(13, 60));
        while bench.rig.machine.hopper > 0 {
            bench.wait(1.0);
            bench.health.halt.is_some().then(|| bench.resume());
        }
        (bench.tamper_to_board, bench.tamper_to_host) = (Box::new(|bytes| bytes), Box::new(|bytes| bytes));
        bench.wait(20.0);
        bench.health.halt.is_some().then(|| bench.resume());
        bench.assert_works();
        assert!(bench.problems("garbled_frame") > 0);
        // Only Grbl has no checksum, so only there does noise stop the chute.
        assert!(blueprint.board == BoardKind::Grbl || bench.in_doubt() <= 1, "{:?}", bench.faults);
    }
}

#[test]
fn the_emergency_stop_halts_a_move_and_only_the_operator_clears_it() {
    for blueprint in gated_and_belt() {
        let mut bench = Bench::running(blueprint);
        await_long_move(&mut bench);
        bench.hear(Message::Interlock(Interlock::Stop(HaltId(7))));
        let stopped_at = bench.machine().position;
        bench.hear(Message::Interlock(Interlock::Resume(HaltId(6))));
        bench.wait(30.0);
        bench.restart_actuator();
        bench.wait(30.0);
        let machine = &bench.rig.machine;
        assert_eq!((machine.position, machine.feeder_on, machine.motor_powered), (stopped_at, false, false));
        bench.await_fault("emergency stop");

        bench.resume();
        bench.hear(Message::Interlock(Interlock::Stop(HaltId(7))));
        bench.assert_works();
    }
}

#[test]
fn the_stop_button_latches() {
    for blueprint in each_board() {
        let mut bench = Bench::running(blueprint);
        await_long_move(&mut bench);
        bench.machine().stop_pressed = true;
        bench.await_fault("emergency stop");
        bench.resume();
        bench.wait(5.0);
        bench.machine().stop_pressed = false;
        let stopped_at = bench.machine().position;
        bench.wait(30.0);
        assert!(
            bench.health.halt.is_some() && !bench.rig.machine.feeder_on && bench.rig.machine.position == stopped_at
        );
        bench.resume();
        bench.assert_works();
    }
}

#[test]
fn an_orderly_exit_sees_the_last_piece_off_and_leaves_the_motors_safe() {
    for blueprint in gated_and_belt() {
        let mut bench = Bench::running(Blueprint { layers: 3, ..blueprint });
        await_long_move(&mut bench);
        bench.step(Event::Stop);
        bench.until("it has stopped", |bench| bench.actuator.has_stopped(bench.now));
        let machine = &bench.rig.machine;
        assert_eq!(
            (machine.feeder_on, machine.gate_open, machine.motor_powered, machine.servos_powered),
            (false, false, false, 0)
        );
        assert_eq!((machine.bucket_below(), bench.reported()), (Some(SAFE), vec![Landing::Sensed(Bucket(12))]));
    }
}

#[test]
fn when_the_host_dies_everything_stops_by_itself_and_a_new_one_takes_over() {
    for (blueprint, moment) in each_board().flat_map(|usual| (0..12).map(move |moment| (usual, moment))) {
        // Sorter V2's digital outputs cannot end by themselves. Its steppers and servos can.
        let settings = format!("[actuator]\n{blueprint}")
            .replace("{ output = 0 }", "{ stepper = \"distribution_aux_1\", speed = 500 }")
            .replace("{ output = 1 }", "{ servo = 15, open = 10, shut = 85 }");
        let mut bench = Bench::with_settings(blueprint, settings).started();
        bench.pour([8]);
        bench.wait(0.37 * moment as f32);
        bench.host_is_dead = true;
        bench.wait(4.0);
        let (machine, position) = (&bench.rig.machine, bench.rig.machine.position);
        assert!(!machine.feeder_on && (blueprint.board == BoardKind::SorterV2 || !machine.gate_open), "{moment}");
        assert!(blueprint.board != BoardKind::SorterV2 || machine.servos_powered == 0, "{moment}");
        bench.wait(4.0);
        assert_eq!(bench.rig.machine.position, position);

        let unreported = (bench.rig.machine.hopper == 0).then(|| bench.seen_now(0));
        bench.restart_actuator();
        unreported.filter(|_| bench.reported().is_empty()).into_iter().for_each(|seen| bench.route(seen, 8));
        bench.assert_works();
    }
}
