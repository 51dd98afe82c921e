//! The actuator's state machine: an event and the time go in, messages and bytes for the board come out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use setsort_proto::{
    ClockPong, Fact, Feed, HaltId, Interlock, Landed, Message, Node, Presence, RigTime, Route, RunId, Seen, Stored,
    Topic, Trouble, TroubleKind,
    node::{DEATH_NOTICED_WITHIN, Incoming, Problem, stash::Loss},
};

use crate::{
    board::Fault,
    chute::{Chute, Halt},
    flow::{self, Flight, Flights, Flow, Line},
    reporter::Reporter,
    settings::{self, Rig},
};

const HOUSEKEEPING_EVERY: Duration = Duration::from_millis(100);
/// For the board to be made safe and the last landings to be confirmed, once the pieces have gone.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// Of a piece being seen.
const FEEDER_STOPS_WITHIN: Duration = Duration::from_millis(50);
/// For the bridge to have rig time after it first asks, and for one that never asks.
const CLOCK_ARRIVES_WITHIN: Duration = Duration::from_millis(150);
const CLOCK_IS_ASKED_WITHIN: Duration = Duration::from_secs(1);
/// A step that comes this much too late shows that the process was held up.
const STALL: Duration = Duration::from_millis(500);
const REMEMBERED_HALTS: usize = 16;

#[derive(Clone, Debug)]
pub enum Event {
    Broker(Incoming),
    FromBoard(Vec<u8>),
    PortOpened,
    PortFailed(Trouble),
    /// The disk has a memory with this halt in it.
    Remembered(Option<HaltId>),
    /// The time given by [`Actuator::wake_at`] has come.
    Tick,
    /// Stop feeding, see the last pieces off, and leave the motors safe.
    Stop,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Publish(Message),
    ToBoard(Vec<u8>),
    Remember(Memory),
}

/// What must outlast the process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub halt: Option<Halt>,
    /// The broker may deliver a stop again long after it was cleared.
    cleared: Vec<HaltId>,
    unconfirmed: Vec<Landed>,
    /// If so, a piece may be on its way that nobody has announced.
    was_feeding: bool,
    /// The actuator did not end in good order. The disk lags behind, so it may have been doing anything.
    #[serde(alias = "was_clearing")]
    was_running: bool,
}

impl Memory {
    /// What was lost may have been a stop, so the rig stands still until the operator has looked.
    pub fn after(self, loss: Option<Loss>, run: RunId) -> Self {
        let Some(loss) = loss else { return self };
        let cause = format!("it cannot tell whether it had been stopped, since {loss}");
        let trouble = Trouble::new(TroubleKind::Disk, cause, Some("check the rig, and that its disk has room"));
        Self {
            halt: self.halt.or(Some(Halt::new(HaltId(run.0), trouble))),
            was_feeding: true,
            was_running: true,
            ..self
        }
    }
}

pub struct Actuator {
    run: RunId,
    line: Line,
    flow: Box<dyn Flow>,
    peers: Peers,
    is_feeding: bool,
    /// When the feeder last ran, until all that it fed must have been announced.
    fed_at: Option<Duration>,
    last_seen_at: Duration,
    /// The latest bridge to ask for rig time.
    asker: Option<RunId>,
    /// A piece fed sooner could not be given a time.
    bridge_ready_at: Option<Duration>,
    cleared: Vec<HaltId>,
    remembered_halt: Option<Halt>,
    saved_halt: Option<HaltId>,
    stop_by: Option<Duration>,
    housekeeping_at: Duration,
    wake_at: Duration,
}

/// What the broker has said of the other nodes since the connection was made.
#[derive(Debug, Default)]
struct Peers {
    /// While it is online and has no fault.
    bridge: Option<RunId>,
    bridge_online: Option<RunId>,
    bridge_has_fault: bool,
    controller: Option<RunId>,
    feed: Option<Feed>,
}

impl Actuator {
    pub const TOPICS: [Topic; 9] = [
        Topic::Seen,
        Topic::Route,
        Topic::Stored,
        Topic::Feed,
        Topic::ClockPing,
        Topic::Interlock,
        Topic::Presence(Node::Controller),
        Topic::Presence(Node::VisionBridge),
        Topic::Health(Node::VisionBridge),
    ];

