//! A piece that has been routed, and the form that corrects it.

use anyhow::Context;
use askama::Template;
use axum::extract::{Path, State};
use setsort_catalog::Catalog;
use setsort_proto::PieceReason;

use super::{
    Shared,
    frame::Frame,
    reply::{Reply, render},
};
use crate::{shown::Shown, words};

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
    /// The camera's other guesses.
    parts: Vec<&'a setsort_catalog::Part>,
}

pub async fn show(State(site): Shared, Path(number): Path<u32>) -> Reply {
    let reason = site.ask(move |controller, _| controller.workflow()?.tub().explain_piece(number as usize)).await?;
    let catalog = &site.knowledge.catalog;
    let piece = Routed::new(catalog, &reason.with_context(|| format!("this tub has had no piece {number}"))?);
    let guesses = site.ask(move |controller, _| Some(controller.workflow()?.guesses_at(number))).await?;
    let parts = guesses.into_iter().flatten().map(|part| catalog.part(part)).collect();
    let mut colors = Vec::from_iter(catalog.colors().iter().map(|color| &color.name[..]));
    colors.sort_unstable();
    render(&Page { frame: site.frame("now").await, piece, colors, parts })
}
