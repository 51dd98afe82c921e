//! Each estimator on whole household tubs, as `setsort identify` would get them.

use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use setsort_engine::pile::{Estimator, Method};
use setsort_sim::study::KnownPile;

use super::{Bench, Report};
use crate::text::table;

#[derive(Debug, Serialize)]
pub struct Row {
    method: Method,
    pieces: f64,
    /// The share of the tubs' sets that were called likely, and of those called likely that were there.
    found: f64,
    right: f64,
    milliseconds: f64,
}

pub(super) fn run(bench: &Bench, sets: usize, methods: &[Method]) -> Result<Report<Row>> {
    let results = bench.try_all(methods, |&method, seed| {
        let known = KnownPile::poured(&bench.knowledge, sets, usize::MAX, seed)?;
        let started = Instant::now();
        let mut likely =
            Estimator { method, seed, ..Estimator::default() }.estimate(&bench.knowledge, &known.pile)?.findings;
        let milliseconds = 1000.0 * started.elapsed().as_secs_f64();
        likely.retain(|finding| finding.probability >= 0.5);
        let right = likely.iter().filter(|finding| known.sets.contains(&finding.set)).count();
        Ok([known.pile.pieces().into(), known.sets.len() as f64, likely.len() as f64, right as f64, milliseconds])
    })?;
    let row = |(&method, tubs): (&Method, Vec<[f64; 5]>)| {
        let [pieces, sets, likely, right, milliseconds] =
            std::array::from_fn(|i| tubs.iter().map(|tub| tub[i]).sum::<f64>() / tubs.len() as f64);
        Row { method, pieces, found: right / sets, right: right / likely.max(1e-9), milliseconds }
    };
    let rows: Vec<_> = methods.iter().zip(results).map(row).collect();
    let line = |&Row { method, pieces, found, right, milliseconds }: &Row| {
        [
            method.name().to_owned(),
            format!("{pieces:.0}"),
            format!("{found:.3}"),
            format!("{right:.3}"),
            format!("{milliseconds:.0}"),
        ]
    };
    Ok(Report {
        text: table(["Method", ">Pieces", ">Sets found", ">Right", ">Milliseconds"], rows.iter().map(line)),
        rows,
    })
}
