//! A message that the broker retains once this process has gone, however it ends.
//!
//! MQTT allows one last will for each connection, and a node's session spends that on its presence. So each further
//! will has a connection of its own.

use std::time::Duration;

use anyhow::Result;
use rumqttc::{Event, EventLoop, LastWill, Packet, Publish, QoS};
use tokio::{task::JoinHandle, time};

use super::Broker;

const KEEP_ALIVE: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// The broker publishes the will when this is dropped.
pub struct Will(JoinHandle<()>);

impl Will {
    /// `meanwhile` are topics and payloads to retain on each connection.
    pub fn leave(broker: &Broker, topic: &str, payload: &str, meanwhile: Vec<(String, String)>) -> Result<Self> {
        // With the same name in every run, the broker ends an earlier run's connection first. Its will cannot come later.
        let mut options = broker.options(topic.to_owned())?;
        options.set_keep_alive(KEEP_ALIVE).set_last_will(LastWill::new(topic, payload, QoS::AtLeastOnce, true));
        Ok(Self(tokio::spawn(stay_connected(EventLoop::new(options, 1), meanwhile))))
    }
}

impl Drop for Will {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn stay_connected(mut events: EventLoop, meanwhile: Vec<(String, String)>) {
    let retained = |(topic, payload): &(String, String)| {
        Publish { retain: true, ..Publish::new(topic, QoS::AtLeastOnce, payload.clone()) }.into()
    };
    loop {
        match events.poll().await {
            Ok(Event::Incoming(Packet::ConnAck(_))) => events.pending = meanwhile.iter().map(retained).collect(),
            Ok(_) => {}
            Err(_) => time::sleep(RECONNECT_AFTER).await,
        }
    }
}
