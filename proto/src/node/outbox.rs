//! Facts that are sent again until the controller has stored them.

use std::{collections::BTreeMap, time::Duration};

use crate::{Message, PieceId};

const REPEAT_AFTER: Duration = Duration::from_secs(1);
/// Keeps a long backlog from flooding the broker.
const REPEATS_AT_ONCE: usize = 200;
/// More than a day of pieces on a real rig.
const CAPACITY: usize = 100_000;

#[derive(Debug, Default)]
pub struct Outbox {
    unconfirmed: BTreeMap<PieceId, (Duration, Message)>,
}

impl Outbox {
    /// Keeps a message that has just been sent.
    pub fn keep(&mut self, now: Duration, piece: PieceId, message: Message) {
        self.unconfirmed.insert(piece, (now + REPEAT_AFTER, message));
    }

    pub fn confirm(&mut self, piece: PieceId) {
        self.unconfirmed.remove(&piece);
    }

    /// The messages to send again now, oldest piece first.
    pub fn due(&mut self, now: Duration) -> impl Iterator<Item = Message> {
        self.unconfirmed.values_mut().take(REPEATS_AT_ONCE).filter(move |(due, _)| *due <= now).map(
            move |(due, message)| {
                *due = now + REPEAT_AFTER;
                message.clone()
            },
        )
    }

    pub fn len(&self) -> usize {
        self.unconfirmed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.unconfirmed.is_empty()
    }

    /// The sender should take no more pieces for now.
    pub fn is_full(&self) -> bool {
        self.len() >= CAPACITY
    }
}
