//! The operator's line to a rig: commands out, answers and the nodes' state back.
//!
//! It follows the rig in the background, so one line serves any number of callers at once.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use tokio::{
    sync::{broadcast, oneshot, watch},
    task::JoinHandle,
    time::{Instant, timeout},
};

use super::{Broker, Incoming, NodeState, Publisher, Roster, Session, Who, process};
use crate::{
    Act, Answer, Command, CommandId, Interlock, Message, Node, PlaceContents, Reply, RigName, RunId, Topic, TubStatus,
};

/// A command is sent again this often, since it acts only once.
const REPEAT_AFTER: Duration = Duration::from_millis(500);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// The end of a pass waits for its last pieces, and for the plan.
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
/// A controller that dies over a command is usually started again by then, and says whether it was done.
const RESTART_WITHIN: Duration = Duration::from_secs(10);
const QUEUED_REPLIES: usize = 16;

pub struct Operator {
    pub rig: RigName,
    /// How long a command waits for a controller that is away.
    pub patience: Duration,
    sender: RunId,
    commands: AtomicU32,
    publisher: Publisher,
    heard: watch::Receiver<Heard>,
    replies: broadcast::Sender<Reply>,
    /// The follower ends when this is dropped.
    open: oneshot::Sender<()>,
    follower: JoinHandle<()>,
}

#[derive(Default)]
struct Heard {
    /// Whether there is a connection to the broker, or why not. `None` until the first attempt has ended.
    link: Option<Result<(), String>>,
    roster: Roster,
    has_layout: bool,
}

impl Heard {
    fn has_all_nodes(&self) -> bool {
        self.roster.0.values().all(|node| node.online)
    }
}

impl Operator {
    pub async fn connect(broker: &Broker, rig: &RigName) -> Result<Self> {
        Self::connect_as(Who::Operator, broker, rig).await
    }

    pub async fn connect_as(who: Who, broker: &Broker, rig: &RigName) -> Result<Self> {
        let operator = Self::open(who, broker, rig)?;
        if !operator.await_heard(CONNECT_WITHIN, |heard| heard.link.is_some()).await {
            bail!("the broker at {} does not answer", broker.address);
        }
        operator.check_link()?;
        Ok(operator)
    }

    /// Connects in the background, and keeps reconnecting.
    pub fn open(who: Who, broker: &Broker, rig: &RigName) -> Result<Self> {
        let sender = process::new_run_id();
        let of_node = |node| [Topic::Presence(node), Topic::Trouble(node), Topic::Health(node)];
        let topics = Vec::from_iter(Node::ALL.into_iter().flat_map(of_node).chain([Topic::Layout, Topic::Reply]));
        let session = Session::open(broker, rig, who, sender, &topics)?;
        let (news, heard) = watch::channel(Heard::default());
        let (open, closed) = oneshot::channel();
        let replies = broadcast::Sender::new(QUEUED_REPLIES);
        Ok(Self {
            rig: rig.clone(),
            patience: Duration::ZERO,
            sender,
            commands: AtomicU32::new(0),
            publisher: session.publisher(),
            heard,
            open,
            follower: tokio::spawn(follow(session, sender, news, replies.clone(), closed)),
            replies,
        })
    }

    /// Fails while the broker is away.
    pub fn check_link(&self) -> Result<()> {
        let link = self.heard.borrow().link.clone();
        link.unwrap_or(Err("there is no connection to the broker yet".to_owned())).map_err(|cause| anyhow!(cause))
    }

    /// As last heard.
    pub fn nodes(&self) -> BTreeMap<Node, NodeState> {
        self.heard.borrow().roster.0.clone()
    }

    pub fn node(&self, node: Node) -> NodeState {
        self.heard.borrow().roster.0[&node].clone()
    }

    /// Returns early once all three nodes are online.
    pub async fn listen(&self, longest: Duration) {
        self.await_heard(longest, Heard::has_all_nodes).await;
    }

    /// Returns once all three nodes are online and the actuator has announced its buckets.
    pub async fn await_nodes(&self, patience: Duration) -> Result<()> {
        if !self.await_heard(patience, |heard| heard.has_layout && heard.has_all_nodes()).await {
            let absent = Node::ALL.into_iter().find(|&node| !self.node(node).online).unwrap_or(Node::Actuator);
            bail!("the {absent} has not come online");
        }
        Ok(())
    }

    /// Returns the node's state once it has been heard to be so, or `None` if it is not within `patience`.
    pub async fn await_node(
        &self,
        node: Node,
        patience: Duration,
        is_so: impl Fn(&NodeState) -> bool,
    ) -> Option<NodeState> {
        self.await_heard(patience, |heard| is_so(&heard.roster.0[&node])).await.then(|| self.node(node))
    }

