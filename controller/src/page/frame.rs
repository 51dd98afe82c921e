//! What every page has: the rig's state at a glance, and its troubles.

use std::{sync::Arc, time::Duration};

use askama::Template;
use axum::extract::State;
use setsort_proto::{
    Act, Answer, Layout, Node, Phase, PieceReason, TubStatus,
    node::{NodeState, Roster},
};

use super::{
    Shared, Site,
    reply::{Reply, render},
};
use crate::{Controller, words};

const LAST_PIECES: u16 = 12;

#[derive(Default)]
pub struct Glance {
    pub is_taken: bool,
    pub status: TubStatus,
    pub nodes: Roster,
    pub layout: Option<Layout>,
    /// The latest first.
    pub pieces: Vec<PieceReason>,
    outage: Option<String>,
}

impl Glance {
    pub fn of(controller: &Controller, now: Duration) -> Self {
        let pieces = match controller.look_up(now, &Act::ExplainPieces(LAST_PIECES)) {
            Some(Answer::Reasons(reasons)) => reasons.into_iter().rev().collect(),
            _ => Vec::new(),
        };
        Self {
            is_taken: true,
            status: controller.status(now),
            nodes: controller.nodes(),
            layout: controller.layout().cloned(),
            pieces,
            outage: controller.outage().map(str::to_owned),
        }
    }
}

pub struct Frame {
    pub rig: String,
    pub tab: &'static str,
    pub glance: Arc<Glance>,
    pub moment: u64,
    pub is_sorting: bool,
    pub has_orders: bool,
    pub troubles: Vec<Trouble>,
}

pub struct Trouble {
    pub what: String,
    pub advice: String,
    /// The stop that the operator can clear.
    pub halt: Option<u64>,
}

impl Site {
    pub(super) async fn frame(self: &Arc<Self>, tab: &'static str) -> Frame {
        let glance = self.glance().await;
        let troubles = match &glance.outage {
            Some(outage) => {
                let advice =
                    "The feeder holds, and no button here works. Start the broker, or restart the rig.".to_owned();
                vec![Trouble { what: words::capital(outage), advice, halt: None }]
            }
            None => glance.nodes.0.iter().filter_map(|(&node, state)| trouble(node, state)).collect(),
        };
        let TubStatus { moment, phase, ref orders, .. } = glance.status;
        Frame {
            rig: self.rig.to_string(),
            tab,
            moment,
            is_sorting: phase == Phase::Sorting,
            has_orders: orders.is_some(),
            troubles,
            glance,
        }
    }
}

pub fn node_name(node: Node) -> &'static str {
    match node {
        Node::VisionBridge => "Camera",
        Node::Controller => "Controller",
        Node::Actuator => "Chute",
    }
}

/// A fault names its cause, and after a semicolon its remedy.
fn trouble(node: Node, NodeState { online, refused, health }: &NodeState) -> Option<Trouble> {
    let name = node_name(node);
    if !online {
        let advice = format!(
            "The feeder holds until it is back. Check the power and network of the computer that runs setsort's {node}."
        );
        return Some(Trouble {
            what: format!("{name}: offline"),
            advice: refused.as_ref().map_or(advice, words::capital),
            halt: None,
        });
    }
    let mut clauses = health.fault.as_ref()?.split("; ").filter(|clause| !clause.contains("`setsort resume`"));
    let what = format!("{name}: {}", clauses.next().unwrap_or_default());
    let last = if health.halt.is_some() {
        "when all is clear, press Resume"
    } else {
        "the rig goes on by itself once that is mended"
    };
    let advice = clauses.chain([last]).map(|clause| words::capital(clause) + ".");
    Some(Trouble { what, advice: Vec::from_iter(advice).join(" "), halt: health.halt.map(|halt| halt.0) })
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
