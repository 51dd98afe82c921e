//! The controller's state machine: an event and the time go in, messages and facts come out.
//!
//! Its decisions depend on the broker's messages and their times alone, not on ticks or on the disk. So those
//! messages are all that a recording needs.

mod commands;
mod disk;
mod pace;
mod snapshot;
mod summary;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use setsort_catalog::bricklink::SetTitle;
use setsort_engine::{BadTub, Knowledge};
use setsort_proto::{
    self as proto, Classified, CommandId, Feed, Landed, Landing, Layout, Message, Node, Opening, Orders, Phase,
    PieceId, Presence, Route, RunId, Stored, Topic, Trouble, TroubleKind, Work,
    node::{Incoming, Monitor, Problem, Roster},
};

use self::{disk::Disk, pace::Pace, summary::StatusPublisher};
pub use self::{snapshot::Snapshot, summary::gone_status};
use crate::{
    ledger::{
        Fact, Ledger,
        store::{LastTub, Progress},
    },
    provenance::{Basis, Provenance},
    workflow::Workflow,
};

const REPEAT_ROUTE_AFTER: Duration = Duration::from_secs(1);
const ROUTES_REPEATED_AT_ONCE: usize = 100;
/// How long a stop waits for the next landing, beyond the rig's usual time, before it gives up on the pieces on their way.
const LANDING_PATIENCE: Duration = Duration::from_secs(10);
/// After an outage, orders wait this long for the facts that the other nodes send again.
const CATCH_UP: Duration = Duration::from_millis(1500);
/// Within this time of connecting, the other nodes have sent all the facts that were waiting in their outboxes.
const BACKLOG_COMES_WITHIN: Duration = Duration::from_secs(10);
const LAST_PIECES: usize = 1000;

#[derive(Clone, Debug)]
pub enum Event {
    Broker(Incoming),
    Disk(Progress),
    Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Publish(Message),
    /// To the ledger's disk, which answers with [`Event::Disk`].
    Write(Vec<Fact>),
    /// For the recording. They are published only once the disk has them.
    Decided(Orders),
    /// For home automation. It is published with the time of day.
    Status(serde_json::Value),
}

#[derive(Debug)]
pub struct Controller {
    run: RunId,
    knowledge: Arc<Knowledge>,
    provenance: Provenance,
    monitor: Monitor,
    status_publisher: StatusPublisher,
    roster: Roster,
    pace: Pace,
    disk: Disk,
    /// As the actuator last announced it, and why the tub cannot go on with it.
    layout: Option<Layout>,
    misfit: Option<String>,
    workflow: Option<Workflow>,
    /// How many the ledger has.
    tubs: u32,
    backlog_until: Duration,
    /// Pieces of a backlog that came while no tub was under way. This may be a spare, and they another controller's.
    unclaimed: BTreeSet<PieceId>,
    /// Each with its route, once it has one, and when to send that again.
    in_flight: BTreeMap<PieceId, Option<(Route, Duration)>>,
    /// The pieces that have landed, whose messages may still be repeated.
    settled: HashSet<PieceId>,
    last_pieces: VecDeque<PieceId>,
    acted: Vec<CommandId>,
    refusals: Vec<(CommandId, String)>,
    /// Who has ended the pass and is waiting for orders.
    askers: Vec<CommandId>,
    /// When the feeder stopped, or a piece last landed since.
    last_progress: Option<Duration>,
    catching_up_until: Duration,
    feed_announced: Option<bool>,
    outgoing: Vec<Message>,
}

impl Controller {
    pub const TOPICS: [Topic; 11] = [
        Topic::Seen,
        Topic::Classified,
        Topic::Landed,
        Topic::Layout,
        Topic::Command,
        Topic::Presence(Node::VisionBridge),
        Topic::Presence(Node::Actuator),
        Topic::Trouble(Node::VisionBridge),
        Topic::Trouble(Node::Actuator),
        Topic::Health(Node::VisionBridge),
        Topic::Health(Node::Actuator),
    ];

