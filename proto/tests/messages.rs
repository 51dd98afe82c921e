use proptest::{prelude::*, test_runner::RngSeed};
use setsort_proto::*;

const PIECE: PieceId = PieceId { run: RunId(7), serial: 300 };
const SEEN: Seen =
    Seen { piece: PIECE, at: Some(RigTime { actuator_run: RunId(9), micros: 1 }), blur_millis: 0, speed: None };
const ONE: [u8; 4] = [0, 0, 0x80, 0x3F];
const TWO: [u8; 4] = [0, 0, 0, 0x40];
const COMMAND: CommandId = CommandId { sender: RunId(5), serial: 2 };

fn classified(probability: f32) -> Message {
    let reading = Reading {
        ids: IdSpace::Rebrickable,
        parts: vec![("3001".into(), probability)],
        colors: vec![(4, 1.0)],
        ..Reading::default()
    };
    Message::Classified(Classified { seen: SEEN, reading, tag: Some(6) })
}

#[test]
fn a_sheet_keeps_its_first_bytes_unless_it_has_pieces_to_add_by_hand() {
    let sheet = Sheet { unnamed: 2, with_figures: (3, 4), may_hold_unlisted: true, ..Sheet::default() };
    let by_hand = Sheet { add_by_hand: vec![Lot { part: "p".into(), color: 1, quantity: 5 }], ..sheet.clone() };
    let cases: [(_, &[u8]); 3] = [
        (Sheet::default(), &[0; 9]),
        (sheet, &[0, 0, 2, 0, 3, 4, 0, 0, 1]),
        (by_hand, &[0, 0, 2, 0, 3, 4, 0, 0, 2, 1, 1, 1, b'p', 2, 5]),
    ];
    for (sheet, bytes) in cases {
        assert_eq!(postcard::to_extend(&sheet, Vec::new()).unwrap(), bytes);
        assert_eq!(postcard::from_bytes::<Sheet>(bytes).unwrap(), sheet);
        assert_eq!(serde_json::from_str::<Sheet>(&serde_json::to_string(&sheet).unwrap()).unwrap(), sheet);
    }
}

/// One message for each topic, with its bytes. If this changes, so must `PROTOCOL_VERSION`.
fn pinned() -> Vec<(Message, Vec<u8>)> {
    let ping = ClockPing { asker: RunId(7), asker_micros: 128 };
    let health = Health { fault: Some("x".into()), halt: Some(HaltId(4)), problems: [("y".into(), 3)].into() };
    let start = Act::Start(NewTub { pieces: Some(200), ..NewTub::default() });
    let orders = Orders { feed: vec![Place::Bucket(Bucket(1)), Place::Shelf("A".into())], ..Orders::default() };
    let status =
        TubStatus { phase: Phase::AwaitingOperator, pass: 1, feeds: 6, orders: Some(orders), ..TubStatus::default() };
    let stops = [(None, 1), (Some(1.0), 0), (Some(2.0), 0)].map(|(position, layer)| Stop { position, layer }).into();
    let profile = motion::Profile { speed: 1.0, acceleration: 2.0 };
    let travel = Travel { stops, profile, turn: None, layer_seconds: 2.0, settle_seconds: 1.0 };
    vec![
        (Message::Presence(Node::Actuator, Presence::Online(RunId(9))), vec![1, 0, 9]),
        (Message::Presence(Node::Controller, Presence::Offline), vec![1, 1]),
        (Message::Health(Node::Actuator, health), vec![1, 1, 1, b'x', 1, 4, 1, 1, b'y', 3]),
        (
            Message::Trouble(
                Node::Actuator,
                Trouble::new(TroubleKind::OperatorStop { is_saved: true }, "x", Some("y")),
            ),
            vec![1, 1, 1, 1, b'x', 1, 1, b'y'],
        ),
        (
            Message::Claim(Node::Controller, Claim { work: Work::Idle, tenure: Tenure::Returning, run: RunId(9) }),
            vec![1, 1, 2, 9],
        ),
        (Message::Availability(Availability("online".into())), b"online".to_vec()),
        (Message::Seen(SEEN), vec![1, 7, 0xAC, 2, 1, 9, 1, 0, 0]),
        (
            classified(0.5),
            [
                &[1, 7, 0xAC, 2, 1, 9, 1, 0, 0, 0, 1, 4][..],
                b"3001",
                &[0, 0, 0, 0x3F, 1, 8, 0, 0, 0x80, 0x3F, 0, 0, 0, 1, 6],
            ]
            .concat(),
        ),
        (Message::Route(Route { seen: SEEN, bucket: Bucket(3) }), vec![1, 7, 0xAC, 2, 1, 9, 1, 0, 0, 3]),
        (Message::Landed(Landed { piece: PIECE, landing: Landing::Sensed(Bucket(3)) }), vec![1, 7, 0xAC, 2, 0, 3]),
        (
            Message::Landed(Landed { piece: PIECE, landing: Landing::InDoubt(Some(Bucket(3))) }),
            vec![1, 7, 0xAC, 2, 2, 1, 3],
        ),
        (Message::Stored(Stored { piece: PIECE, fact: Fact::Landed }), vec![1, 7, 0xAC, 2, 1]),
        (Message::Feed(Feed { controller_run: RunId(4), wanted: true }), vec![1, 4, 1]),
        (Message::Layout(Layout::plain(24)), vec![1, 24, 0, 0, 0, 0, 0]),
        (
            Message::Layout(Layout {
                feeder_lag_millis: 5,
                transit_millis: 6,
                travel: Some(travel),
                ..Layout::plain(3)
            }),
            [&[1, 3, 0, 0, 5, 6, 1, 3, 0, 1, 1][..], &ONE, &[0, 1], &TWO, &[0], &ONE, &TWO, &[0], &TWO, &ONE].concat(),
        ),
        (Message::Orders(Orders::default()), vec![1, 0, 0, 0, 0, 0, 0, 0]),
        (Message::Opening(Opening("{}".into())), vec![1, 2, b'{', b'}']),
        (Message::Summary(Summary("{}".into())), b"{}".to_vec()),
        (Message::Interlock(Interlock::Resume(HaltId(4))), vec![1, 1, 4]),
        (Message::ClockPing(ping), vec![1, 7, 0x80, 1]),
        (Message::ClockPong(ClockPong { ping, now: SEEN.at.unwrap() }), vec![1, 7, 0x80, 1, 9, 1]),
        (
            Message::Command(Command { id: COMMAND, act: start, moment: Some(9) }),
            vec![1, 5, 2, 0, 1, 0xC8, 1, 0, 0, 0, 0, 0, 0, 1, 9],
        ),
        (
            Message::Reply(Reply { to: COMMAND, answer: Answer::Status(Box::new(status)) }),
            [&[1, 5, 2, 0, 3, 1, 0, 6, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 2, 0, 1, 1, 1, b'A'][..], &[0; 25]].concat(),
        ),
    ]
}

