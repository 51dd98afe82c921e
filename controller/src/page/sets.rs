//! The likely sets, and the evidence for one.

use askama::Template;
use axum::extract::{Query, State};
use serde::Deserialize;
use setsort_catalog::{Catalog, SetId};
use setsort_proto::{Act, Answer, Clue, LikelySet, Phase, Purpose, SetEvidence, TubStatus, Verdict};

use super::{
    Shared,
    frame::Frame,
    places::id_of,
    reply::{Failure, Reply, render},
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
    /// What was looked up, and how many sets fit it.
    search: Option<(String, usize)>,
    /// Once the first pass is over, a set's count takes the place of its forecast.
    is_forecasting: bool,
}

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    find: String,
}

/// Without accents and punctuation, which phones and catalogues each write in their own way.
fn folded(text: &str) -> String {
    deunicode::deunicode(text).to_lowercase().replace(|c: char| c.is_ascii_punctuation(), "")
}

/// Those whose number or name holds every word. The set with that very number comes first.
fn found(catalog: &Catalog, text: &str) -> Vec<SetId> {
    let (exact, text) = (catalog.find_set(text), folded(text));
    let fits = |&id: &SetId| {
        let title = folded(&format!("{} {}", catalog.set(id).number, catalog.set(id).name));
        Some(id) != exact && text.split_whitespace().all(|word| title.contains(word)) && catalog.set(id).size() > 0
    };
    exact.into_iter().chain(catalog.first_versions().filter(fits)).collect()
}

pub async fn list(State(site): Shared, Query(Search { find }): Query<Search>) -> Reply {
    let (frame, catalog) = (site.frame("sets").await, &site.knowledge.catalog);
    let (status, trends) = (&frame.snapshot.status, &frame.snapshot.trends);
    let is_forecasting = status.pass == 1 && !matches!(status.phase, Phase::AwaitingOperator | Phase::Finished);
    let plain_row =
        |number: &str| Row { set: Standing::new(catalog, status, number), likely: None, points: String::new() };
    if !find.trim().is_empty() {
        let sets = found(catalog, &find);
        let rows = sets.iter().take(MOST_FOUND).map(|&set| plain_row(&catalog.set(set).number)).collect();
        return render(&List { frame, rows, search: Some((find, sets.len())), is_forecasting });
    }
    let is_lead = |(set, _): &(&LikelySet, _)| set.one_of.first().is_none_or(|lead| *lead == set.set);
    let row = |(likely, trend): (&LikelySet, &Vec<_>)| Row {
        set: Standing::new(catalog, status, &likely.set),
        likely: Some(likely.clone()),
        points: points(trend, POINTS_IN_SMALL_PLOT),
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
            rows.push(plain_row(number));
        }
    }
    render(&List { frame, rows, search: None, is_forecasting })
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
    size: u32,
    price: String,
    /// The number that it is sorted under, if that is another's.
    sorted_as: Option<String>,
    is_sought: bool,
    can_be_priced: bool,
    /// `None` with no tub, or for a set that is not looked for.
    evidence: Option<Evidence>,
}

struct Evidence {
    presence: String,
    points: String,
    fed: u32,
    /// Under their headings: each piece, with what it says.
    clues: [(&'static str, Vec<(Shown, String)>); 2],
    completeness: String,
    missing: Vec<Shown>,
    add_by_hand: Vec<Shown>,
    more_missing: usize,
}

impl Evidence {
    fn new(catalog: &Catalog, status: &TubStatus, evidence: &SetEvidence) -> Self {
        let clue = |Clue { element, needs, seen, sets_with_it, .. }: &Clue| {
            let words = format!("Seen {seen:.0}, needs {needs}. It is in {}.", words::count(sets_with_it, "set"));
            (Shown::of_element(catalog, element), words)
        };
        let (sheet, shown) = (&evidence.sheet, |lot| Shown::of_lot(catalog, lot));
        Self {
            presence: words::presence(evidence, status),
            points: points(&evidence.trend, usize::MAX),
            fed: evidence.trend.last().map_or(0, |last| last.0),
            clues: [("Speaks for it", &evidence.speaks_for), ("Speaks against it", &evidence.speaks_against)]
                .map(|(heading, clues)| (heading, clues.iter().map(clue).collect())),
            completeness: words::completeness(sheet),
            missing: sheet.missing.iter().take(MOST_MISSING_SHOWN).map(shown).collect(),
            add_by_hand: sheet.add_by_hand.iter().map(shown).collect(),
            more_missing: sheet.missing.len().saturating_sub(MOST_MISSING_SHOWN),
        }
    }
}

pub async fn show(State(site): Shared, Query(Which { number }): Query<Which>) -> Reply {
    let (frame, catalog) = (site.frame("sets").await, &site.knowledge.catalog);
    let id = catalog.find_set(&number).ok_or(Failure::not_found(format_args!("the catalogue has no set {number}")))?;
    let (own, sought, status) = (catalog.set(id), site.knowledge.sought_set(&number).ok(), &frame.snapshot.status);
    let mut evidence = None;
    if sought.is_some() && status.phase != Phase::NoTub {
        let Answer::Evidence(given) = site.look_up(&frame, Act::ExplainSet(number)).await? else {
            return Err(site.odd_answer());
        };
        evidence = Some(Evidence::new(catalog, status, &given));
    }
    let stand_in = &catalog.set(sought.unwrap_or(id)).number;
    let listed = site.knowledge.prices.of(id);
    let (price, is_estimate) =
        frame.snapshot.prices.get(stand_in).map_or((listed.amount, listed.is_estimate), |&price| (price, false));
    let Standing { places, is_packed, is_pinned, is_banned, .. } = Standing::new(catalog, status, stand_in);
    render(&Page {
        set: Standing { places, is_packed, is_pinned, is_banned, ..Standing::new(catalog, status, &own.number) },
        size: own.size(),
        price: words::money(price, is_estimate),
        sorted_as: (*stand_in != own.number).then(|| stand_in.clone()),
        is_sought: sought.is_some(),
        can_be_priced: !matches!(status.phase, Phase::NoTub | Phase::Finished),
        evidence,
        frame,
    })
}
