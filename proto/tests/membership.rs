//! Presence and the refusal of a second node, on virtual time.

use std::time::Duration;

use setsort_proto::{
    node::{
        Incoming, Who,
        membership::{Action, Membership, Signal},
    },
    *,
};

struct Member(Membership);

impl Member {
    fn subscribed() -> Self {
        let mut member = Self(Membership::new(Who::Node(Node::Controller), RunId(5)));
        assert_eq!(member.0.step(Duration::ZERO, Signal::Subscribed), []);
        member
    }

    fn active() -> Self {
        let mut member = Self::subscribed();
        assert_eq!(member.tick(50), [Incoming::Connected]);
        member
    }

    fn step(&mut self, millis: u64, signal: Signal) -> Vec<Incoming> {
        let delivered = |action| if let Action::Deliver(incoming) = action { Some(incoming) } else { None };
        self.0.step(Duration::from_millis(millis), signal).into_iter().filter_map(delivered).collect()
    }

    fn tick(&mut self, millis: u64) -> Vec<Incoming> {
        self.step(millis, Signal::Tick)
    }

    fn hear(&mut self, millis: u64, message: &Message, is_retained: bool) -> Vec<Incoming> {
        self.step(millis, Signal::Packet { topic: message.topic(), payload: message.encode(), is_retained })
    }
}

fn online(node: Node, run: u64) -> Message {
    Message::Presence(node, Presence::Online(RunId(run)))
}

#[test]
fn a_node_is_online_only_while_its_heartbeats_come() {
    let (mut member, beat) = (Member::active(), online(Node::Actuator, 9));
    assert_eq!(member.hear(60, &beat, true), []);
    assert_eq!(member.hear(100, &beat, false), [Incoming::Message(beat.clone())]);
    assert_eq!((member.hear(600, &beat, false), member.tick(3500)), (vec![], vec![]));
    assert_eq!(
        member.tick(3600),
        [Incoming::Message(Message::Presence(Node::Actuator, Presence::Offline)), Incoming::Silent(Node::Actuator)]
    );
    assert_eq!(member.hear(4000, &beat, false), [Incoming::Message(beat)]);
}

#[test]
fn a_second_copy_publishes_no_state_and_is_refused_even_by_one_that_answers_no_claim() {
    let (mut member, rival) = (Member::subscribed(), online(Node::Controller, 9));
    assert_eq!((member.hear(1, &rival, true), member.tick(400)), (vec![], vec![]));
    assert_eq!(member.0.publish(&Message::Feed(Feed { controller_run: RunId(5), wanted: false })), None);
    assert_eq!(
        (member.hear(500, &rival, false), member.hear(1000, &rival, false), member.tick(1400)),
        (vec![], vec![], vec![])
    );
    assert_eq!((member.hear(1500, &rival, false), member.0.leave()), (vec![Incoming::Refused], None));
}

#[test]
fn a_dead_copy_that_the_broker_still_calls_online_is_waited_out() {
    let (mut member, layout) = (Member::subscribed(), Message::Layout(Layout::plain(4)));
    assert_eq!((member.hear(1, &online(Node::Controller, 9), true), member.hear(2, &layout, true)), (vec![], vec![]));
    assert_eq!(member.tick(1600), [Incoming::Connected, Incoming::Message(layout)]);
}

/// Two controllers on one broker, until one is refused. Returns the run of the one that stays.
fn contest(mut pair: [(u64, Membership); 2], from_millis: u64) -> u64 {
    for millis in (from_millis..from_millis + 5000).step_by(50) {
        let mut signals = vec![(0, Signal::Tick), (1, Signal::Tick)];
        while let Some((to, signal)) = signals.pop() {
            for action in pair[to].1.step(Duration::from_millis(millis), signal) {
                match action {
                    Action::Deliver(Incoming::Refused) => return pair[1 - to].0,
                    Action::Deliver(_) => {}
                    Action::Send(topic, payload) => {
                        signals.push((1 - to, Signal::Packet { topic, payload, is_retained: false }))
                    }
                }
            }
        }
    }
    panic!("both stay")
}

/// A controller with this history, which lists what happened to its connection and when.
fn controller(run: u64, work: Work, history: &[(u64, Signal)]) -> (u64, Membership) {
    let mut membership = Membership::new(Who::Node(Node::Controller), RunId(run));
    membership.set_work(work);
    for (millis, signal) in history {
        membership.step(Duration::from_millis(*millis), signal.clone());
    }
    (run, membership)
}

#[test]
fn the_working_copy_stays_whichever_reaches_a_restarted_broker_first() {
    let worked = [(0, Signal::Subscribed), (50, Signal::Tick), (9000, Signal::Lost("gone".into()))];
    let joins = |millis| [(millis, Signal::Subscribed), (millis + 50, Signal::Tick)];
    // What each has to do, when the spare joins, and whether the first stays.
    let cases = [
        (Work::Sorting, Work::None, 10_000, true),
        (Work::Sorting, Work::Idle, 10_000, true),
        (Work::Sorting, Work::Sorting, 20_000, true),
        (Work::Idle, Work::Sorting, 20_000, true),
        (Work::Idle, Work::None, 10_000, true),
        // It has gone on with a copy of the ledger meanwhile, so it is the working one now.
        (Work::Sorting, Work::Sorting, 10_000, false),
    ];
    for (first, spare) in [(4, 6), (6, 4)] {
        for (work, of_spare, spare_joins_at, stays) in cases {
            for steps in [1, 2] {
                let history = [&worked[..], &joins(20_100)[..steps]].concat();
                let pair = [controller(first, work, &history), controller(spare, of_spare, &joins(spare_joins_at))];
                assert_eq!(contest(pair, 20_050 + 50 * steps as u64) == first, stays, "{work:?} {of_spare:?}");
            }
        }
    }
}

#[test]
fn a_rival_whose_link_stalls_is_not_taken_for_one_that_answers_no_claim() {
    let (mut member, rival, other) = (Member::active(), online(Node::Controller, 4), online(Node::Actuator, 9));
    member.hear(60, &other, false);
    for millis in [100, 2000, 2001, 2002] {
        assert_eq!(member.hear(millis, &rival, false), [Incoming::Connected]);
    }
    assert_eq!(member.hear(2100, &other, false), [Incoming::Message(other)], "the node hears of the others afresh");
}

#[test]
fn of_two_that_start_together_one_stays() {
    let joins = [(0, Signal::Subscribed), (50, Signal::Tick)];
    assert_eq!(contest([controller(4, Work::Idle, &joins), controller(6, Work::Idle, &joins)], 600), 6);
}

#[test]
fn only_the_nodes_own_loop_sends_a_heartbeat() {
    let (mut member, other) = (Member::active(), online(Node::Actuator, 9));
    let mut beats =
        |signal| member.0.step(Duration::from_secs(2), signal).iter().any(|action| matches!(action, Action::Send(..)));
    assert!(!beats(Signal::Packet { topic: other.topic(), payload: other.encode(), is_retained: false }));
    assert!(beats(Signal::Tick));
}

#[test]
fn a_node_of_another_version_is_named_once_and_counts_as_offline() {
    let (mut member, offline) = (Member::active(), Message::Presence(Node::Actuator, Presence::Offline));
    let beat = Signal::Packet { topic: offline.topic(), payload: vec![2, 0, 9], is_retained: false };
    assert_eq!(member.step(60, beat.clone()), [Incoming::Message(offline), Incoming::Stranger(Node::Actuator, 2)]);
    assert_eq!(member.step(560, beat), []);
}
