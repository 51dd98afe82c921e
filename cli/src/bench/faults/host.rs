//! A process with its own clock and its own connection.

use std::{collections::VecDeque, time::Duration};

use setsort_actuator::Actuator;
use setsort_controller::{Controller, ledger::store::Progress};
use setsort_proto::{
    HaltId, Message, Node, RunId, Topic,
    node::{
        Incoming, Who,
        membership::{Membership, Signal},
    },
};
use setsort_vision_bridge::Bridge;

pub const BRIDGE: usize = 0;
pub const CONTROLLER: usize = 1;
pub const ACTUATOR: usize = 2;
pub const OPERATOR: usize = 3;

pub enum Logic {
    Bridge(Box<Bridge>),
    Controller(Box<Controller>),
    Actuator(Box<Actuator>),
    /// The operator lives outside, and never dies.
    Terminal,
}

/// What waits for a process while it is frozen.
pub enum Input {
    Network(Signal),
    /// With the piece's trip.
    Line(usize, String),
    Serial(Vec<u8>),
    Port(bool),
    Disk(Progress),
    Remembered(Option<HaltId>),
}

pub struct Process {
    pub logic: Logic,
    pub membership: Membership,
    pub inbox: VecDeque<Input>,
    pub clock: Duration,
    pub tick_at: Duration,
    pub has_heard: bool,
}

impl Process {
    pub fn new(index: usize, run: RunId, logic: Logic) -> Self {
        let membership = Membership::new(who(index), run);
        Self {
            logic,
            membership,
            inbox: VecDeque::new(),
            clock: Duration::ZERO,
            tick_at: Duration::ZERO,
            has_heard: false,
        }
    }
}

#[derive(Default)]
pub struct Host {
    pub process: Option<Process>,
    pub starts_at: Duration,
    pub frozen_until: Duration,
    /// Frozen, with no camera and no serial port.
    pub asleep_until: Duration,
    /// Nothing gets through, and after a while both ends give the connection up.
    pub cut_off: Option<(Duration, Duration)>,
    /// Whether its process believes that it is connected.
    pub has_link: bool,
    pub reconnects_at: Duration,
}

fn who(index: usize) -> Who {
    Node::ALL.get(index).map_or(Who::Operator, |&node| Who::Node(node))
}

pub fn topics(index: usize) -> Vec<Topic> {
    let topics = match index {
        BRIDGE => &Bridge::TOPICS[..],
        CONTROLLER => &Controller::TOPICS,
        ACTUATOR => &Actuator::TOPICS,
        _ => &[Topic::Reply, Topic::Health(Node::Actuator)],
    };
    topics.iter().copied().chain(who(index).own_topics()).collect()
}

pub fn message_in(incoming: Incoming) -> Option<Message> {
    if let Incoming::Message(message) = incoming { Some(message) } else { None }
}
