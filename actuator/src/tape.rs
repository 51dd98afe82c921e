//! The actuator's events and outputs as a recording holds them.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use setsort_proto::{
    Message, RunId, Trouble, TroubleKind,
    node::{
        Settings,
        recording::{Direction, Pen, Record, local},
    },
};

use crate::{Actuator, Event, Memory, Output, settings::Section};

/// All that the actuator starts from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Opening {
    run: RunId,
    /// `[actuator]`
    settings: serde_json::Value,
    memory: Memory,
}

impl Opening {
    pub fn new(run: RunId, settings: &Settings, memory: Memory) -> Result<Self> {
        let mut settings: serde_json::Value = settings.section("actuator")?;
        settings.as_object_mut().map(|section| section.remove("port"));
        Ok(Self { run, settings, memory })
    }

    pub fn record(&self, pen: &Pen) -> Record {
        let json = serde_json::to_vec(self).expect("it holds nothing that JSON refuses");
        pen.local(Duration::ZERO, Direction::In, local::OPENING, json)
    }

    pub fn actuator(self) -> Result<Actuator> {
        let section: Section = Settings::section_from(self.settings)?;
        Ok(Actuator::new(self.run, section.rig()?, self.memory))
    }
}

pub fn of_event(pen: &Pen, now: Duration, event: &Event) -> Record {
    let (topic, payload) = match event {
        Event::Broker(incoming) => return pen.incoming(now, incoming),
        Event::FromBoard(bytes) => (local::SERIAL, &bytes[..]),
        Event::PortOpened => (local::PORT, &[][..]),
        Event::PortFailed(_) => (local::PORT, &b"lost"[..]),
        Event::Tick | Event::Remembered(_) => (local::TICK, &[][..]),
        Event::Stop => (local::STOP, &[][..]),
    };
    pen.local(now, Direction::In, topic, payload)
}

/// Any step may act on the time, so one that was for an ignored message is a tick.
pub fn to_event(record: &Record) -> Event {
    match (&record.channel.topic[..], &record.payload[..]) {
        (local::SERIAL, bytes) => Event::FromBoard(bytes.to_vec()),
        (local::PORT, []) => Event::PortOpened,
        (local::PORT, cause) => {
            Event::PortFailed(Trouble::new(TroubleKind::Chute, String::from_utf8_lossy(cause), None))
        }
        (local::STOP, _) => Event::Stop,
        _ => record.incoming().map_or(Event::Tick, Event::Broker),
    }
}

/// Only what it does to the board and says of pieces.
pub fn of_output(pen: &Pen, now: Duration, output: &Output) -> Option<Record> {
    match output {
        Output::ToBoard(bytes) => Some(pen.local(now, Direction::Out, local::SERIAL, bytes.clone())),
        Output::Publish(message @ Message::Landed(_)) => Some(pen.message(now, Direction::Out, message)),
        Output::Publish(_) | Output::Remember(_) => None,
    }
}
