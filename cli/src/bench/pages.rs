//! `setsort bench pages`

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use setsort_controller::settings::CatalogArgs;
use setsort_proto::{
    Act, NewTub, Place,
    node::{RigArgs, Settings, log, process},
};
use setsort_sim::{Blueprint, BoardKind};
use tokio::time::sleep;

use crate::{
    demo::stage::{Plan, Stage, Supplier},
    sample::Sample,
    text::{self, table},
};

const REQUESTS: usize = 3;
/// Longer than the page keeps what the controller last told it.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(320);

/// How long each page takes to answer, once a large tub has gone through the three real processes
#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many sets go into the tub
    #[arg(long, default_value_t = 200)]
    sets: u16,
    #[arg(long, default_value_t = 100)]
    buckets: u16,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Serialize)]
struct Row {
    when: &'static str,
    path: String,
    kilobytes: usize,
    slowest_ms: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = args.rig.load()?;
    log::start("off")?;
    let (pieces, rows) = process::block_on(async {
        let (interrupted, folder) =
            (process::stop_signal()?, tempfile::Builder::new().prefix("setsort-bench-").tempdir()?);
        let supplier = Supplier::new(&Sample::open(&args.catalog, &settings, None, folder.path())?, folder.path())?;
        let (blueprint, page) = (Blueprint::instant(BoardKind::Native, args.buckets), Some(([127, 0, 0, 1], 0).into()));
        let plan = Plan { blueprint, broker: None, page, records_actuator: false, blocks_logs: false };
        let mut stage = Stage::open(folder.path(), plan, &supplier, supplier.tub(args.sets.into(), 1)?).await?;
        let rows = tokio::select! {
            rows = measure(&mut stage) => rows,
            () = interrupted => Err(anyhow::anyhow!("interrupted")),
        };
        anyhow::Ok((stage.close().await.0.with_workshop(|workshop| workshop.floor.feeds()), rows?))
    })?;
    let line = |row: &Row| {
        [row.when.to_owned(), row.path.clone(), row.kilobytes.to_string(), format!("{:.1}", row.slowest_ms)]
    };
    let lines = table(["When", "Page", ">kB", ">Slowest ms"], rows.iter().map(line));
    Ok(if args.json {
        text::print_json(&rows)
    } else {
        text::print(format!("{lines}\n\nThe tub had {pieces} pieces."))
    }?)
}

async fn measure(stage: &mut Stage) -> Result<Vec<Row>> {
    stage.await_nodes().await?;
    let (link, _) = setsort_controller::page::link(&Settings::load(Some(&stage.nodes.config), [])?)?;
    let (address, mut rows) = (link.trim_start_matches("http://").trim_end_matches('/'), Vec::new());
    stage
        .operator
        .act(Act::Start(NewTub { name: "Large".to_owned(), ..stage.rig.with_workshop(|workshop| workshop.weigh()) }))
        .await?;
    while !stage.rig.has_run_empty() {
        sleep(BETWEEN_REQUESTS).await;
    }
    let status = stage.operator.act(Act::Status).await?;
    let set = &status.likely_sets.first().context("no set was found")?.set;
    let Some(Place::Bucket(fullest)) =
        status.places.iter().max_by_key(|listed| listed.pieces).map(|listed| listed.place.clone())
    else {
        anyhow::bail!("no bucket holds anything")
    };
    let in_pass = format!(
        "/ /sets /set?number={set} /places/{0} /pieces/0 /tubs/now/export?place={0} /tubs/now/export /tubs/now/export?format=bsx",
        fullest.0
    );
    let at_end =
        "/ /history /tubs/1 /tubs/1/sheets /tubs/1/export?missing=true /tubs/1/export /tubs/1/export?format=bsx";
    for (when, paths, next) in [
        ("in the pass", &in_pass[..], Act::EndPass { finish: true }),
        ("with orders", "/ /tubs/now /tubs/now/sheets", Act::Confirm),
        ("finished", at_end, Act::Status),
    ] {
        for path in paths.split(' ') {
            let mut row = Row { when, path: path.to_owned(), kilobytes: 0, slowest_ms: 0.0 };
            for _ in 0..REQUESTS {
                sleep(BETWEEN_REQUESTS).await;
                let (started, mut stream, mut reply) = (Instant::now(), TcpStream::connect(address)?, String::new());
                stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
                stream.read_to_string(&mut reply)?;
                ensure!(reply.starts_with("HTTP/1.0 200"), "{path} failed: {reply}");
                (row.kilobytes, row.slowest_ms) =
                    (reply.len() / 1000, row.slowest_ms.max(1000.0 * started.elapsed().as_secs_f64()));
            }
            rows.push(row);
        }
        stage.operator.act(next).await?;
    }
    Ok(rows)
}