    pub fn new(
        run: RunId,
        knowledge: Arc<Knowledge>,
        provenance: Provenance,
        last_tub: LastTub,
    ) -> Result<Self, BadTub> {
        let workflow = Ledger::of(last_tub.facts).map(|ledger| Workflow::resume(&knowledge, ledger)).transpose()?;
        let mut controller = Self {
            run,
            knowledge,
            provenance,
            monitor: Monitor::new(Node::Controller),
            status_publisher: StatusPublisher::default(),
            roster: Roster::default(),
            pace: Pace::default(),
            disk: Disk::default(),
            layout: None,
            misfit: None,
            workflow: None,
            tubs: last_tub.number,
            backlog_until: Duration::ZERO,
            unclaimed: BTreeSet::new(),
            in_flight: BTreeMap::new(),
            settled: HashSet::new(),
            last_pieces: VecDeque::new(),
            acted: Vec::new(),
            refusals: Vec::new(),
            askers: Vec::new(),
            last_progress: None,
            catching_up_until: Duration::ZERO,
            feed_announced: None,
            outgoing: Vec::new(),
        };
        if let Some(workflow) = workflow {
            controller.take_up(workflow);
        }
        Ok(controller)
    }

    /// From here on the controller is what the tub's facts make it, whether the tub is new or resumed.
    fn take_up(&mut self, workflow: Workflow) {
        let ledger = workflow.ledger();
        (self.settled, self.last_pieces, self.refusals, self.misfit, self.catching_up_until) = Default::default();
        self.pace = Pace::default();
        self.unclaimed.clear();
        (self.layout, self.acted) = (Some(ledger.layout.clone()), ledger.start.last_commands.clone());
        self.in_flight = ledger.routes.iter().map(|(&piece, &route)| (piece, Some((route, Duration::ZERO)))).collect();
        ledger.start.last_pieces.iter().for_each(|&piece| self.settle(piece));
        for fact in ledger.facts() {
            match fact {
                Fact::Landed(landed) => self.settle(landed.piece),
                Fact::Acted(command) => self.acted.push(*command),
                _ => {}
            }
        }
        self.workflow = Some(workflow);
    }

    /// For the start of a tub. A recording that begins with it needs nothing from before.
    fn opening(&self) -> Opening {
        let start = self.workflow.as_ref().map(|workflow| Fact::TubStarted(Box::new(workflow.ledger().start.clone())));
        Basis::opening(&self.provenance, start.as_slice())
    }

    /// How many it has sent to the disk.
    pub fn facts_written(&self) -> u64 {
        self.disk.sent
    }

    pub fn unpriced_sets(&self) -> Vec<SetTitle> {
        self.workflow
            .iter()
            .filter(|workflow| workflow.phase() != Phase::Finished)
            .flat_map(Workflow::unpriced_sets)
            .collect()
    }

    pub fn work(&self) -> Work {
        match self.phase() {
            Phase::NoTub => Work::None,
            Phase::Finished => Work::Idle,
            _ => Work::Sorting,
        }
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.workflow.as_ref().map(Workflow::ledger)
    }

    /// `now` is the time since the controller started.
    pub fn step(&mut self, now: Duration, event: Event) -> Vec<Output> {
        // First, so that it makes no difference whether a tick came between the last event and this one.
        self.give_orders_when_landed(now);
        let (mut released, mut status) = (Vec::new(), None);
        if let Event::Broker(incoming) = &event {
            self.watch_nodes(incoming);
        }
        match event {
            Event::Broker(Incoming::Message(message)) => self.receive(now, message),
            Event::Broker(incoming) => {
                self.monitor.watch(&incoming);
                match incoming {
                    Incoming::Connected => {
                        (self.feed_announced, self.last_progress) = (None, None);
                        self.status_publisher.repeat(now);
                        self.backlog_until = now + BACKLOG_COMES_WITHIN;
                        self.catching_up_until = now + CATCH_UP;
                    }
                    Incoming::Disconnected(_) => self.catching_up_until = Duration::MAX,
                    _ => {}
                }
            }
            Event::Disk(progress) => {
                self.disk.hear(now, progress);
                released.extend(self.disk.release_confirmations());
            }
            Event::Tick => {
                self.repeat_routes(now);
                self.announce_feed(now);
                self.outgoing.extend(self.monitor.news());
                status = self.status_news(now);
            }
        }
        self.give_orders_when_landed(now);
        if self.phase() != Phase::Stopping {
            for asker in std::mem::take(&mut self.askers) {
                self.reply(asker, self.status_answer(now));
            }
        }

        let facts = self.workflow.as_mut().map(Workflow::take_unwritten).unwrap_or_default();
        self.disk.note_sent(now, &facts);
        self.announce_feed(now);
        let mut outputs = Vec::new();
        for message in self.outgoing.drain(..) {
            if let Message::Orders(orders) = &message {
                outputs.push(Output::Decided(orders.clone()));
            }
            outputs.extend(self.disk.hold(message).map(Output::Publish));
        }
        released.extend(self.disk.release_to_operator(now, &self.acted));
        outputs.extend(released.into_iter().map(Output::Publish).chain(status.map(Output::Status)));
        if !facts.is_empty() {
            outputs.push(Output::Write(facts));
        }
        outputs
    }