    pub fn new(run: RunId, rig: Rig, Memory { halt, cleared, unconfirmed, was_feeding, was_running }: Memory) -> Self {
        let mut flights = Flights::default();
        for landed in &unconfirmed {
            flights.remember(landed.piece);
        }
        let mut reporter = Reporter::new(run, &unconfirmed);
        // Any other rig reports such a piece when it first meets the bridge, since it cannot tell that none fell.
        if was_running && matches!(rig.feed, settings::Feed::Gate(_)) && rig.hardware.board.has_drop_sensor() {
            reporter.unannounced(Duration::ZERO, Some(rig.layout.safe), "one may have fallen as the actuator died");
        }
        let (chute, flow) = (Chute::new(run, rig.hardware.clone(), halt.clone()), flow::for_rig(&rig, was_feeding));
        Self {
            run,
            line: Line { rig, chute, flights, reporter, misses: 0 },
            flow,
            peers: Peers::default(),
            is_feeding: false,
            fed_at: was_feeding.then_some(Duration::ZERO),
            last_seen_at: Duration::ZERO,
            asker: None,
            bridge_ready_at: None,
            cleared,
            remembered_halt: halt,
            saved_halt: None,
            stop_by: None,
            housekeeping_at: Duration::ZERO,
            wake_at: Duration::ZERO,
        }
    }

    /// When it needs a [`Tick`](Event::Tick), if nothing else has happened by then.
    pub fn wake_at(&self) -> Duration {
        self.wake_at
    }

    /// Whether the process may end, after a [`Stop`](Event::Stop).
    pub fn has_stopped(&self, now: Duration) -> bool {
        let can_be_heard = self.peers.controller.is_some();
        let is_done = self.line.chute.has_shut_down() && (self.line.reporter.outbox.is_empty() || !can_be_heard);
        self.stop_by.is_some_and(|deadline| is_done || now >= deadline + LAST_WORDS)
    }

    /// What the next run should find if this one dies.
    pub fn memory(&self) -> Memory {
        let (halt, unconfirmed) = (self.line.chute.halt().cloned(), self.line.reporter.outbox.facts());
        Memory { halt, cleared: self.cleared.clone(), unconfirmed, was_feeding: true, was_running: true }
    }

    /// What it should find once this one [has stopped](Self::has_stopped).
    pub fn last_memory(&self) -> Memory {
        Memory { was_feeding: self.fed_at.is_some(), was_running: self.flow.is_clearing_unknown(), ..self.memory() }
    }

    /// `now` is the time since the actuator started, which is rig time.
    pub fn step(&mut self, now: Duration, event: Event) -> Vec<Output> {
        let had_bridge = self.peers.bridge.is_some();
        // A board with no watchdog goes on feeding while this computer stands still.
        if self.is_feeding && now > self.wake_at + STALL {
            self.fed_at = Some(now);
        }
        match event {
            Event::Broker(Incoming::Message(message)) => self.receive(now, message),
            Event::Broker(incoming) => {
                self.line.reporter.monitor.watch(&incoming);
                match incoming {
                    Incoming::Connected => {
                        self.line.reporter.outgoing.push(Message::Layout(self.line.rig.layout.clone()))
                    }
                    Incoming::Disconnected(_) => self.peers = Peers::default(),
                    _ => {}
                }
            }
            Event::FromBoard(bytes) => self.line.chute.board().into_iter().for_each(|board| board.receive(&bytes)),
            Event::PortOpened => self.line.chute.port_opened(),
            Event::PortFailed(trouble) => self.line.chute.port_failed(now, trouble),
            Event::Remembered(halt) => self.saved_halt = halt,
            Event::Tick => {}
            Event::Stop => {
                self.stop_by.get_or_insert(now + self.line.rig.clears_within());
            }
        }
        if had_bridge
            && self.peers.bridge.is_none()
            && self.fed_at.is_some_and(|at| at > self.last_seen_at + FEEDER_STOPS_WITHIN)
        {
            self.flow.lost_sight();
        }
        let flow_wakes_at = self.drive(now);
        let outputs = self.collect(now);
        let wakes = [flow_wakes_at, self.line.chute.wake_at(now)].into_iter().flatten();
        self.wake_at = wakes.fold(self.housekeeping_at, Duration::min);
        outputs
    }

