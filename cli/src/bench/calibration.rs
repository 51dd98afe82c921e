//! Whether the probabilities that the rig gives to sets during a pass come true.

use anyhow::Result;
use serde::Serialize;
use setsort_sim::{Faults, Recipe};

use super::{Bench, CameraOfSeed, Report};
use crate::text::table;

const BANDS: [(f32, f32); 5] = [(0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 0.97), (0.97, 1.01)];
const SETS: [usize; 2] = [15, 50];
/// The shares of the first pass at which the engine is asked.
const STOPS: [f32; 5] = [0.02, 0.05, 0.15, 0.4, 1.0];

type RecipeOfSets = fn(usize) -> Recipe;

#[derive(Debug, Serialize)]
pub struct Row {
    tubs: &'static str,
    from: f32,
    to: f32,
    sets: usize,
    mean_probability: f32,
    share_present: f32,
}

pub(super) fn run(bench: &Bench) -> Result<Report<Row>> {
    let worlds: [(_, RecipeOfSets, CameraOfSeed); 2] =
        [("household", Recipe::household, |_| Faults::USUAL), ("rough", Recipe::rough, Faults::rough)];
    let mut rows = Vec::new();
    for (tubs, recipe, faults) in worlds {
        let claims = bench
            .try_all(&SETS, |&sets, seed| Ok(bench.workshop(recipe(sets), faults(seed), seed)?.claims(&STOPS)?))?;
        for (from, to) in BANDS {
            let band: Vec<_> =
                claims.iter().flatten().flatten().filter(|claim| (from..to).contains(&claim.0)).collect();
            let mean = |field: fn(&&(f32, bool)) -> f32| band.iter().map(field).sum::<f32>() / band.len() as f32;
            let (mean_probability, share_present) = (mean(|claim| claim.0), mean(|claim| claim.1.into()));
            rows.push(Row { tubs, from, to: to.min(1.0), sets: band.len(), mean_probability, share_present });
        }
    }
    let lines = rows.iter().map(|Row { tubs, from, to, sets, mean_probability, share_present }| {
        [
            tubs.to_string(),
            format!("{from} to {to}"),
            sets.to_string(),
            format!("{mean_probability:.3}"),
            format!("{share_present:.3}"),
        ]
    });
    Ok(Report { text: table(["Tubs", "Probability", ">Sets", ">Mean given", ">Really there"], lines), rows })
}
