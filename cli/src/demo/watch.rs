//! The demo at a pace to be watched. The simulated operator gives whoever watches the first chance at each button.

use std::time::{Duration, Instant};

use anyhow::Result;
use setsort_proto::{Act, NewTub, Orders, Phase};

use super::stage::{Stage, Supplier};
use crate::text;

pub const PACE: Duration = Duration::from_millis(125);
const LOOK_EVERY: Duration = Duration::from_millis(50);
const ENDS_PASS_AFTER: Duration = Duration::from_secs(3);
const CONFIRMS_AFTER: Duration = Duration::from_secs(120);

/// Never returns but with an error. Each tub that is started on the page is a new simulated one.
pub async fn shift(
    stage: &mut Stage,
    supplier: &Supplier,
    sets: usize,
    mut seed: u64,
) -> Result<std::convert::Infallible> {
    let Stage { rig, operator, .. } = stage;
    operator
        .act(Act::Start(NewTub { name: "Simulated tub".to_owned(), ..rig.with_workshop(|workshop| workshop.weigh()) }))
        .await?;
    let (mut given, mut since, mut last) = (None::<(Orders, Phase, u32)>, Instant::now(), (0, 0, Phase::Sorting));
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let status = operator.act(Act::Status).await?;
        // Only once they are confirmed, since until then they may be replaced.
        let is_confirmed = |&mut (_, phase, pass): &mut _| match status.phase {
            Phase::Sorting => phase == Phase::MakingRoom || status.pass > pass,
            Phase::Finished => !status.is_cancelled,
            _ => false,
        };
        if let Some((orders, phase, _)) = given.take_if(is_confirmed) {
            rig.with_workshop(|workshop| {
                if phase == Phase::MakingRoom {
                    workshop.floor.make_room(&orders)
                } else {
                    workshop.floor.end_pass(&orders)
                }
            });
        }
        given = status.orders.clone().map(|orders| (orders, status.phase, status.pass));
        if status.phase == Phase::Finished && last.2 != Phase::Finished {
            let score = rig.with_workshop(|workshop| workshop.score());
            let (sets_packed, gain, most) =
                (text::count(score.sets_packed, "set"), score.gain, score.gain_if_never_mixed);
            text::print(format!(
                "By the simulator's own count, {sets_packed} gained {gain:.2} after handling; never mixed, they would have gained {most:.2}. Start another tub on the page."
            ))?;
            seed += 1;
            rig.next_tub(supplier.tub(sets, seed)?);
        }
        if std::mem::replace(&mut last, (status.moment, status.feeds, status.phase)) != last {
            since = Instant::now();
        }
        let due = match status.phase {
            Phase::Sorting if rig.has_run_empty() && !status.is_paused => {
                Some((ENDS_PASS_AFTER, Act::EndPass { finish: false }))
            }
            Phase::AwaitingOperator | Phase::MakingRoom => Some((CONFIRMS_AFTER, Act::Confirm)),
            _ => None,
        };
        if let Some((_, act)) = due.filter(|(after, _)| since.elapsed() >= *after) {
            // It is refused if whoever watches was quicker.
            operator.ask_at(Some(status.moment), act).await.ok();
        }
    }
}
