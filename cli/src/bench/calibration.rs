//! Whether the probabilities given to sets come true.

use anyhow::Result;
use serde::Serialize;
use setsort_sim::{Faults, Recipe};

use super::{Bench, Report};
use crate::text::table;

const BANDS: [(f32, f32); 5] = [(0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 0.97), (0.97, 1.01)];
/// The shares of the first pass at which the engine is asked.
const STOPS: [f32; 5] = [0.02, 0.05, 0.15, 0.4, 1.0];

#[derive(Debug, Serialize)]
pub struct Row {
    from: f32,
    to: f32,
    sets: usize,
    mean_probability: f32,
    share_present: f32,
}

pub(super) fn run(bench: &Bench) -> Result<Report<Row>> {
    let recipes = [Recipe::household(15), Recipe::household(50)];
    let claims =
        bench.try_all(&recipes, |&recipe, seed| Ok(bench.workshop(recipe, Faults::USUAL, seed)?.claims(&STOPS)?))?;
    let row = |(from, to): (f32, f32)| {
        let band: Vec<_> = claims.iter().flatten().flatten().filter(|claim| (from..to).contains(&claim.0)).collect();
        let mean = |field: fn(&&(f32, bool)) -> f32| band.iter().map(field).sum::<f32>() / band.len() as f32;
        Row {
            from,
            to: to.min(1.0),
            sets: band.len(),
            mean_probability: mean(|c| c.0),
            share_present: mean(|c| c.1.into()),
        }
    };
    let rows = Vec::from(BANDS.map(row));
    let lines = rows.iter().map(|Row { from, to, sets, mean_probability, share_present }| {
        [format!("{from} to {to}"), sets.to_string(), format!("{mean_probability:.3}"), format!("{share_present:.3}")]
    });
    Ok(Report { text: table(["Probability", ">Sets", ">Mean given", ">Really there"], lines), rows })
}
