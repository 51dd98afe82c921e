//! Ten-fold cross-validation of the price estimate.

use anyhow::{Result, ensure};
use serde::Serialize;
use setsort_catalog::{Prices, SetId};
use setsort_engine::Knowledge;

use super::Report;
use crate::text::{percent, table};

const FOLDS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Row {
    estimate: &'static str,
    sets: usize,
    /// The larger of estimate and price, over the smaller.
    median_factor: f32,
    within_half: f32,
    within_double: f32,
}

pub(super) fn run(Knowledge { catalog, prices, economics, .. }: &Knowledge) -> Result<Report<Row>> {
    let size = |set: SetId| catalog.set(set).size() as f32;
    let listed = catalog.set_ids().filter(|&set| !prices.of(set).is_estimate && size(set) > 0.0);
    let listed: Vec<_> = listed.map(|set| (set, prices.of(set).amount)).collect();
    let (mut modelled, mut flat) = (Vec::new(), Vec::new());
    for fold in 0..FOLDS {
        let known = listed.iter().enumerate().filter(|(index, _)| index % FOLDS != fold).map(|(_, known)| *known);
        let estimates = Prices::new(catalog, known.clone());
        let per_piece = median(&mut Vec::from_iter(known.map(|(set, price)| price / size(set))));
        for &(set, price) in
            listed.iter().skip(fold).step_by(FOLDS).filter(|(set, _)| size(*set) >= economics.smallest_set as f32)
        {
            let factor = |estimate: f32| (estimate / price).max(price / estimate);
            modelled.push(factor(estimates.of(set).amount));
            flat.push(factor(per_piece * size(set)));
        }
    }
    ensure!(
        modelled.len() >= 2 * FOLDS,
        "this needs a price file with {} sets or more; give one with --prices",
        2 * FOLDS
    );

    let row = |(estimate, mut factors): (&'static str, Vec<f32>)| {
        let median_factor = median(&mut factors);
        let within = |most: f32| factors.partition_point(|&factor| factor <= most) as f32 / factors.len() as f32;
        Row { estimate, sets: factors.len(), median_factor, within_half: within(1.5), within_double: within(2.0) }
    };
    let rows = Vec::from([("size, age and theme", modelled), ("one price per piece", flat)].map(row));
    let lines = rows.iter().map(|row| {
        let factor = format!("{:.2}x", row.median_factor);
        [row.estimate.to_owned(), row.sets.to_string(), factor, percent(row.within_half), percent(row.within_double)]
    });
    Ok(Report { text: table(["Estimate", ">Sets", ">Median error", ">Within 1.5x", ">Within 2x"], lines), rows })
}

/// Also sorts the values.
pub(super) fn median(values: &mut [f32]) -> f32 {
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}
