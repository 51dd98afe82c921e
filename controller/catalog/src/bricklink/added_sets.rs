//! Sets whose inventories come from BrickLink.

use std::collections::{BTreeMap, BTreeSet};

use setsort_proto::IdSpace;

use super::{
    Downloads, Inventory,
    ids::FOREIGN_COLORS_FROM,
    same_set::{BRICKLINK_PREFIX, SetTitle},
};
use crate::{
    Catalog, CatalogBuilder, Color, ColorId, Element, Entry, Figure, PartId, Role, Set, SetId, TooMany,
    lots::{Kind, Lot},
};

/// Two inventories under one number are of the same set if one has this share of the other's parts.
const SAME_SET_SHARE: f32 = 0.5;

pub(super) fn add(catalog: &Catalog, downloads: &Downloads, notes: &mut Vec<String>) -> Result<Catalog, TooMany> {
    let mut adder =
        Adder { catalog, downloads, builder: catalog.into(), new_parts: BTreeMap::new(), new_colors: BTreeSet::new() };
    let latest_year = catalog.sets().iter().map(|set| set.year).max().unwrap_or_default();
    for (number, inventory) in &downloads.sets {
        let blank =
            |own: String| Set { number: own, name: format!("Set {number}"), year: latest_year, ..Set::default() };
        let set = match catalog.find_set(number) {
            _ if !catalog.bricklink().knows_colors() => {
                notes.push(format!(
                    "set {number} is left out until BrickLink's colour numbers are known; import its colors.txt"
                ));
                continue;
            }
            Some(known) if !is_same_set(catalog, known, inventory) => {
                let (name, own) = (&catalog.set(known).name, format!("{BRICKLINK_PREFIX}{number}"));
                notes.push(format!("BrickLink's {number} is not Rebrickable's ({name}), so it is added as {own}"));
                blank(own)
            }
            Some(known) if !catalog.set(known).from_bricklink && catalog.set(known).size() > 0 => {
                notes.push(format!("set {number} keeps Rebrickable's inventory, and BrickLink's is not used"));
                continue;
            }
            Some(known) => catalog.set(known).clone(),
            None => blank(number.clone()),
        };
        adder.put(set, inventory, notes);
    }
    adder.builder.build()
}

/// By their parts if the catalogue has any for it, or else by name and year.
fn is_same_set(catalog: &Catalog, known: SetId, Inventory { name, year, lots }: &Inventory) -> bool {
    let set = catalog.set(known);
    if set.from_bricklink || set.size() == 0 {
        let theirs = SetTitle { number: String::new(), name: name.clone().unwrap_or_default(), year: *year };
        return SetTitle::of(set).may_be(&theirs);
    }
    let parts = lots
        .iter()
        .filter(|lot| lot.kind == Kind::Part)
        .map(|lot| catalog.parts_meant(IdSpace::BrickLink, &lot.number));
    let parts: Vec<_> = parts.filter(|meant| !meant.is_empty()).collect();
    let has_parts_of = |version: SetId| {
        let own = BTreeSet::from_iter(catalog.set(version).lines.iter().map(|line| catalog.element(line.element).part));
        let shared =
            parts.iter().filter(|meant| meant.iter().any(|&(part, _)| own.contains(&catalog.part(part).mould)));
        shared.count() as f32 >= SAME_SET_SHARE * parts.len() as f32
    };
    catalog.versions(known).any(has_parts_of)
}

/// Adds to the catalogue whatever an inventory names that it lacks.
struct Adder<'a> {
    catalog: &'a Catalog,
    downloads: &'a Downloads,
    builder: CatalogBuilder,
    new_parts: BTreeMap<String, PartId>,
    new_colors: BTreeSet<ColorId>,
}

impl Adder<'_> {
    fn put(&mut self, set: Set, Inventory { name, year, lots }: &Inventory, notes: &mut Vec<String>) {
        let (mut entries, mut figures, mut missing_figures) = (Vec::new(), Vec::new(), Vec::new());
        for lot in lots {
            match (lot.kind, self.downloads.figures.get(&lot.number.to_ascii_lowercase())) {
                (Kind::Part, _) => entries.push(self.entry(lot)),
                (Kind::Figure, Some(parts)) => {
                    let parts = parts.iter().filter(|part| part.kind == Kind::Part);
                    let parts: Vec<_> = parts.map(|part| self.entry(part)).collect();
                    let figure =
                        Figure { number: lot.number.clone(), parts: Entry::needed(&parts), ..Figure::default() };
                    figures.push((self.builder.put_figure(figure), lot.quantity.try_into().unwrap_or(u16::MAX)));
                    entries.extend(parts.into_iter().map(|part| part.in_figures(lot.quantity)));
                }
                (Kind::Figure, None) => missing_figures.push(format!("M-{}.txt", lot.number)),
                (Kind::Set | Kind::Other, _) => {}
            }
        }
        if !missing_figures.is_empty() {
            notes.push(format!(
                "set {} lacks its minifigures until you import {}",
                set.number,
                missing_figures.join(", ")
            ));
        }
        let set = Set {
            name: name.clone().unwrap_or(set.name),
            year: year.unwrap_or(set.year),
            bundle: lots.iter().any(|lot| lot.kind == Kind::Set),
            from_bricklink: true,
            figures,
            ..set
        };
        self.builder.put_set(set, entries);
    }

    fn entry(&mut self, lot: &Lot) -> Entry {
        let catalog = self.catalog;
        let Element { part, color } =
            likeliest(catalog.elements_of_lot(IdSpace::BrickLink, lot)).unwrap_or_else(|| Element {
                part: likeliest(catalog.parts_meant(IdSpace::BrickLink, &lot.number))
                    .unwrap_or_else(|| self.new_part(&lot.number)),
                color: likeliest(catalog.bricklink().colors(lot.color)).unwrap_or_else(|| self.new_color(lot.color)),
            });
        Entry { part, color, quantity: lot.quantity, role: if lot.is_spare { Role::Spare } else { Role::Needed } }
    }

    fn new_part(&mut self, number: &str) -> PartId {
        *self.new_parts.entry(number.to_ascii_lowercase()).or_insert_with(|| self.builder.add_part(number, "", None))
    }

    fn new_color(&mut self, number: i32) -> ColorId {
        let id = ColorId(FOREIGN_COLORS_FROM.saturating_add(number));
        if self.catalog.color(id).is_none() && self.new_colors.insert(id) {
            let name = self.downloads.colors.get(&number).cloned().unwrap_or(format!("BrickLink's colour {number}"));
            self.builder.add_color(Color { id, name, rgb: [128; 3], transparent: false });
        }
        id
    }
}

fn likeliest<T>(meanings: Vec<(T, f32)>) -> Option<T> {
    meanings.into_iter().next().map(|(meaning, _)| meaning)
}
