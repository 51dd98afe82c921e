//! The actuator and the real board logic, joined by a wire that can fail, on virtual time.

use std::{collections::VecDeque, time::Duration};

use setsort_actuator::{Actuator, Chute, Event, Output};
use setsort_firmware::{Board, Hardware};
use setsort_proto::{node::Incoming, serial::Position, *};

const RUN: RunId = RunId(1);
const CONTROLLER: RunId = RunId(2);
const SAFE: u16 = 2;
const TRAVEL_MILLIS: u64 = 300;

#[derive(Default)]
struct Machine {
    millis: u64,
    position: Position,
    arrives_at: u64,
    feeder_on: bool,
    at_gate: u32,
    dropped: bool,
    /// The bucket of each piece that fell.
    fallen: Vec<u16>,
}

impl Hardware for Machine {
    fn start_move(&mut self, to: Position) {
        (self.position, self.arrives_at) = (to, self.millis + TRAVEL_MILLIS);
    }

    fn resting_position(&mut self) -> Option<Position> {
        (self.millis >= self.arrives_at).then_some(self.position)
    }

    fn set_gate(&mut self, open: bool) {
        if open && self.at_gate > 0 {
            assert!(self.millis >= self.arrives_at, "the gate opened under a moving chute");
            (self.at_gate, self.dropped) = (self.at_gate - 1, true);
            self.fallen.push((self.position.0 / Chute::default().steps_between_buckets) as u16);
        }
    }

    fn take_drop(&mut self) -> bool {
        std::mem::take(&mut self.dropped)
    }

    fn set_feeder(&mut self, on: bool) {
        self.feeder_on = on;
    }
}

struct Bench {
    actuator: Actuator,
    board: Board,
    machine: Machine,
    /// How many of the next frames to garble, each way.
    garble_requests: u32,
    garble_reports: u32,
    published: Vec<Message>,
}

impl Bench {
    fn running() -> Self {
        let mut bench = Self {
            actuator: Actuator::new(RUN, Chute { safe_bucket: SAFE, ..Chute::default() }),
            board: Board::default(),
            machine: Machine::default(),
            garble_requests: 0,
            garble_reports: 0,
            published: Vec::new(),
        };
        bench.step(Event::Broker(Incoming::Connected));
        bench.hear(Message::Presence(Node::VisionBridge, Presence::Online(RunId(3))));
        bench.hear(Message::Presence(Node::Controller, Presence::Online(CONTROLLER)));
        bench.hear(Message::Feed(Feed { controller_run: CONTROLLER, wanted: true }));
        bench.wait(500);
        assert!(bench.machine.feeder_on);
        bench
    }

    fn step(&mut self, event: Event) {
        let mut events = VecDeque::from([event]);
        while let Some(event) = events.pop_front() {
            let event = if let Event::FromBoard(bytes) = event {
                Event::FromBoard(garble(bytes, &mut self.garble_reports))
            } else {
                event
            };
            for output in self.actuator.step(Duration::from_millis(self.machine.millis), event) {
                match output {
                    Output::Publish(message) => self.published.push(message),
                    Output::ToBoard(frame) => {
                        for byte in garble(frame.bytes().to_vec(), &mut self.garble_requests) {
                            let report = self.board.receive(self.machine.millis, byte, &mut self.machine);
                            events.extend(report.map(|frame| Event::FromBoard(frame.bytes().to_vec())));
                        }
                    }
                }
            }
        }
    }

    fn hear(&mut self, message: Message) {
        self.step(Event::Broker(Incoming::Message(message)));
    }

    fn wait(&mut self, millis: u64) {
        for _ in 0..millis / 10 {
            self.machine.millis += 10;
            if let Some(frame) = self.board.tick(self.machine.millis, &mut self.machine) {
                self.step(Event::FromBoard(frame.bytes().to_vec()));
            }
            self.step(Event::Tick);
        }
    }

    /// A piece reaches the gate, and nobody has been told yet.
    fn arrive(&mut self, serial: u64) -> Seen {
        self.machine.at_gate += 1;
        let at = RigTime::new(RUN, Duration::from_millis(self.machine.millis));
        Seen { piece: PieceId { run: RunId(3), serial }, at: Some(at) }
    }

    fn route(&mut self, seen: Seen, bucket: u16) {
        self.hear(Message::Route(Route { seen, bucket: Bucket(bucket) }));
    }

    fn reports(&self) -> impl Iterator<Item = (u64, Option<u16>)> {
        self.published.iter().filter_map(|message| match message {
            Message::Landed(landed) => Some((landed.piece.serial, landed.landing.bucket().map(|bucket| bucket.0))),
            _ => None,
        })
    }

    /// Each piece's serial and bucket, without the repeats.
    fn landings(&self) -> Vec<(u64, Option<u16>)> {
        std::collections::BTreeSet::from_iter(self.reports()).into_iter().collect()
    }

    fn health(&self) -> Health {
        let health =
            |message: &Message| if let Message::Health(_, health) = message { Some(health.clone()) } else { None };
        self.published.iter().rev().find_map(health).unwrap()
    }
}

fn garble(mut bytes: Vec<u8>, left: &mut u32) -> Vec<u8> {
    if *left > 0 {
        *left -= 1;
        bytes[2] ^= 0x40;
    }
    bytes
}

