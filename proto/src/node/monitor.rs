//! Logs and counts what goes wrong in a node, for its health topic.

use std::fmt::Display;

use super::Incoming;
use crate::{HaltId, Health, Message, Node, Trouble};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    MalformedMessage,
    MalformedLine,
    UnknownPart,
    NotOnePart,
    ClassifierFailed,
    SourceFailed,
    BadFrame,
    GarbledFrame,
    NoRoute,
    BadRoute,
    PieceInDoubt,
    DropNotSensed,
    UnseenPiece,
    PieceOutsidePass,
    DoubledPiece,
    ChuteTooSlow,
    ChuteFault,
    RefusedNode,
}

impl Problem {
    const ALL: [Self; 18] = [
        Self::MalformedMessage,
        Self::MalformedLine,
        Self::UnknownPart,
        Self::NotOnePart,
        Self::ClassifierFailed,
        Self::SourceFailed,
        Self::BadFrame,
        Self::GarbledFrame,
        Self::NoRoute,
        Self::BadRoute,
        Self::PieceInDoubt,
        Self::DropNotSensed,
        Self::UnseenPiece,
        Self::PieceOutsidePass,
        Self::DoubledPiece,
        Self::ChuteTooSlow,
        Self::ChuteFault,
        Self::RefusedNode,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|problem| problem.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::MalformedMessage => "malformed_message",
            Self::MalformedLine => "malformed_line",
            Self::UnknownPart => "unknown_part",
            Self::NotOnePart => "not_one_part",
            Self::ClassifierFailed => "classifier_failed",
            Self::SourceFailed => "source_failed",
            Self::BadFrame => "bad_frame",
            Self::GarbledFrame => "garbled_frame",
            Self::NoRoute => "no_route",
            Self::BadRoute => "bad_route",
            Self::PieceInDoubt => "piece_in_doubt",
            Self::DropNotSensed => "drop_not_sensed",
            Self::UnseenPiece => "unseen_piece",
            Self::PieceOutsidePass => "piece_outside_pass",
            Self::DoubledPiece => "doubled_piece",
            Self::ChuteTooSlow => "chute_too_slow",
            Self::ChuteFault => "chute_fault",
            Self::RefusedNode => "refused_node",
        }
    }
}

#[derive(Debug)]
pub struct Monitor {
    node: Node,
    health: Health,
    trouble: Option<Trouble>,
    unpublished: bool,
}

impl Monitor {
    pub fn new(node: Node) -> Self {
        Self { node, health: Health::default(), trouble: None, unpublished: true }
    }

    pub fn count(&mut self, problem: Problem, cause: impl Display) {
        tracing::warn!(problem = problem.name(), "{cause}");
        *self.health.problems.entry(problem.name().to_owned()).or_default() += 1;
        self.unpublished = true;
    }

    /// Returns whether it has changed.
    pub fn set_trouble(&mut self, trouble: Option<Trouble>) -> bool {
        let (has_changed, fault) = (trouble != self.trouble, trouble.as_ref().map(Trouble::to_string));
        match &fault {
            _ if fault == self.health.fault => {}
            Some(fault) => tracing::error!("{fault}"),
            None => tracing::info!("the fault has cleared"),
        }
        (self.health.fault, self.trouble) = (fault, trouble);
        self.unpublished |= has_changed;
        has_changed
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn set_halt(&mut self, halt: Option<HaltId>) {
        self.unpublished |= std::mem::replace(&mut self.health.halt, halt) != halt;
    }

    /// Takes note of the connection's ups and downs, and of messages that could not be read.
    pub fn watch(&mut self, incoming: &Incoming) {
        match incoming {
            Incoming::Connected => {
                tracing::info!("connected to the broker");
                self.unpublished = true;
            }
            Incoming::Disconnected(cause) => tracing::warn!("{cause}; trying again"),
            Incoming::Malformed(malformed) => self.count(Problem::MalformedMessage, malformed),
            Incoming::Stranger(node, version) => self.count(Problem::RefusedNode, super::stranger(*node, *version)),
            Incoming::Message(_) | Incoming::Silent(_) | Incoming::Refused => {}
        }
    }

    /// The node's health, if the broker does not have it yet.
    pub fn news(&mut self) -> Vec<Message> {
        if !std::mem::take(&mut self.unpublished) {
            return Vec::new();
        }
        // The trouble goes first, so that whoever hears of the fault knows its kind.
        let trouble = self.trouble.clone().map(|trouble| Message::Trouble(self.node, trouble));
        trouble.into_iter().chain([Message::Health(self.node, self.health.clone())]).collect()
    }
}
