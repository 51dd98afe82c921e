//! The pieces that have passed the camera and wait at the gate, in order.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use setsort_proto::{Bucket, PieceId};

/// A gate holds a piece or two. This many means that pieces are announced that the feeder never delivered.
const MAX_WAITING: usize = 10_000;
/// Enough to outlast any repeat of a piece's messages.
const REMEMBERED: usize = 4 * MAX_WAITING;

#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    pub piece: PieceId,
    pub bucket: Option<Bucket>,
    pub route_expires: Duration,
    /// It was seen before this actuator started, so it may already have fallen.
    pub from_earlier_run: bool,
    pub releasing: bool,
}

#[derive(Debug, Default)]
pub struct GateQueue {
    waiting: VecDeque<Waiting>,
    known: HashSet<PieceId>,
    known_in_order: VecDeque<PieceId>,
}

impl GateQueue {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Adds a piece unless it has been heard of before. Returns it if there is no room.
    pub fn expect(&mut self, new: Waiting) -> Result<(), PieceId> {
        if !self.known.insert(new.piece) {
            return Ok(());
        }
        self.known_in_order.push_back(new.piece);
        if self.known_in_order.len() > REMEMBERED {
            self.known_in_order.pop_front().map(|oldest| self.known.remove(&oldest));
        }
        if self.waiting.len() >= MAX_WAITING {
            return Err(new.piece);
        }
        // Messages may overtake each other, but pieces do not.
        let is_behind =
            |other: &&Waiting| other.piece.run == new.piece.run && other.piece > new.piece && !other.releasing;
        let behind = self.waiting.iter().rev().take_while(is_behind).count();
        self.waiting.insert(self.waiting.len() - behind, new);
        Ok(())
    }

    pub fn find(&mut self, piece: PieceId) -> Option<&mut Waiting> {
        self.waiting.iter_mut().rev().find(|waiting| waiting.piece == piece)
    }

    pub fn first(&mut self) -> Option<&mut Waiting> {
        self.waiting.front_mut()
    }

    pub fn take_first(&mut self) -> Option<Waiting> {
        self.waiting.pop_front()
    }
}
