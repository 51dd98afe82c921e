//! A node's state machine, driven by records.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Result};
use setsort_actuator::{Actuator, tape};
use setsort_controller::{Controller, Event, Output, ledger::store::LastTub, provenance::Basis};
use setsort_proto::{
    Message, Node, Opening, PieceId, Presence, RigName, RunId, Topic, TroubleKind,
    node::{
        Incoming, Roster,
        recording::{Channel, Direction, Pen, Record, local},
    },
};

use super::inputs::Inputs;

/// A bystander's clock is not the controller's, so a pause may seem this much shorter to it.
const BYSTANDERS_ERROR: Duration = Duration::from_secs(1);

/// What a record is to a replay.
pub enum Part {
    /// The node starts afresh.
    Opening,
    /// With the decisions that the node makes on it now.
    Input(Vec<Record>),
    /// A decision as it was made then, with any that the node has made since its last input.
    Decision(Vec<Record>),
    /// A decision that was only sent again.
    Repeat,
    /// Nothing can be replayed from here until the next opening, for this reason.
    Break(&'static str),
    Other,
}

pub trait Subject {
    const NAME: Node;
    /// It may bring an opening up to date.
    fn take(&mut self, record: &mut Record) -> Result<Part>;
}

/// The controller's opening, whether it recorded that itself or published it.
pub fn basis_in(record: &Record) -> Result<Option<Basis<'static>>> {
    let published =
        Topic::parse(&record.channel.topic).filter(|topic| *topic == Topic::Opening).and_then(|_| record.message());
    let json = match (&published, record.channel.node) {
        (Some(Message::Opening(Opening(json))), _) => json.as_bytes(),
        (_, Some(Node::Controller)) if record.channel.topic == local::OPENING => &record.payload,
        _ => return Ok(None),
    };
    serde_json::from_slice(json).context("an opening is damaged")
}

/// The controller's own record, or a bystander's, of something that it heard.
pub fn controller_input(record: &Record) -> Option<Incoming> {
    record.incoming().filter(|incoming| match (record.channel.node, incoming) {
        (Some(node), _) => node == Node::Controller,
        (None, Incoming::Message(message)) => Controller::TOPICS.contains(&message.topic()),
        (None, _) => false,
    })
}

/// What the records so far say of the controller's disk.
#[derive(Default)]
pub struct RecordedDisk(Roster);

impl RecordedDisk {
    pub fn hear(&mut self, record: &Record) {
        if let Some(message @ (Message::Trouble(Node::Controller, _) | Message::Health(Node::Controller, _))) =
            record.message()
        {
            self.0.hear(&Incoming::Message(message));
        }
    }

    pub fn fault(&self) -> Option<String> {
        let trouble = self.0.0[&Node::Controller].trouble()?;
        (trouble.kind == TroubleKind::Disk).then_some(trouble.cause)
    }
}

pub struct ControllerSubject<'a> {
    inputs: Inputs<'a>,
    is_renewing: bool,
    controller: Option<Controller>,
    /// The run that a bystander last saw.
    run: Option<RunId>,
    now: Duration,
    disk: RecordedDisk,
    /// The pieces that have had their route, then and now.
    routed: [HashSet<PieceId>; 2],
    rig_path: String,
}

impl<'a> ControllerSubject<'a> {
    pub fn new(inputs: Inputs<'a>, is_renewing: bool) -> Self {
        Self {
            inputs,
            is_renewing,
            controller: None,
            run: None,
            now: Duration::ZERO,
            disk: RecordedDisk::default(),
            routed: Default::default(),
            rig_path: String::new(),
        }
    }

    fn open(&mut self, record: &mut Record, mut basis: Basis) -> Result<()> {
        let knowledge = if self.is_renewing {
            let (knowledge, fingerprints) = self.inputs.nearest(&basis.provenance)?;
            basis.provenance.to_mut().fingerprints = fingerprints;
            let opening = Basis::opening(&basis.provenance, &basis.facts);
            record.payload =
                if record.channel.node.is_some() { opening.0.into() } else { Message::Opening(opening).encode() };
            knowledge
        } else {
            self.inputs.same(&basis.provenance)?
        };
        self.disk = RecordedDisk::default();
        let last_tub = LastTub { facts: basis.facts.into_owned(), number: 0 };
        let controller = Controller::new(RunId(0), knowledge, basis.provenance.into_owned(), last_tub)?;
        let on_their_way =
            HashSet::from_iter(controller.ledger().into_iter().flat_map(|ledger| ledger.routes.keys().copied()));
        (self.controller, self.now, self.routed) = (Some(controller), record.at, [on_their_way.clone(), on_their_way]);
        Ok(())
    }

