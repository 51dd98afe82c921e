//! Pieces that have been routed, and the form that corrects one.

use askama::Template;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use setsort_catalog::Catalog;
use setsort_proto::{Act, Answer, Phase, PieceFilter, PieceReason};

use super::{
    Shared,
    frame::Frame,
    places,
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
    can_be_corrected: bool,
    colors: Vec<&'a str>,
    /// The camera's other guesses.
    parts: Vec<&'a setsort_catalog::Part>,
}

pub async fn show(State(site): Shared, Path(number): Path<u32>) -> Reply {
    let (frame, catalog) = (site.frame("now").await, &site.knowledge.catalog);
    let Answer::Piece(reason, guesses, place) = site.look_up(&frame, Act::ExplainPiece(number)).await? else {
        return Err(site.odd_answer());
    };
    let parts = guesses.iter().filter_map(|number| Some(catalog.part(catalog.find_mould(number)?))).collect();
    let mut colors = Vec::from_iter(catalog.colors().iter().map(|color| &color.name[..]));
    colors.sort_unstable();
    let can_be_corrected = place.is_some() && frame.snapshot.status.phase != Phase::Finished;
    render(&Page { frame, piece: Routed::new(catalog, &reason), can_be_corrected, colors, parts })
}

#[derive(Deserialize)]
pub struct Kind {
    /// With neither, the pieces that have no name are meant.
    part: Option<String>,
    color: Option<i32>,
}

#[derive(Template)]
#[template(path = "pieces.html")]
struct List {
    frame: Frame,
    place: String,
    pieces: Vec<Routed>,
}

/// Those of one kind in a place.
pub async fn list(State(site): Shared, Path(place): Path<String>, Query(Kind { part, color }): Query<Kind>) -> Reply {
    let frame = site.frame("now").await;
    let place = places::find(&frame.snapshot, &place)?;
    let filter = part.zip(color).map_or(PieceFilter::Unnamed, |(part, color)| PieceFilter::Element { part, color });
    let Answer::Reasons(reasons) = site.look_up(&frame, Act::PiecesIn(place.clone(), filter)).await? else {
        return Err(site.odd_answer());
    };
    let pieces = reasons.iter().map(|reason| Routed::new(&site.knowledge.catalog, reason)).collect();
    render(&List { frame, place: place.to_string(), pieces })
}
