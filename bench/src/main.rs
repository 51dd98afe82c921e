//! `cargo run --release --manifest-path bench/Cargo.toml CATALOGUE`

use std::{collections::BTreeMap, path::Path, time::Instant};

use anyhow::{Context, Result};
use salmon_infer::{EmAccel, EmOptions as SalmonOptions, PackedEqClasses, optimize_packed};
use setsort_catalog::{Catalog, ElementId, Prices};
use setsort_engine::{
    Economics, Knowledge,
    mixture::{ChainOptions, EmOptions, Mixture},
};
use setsort_sim::study::{self, KnownPile};

const PILES: u64 = 5;
/// The rival has drawn level once its log-likelihood is within this of ours.
const LEVEL_WITHIN: f64 = 0.1;
const SWEEPS: u32 = 100;

fn main() -> Result<()> {
    let catalog =
        Catalog::open(Path::new(&std::env::args().nth(1).context("name a folder of tables, or a catalog.bin")?))?;
    let prices = Prices::new(&catalog, []);
    let knowledge = Knowledge::new(catalog, prices, Economics { smallest_set: 1, ..Economics::default() }, None);
    println!("{} sets; milliseconds, the mean of {PILES} piles", study::sought(&knowledge).len());
    println!("  Sets  Pieces  Matrix      EM  salmon-infer  Ratio  Gibbs sweep");
    for (sets, pieces) in [(1, 1000), (10, 1000), (100, 1000), (100, 10_000)] {
        let mut sums = [0.0; 4];
        for seed in 0..PILES {
            let counts = KnownPile::drawn(&knowledge, sets, pieces, seed).pile.counts;
            let mixture = || Mixture::new(&knowledge, counts.iter().map(|(&element, &count)| (element, count.into())));
            // Both get their matrix ready made.
            let (building, mixture) = time(mixture);
            let (ours, fit) = time(|| mixture.em(&EmOptions::default()));
            let theirs = rival(&classes(&knowledge, &counts), &mixture, fit.run.log_likelihood - LEVEL_WITHIN);
            let (chain, _) = time(|| mixture.gibbs(&ChainOptions { iterations: SWEEPS, ..ChainOptions::default() }));
            sums.iter_mut()
                .zip([building, ours, theirs, chain / f64::from(SWEEPS)])
                .for_each(|(sum, time)| *sum += time / PILES as f64);
        }
        let [building, ours, theirs, sweep] = sums;
        println!("{sets:6}{pieces:8}{building:8.2}{ours:8.2}{theirs:14.2}{:7.1}{sweep:13.3}", theirs / ours);
    }
    Ok(())
}

/// The least of three runs, in milliseconds.
fn time<T>(work: impl Fn() -> T) -> (f64, T) {
    let once = |_| {
        let (started, result) = (Instant::now(), work());
        (1000.0 * started.elapsed().as_secs_f64(), result)
    };
    (0..3).map(once).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three")
}

/// The time of its best setting, on one core or all, stopped as soon as it reaches `level`.
fn rival(classes: &PackedEqClasses, mixture: &Mixture, level: f64) -> f64 {
    let mut best = f64::INFINITY;
    for accel in [EmAccel::Daarem, EmAccel::Squarem, EmAccel::None] {
        for is_parallel in [false, true] {
            for iterations in
                std::iter::successors(Some(4), |last| Some(last + 1 + last / 8)).take_while(|n| *n < 20_000)
            {
                let options = SalmonOptions {
                    accel,
                    max_iter: iterations,
                    min_iter: iterations,
                    min_alpha: 0.0,
                    ..Default::default()
                };
                let (took, result) = time(|| optimize_packed(classes, &options, is_parallel));
                let total: f64 = result.alphas.iter().sum();
                let is_level =
                    mixture.log_likelihood(&Vec::from_iter(result.alphas.iter().map(|alpha| alpha / total))) >= level;
                if is_level || took > best {
                    best = best.min(took);
                    break;
                }
            }
        }
    }
    best
}

fn classes(knowledge: &Knowledge, counts: &BTreeMap<ElementId, u32>) -> PackedEqClasses {
    let mut holders: BTreeMap<_, _> = counts.keys().map(|&element| (element, Vec::new())).collect();
    for id in study::sought(knowledge) {
        let (set, size) = (knowledge.catalog.set(id), f64::from(knowledge.catalog.set(id).size()));
        for line in set.lines.iter().filter(|line| line.needs > 0) {
            holders.entry(line.element).and_modify(|sets| sets.push((id.0, f64::from(line.needs) / size)));
        }
    }
    let ends = holders.values().scan(0, |end, sets| Some(*end += sets.len() as u64).map(|()| *end));
    PackedEqClasses {
        starts: [0].into_iter().chain(ends).collect(),
        labels: holders.values().flatten().map(|holder| holder.0).collect(),
        combined: holders.values().flatten().map(|holder| holder.1).collect(),
        weights: Vec::new(),
        counts: counts.values().map(|&count| count.into()).collect(),
        num_txps: knowledge.catalog.sets().len(),
        total_count: counts.values().map(|&count| u64::from(count)).sum(),
    }
}
