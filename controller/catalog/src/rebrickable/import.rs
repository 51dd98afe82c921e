//! Reads the tables into a catalogue.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::{
    Catalog, CatalogBuilder, Color, ColorId, Element, Entry, PartId, Role, Set, Theme,
    table::{self, Cell, OPTIONAL, TableError},
};

/// Categories of things that no sorter handles. The id still matches if one is renamed.
const NOT_SORTABLE: [(u16, &str); 2] = [(58, "Stickers"), (17, "Non-LEGO")];
/// Sets with this many pieces are checked against the count that the sets table states. A few are off at the source.
const CHECKED_FROM: u64 = 50;
const MOST_MISCOUNTED_ONE_IN: usize = 30;
const FIGURE_PREFIX: &str = "fig-";

#[derive(Debug)]
pub struct Import {
    pub catalog: Catalog,
    /// What the user should know about these tables.
    pub notes: Vec<String>,
}

/// Whether these are the files of a folder of Rebrickable's tables.
pub fn holds_tables(files: &[PathBuf]) -> bool {
    let importer = Importer { files: files.to_vec(), ..Importer::default() };
    ["sets", "inventories", "inventory_parts"].into_iter().any(|table| importer.optional(table).is_some())
}

pub fn import(folder: &Path) -> Result<Import, TableError> {
    let files = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let files = files.map_err(|error| TableError::new(folder, None, error))?;
    let mut importer = Importer { folder: folder.to_owned(), files, ..Importer::default() };
    importer.read_colors()?;
    importer.read_parts()?;
    importer.read_moulds()?;
    importer.read_inventories()?;
    importer.read_inventory_parts()?;
    importer.read_figures()?;
    importer.read_bundles()?;
    importer.read_sets()?;
    importer.read_codes()?;
    let catalog = importer.builder.build().map_err(|error| TableError::new(folder, None, error))?;
    if catalog.elements().is_empty() {
        return Err(TableError::new(folder, None, "these tables hold no set with any pieces"));
    }
    Ok(Import { catalog, notes: importer.notes })
}

#[derive(Default)]
struct Importer {
    folder: PathBuf,
    files: Vec<PathBuf>,
    builder: CatalogBuilder,
    notes: Vec<String>,
    /// `None` for a part that is not sortable.
    parts: FxHashMap<String, Option<PartId>>,
    inventories: FxHashMap<u32, Inventory>,
    /// For each set or figure, the version and id of its first inventory.
    first_inventory: FxHashMap<String, (u32, u32)>,
    lists_figures: bool,
}

#[derive(Default)]
struct Inventory {
    entries: Vec<Entry>,
    bundle: bool,
    /// The number of its pieces that were left out.
    unsortable: u64,
}

impl Importer {
    /// The table's file. If it is there both plain and gzipped, the plain one is what the user may have edited.
    fn optional(&self, table: &str) -> Option<PathBuf> {
        let named = |name: String| {
            self.files.iter().find(|file| file.file_name().is_some_and(|f| f.eq_ignore_ascii_case(&name)))
        };
        named(format!("{table}.csv")).or(named(format!("{table}.csv.gz"))).cloned()
    }

    fn required(&self, table: &str) -> Result<PathBuf, TableError> {
        let missing = || TableError::new(&self.folder, None, format!("there is no {table}.csv or {table}.csv.gz here"));
        self.optional(table).ok_or_else(missing)
    }

    fn read_colors(&mut self) -> Result<(), TableError> {
        table::read(
            &self.required("colors")?,
            [&["id"], &["name"], &["rgb"], &["is_trans"]],
            |[id, name, rgb, clear]| {
                let hex = u32::from_str_radix(rgb.id()?.trim_start_matches('#'), 16)
                    .map_err(|_| rgb.is_not("hexadecimal"))?;
                let [_, rgb @ ..] = hex.to_be_bytes();
                let (id, name, transparent) = (ColorId(id.integer()?), name.text()?.to_owned(), clear.flag()?);
                self.builder.add_color(Color { id, name, rgb, transparent });
                Ok(())
            },
        )
    }

    fn read_parts(&mut self) -> Result<(), TableError> {
        let mut categories = FxHashMap::default();
        table::read(&self.required("part_categories")?, [&["id"], &["name"]], |[id, name]| {
            let (id, name) = (id.integer::<u16>()?, name.text()?);
            let sortable = !NOT_SORTABLE.iter().any(|skipped| skipped.0 == id || skipped.1.eq_ignore_ascii_case(name));
            categories.insert(id, (self.builder.add_category(name), sortable));
            Ok(())
        })?;
        table::read(
            &self.required("parts")?,
            [&["part_num"], &["name"], &["part_cat_id"]],
            |[number, name, category]| {
                let category =
                    categories.get(&category.integer()?).ok_or_else(|| category.is_not("in part_categories"))?;
                let (number, name) = (number.id()?, name.text()?);
                let part = category.1.then(|| self.builder.add_part(number, name, Some(category.0)));
                self.parts.insert(number.to_ascii_lowercase(), part);
                Ok(())
            },
        )
    }

