//! What must wait until the disk has the facts behind it.

use std::{collections::BTreeMap, time::Duration};

use setsort_proto::{Answer, CommandId, Message, Orders, Reply, Stored};

use crate::ledger::{Fact, store::Progress};

/// An SD card may stall for many seconds. Beyond this it is taken to have failed.
const LONGEST_STALL: Duration = Duration::from_secs(60);
const MOST_REPLIES_WAITING: usize = 32;

#[derive(Debug, Default)]
pub struct Disk {
    /// Counts of facts since the controller started.
    pub sent: u64,
    taken: u64,
    /// Up to the last that binds the operator, and the last that starts the feeder.
    binding: u64,
    starting: u64,
    /// When it last took any, or had none to take.
    progressed_at: Duration,
    failure: Option<String>,
    /// Each with the count that it waits for.
    confirmations: BTreeMap<Stored, u64>,
    replies: Vec<Reply>,
    orders: Vec<Orders>,
}

impl Disk {
    pub fn note_sent(&mut self, now: Duration, facts: &[Fact]) {
        if self.taken == self.sent {
            self.progressed_at = now;
        }
        self.sent += facts.len() as u64;
        if facts.iter().any(Fact::binds_the_operator) {
            self.binding = self.sent;
        }
        if facts.iter().any(Fact::starts_the_feeder) {
            self.starting = self.sent;
        }
    }

    pub fn hear(&mut self, now: Duration, progress: Progress) {
        self.failure = progress.map(|taken| (self.taken, self.progressed_at) = (taken, now)).err();
    }

    pub fn fault(&self, now: Duration) -> Option<String> {
        let has_hung = self.taken < self.sent && now >= self.progressed_at + LONGEST_STALL;
        self.failure.clone().or(has_hung.then(|| "the ledger's disk has taken nothing for a minute".to_owned()))
    }

    pub fn has_all_that_binds(&self) -> bool {
        self.taken >= self.binding
    }

    pub fn lets_feeder_run(&self) -> bool {
        self.taken >= self.starting
    }

    /// Holds a message back, if it tells of facts that the disk may not have yet. Returns any other.
    pub fn hold(&mut self, message: Message) -> Option<Message> {
        match message {
            Message::Stored(stored) if self.taken < self.sent => {
                self.confirmations.entry(stored).or_insert(self.sent);
            }
            Message::Reply(reply) if !self.has_all_that_binds() => {
                self.replies.retain(|earlier| earlier.to != reply.to);
                self.replies.extend((self.replies.len() < MOST_REPLIES_WAITING).then_some(reply));
            }
            Message::Orders(orders) if !self.has_all_that_binds() => self.orders.push(orders),
            message => return Some(message),
        }
        None
    }

    pub fn release_confirmations(&mut self) -> impl Iterator<Item = Message> {
        self.confirmations.extract_if(.., |_, count| *count <= self.taken).map(|(stored, _)| Message::Stored(stored))
    }

    /// A disk that has failed may take hours to mend, so the operator hears of that in place of an answer.
    pub fn release_to_operator(&mut self, now: Duration, acted: &[CommandId]) -> Vec<Message> {
        if self.has_all_that_binds() {
            return self
                .orders
                .drain(..)
                .map(Message::Orders)
                .chain(self.replies.drain(..).map(Message::Reply))
                .collect();
        }
        let Some(fault) = self.fault(now) else { return Vec::new() };
        let excuse = |Reply { to, answer }| {
            let answer = match answer {
                _ if acted.contains(&to) => Answer::Unsaved(fault.clone()),
                Answer::Refused(reason) => Answer::Refused(reason),
                _ => Answer::Refused(fault.clone()),
            };
            Message::Reply(Reply { to, answer })
        };
        self.replies.drain(..).map(excuse).collect()
    }
}
