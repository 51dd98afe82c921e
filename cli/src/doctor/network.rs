//! The broker, and the nodes on it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use setsort_proto::{
    Act, Command, CommandId, HaltId, Interlock, Message, RigName, Topic, Trouble,
    node::{Broker, Incoming, Operator, Roster, Session, Settings, Who, membership::HEARTBEAT, process, system},
};

use super::Report;
use crate::tub::view::RESUME;

const ECHOES: u32 = 21;
const ECHO_WITHIN: Duration = Duration::from_secs(3);
/// Without NODELAY it is some 40 ms.
const SLOW_FROM: Duration = Duration::from_millis(15);

/// Returns the nodes' state.
pub async fn examine(settings: &Settings, report: &mut Report) -> Roster {
    let (address, is_service) = (&settings.broker.address, settings.file() == system::SETTINGS);
    let listened = async {
        let operator = Operator::connect_as(Who::Observer, &settings.broker, &settings.rig).await?;
        operator.listen(2 * HEARTBEAT).await;
        anyhow::Ok(operator)
    };
    let operator = match listened.await {
        Ok(operator) => operator,
        Err(error) => {
            let start = if is_service { "`sudo systemctl start mosquitto`" } else { "`setsort up`, which has its own" };
            report.problem(
                "broker",
                format!("{error:#}"),
                format!("check [broker] in the settings, or start one with {start}"),
            );
            return Roster::default();
        }
    };
    let describe = |time: Duration| format!("{address} passes a message on in {:.1} ms", 1000.0 * time.as_secs_f32());
    match latency(&settings.broker).await {
        Ok(time) if time < SLOW_FROM => report.ok("broker", describe(time)),
        Ok(time) => report.warning(
            "broker",
            describe(time),
            "put `set_tcp_nodelay true` in Mosquitto's settings and restart it; prefer a cable to Wi-Fi",
        ),
        Err(error) => report.problem(
            "broker",
            format!("{error:#}"),
            "let this login write setsort/+/operator/# and read setsort/#",
        ),
    }
    for (node, state) in operator.nodes() {
        let start = match is_service {
            true => format!(
                "`sudo systemctl restart setsort-{node}`; `sudo journalctl --namespace=setsort -u setsort-{node}` says why it ended"
            ),
            false => format!("`setsort up` runs the whole rig, and `setsort {node}` this node alone"),
        };
        match (&state.refused, state.trouble()) {
            (Some(refused), _) => {
                report.problem(node, refused, "install the same version of setsort on every computer")
            }
            _ if !state.online => report.problem(node, "offline", start),
            (_, Some(Trouble { cause, remedy, .. })) => {
                let steps = Vec::from_iter(remedy.as_deref().into_iter().chain(state.health.halt.and(Some(RESUME))));
                let fix = if steps.is_empty() {
                    "mend that, and the rig goes on by itself".to_owned()
                } else {
                    steps.join("; ")
                };
                report.problem(node, cause, fix)
            }
            _ => report.ok(node, "online"),
        }
    }
    Roster(operator.nodes())
}

/// The median of two hops, under a rig's name of its own. A broker's delay shows only between two clients.
async fn latency(broker: &Broker) -> Result<Duration> {
    let (sender, mut times) = (process::new_run_id(), Vec::new());
    let rig = RigName::try_from(format!("doctor-{:08x}", sender.0 as u32))?;
    let open = |topic| Session::open(broker, &rig, Who::Operator, process::new_run_id(), &[topic]);
    let (mut asker, mut echo) = (open(Topic::Interlock)?, open(Topic::Command)?);
    let hear = async |session: &mut Session| {
        let heard = tokio::time::timeout(ECHO_WITHIN, session.next()).await;
        heard.ok().context("the broker does not pass on the operator's messages")?
    };
    for session in [&mut asker, &mut echo] {
        ensure!(hear(session).await? == Incoming::Connected, "the broker keeps hanging up");
    }
    for serial in 0..ECHOES {
        let sent_at = Instant::now();
        asker.publish(&Message::Command(Command { id: CommandId { sender, serial }, act: Act::Status, moment: None }));
        hear(&mut echo).await?;
        echo.publisher().publish_in_passing(&Message::Interlock(Interlock::Resume(HaltId(serial.into()))));
        hear(&mut asker).await?;
        times.push(sent_at.elapsed());
    }
    tokio::join!(asker.close(), echo.close());
    times.sort();
    Ok(times[times.len() / 2])
}
