//! Lists of parts that are tables.

use std::path::Path;

use setsort_proto::IdSpace;

use super::{Kind, Lot, Lots, NO_COLOR_NUMBER};
use crate::table::{self, Cell, Column, OPTIONAL, TableError};

const BRICKLINK_NUMBERS: [&str; 3] = ["item_no", "item_id", "bl_item_no"];

/// The first column says what a row is about, and its heading says whose ids the table has.
const COLUMNS: [Column; 10] = [
    &["part", "part_num", "item_no", "item_id", "bl_item_no", "element_id", "part_id", "part_number"],
    &["quantity", "qty"],
    &["color_id", "bl_color_id", "color", "colour_id", "colour", "color_name", "colour_name", OPTIONAL],
    &["element_id", OPTIONAL],
    &["design_id", OPTIONAL],
    &["is_spare", "extra", OPTIONAL],
    &["type", "item_type", OPTIONAL],
    &["item_name", OPTIONAL],
    &["alternate", OPTIONAL],
    &["counterpart", OPTIONAL],
];

pub(super) fn read(path: &Path) -> Result<Lots, TableError> {
    let (mut lots, mut is_in_summary) = (Lots::default(), false);
    table::read(path, COLUMNS, |[id, quantity, color, code, design, spare, kind, name, alternate, counterpart]| {
        let words = id.text().trim_end_matches(':').to_ascii_lowercase();
        // Stud.io ends its list with a second table of totals.
        is_in_summary |= words == "total qty";
        // Alternates and counterparts are other ways to list pieces that have a row of their own.
        if is_in_summary || words == "total" || words == "sum" || is_set(alternate)? || is_set(counterpart)? {
            return Ok(());
        }
        let mut lot = Lot { color: NO_COLOR_NUMBER, is_spare: is_set(spare)?, ..Lot::default() };
        // Brickset's older lists call the element code PartID. Its colour names are LEGO's, which would mislead.
        if id.heading() == Some("element_id") || (id.heading() == Some("part_id") && design.heading().is_some()) {
            lot.code = if id.is_empty() { None } else { Some(id.integer()?) };
        } else if color.heading().is_none() && code.heading().is_none() {
            return Err("the header names neither a color nor an element_id".to_owned());
        } else {
            (lot.number, lot.code) = (id.text_id().to_owned(), code.integer().ok());
            if color.text().starts_with(|first: char| first.is_alphabetic() || "[(".contains(first)) {
                lot.color_name = Some(color.text().to_owned());
            } else if !color.is_empty() {
                lot.color = color.integer()?;
            }
        }
        if id.heading().is_some_and(|heading| BRICKLINK_NUMBERS.contains(&heading)) {
            (lots.ids, lot.kind) = (IdSpace::BrickLink, Kind::of(kind.text(), name.text()));
        }
        // A row that names nothing at all is a spreadsheet's total.
        if id.is_empty() && [code, color, design].iter().all(|cell| cell.is_empty()) {
            return Ok(());
        }
        lots.add(lot, if quantity.is_empty() { None } else { Some(quantity.integer()?) })
    })?;
    Ok(lots)
}

fn is_set(cell: Cell) -> Result<bool, String> {
    if cell.is_empty() { Ok(false) } else { cell.flag() }
}
