//! `setsort replay`

mod check;
mod inputs;
mod publish;
mod subjects;
mod what_if;

use std::path::PathBuf;

use anyhow::{Context, Result};
use setsort_controller::settings::CatalogArgs;
use setsort_proto::{
    RigName,
    node::{BrokerAddress, RigArgs, log},
};

use self::{
    inputs::Inputs,
    subjects::{ActuatorSubject, ControllerSubject},
};

/// Run a recording again: to check its decisions, to try other settings, or against real nodes
///
/// With none of --check, --renew and --to, it sorts each recorded tub again and reports what is packed. Give other
/// prices, --buckets, or settings with [controller.economics] to see what they would have changed.
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("mode").args(["check", "renew", "to"]))]
pub struct Args {
    file: PathBuf,
    /// Fail unless every decision is the same as recorded; needs no broker
    #[arg(long)]
    check: bool,
    /// Replace the recorded decisions with today's
    #[arg(long)]
    renew: bool,
    /// The node to replay
    #[arg(long, value_enum, default_value_t = Target::Controller, requires = "mode")]
    node: Target,
    /// Publish that node's recorded inputs to this broker, for a real node to act on
    #[arg(long, value_name = "BROKER")]
    to: Option<BrokerAddress>,
    /// With --to: how many times faster than recorded
    #[arg(long, value_name = "N", default_value_t = 1.0, requires = "to", value_parser = speed)]
    speed: f32,
    /// With --to: the rig's name to publish under; no other node of it may be running
    #[arg(long = "rig", value_name = "NAME", default_value = "replay", requires = "to", value_parser = |name: &str| RigName::try_from(name.to_owned()))]
    rig_name: RigName,
    /// With --to and --node actuator: yes, its chute and feeder may move
    #[arg(long, requires = "to")]
    move_chute: bool,
    /// Sort with this many buckets
    #[arg(long, value_name = "N", conflicts_with = "mode")]
    buckets: Option<u16>,
    /// Make at most this many passes
    #[arg(long, value_name = "N", conflicts_with = "mode")]
    max_passes: Option<u32>,
    /// Print what is packed as JSON
    #[arg(long, conflicts_with = "mode")]
    json: bool,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Target {
    Controller,
    Actuator,
}

fn speed(text: &str) -> Result<f32, &'static str> {
    crate::text::number(text)
        .ok()
        .filter(|speed| (0.01..=1e6).contains(speed))
        .ok_or("expected a number from 0.01 to 1000000")
}

pub fn run(args: &Args) -> Result<()> {
    let settings = args.rig.load()?;
    log::start("off,setsort_controller::settings=warn")?;
    let inputs = Inputs::new(&args.catalog, &settings);
    match (&args.to, args.check || args.renew, args.node) {
        (Some(address), ..) => publish::run(args, &settings.broker.or_at(Some(address))),
        (None, true, Target::Controller) => {
            check::run(&args.file, args.renew, ControllerSubject::new(inputs, args.renew))
        }
        (None, true, Target::Actuator) => check::run(&args.file, args.renew, ActuatorSubject::default()),
        (None, false, _) => what_if::run(args, inputs),
    }
    .with_context(|| args.file.display().to_string())
}