    async fn await_heard(&self, patience: Duration, is_so: impl FnMut(&Heard) -> bool) -> bool {
        timeout(patience, self.heard.clone().wait_for(is_so)).await.is_ok_and(|heard| heard.is_ok())
    }

    pub fn tell_actuator(&self, interlock: Interlock) {
        self.publisher.publish(&Message::Interlock(interlock));
    }

    pub fn publish_in_passing(&self, message: &Message) {
        self.publisher.publish_in_passing(message);
    }

    /// Returns once the broker has all that was sent.
    pub async fn close(self) {
        drop(self.open);
        self.follower.await.ok();
    }

    /// Removes all trace of the rig from the broker. Its nodes must have stopped.
    pub async fn forget_rig(self) {
        self.publisher.forget_rig();
        self.close().await;
    }

    /// For an act that is answered with the status.
    pub async fn act(&self, act: Act) -> Result<TubStatus> {
        match self.ask(act).await? {
            Answer::Status(status) => Ok(*status),
            _ => bail!("the controller did not answer with its status"),
        }
    }

    pub async fn contents(&self) -> Result<Vec<PlaceContents>> {
        match self.ask(Act::Contents).await? {
            Answer::Contents(contents) => Ok(contents),
            _ => bail!("the controller did not answer with the contents"),
        }
    }

    /// A refusal is an error.
    pub async fn ask(&self, act: Act) -> Result<Answer> {
        self.ask_at(None, act).await
    }

    /// It is refused if the rig is no longer at that moment.
    pub async fn ask_at(&self, moment: Option<u64>, act: Act) -> Result<Answer> {
        // A controller that was just starting would carry the command out after it had been given up.
        let patience = self.patience.max(REPEAT_AFTER);
        if self.await_node(Node::Controller, patience, |controller| controller.online).await.is_none() {
            self.check_link()?;
            bail!(self.node(Node::Controller).refused.unwrap_or(self.no_controller()));
        }
        let id = CommandId { sender: self.sender, serial: self.commands.fetch_add(1, Ordering::Relaxed) + 1 };
        let only_asks = act.only_asks();
        let patience = if only_asks { self.patience } else { self.patience.max(RESTART_WITHIN) };
        match self.repeat(Command { id, act, moment }, patience).await {
            Some(Answer::Refused(reason)) => bail!(reason),
            Some(Answer::Unsaved(cause)) => bail!(
                "this is accepted but not saved, since {cause}; it holds once that is mended, unless the controller restarts first"
            ),
            Some(answer) => Ok(answer),
            None if only_asks => bail!(self.no_controller()),
            None => bail!("the controller has not answered, so this may or may not be done; look before you try again"),
        }
    }

    fn no_controller(&self) -> String {
        match self.node(Node::Controller) {
            controller if controller.online || controller.is_silent => "the controller does not answer".to_owned(),
            _ => format!("no controller is online for rig \"{}\"", self.rig),
        }
    }

    /// Sends it until it is answered, or the controller has been gone for longer than `patience`.
    async fn repeat(&self, command: Command, patience: Duration) -> Option<Answer> {
        let (id, message, mut replies) = (command.id, Message::Command(command), self.replies.subscribe());
        let (asked_at, mut present_at) = (Instant::now(), Instant::now());
        while asked_at.elapsed() < ANSWER_WITHIN {
            self.publisher.publish(&message);
            let answered = async {
                loop {
                    if let Ok(Reply { to, answer }) = replies.recv().await
                        && to == id
                    {
                        return answer;
                    }
                }
            };
            if let Ok(answer) = timeout(REPEAT_AFTER, answered).await {
                return Some(answer);
            }
            // A controller is silent while it plans a large pass.
            let controller = self.node(Node::Controller);
            if controller.online || controller.is_silent {
                present_at = Instant::now();
            } else if present_at.elapsed() >= patience {
                break;
            }
        }
        None
    }
}

async fn follow(
    mut session: Session,
    sender: RunId,
    news: watch::Sender<Heard>,
    replies: broadcast::Sender<Reply>,
    mut closed: oneshot::Receiver<()>,
) {
    loop {
        let incoming = tokio::select! {
            Ok(incoming) = session.next() => incoming,
            _ = &mut closed => return session.close().await,
        };
        match incoming {
            Incoming::Message(Message::Reply(reply)) if reply.to.sender == sender => drop(replies.send(reply)),
            Incoming::Connected => news.send_modify(|heard| heard.link = Some(Ok(()))),
            Incoming::Disconnected(cause) => {
                news.send_modify(|heard| *heard = Heard { link: Some(Err(cause)), ..Heard::default() })
            }
            Incoming::Message(Message::Layout(_)) => news.send_modify(|heard| heard.has_layout = true),
            incoming => news.send_modify(|heard| heard.roster.hear(&incoming)),
        }
    }
}
