//! The four tables that say what each set and minifigure holds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    folder::{BadRow, Folder, read_referring},
    parts::Parts,
};
use crate::{
    CatalogBuilder, ColorId, Element, Entry, Figure, FigureId, Role,
    table::{self, Cell, OPTIONAL, TableError},
};

const FIGURE_PREFIX: &str = "fig-";

#[derive(Default)]
pub(super) struct Inventory {
    pub version: u16,
    pub entries: Vec<Entry>,
    pub figures: Vec<(FigureId, u16)>,
    pub bundle: bool,
    /// The number of its pieces that were left out.
    pub unsortable: u64,
}

#[derive(Default)]
pub(super) struct Inventories {
    by_id: FxHashMap<u32, Inventory>,
    /// For each set or figure, by its number in lower case, the versions and ids of its inventories, in order.
    by_owner: FxHashMap<String, Vec<(u16, u32)>>,
    pub notes: Vec<String>,
}

impl Inventories {
    pub fn read(folder: &Folder, parts: &mut Parts, builder: &mut CatalogBuilder) -> Result<Self, TableError> {
        let mut all = Self::default();
        all.read_owners(folder)?;
        all.read_parts(folder, parts, builder)?;
        // Older downloads list a figure's parts with its set's. Newer ones would lose them without this table.
        if all.by_owner.keys().any(|owner| owner.starts_with(FIGURE_PREFIX)) {
            all.read_figures(folder, builder)?;
        }
        all.read_bundles(folder)?;
        Ok(all)
    }

    /// Takes out a set's inventories, the first version first.
    pub fn take(&mut self, set: &str) -> Vec<Inventory> {
        let mut versions = self.by_owner.remove(&set.to_ascii_lowercase()).unwrap_or_default();
        versions.dedup_by_key(|(version, _)| *version);
        versions.into_iter().filter_map(|(_, id)| self.by_id.remove(&id)).collect()
    }

    /// The sets whose inventories have not been taken.
    pub fn sets_left(&self) -> impl Iterator<Item = &String> + Clone {
        self.by_owner.keys().filter(|owner| !owner.starts_with(FIGURE_PREFIX))
    }

    fn read_owners(&mut self, folder: &Folder) -> Result<(), TableError> {
        table::read(&folder.required("inventories")?, [&["id"], &["version"], &["set_num"]], |[id, version, owner]| {
            let this = (version.integer()?, id.integer()?);
            if self.by_id.insert(this.1, Inventory { version: this.0, ..Inventory::default() }).is_some() {
                return Err(id.is_not("unique"));
            }
            let versions = self.by_owner.entry(owner.id()?.to_ascii_lowercase()).or_default();
            versions.insert(versions.partition_point(|other| *other < this), this);
            Ok(())
        })
    }

    fn inventory(&mut self, id: Cell) -> Result<&mut Inventory, BadRow> {
        self.by_id.get_mut(&id.integer()?).ok_or_else(|| BadRow::Orphan(id.is_not("in the inventories table")))
    }

    fn read_parts(
        &mut self,
        folder: &Folder,
        parts: &mut Parts,
        builder: &mut CatalogBuilder,
    ) -> Result<(), TableError> {
        let columns: [table::Column; 6] =
            [&["inventory_id"], &["part_num"], &["color_id"], &["quantity"], &["is_spare"], &["img_url", OPTIONAL]];
        let (file, mut pictured) = (folder.required("inventory_parts")?, FxHashSet::default());
        let note = read_referring(&file, columns, |[inventory, part, color, quantity, spare, picture]| {
            let (color, quantity) = (ColorId(color.integer()?), u32::from(quantity.integer::<u16>()?));
            let role = if spare.flag()? { Role::Spare } else { Role::Needed };
            let inventory = self.inventory(inventory)?;
            let Some(part) = parts.find_or_add(part.id()?, builder) else {
                inventory.unsortable += u64::from(quantity);
                return Ok(());
            };
            if !picture.is_empty() && pictured.insert((part, color)) {
                builder.add_picture(Element { part, color }, picture.text());
            }
            inventory.entries.push(Entry { part, color, quantity, role });
            Ok(())
        })?;
        self.notes.extend(note);
        Ok(())
    }

    fn read_figures(&mut self, folder: &Folder, builder: &mut CatalogBuilder) -> Result<(), TableError> {
        let (file, mut described) = (folder.required("inventory_minifigs")?, describe_figures(folder)?);
        let mut ids = FxHashMap::default();
        let note =
            read_referring(&file, [&["inventory_id"], &["fig_num"], &["quantity"]], |[inventory, figure, copies]| {
                let (number, copies) = (figure.id()?.to_ascii_lowercase(), copies.integer::<u16>()?);
                // Some figures have no inventory yet.
                let own = self.by_owner.get(&number).map(|versions| self.by_id[&versions[0].1].entries.clone());
                let (own, home) = (own.unwrap_or_default(), self.inventory(inventory)?);
                if home.entries.len() + own.len() > usize::from(u16::MAX) {
                    return Err(format!("this makes an inventory of more than {} lines", u16::MAX).into());
                }
                let id = *ids.entry(number.clone()).or_insert_with(|| {
                    let figure = described.remove(&number).unwrap_or_default();
                    builder.add_figure(Figure { number, parts: Entry::needed(&own), ..figure })
                });
                home.figures.push((id, copies));
                home.entries.extend(own.into_iter().map(|entry| entry.in_figures(copies.into())));
                Ok(())
            })?;
        self.notes.extend(note);
        if ids.is_empty() {
            return Err(TableError::new(&file, None, "the table is empty, so sets would lack their minifigures"));
        }
        Ok(())
    }

    fn read_bundles(&mut self, folder: &Folder) -> Result<(), TableError> {
        let Some(file) = folder.optional("inventory_sets") else { return Ok(()) };
        let note = read_referring(&file, [&["inventory_id"], &["set_num"]], |[inventory, _]| {
            self.inventory(inventory)?.bundle = true;
            Ok(())
        })?;
        self.notes.extend(note);
        Ok(())
    }
}

/// The figures' names and pictures, by number in lower case.
fn describe_figures(folder: &Folder) -> Result<FxHashMap<String, Figure>, TableError> {
    let mut figures = FxHashMap::default();
    if let Some(file) = folder.optional("minifigs") {
        table::read(&file, [&["fig_num"], &["name"], &["img_url", OPTIONAL]], |[number, name, picture]| {
            let figure =
                Figure { name: name.text().to_owned(), picture: picture.text().to_owned(), ..Figure::default() };
            figures.insert(number.id()?.to_ascii_lowercase(), figure);
            Ok(())
        })?;
    }
    Ok(figures)
}
