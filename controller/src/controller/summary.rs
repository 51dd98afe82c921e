//! The retained JSON status, for Home Assistant, Node-RED and the like.

use std::time::Duration;

use serde_json::{Value, json};
use setsort_proto::{Health, Node, Phase, node::Roster};

use crate::workflow::Workflow;

const AT_MOST_EVERY: Duration = Duration::from_secs(1);
/// A reader that hears nothing for longer knows that the controller hangs.
const AT_LEAST_EVERY: Duration = Duration::from_secs(10);
const REPEATED_FOR: Duration = Duration::from_secs(4);

#[derive(Debug, Default)]
pub struct StatusPublisher {
    /// As the disk last had it.
    tub: Value,
    checked_at: Option<Duration>,
    repeats_until: Duration,
    published: Option<(Duration, Value)>,
}

impl StatusPublisher {
    /// The broker may have lost it, or be about to replace it by the will of a rival or an earlier run.
    pub fn repeat(&mut self, now: Duration) {
        (self.checked_at, self.repeats_until) = (None, now + REPEATED_FOR);
    }

    /// `saved` is `None` while the disk has yet to take the tub as it stands.
    pub fn news(
        &mut self,
        now: Duration,
        saved: Option<Option<&Workflow>>,
        others: &Roster,
        own: &Health,
    ) -> Option<Value> {
        if self.checked_at.is_some_and(|at| now < at + AT_MOST_EVERY) {
            return None;
        } else if let Some(workflow) = saved {
            self.tub = tub_status(workflow);
        } else if self.tub.is_null() {
            return None;
        }
        self.checked_at = Some(now);
        let status = with_nodes(self.tub.clone(), |node| match node {
            Node::Controller => (true, own.fault.clone()),
            _ => (others.0[&node].online, others.0[&node].health.fault.clone()),
        });
        let is_known = self.published.as_ref().is_some_and(|(at, last)| *last == status && now < *at + AT_LEAST_EVERY);
        if is_known && now >= self.repeats_until {
            return None;
        }
        self.published = Some((now, status.clone()));
        Some(status)
    }
}

/// What the broker puts in the status's place once the controller has gone. It has the same fields.
pub fn gone_status() -> Value {
    let mut status = with_nodes(tub_status(None), |_| (false, None));
    for unknown in ["time", "pass", "fed_this_pass", "feeds", "in_doubt", "sets_packed", "gain"] {
        status[unknown] = Value::Null;
    }
    (status["phase"], status["fault"]) = ("offline".into(), "the controller is offline".into());
    status
}

fn tub_status(workflow: Option<&Workflow>) -> Value {
    let (phase, ledger) = (workflow.map_or(Phase::NoTub, Workflow::phase), workflow.map(Workflow::ledger));
    let packed = ledger.map_or(&[][..], |ledger| &ledger.packs);
    json!({
        "phase": phase,
        "paused": ledger.is_some_and(|ledger| ledger.is_paused),
        "needs_operator": matches!(phase, Phase::AwaitingOperator | Phase::MakingRoom),
        "pass": ledger.map_or(0, |ledger| ledger.pass()),
        "fed_this_pass": ledger.map_or(0, |ledger| ledger.fed_this_pass()),
        "feeds": ledger.map_or(0, |ledger| ledger.feeds()),
        "in_doubt": ledger.map_or(0, |ledger| ledger.in_doubt.len()),
        "sets_packed": packed.len(),
        "gain": (100.0 * packed.iter().fold(0.0, |sum, pack| sum + f64::from(pack.set.gain))).round() / 100.0,
    })
}

/// `state` gives whether a node is online, and its fault.
fn with_nodes(mut status: Value, state: impl Fn(Node) -> (bool, Option<String>)) -> Value {
    let mut first_fault = None;
    for node in Node::ALL {
        let (online, fault) = state(node);
        status["nodes"][node.to_string()] = json!({ "online": online, "fault": fault });
        first_fault = first_fault.or(if online { fault } else { Some(format!("the {node} is offline")) });
    }
    if first_fault.is_some() {
        status["needs_operator"] = true.into();
    }
    status["fault"] = first_fault.into();
    status
}
