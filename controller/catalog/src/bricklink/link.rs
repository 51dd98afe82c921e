//! Joins a catalogue to what has been got from BrickLink.

use setsort_proto::IdSpace;

use super::{Downloads, added_sets, join::join};
use crate::{Catalog, TooMany};

/// Gives the catalogue BrickLink's ids, weights and sizes, and the sets that only the downloads have. Returns what the
/// user should know.
pub fn link(mut catalog: Catalog, downloads: &Downloads) -> Result<(Catalog, Vec<String>), TooMany> {
    catalog.earlier_fingerprint = None;
    catalog.contents.bricklink = join(&catalog, downloads);
    let mut notes = Vec::new();
    if !downloads.sets.is_empty() {
        catalog = added_sets::add(&catalog, downloads, &mut notes)?;
        catalog.contents.bricklink = join(&catalog, downloads);
    }
    measure_parts(&mut catalog, downloads);
    if !downloads.codes.is_empty() && catalog.contents.codes.is_empty() {
        notes.push("the catalogue has no elements table, so BrickLink's codes link only equal numbers".to_owned());
    }
    if !downloads.codes.is_empty() && downloads.colors.is_empty() {
        notes.push("BrickLink's colour numbers are unknown until its colors.txt is imported".to_owned());
    }
    Ok((catalog, notes))
}

/// A part takes the measures of the number that is written for it, and else those of any number that means it.
fn measure_parts(catalog: &mut Catalog, downloads: &Downloads) {
    let ids = &catalog.contents.bricklink;
    let mut numbered = Vec::new();
    for number in &downloads.numbers {
        numbered.extend(
            catalog.parts_meant(IdSpace::BrickLink, number).into_iter().map(|(part, _)| (part, number.clone())),
        );
    }
    numbered.extend(ids.of_part.iter().map(|&(part, number)| (part, ids.numbers[number as usize].clone())));
    for (part, number) in numbered {
        let part = &mut catalog.contents.parts[part.index()];
        part.grams = downloads.grams.get(&number).copied().or(part.grams);
        part.size = downloads.sizes.get(&number).copied().or(part.size);
    }
}
