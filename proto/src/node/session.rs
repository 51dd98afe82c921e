//! The MQTT connection that every node and command uses.
//!
//! Sessions are clean: the broker queues nothing for an absent node, so no stale command can surface later.
//! Facts survive an outage in their sender's [`Outbox`](super::Outbox), and state is sent again on each connection.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{Result, bail};
use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, EventLoop, LastWill, NetworkOptions, Outgoing, Packet, QoS,
    SubscribeFilter, SubscribeReasonCode,
};
use tokio::{sync::mpsc, task::JoinHandle, time};

use super::{
    Broker, Incoming, Who,
    membership::{Action, Membership, Signal},
    process,
};
use crate::{Delivery, Message, Presence, RigName, RunId, Topic, Work};

const KEEP_ALIVE: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_millis(250);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);
/// Each way. Beyond this, messages are dropped, and whatever matters is sent again.
const QUEUED_MESSAGES: usize = 16_384;
/// MQTT's own limit. rumqttc drops the connection at a larger packet, which a retained one turns into a loop.
const MAX_PACKET_BYTES: usize = 268_435_455;

pub struct Session {
    publisher: Publisher,
    who: Who,
    incoming: mpsc::Receiver<Incoming>,
    connection: JoinHandle<()>,
    ticks: time::Interval,
}

/// Publishes through a session from anywhere.
#[derive(Clone)]
pub struct Publisher(Arc<Shared>);

struct Shared {
    client: AsyncClient,
    rig: RigName,
    membership: Mutex<Membership>,
    to_owner: mpsc::Sender<Incoming>,
    clock: process::Clock,
}

impl Session {
    /// Connects in the background and keeps reconnecting. For a node, it also keeps that node's presence.
    pub fn open(broker: &Broker, rig: &RigName, who: Who, run: RunId, topics: &[Topic]) -> Result<Self> {
        let node = if let Who::Node(node) = who { Some(node) } else { None };
        let name = node.map_or("operator".to_owned(), |node| node.to_string());
        let mut options = broker.options(format!("setsort/{rig}/{name}/{:x}", run.0))?;
        options.set_keep_alive(KEEP_ALIVE).set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES);
        if let Some(will) = node.map(|node| Message::Presence(node, Presence::Offline)) {
            options.set_last_will(LastWill::new(will.topic().path(rig), will.encode(), QoS::AtLeastOnce, true));
        }
        let (client, mut events) = AsyncClient::new(options, QUEUED_MESSAGES);
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        events.set_network_options(network);

        let (to_owner, incoming) = mpsc::channel(QUEUED_MESSAGES);
        let membership = Mutex::new(Membership::new(who, run));
        let shared =
            Arc::new(Shared { client, rig: rig.clone(), membership, to_owner, clock: process::Clock::start() });
        let topics = topics.iter().copied().chain(who.own_topics()).map(|topic| (topic.path(rig), topic));
        let connection =
            tokio::spawn(stay_connected(shared.clone(), events, broker.address.to_string(), topics.collect()));
        Ok(Self { publisher: Publisher(shared), who, incoming, connection, ticks: process::ticks(TICK) })
    }

    /// Fails if the rig has another copy of this node. Heartbeats go out only from here, so a loop that hangs falls silent.
    pub async fn next(&mut self) -> Result<Incoming> {
        let shared = &self.publisher.0;
        let incoming = loop {
            tokio::select! {
                biased;
                _ = self.ticks.tick() => shared.signal(Signal::Tick),
                incoming = self.incoming.recv() => break incoming.expect("the session holds a sender"),
            }
        };
        match (incoming, self.who) {
            (Incoming::Refused, Who::Node(node)) => {
                bail!("rig \"{}\" already has a running {node}; stop that first, or set another `rig`", shared.rig)
            }
            (incoming, _) => Ok(incoming),
        }
    }

    pub fn publisher(&self) -> Publisher {
        self.publisher.clone()
    }

    pub fn publish(&self, message: &Message) {
        self.publisher.publish(message);
    }

    pub fn set_work(&self, work: Work) {
        self.publisher.0.membership().set_work(work);
    }

    /// Sends what is queued and says goodbye.
    pub async fn close(mut self) {
        self.incoming.close();
        let shared = &self.publisher.0;
        let farewell = shared.membership().leave();
        if let Some(message) = farewell {
            shared.send(message.topic(), message.encode(), true);
        }
        if shared.client.try_disconnect().is_ok() {
            time::timeout(CLOSE_WITHIN, &mut self.connection).await.ok();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.connection.abort();
    }
}

