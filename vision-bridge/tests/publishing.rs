use std::time::Duration;

use setsort_proto::{node::Incoming, *};
use setsort_vision_bridge::{Bridge, Event};

const RUN: RunId = RunId(1);
const BRICK: &str = r#"{"parts":[["3001",0.75],[3002,0.25]],"colors":[["4",1]],"camera":"top"}"#;

fn step(bridge: &mut Bridge, millis: u64, event: Event) -> Vec<Message> {
    let mut messages = bridge.step(Duration::from_millis(millis), event);
    messages.retain(|message| !matches!(message, Message::ClockPing(_)));
    messages
}

fn read(bridge: &mut Bridge, millis: u64, line: &str) -> Classified {
    match &step(bridge, millis, Event::Line(line.into()))[..] {
        [Message::Seen(seen), Message::Classified(classified)] if *seen == classified.seen => classified.clone(),
        other => panic!("{other:?}"),
    }
}

fn hear(bridge: &mut Bridge, millis: u64, message: Message) {
    step(bridge, millis, Event::Broker(Incoming::Message(message)));
}

#[test]
fn each_line_is_announced_and_then_classified_under_the_next_id() {
    let mut bridge = Bridge::new(RUN, Vec::new());
    let first = read(&mut bridge, 0, BRICK);
    assert_eq!(step(&mut bridge, 0, Event::Line(" \r\n".into())), []);
    assert_eq!(
        [first.seen.piece, read(&mut bridge, 0, BRICK).seen.piece],
        [0, 1].map(|serial| PieceId { run: RUN, serial })
    );
    assert_eq!(first.reading.parts, [("3001".to_owned(), 0.75), ("3002".to_owned(), 0.25)]);
    assert_eq!(first.reading.colors, [(4, 1.0)]);
}

#[test]
fn a_bad_line_is_counted_and_its_piece_goes_on_unread() {
    let mut bridge = Bridge::new(RUN, Vec::new());
    let lines =
        ["{", "[[],[]]", r#"{"parts":[["3001",93]],"colors":[]}"#, r#"{"parts":[],"colors":[["red",0.5],[4,0.5]]}"#];
    for line in lines {
        assert_eq!(read(&mut bridge, 0, line).reading, Reading::default(), "{line}");
    }
    let health = Health { fault: None, halt: None, problems: [("malformed_line".to_owned(), 4)].into() };
    assert_eq!(step(&mut bridge, 0, Event::Tick), [Message::Health(Node::VisionBridge, health)]);
}

#[test]
fn a_piece_is_repeated_until_it_is_stored() {
    let mut bridge = Bridge::new(RUN, Vec::new());
    step(&mut bridge, 0, Event::Tick);
    let piece = read(&mut bridge, 0, BRICK);
    assert_eq!(step(&mut bridge, 900, Event::Tick), []);
    assert_eq!(step(&mut bridge, 1000, Event::Tick), [Message::Classified(piece.clone())]);
    hear(&mut bridge, 1100, Message::Stored(Stored { piece: piece.seen.piece, fact: Fact::Classified }));
    assert_eq!(step(&mut bridge, 5000, Event::Tick), []);
}

#[test]
fn pieces_are_stamped_in_rig_time_by_the_quickest_ping() {
    let (mut bridge, actuator_run) = (Bridge::new(RUN, Vec::new()), RunId(2));
    assert_eq!(read(&mut bridge, 0, BRICK).seen.at, None);
    // The actuator's clock is 60 s ahead. The second ping was held up.
    for (sent, answered, heard) in [(100, 60_101, 102), (200, 60_279, 280)] {
        let ping = ClockPing { asker: RUN, asker_micros: sent * 1000 };
        hear(
            &mut bridge,
            heard,
            Message::ClockPong(ClockPong { ping, now: RigTime { actuator_run, micros: answered * 1000 } }),
        );
    }
    assert_eq!(read(&mut bridge, 500, BRICK).seen.at, Some(RigTime { actuator_run, micros: 60_501_000 }));

    hear(&mut bridge, 600, Message::Presence(Node::Actuator, Presence::Online(RunId(3))));
    assert!(bridge.awaits_clock(), "a restarted actuator has a new clock");
    assert_eq!(read(&mut bridge, 700, BRICK).seen.at.unwrap().actuator_run, actuator_run);
}
