//! Each node's state, as last heard.

use std::collections::BTreeMap;

use super::{Incoming, stranger};
use crate::{Health, Message, Node, Presence};

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct NodeState {
    pub online: bool,
    /// Why the other nodes take it for offline, though it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    #[serde(flatten)]
    pub health: Health,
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
                (state.online, state.refused) = (*presence != Presence::Offline, None);
            }
            Incoming::Message(Message::Health(node, health)) => {
                self.0.entry(*node).or_default().health = health.clone()
            }
            Incoming::Stranger(node, version) => {
                self.0.entry(*node).or_default().refused = Some(stranger(*node, *version))
            }
            _ => {}
        }
    }
}