#[test]
fn the_feeder_waits_while_a_piece_is_at_the_gate() {
    let mut bench = Bench::running();
    let seen = bench.arrive(0);
    bench.hear(Message::Seen(seen));
    assert!(!bench.machine.feeder_on);
    bench.route(seen, 7);
    bench.wait(400);
    assert_eq!((bench.landings(), &bench.machine.fallen[..]), (vec![(0, Some(7))], &[7][..]));
    assert!(bench.machine.feeder_on);
}

#[test]
fn a_piece_with_no_route_in_time_goes_to_the_safe_bucket() {
    let mut bench = Bench::running();
    let (unanswered, late) = (bench.arrive(0), bench.arrive(1));
    bench.hear(Message::Seen(unanswered));
    bench.wait(3100);
    bench.route(late, 7);
    bench.wait(1000);
    assert_eq!(bench.landings(), [(0, Some(SAFE)), (1, Some(SAFE))]);
    assert_eq!((&bench.machine.fallen[..], bench.health().problems["no_route"]), (&[SAFE; 2][..], 2));
}

#[test]
fn a_route_to_a_bucket_that_is_not_there_goes_to_the_safe_bucket() {
    let mut bench = Bench::running();
    let seen = bench.arrive(0);
    bench.route(seen, 16);
    bench.wait(400);
    assert_eq!((bench.landings(), bench.health().problems["bad_route"]), (vec![(0, Some(SAFE))], 1));
}

#[test]
fn repeated_and_overtaking_messages_release_each_piece_once_and_in_order() {
    let mut bench = Bench::running();
    let (first, second) = (bench.arrive(0), bench.arrive(1));
    bench.hear(Message::Seen(second));
    bench.hear(Message::Seen(first));
    bench.route(second, 9);
    bench.route(first, 5);
    bench.wait(1000);
    bench.arrive(2);
    bench.route(first, 5);
    bench.hear(Message::Seen(second));
    bench.wait(5000);
    assert_eq!((bench.landings(), &bench.machine.fallen[..]), (vec![(0, Some(5)), (1, Some(9))], &[5, 9][..]));
}

#[test]
fn garbled_frames_are_counted_and_the_gate_still_opens_once() {
    let mut bench = Bench::running();
    let (seen, _behind) = (bench.arrive(0), bench.arrive(1));
    (bench.garble_requests, bench.garble_reports) = (1, 4);
    bench.route(seen, 7);
    bench.wait(1000);
    assert_eq!((bench.landings(), &bench.machine.fallen[..]), (vec![(0, Some(7))], &[7][..]));
    assert_eq!(bench.health().problems["garbled_frame"], 4);
}

#[test]
fn an_order_that_never_gets_through_expires_and_the_piece_goes_to_the_safe_bucket() {
    let mut bench = Bench::running();
    let seen = bench.arrive(0);
    bench.garble_requests = 25;
    bench.route(seen, 7);
    bench.wait(2000);
    assert_eq!(bench.health().fault.as_deref(), Some("the board does not answer"));
    assert!(!bench.machine.feeder_on, "the board's watchdog stops the feeder");
    bench.wait(1500);
    assert_eq!((bench.landings(), bench.health().fault), (vec![(0, Some(SAFE))], None));
    assert!(bench.machine.feeder_on);
}

#[test]
fn a_board_reset_leaves_its_piece_in_doubt_and_the_rig_goes_on() {
    let mut bench = Bench::running();
    let first = bench.arrive(0);
    bench.route(first, 7);
    (bench.board, bench.machine.at_gate) = (Board::default(), 0);
    bench.wait(1000);
    let second = bench.arrive(1);
    bench.route(second, 4);
    bench.wait(400);
    assert_eq!(bench.landings(), [(0, None), (1, Some(4))]);
}

#[test]
fn a_piece_that_never_falls_or_predates_the_actuator_is_in_doubt() {
    let mut bench = Bench::running();
    let phantom = bench.arrive(0);
    bench.machine.at_gate = 0;
    bench.route(phantom, 7);
    bench.wait(1500);
    let earlier = Seen { at: Some(RigTime { actuator_run: RunId(99), micros: 0 }), ..bench.arrive(1) };
    bench.route(earlier, 7);
    bench.wait(400);
    assert_eq!((bench.landings(), &bench.machine.fallen[..]), (vec![(0, None), (1, None)], &[SAFE][..]));
}

#[test]
fn a_landing_is_repeated_until_it_is_stored() {
    let mut bench = Bench::running();
    let seen = bench.arrive(0);
    bench.route(seen, 7);
    bench.wait(2500);
    bench.hear(Message::Stored(Stored { piece: seen.piece, fact: Fact::Landed }));
    bench.wait(3000);
    assert_eq!(bench.reports().count(), 3);
}

#[test]
fn without_its_peers_the_feeder_stops_and_the_chute_rests_at_the_safe_bucket() {
    let message = |message| Event::Broker(Incoming::Message(message));
    let losses = [
        message(Message::Presence(Node::VisionBridge, Presence::Offline)),
        message(Message::Presence(Node::Controller, Presence::Offline)),
        message(Message::Presence(Node::Controller, Presence::Online(RunId(77)))),
        Event::Broker(Incoming::Disconnected("gone".into())),
        Event::Stop,
    ];
    for loss in losses {
        let mut bench = Bench::running();
        let seen = bench.arrive(0);
        bench.route(seen, 7);
        bench.wait(400);
        bench.step(loss.clone());
        assert!(!bench.machine.feeder_on, "{loss:?}");
        assert_eq!(bench.machine.position, Chute::default().position(Bucket(SAFE)), "{loss:?}");
    }
}
