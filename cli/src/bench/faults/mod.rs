//! `setsort bench faults`: the three nodes' real state machines on virtual time, with all that can go wrong.
//! A seed reproduces a run exactly.

mod checks;
mod host;
mod memory;
mod mischief;
mod network;
mod nodes;
mod operator;
mod terminal;
mod world;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, ensure};
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish};
use rayon::prelude::*;
use serde::Serialize;
use setsort_catalog::Prices;
use setsort_engine::{Economics, Knowledge};
use setsort_proto::node::log;

use self::world::World;
use crate::text;

const MADE_UP_SETS: usize = 150;

/// Sort small tubs on virtual time through lost messages, restarts, clock jumps, noise and jams, and check the ledger
#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many runs to make
    #[arg(long, default_value_t = 200)]
    seeds: u64,
    /// The first one's seed. With --seeds 1, the run is logged
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Default, Serialize)]
struct Report {
    seeds: u64,
    pieces: usize,
    in_doubt: u32,
    /// How often each kind struck.
    faults: BTreeMap<String, u64>,
    /// By seed.
    failures: BTreeMap<u64, String>,
}

pub fn run(args: &Args) -> Result<()> {
    log::start(if args.seeds == 1 { "info" } else { "off" })?;
    let made_up = setsort_sim::made_up_catalog(MADE_UP_SETS);
    let prices = Prices::new(&made_up.catalog, made_up.prices);
    let knowledge = Arc::new(Knowledge::new(made_up.catalog, prices, Economics::default(), None));
    let bar = ProgressBar::new(args.seeds).with_finish(ProgressFinish::AndClear);
    let seeds = (args.seed..args.seed.saturating_add(args.seeds)).into_par_iter().progress_with(bar);
    let reports: Vec<_> = seeds.map(|seed| try_seed(&knowledge, seed, args.seeds == 1)).collect::<Result<_>>()?;

    let mut all = Report::default();
    for Report { seeds, pieces, in_doubt, faults, mut failures } in reports {
        (all.seeds, all.pieces, all.in_doubt) = (all.seeds + seeds, all.pieces + pieces, all.in_doubt + in_doubt);
        faults.into_iter().for_each(|(kind, count)| *all.faults.entry(kind).or_default() += count);
        all.failures.append(&mut failures);
    }
    if args.json {
        text::print_json(&all)?;
    } else {
        text::print(text::table(
            ["Fault", ">Times"],
            all.faults.iter().map(|(kind, count)| [kind.clone(), count.to_string()]),
        ))?;
        text::print(format!(
            "\n{} runs fed {} pieces, of which {} ended in doubt.",
            all.seeds, all.pieces, all.in_doubt
        ))?;
        all.failures.iter().try_for_each(|(seed, failure)| text::print(format!("Seed {seed}: {failure}")))?;
    }
    ensure!(all.failures.is_empty(), "{} failed", text::count(all.failures.len(), "run"));
    Ok(())
}

fn try_seed(knowledge: &Arc<Knowledge>, seed: u64, is_logged: bool) -> Result<Report> {
    let mut world = World::new(knowledge, seed)?;
    let _logging = (!is_logged).then(|| world.terminal.attach());
    let trace = world.run();
    world.terminal.set_paused(false);
    Ok(Report {
        seeds: 1,
        pieces: trace.trips.len(),
        in_doubt: trace.in_doubt,
        failures: checks::all(&trace).err().map(|failure| (seed, failure)).into_iter().collect(),
        faults: world.mischief.counts.into_iter().map(|(kind, count)| (format!("{kind:?}"), count)).collect(),
    })
}