    fn receive(&mut self, now: Duration, message: Message) {
        let online = |presence| if let Presence::Online(run) = presence { Some(run) } else { None };
        match message {
            Message::Seen(seen) => self.expect(now, seen, false),
            Message::Route(route) => self.route(now, route),
            Message::Stored(Stored { piece, fact: Fact::Landed }) => self.line.reporter.outbox.confirm(piece),
            Message::Feed(feed) => self.peers.feed = Some(feed),
            Message::Presence(Node::Controller, presence) => {
                self.peers.controller = online(presence);
                self.line.reporter.outbox.hurry();
            }
            Message::Presence(Node::VisionBridge, presence) => {
                self.peers.bridge_online = online(presence);
                self.follow_bridge(now);
            }
            Message::Health(Node::VisionBridge, health) => {
                self.peers.bridge_has_fault = health.fault.is_some();
                self.follow_bridge(now);
            }
            Message::ClockPing(ping) => {
                if self.asker.replace(ping.asker).is_none() && self.bridge_ready_at.is_none_or(|at| now < at) {
                    self.bridge_ready_at = Some(now + CLOCK_ARRIVES_WITHIN);
                }
                self.line
                    .reporter
                    .outgoing
                    .push(Message::ClockPong(ClockPong { ping, now: RigTime::new(self.run, now) }));
            }
            Message::Interlock(Interlock::Stop(id)) if !self.cleared.contains(&id) => {
                self.line.chute.emergency_stop(now, id)
            }
            Message::Interlock(Interlock::Resume(id)) if self.line.chute.halt().is_some_and(|halt| halt.id == id) => {
                self.cleared.insert(0, id);
                self.cleared.truncate(REMEMBERED_HALTS);
                self.line.chute.resume();
            }
            _ => {}
        }
    }

    fn follow_bridge(&mut self, now: Duration) {
        let seeing = self.peers.bridge_online.filter(|_| !self.peers.bridge_has_fault);
        if std::mem::replace(&mut self.peers.bridge, seeing) != seeing && seeing.is_some() {
            self.bridge_ready_at.get_or_insert(now + CLOCK_IS_ASKED_WITHIN);
            if self.fed_at.is_some() {
                self.flow.was_blind(now, &mut self.line);
                self.fed_at = Some(now);
            }
        }
    }

    fn expect(&mut self, now: Duration, Seen { piece, at, blur_millis, speed }: Seen, may_be_old: bool) {
        let (seen_at, doubt) = match at.map(|at| at.on_clock_of(self.run)) {
            Some(Some(at)) => (at.min(now), None),
            Some(None) => (now, Some("it was seen before the actuator restarted")),
            None if self.asker == Some(piece.run) => (now, Some("it was seen before the vision bridge had rig time")),
            None if may_be_old => (now, Some("it was seen by an earlier vision bridge, which gave no time")),
            None => (now, None),
        };
        self.last_seen_at = self.last_seen_at.max(if doubt.is_none() { seen_at } else { Duration::ZERO });
        if !self.line.flights.expect(Flight {
            blur: Duration::from_millis(blur_millis.into()),
            speed,
            doubt,
            ..Flight::new(piece, seen_at)
        }) {
            self.line.reporter.in_doubt(now, piece, None, "far more pieces were announced than have fallen");
        }
    }

    fn route(&mut self, now: Duration, Route { seen, bucket }: Route) {
        // Unlike an announcement, a route is repeated, also after every node has restarted.
        self.expect(now, seen, self.peers.bridge_online != Some(seen.piece.run));
        let Line { rig, flights, reporter, .. } = &mut self.line;
        let Some(flight) = flights.find(seen.piece).filter(|flight| flight.route.is_none()) else { return };
        flight.route = Some(if bucket.0 < rig.layout.buckets { bucket } else { rig.layout.safe });
        if bucket.0 >= rig.layout.buckets {
            let cause = format_args!("piece {} goes to the safe bucket: this rig has no {bucket}", seen.piece);
            reporter.monitor.count(Problem::BadRoute, cause);
        }
    }

