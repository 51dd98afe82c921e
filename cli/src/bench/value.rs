//! setsort beside its two rivals, on the same tubs and camera.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use setsort_proto::Layout;
use setsort_sim::{Faults, Recipe, Rival, RivalIndex, RivalKind};

use super::{Bench, CameraOfSeed, Report, Totals};
use crate::text::table;

pub const METHODS: [(&str, Option<RivalKind>); 3] =
    [("scan-then-sort", Some(RivalKind::ScanThenSort)), ("mixture EM", Some(RivalKind::Mixture)), ("setsort", None)];

#[derive(Debug, Serialize)]
pub struct Row {
    pub scenario: &'static str,
    pub method: &'static str,
    #[serde(flatten)]
    pub(super) totals: Totals,
}

pub(super) fn run(bench: &Bench) -> Result<Report<Row>> {
    let household = Recipe::household(15);
    let scenarios: [(_, _, CameraOfSeed, _); 7] = [
        ("clean", Recipe::clean(10), |_| Faults::default(), 24),
        ("household", household, |_| Faults::USUAL, 24),
        ("small rig", household, |_| Faults::USUAL, 8),
        ("poor camera", household, |_| Faults { misread: 0.12, unread: 0.03, ..Faults::USUAL }, 24),
        ("camera with habits", household, |_| Faults { habits: 0.2, ..Faults::USUAL }, 24),
        ("crate", Recipe::household(80), |_| Faults::USUAL, 24),
        ("rough", Recipe::rough(15), Faults::rough, 24),
    ];
    let index = Arc::new(RivalIndex::new(bench.knowledge.clone()));
    let cases: Vec<_> = scenarios.into_iter().flat_map(|scenario| METHODS.map(|method| (scenario, method))).collect();
    let scores = bench.try_all(&cases, |&((_, recipe, faults, buckets), (_, rival)), seed| {
        let mut workshop = bench.workshop(recipe, faults(seed), seed)?;
        Ok(match rival {
            Some(kind) => workshop.sort_with(&mut Rival::new(index.clone(), kind, buckets)),
            None => workshop.sort(Layout::plain(buckets), &workshop.weigh())?,
        })
    })?;
    let rows: Vec<_> = (cases.iter().zip(scores))
        .map(|((scenario, method), scores)| Row {
            scenario: scenario.0,
            method: method.0,
            totals: Totals::new(&scores),
        })
        .collect();

    let lines = rows.chunks(METHODS.len()).map(|methods| {
        let [scan, mixture, own] = [0, 1, 2].map(|method| methods[method].totals);
        let cell = |totals: Totals| format!("{:.2} / {:.2}", totals.value, totals.r#yield);
        let times = |rival: Totals| format!("{:.1}x", own.r#yield / rival.r#yield);
        [methods[0].scenario.to_owned(), cell(scan), cell(mixture), cell(own), times(scan), times(mixture)]
    });
    let headings = ["Scenario", ">scan-then-sort", ">mixture EM", ">setsort", ">Over scan", ">Over EM"];
    let legend = "Cells are value / yield. Value is the gain as a share of that from sets never mixed.\n\
                  Yield is value per feed of the tub: the money per machine hour, which the last two columns compare.";
    Ok(Report { text: format!("{}\n\n{legend}", table(headings, lines)), rows })
}
