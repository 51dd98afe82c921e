//! The actuator's state machine, for a gated rig: an event and the time go in, messages and frames come out.

use std::time::Duration;

use setsort_proto::{
    Bucket, ClockPong, Fact, Feed, Landed, Landing, Message, Node, PieceId, Presence, RigTime, Route, RunId, Seen,
    Stored, Topic,
    node::{Incoming, Monitor, Outbox, Problem},
    serial::{Frame, Order},
};

use crate::{
    Chute,
    gate_queue::{GateQueue, Waiting},
    link::{Link, Outcome},
};

#[derive(Clone, Debug)]
pub enum Event {
    Broker(Incoming),
    FromBoard(Vec<u8>),
    PortOpened,
    PortFailed(String),
    Tick,
    /// Stop feeding, for good.
    Stop,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Publish(Message),
    ToBoard(Frame),
}

#[derive(Debug)]
pub struct Actuator {
    run: RunId,
    chute: Chute,
    link: Link,
    queue: GateQueue,
    outbox: Outbox,
    monitor: Monitor,
    peers: Peers,
    port_failure: Option<String>,
    parked: bool,
    stopping: bool,
    outputs: Vec<Output>,
}

/// What the broker has said of the other nodes since the connection was made.
#[derive(Debug, Default)]
struct Peers {
    bridge_online: bool,
    controller: Option<RunId>,
    feed: Option<Feed>,
}

impl Actuator {
    pub const TOPICS: [Topic; 7] = [
        Topic::Seen,
        Topic::Route,
        Topic::Stored,
        Topic::Feed,
        Topic::ClockPing,
        Topic::Presence(Node::Controller),
        Topic::Presence(Node::VisionBridge),
    ];

    /// `chute` must have passed its [`check`](Chute::check).
    pub fn new(run: RunId, chute: Chute) -> Self {
        Self {
            run,
            chute,
            link: Link::default(),
            queue: GateQueue::default(),
            outbox: Outbox::default(),
            monitor: Monitor::new(Node::Actuator),
            peers: Peers::default(),
            port_failure: None,
            parked: false,
            stopping: false,
            outputs: Vec::new(),
        }
    }

    /// Whether stopping now would leave nothing running, waiting or unreported.
    pub fn is_at_rest(&self) -> bool {
        self.link.feeder_is_off() && self.queue.is_empty() && self.outbox.is_empty()
    }

    /// `now` is the time since the actuator started, which is rig time.
    pub fn step(&mut self, now: Duration, event: Event) -> Vec<Output> {
        match event {
            Event::Broker(Incoming::Message(message)) => self.receive(now, message),
            Event::Broker(incoming) => {
                self.monitor.watch(&incoming);
                match incoming {
                    Incoming::Connected => self.outputs.push(Output::Publish(Message::Layout(self.chute.layout()))),
                    Incoming::Disconnected(_) => self.peers = Peers::default(),
                    _ => {}
                }
            }
            Event::FromBoard(bytes) => bytes.into_iter().for_each(|byte| self.hear(now, byte)),
            Event::PortOpened => self.port_failure = None,
            Event::PortFailed(cause) => self.port_failure = Some(cause),
            Event::Tick => {
                let silent = || self.link.is_silent(now).then(|| "the board does not answer".to_owned());
                self.monitor.set_fault(self.port_failure.clone().or_else(silent));
                self.outputs.extend(self.outbox.due(now).chain(self.monitor.news()).map(Output::Publish));
            }
            Event::Stop => self.stopping = true,
        }
        self.drive(now);
        std::mem::take(&mut self.outputs)
    }

    fn receive(&mut self, now: Duration, message: Message) {
        match message {
            Message::Seen(seen) => self.expect(now, seen),
            Message::Route(route) => self.route(now, route),
            Message::Stored(Stored { piece, fact: Fact::Landed }) => self.outbox.confirm(piece),
            Message::Feed(feed) => self.peers.feed = Some(feed),
            Message::Presence(Node::VisionBridge, presence) => self.peers.bridge_online = presence != Presence::Offline,
            Message::Presence(Node::Controller, Presence::Online(run)) => self.peers.controller = Some(run),
            Message::Presence(Node::Controller, Presence::Offline) => self.peers.controller = None,
            Message::ClockPing(ping) => {
                self.outputs
                    .push(Output::Publish(Message::ClockPong(ClockPong { ping, now: RigTime::new(self.run, now) })));
            }
            _ => {}
        }
    }