#[test]
fn every_message_keeps_its_bytes() {
    for (message, bytes) in pinned() {
        assert_eq!(message.encode(), bytes, "{message:?}");
        assert_eq!(Message::decode(message.topic(), &bytes), Ok(message));
    }
    let kind = std::mem::discriminant::<Topic>;
    assert!(Topic::all().all(|topic| pinned().iter().any(|(message, _)| kind(&message.topic()) == kind(&topic))));
}

#[test]
fn a_status_in_an_earlier_recording_is_still_read() {
    let (reply, bytes) = pinned().pop().unwrap();
    assert_eq!(Message::decode(Topic::Reply, &bytes[..bytes.len() - 4]), Ok(reply));
}

#[test]
fn topics_lie_under_their_rig_and_sender() {
    let rig = RigName::try_from("left".to_owned()).unwrap();
    assert_eq!(Topic::Route.path(&rig), "setsort/left/controller/route");
    assert_eq!(Topic::Presence(Node::VisionBridge).path(&rig), "setsort/left/vision-bridge/presence");
    assert!(Topic::all().all(|topic| Topic::parse(&topic.path(&rig)) == Some(topic)));
    let paths: std::collections::BTreeSet<_> = Topic::all().map(|topic| topic.path(&rig)).collect();
    assert_eq!(paths.len(), Topic::all().count());
}

#[test]
fn a_rig_name_cannot_reach_into_other_topics() {
    for name in ["", "a/b", "#", "+", "two words"] {
        assert!(RigName::try_from(name.to_owned()).is_err(), "{name:?}");
    }
}

#[test]
fn bad_payloads_are_refused_with_their_cause() {
    assert_eq!(Message::decode(Topic::Feed, &[2, 4, 1]), Err(DecodeError::Version(2)));
    assert_eq!(Message::decode(Topic::Feed, &[1, 4, 1, 0]), Err(DecodeError::Trailing(1)));
    assert_eq!(Message::decode(Topic::Feed, &[1; 70_000]), Err(DecodeError::TooLong(70_000)));
    assert_eq!(Message::decode(Topic::Classified, &classified(1.5).encode()), Err(BadReading::Probability(1.5).into()));
    assert!(Message::decode(Topic::Classified, &classified(f32::NAN).encode()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_decodes_survives_a_round_trip(body in prop::collection::vec(prop_oneof![0..4_u8, any::<u8>()], 0..12)) {
        for topic in Topic::all().filter(|topic| ![Topic::Summary, Topic::Availability].contains(topic)) {
            if let Ok(message) = Message::decode(topic, &[&[PROTOCOL_VERSION], &body[..]].concat()) {
                prop_assert_eq!(Message::decode(topic, &message.encode()).map(|again| again.encode()), Ok(message.encode()));
            }
        }
    }
}
