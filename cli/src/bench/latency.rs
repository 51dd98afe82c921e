//! `setsort bench latency`

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use setsort_controller::settings::CatalogArgs;
use setsort_proto::{
    Bucket, Message, PieceId, RigName, Route, Seen, Topic,
    node::{Broker, BrokerAddress, Incoming, RigArgs, Session, Who, log, process},
};
use setsort_sim::{Blueprint, BoardKind, PtyRig};
use tokio::time::{sleep, timeout};

use crate::{
    demo::{
        shift,
        stage::{Plan, Stage, Supplier},
    },
    sample::Sample,
    text::{self, table},
};

const PACE: Duration = Duration::from_millis(50);
const SETS_IN_TUB: usize = 15;
const ECHO_WITHIN: Duration = Duration::from_secs(5);

/// Latency and throughput of the three real processes, with the ledger and the recording on
#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many pieces are timed, at 20 a second
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u16).range(10..=2000))]
    timed: u16,
    /// Tubs are then sorted at full speed, until this many pieces have been fed
    #[arg(long, default_value_t = 15_000)]
    pieces: usize,
    /// Use this MQTT broker [default: an embedded one]
    #[arg(long, value_name = "HOST[:PORT]")]
    broker: Option<BrokerAddress>,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Debug, Default, Serialize)]
struct Report {
    /// From a line entering the bridge until the order is on the serial port.
    p50_ms: f64,
    p99_ms: f64,
    /// Two hops through the same broker, with no work between them.
    mqtt_p50_ms: f64,
    mqtt_p99_ms: f64,
    /// Over whole tubs, with the ends of their passes.
    pieces_per_s: f64,
    pieces: usize,
    ledger_mismatches: usize,
    /// After each tub: the pieces so far, and each node's megabytes.
    memory: Vec<(usize, BTreeMap<String, f32>)>,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = args.rig.load()?;
    log::start("off")?;
    let report = process::block_on(async {
        let (interrupted, folder) =
            (process::stop_signal()?, tempfile::Builder::new().prefix("setsort-bench-").tempdir()?);
        let supplier = Supplier::new(&Sample::open(&args.catalog, &settings, None, folder.path())?, folder.path())?;
        let plan = Plan {
            blueprint: Blueprint { feed_time: PACE, ..Blueprint::instant(BoardKind::Native, 24) },
            broker: args.broker.as_ref().map(|address| settings.broker.or_at(Some(address))),
            page: None,
            records_actuator: false,
            blocks_logs: false,
        };
        let mut stage = Stage::open(folder.path(), plan, &supplier, supplier.tub(SETS_IN_TUB, 0)?).await?;
        let report = tokio::select! {
            report = measure(args, &mut stage, &supplier) => report,
            () = interrupted => Err(anyhow!("interrupted")),
        };
        stage.close().await;
        report
    })?;
    if args.json {
        return Ok(text::print_json(&report)?);
    }
    let rows = [
        ("Bridge to serial port", report.p50_ms, report.p99_ms),
        ("Two bare MQTT hops", report.mqtt_p50_ms, report.mqtt_p99_ms),
    ];
    let times = table(
        ["Milliseconds", ">p50", ">p99"],
        rows.map(|(name, p50, p99)| [name.to_owned(), format!("{p50:.2}"), format!("{p99:.2}")]),
    );
    let memory = [report.memory.first(), report.memory.last()].into_iter().flatten();
    let memory = memory.map(|(pieces, nodes)| {
        format!("\nAfter {pieces} pieces: {}.", text::list(nodes.iter().map(|(node, mb)| format!("{node} {mb} MB"))))
    });
    Ok(text::print(format!(
        "{times}\n\n{:.0} pieces a second with an instant chute.{}",
        report.pieces_per_s,
        String::from_iter(memory)
    ))?)
}

async fn measure(args: &Args, stage: &mut Stage, supplier: &Supplier) -> Result<Report> {
    stage.await_nodes().await?;
    let (Stage { rig, operator, nodes, .. }, mut report) = (stage, Report::default());
    let (audit, latencies) = tokio::try_join!(shift::work(operator, rig, 0), time_pieces(rig, args.timed.into()))?;
    report.ledger_mismatches = shift::tally(audit, operator, rig).await?.ledger_mismatches;
    [report.p50_ms, report.p99_ms] = percentiles(latencies);
    [report.mqtt_p50_ms, report.mqtt_p99_ms] = percentiles(time_hops(&nodes.broker, args.timed.into()).await?);

    let mut working = Duration::ZERO;
    for seed in 1.. {
        rig.next_tub(supplier.tub(SETS_IN_TUB, seed)?);
        let started = Instant::now();
        let audit = shift::work(operator, rig, 0).await?;
        working += started.elapsed();
        report.ledger_mismatches += shift::tally(audit, operator, rig).await?.ledger_mismatches;
        report.pieces += rig.with_workshop(|workshop| workshop.floor.feeds());
        report.memory.push((report.pieces, nodes.memory()));
        rig.take_latencies();
        if report.pieces >= args.pieces {
            break;
        }
    }
    report.pieces_per_s = (report.pieces as f64 / working.as_secs_f64()).round();
    Ok(report)
}

/// Then lets the feeder run flat out.
async fn time_pieces(rig: &PtyRig, count: usize) -> Result<Vec<Duration>> {
    let mut latencies = Vec::new();
    while latencies.len() < count && !rig.has_run_empty() {
        sleep(10 * PACE).await;
        latencies.extend(rig.take_latencies());
    }
    rig.with_rig(|rig| rig.machine.blueprint.feed_time = Duration::ZERO);
    ensure!(!latencies.is_empty(), "no piece was fed");
    Ok(latencies)
}

async fn time_hops(broker: &Broker, count: u64) -> Result<Vec<Duration>> {
    let (run, rig) =
        (process::new_run_id(), RigName::try_from(format!("echo-{:08x}", process::new_run_id().0 as u32))?);
    let mut asker = Session::open(broker, &rig, Who::Operator, run, &[Topic::Route])?;
    let mut echo = Session::open(broker, &rig, Who::Operator, process::new_run_id(), &[Topic::Seen])?;
    for session in [&mut asker, &mut echo] {
        ensure!(session.next().await? == Incoming::Connected, "the broker has gone");
    }
    let mut times = Vec::new();
    for serial in 0..count {
        sleep(PACE).await;
        let (seen, started) =
            (Seen { piece: PieceId { run, serial }, at: None, blur_millis: 0, speed: None }, Instant::now());
        asker.publish(&Message::Seen(seen));
        timeout(ECHO_WITHIN, echo.next()).await??;
        echo.publish(&Message::Route(Route { seen, bucket: Bucket(0) }));
        timeout(ECHO_WITHIN, asker.next()).await??;
        times.push(started.elapsed());
    }
    Ok(times)
}

/// The 50th and the 99th, in milliseconds.
fn percentiles(mut times: Vec<Duration>) -> [f64; 2] {
    times.sort();
    [50, 99].map(|percent| times[(times.len() * percent).div_ceil(100) - 1].as_micros() as f64 / 1000.0)
}
