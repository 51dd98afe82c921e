//! The files to download.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use setsort_catalog::export::Format;

use super::{
    Shared,
    frame::Frame,
    places::id_of,
    reply::{Failure, Reply, render},
    tubs::Choice,
};
use crate::{selling, typed, words};

const MOST_LEFT_OUT_SHOWN: usize = 500;

pub async fn history(State(site): Shared) -> Reply<Response> {
    let entries = site.in_history(|history| history.entries(u32::MAX, u32::MAX)).await?;
    Ok(download("history", Format::Csv, selling::history_csv(&entries)))
}

#[derive(Template)]
#[template(path = "export.html")]
struct ExportPage {
    frame: Frame,
    tub: u32,
    name: String,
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
pub async fn show(State(site): Shared, Path(tub): Path<String>, Query(choice): Query<Choice>) -> Reply<Response> {
    let place = choice.place.as_deref().map(typed::place).transpose().map_err(Failure::not_found)?;
    let tub = site.subject(&tub).await?;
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
        let query = place
            .as_ref()
            .map(|place| {
                format!("place={}&", askama::filters::urlencode_strict(id_of(place)).expect("text can be encoded").0)
            })
            .unwrap_or_default();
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
    Ok(render(&ExportPage { frame: tub.frame, tub: tub.number, name, title, query, files, knows_bricklink })?
        .into_response())
}

fn download(title: &str, format: Format, text: String) -> Response {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let attachment =
        format!("attachment; filename=\"{}.{}\"", Vec::from_iter(words).join("-").to_lowercase(), format.extension());
    let kind = if format == Format::Csv { "text/csv; charset=utf-8" } else { "application/octet-stream" };
    ([(CONTENT_TYPE, kind.to_owned()), (CONTENT_DISPOSITION, attachment)], text).into_response()
}
