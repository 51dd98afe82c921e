//! What the actuator tells the controller and the operator about pieces.

use std::time::Duration;

use setsort_proto::{
    Bucket, Landed, Landing, Message, Node, PieceId, RunId,
    node::{Monitor, Outbox, Problem},
};

#[derive(Debug)]
pub struct Reporter {
    pub outbox: Outbox<Landed>,
    pub monitor: Monitor,
    pub outgoing: Vec<Message>,
    /// For a piece that no bridge has named.
    next_own_id: PieceId,
}

impl Reporter {
    pub fn new(run: RunId, left_over: &[Landed]) -> Self {
        Self {
            outbox: Outbox::new(left_over.iter().map(|landed| (landed.piece, *landed))),
            monitor: Monitor::new(Node::Actuator),
            outgoing: Vec::new(),
            next_own_id: PieceId { run, serial: 0 },
        }
    }

    pub fn landed(&mut self, now: Duration, piece: PieceId, landing: Landing) {
        self.outbox.keep(now, piece, Landed { piece, landing });
        self.outgoing.push(Message::Landed(Landed { piece, landing }));
    }

    pub fn in_doubt(&mut self, now: Duration, piece: PieceId, near: Option<Bucket>, cause: &str) {
        self.monitor.count(Problem::PieceInDoubt, format_args!("piece {piece} is in doubt: {cause}"));
        self.landed(now, piece, Landing::InDoubt(near));
    }

    pub fn not_sensed(&mut self, now: Duration, piece: PieceId, bucket: Bucket) {
        self.monitor.count(Problem::DropNotSensed, format_args!("the drop sensor saw nothing of piece {piece}"));
        self.in_doubt(now, piece, Some(bucket), "it was not seen to fall");
    }

    pub fn unannounced(&mut self, now: Duration, near: Option<Bucket>, cause: &str) {
        let piece = self.next_own_id;
        self.next_own_id.serial += 1;
        self.monitor.count(Problem::UnseenPiece, format_args!("a piece may be uncounted: {cause}"));
        self.landed(now, piece, Landing::InDoubt(near));
    }
}
