//! `setsort demo`

mod chaos;
mod report;
pub mod shift;
pub mod stage;
mod watch;

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Result, anyhow};
use setsort_controller::settings::CatalogArgs;
use setsort_proto::{
    IdSpace, Layout,
    node::{BrokerAddress, RigArgs, Settings, log, process, recording::Writer},
};
use setsort_sim::{Blueprint, BoardKind};

use self::{
    report::Report,
    shift::Tally,
    stage::{Plan, Stage, Supplier},
};
use crate::{chute::board_kinds, recording, sample::Sample, text};

const KILLS_PER_EARLY_END: u32 = 10;

/// Sort a simulated tub, with the three real nodes and no hardware
///
/// Starts a broker, the vision bridge, the controller, the actuator and a simulated board on a pseudo-terminal,
/// plays the camera and the operator, and sets what was packed beside what the tub really held.
/// With no catalogue named or imported, it makes one up.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    catalog: CatalogArgs,
    /// Go at a pace to be watched, and serve the operator's page until Ctrl-C
    #[arg(long, conflicts_with_all = ["chaos", "jam", "json", "record"])]
    watch: bool,
    /// Where the page listens; for a phone, 0.0.0.0:8420 [default: a free port on loopback]
    #[arg(long, value_name = "ADDRESS:PORT", requires = "watch")]
    page: Option<SocketAddr>,
    /// Chooses the tub and the camera's mistakes
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many sets go into the tub
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u16).range(..=1000))]
    sets: u16,
    /// How many buckets the rig has
    #[arg(long, default_value_t = 16)]
    buckets: u16,
    /// The board to emulate
    #[arg(long, default_value = "native", value_parser = board_kinds())]
    board: BoardKind,
    /// Have the camera answer in BrickLink's ids
    #[arg(long)]
    bricklink_ids: bool,
    /// Let every move take as long as on a real rig, where a tub takes hours
    #[arg(long)]
    real_time: bool,
    /// How many pieces a bucket takes [default: any number]
    #[arg(long, value_name = "PIECES")]
    capacity: Option<u32>,
    /// Use this MQTT broker, under a rig name of the demo's own [default: an embedded one]
    #[arg(long, value_name = "HOST[:PORT]")]
    broker: Option<BrokerAddress>,
    /// Use a made-up catalogue of this many sets
    #[arg(long, value_name = "SETS", conflicts_with = "catalog", value_parser = clap::value_parser!(u32).range(100..=200_000))]
    made_up: Option<u32>,
    /// Kill a node or the broker at random, this many times. Logs are blocked, state files damaged, and the pass ended early
    #[arg(long, value_name = "KILLS", num_args = 0..=1, default_missing_value = "100", conflicts_with = "broker")]
    chaos: Option<u32>,
    /// Jam the gate part of the way through, and have the operator clear it
    #[arg(long, conflicts_with_all = ["chaos", "board"])]
    jam: bool,
    /// Record the controller and the actuator, for `setsort replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

pub fn run(args: Args) -> Result<()> {
    let settings = args.rig.load()?;
    Layout { capacity: args.capacity, ..Layout::plain(args.buckets) }.check()?;
    let usual = if args.real_time { Blueprint::usual } else { Blueprint::instant };
    let mut blueprint = Blueprint { capacity: args.capacity, ..usual(args.board, args.buckets) };
    if args.watch {
        blueprint.feed_time = blueprint.feed_time.max(watch::PACE);
    }
    let plan = Plan {
        blueprint,
        page: args.watch.then(|| args.page.unwrap_or(([127, 0, 0, 1], 0).into())),
        broker: args.broker.as_ref().map(|address| settings.broker.or_at(Some(address))),
        records_actuator: args.record.is_some(),
        blocks_logs: args.chaos.is_some(),
    };
    log::start("off,setsort=warn")?;
    let report = process::block_on(async {
        // Listening comes first, so that no Ctrl-C can skip the clearing up.
        let interrupted = process::stop_signal()?;
        let folder = tempfile::Builder::new().prefix("setsort-demo-").tempdir()?;
        let sample = Sample::open(&args.catalog, &settings, args.made_up.map(|sets| sets as usize), folder.path())?;
        let supplier = Supplier::new(&sample, folder.path())?;
        let mut workshop = supplier.tub(args.sets.into(), args.seed)?;
        workshop.ids = if args.bricklink_ids { IdSpace::BrickLink } else { IdSpace::Rebrickable };
        let recording = args.record.as_deref().map(Writer::create).transpose()?;

        let mut stage = Stage::open(folder.path(), plan, &supplier, workshop).await?;
        let outcome = tokio::select! {
            outcome = play(&args, &mut stage, &supplier) => outcome.map(Some),
            () = interrupted => if args.watch { Ok(None) } else { Err(anyhow!("interrupted")) },
        };
        let of_controller = stage.rig_dir.join("recordings");
        let (rig, of_actuator) = stage.close().await;
        if let Some(recording) = recording {
            recording::merge(&of_controller, &of_actuator, &sample, recording)?;
        }
        let score = rig.with_workshop(|workshop| workshop.score());
        Ok(outcome?.map(|audit| Report {
            score,
            audit,
            kills: args.chaos,
            made_up_catalog: sample.made_up_sets.is_some(),
        }))
    })?;
    let Some(report) = report else { return Ok(()) };
    if args.json { text::print_json(&report) } else { text::print(report) }.map_err(Into::into)
}

async fn play(args: &Args, stage: &mut Stage, supplier: &Supplier) -> Result<Tally> {
    stage.await_nodes().await?;
    if args.watch {
        log::STDOUT
            .print(crate::page::describe(&Settings::load(Some(&stage.nodes.config), [])?, "--page 0.0.0.0:8420")?);
        log::STDOUT.drain();
        text::print(
            "The tub, the camera and the operator are simulated. Every button works, and a checklist that you\nleave for two minutes is done for you. Ctrl-C ends the demo.",
        )?;
        match watch::shift(stage, supplier, args.sets.into(), args.seed).await? {}
    }
    let Stage { rig, operator, nodes, own_broker, rig_dir, .. } = stage;
    let jam = async { if args.jam { chaos::jam(rig, operator).await } else { Ok(()) } };
    let audit = match args.chaos.zip(own_broker.as_mut()) {
        Some((kills, broker)) => {
            let victims = chaos::Victims { nodes, broker, rig_dir };
            let work = shift::work(operator, rig, kills.div_ceil(KILLS_PER_EARLY_END) as usize);
            tokio::select! {
                both = async { tokio::try_join!(work, chaos::wreak(kills, args.seed, rig, victims)) } => both?.0,
                never = chaos::resume_every_halt(operator) => match never {},
            }
        }
        None => tokio::select! {
            both = async { tokio::try_join!(shift::work(operator, rig, 0), jam) } => both?.0,
            error = stage::watch(nodes) => return Err(error),
        },
    };
    shift::tally(audit, operator, rig).await
}
