//! The history, and what there is to sell from one tub. A tub goes by its number, and the latest also as `now`.

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use setsort_catalog::export::Format;
use setsort_proto::{Act, Answer, Inventory, Pack, Phase, Place};

use super::{
    Shared, Site,
    frame::Frame,
    places::id_of,
    reply::{Failure, Reply, render},
};
use crate::{
    ledger::{Entry, History},
    selling::{self, Sheet},
    words,
};

const TUBS_ON_A_PAGE: u32 = 50;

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

impl Choice {
    pub fn packs(&self, all: Vec<Pack>) -> Reply<Vec<(usize, Pack)>> {
        selling::choose(all, self.pack.map(|number| format!("#{number}")).as_deref()).map_err(Failure::not_found)
    }
}

/// The tub that an address names.
pub struct Subject {
    pub number: u32,
    /// `None` while it is on the rig.
    entry: Option<Entry>,
    pub frame: Frame,
}

impl Site {
    pub(super) async fn in_history<T: Send + 'static>(
        &self,
        read: impl FnOnce(History) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        let ledger = self.ledger.clone();
        let outcome = async { tokio::task::spawn_blocking(move || read(History::open(&ledger)?)).await? };
        outcome.await.map_err(|error| Failure::internal("the history cannot be read", error))
    }

    pub(super) async fn subject(&self, name: &str) -> Reply<Subject> {
        let frame = self.frame("now").await;
        let (latest, phase) = (frame.snapshot.status.number, frame.snapshot.status.phase);
        let number = if name == "now" { latest } else { name.parse().unwrap_or_default() };
        if number == latest && !matches!(phase, Phase::NoTub | Phase::Finished) {
            return Ok(Subject { number, entry: None, frame });
        }
        let entry = self.in_history(move |history| history.find(number)).await?;
        let entry = entry.ok_or(Failure::not_found("there is no such tub, on the rig or in the history"))?;
        Ok(Subject { number, entry: Some(entry), frame: Frame { tab: "history", ..frame } })
    }

    /// With the tub's name.
    pub(super) async fn packs(
        &self,
        &Subject { number, ref entry, ref frame }: &Subject,
    ) -> Reply<(String, Vec<Pack>)> {
        if entry.is_some() {
            return self.in_history(move |history| history.packs(number)).await;
        }
        let Answer::Packs(name, packs) = self.look_up(frame, Act::Packs).await? else { return Err(self.odd_answer()) };
        Ok((name, packs))
    }

    pub(super) async fn inventory(&self, tub: &Subject, place: Option<Place>) -> Reply<(String, Inventory)> {
        let number = tub.number;
        if tub.entry.is_some() {
            return self.in_history(move |history| history.inventory(number, place.as_ref())).await;
        }
        let Answer::Inventory(name, lots) = self.look_up(&tub.frame, Act::Inventory(place)).await? else {
            return Err(self.odd_answer());
        };
        Ok((name, lots))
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
    tub: u32,
    name: String,
    entry: Option<Entry>,
    packs: Vec<Pack>,
    /// Each by its address and its name.
    places: Vec<(String, String)>,
}

pub async fn show(State(site): Shared, Path(tub): Path<String>) -> Reply {
    let tub = site.subject(&tub).await?;
    let ((name, packs), Subject { number, entry, frame }) = (site.packs(&tub).await?, tub);
    let named = |place: &Place, holds: Option<String>| {
        (id_of(place), words::capital(place) + &holds.map(|holds| format!(": {holds}")).unwrap_or_default())
    };
    let places = match &entry {
        Some(Entry { summary, .. }) => {
            let holds = |place: &Place| {
                let set = packs.iter().rev().find(|pack| pack.from.contains(place)).map(|pack| pack.set.set.clone());
                let leftover = summary.leftovers.iter().find(|leftover| leftover.place == *place);
                leftover.map(|leftover| leftover.rule.clone()).or(set.filter(|_| summary.passes == 1))
            };
            summary.places.iter().map(|place| named(place, holds(place))).collect()
        }
        None => {
            let filled = frame.snapshot.status.places.iter().filter(|listed| listed.pieces > 0);
            let filled = filled.map(|listed| named(&listed.place, Some(words::purpose(&listed.purpose))));
            filled.chain(frame.snapshot.bags.iter().map(|bag| named(bag, None))).collect()
        }
    };
    render(&TubPage { frame, tub: number, name, entry, packs, places })
}

#[derive(Template)]
#[template(path = "sheets.html")]
struct SheetsPage {
    frame: Frame,
    number: u32,
    tub: String,
    sheets: Vec<Sheet>,
    /// The packs from this number on have been ordered, and their pieces can still be corrected.
    ordered_from: usize,
}

pub async fn sheets(State(site): Shared, Path(tub): Path<String>, Query(choice): Query<Choice>) -> Reply {
    let subject = site.subject(&tub).await?;
    let (tub, packs) = site.packs(&subject).await?;
    let sheet = |(number, pack)| Sheet::new(&site.knowledge.catalog, number, pack);
    let sheets = choice.packs(packs)?.into_iter().map(sheet).collect();
    let ordered_from =
        if subject.entry.is_some() { usize::MAX } else { subject.frame.snapshot.status.packed.len() + 1 };
    render(&SheetsPage { frame: subject.frame, number: subject.number, tub, sheets, ordered_from })
}
