//! Times the engine alone on every piece of a very large lot.

use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use setsort_engine::Tub;
use setsort_proto::Layout;
use setsort_sim::{Faults, Recipe};

use super::{Bench, Report};
use crate::text::table;

/// The engine repeats itself exactly, so the least of several timings of a piece is its own, free of the machine's noise.
const REPEATS: usize = 3;
const PROBE_SETS: usize = 100;

#[derive(Debug, Serialize)]
pub struct Row {
    part: &'static str,
    pieces: usize,
    choose_mean_us: f32,
    choose_p99_us: f32,
    refine_mean_us: f32,
    refine_max_us: f32,
}

pub(super) fn run(bench: &Bench, pieces: u32) -> Result<Report<Row>> {
    let fill = |sets| bench.workshop(Recipe::household(sets), Faults::USUAL, bench.seeds.start);
    let mut workshop = fill((pieces as usize * PROBE_SETS).div_ceil(fill(PROBE_SETS)?.tub.pieces.len()))?;
    let readings: Vec<_> = std::iter::from_fn(|| workshop.feed()).map(|(_, reading)| reading).collect();
    let (mut timings, mut ending) = (vec![(f32::MAX, f32::MAX); readings.len()], f32::MAX);
    let micros = |since: Instant| since.elapsed().as_secs_f32() * 1e6;
    for _ in 0..REPEATS {
        let mut tub = Tub::new(bench.knowledge.clone(), Layout::plain(24), &workshop.weigh())?;
        for (reading, (choose, refine)) in readings.iter().zip(&mut timings) {
            let started = Instant::now();
            tub.route(reading);
            let (chosen, started) = (micros(started), Instant::now());
            tub.refine();
            (*choose, *refine) = (choose.min(chosen), refine.min(micros(started)));
        }
        let started = Instant::now();
        tub.end_pass();
        ending = ending.min(started.elapsed().as_secs_f32());
    }

    let row = |(part, timings): (&'static str, &[(f32, f32)])| {
        let (mut choose, refine): (Vec<_>, Vec<_>) = timings.iter().copied().unzip();
        choose.sort_by(f32::total_cmp);
        let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
        Row {
            part,
            pieces: timings.len(),
            choose_mean_us: mean(&choose),
            choose_p99_us: choose[choose.len() * 99 / 100],
            refine_mean_us: mean(&refine),
            refine_max_us: refine.iter().copied().fold(0.0, f32::max),
        }
    };
    let slice = timings.len().div_ceil(100);
    let parts = [("first 1%", &timings[..slice]), ("last 1%", &timings[timings.len() - slice..]), ("all", &timings)];
    let rows = Vec::from(parts.map(row));
    let lines = rows.iter().map(|row| {
        let [a, b, c, d] =
            [row.choose_mean_us, row.choose_p99_us, row.refine_mean_us, row.refine_max_us].map(|us| format!("{us:.1}"));
        [row.part.to_owned(), row.pieces.to_string(), a, b, c, d]
    });
    let times = table(["Microseconds", ">Pieces", ">Choose: mean", ">p99", ">Refine: mean", ">most"], lines);
    let (sets, lines) = (bench.knowledge.catalog.sets().len(), bench.knowledge.catalog.line_count());
    Ok(Report {
        text: format!("{times}\n\nEnding the pass took {ending:.2} s. The catalogue has {sets} sets in {lines} lines."),
        rows,
    })
}
