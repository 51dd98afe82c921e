//! `setsort bench`

mod calibration;
mod faults;
mod inputs;
mod latency;
mod pages;
mod piles;
mod plot;
mod prices;
mod speed;
mod travel;
mod value;
mod vision;

use std::{ops::Range, path::PathBuf, sync::Arc};

use anyhow::Result;
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish};
use rayon::prelude::*;
use serde::Serialize;
use setsort_catalog::Popularity;
use setsort_controller::settings::{self, CatalogArgs};
use setsort_engine::{Knowledge, pile::Method};
use setsort_proto::node::{RigArgs, log};
use setsort_sim::{Faults, Recipe, Score, TrueTub, Workshop};

use crate::{sample::Sample, text};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Money per machine hour, beside scan-then-sort and a mixture fitted by EM
    Value {
        /// Also draw the result
        #[arg(long, value_name = "FILE")]
        svg: Option<PathBuf>,
        #[command(flatten)]
        args: Args,
    },
    /// What the weight, prices, popularity and hints are worth, and what wrong ones cost
    Inputs(Args),
    /// How often sets are really there, by the probability given to them
    Calibration(Args),
    /// The error of price estimates, on priced sets that are held out
    Prices(Args),
    /// The chute's travel on Sorter V2's geometry, with buckets given out in order and placed by setsort
    Travel(Args),
    /// How many sets each method of `setsort identify` finds in whole tubs, and how fast
    Piles {
        /// How many sets go into a tub
        #[arg(long, default_value_t = 15)]
        sets: u16,
        /// Only these, with commas between
        #[arg(long, value_delimiter = ',', value_parser = crate::analysis::methods(), default_value = "finite,em,mh,mh-adaptive,gibbs")]
        methods: Vec<Method>,
        #[command(flatten)]
        args: Args,
    },
    Latency(latency::Args),
    Pages(pages::Args),
    Faults(faults::Args),
    Vision(vision::Args),
    /// The time to choose a bucket and to refine, through one very large lot
    Speed {
        /// About how many pieces the lot holds
        #[arg(long, default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(1000..=2_000_000))]
        pieces: u32,
        #[command(flatten)]
        args: Args,
    },
}

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    catalog: CatalogArgs,
    /// Use a made-up catalogue of this many sets
    #[arg(long, value_name = "SETS", conflicts_with = "catalog", value_parser = clap::value_parser!(u32).range(500..=200_000))]
    made_up: Option<u32>,
    /// How many simulated tubs stand behind each figure
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    tubs: u32,
    /// Chooses the tubs and the camera's mistakes
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

type CameraOfSeed = fn(u64) -> Faults;

/// What every benchmark starts from.
struct Bench {
    knowledge: Arc<Knowledge>,
    /// If there is one, tubs are filled by it too.
    popularity: Option<Popularity>,
    seeds: Range<u64>,
}

/// A benchmark's result, which can be shown as text or as JSON.
struct Report<R> {
    rows: Vec<R>,
    text: String,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Value { svg, args } => {
                let report = value::run(&args.prepare()?)?;
                args.print(&report)?;
                svg.map_or(Ok(()), |path| plot::yields(&report.rows, &path))
            }
            Self::Inputs(args) => args.print(&inputs::run(&args.prepare()?)?),
            Self::Calibration(args) => args.print(&calibration::run(&args.prepare()?)?),
            Self::Prices(args) => args.print(&prices::run(&args.prepare()?.knowledge)?),
            Self::Travel(args) => args.print(&travel::run(&args.prepare()?)?),
            Self::Piles { sets, methods, args } => args.print(&piles::run(&args.prepare()?, sets.into(), &methods)?),
            Self::Latency(args) => latency::run(&args),
            Self::Pages(args) => pages::run(&args),
            Self::Faults(args) => faults::run(&args),
            Self::Vision(args) => vision::run(&args),
            Self::Speed { pieces, args } => args.print(&speed::run(&args.prepare()?, pieces)?),
        }
    }
}

impl Args {
    fn prepare(&self) -> Result<Bench> {
        let (settings, folder) = (self.rig.load()?, tempfile::tempdir()?);
        log::start("warn")?;
        let sample = Sample::open(&self.catalog, &settings, self.made_up.map(|sets| sets as usize), folder.path())?;
        let first_seed = u64::from(self.seed) << 32;
        let mut knowledge = sample.files.knowledge(sample.catalog.clone(), settings::economics(&settings)?, None)?;
        knowledge.inference = settings::inference(&settings)?;
        knowledge.set_rules(settings::rules(&settings, &knowledge.catalog)?)?;
        Ok(Bench {
            popularity: sample.files.popularity(&sample.catalog)?,
            knowledge: knowledge.into(),
            seeds: first_seed..first_seed + u64::from(self.tubs),
        })
    }

    fn print(&self, report: &Report<impl Serialize>) -> Result<()> {
        Ok(if self.json { text::print_json(&report.rows) } else { text::print(&report.text) }?)
    }
}

impl Bench {
    fn workshop(&self, recipe: Recipe, faults: Faults, seed: u64) -> Result<Workshop> {
        let tub = TrueTub::fill(&self.knowledge.catalog, recipe, self.popularity.as_ref(), seed)?;
        Ok(Workshop::new(self.knowledge.clone(), tub, faults, seed))
    }

    /// Runs `trial` for every case and seed on all cores, and returns each case's results.
    fn try_all<C: Sync, T: Send>(
        &self,
        cases: &[C],
        trial: impl Fn(&C, u64) -> Result<T> + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let trials: Vec<_> = cases.iter().flat_map(|case| self.seeds.clone().map(move |seed| (case, seed))).collect();
        let bar = ProgressBar::new(trials.len() as u64).with_finish(ProgressFinish::AndClear);
        let results = trials.par_iter().with_max_len(1).progress_with(bar).map(|(case, seed)| trial(case, *seed));
        let mut results = results.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(cases.iter().map(|_| results.by_ref().take(self.seeds.clone().count()).collect()).collect())
    }
}

/// Sums over tubs, so that a large tub counts for more.
#[derive(Clone, Copy, Debug, Serialize)]
struct Totals {
    /// The gain, as a share of the gain if the tubs' sets had never been mixed.
    value: f32,
    /// Pieces fed, per piece in the tubs.
    feeds: f32,
    /// Value per feed: the money per machine hour.
    r#yield: f32,
}

impl Totals {
    fn new(scores: &[Score]) -> Self {
        let total = |field: fn(&Score) -> f32| scores.iter().map(field).sum::<f32>();
        let value = total(|score| score.gain) / total(|score| score.gain_if_never_mixed);
        let feeds = total(|score| score.feeds as f32) / total(|score| score.pieces as f32);
        Self { value, feeds, r#yield: value / feeds }
    }
}
