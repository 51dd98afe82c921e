//! A bucket or a box.

use askama::Template;
use axum::extract::{Path, Query, State};
use setsort_catalog::Catalog;
use setsort_proto::{Act, Answer, Inventory, Phase, Place, PlaceStatus, Purpose};

use super::{
    Shared,
    frame::Frame,
    reply::{Failure, Reply, render},
};
use crate::{
    Snapshot,
    shown::{Shown, picture},
    typed, words,
};

const MOST_LOTS_SHOWN: usize = 200;

pub struct Card {
    /// Its number or its label.
    pub id: String,
    pub kind: &'static str,
    pub title: String,
    pub pieces: u32,
    pub set: Option<String>,
    pub picture: Option<String>,
    /// From 0 to 1, and in words.
    pub progress: Option<(f32, String)>,
    /// Once it is complete.
    pub worth: Option<String>,
    pub took_last_piece: bool,
}

pub fn id_of(place: &Place) -> String {
    match place {
        Place::Bucket(bucket) => bucket.0.to_string(),
        Place::Shelf(label) => label.clone(),
        Place::Bag(rule) => format!("bag:{rule}"),
    }
}

/// The place with this id, if the rig has it.
pub fn find(snapshot: &Snapshot, id: &str) -> Reply<Place> {
    let place = typed::place(id).map_err(|_| Failure::not_found("there is no such bucket or box"))?;
    let exists = match &place {
        Place::Bucket(bucket) => snapshot.layout.as_ref().is_some_and(|layout| bucket.0 < layout.buckets),
        Place::Shelf(_) => snapshot.status.places.iter().any(|listed| listed.place == place),
        Place::Bag(_) => snapshot.bags.contains(&place),
    };
    if exists { Ok(place) } else { Err(Failure::not_found(format_args!("this rig has no {place}"))) }
}

impl Card {
    pub fn new(catalog: &Catalog, PlaceStatus { place, pieces, purpose }: &PlaceStatus, snapshot: &Snapshot) -> Self {
        let set = if let Purpose::Set(set) = purpose { Some(set) } else { None };
        let (kind, progress) = match purpose {
            Purpose::Set(set) => ("set", Some(set.completeness)),
            Purpose::Leftovers { progress, .. } => {
                ("leftovers", progress.map(|(found, wanted)| found as f32 / wanted.max(1) as f32))
            }
            Purpose::Singles => ("leftovers", None),
            Purpose::Hold => ("hold", None),
            Purpose::Bulk => ("bulk", None),
            Purpose::Free => ("free", None),
            Purpose::Disabled => ("disabled", None),
        };
        let is_running = snapshot.status.pieces_per_minute > 0.0;
        Self {
            id: id_of(place),
            kind,
            title: set.map_or_else(|| words::capital(words::purpose(purpose)), |set| set.name.clone()),
            pieces: *pieces,
            set: set.map(|set| set.set.clone()),
            picture: set.and_then(|set| picture(&catalog.set(catalog.find_set(&set.set)?).picture)),
            progress: progress.map(|share| (share, words::percent(share))),
            worth: set.map(|set| words::money(set.price, set.price_is_estimate)),
            took_last_piece: is_running
                && snapshot.pieces.first().is_some_and(|last| *place == Place::Bucket(last.bucket)),
        }
    }
}

#[derive(Template)]
#[template(path = "place.html")]
struct Page {
    frame: Frame,
    name: String,
    card: Card,
    can_be_tended: bool,
    is_safe: bool,
    /// Each with its colour's number.
    lots: Vec<(Shown, i32)>,
    more_lots: usize,
    unnamed: u32,
}

#[derive(serde::Deserialize)]
pub struct Extent {
    #[serde(default)]
    all: bool,
}

pub async fn show(State(site): Shared, Path(place): Path<String>, Query(Extent { all }): Query<Extent>) -> Reply {
    let most_shown = if all { usize::MAX } else { MOST_LOTS_SHOWN };
    let (frame, catalog) = (site.frame("now").await, &site.knowledge.catalog);
    let (snapshot, is_finished) = (&frame.snapshot, frame.snapshot.status.phase == Phase::Finished);
    let place = find(snapshot, &place)?;
    // The last orders have had everything emptied.
    let is_current = |listed: &&PlaceStatus| !is_finished || listed.purpose == Purpose::Disabled;
    let listed = snapshot.status.places.iter().filter(is_current).find(|listed| listed.place == place).cloned();
    let listed = listed.unwrap_or(PlaceStatus { place: place.clone(), pieces: 0, purpose: Purpose::Free });
    let mut inventory = Inventory::default();
    if listed.pieces > 0
        && let Answer::Inventory(_, held) = site.look_up(&frame, Act::Inventory(Some(place.clone()))).await?
    {
        inventory = held;
    }
    inventory.lots.sort_by_key(|lot| std::cmp::Reverse(lot.quantity));
    render(&Page {
        name: words::capital(&place),
        can_be_tended: matches!(place, Place::Bucket(_)) && (frame.is_sorting || is_finished),
        is_safe: snapshot.layout.as_ref().is_some_and(|layout| place == Place::Bucket(layout.safe)),
        card: Card::new(catalog, &listed, snapshot),
        lots: inventory.lots.iter().map(|lot| (Shown::of_lot(catalog, lot), lot.color)).take(most_shown).collect(),
        more_lots: inventory.lots.len().saturating_sub(most_shown),
        unnamed: inventory.unnamed.iter().map(|(_, pieces)| pieces).sum(),
        frame,
    })
}
