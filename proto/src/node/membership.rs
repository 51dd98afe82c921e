//! Who is on the rig: presence, heartbeats, and the refusal of a second copy of a node. It has no I/O.
//!
//! A retained "online" may have outlived both its node and the broker that should have sent the will.
//! So a node counts as online only while its heartbeats come.
//!
//! Which of two copies reaches a restarted broker first is chance. So they compare claims, and the working one stays.

use std::{collections::BTreeMap, time::Duration};

use crate::{Claim, DecodeError, Delivery, Message, Node, PROTOCOL_VERSION, Presence, RunId, Tenure, Topic, Work};

pub const HEARTBEAT: Duration = Duration::from_millis(500);
const ABSENT_AFTER: Duration = Duration::from_secs(3);
pub const DEATH_NOTICED_WITHIN: Duration = ABSENT_AFTER.saturating_add(HEARTBEAT);
const REPEAT_STATE_EVERY: Duration = Duration::from_secs(2);
/// For the broker to hand over what it retains.
const RETAINED_WITHIN: Duration = Duration::from_millis(40);
/// For a node that is said to be online to show that it is.
const RIVAL_SHOWS_WITHIN: Duration = HEARTBEAT.saturating_mul(3);
/// Longer than any working copy takes to find a broker that has come back.
const ESTABLISHED_AFTER: Duration = Duration::from_secs(5);
/// For a rival to answer a claim, which a node that others wrote may never do.
const CLAIM_ANSWERED_WITHIN: Duration = Duration::from_secs(1);
const MOST_HELD: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Incoming {
    /// Connected and subscribed, for the first time or again. Whatever state the node has, it should publish now.
    Connected,
    /// The connection failed, or could not be made, for this reason.
    Disconnected(String),
    Message(Message),
    Malformed(Malformed),
    /// Follows the news that this node is offline, if only its heartbeats have stopped.
    Silent(Node),
    /// This node is running, with another version of the protocol. It counts as offline.
    Stranger(Node, u8),
    /// Another copy of this node is on the rig, and this one must end.
    Refused,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("ignored a message on {}: {cause}", topic.name())]
pub struct Malformed {
    pub topic: Topic,
    pub cause: DecodeError,
}

