//! The retained JSON status, for Home Assistant, Node-RED and the like.

use std::time::Duration;

use serde_json::{Value, json};
use setsort_proto::{Message, Node, Phase, Summary, node::Roster};

use crate::workflow::Workflow;

const AT_MOST_EVERY: Duration = Duration::from_secs(1);
/// A reader that hears nothing for longer knows that the controller is gone.
const AT_LEAST_EVERY: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Herald {
    last: Option<(Duration, String)>,
}

impl Herald {
    pub fn news(&mut self, now: Duration, workflow: Option<&Workflow>, nodes: &Roster) -> Option<Message> {
        if self.last.as_ref().is_some_and(|(at, _)| now < *at + AT_MOST_EVERY) {
            return None;
        }
        let state = |node| (nodes.0[&node].online, nodes.0[&node].health.fault.clone());
        let trouble = |node| if state(node).0 { state(node).1 } else { Some(format!("the {node} is offline")) };
        let nodes =
            Node::ALL.map(|node| (node.to_string(), json!({ "online": state(node).0, "fault": state(node).1 })));
        let (phase, fault) = (workflow.map_or(Phase::NoTub, Workflow::phase), Node::ALL.into_iter().find_map(trouble));
        let ledger = workflow.map(Workflow::ledger);
        let packed = ledger.map_or(&[][..], |ledger| &ledger.packs);
        let json = json!({
            "phase": phase,
            "paused": ledger.is_some_and(|ledger| ledger.is_paused),
            "needs_operator": fault.is_some() || matches!(phase, Phase::AwaitingOperator | Phase::MakingRoom),
            "fault": fault,
            "pass": ledger.map_or(0, |ledger| ledger.pass()),
            "fed_this_pass": ledger.map_or(0, |ledger| ledger.fed_this_pass()),
            "feeds": ledger.map_or(0, |ledger| ledger.feeds()),
            "in_doubt": ledger.map_or(0, |ledger| ledger.in_doubt),
            "sets_packed": packed.len(),
            "gain": (100.0 * packed.iter().fold(0.0, |sum, pack| sum + f64::from(pack.set.gain))).round() / 100.0,
            "nodes": Value::from_iter(nodes),
        });
        let json = json.to_string();
        let is_due = self.last.as_ref().is_none_or(|(at, last)| *last != json || now >= *at + AT_LEAST_EVERY);
        is_due.then(|| Message::Summary(Summary(self.last.insert((now, json)).1.clone())))
    }
}
