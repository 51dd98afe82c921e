//! The history, and what there is to sell from one tub: a finished one by its number, or the latest as `now`.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::Html,
};
use serde::Deserialize;
use setsort_catalog::export::Format;
use setsort_proto::{Act, Answer, Inventory, Pack, Place};

use super::{
    Shared, Site,
    frame::Frame,
    places::id_of,
    reply::{Reply, render},
};
use crate::{
    ledger::{Entry, History},
    selling::{self, Sheet},
    words,
};

const TUBS_ON_A_PAGE: u32 = 50;
const NOW: &str = "now";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// A pack's number, a place, or neither for the whole tub.
    pub pack: Option<usize>,
    pub place: Option<String>,
    /// The pieces that the packs lack.
    pub missing: bool,
    pub format: Option<Format>,
    /// The newest tub to list.
    from: Option<u32>,
}

impl Site {
    pub(super) async fn in_history<T: Send + 'static>(
        &self,
        read: impl FnOnce(History) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ledger = self.ledger.clone();
        tokio::task::spawn_blocking(move || read(History::open(&ledger)?)).await?
    }

    /// With the tub's name.
    pub(super) async fn packs(&self, tub: &str) -> Result<(String, Vec<Pack>)> {
        match number(tub)? {
            Some(tub) => self.in_history(move |history| history.packs(tub)).await,
            None => {
                if let Answer::Packs(name, packs) = self.look_up(Act::Packs).await? {
                    Ok((name, packs))
                } else {
                    bail!("there are no packs")
                }
            }
        }
    }

    pub(super) async fn inventory(&self, tub: &str, place: Option<Place>) -> Result<(String, Inventory)> {
        match number(tub)? {
            Some(tub) => self.in_history(move |history| history.inventory(tub, place.as_ref())).await,
            None => {
                if let Answer::Inventory(name, lots) = self.look_up(Act::Inventory(place)).await? {
                    Ok((name, lots))
                } else {
                    bail!("there is no list")
                }
            }
        }
    }

    pub(super) async fn frame_for(self: &Arc<Self>, tub: &str) -> Frame {
        self.frame(if tub == NOW { "now" } else { "history" }).await
    }
}

fn number(tub: &str) -> Result<Option<u32>> {
    (tub != NOW).then(|| tub.parse().ok().context("there is no such tub")).transpose()
}

impl Choice {
    pub fn packs(&self, all: Vec<Pack>) -> Result<Vec<(usize, Pack)>> {
        selling::choose(all, self.pack.map(|number| format!("#{number}")).as_deref())
    }
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    frame: Frame,
    entries: Vec<Entry>,
    older: Option<u32>,
}

pub async fn history(State(site): Shared, Query(choice): Query<Choice>) -> Reply {
    let mut entries =
        site.in_history(move |history| history.entries(choice.from.unwrap_or(u32::MAX), TUBS_ON_A_PAGE + 1)).await?;
    let older = entries.get(TUBS_ON_A_PAGE as usize).map(|entry| entry.number);
    entries.truncate(TUBS_ON_A_PAGE as usize);
    render(&HistoryPage { frame: site.frame("history").await, entries, older })
}

#[derive(Template)]
#[template(path = "tub.html")]
struct TubPage {
    frame: Frame,
    tub: String,
    name: String,
    entry: Option<Entry>,
    packs: Vec<Pack>,
    /// Each by its address and its name.
    places: Vec<(String, String)>,
}

pub async fn show(State(site): Shared, Path(tub): Path<String>) -> Reply {
    let ((name, packs), frame) = (site.packs(&tub).await?, site.frame_for(&tub).await);
    let named = |place: &Place, holds: Option<String>| {
        (id_of(place), words::capital(place) + &holds.map(|holds| format!(": {holds}")).unwrap_or_default())
    };
    let (entry, places) = match number(&tub)? {
        Some(tub) => {
            let entry = site.in_history(move |history| history.entry(tub)).await?;
            let holds = |place: &Place| {
                let set = packs.iter().rev().find(|pack| pack.from.contains(place)).map(|pack| pack.set.set.clone());
                entry
                    .summary
                    .leftovers
                    .iter()
                    .find(|leftover| leftover.place == *place)
                    .map(|leftover| leftover.rule.clone())
                    .or(set.filter(|_| entry.summary.passes == 1))
            };
            let places = entry.summary.places.iter().map(|place| named(place, holds(place))).collect();
            (Some(entry), places)
        }
        None => {
            let filled = frame.glance.status.places.iter().filter(|listed| listed.pieces > 0);
            let bags = site
                .ask(|controller, _| {
                    Vec::from_iter(controller.ledger().into_iter().flat_map(|ledger| ledger.bags.keys().cloned()))
                })
                .await?;
            (
                None,
                filled
                    .map(|listed| named(&listed.place, Some(words::purpose(&listed.purpose))))
                    .chain(bags.iter().map(|bag| named(bag, None)))
                    .collect(),
            )
        }
    };
    render(&TubPage { frame, tub, name, entry, packs, places })
}

pub async fn sheets(State(site): Shared, Path(tub): Path<String>, Query(choice): Query<Choice>) -> Reply {
    let (name, packs) = site.packs(&tub).await?;
    let sheets = Vec::from_iter(
        choice.packs(packs)?.into_iter().map(|(number, pack)| Sheet::new(&site.knowledge.catalog, number, pack)),
    );
    Ok(Html(selling::sheets_html(&name, &sheets, Some(&format!("/tubs/{tub}")))?))
}