    fn read_moulds(&mut self) -> Result<(), TableError> {
        let Some(file) = self.optional("part_relationships") else {
            self.notes.push("there is no part_relationships table, so mould variants count as different parts".into());
            return Ok(());
        };
        // A chain of variants may pass through a part that the parts table lacks.
        table::read(&file, [&["rel_type"], &["child_part_num"], &["parent_part_num"]], |[kind, child, parent]| {
            if kind.id()?.eq_ignore_ascii_case("M")
                && let (Some(child), Some(parent)) = (self.part(child)?, self.part(parent)?)
            {
                self.builder.join_moulds(child, parent);
            }
            Ok(())
        })
    }

    /// A part that the parts table lacks is kept without a name: its set still needs it.
    fn part(&mut self, number: Cell) -> Result<Option<PartId>, String> {
        let number = number.id()?;
        if let Some(&known) = self.parts.get(number) {
            return Ok(known);
        }
        let nameless = || Some(self.builder.add_part(number, "", None));
        Ok(*self.parts.entry(number.to_ascii_lowercase()).or_insert_with(nameless))
    }

    fn read_inventories(&mut self) -> Result<(), TableError> {
        table::read(&self.required("inventories")?, [&["id"], &["version"], &["set_num"]], |[id, version, owner]| {
            let (this, owner) = ((version.integer()?, id.integer()?), owner.id()?.to_ascii_lowercase());
            if self.inventories.insert(this.1, Inventory::default()).is_some() {
                return Err(id.is_not("unique"));
            }
            self.lists_figures |= owner.starts_with(FIGURE_PREFIX);
            let first = self.first_inventory.entry(owner).or_insert(this);
            *first = this.min(*first);
            Ok(())
        })
    }

    fn inventory(&mut self, id: Cell) -> Result<&mut Inventory, String> {
        self.inventories.get_mut(&id.integer()?).ok_or_else(|| id.is_not("in the inventories table"))
    }

    fn read_inventory_parts(&mut self) -> Result<(), TableError> {
        let columns: [table::Column; 6] =
            [&["inventory_id"], &["part_num"], &["color_id"], &["quantity"], &["is_spare"], &["img_url", OPTIONAL]];
        let mut pictured = rustc_hash::FxHashSet::default();
        table::read(
            &self.required("inventory_parts")?,
            columns,
            |[inventory, part, color, quantity, spare, picture]| {
                let (color, quantity) = (ColorId(color.integer()?), u32::from(quantity.integer::<u16>()?));
                let role = if spare.flag()? { Role::Spare } else { Role::Needed };
                let entry = self.part(part)?.map(|part| Entry { part, color, quantity, role });
                if let Some(Entry { part, .. }) =
                    entry.filter(|entry| !picture.is_empty() && pictured.insert((entry.part, color)))
                {
                    self.builder.add_picture(Element { part, color }, picture.text()?);
                }
                let inventory = self.inventory(inventory)?;
                inventory.unsortable += if entry.is_none() { u64::from(quantity) } else { 0 };
                inventory.entries.extend(entry);
                Ok(())
            },
        )
    }

    fn read_figures(&mut self) -> Result<(), TableError> {
        // Older downloads list a figure's parts with its set's. Newer ones would lose them without this table.
        let file = if self.lists_figures { self.required("inventory_minifigs")? } else { return Ok(()) };
        let mut rows = 0;
        table::read(&file, [&["inventory_id"], &["fig_num"], &["quantity"]], |[inventory, figure, copies]| {
            rows += 1;
            let copies = u32::from(copies.integer::<u16>()?);
            let own = self.first_inventory.get(&figure.id()?.to_ascii_lowercase()).map(|(_, id)| &self.inventories[id]);
            let taken_apart = |entry: &Entry| Entry {
                quantity: entry.quantity.saturating_mul(copies),
                role: if entry.role == Role::Spare { Role::Spare } else { Role::InFigure },
                ..*entry
            };
            let entries: Vec<_> = own.iter().flat_map(|own| &own.entries).map(taken_apart).collect();
            let home = self.inventory(inventory)?;
            if home.entries.len() + entries.len() > usize::from(u16::MAX) {
                return Err(format!("this makes an inventory of more than {} lines", u16::MAX));
            }
            home.entries.extend(entries);
            Ok(())
        })?;
        if rows == 0 {
            Err(TableError::new(&file, None, "the table is empty, so sets would lack their minifigures"))
        } else {
            Ok(())
        }
    }