    fn expect(&mut self, now: Duration, seen: Seen) {
        let seen_at = seen.at.map_or(Some(now), |at| at.on_clock_of(self.run));
        let waiting = Waiting {
            piece: seen.piece,
            bucket: seen_at.is_none().then_some(self.chute.layout().safe),
            route_expires: seen_at.map_or(now, |at| at.min(now) + self.chute.route_timeout()),
            from_earlier_run: seen_at.is_none(),
            releasing: false,
        };
        if let Err(piece) = self.queue.expect(waiting) {
            self.give_up(now, piece, "far more pieces were announced than have fallen");
        }
    }

    fn route(&mut self, now: Duration, Route { seen, bucket }: Route) {
        self.expect(now, seen);
        let Some(waiting) = self.queue.find(seen.piece).filter(|w| w.bucket.is_none() && now < w.route_expires) else {
            return;
        };
        let layout = self.chute.layout();
        waiting.bucket = Some(if bucket.0 < layout.buckets { bucket } else { layout.safe });
        if bucket.0 >= layout.buckets {
            let cause = format_args!("piece {} goes to the safe bucket: this rig has no {bucket}", seen.piece);
            self.monitor.count(Problem::BadRoute, cause);
        }
    }

    fn hear(&mut self, now: Duration, byte: u8) {
        let outcome = match self.link.receive(now, byte) {
            Ok(Some(outcome)) => outcome,
            Ok(None) => return,
            Err(cause) => return self.monitor.count(Problem::GarbledFrame, format_args!("from the board: {cause}")),
        };
        if let (Outcome::NotTaken, Some(first)) = (outcome, self.queue.first()) {
            (first.bucket, first.releasing) = (Some(self.chute.layout().safe), false);
            let cause =
                format_args!("piece {} goes to the safe bucket: its order never reached the board", first.piece);
            return self.monitor.count(Problem::GarbledFrame, cause);
        }
        let Some(Waiting { piece, from_earlier_run, .. }) = self.queue.take_first() else { return };
        let bucket: Result<Bucket, _> = match outcome {
            _ if from_earlier_run => Err("it was seen before the actuator restarted"),
            Outcome::Fell(position) => self.chute.bucket_at(position).ok_or("it fell between buckets"),
            Outcome::NothingFell => Err("the gate opened and nothing fell"),
            Outcome::BoardReset | Outcome::NotTaken => Err("the board restarted while releasing it"),
        };
        match bucket {
            Ok(bucket) => self.report(now, Landed { piece, landing: Landing::Sensed(bucket) }),
            Err(cause) => self.give_up(now, piece, cause),
        }
    }

    fn give_up(&mut self, now: Duration, piece: PieceId, cause: &str) {
        self.monitor.count(Problem::PieceInDoubt, format_args!("piece {piece} is in doubt: {cause}"));
        self.report(now, Landed { piece, landing: Landing::InDoubt });
    }

    fn report(&mut self, now: Duration, landed: Landed) {
        self.outbox.keep(now, landed.piece, Message::Landed(landed));
        self.outputs.push(Output::Publish(Message::Landed(landed)));
    }

    fn drive(&mut self, now: Duration) {
        let Peers { bridge_online, controller, feed } = self.peers;
        let wanted = feed.is_some_and(|feed| feed.wanted && Some(feed.controller_run) == controller);
        let running = wanted && bridge_online && !self.stopping && !self.outbox.is_full() && self.link.is_up(now);
        let order = if self.link.is_free() { self.next_order(now, running) } else { None };
        let frame = self.link.next_frame(now, running && self.queue.is_empty(), order);
        self.outputs.extend(frame.map(Output::ToBoard));
    }

    fn next_order(&mut self, now: Duration, running: bool) -> Option<Order> {
        let safe = self.chute.layout().safe;
        let Some(first) = self.queue.first() else {
            let parks = !running && !std::mem::replace(&mut self.parked, true);
            return parks.then(|| Order::Park(self.chute.position(safe)));
        };
        if first.bucket.is_none() && now >= first.route_expires {
            first.bucket = Some(safe);
            let cause = format_args!("piece {} goes to the safe bucket: no route came in time", first.piece);
            self.monitor.count(Problem::NoRoute, cause);
        }
        let bucket = first.bucket?;
        (first.releasing, self.parked) = (true, bucket == safe);
        Some(Order::Release(self.chute.position(bucket)))
    }
}
