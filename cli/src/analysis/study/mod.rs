//! `setsort study`

mod plot;

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;
use setsort_catalog::table::to_csv;
use setsort_controller::settings::{self, CatalogArgs};
use setsort_engine::pile::{Estimator, Method};
use setsort_proto::node::{RigArgs, log};
use setsort_sim::study::{self, KnownPile};

use crate::{
    sample::Sample,
    text::{self, table},
};

const SETS_IN_TUB: [usize; 3] = [1, 10, 100];
const PIECES_SEEN: [usize; 3] = [10, 100, 1000];
const FEW_CANDIDATES: usize = 1000;
const FACTORS: [&str; 4] = ["Sets in the tub", "Pieces seen", "Candidate sets", "Iterations"];

/// Compare the five estimators over sets in the tub, pieces seen, candidate sets and iterations
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Use 100 and 1000 iterations, in place of 1000, 10000 and 100000
    #[arg(long)]
    quick: bool,
    #[arg(long, value_enum, default_value_t = Tubs::Original)]
    tubs: Tubs,
    /// How many tubs stand behind each cell of the grid
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    trials: u32,
    /// Only these, with commas between [default: all]
    #[arg(long, value_delimiter = ',', value_parser = super::methods(), ignore_case = true)]
    methods: Vec<Method>,
    /// In place of the preset's, with commas between
    #[arg(long, value_delimiter = ',', value_name = "N", value_parser = super::iterations())]
    iterations: Vec<u32>,
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// The folder for study.csv and study.svg
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Use a made-up catalogue of this many sets
    #[arg(long, value_name = "SETS", conflicts_with = "catalog", value_parser = clap::value_parser!(u32).range(500..=200_000))]
    made_up: Option<u32>,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Tubs {
    /// Each piece is drawn from one of the sets, with replacement and without its colour
    Original,
    /// A household's tub, with colours, lost pieces and loose ones
    Finite,
}

/// A method, and whether it starts from EM.
type Variant = (Method, bool);

#[derive(Clone, Copy, Debug)]
struct Trial {
    variant: Variant,
    /// In the order of [`FACTORS`].
    levels: [usize; 4],
    number: u32,
    precision: f64,
    seconds: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let (settings, folder) = (args.rig.load()?, tempfile::tempdir()?);
    log::start("warn")?;
    // Before the work, so that it is not lost to a folder that cannot be written.
    std::fs::create_dir_all(&args.out)
        .and_then(|()| tempfile::tempfile_in(&args.out))
        .with_context(|| format!("cannot write in {}", args.out.display()))?;
    let sample = Sample::open(&args.catalog, &settings, args.made_up.map(|sets| sets as usize), folder.path())?;
    let whole = sample.files.knowledge(sample.catalog, settings::economics(&settings)?, None)?;
    let all = study::sought(&whole).len();
    ensure!(
        all >= SETS_IN_TUB[2],
        "a study needs {} sets that are looked for, and the catalogue has {all}",
        SETS_IN_TUB[2]
    );
    let narrowed = |most| Ok((most, study::narrowed(&whole, most, args.tubs == Tubs::Finite, args.seed.into())?));
    let catalogs = (all > FEW_CANDIDATES)
        .then_some(FEW_CANDIDATES)
        .into_iter()
        .chain([all])
        .map(narrowed)
        .collect::<Result<Vec<_>>>()?;

