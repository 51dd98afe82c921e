//! Sources that bring pieces already classified, as JSON.

use std::{
    io::{self, BufRead},
    time::Duration,
};

use anyhow::Result;
use rumqttc::{AsyncClient, Event as Mqtt, MqttOptions, NetworkOptions, Packet, QoS, SubscribeReasonCode};
use setsort_proto::node::lines;

use super::{Sink, child::Pulse};
use crate::Event;

const RECONNECT_AFTER: Duration = Duration::from_millis(250);
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// Far more than a line may hold, so that a long message is a bad line and not a lost connection.
const MAX_PACKET_BYTES: usize = 16 << 20;

pub fn read(mut input: impl BufRead, sink: &Sink, pulse: Pulse) -> io::Result<()> {
    while let Some(line) = lines::read(&mut input)? {
        pulse();
        if !sink.send(Event::Line(line)) {
            break;
        }
    }
    Ok(())
}

/// Each message is one piece.
pub async fn subscribe(mut options: MqttOptions, topic: String, sink: Sink) -> Result<()> {
    options.set_keep_alive(KEEP_ALIVE).set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES);
    let ((client, mut events), mut network) = (AsyncClient::new(options, 4), NetworkOptions::new());
    network.set_tcp_nodelay(true);
    events.set_network_options(network);
    loop {
        match events.poll().await {
            Ok(Mqtt::Incoming(Packet::ConnAck(_))) => drop(client.try_subscribe(&topic, QoS::AtLeastOnce)),
            Ok(Mqtt::Incoming(Packet::SubAck(ack))) => {
                let is_refused = ack.return_codes.contains(&SubscribeReasonCode::Failure);
                let refusal =
                    Event::blind(format!("the broker refuses the topic {topic}"), Some("let this login read it"));
                sink.tell(if is_refused { refusal } else { Event::Fault(None) }).await;
            }
            // What the broker retains is a piece of long ago.
            Ok(Mqtt::Incoming(Packet::Publish(message))) if !message.retain => {
                sink.tell(Event::Line(message.payload.into())).await
            }
            Ok(_) => {}
            Err(_) => {
                sink.tell(Event::blind(format!("not subscribed to {topic}"), Some("check that the broker runs"))).await;
                tokio::time::sleep(RECONNECT_AFTER).await;
            }
        }
    }
}