    fn read_bundles(&mut self) -> Result<(), TableError> {
        let Some(file) = self.optional("inventory_sets") else { return Ok(()) };
        table::read(&file, [&["inventory_id"], &["set_num"]], |[inventory, _]| {
            self.inventory(inventory)?.bundle = true;
            Ok(())
        })
    }

    fn read_codes(&mut self) -> Result<(), TableError> {
        let Some(file) = self.optional("elements") else { return Ok(()) };
        table::read(&file, [&["element_id"], &["part_num"], &["color_id"]], |[code, part, color]| {
            let (part, color) =
                (self.parts.get(&part.id()?.to_ascii_lowercase()).copied().flatten(), ColorId(color.integer()?));
            // A few codes are no numbers.
            if let Some((code, part)) = code.integer().ok().zip(part) {
                self.builder.add_code(code, Element { part, color });
            }
            Ok(())
        })
    }

    fn read_themes(&mut self) -> Result<FxHashMap<u16, u16>, TableError> {
        let mut rows = Vec::new();
        if let Some(file) = self.optional("themes") {
            table::read(&file, [&["id"], &["name"], &["parent_id"]], |[id, name, parent]| {
                let parent = if parent.is_empty() { None } else { Some(parent.integer::<u16>()?) };
                rows.push((id.integer::<u16>()?, name.text()?.to_owned(), parent));
                Ok(())
            })?;
        }
        let positions: FxHashMap<_, _> = rows.iter().map(|row| row.0).zip(0..=u16::MAX).collect();
        for (_, name, parent) in rows {
            self.builder.add_theme(Theme { name, parent: parent.and_then(|id| positions.get(&id).copied()) });
        }
        Ok(positions)
    }

    fn read_sets(&mut self) -> Result<(), TableError> {
        let themes = self.read_themes()?;
        let (mut listed, mut checked, mut miscounted) = (rustc_hash::FxHashSet::default(), 0, Vec::new());
        let columns: [table::Column; 6] =
            [&["set_num"], &["name"], &["year"], &["theme_id"], &["num_parts"], &["img_url", OPTIONAL]];
        let file = self.required("sets")?;
        table::read(&file, columns, |[number, name, year, theme, stated, picture]| {
            let key = number.id()?.to_ascii_lowercase();
            let inventory = self.first_inventory.remove(&key).and_then(|(_, id)| self.inventories.remove(&id));
            if !listed.insert(key) {
                return Err(number.is_not("unique"));
            }
            let Inventory { entries, bundle, unsortable } = inventory.unwrap_or_default();
            let needs = entries.iter().filter(|entry| entry.role != Role::Spare).map(|entry| u64::from(entry.quantity));
            let (counted, stated) = (needs.sum::<u64>() + unsortable, stated.integer::<i64>()?.max(0) as u64);
            if stated >= CHECKED_FROM && !bundle {
                checked += 1;
                if counted < stated / 2 || counted > stated + stated / 2 {
                    miscounted.push((
                        number.line(),
                        format!("set {} should have {stated} pieces, and its inventory has {counted}", number.id()?),
                    ));
                }
            }
            let (year, theme) = (year.integer()?, themes.get(&theme.integer()?).copied());
            let set = Set {
                number: number.id()?.to_owned(),
                name: name.text()?.to_owned(),
                year,
                theme,
                bundle,
                picture: picture.text()?.to_owned(),
                ..Set::default()
            };
            self.builder.add_set(set, entries);
            Ok(())
        })?;

        // A table that was cut short or pasted twice has no bad row, but then the sets do not add up.
        let unlisted = self.first_inventory.keys().filter(|owner| !owner.starts_with(FIGURE_PREFIX));
        if let Some(example) = unlisted.clone().min() {
            self.notes.push(format!(
                "sets with an inventory but no row in the sets table: {}, such as {example}",
                unlisted.count()
            ));
        }
        let Some((line, example)) = miscounted.first() else { return Ok(()) };
        let cause = format!("{example}; {} of {checked} sets do not add up", miscounted.len());
        if miscounted.len() > 3 && miscounted.len() > checked / MOST_MISCOUNTED_ONE_IN {
            return Err(TableError::new(
                &file,
                Some(*line),
                format!("{cause}, so a table is incomplete or has rows twice"),
            ));
        }
        self.notes.push(cause);
        Ok(())
    }
}