impl Publisher {
    /// Never waits. A message published while the broker is away is lost.
    pub fn publish(&self, message: &Message) {
        self.publish_as(message, message.topic().delivery() == Delivery::State);
    }

    /// Leaves no trace on the broker, even if it is state.
    pub fn publish_in_passing(&self, message: &Message) {
        self.publish_as(message, false);
    }

    fn publish_as(&self, message: &Message, retain: bool) {
        // Held while sending, so that a repeat of the old state cannot follow the new.
        let mut membership = self.0.membership();
        if let Some(payload) = membership.publish(message) {
            self.0.send(message.topic(), payload, retain);
        }
    }

    /// Removes everything that the broker retains for this rig.
    pub fn forget_rig(&self) {
        for topic in Topic::all().filter(|topic| topic.delivery() == Delivery::State) {
            self.0.send(topic, Vec::new(), true);
        }
    }
}

impl Shared {
    fn membership(&self) -> MutexGuard<'_, Membership> {
        self.membership.lock().expect("it does not panic")
    }

    fn signal(&self, signal: Signal) {
        let mut membership = self.membership();
        for action in membership.step(self.clock.now(), signal) {
            match action {
                Action::Send(topic, payload) => self.send(topic, payload, topic.delivery() == Delivery::State),
                Action::Deliver(incoming) => {
                    self.to_owner.try_send(incoming).unwrap_or_else(|_| membership.forget_state())
                }
            }
        }
    }

    fn send(&self, topic: Topic, payload: Vec<u8>, retain: bool) {
        if let Err(error) = self.client.try_publish(topic.path(&self.rig), quality(topic), retain, payload) {
            tracing::debug!(?topic, %error, "dropped a message because the broker is not keeping up");
        }
    }
}

fn quality(topic: Topic) -> QoS {
    if topic.delivery() == Delivery::Timing { QoS::AtMostOnce } else { QoS::AtLeastOnce }
}

async fn stay_connected(shared: Arc<Shared>, mut events: EventLoop, broker: String, topics: Vec<(String, Topic)>) {
    let (mut is_leaving, mut is_subscribed) = (false, false);
    // Hanging up before the last messages are acknowledged could lose them.
    while !is_leaving || events.state.inflight() > 0 {
        match events.poll().await {
            Ok(Event::Incoming(Packet::ConnAck(_))) => {
                let filters = topics.iter().map(|(path, topic)| SubscribeFilter::new(path.clone(), quality(*topic)));
                events.pending = [rumqttc::Subscribe::new_many(filters).into()].into();
            }
            Ok(Event::Incoming(Packet::SubAck(ack))) if ack.return_codes.contains(&SubscribeReasonCode::Failure) => {
                shared.signal(Signal::Lost(format!("the broker at {broker} refuses to share this rig's topics")));
            }
            Ok(Event::Incoming(packet @ (Packet::SubAck(_) | Packet::Publish(_)))) => {
                // A broker may send what it retains ahead of its acknowledgement.
                if !std::mem::replace(&mut is_subscribed, true) {
                    shared.signal(Signal::Subscribed);
                }
                if let Packet::Publish(publish) = packet
                    && let Some(&(_, topic)) = topics.iter().find(|(path, _)| *path == publish.topic)
                {
                    shared.signal(Signal::Packet {
                        topic,
                        payload: publish.payload.into(),
                        is_retained: publish.retain,
                    });
                }
            }
            Ok(Event::Outgoing(Outgoing::Disconnect)) => is_leaving = true,
            Ok(_) => {}
            Err(_) if is_leaving || shared.to_owner.is_closed() => return,
            Err(error) => {
                is_subscribed = false;
                shared.signal(Signal::Lost(match error {
                    ConnectionError::ConnectionRefused(
                        ConnectReturnCode::NotAuthorized | ConnectReturnCode::BadUserNamePassword,
                    ) => {
                        format!(
                            "the broker at {broker} refuses this login; check `username` and `password` in [broker]"
                        )
                    }
                    error => format!("no connection to the broker at {broker}: {error}"),
                }));
                time::sleep(RECONNECT_AFTER).await;
            }
        }
    }
}
