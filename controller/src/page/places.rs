//! A bucket or a box.

use anyhow::anyhow;
use askama::Template;
use axum::extract::{Path, State};
use setsort_catalog::Catalog;
use setsort_proto::{Act, Answer, Place, PlaceStatus, Purpose};

use super::{
    Shared,
    frame::{Frame, Glance},
    reply::{Reply, render},
};
use crate::{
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

impl Card {
    pub fn new(catalog: &Catalog, PlaceStatus { place, pieces, purpose }: &PlaceStatus, glance: &Glance) -> Self {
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
        let is_running = glance.status.pieces_per_minute > 0.0;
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
                && glance.pieces.first().is_some_and(|last| *place == Place::Bucket(last.bucket)),
        }
    }
}

#[derive(Template)]
#[template(path = "place.html")]
struct Page {
    frame: Frame,
    name: String,
    card: Card,
    is_bucket: bool,
    is_safe: bool,
    lots: Vec<Shown>,
    more_lots: usize,
    unnamed: u32,
}

pub async fn show(State(site): Shared, Path(place): Path<String>) -> Reply {
    let (place, frame, catalog) =
        (typed::place(&place).map_err(|why| anyhow!(why))?, site.frame("now").await, &site.knowledge.catalog);
    let mut inventory = match site.look_up(Act::Inventory(Some(place.clone()))).await {
        Ok(Answer::Inventory(_, inventory)) => inventory,
        _ => Default::default(),
    };
    inventory.lots.sort_by_key(|lot| std::cmp::Reverse(lot.quantity));
    let listed = frame.glance.status.places.iter().find(|listed| listed.place == place).cloned();
    render(&Page {
        name: words::capital(&place),
        is_bucket: matches!(place, Place::Bucket(_)),
        is_safe: frame.glance.layout.as_ref().is_some_and(|layout| place == Place::Bucket(layout.safe)),
        card: Card::new(
            catalog,
            &listed.unwrap_or(PlaceStatus { place, pieces: 0, purpose: Purpose::Free }),
            &frame.glance,
        ),
        lots: inventory.lots.iter().take(MOST_LOTS_SHOWN).map(|lot| Shown::of_lot(catalog, lot)).collect(),
        more_lots: inventory.lots.len().saturating_sub(MOST_LOTS_SHOWN),
        unnamed: inventory.unnamed.iter().map(|(_, pieces)| pieces).sum(),
        frame,
    })
}