    /// Thinks about the last piece. Call it once the step's messages are on their way, and before the next step.
    pub fn refine(&mut self) {
        self.workflow.iter_mut().for_each(Workflow::refine);
    }

    fn status_news(&mut self, now: Duration) -> Option<serde_json::Value> {
        // A step's own facts have not been sent to the disk yet.
        let is_saved = self.disk.has_all_that_binds() && !self.workflow.as_ref().is_some_and(Workflow::has_unwritten);
        let workflow = is_saved.then_some(self.workflow.as_ref());
        self.status_publisher.news(now, workflow, &self.roster, self.monitor.health())
    }

    /// What goes wrong during a tub is kept for its history.
    fn watch_nodes(&mut self, incoming: &Incoming) {
        let before = match incoming {
            Incoming::Message(Message::Presence(node, _) | Message::Health(node, _)) => self.roster.0[node].clone(),
            _ => Default::default(),
        };
        self.roster.hear(incoming);
        let fault = match incoming {
            Incoming::Message(Message::Presence(node, Presence::Offline)) if before.online => {
                format!("the {node} went offline")
            }
            Incoming::Message(Message::Health(node, health)) if health.fault != before.health.fault => {
                match self.roster.0[node].trouble() {
                    None | Some(Trouble { kind: TroubleKind::OperatorStop { .. }, .. }) => return,
                    Some(trouble) => format!("{node}: {}", trouble.cause),
                }
            }
            Incoming::Disconnected(_) => "the broker was away".to_owned(),
            Incoming::Connected => return self.roster = Roster::default(),
            _ => return,
        };
        if let Some(workflow) = self.workflow.as_mut().filter(|workflow| workflow.phase() != Phase::Finished) {
            workflow.record(Fact::Faulted(fault));
        }
    }

    fn receive(&mut self, now: Duration, message: Message) {
        match message {
            Message::Seen(seen) if !self.settled.contains(&seen.piece) => {
                self.in_flight.entry(seen.piece).or_default();
            }
            Message::Classified(classified) => {
                let piece = classified.seen.piece;
                self.classified(now, classified);
                self.confirm(now, Stored { piece, fact: proto::Fact::Classified });
            }
            Message::Landed(landed) => {
                if !self.settled.contains(&landed.piece) {
                    self.landed(landed);
                    self.last_progress = None;
                    if let Some(workflow) = self.workflow.as_mut().filter(|workflow| workflow.ledger().is_in_pass()) {
                        self.pace.piece_landed(now).into_iter().for_each(|time| workflow.record(Fact::ran(time)));
                    }
                }
                self.confirm(now, Stored { piece: landed.piece, fact: proto::Fact::Landed });
            }
            Message::Layout(layout) => {
                self.layout = Some(layout);
                self.fit_layout();
            }
            Message::Presence(node, Presence::Online(_)) => {
                self.catching_up_until = now + CATCH_UP;
                self.in_flight
                    .values_mut()
                    .flatten()
                    .filter(|_| node == Node::Actuator)
                    .for_each(|(_, due)| *due = now);
            }
            Message::Command(command) => self.command(now, command),
            _ => {}
        }
    }

    fn confirm(&mut self, now: Duration, stored: Stored) {
        let is_own = self.work() == Work::Sorting || self.ledger().is_some_and(|ledger| ledger.knows(stored.piece));
        if !is_own && now < self.backlog_until && self.unclaimed.len() < LAST_PIECES / 2 {
            self.unclaimed.insert(stored.piece);
        }
        if !self.unclaimed.contains(&stored.piece) {
            self.outgoing.push(Message::Stored(stored));
        }
    }

    fn fit_layout(&mut self) {
        let adapted =
            self.workflow.as_mut().zip(self.layout.as_ref()).map(|(workflow, layout)| workflow.adapt_to(layout));
        self.misfit = adapted.and_then(Result::err).map(|why| format!("the actuator is refused, since {why}"));
    }