    /// Returns when the flow must be called again.
    fn drive(&mut self, now: Duration) -> Option<Duration> {
        let Peers { bridge, controller, feed, .. } = self.peers;
        let is_wanted = feed.is_some_and(|feed| feed.wanted && Some(feed.controller_run) == controller);
        let is_running =
            is_wanted && bridge.is_some() && self.stop_by.is_none() && !self.line.reporter.outbox.is_full();

        self.poll_chute(now);
        let wake_at = self.flow.advance(now, &mut self.line, is_running);
        let bridge_is_ready = self.bridge_ready_at.is_some_and(|at| now >= at);
        let feeds =
            is_running && bridge_is_ready && self.line.chute.is_up() && self.flow.can_take_a_piece(now, &self.line);
        self.line.chute.board().into_iter().for_each(|board| board.set_feeder(feeds));

        let lag = Duration::from_millis(self.line.rig.layout.feeder_lag_millis.into());
        let is_accounted_for = |at: &Duration| {
            bridge.is_some() && self.flow.is_at_rest(&self.line) && now > *at + lag + DEATH_NOTICED_WITHIN
        };
        self.is_feeding = feeds;
        self.fed_at = if feeds { Some(now) } else { self.fed_at.filter(|at| !is_accounted_for(at)) };
        if bridge.is_none() && self.fed_at.is_some_and(|at| now >= at + lag) {
            self.flow.stays_blind(now, &mut self.line);
        }
        let all_have_gone = self.flow.is_at_rest(&self.line) && self.fed_at.is_none_or(|at| now >= at + lag);
        let is_parked = self.line.chute.ready_at(now).is_some() || !self.line.chute.is_up();
        if self.stop_by.is_some_and(|deadline| now >= deadline || (all_have_gone && is_parked)) {
            self.line.chute.shut_down();
            self.fed_at.take_if(|_| all_have_gone && bridge.is_some());
        }
        let was_ready = self.line.chute.ready_at(now).is_some();
        self.poll_chute(now);
        // A job that needs no word with the board is over at once.
        if !was_ready && self.line.chute.ready_at(now).is_some() { Some(now) } else { wake_at }
    }

    fn poll_chute(&mut self, now: Duration) {
        self.line.chute.poll(now);
        if let Some(board) = self.line.chute.board() {
            for cause in board.take_garbled() {
                self.line.reporter.monitor.count(Problem::GarbledFrame, format_args!("from the board: {cause}"));
            }
            if board.take_drop() {
                self.flow.drop_sensed(now, &mut self.line);
            }
        }
        for fault in self.line.chute.take_new_faults() {
            if !matches!(fault, Fault::EmergencyStop(_) | Fault::OperatorStop) {
                self.line.reporter.monitor.count(Problem::ChuteFault, fault);
            }
            self.flow.interrupted(now, &mut self.line);
        }
    }

    fn collect(&mut self, now: Duration) -> Vec<Output> {
        let Line { chute, reporter, .. } = &mut self.line;
        let bytes = chute.board().map(|board| board.take_bytes_to_send()).filter(|bytes| !bytes.is_empty());
        let halt_has_changed = self.remembered_halt.as_ref() != chute.halt();
        let mut must_remember = halt_has_changed;
        if now >= self.housekeeping_at || halt_has_changed {
            (self.housekeeping_at, self.remembered_halt) = (now + HOUSEKEEPING_EVERY, chute.halt().cloned());
            reporter.monitor.set_trouble(chute.trouble(self.saved_halt));
            reporter.monitor.set_halt(chute.halt().map(|halt| halt.id));
            reporter.outgoing.extend(reporter.outbox.due(now).map(Message::Landed).chain(reporter.monitor.news()));
            must_remember |= reporter.outbox.needs_writing(now);
        }
        let messages = std::mem::take(&mut reporter.outgoing).into_iter().map(Output::Publish);
        let memory = must_remember.then(|| Output::Remember(self.memory()));
        bytes.map(Output::ToBoard).into_iter().chain(messages).chain(memory).collect()
    }
}
