//! The emergency stop, which needs no controller.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Broker, Operator, process};
use crate::{HaltId, Interlock, Node, RigName};

const REPEAT_AFTER: Duration = Duration::from_millis(500);
const ATTEMPTS: usize = 6;

pub async fn stop(broker: &Broker, rig: &RigName) -> Result<()> {
    let mut operator = Operator::connect(broker, rig).await.context("the rig was NOT stopped; cut its power")?;
    let id = HaltId(process::new_run_id().0);
    if !tell(&mut operator, Interlock::Stop(id), |halt| halt == Some(id)).await? {
        operator.close().await;
        bail!("the actuator does not answer; if anything moves, cut its power. It will stop when it is back");
    }
    Ok(())
}

/// Clears the stop, or only the one that was `seen`. Returns the outcome in words.
pub async fn resume(broker: &Broker, rig: &RigName, seen: Option<HaltId>) -> Result<String> {
    let mut operator = Operator::connect(broker, rig).await?;
    if operator.await_actuator(REPEAT_AFTER, |actuator| actuator.online).await?.is_none() {
        bail!("no actuator is online for rig \"{rig}\"");
    }
    let halted = operator.await_actuator(REPEAT_AFTER, |actuator| actuator.health.halt.is_some()).await?;
    let Some(id) = halted.and_then(|actuator| actuator.health.halt) else {
        return Ok("The rig is not stopped.".to_owned());
    };
    if seen.is_some_and(|seen| seen != id) {
        bail!("the rig has been stopped again since; see why before you resume");
    } else if !tell(&mut operator, Interlock::Resume(id), |halt| halt != Some(id)).await? {
        bail!("the actuator does not answer");
    }
    // A stop button that is still pressed stops it again at once.
    if let Some(again) = operator.await_actuator(REPEAT_AFTER, |actuator| actuator.health.halt.is_some()).await? {
        bail!("the rig has stopped again: {}", again.health.fault.unwrap_or_default());
    }
    let fault = operator.nodes()[&Node::Actuator].health.fault.as_ref();
    Ok(fault.map_or("The chute homes, and the rig goes on.".to_owned(), |fault| format!("Cleared, but {fault}")))
}

/// Returns whether the actuator has acted on it.
async fn tell(operator: &mut Operator, word: Interlock, has_acted: impl Fn(Option<HaltId>) -> bool) -> Result<bool> {
    for _ in 0..ATTEMPTS {
        operator.tell_actuator(word);
        if operator.await_actuator(REPEAT_AFTER, |actuator| has_acted(actuator.health.halt)).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