pub fn stranger(node: Node, version: u8) -> String {
    format!("the {node} is refused: it speaks protocol version {version}, and this program version {PROTOCOL_VERSION}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    Node(Node),
    /// Takes the broker's word for who is online, to answer at once.
    Operator,
    /// Believes only heartbeats.
    Observer,
}

impl Who {
    /// What its membership must hear, besides the topics of its owner.
    pub fn own_topics(self) -> Vec<Topic> {
        if let Self::Node(node) = self { vec![Topic::Presence(node), Topic::Claim(node)] } else { Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Signal {
    Subscribed,
    Lost(String),
    Packet {
        topic: Topic,
        payload: Vec<u8>,
        is_retained: bool,
    },
    /// Only this sends a heartbeat, so it must come from the node's own loop.
    Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Deliver(Incoming),
    Send(Topic, Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Down {
        has_said_so: bool,
    },
    /// Listening for another copy before saying anything.
    Probing {
        until: Duration,
    },
    Active {
        since: Duration,
    },
    Left,
}

/// Another copy, whose heartbeats keep coming and which has not answered this one's claim.
#[derive(Clone, Copy, Debug)]
struct Rival {
    run: RunId,
    since: Duration,
    heard_at: Duration,
}

#[derive(Debug)]
pub struct Membership {
    who: Who,
    run: RunId,
    stage: Stage,
    work: Work,
    was_active: bool,
    rival: Option<Rival>,
    held: Vec<Incoming>,
    /// When each node that is taken to be there was last heard.
    alive: BTreeMap<Node, Duration>,
    /// State is repeated, and only a change is passed on.
    heard_state: BTreeMap<Topic, Vec<u8>>,
    own_state: BTreeMap<Topic, Vec<u8>>,
    beat_at: Duration,
    repeat_at: Duration,
    actions: Vec<Action>,
}

impl Membership {
    pub fn new(who: Who, run: RunId) -> Self {
        Self {
            who,
            run,
            stage: Stage::Down { has_said_so: false },
            work: Work::Idle,
            was_active: false,
            rival: None,
            held: Vec::new(),
            alive: BTreeMap::new(),
            heard_state: BTreeMap::new(),
            own_state: BTreeMap::new(),
            beat_at: Duration::ZERO,
            repeat_at: Duration::ZERO,
            actions: Vec::new(),
        }
    }

    pub fn set_work(&mut self, work: Work) {
        self.work = work;
    }

    /// The payload to send, unless this is no time to speak. Nothing is kept for later, since it could be stale by then.
    pub fn publish(&mut self, message: &Message) -> Option<Vec<u8>> {
        let payload = self.is_active().then(|| message.encode())?;
        if matches!(message, Message::Feed(_) | Message::Layout(_) | Message::Trouble(..) | Message::Health(..)) {
            self.own_state.insert(message.topic(), payload.clone());
        }
        Some(payload)
    }

    /// Returns its farewell.
    pub fn leave(&mut self) -> Option<Message> {
        let was_active = self.is_active();
        self.stage = Stage::Left;
        self.node().filter(|_| was_active).map(|node| Message::Presence(node, Presence::Offline))
    }

    /// Something that was to be delivered has been dropped, so the next repeat of any state must get through.
    pub fn forget_state(&mut self) {
        self.heard_state.clear();
    }

    pub fn step(&mut self, now: Duration, signal: Signal) -> Vec<Action> {
        let is_tick = matches!(signal, Signal::Tick);
        match (signal, self.stage) {
            (_, Stage::Left) | (Signal::Lost(_), Stage::Down { has_said_so: true }) => {}
            (Signal::Lost(cause), _) => {
                self.was_active |= self.is_active();
                (self.stage, self.rival) = (Stage::Down { has_said_so: true }, None);
                self.actions.push(Action::Deliver(Incoming::Disconnected(cause)));
            }
            (Signal::Subscribed, _) => {
                (self.held, self.alive, self.heard_state, self.own_state) = Default::default();
                self.stage = Stage::Probing { until: now + self.node().map_or(Duration::ZERO, |_| RETAINED_WITHIN) };
            }
            (Signal::Packet { .. }, Stage::Down { .. }) | (Signal::Tick, _) => {}
            (Signal::Packet { topic, payload, is_retained }, _) => self.receive(now, topic, payload, is_retained),
        }
        if matches!(self.stage, Stage::Probing { until } if now >= until) {
            (self.stage, self.beat_at) = (Stage::Active { since: now }, now);
            self.actions.extend([Incoming::Connected].into_iter().chain(self.held.drain(..)).map(Action::Deliver));
        }
        if self.is_active() {
            self.notice_silence(now);
            if is_tick {
                self.beat(now);
            }
        }
        std::mem::take(&mut self.actions)
    }

    fn is_active(&self) -> bool {
        matches!(self.stage, Stage::Active { .. })
    }

    fn node(&self) -> Option<Node> {
        if let Who::Node(node) = self.who { Some(node) } else { None }
    }

    fn deliver(&mut self, incoming: Incoming) {
        match self.stage {
            Stage::Active { .. } => self.actions.push(Action::Deliver(incoming)),
            _ if self.held.len() < MOST_HELD => self.held.push(incoming),
            _ => self.forget_state(),
        }
    }

    fn notice_silence(&mut self, now: Duration) {
        let silent = Vec::from_iter(self.alive.extract_if(.., |_, heard_at| now >= *heard_at + ABSENT_AFTER));
        for (node, _) in silent {
            self.heard_state.remove(&Topic::Presence(node));
            self.deliver(Incoming::Message(Message::Presence(node, Presence::Offline)));
            self.deliver(Incoming::Silent(node));
        }
    }

    fn beat(&mut self, now: Duration) {
        if let Some(node) = self.node().filter(|_| now >= self.beat_at) {
            self.beat_at = now + HEARTBEAT;
            let online = Message::Presence(node, Presence::Online(self.run));
            self.actions.push(Action::Send(online.topic(), online.encode()));
        }
        if now >= self.repeat_at {
            self.repeat_at = now + REPEAT_STATE_EVERY;
            self.actions.extend(self.own_state.iter().map(|(&topic, payload)| Action::Send(topic, payload.clone())));
        }
    }

    fn receive(&mut self, now: Duration, topic: Topic, payload: Vec<u8>, is_retained: bool) {
        let (message, is_state) = (Message::decode(topic, &payload), topic.delivery() == Delivery::State);
        if let Ok(Message::Claim(node, claim)) = message
            && Some(node) == self.node()
        {
            return self.hear_claim(now, claim);
        }
        if let Topic::Presence(node) = topic {
            let is_there =
                matches!(message, Ok(Message::Presence(_, Presence::Online(_))) | Err(DecodeError::Version(_)));
            if Some(node) == self.node() {
                return self.hear_own_kind(now, message.ok(), is_there, is_retained);
            } else if is_there && is_retained && self.who != Who::Operator {
                return;
            } else if !is_there {
                self.alive.remove(&node);
            } else if self.alive.insert(node, now).is_none() {
                // So that a newcomer need not wait to learn of this one.
                self.beat_at = now;
            }
        }
        if is_state && (payload.is_empty() || self.heard_state.insert(topic, payload.clone()) == Some(payload)) {
            return;
        }
        match (message, topic) {
            (Ok(message), _) => self.deliver(Incoming::Message(message)),
            (Err(DecodeError::Version(version)), Topic::Presence(node)) => {
                self.deliver(Incoming::Message(Message::Presence(node, Presence::Offline)));
                self.deliver(Incoming::Stranger(node, version));
            }
            (Err(cause), _) => self.deliver(Incoming::Malformed(Malformed { topic, cause })),
        }
    }

    fn hear_own_kind(&mut self, now: Duration, message: Option<Message>, is_there: bool, is_retained: bool) {
        let rival = if let Some(Message::Presence(_, Presence::Online(run))) = message { Some(run) } else { None };
        match (self.stage, is_there, is_retained) {
            _ if rival == Some(self.run) => {}
            (Stage::Probing { .. }, true, true) => self.stage = Stage::Probing { until: now + RIVAL_SHOWS_WITHIN },
            (Stage::Probing { until }, false, _) => {
                self.stage = Stage::Probing { until: until.min(now + RETAINED_WITHIN) }
            }
            // The will of an earlier connection may land after this one's greeting.
            (_, false, false) => self.beat_at = now,
            (_, true, false) => self.contest(now, rival),
            (_, _, true) => {}
        }
    }

    /// Another copy's heartbeat has come. Its run is not known if it speaks another version.
    fn contest(&mut self, now: Duration, rival: Option<RunId>) {
        // After a gap, its link may have stalled with the claim in it.
        let known = self.rival.filter(|known| Some(known.run) == rival && now < known.heard_at + 2 * HEARTBEAT);
        self.rival = rival.map(|run| Rival { run, since: known.map_or(now, |known| known.since), heard_at: now });
        let is_unanswered = self.rival.is_none_or(|rival| now >= rival.since + CLAIM_ANSWERED_WITHIN);
        let gives_way = !self.is_active() || rival.is_some_and(|rival| rival < self.run);
        if is_unanswered && gives_way {
            return self.refuse();
        }
        self.send_claim(now);
        if self.is_active() {
            // The rival's state has taken the place of this node's, and the node starts its view of the others afresh.
            self.forget_state();
            self.deliver(Incoming::Connected);
        } else {
            self.stage = Stage::Probing { until: now + RIVAL_SHOWS_WITHIN };
        }
    }

    fn hear_claim(&mut self, now: Duration, rival: Claim) {
        if rival.run == self.run {
            return;
        }
        self.rival = None;
        if rival > self.claim(now) { self.refuse() } else { self.send_claim(now) }
    }

    fn claim(&self, now: Duration) -> Claim {
        let tenure = match self.stage {
            Stage::Active { since } if now >= since + ESTABLISHED_AFTER => Tenure::Established,
            _ if self.was_active => Tenure::Returning,
            Stage::Active { .. } => Tenure::New,
            _ => Tenure::Starting,
        };
        // A newcomer's tub may be that of an old copy of the ledger.
        let work = if tenure < Tenure::Returning { self.work.min(Work::Idle) } else { self.work };
        Claim { work, tenure, run: self.run }
    }

    fn send_claim(&mut self, now: Duration) {
        if let Some(node) = self.node() {
            let claim = Message::Claim(node, self.claim(now));
            self.actions.push(Action::Send(claim.topic(), claim.encode()));
        }
    }

    fn refuse(&mut self) {
        self.stage = Stage::Left;
        self.actions.push(Action::Deliver(Incoming::Refused));
    }
}
