//! A piece as the page shows it, and the form that corrects one.

use anyhow::Context;
use askama::Template;
use axum::extract::{Path, State};
use setsort_catalog::Catalog;
use setsort_proto::{Lot, NamedElement, PieceReason};

use super::{
    Shared,
    frame::{Frame, Reply, render},
};
use crate::words;

pub struct Shown {
    pub name: String,
    pub part: String,
    pub color: String,
    /// As `#rrggbb`.
    pub rgb: String,
    pub picture: Option<String>,
    pub quantity: u32,
}

/// A catalogue may hold any text, and only an address on the web is a picture.
pub fn picture(address: &str) -> Option<String> {
    (address.starts_with("https://") || address.starts_with("http://")).then(|| address.to_owned())
}

impl Shown {
    fn new(catalog: &Catalog, part: &str, color: i32, quantity: u32) -> Self {
        let (element, color) = (catalog.element_of(part, color), catalog.color(setsort_catalog::ColorId(color)));
        let [red, green, blue] = color.map_or([200; 3], |color| color.rgb);
        Self {
            name: element.map_or("Not in the catalogue".to_owned(), |element| catalog.name_of(element)),
            part: part.to_owned(),
            color: color.map(|color| color.name.clone()).unwrap_or_default(),
            rgb: format!("#{red:02x}{green:02x}{blue:02x}"),
            picture: element.and_then(|element| picture(catalog.picture(element)?)),
            quantity,
        }
    }

    pub fn of_lot(catalog: &Catalog, lot: &Lot) -> Self {
        Self::new(catalog, &lot.part, lot.color, lot.quantity)
    }

    pub fn of_element(catalog: &Catalog, element: &NamedElement) -> Self {
        Self::new(catalog, &element.part, element.color, 1)
    }
}

/// A piece that has been routed.
pub struct Routed {
    pub number: u32,
    pub shown: Shown,
    pub bucket: u16,
    /// Only if it is not all but sure.
    pub sure: Option<String>,
    pub reason: String,
}

impl Routed {
    pub fn new(catalog: &Catalog, PieceReason { piece, bucket, taken_for, probability, reason }: &PieceReason) -> Self {
        let unread = || Shown { name: "Not read".to_owned(), ..Shown::new(catalog, "", i32::MIN, 1) };
        Self {
            number: *piece,
            shown: taken_for.as_ref().map_or_else(unread, |element| Shown::of_element(catalog, element)),
            bucket: bucket.0,
            sure: (taken_for.is_some() && *probability < 0.95).then(|| words::percent(*probability)),
            reason: words::capital(reason),
        }
    }
}

#[derive(Template)]
#[template(path = "piece.html")]
struct Page<'a> {
    frame: Frame,
    piece: Routed,
    colors: Vec<&'a str>,
}

pub(super) async fn show(State(site): Shared, Path(number): Path<u32>) -> Reply {
    let reason = site.ask(move |controller, _| controller.workflow()?.tub().explain_piece(number as usize)).await?;
    let catalog = &site.knowledge.catalog;
    let piece = Routed::new(catalog, &reason.with_context(|| format!("this tub has had no piece {number}"))?);
    let mut colors = Vec::from_iter(catalog.colors().iter().map(|color| &color.name[..]));
    colors.sort_unstable();
    render(&Page { frame: site.frame("now").await, piece, colors })
}
