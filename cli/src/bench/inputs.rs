//! The same household tubs, sorted with one input at a time taken away, added or wrong.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use serde::Serialize;
use setsort_catalog::{Catalog, Prices, SetId};
use setsort_engine::{Knowledge, Tub};
use setsort_proto::{Layout, NewTub};
use setsort_sim::{Faults, Recipe, TrueTub};

use super::{Bench, Report, Totals, prices::median};
use crate::text::table;

const HINTED_SETS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    Weight(Option<f32>),
    NoPrices,
    NoPopularity,
    /// Each hint is of this tub if true, and otherwise of another.
    Years(bool),
    Themes(bool),
    Sets(bool),
}

#[derive(Debug, Serialize)]
pub struct Row {
    input: &'static str,
    buckets_24: Totals,
    buckets_8: Totals,
    /// With 4 buckets, so that most sets must be passed over.
    one_pass: Totals,
}

pub(super) fn run(bench: &Bench) -> Result<Report<Row>> {
    let mut changes = vec![
        ("as given", Change::Nothing),
        ("no weight", Change::Weight(None)),
        ("weight 50% too low", Change::Weight(Some(0.5))),
        ("weight 50% too high", Change::Weight(Some(1.5))),
        ("weight doubled", Change::Weight(Some(2.0))),
        ("no prices: by likelihood and size alone", Change::NoPrices),
        ("no popularity", Change::NoPopularity),
        ("hint: its years", Change::Years(true)),
        ("hint: another tub's years", Change::Years(false)),
        ("hint: its favourite themes", Change::Themes(true)),
        ("hint: another tub's themes", Change::Themes(false)),
        ("hint: 5 of its sets", Change::Sets(true)),
        ("hint: 5 of another tub's sets", Change::Sets(false)),
    ];
    changes.retain(|(_, change)| *change != Change::NoPopularity || bench.popularity.is_some());

    let Knowledge { catalog, prices, economics, .. } = &*bench.knowledge;
    let know = |prices, popularity| Arc::new(Knowledge::new(catalog.clone(), prices, economics.clone(), popularity));
    let (unpriced, unranked) =
        (know(one_price_per_piece(catalog, prices), bench.popularity.as_ref()), know(prices.clone(), None));
    let rigs = [(24, None), (8, None), (4, Some(1))];
    let cases: Vec<_> = changes.iter().flat_map(|(_, change)| rigs.map(|rig| (*change, rig))).collect();
    let recipe = Recipe { favourite_share: 0.7, ..Recipe::household(15) };
    let scores = bench.try_all(&cases, |&(change, (buckets, max_passes)), seed| {
        let mut workshop = bench.workshop(recipe, Faults::USUAL, seed)?;
        let other = TrueTub::fill(catalog, recipe, bench.popularity.as_ref(), !seed)?;
        let mut told = NewTub { max_passes, ..workshop.weigh() };
        tell(&mut told, change, catalog, [&other, &workshop.tub]);
        let knowledge = match change {
            Change::NoPrices => &unpriced,
            Change::NoPopularity => &unranked,
            _ => &bench.knowledge,
        };
        Ok(workshop.sort_with(&mut Tub::new(knowledge.clone(), Layout::plain(buckets), &told)?))
    })?;

    let row = |((input, _), scores): (&(&'static str, _), &[Vec<_>])| {
        let [buckets_24, buckets_8, one_pass] = [0, 1, 2].map(|rig| Totals::new(&scores[rig]));
        Row { input, buckets_24, buckets_8, one_pass }
    };
    let rows: Vec<_> = changes.iter().zip(scores.chunks(rigs.len())).map(row).collect();
    let lines = rows.iter().map(|row| {
        let cell = |totals: Totals| format!("{:.3} / {:.3}", totals.value, totals.r#yield);
        [row.input.to_owned(), cell(row.buckets_24), cell(row.buckets_8), format!("{:.3}", row.one_pass.value)]
    });
    let text = table(["Value / yield", ">24 buckets", ">8 buckets", ">4 buckets, one pass"], lines);
    Ok(Report { text, rows })
}

/// Every set at the median price per piece, so that only likelihood and size tell sets apart.
fn one_price_per_piece(catalog: &Catalog, prices: &Prices) -> Prices {
    let size = |set: SetId| catalog.set(set).size() as f32;
    let mut per_piece: Vec<_> =
        catalog.set_ids().filter(|&set| size(set) >= 25.0).map(|set| prices.of(set).amount / size(set)).collect();
    Prices::assumed(catalog, median(&mut per_piece))
}

/// `tubs` are another tub and the one being sorted.
fn tell(told: &mut NewTub, change: Change, catalog: &Catalog, tubs: [&TrueTub; 2]) {
    let sets = |is_right: bool| tubs[usize::from(is_right)].sets.iter().map(|(set, _)| catalog.set(*set));
    match change {
        Change::Weight(factor) => told.pieces = factor.map(|factor| (factor * tubs[1].pieces.len() as f32) as u32),
        Change::Years(is_right) => {
            let years = || sets(is_right).map(|set| set.year);
            told.hints.years = years().min().zip(years().max());
        }
        Change::Themes(is_right) => {
            let themes = tubs[usize::from(is_right)].favourite_themes.iter();
            let names: BTreeSet<_> = themes.map(|&theme| catalog.themes()[usize::from(theme)].name.clone()).collect();
            told.hints.themes = names.into_iter().collect();
        }
        Change::Sets(is_right) => {
            told.hints.sets = sets(is_right).take(HINTED_SETS).map(|set| set.number.clone()).collect()
        }
        Change::Nothing | Change::NoPrices | Change::NoPopularity => {}
    }
}
