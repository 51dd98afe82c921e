//! Packing sheets and exports, for the page and the terminal alike.

use anyhow::{Context, Result};
use askama::Template;
use setsort_catalog::{Catalog, table::to_csv};
use setsort_proto::{Inventory, Lot, Pack};

use crate::{
    ledger::Entry,
    shown::{STYLE, Shown, picture},
    words,
};

/// A pack's sheet, ready to print.
pub struct Sheet {
    /// Counts the tub's packs from 1.
    pub number: usize,
    pub pack: Pack,
    pub year: u16,
    pub picture: Option<String>,
    pub completeness: String,
    /// Each under its heading. None is empty.
    pub lists: Vec<(&'static str, Vec<Shown>)>,
    pub notes: Vec<String>,
}

#[derive(Template)]
#[template(path = "sheets_file.html")]
struct Sheets<'a> {
    tub: &'a str,
    sheets: &'a [Sheet],
    style: &'static str,
}

impl Sheet {
    pub fn new(catalog: &Catalog, number: usize, pack: Pack) -> Self {
        let (set, sheet) = (catalog.find_set(&pack.set.set).map(|set| catalog.set(set)), &pack.sheet);
        let lists = [
            ("Take out", &sheet.strays),
            ("Check by eye", &sheet.to_check),
            ("Add by hand", &sheet.add_by_hand),
            ("Missing", &sheet.missing),
        ];
        let shown = |lots: &[Lot]| lots.iter().map(|lot| Shown::of_lot(catalog, lot)).collect();
        let notes = [
            (sheet.unnamed > 0).then(|| {
                format!(
                    "Also look for {} that no set has, or that the camera could not name.",
                    words::count(sheet.unnamed, "stray")
                )
            }),
            sheet.may_hold_unlisted.then(|| "A piece in doubt may have fallen among these.".to_owned()),
            (!sheet.to_check.is_empty()).then(|| "The pieces to check count as there.".to_owned()),
            (!sheet.add_by_hand.is_empty())
                .then(|| "The pieces to add by hand are too large for the rig, and count as there.".to_owned()),
            Some("Stickers, instructions and spare pieces are not counted.".to_owned()),
        ];
        Self {
            number,
            year: set.map_or(0, |set| set.year),
            picture: set.and_then(|set| picture(&set.picture)),
            completeness: words::completeness(sheet),
            lists: lists
                .into_iter()
                .filter(|(_, lots)| !lots.is_empty())
                .map(|(heading, lots)| (heading, shown(lots)))
                .collect(),
            notes: notes.into_iter().flatten().collect(),
            pack,
        }
    }
}

/// As a file that stands alone.
pub fn sheets_html(tub: &str, sheets: &[Sheet]) -> Result<String> {
    Ok(Sheets { tub, sheets, style: STYLE }.render()?)
}

/// With their numbers: all of them, or those that `which` names by a pack's number or a set's.
pub fn choose(packs: Vec<Pack>, which: Option<&str>) -> Result<Vec<(usize, Pack)>> {
    let is_meant = |(number, pack): &(usize, Pack)| {
        which.is_none_or(|which| {
            which == format!("#{number}")
                || [which.to_owned(), format!("{which}-1")].iter().any(|set| set.eq_ignore_ascii_case(&pack.set.set))
        })
    };
    let chosen = Vec::from_iter((1..).zip(packs).filter(is_meant));
    Some(chosen).filter(|chosen| !chosen.is_empty()).with_context(|| match which {
        Some(which) => format!("no set {which} has been packed from this tub"),
        None => "no set has been packed from this tub".to_owned(),
    })
}

pub fn missing(packs: Vec<(usize, Pack)>) -> Inventory {
    Inventory { lots: packs.into_iter().flat_map(|(_, pack)| pack.sheet.missing).collect(), unnamed: Vec::new() }
}

pub fn history_csv(entries: &[Entry]) -> String {
    let row = |Entry { number, finished, summary }: &Entry| {
        [
            number.to_string(),
            summary.name.clone(),
            finished.clone(),
            summary.cost.map(|cost| format!("{cost:.2}")).unwrap_or_default(),
            format!("{:.2}", summary.gain()),
            format!("{:.3}", summary.hours),
            summary.pieces.to_string(),
            summary.feeds.to_string(),
            words::errors(summary),
            words::list(summary.sets.iter().map(|set| format!("{} ({})", set.name, set.set))),
        ]
    };
    to_csv(
        ["tub", "name", "finished", "cost", "gain", "hours", "pieces", "feeds", "errors", "sets"],
        entries.iter().map(row),
    )
}
