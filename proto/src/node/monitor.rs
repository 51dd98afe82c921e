//! Logs and counts what goes wrong in a node, for its health topic.

use std::fmt::Display;

use super::Incoming;
use crate::{HaltId, Health, Message, Node};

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
    PieceOutsidePass,
    DoubledPiece,
    ChuteTooSlow,
    ChuteFault,
    RefusedNode,
}

impl Problem {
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
    unpublished: bool,
}

impl Monitor {
    pub fn new(node: Node) -> Self {
        Self { node, health: Health::default(), unpublished: true }
    }

    pub fn count(&mut self, problem: Problem, cause: impl Display) {
        tracing::warn!(problem = problem.name(), "{cause}");
        *self.health.problems.entry(problem.name().to_owned()).or_default() += 1;
        self.unpublished = true;
    }

    /// Returns whether it has changed.
    pub fn set_fault(&mut self, fault: Option<String>) -> bool {
        let has_changed = fault != self.health.fault;
        if has_changed {
            match &fault {
                Some(fault) => tracing::error!("{fault}"),
                None => tracing::info!("the fault has cleared"),
            }
            self.health.fault = fault;
            self.unpublished = true;
        }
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
            Incoming::Message(_) | Incoming::Refused => {}
        }
    }

    /// The node's health, if the broker does not have it yet.
    pub fn news(&mut self) -> Option<Message> {
        std::mem::take(&mut self.unpublished).then(|| Message::Health(self.node, self.health.clone()))
    }
}
