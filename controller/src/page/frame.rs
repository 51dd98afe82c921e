//! What every page has: the rig's state at a glance, and its troubles.

use std::{collections::BTreeMap, sync::Arc};

use askama::Template;
use axum::extract::State;
use setsort_proto::{Node, Phase, TroubleKind, TubStatus, node::NodeState};

use super::{
    Shared, Site,
    reply::{Reply, render},
};
use crate::{Snapshot, words};

pub struct Frame {
    pub rig: String,
    pub tab: &'static str,
    pub snapshot: Arc<Snapshot>,
    /// The snapshot is old, or there has been none.
    pub is_stale: bool,
    pub is_blank: bool,
    /// It is empty while the broker is away.
    pub nodes: BTreeMap<Node, NodeState>,
    pub state: String,
    pub moment: u64,
    pub is_sorting: bool,
    pub has_orders: bool,
    pub banners: Vec<Banner>,
}

pub struct Banner {
    pub what: String,
    pub advice: String,
    /// The stop that the operator can clear.
    pub halt: Option<u64>,
}

impl Site {
    /// The nodes' state comes from the page's own line to the broker, so it is true even while the controller hangs.
    pub(super) async fn frame(&self, tab: &'static str) -> Frame {
        let posted = self.snapshots.latest().await;
        let nodes = if self.operator.check_link().is_ok() { self.operator.nodes() } else { BTreeMap::new() };
        let mut banners = Vec::from_iter(nodes.iter().filter_map(|(&node, state)| Banner::of_node(node, state)));
        banners.sort_by_key(|banner| banner.halt.is_none());
        let has_trouble = nodes.is_empty() || !banners.is_empty();
        if nodes.is_empty() {
            let advice = "The feeder holds, and no button here works. On the rig, `setsort doctor` says why.";
            banners.push(Banner::new("No connection to the broker", advice));
        } else if posted.is_stale() && Banner::of_node(Node::Controller, &nodes[&Node::Controller]).is_none() {
            let advice = "It is planning, or waiting for its disk. Carry out no orders until this has gone.";
            banners.push(Banner::new("Controller: busy", advice));
        }
        let status = &posted.snapshot.status;
        Frame {
            rig: self.rig.to_string(),
            tab,
            is_stale: posted.is_stale(),
            is_blank: posted.is_blank(),
            nodes,
            state: state(status, has_trouble),
            moment: status.moment,
            is_sorting: status.phase == Phase::Sorting,
            has_orders: status.orders.is_some(),
            banners,
            snapshot: posted.snapshot,
        }
    }
}

impl Frame {
    /// A tab in the background shows only this.
    pub fn title(&self) -> String {
        match self.banners.first() {
            Some(banner) => format!("⚠ {}", banner.what),
            None if self.has_orders => "● Orders are waiting".to_owned(),
            None => self.state.clone(),
        }
    }
}

fn state(status: &TubStatus, has_trouble: bool) -> String {
    let pass = status.pass;
    match status.phase {
        Phase::Sorting if has_trouble => format!("Pass {pass} is held up"),
        Phase::Sorting if status.is_paused => format!("Pass {pass} is paused"),
        Phase::Sorting => format!("Pass {pass} is running"),
        Phase::Stopping => "The last pieces are landing".to_owned(),
        Phase::MakingRoom => format!("Pass {pass} is waiting for you"),
        Phase::AwaitingOperator => format!("Pass {pass} has ended"),
        Phase::NoTub | Phase::Finished => "No tub is being sorted".to_owned(),
    }
}

pub fn node_name(node: Node) -> &'static str {
    match node {
        Node::VisionBridge => "Camera",
        Node::Controller => "Controller",
        Node::Actuator => "Chute",
    }
}

impl Banner {
    fn new(what: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { what: what.into(), advice: advice.into(), halt: None }
    }

    fn of_node(node: Node, state: &NodeState) -> Option<Self> {
        let name = node_name(node);
        if let Some(refused) = &state.refused {
            let advice = format!("{}. Install the same setsort on every computer.", words::capital(refused));
            return Some(Self::new(format!("{name}: refused"), advice));
        } else if node == Node::Controller && !state.online {
            let advice =
                "The feeder holds, and only STOP works. A large plan takes a while; if this lasts, restart it.";
            return Some(Self::new("Controller: not answering", advice));
        } else if !state.online {
            let advice = format!(
                "The feeder holds until it is back. Check the power and network of the computer that runs setsort's {node}."
            );
            return Some(Self::new(format!("{name}: offline"), advice));
        }
        let trouble = state.trouble()?;
        let next = match (trouble.kind, state.health.halt) {
            (TroubleKind::OperatorStop { is_saved: false }, _) => {
                "The disk has not saved the stop yet, so restart nothing. When all is clear, press Resume."
            }
            (_, Some(_)) => "When all is clear, press Resume.",
            (_, None) => "The rig goes on by itself once that is mended.",
        };
        let remedy = trouble.remedy.map(|remedy| words::capital(remedy) + ". ").unwrap_or_default();
        let halt = state.health.halt.map(|halt| halt.0);
        Some(Self { what: format!("{name}: {}", trouble.cause), advice: remedy + next, halt })
    }
}

#[derive(Template)]
#[template(path = "base.html")]
struct Bare {
    frame: Frame,
}

/// All that a page that is not live needs to stay up to date.
pub async fn show(State(site): Shared) -> Reply {
    render(&Bare { frame: site.frame("").await })
}
