//! Reads the tables into a catalogue.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    folder::Folder,
    inventories::{Inventories, Inventory},
    parts::Parts,
};
use crate::{
    Catalog, CatalogBuilder, Color, ColorId, Role, Set, Theme,
    table::{self, OPTIONAL, TableError},
};

/// Sets with this many pieces are checked against the count that the sets table states. A few are off at the source.
const CHECKED_FROM: u64 = 50;
const MOST_MISCOUNTED_ONE_IN: usize = 30;

#[derive(Debug)]
pub struct Import {
    pub catalog: Catalog,
    /// What the user should know about these tables.
    pub notes: Vec<String>,
}

pub fn import(path: &Path) -> Result<Import, TableError> {
    let (folder, mut builder) = (Folder::open(path)?, CatalogBuilder::default());
    read_colors(&folder, &mut builder)?;
    let mut parts = Parts::read(&folder, &mut builder)?;
    let mut inventories = Inventories::read(&folder, &mut parts, &mut builder)?;
    let miscount = read_sets(&folder, &mut inventories, &mut builder)?;
    parts.read_codes(&folder, &mut builder)?;
    let catalog = builder.build().map_err(|error| TableError::new(path, None, error))?;
    if catalog.elements().is_empty() {
        return Err(TableError::new(path, None, "these tables hold no set with any pieces"));
    }
    let unlisted = inventories.sets_left().min().map(|example| {
        let sets = inventories.sets_left().count();
        format!("sets with an inventory but no row in the sets table: {sets}, such as {example}")
    });
    Ok(Import {
        catalog,
        notes: parts.notes.into_iter().chain(inventories.notes).chain(unlisted).chain(miscount).collect(),
    })
}

fn read_colors(folder: &Folder, builder: &mut CatalogBuilder) -> Result<(), TableError> {
    table::read(&folder.required("colors")?, [&["id"], &["name"], &["rgb"], &["is_trans"]], |[id, name, rgb, clear]| {
        let hex = u32::from_str_radix(rgb.id()?.trim_start_matches('#'), 16).map_err(|_| rgb.is_not("hexadecimal"))?;
        let [_, rgb @ ..] = hex.to_be_bytes();
        builder.add_color(Color {
            id: ColorId(id.integer()?),
            name: name.text().to_owned(),
            rgb,
            transparent: clear.flag()?,
        });
        Ok(())
    })
}

/// Returns each theme's position, by its id.
fn read_themes(folder: &Folder, builder: &mut CatalogBuilder) -> Result<FxHashMap<u16, u16>, TableError> {
    let mut rows = Vec::new();
    if let Some(file) = folder.optional("themes") {
        table::read(&file, [&["id"], &["name"], &["parent_id"]], |[id, name, parent]| {
            let parent = if parent.is_empty() { None } else { Some(parent.integer::<u16>()?) };
            rows.push((id.integer::<u16>()?, name.text().to_owned(), parent));
            Ok(())
        })?;
    }
    let positions: FxHashMap<_, _> = rows.iter().map(|row| row.0).zip(0..=u16::MAX).collect();
    for (_, name, parent) in rows {
        builder.add_theme(Theme { name, parent: parent.and_then(|id| positions.get(&id).copied()) });
    }
    Ok(positions)
}

/// Returns a note if a few sets do not add up.
fn read_sets(
    folder: &Folder,
    inventories: &mut Inventories,
    builder: &mut CatalogBuilder,
) -> Result<Option<String>, TableError> {
    let (file, themes) = (folder.required("sets")?, read_themes(folder, builder)?);
    let (mut listed, mut checked, mut miscounted) = (FxHashSet::default(), 0, Vec::new());
    let columns: [table::Column; 6] =
        [&["set_num"], &["name"], &["year"], &["theme_id"], &["num_parts"], &["img_url", OPTIONAL]];
    table::read(&file, columns, |[number, name, year, theme, stated, picture]| {
        if !listed.insert(number.id()?.to_ascii_lowercase()) {
            return Err(number.is_not("unique"));
        }
        let set = Set {
            number: number.id()?.to_owned(),
            name: name.text().to_owned(),
            year: year.integer()?,
            theme: themes.get(&theme.integer()?).copied(),
            picture: picture.text().to_owned(),
            ..Set::default()
        };
        let mut versions = inventories.take(&set.number);
        // An inventory that has only been begun, perhaps with its figures, would pass for the whole set.
        let has_parts = |version: &Inventory| version.entries.iter().any(|entry| entry.role == Role::Needed);
        let any_has_parts = versions.iter().any(has_parts);
        versions.retain(|version| version.bundle || has_parts(version) || (!any_has_parts && pieces(version) > 0));
        if versions.is_empty() {
            versions.push(Inventory::default());
        }
        let stated = stated.integer::<i64>()?.max(0) as u64;
        if stated >= CHECKED_FROM && !versions[0].bundle {
            checked += 1;
            if !versions.iter().any(|version| (stated / 2..=stated + stated / 2).contains(&pieces(version))) {
                let has = pieces(&versions[0]);
                let cause = format!("set {} should have {stated} pieces, and its inventory has {has}", set.number);
                miscounted.push((number.line(), cause));
            }
        }
        for Inventory { version, entries, figures, bundle, .. } in versions {
            builder.add_set(Set { version, figures, bundle, ..set.clone() }, entries);
        }
        Ok(())
    })?;

    // A table that was cut short or pasted twice has no bad row, but then the sets do not add up.
    let Some((line, example)) = miscounted.first() else { return Ok(None) };
    let cause = format!("{example}; {} of {checked} sets do not add up", miscounted.len());
    if miscounted.len() > 3 && miscounted.len() > checked / MOST_MISCOUNTED_ONE_IN {
        return Err(TableError::new(
            &file,
            Some(*line),
            format!("{cause}, so a table is incomplete or has rows twice"),
        ));
    }
    Ok(Some(cause))
}

/// As the sets table counts them.
fn pieces(inventory: &Inventory) -> u64 {
    let needs = inventory.entries.iter().filter(|entry| entry.role != Role::Spare);
    needs.map(|entry| u64::from(entry.quantity)).sum::<u64>() + inventory.unsortable
}
