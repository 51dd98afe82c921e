//! The emergency stop, which needs no controller.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{NodeState, Operator, process};
use crate::{HaltId, Interlock, Node, TroubleKind};

pub const NOT_STOPPED: &str = "the rig was NOT stopped; cut its power";
const REPEAT_AFTER: Duration = Duration::from_millis(500);
const ATTEMPTS: usize = 5;
const SAVED_WITHIN: Duration = Duration::from_secs(1);

/// Returns once the actuator has stopped the rig.
pub async fn stop(operator: &Operator) -> Result<()> {
    operator.check_link().context(NOT_STOPPED)?;
    let id = HaltId(process::new_run_id().0);
    if !tell(operator, Interlock::Stop(id), |halt| halt == Some(id)).await {
        bail!("the actuator does not answer, and will stop when it is back; until then {NOT_STOPPED}");
    }
    Ok(())
}

/// Whether the actuator says that its disk has yet to take the stop.
pub async fn is_unsaved(operator: &Operator) -> bool {
    let unsaved = Some(TroubleKind::OperatorStop { is_saved: false });
    let is_saved = |actuator: &NodeState| actuator.trouble().map(|trouble| trouble.kind) != unsaved;
    operator.await_node(Node::Actuator, SAVED_WITHIN, is_saved).await.is_none()
}

/// Clears the stop, or only the one that was `seen`. Returns the outcome in words.
pub async fn resume(operator: &Operator, seen: Option<HaltId>) -> Result<String> {
    let is_halted = |actuator: &NodeState| actuator.health.halt.is_some();
    if operator.await_node(Node::Actuator, REPEAT_AFTER, |actuator| actuator.online).await.is_none() {
        bail!("no actuator is online for rig \"{}\"", operator.rig);
    }
    let halted = operator.await_node(Node::Actuator, REPEAT_AFTER, is_halted).await;
    let Some(id) = halted.and_then(|actuator| actuator.health.halt) else {
        return Ok("The rig is not stopped.".to_owned());
    };
    if seen.is_some_and(|seen| seen != id) {
        bail!("the rig has been stopped again since; see why before you resume");
    } else if !tell(operator, Interlock::Resume(id), |halt| halt != Some(id)).await {
        bail!("the actuator does not answer");
    }
    // A stop button that is still pressed stops it again at once.
    if let Some(again) = operator.await_node(Node::Actuator, REPEAT_AFTER, is_halted).await {
        bail!("the rig has stopped again: {}", again.health.fault.unwrap_or_default());
    }
    let fault = operator.node(Node::Actuator).health.fault;
    Ok(fault.map_or("The chute homes, and the rig goes on.".to_owned(), |fault| format!("Cleared, but {fault}")))
}

/// Returns whether the actuator has acted on it.
async fn tell(operator: &Operator, word: Interlock, has_acted: impl Fn(Option<HaltId>) -> bool) -> bool {
    let has_acted = |actuator: &NodeState| actuator.online && has_acted(actuator.health.halt);
    for _ in 0..ATTEMPTS {
        operator.tell_actuator(word);
        if operator.await_node(Node::Actuator, REPEAT_AFTER, has_acted).await.is_some() {
            return true;
        }
    }
    false
}
