//! The likely sets, and the evidence for one.

use anyhow::{Context, anyhow};
use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;
use setsort_catalog::Catalog;
use setsort_proto::{Act, Answer, Clue, LikelySet, Purpose, TubStatus, Verdict};

use super::{
    Shared,
    frame::Frame,
    places::id_of,
    reply::{Reply, render},
};
use crate::{
    shown::{Shown, picture},
    words,
};

const POINTS_IN_SMALL_PLOT: usize = 30;
const MOST_FOUND: usize = 60;
const MOST_MISSING_SHOWN: usize = 150;

/// A set, and how it stands in this tub.
struct Standing {
    number: String,
    name: String,
    year: u16,
    picture: Option<String>,
    is_pinned: bool,
    is_banned: bool,
    /// Each with its address, and how complete the set is there.
    places: Vec<(String, String)>,
    is_packed: bool,
}

impl Standing {
    fn new(catalog: &Catalog, status: &TubStatus, number: &str) -> Self {
        let set = catalog.find_set(number).map(|set| catalog.set(set));
        let has = |verdict| status.verdicts.iter().any(|given| given.0 == number && given.1 == verdict);
        let places = status.places.iter().filter_map(|listed| match &listed.purpose {
            Purpose::Set(set) if set.set == number => {
                Some((id_of(&listed.place), format!("{} in {}", words::percent(set.completeness), listed.place)))
            }
            _ => None,
        });
        Self {
            number: number.to_owned(),
            name: set.map(|set| set.name.clone()).unwrap_or_default(),
            year: set.map_or(0, |set| set.year),
            picture: set.and_then(|set| picture(&set.picture)),
            is_pinned: has(Verdict::Pin),
            is_banned: has(Verdict::Ban),
            places: places.collect(),
            is_packed: status.packed.iter().any(|packed| packed.set == number),
        }
    }
}

/// For an SVG polyline, 100 wide and 100 high.
fn points(trend: &[(u32, f32)], most: usize) -> String {
    let (last, stride) = (trend.last().map_or(1, |last| last.0.max(1)) as f32, trend.len().div_ceil(most).max(1));
    let kept = trend.iter().rev().step_by(stride).rev();
    let point = |&(fed, probability): &(u32, f32)| {
        format!(" {:.1},{:.0}", 100.0 * fed as f32 / last, 100.0 * (1.0 - probability))
    };
    format!("0,100{}", String::from_iter(kept.map(point)))
}

struct Row {
    set: Standing,
    /// Only for a likely set.
    likely: Option<LikelySet>,
    points: String,
}

#[derive(Template)]
#[template(path = "sets.html")]
struct List {
    frame: Frame,
    rows: Vec<Row>,
    is_search: bool,
}

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    find: String,
}

/// Those whose number or name holds every word.
fn found(catalog: &Catalog, status: &TubStatus, text: &str) -> Vec<Row> {
    let text = text.to_lowercase();
    let fits = |set: &&setsort_catalog::Set| {
        let title = format!("{} {}", set.number, set.name).to_lowercase();
        set.size() > 0 && text.split_whitespace().all(|word| title.contains(word))
    };
    let exact = catalog.find_set(&text).map(|set| catalog.set(set));
    let sets = exact
        .into_iter()
        .chain(catalog.first_versions().map(|set| catalog.set(set)).filter(|_| exact.is_none()).filter(fits))
        .take(MOST_FOUND);
    sets.map(|set| Row { set: Standing::new(catalog, status, &set.number), likely: None, points: String::new() })
        .collect()
}

pub async fn list(State(site): Shared, Query(Search { find }): Query<Search>) -> Reply {
    let frame = site.frame("sets").await;
    if !find.trim().is_empty() {
        return render(&List {
            rows: found(&site.knowledge.catalog, &frame.glance.status, &find),
            frame,
            is_search: true,
        });
    }
    let (status, catalog, likely) =
        (&frame.glance.status, &site.knowledge.catalog, frame.glance.status.likely_sets.clone());
    let trends = site
        .ask(move |controller, _| {
            Vec::from_iter(likely.iter().filter_map(|set| Some(controller.workflow()?.tub().trend(set))))
        })
        .await?;
    let is_lead = |(set, _): &(&LikelySet, _)| set.one_of.first().is_none_or(|lead| *lead == set.set);
    let row = |(likely, trend): (&LikelySet, Vec<_>)| Row {
        set: Standing::new(catalog, status, &likely.set),
        likely: Some(likely.clone()),
        points: points(&trend, POINTS_IN_SMALL_PLOT),
    };
    let mut rows = Vec::from_iter(status.likely_sets.iter().zip(trends).filter(is_lead).map(row));
    // Sure sets would otherwise trade places under the operator's finger.
    let rank = |row: &Row| {
        row.likely
            .as_ref()
            .map(|set| (std::cmp::Reverse((10.0 * set.probability_of_any).round() as u8), set.set.clone()))
    };
    rows.sort_by_cached_key(rank);
    for (number, _) in &status.verdicts {
        if rows.iter().all(|row| row.set.number != *number) {
            rows.push(Row { set: Standing::new(catalog, status, number), likely: None, points: String::new() });
        }
    }
    render(&List { frame, rows, is_search: false })
}

#[derive(Deserialize)]
pub struct Which {
    number: String,
}

#[derive(Template)]
#[template(path = "set.html")]
struct Page {
    frame: Frame,
    set: Standing,
    likelihood: &'static str,
    price: String,
    points: String,
    fed: u32,
    /// Under their headings: each piece, with what it says.
    clues: [(&'static str, Vec<(Shown, String)>); 2],
    completeness: String,
    missing: Vec<Shown>,
    add_by_hand: Vec<Shown>,
    more_missing: usize,
}

pub async fn show(State(site): Shared, Query(Which { number }): Query<Which>) -> Reply {
    let Answer::Evidence(evidence) = site.look_up(Act::ExplainSet(number)).await? else {
        return Err(anyhow!("there is no evidence").into());
    };
    let (frame, catalog) = (site.frame("sets").await, &site.knowledge.catalog);
    let id = site.knowledge.sought_set(&evidence.set)?;
    let price = site
        .ask(move |controller, _| Some(controller.workflow()?.tub().price(id)))
        .await?
        .context("the tub is gone")?;
    let clue = |Clue { element, needs, seen, sets_with_it, .. }: &Clue| {
        (
            Shown::of_element(catalog, element),
            format!("Seen {seen:.0}, needs {needs}. It is in {}.", words::count(sets_with_it, "set")),
        )
    };
    render(&Page {
        set: Standing::new(catalog, &frame.glance.status, &evidence.set),
        likelihood: words::likelihood(evidence.probability),
        price: words::money(price.amount, price.is_estimate),
        points: points(&evidence.trend, usize::MAX),
        fed: evidence.trend.last().map_or(0, |last| last.0),
        clues: [("Speaks for it", &evidence.speaks_for), ("Speaks against it", &evidence.speaks_against)]
            .map(|(heading, clues)| (heading, clues.iter().map(clue).collect())),
        completeness: words::completeness(&evidence.sheet),
        missing: evidence
            .sheet
            .missing
            .iter()
            .take(MOST_MISSING_SHOWN)
            .map(|lot| Shown::of_lot(catalog, lot))
            .collect(),
        add_by_hand: evidence.sheet.add_by_hand.iter().map(|lot| Shown::of_lot(catalog, lot)).collect(),
        more_missing: evidence.sheet.missing.len().saturating_sub(MOST_MISSING_SHOWN),
        frame,
    })
}
