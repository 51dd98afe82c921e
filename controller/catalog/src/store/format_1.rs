//! Format 1, as setsort 0.1.0 stored it. These types must never change.

use serde::Deserialize;

use crate::{ColorId, Element, Line, PartId, assemblies, bricklink, contents};

#[derive(Deserialize)]
struct Contents {
    colors: Vec<crate::Color>,
    categories: Vec<String>,
    themes: Vec<crate::Theme>,
    parts: Vec<Part>,
    elements: Vec<Element>,
    sets: Vec<Set>,
    codes: Vec<(u32, Element)>,
    pictures: Vec<(Element, String)>,
    bricklink: Ids,
}

#[derive(Deserialize)]
struct Part {
    number: String,
    name: String,
    category: Option<u16>,
    mould: PartId,
}

#[derive(Deserialize)]
struct Set {
    number: String,
    name: String,
    year: u16,
    theme: Option<u16>,
    bundle: bool,
    picture: String,
    from_bricklink: bool,
    lines: Vec<Line>,
}

/// Its numbers are in lower case, its links are to whole families of moulds, and `u32` is a position in `parts`.
#[derive(Deserialize)]
struct Ids {
    parts: Vec<(String, PartId, f32)>,
    colors: Vec<(i32, ColorId, f32)>,
    of_part: Vec<(PartId, u32)>,
    of_element: Vec<((PartId, ColorId), u32)>,
    of_color: Vec<(ColorId, i32)>,
}

/// Everything keeps its id.
pub(super) fn decode(body: &[u8]) -> Option<contents::Contents> {
    let Contents { colors, categories, themes, parts, elements, sets, mut codes, pictures, bricklink } =
        postcard::from_bytes(body).ok()?;
    let part =
        |Part { number, name, category, mould }| crate::Part { number, name, category, mould, grams: None, size: None };
    let set = |Set { number, name, year, theme, bundle, picture, from_bricklink, lines }| crate::Set {
        number,
        name,
        year,
        theme,
        bundle,
        picture,
        from_bricklink,
        lines,
        ..crate::Set::default()
    };
    codes.sort_unstable();
    let mut contents = contents::Contents {
        parts: parts.into_iter().map(part).collect(),
        sets: sets.into_iter().map(set).collect(),
        bricklink: migrate_ids(bricklink)?,
        colors,
        categories,
        themes,
        elements,
        codes,
        pictures,
        is_from_format_1: true,
        ..Default::default()
    };
    if contents.is_sound() {
        contents.assemblies = assemblies::find(&contents, &[]);
    }
    Some(contents)
}

fn migrate_ids(Ids { parts, colors, of_part, of_element, of_color }: Ids) -> Option<bricklink::Ids> {
    let mut ids = bricklink::Ids { colors, of_color, ..Default::default() };
    for (number, part, share) in parts {
        if ids.numbers.last() != Some(&number) {
            ids.numbers.push(number);
        }
        ids.parts.push((ids.numbers.len() as u32 - 1, part, share));
    }
    for (part, link) in of_part {
        ids.of_part.push((part, ids.parts.get(link as usize)?.0));
    }
    for ((part, color), link) in of_element {
        if let Some(&(_, their_color)) = ids.of_color.iter().find(|(ours, _)| *ours == color) {
            ids.of_element.push((Element { part, color }, (ids.parts.get(link as usize)?.0, their_color)));
        }
    }
    Some(ids)
}