    fn classified(&mut self, now: Duration, classified: Classified) {
        let (seen, piece) = (classified.seen, classified.seen.piece);
        if self.settled.contains(&piece) {
            return self
                .workflow
                .iter_mut()
                .zip([classified])
                .for_each(|(workflow, classified)| workflow.read_late(classified));
        }
        let is_new = self.in_flight.get(&piece).is_none_or(Option::is_none);
        let Some(mut bucket) = self.layout.as_ref().map(|layout| layout.safe).filter(|_| is_new) else { return };
        if !self.ledger().is_some_and(Ledger::is_in_pass) {
            self.monitor.count(Problem::PieceOutsidePass, format_args!("piece {piece} came outside a pass"));
        }
        if let Some(workflow) = self.workflow.as_mut().filter(|workflow| workflow.phase() != Phase::Finished) {
            let unknown;
            (bucket, unknown) = workflow.route(classified, bucket, self.misfit.is_none());
            if let Some(unknown) = unknown {
                let problem = if unknown.is_not_one_part() { Problem::NotOnePart } else { Problem::UnknownPart };
                self.monitor.count(problem, format_args!("piece {piece}: {unknown}"));
            }
        }
        self.in_flight.insert(piece, Some((Route { seen, bucket }, now + REPEAT_ROUTE_AFTER)));
        self.outgoing.push(Message::Route(Route { seen, bucket }));
    }

    fn landed(&mut self, landed: Landed) {
        self.settle(landed.piece);
        self.in_flight.remove(&landed.piece);
        let workflow = self.workflow.as_mut().filter(|workflow| workflow.phase() != Phase::Finished);
        let is_lost = workflow.map_or(landed.landing, |workflow| workflow.landed(landed)).bucket().is_none();
        if is_lost && self.ledger().is_some_and(|ledger| ledger.classified(landed.piece).is_some()) {
            self.monitor.count(Problem::PieceInDoubt, format_args!("piece {} cannot be accounted for", landed.piece));
        }
    }

    fn settle(&mut self, piece: PieceId) {
        self.settled.insert(piece);
        self.last_pieces.push_back(piece);
        self.last_pieces.drain(..self.last_pieces.len().saturating_sub(LAST_PIECES));
    }

    fn repeat_routes(&mut self, now: Duration) {
        for (route, due) in
            self.in_flight.values_mut().flatten().take(ROUTES_REPEATED_AT_ONCE).filter(|(_, due)| *due <= now)
        {
            *due = now + REPEAT_ROUTE_AFTER;
            self.outgoing.push(Message::Route(*route));
        }
    }

    fn phase(&self) -> Phase {
        self.workflow.as_ref().map_or(Phase::NoTub, Workflow::phase)
    }

    fn give_orders_when_landed(&mut self, now: Duration) {
        let Some(layout) = self.layout.as_ref().filter(|_| self.phase() == Phase::Stopping) else {
            return self.last_progress = None;
        };
        // With none in flight, a piece may still have left the feeder that the camera has not reported yet.
        let wait = match self.in_flight.is_empty() {
            true => Duration::from_millis(layout.feeder_lag_millis.into()),
            false => Duration::from_millis(layout.transit_millis.into()) + LANDING_PATIENCE,
        };
        if now < self.catching_up_until.max(*self.last_progress.get_or_insert(now) + wait) {
            return;
        }
        while let Some(&piece) = self.in_flight.keys().next() {
            self.landed(Landed { piece, landing: Landing::InDoubt(None) });
        }
        self.workflow.iter_mut().zip(self.pace.stop()).for_each(|(workflow, time)| workflow.record(Fact::ran(time)));
        self.outgoing.extend(self.workflow.as_mut().and_then(Workflow::give_orders).map(Message::Orders));
        tracing::info!("the feeder has stopped, and there are orders for the operator");
    }

    fn announce_feed(&mut self, now: Duration) {
        let of_disk = |cause| {
            Trouble::new(
                TroubleKind::Disk,
                cause,
                Some("check that the disk has room, and that no other program holds the file"),
            )
        };
        let of_buckets =
            |cause| Trouble::new(TroubleKind::Buckets, cause, Some("put its settings back, or finish the tub"));
        let fault = self.disk.fault(now).map(of_disk).or(self.misfit.clone().map(of_buckets));
        let is_paused = self.ledger().is_some_and(|ledger| ledger.is_paused);
        let wanted = self.phase() == Phase::Sorting && !is_paused && fault.is_none() && self.disk.lets_feeder_run();
        if self.monitor.set_trouble(fault) {
            // Ahead of a reply, so that whoever asked does not see the old fault.
            self.outgoing.splice(..0, self.monitor.news());
        }
        if self.feed_announced.replace(wanted) != Some(wanted) {
            // Ahead of a route, or the feeder would start again for one more piece.
            self.outgoing.insert(0, Message::Feed(Feed { controller_run: self.run, wanted }));
        }
    }
}