    /// With a disk that takes everything at once, unless it had failed.
    fn step(&mut self, cause: &Record, at: Duration, event: Event) -> Vec<Record> {
        let Some(controller) = &mut self.controller else { return Vec::new() };
        self.now = self.now.max(at);
        let disk = self.disk.fault().map_or(Ok(controller.facts_written()), Err);
        let mut outputs = controller.step(self.now, Event::Disk(disk));
        outputs.extend(controller.step(self.now, event));
        controller.refine();
        outputs.extend(controller.step(self.now, Event::Disk(Ok(controller.facts_written()))));
        let mut decisions = Vec::new();
        for output in outputs {
            let message = match output {
                Output::Publish(Message::Route(route)) if self.routed[1].insert(route.seen.piece) => {
                    Message::Route(route)
                }
                Output::Decided(orders) => Message::Orders(orders),
                _ => continue,
            };
            let (node, topic) = (cause.channel.node, format!("{}{}", self.rig_path, message.topic().name()));
            let channel =
                Channel { node, direction: if node.is_some() { Direction::Out } else { Direction::In }, topic };
            decisions.push(Record { channel, payload: message.encode(), ..*cause });
        }
        decisions
    }
}

impl Subject for ControllerSubject<'_> {
    const NAME: Node = Node::Controller;

    fn take(&mut self, record: &mut Record) -> Result<Part> {
        let is_bystander = record.channel.node.is_none();
        if !is_bystander && record.channel.node != Some(Node::Controller) {
            return Ok(Part::Other);
        } else if let Some(basis) = basis_in(record)? {
            return self.open(record, basis).map(|()| Part::Opening);
        }
        if let Some(topic) = Topic::parse(&record.channel.topic).filter(|_| self.rig_path.is_empty()) {
            self.rig_path = record.channel.topic.trim_end_matches(&topic.name()).to_owned();
        }
        self.disk.hear(record);
        if let Some(incoming) = controller_input(record) {
            return Ok(Part::Input(self.step(record, record.at, Event::Broker(incoming))));
        }
        let cause = match (record.message(), &record.channel.topic[..]) {
            (Some(Message::Presence(Node::Controller, Presence::Online(run))), _)
                if self.run.replace(run).is_some_and(|old| old != run) =>
            {
                "the controller restarted; its own recording can be checked across that"
            }
            (None, local::LINK) if !record.payload.is_empty() => "the recorder lost the broker",
            (None, local::GAP) => "records are missing, because the disk fell behind",
            _ if self.controller.is_none() => return Ok(Part::Other),
            (Some(Message::Route(route)), _) => {
                return Ok(if self.routed[0].insert(route.seen.piece) {
                    Part::Decision(Vec::new())
                } else {
                    Part::Repeat
                });
            }
            (Some(Message::Orders(_)), _) => {
                let at = record.at + if is_bystander { BYSTANDERS_ERROR } else { Duration::ZERO };
                let (real_now, decisions) = (self.now.max(record.at), self.step(record, at, Event::Tick));
                self.now = real_now;
                return Ok(Part::Decision(decisions));
            }
            _ => return Ok(Part::Other),
        };
        Ok(self.controller.take().map_or(Part::Other, |_| Part::Break(cause)))
    }
}

#[derive(Default)]
pub struct ActuatorSubject {
    actuator: Option<Actuator>,
    pen: Option<Pen>,
}

impl Subject for ActuatorSubject {
    const NAME: Node = Node::Actuator;

    fn take(&mut self, record: &mut Record) -> Result<Part> {
        if record.channel.node != Some(Node::Actuator) {
            return Ok(Part::Other);
        }
        if let Some(rig) = record.channel.topic.split('/').nth(1).filter(|_| self.pen.is_none()) {
            self.pen = Some(Pen::new(Some(Node::Actuator), &RigName::try_from(rig.to_owned())?));
        }
        Ok(match (&record.channel.topic[..], record.channel.direction, &mut self.actuator) {
            (local::OPENING, ..) => {
                self.actuator = Some(
                    serde_json::from_slice::<tape::Opening>(&record.payload)
                        .context("an opening is damaged")?
                        .actuator()?,
                );
                Part::Opening
            }
            (.., None) => Part::Other,
            (local::GAP, ..) => {
                self.actuator = None;
                Part::Break("records are missing, because the disk fell behind")
            }
            (_, Direction::Out, _) => Part::Decision(Vec::new()),
            (_, Direction::In, Some(actuator)) => {
                let nameless = || {
                    Pen::new(Some(Node::Actuator), &RigName::try_from("main".to_owned()).expect("it is a plain name"))
                };
                let (pen, outputs) =
                    (self.pen.clone().unwrap_or_else(nameless), actuator.step(record.at, tape::to_event(record)));
                let made = outputs.iter().filter_map(|output| tape::of_output(&pen, record.at, output));
                Part::Input(made.map(|made| Record { wall_time: record.wall_time, ..made }).collect())
            }
        })
    }
}
