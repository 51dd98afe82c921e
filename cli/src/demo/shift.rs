//! The simulated operator's shift: start the tub, end each pass, carry out the orders, and check the ledger.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use setsort_proto::{Act, Phase, TubStatus, node::Operator};
use setsort_sim::{Audit, PtyRig};

const STALLED_AFTER: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(10);

#[derive(Debug, serde::Serialize)]
pub struct Tally {
    /// Pieces that the controller flags as unaccounted for.
    pub in_doubt: u32,
    /// Any other piece that was not where the controller believed.
    pub ledger_mismatches: usize,
}

/// Sorts one tub. Its first pass is ended by mistake so many times, and reopened.
pub async fn work(operator: &Operator, rig: &PtyRig, early_ends: usize) -> Result<Audit> {
    let (mut poured, tub) = rig.with_workshop(|workshop| (workshop.floor.in_hopper(), workshop.weigh()));
    let (mut status, mut audit) = (operator.act(Act::Start(tub)).await?, Audit::default());
    let mut ends_early_at = Vec::from_iter((1..=early_ends).rev().map(|nth| poured * nth / (early_ends + 1)));
    while status.phase != Phase::Finished {
        status = watch_feeder(operator, rig, status.pass, poured, &mut ends_early_at).await?;
        let orders = status.orders.context("the rig stopped with no orders")?;
        compare(&mut audit, operator, rig).await?;
        rig.with_workshop(|workshop| {
            if status.phase == Phase::MakingRoom {
                workshop.floor.make_room(&orders);
            } else {
                workshop.floor.end_pass(&orders);
                poured = workshop.floor.in_hopper();
            }
        });
        status = operator.act(Act::Confirm).await?;
    }
    Ok(audit)
}

/// Looks once more, when all is over.
pub async fn tally(mut audit: Audit, operator: &Operator, rig: &PtyRig) -> Result<Tally> {
    compare(&mut audit, operator, rig).await?;
    let (in_doubt, spilled) =
        (operator.act(Act::Status).await?.in_doubt, rig.with_workshop(|w| w.floor.spilled.len() as u32));
    let ledger_mismatches =
        audit.mismatches(in_doubt.saturating_sub(spilled)) + spilled.saturating_sub(in_doubt) as usize;
    Ok(Tally { in_doubt, ledger_mismatches })
}

async fn compare(audit: &mut Audit, operator: &Operator, rig: &PtyRig) -> Result<()> {
    let contents = operator.contents().await?;
    rig.with_workshop(|workshop| {
        audit.compare(&workshop.floor.whereabouts(), &contents, |held| held.tag.map(|trip| trip as usize))
    });
    Ok(())
}

/// Returns once there are orders, because the hopper has run empty or the controller has stopped the feeder.
async fn watch_feeder(
    operator: &Operator,
    rig: &PtyRig,
    pass: u32,
    poured: usize,
    ends_early_at: &mut Vec<usize>,
) -> Result<TubStatus> {
    let style = ProgressStyle::with_template("Pass {msg} {wide_bar} {pos}/{len} pieces")?;
    let bar = ProgressBar::new(poured as u64).with_style(style).with_message(pass.to_string());
    let (bar, mut moved_at) = (bar.with_finish(ProgressFinish::AndClear), Instant::now());
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let fed = (poured - rig.with_workshop(|workshop| workshop.floor.in_hopper())) as u64;
        if ends_early_at.pop_if(|at| pass == 1 && fed >= *at as u64).is_some() {
            // It is refused while a bucket has to be emptied.
            if operator.act(Act::EndPass { finish: false }).await.is_ok() {
                operator.act(Act::Reopen).await?;
            }
        }
        if fed > bar.position() {
            moved_at = Instant::now();
            bar.set_position(fed);
            continue;
        }
        let has_run_empty = rig.has_run_empty();
        let status = operator.act(Act::Status).await?;
        if status.orders.is_some() {
            return Ok(status);
        } else if has_run_empty && status.phase == Phase::Sorting {
            return operator.act(Act::EndPass { finish: false }).await;
        }
        ensure!(moved_at.elapsed() < STALLED_AFTER, "the rig has stalled after {fed} pieces of pass {pass}");
    }
}