    let mut piles = Vec::new();
    for (candidates, knowledge) in &catalogs {
        for (sets, pieces) in SETS_IN_TUB.into_iter().flat_map(|sets| PIECES_SEEN.map(|pieces| (sets, pieces))) {
            for number in 0..args.trials {
                let seed = (u64::from(args.seed) << 32) + piles.len() as u64;
                let known = match args.tubs {
                    Tubs::Original => KnownPile::drawn(knowledge, sets, pieces, seed),
                    Tubs::Finite => KnownPile::poured(knowledge, sets, pieces, seed)?,
                };
                piles.push(([sets, pieces, *candidates], number, seed, knowledge, known));
            }
        }
    }
    let (variants, lengths) = (args.variants(), args.lengths());
    let fits = variants.iter().flat_map(|&variant| lengths.iter().map(move |&length| (variant, length)));
    let work: Vec<_> = piles.iter().flat_map(|pile| fits.clone().map(move |fit| (pile, fit))).collect();
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} fits, {elapsed}")?;
    let bar = ProgressBar::new(work.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    let trials = work.par_iter().with_max_len(1).progress_with(bar).map(|&(pile, (variant, length))| {
        let (&([sets, pieces, candidates], number, seed, knowledge, ref known), started) = (pile, Instant::now());
        let estimator =
            Estimator { method: variant.0, from_em: variant.1, iterations: Some(length), seed, ..Estimator::default() };
        let precision = known.average_precision(&estimator.estimate(knowledge, &known.pile)?.findings);
        let levels = [sets, pieces, candidates, length as usize];
        Ok(Trial { variant, levels, number, precision, seconds: started.elapsed().as_secs_f64() })
    });
    let trials = trials.collect::<Result<Vec<_>>>()?;

    let [csv, svg] = ["study.csv", "study.svg"].map(|name| args.out.join(name));
    std::fs::write(&csv, cells(&trials)).with_context(|| format!("cannot write {}", csv.display()))?;
    plot::draw(&trials, &variants, &svg)?;
    let row = |&variant: &Variant| {
        let own = Vec::from_iter(trials.iter().filter(|trial| trial.variant == variant));
        let (mean, error) = precision(&own);
        [name(variant), format!("{mean:.3} ± {error:.3}"), format!("{:.1}", milliseconds(&own))]
    };
    let summary = table(["Method", ">Average precision at 10", ">Milliseconds a fit"], variants.iter().map(row));
    Ok(text::print(format!("{summary}\n\nWrote {} and {}.", csv.display(), svg.display()))?)
}

impl Args {
    fn variants(&self) -> Vec<Variant> {
        let chosen = Method::ALL.into_iter().filter(|method| self.methods.is_empty() || self.methods.contains(method));
        chosen
            .flat_map(|method| [(method, false), (method, true)])
            .filter(|(method, from_em)| method.is_chain() || !from_em)
            .collect()
    }

    fn lengths(&self) -> Vec<u32> {
        match self.iterations.is_empty() {
            true if self.quick => vec![100, 1000],
            true => vec![1000, 10_000, 100_000],
            false => Vec::from_iter(std::collections::BTreeSet::from_iter(self.iterations.clone())),
        }
    }
}

fn name((method, from_em): Variant) -> String {
    format!("{}{}", method.name(), if from_em { " from em" } else { "" })
}

/// The mean over the grid's cells, and its standard error. Each trial goes over the whole grid once.
fn precision(trials: &[&Trial]) -> (f64, f64) {
    let rounds = trials.iter().map(|trial| trial.number + 1).max().unwrap_or(1);
    let mut means = vec![0.0; rounds as usize];
    trials
        .iter()
        .for_each(|trial| means[trial.number as usize] += trial.precision * f64::from(rounds) / trials.len() as f64);
    let (rounds, mean) = (f64::from(rounds), means.iter().sum::<f64>() / f64::from(rounds));
    (mean, (means.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / (rounds * (rounds - 1.0)).max(1.0)).sqrt())
}

fn milliseconds(trials: &[&Trial]) -> f64 {
    1000.0 * trials.iter().map(|trial| trial.seconds).sum::<f64>() / trials.len() as f64
}

fn cells(trials: &[Trial]) -> String {
    let mut sorted = Vec::from_iter(trials);
    sorted.sort_by_key(|trial| (trial.variant, trial.levels));
    let row = |cell: &[&Trial]| {
        let (Trial { variant, levels, .. }, (mean, error)) = (*cell[0], precision(cell));
        let [sets, pieces, candidates, iterations] = levels.map(|level| level.to_string());
        let [mean, error, seconds] = [mean, error, milliseconds(cell) / 1000.0].map(|figure| format!("{figure:.5}"));
        [
            variant.0.name().to_owned(),
            variant.1.to_string(),
            sets,
            pieces,
            candidates,
            iterations,
            cell.len().to_string(),
            mean,
            error,
            seconds,
        ]
    };
    let headings = [
        "method",
        "from_em",
        "sets",
        "pieces",
        "candidates",
        "iterations",
        "trials",
        "average_precision",
        "standard_error",
        "seconds",
    ];
    to_csv(headings, sorted.chunk_by(|a, b| (a.variant, a.levels) == (b.variant, b.levels)).map(row))
}
