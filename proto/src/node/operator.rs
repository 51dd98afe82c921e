//! The operator's line to a rig: commands out, answers and the nodes' state back.

use std::{collections::BTreeMap, time::Duration};

use super::{Broker, Incoming, NodeState, Roster, Session, Who, process};
use crate::{Act, Answer, Command, CommandId, Interlock, Message, Node, PlaceContents, RigName, Topic, TubStatus};
use anyhow::{Result, bail};
use tokio::time::{Instant, timeout_at};

/// A command is sent again this often, since it acts only once.
const REPEAT_AFTER: Duration = Duration::from_millis(500);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// The end of a pass waits for its last pieces.
const ANSWER_WITHIN: Duration = Duration::from_secs(60);

pub struct Operator {
    session: Session,
    pub rig: RigName,
    last_command: CommandId,
    roster: Roster,
    has_layout: bool,
    /// How long a command waits for a controller that is away.
    pub patience: Duration,
}

impl Operator {
    pub async fn connect(broker: &Broker, rig: &RigName) -> Result<Self> {
        Self::connect_as(Who::Operator, broker, rig).await
    }

    pub async fn connect_as(who: Who, broker: &Broker, rig: &RigName) -> Result<Self> {
        let sender = process::new_run_id();
        let of_nodes = Node::ALL.into_iter().flat_map(|node| [Topic::Presence(node), Topic::Health(node)]);
        let topics: Vec<_> = of_nodes.chain([Topic::Layout, Topic::Reply]).collect();
        let mut operator = Self {
            session: Session::open(broker, rig, who, sender, &topics)?,
            patience: Duration::ZERO,
            rig: rig.clone(),
            last_command: CommandId { sender, serial: 0 },
            roster: Roster::default(),
            has_layout: false,
        };
        let deadline = Instant::now() + CONNECT_WITHIN;
        loop {
            match operator.next(deadline).await? {
                Some(Incoming::Connected) => return Ok(operator),
                Some(Incoming::Disconnected(cause)) => bail!(cause),
                Some(_) => {}
                None => bail!("the broker at {} does not answer", broker.address),
            }
        }
    }

    /// As last heard.
    pub fn nodes(&self) -> &BTreeMap<Node, NodeState> {
        &self.roster.0
    }

    /// Returns early once all three nodes are online.
    pub async fn listen(&mut self, longest: Duration) -> Result<()> {
        let deadline = Instant::now() + longest;
        while self.roster.0.values().any(|node| !node.online) && self.next(deadline).await?.is_some() {}
        Ok(())
    }

    /// Returns once all three nodes are online and the actuator has announced its buckets.
    pub async fn await_nodes(&mut self, patience: Duration) -> Result<()> {
        let deadline = Instant::now() + patience;
        while !self.has_layout || self.roster.0.values().any(|node| !node.online) {
            if self.next(deadline).await?.is_none() {
                let absent =
                    self.roster.0.iter().find(|(_, node)| !node.online).map_or(Node::Actuator, |(node, _)| *node);
                bail!("the {absent} has not come online");
            }
        }
        Ok(())
    }

    /// Returns the actuator's state once it has been heard to be so, or `None` if it is not within `patience`.
    pub async fn await_actuator(
        &mut self,
        patience: Duration,
        is_so: impl Fn(&NodeState) -> bool,
    ) -> Result<Option<NodeState>> {
        let deadline = Instant::now() + patience;
        while !is_so(&self.roster.0[&Node::Actuator]) {
            if self.next(deadline).await?.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(self.roster.0[&Node::Actuator].clone()))
    }

    pub fn tell_actuator(&self, interlock: Interlock) {
        self.session.publish(&Message::Interlock(interlock));
    }

    pub fn publish_in_passing(&self, message: &Message) {
        self.session.publish_in_passing(message);
    }

    /// Brings [`nodes`](Self::nodes) up to date, without waiting.
    pub fn take_news(&mut self) {
        while let Some(incoming) = self.session.try_next() {
            self.note(&incoming);
        }
    }

    /// Returns once the broker has all that was sent.
    pub async fn close(self) {
        self.session.close().await;
    }

    /// For an act that is answered with the status.
    pub async fn act(&mut self, act: Act) -> Result<TubStatus> {
        match self.ask(act).await? {
            Answer::Status(status) => Ok(*status),
            _ => bail!("the controller did not answer with its status"),
        }
    }

    pub async fn contents(&mut self) -> Result<Vec<PlaceContents>> {
        match self.ask(Act::Contents).await? {
            Answer::Contents(contents) => Ok(contents),
            _ => bail!("the controller did not answer with the contents"),
        }
    }

    /// Removes all trace of the rig from the broker. Its nodes must have stopped.
    pub async fn forget_rig(self) {
        self.session.forget_rig();
        self.session.close().await;
    }

    /// A refusal is an error.
    pub async fn ask(&mut self, act: Act) -> Result<Answer> {
        self.ask_at(None, act).await
    }

    /// It is refused if the rig is no longer at that moment.
    pub async fn ask_at(&mut self, moment: Option<u64>, act: Act) -> Result<Answer> {
        self.last_command.serial += 1;
        let command = Message::Command(Command { id: self.last_command, act, moment });
        let asked_at = Instant::now();
        while asked_at.elapsed() < ANSWER_WITHIN {
            self.session.publish(&command);
            let repeat_at = Instant::now() + REPEAT_AFTER;
            while let Some(incoming) = self.next(repeat_at).await? {
                match incoming {
                    Incoming::Message(Message::Reply(reply)) if reply.to == self.last_command => match reply.answer {
                        Answer::Refused(reason) => bail!(reason),
                        answer => return Ok(answer),
                    },
                    _ => {}
                }
            }
            let controller = &self.roster.0[&Node::Controller];
            if !controller.online && asked_at.elapsed() >= self.patience {
                bail!(
                    controller.refused.clone().unwrap_or(format!("no controller is online for rig \"{}\"", self.rig))
                );
            }
        }
        bail!("the controller did not answer within {} seconds", ANSWER_WITHIN.as_secs())
    }

    async fn next(&mut self, deadline: Instant) -> Result<Option<Incoming>> {
        let Ok(incoming) = timeout_at(deadline, self.session.next()).await else { return Ok(None) };
        Ok(Some(incoming?).inspect(|incoming| self.note(incoming)))
    }

    fn note(&mut self, incoming: &Incoming) {
        self.roster.hear(incoming);
        self.has_layout |= matches!(incoming, Incoming::Message(Message::Layout(_)));
    }
}
