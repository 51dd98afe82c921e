//! The controller's own recording.

use std::time::Duration;

use anyhow::Result;
use setsort_proto::{
    Message, Node, Opening, Orders,
    node::{
        Incoming, Settings,
        recording::{Direction, Pen, Record, Recorder, local},
    },
};

use crate::{ledger::Fact, settings};

/// Hours of an idle rig's records.
const MAX_HELD: usize = 10_000;

/// A run is written only once it has had a piece, an act or orders. Otherwise a controller that fails and is started again and again
/// would push every real recording out of the budget.
pub struct Tape {
    pen: Pen,
    recorder: Option<Recorder>,
    /// `None` once they have been written.
    held: Option<Vec<Record>>,
}

impl Tape {
    pub fn start(settings: &Settings, opening: impl FnOnce() -> Opening) -> Result<Self> {
        let recorder = settings::recordings(settings)?.map(Recorder::start).transpose()?;
        let mut tape = Self { pen: Pen::new(Some(Node::Controller), &settings.rig), recorder, held: Some(Vec::new()) };
        tape.record(|pen| pen.local(Duration::ZERO, Direction::In, local::OPENING, opening().0));
        Ok(tape)
    }

    pub fn heard(&mut self, now: Duration, incoming: &Incoming) {
        if matches!(incoming, Incoming::Message(Message::Classified(_))) {
            self.release();
        }
        self.record(|pen| pen.incoming(now, incoming));
    }

    pub fn stored(&mut self, facts: &[Fact]) {
        if facts.iter().any(Fact::binds_the_operator) {
            self.release();
        }
    }

    pub fn decided(&mut self, now: Duration, orders: Orders) {
        self.release();
        self.record(|pen| pen.message(now, Direction::Out, &Message::Orders(orders)));
    }

    pub fn published(&mut self, now: Duration, message: Message) {
        match message {
            Message::Opening(Opening(json)) => {
                self.release();
                self.record(|pen| pen.local(now, Direction::In, local::OPENING, json));
            }
            // They follow from the rest, and would take most of the room.
            Message::Stored(_) | Message::Reply(_) | Message::Orders(_) => {}
            Message::Route(_) if self.held.is_some() => {}
            message => self.record(|pen| pen.message(now, Direction::Out, &message)),
        }
    }

    pub fn finish(self) {
        self.recorder.map(Recorder::finish);
    }

    fn record(&mut self, record: impl FnOnce(&Pen) -> Record) {
        match (&mut self.recorder, &mut self.held) {
            (None, _) => {}
            (Some(recorder), None) => recorder.record(record(&self.pen)),
            (_, Some(held)) => {
                held.push(record(&self.pen));
                if held.len() >= MAX_HELD {
                    self.release();
                }
            }
        }
    }

    fn release(&mut self) {
        if let (Some(recorder), Some(held)) = (&mut self.recorder, self.held.take()) {
            held.into_iter().for_each(|record| recorder.record(record));
        }
    }
}
