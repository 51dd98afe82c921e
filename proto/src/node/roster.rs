//! Each node's state, as last heard.

use std::collections::BTreeMap;

use super::{Incoming, stranger};
use crate::{Health, Message, Node, Presence, Trouble, TroubleKind};

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct NodeState {
    pub online: bool,
    /// Why the other nodes take it for offline, though it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    /// It is offline because its heartbeats have stopped, though the broker has not seen it go.
    #[serde(skip)]
    pub is_silent: bool,
    #[serde(flatten)]
    pub health: Health,
    #[serde(skip)]
    last_trouble: Option<Trouble>,
}

impl NodeState {
    /// The fault in its health. A node that others wrote may give only the words.
    pub fn trouble(&self) -> Option<Trouble> {
        let words = self.health.fault.as_ref()?;
        let typed = self.last_trouble.clone().filter(|trouble| trouble.to_string() == *words);
        Some(typed.unwrap_or_else(|| Trouble::new(TroubleKind::Unknown, words, None)))
    }
}

#[derive(Clone, Debug)]
pub struct Roster(pub BTreeMap<Node, NodeState>);

impl Default for Roster {
    fn default() -> Self {
        Self(Node::ALL.map(|node| (node, NodeState::default())).into())
    }
}

impl Roster {
    pub fn hear(&mut self, incoming: &Incoming) {
        match incoming {
            Incoming::Message(Message::Presence(node, presence)) => {
                let state = self.0.entry(*node).or_default();
                (state.online, state.refused, state.is_silent) = (*presence != Presence::Offline, None, false);
            }
            Incoming::Message(Message::Health(node, health)) => {
                self.0.entry(*node).or_default().health = health.clone()
            }
            Incoming::Message(Message::Trouble(node, trouble)) => {
                self.0.entry(*node).or_default().last_trouble = Some(trouble.clone())
            }
            Incoming::Silent(node) => self.0.entry(*node).or_default().is_silent = true,
            Incoming::Stranger(node, version) => {
                self.0.entry(*node).or_default().refused = Some(stranger(*node, *version))
            }
            _ => {}
        }
    }
}
