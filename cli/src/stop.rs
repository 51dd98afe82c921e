//! `setsort stop` and `setsort resume`

use anyhow::{Context, Result};
use setsort_proto::node::{Operator, RigArgs, interlock, process};

use crate::text;

pub fn stop(rig: &RigArgs) -> Result<()> {
    let settings = rig.load().context(interlock::NOT_STOPPED)?;
    process::block_on(async {
        let operator = Operator::connect(&settings.broker, &settings.rig).await.context(interlock::NOT_STOPPED)?;
        if let Err(error) = interlock::stop(&operator).await {
            // So that the broker has the stop for an actuator that comes back.
            operator.close().await;
            return Err(error);
        }
        text::print("Stopped. When all is clear, run `setsort resume`.")?;
        if interlock::is_unsaved(&operator).await {
            text::print("The actuator's disk has not saved the stop yet. Restart nothing until you have resumed.")?;
        }
        Ok(())
    })
}

pub fn resume(rig: &RigArgs) -> Result<()> {
    let settings = rig.load()?;
    process::block_on(async {
        let operator = Operator::connect(&settings.broker, &settings.rig).await?;
        Ok(text::print(interlock::resume(&operator, None).await?)?)
    })
}
