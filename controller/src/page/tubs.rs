//! The history, and what there is to sell from one tub: a finished one by its number, or the latest as `now`.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use askama::Template;
use axum::{
    extract::{Path, Query, State},
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{Html, IntoResponse, Response},
};
use serde::Deserialize;
use setsort_catalog::export::Format;
use setsort_proto::{Act, Answer, Inventory, Pack, Place};

use super::{
    Shared, Site,
    frame::{Frame, Reply, render},
    places::id_of,
};
use crate::{
    ledger::{Entry, History},
    selling::{self, Sheet},
    typed, words,
};

const TUBS_ON_A_PAGE: u32 = 50;
const MOST_LEFT_OUT_SHOWN: usize = 500;
const NOW: &str = "now";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// A pack's number, a place, or neither for the whole tub.
    pack: Option<usize>,
    place: Option<String>,
    /// The pieces that the packs lack.
    missing: bool,
    format: Option<Format>,
    /// The newest tub to list.
    from: Option<u32>,
}

impl Site {
    async fn in_history<T: Send + 'static>(
        &self,
        read: impl FnOnce(History) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ledger = self.ledger.clone();
        tokio::task::spawn_blocking(move || read(History::open(&ledger)?)).await?
    }

    /// With the tub's name.
    async fn packs(&self, tub: &str) -> Result<(String, Vec<Pack>)> {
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

    async fn inventory(&self, tub: &str, place: Option<Place>) -> Result<(String, Inventory)> {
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

    async fn frame_for(self: &Arc<Self>, tub: &str) -> Frame {
        self.frame(if tub == NOW { "now" } else { "history" }).await
    }
}

fn number(tub: &str) -> Result<Option<u32>> {
    (tub != NOW).then(|| tub.parse().ok().context("there is no such tub")).transpose()
}

impl Choice {
    fn packs(&self, all: Vec<Pack>) -> Result<Vec<(usize, Pack)>> {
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

pub async fn history_csv(State(site): Shared) -> Reply<Response> {
    let entries = site.in_history(|history| history.entries(u32::MAX, u32::MAX)).await?;
    Ok(download("history", Format::Csv, selling::history_csv(&entries)))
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
            (None, filled.map(|listed| named(&listed.place, Some(words::purpose(&listed.purpose)))).collect())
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

#[derive(Template)]
#[template(path = "export.html")]
struct ExportPage {
    frame: Frame,
    title: String,
    query: String,
    files: Vec<File>,
    knows_bricklink: bool,
}

struct File {
    label: &'static str,
    extension: &'static str,
    pieces: u32,
    pieces_left_out: u32,
    left_out: Vec<(String, u32)>,
}

/// With a format, the file. Without, a page that offers each, and says what it would leave out.
pub async fn export(State(site): Shared, Path(tub): Path<String>, Query(choice): Query<Choice>) -> Reply<Response> {
    let place = choice.place.as_deref().map(typed::place).transpose().map_err(|why| anyhow!(why))?;
    let (name, inventory, title, query) = if choice.missing {
        let (name, packs) = site.packs(&tub).await?;
        let packs = choice.packs(packs)?;
        let title = format!("Missing from {}", if choice.pack.is_some() { &packs[0].1.set.set } else { "all sets" });
        (
            name,
            selling::missing(packs),
            title,
            format!("missing=true&{}", choice.pack.map(|pack| format!("pack={pack}&")).unwrap_or_default()),
        )
    } else {
        let (name, inventory) = site.inventory(&tub, place.clone()).await?;
        let query = place.as_ref().map(|place| format!("place={}&", id_of(place))).unwrap_or_default();
        (name, inventory, place.map_or("The whole tub".to_owned(), words::capital), query)
    };
    let catalog = &site.knowledge.catalog;
    if let Some(format) = choice.format {
        return Ok(download(&format!("{name} {title}"), format, format.export(catalog, &inventory, &name).text));
    }
    let of_bricklink =
        if choice.missing { (Format::Xml, "BrickLink wanted list") } else { (Format::Bsx, "BrickStore file") };
    let file = |(format, label): (Format, _)| {
        let mut export = format.export(catalog, &inventory, &name);
        let pieces_left_out = export.left_out.iter().map(|(_, pieces)| pieces).sum();
        export.left_out.sort_by_key(|(_, pieces)| std::cmp::Reverse(*pieces));
        export.left_out.truncate(MOST_LEFT_OUT_SHOWN);
        File { label, extension: format.extension(), pieces: export.pieces, pieces_left_out, left_out: export.left_out }
    };
    let files = [of_bricklink, (Format::Csv, "Rebrickable parts list")].map(file).into();
    let knows_bricklink = catalog.bricklink().knows_parts() && catalog.bricklink().knows_colors();
    Ok(render(&ExportPage { frame: site.frame_for(&tub).await, title, query, files, knows_bricklink })?.into_response())
}

fn download(title: &str, format: Format, text: String) -> Response {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let attachment =
        format!("attachment; filename=\"{}.{}\"", Vec::from_iter(words).join("-").to_lowercase(), format.extension());
    let kind = if format == Format::Csv { "text/csv; charset=utf-8" } else { "application/octet-stream" };
    ([(CONTENT_TYPE, kind.to_owned()), (CONTENT_DISPOSITION, attachment)], text).into_response()
}
