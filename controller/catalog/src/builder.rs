//! Turns inventories as their source lists them into a [`Catalog`].

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, Color, ColorId, Contents, Element, ElementId, Line, Part, PartId, Set, Theme};

/// One row of an inventory. Rows for the same element add up.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub part: PartId,
    pub color: ColorId,
    pub quantity: u32,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Needed,
    InFigure,
    Spare,
}

#[derive(Debug, thiserror::Error)]
#[error("set {set} holds more than {} of part {part}", u16::MAX)]
pub struct TooMany {
    set: String,
    part: String,
}

#[derive(Debug, Default)]
pub struct CatalogBuilder {
    contents: Contents,
    inventories: Vec<Vec<Entry>>,
}

/// To add to a catalogue that has been built.
impl From<&Catalog> for CatalogBuilder {
    fn from(catalog: &Catalog) -> Self {
        let entries = |&Line { element, needs, in_figures, spares }: &Line| {
            let Element { part, color } = catalog.element(element);
            let counts =
                [(needs.saturating_sub(in_figures), Role::Needed), (in_figures, Role::InFigure), (spares, Role::Spare)];
            counts.map(|(quantity, role)| Entry { part, color, quantity: quantity.into(), role })
        };
        let mut contents = Contents { elements: Vec::new(), ..catalog.contents.clone() };
        let inventory = |set: &mut Set| std::mem::take(&mut set.lines).iter().flat_map(entries).collect();
        Self { inventories: contents.sets.iter_mut().map(inventory).collect(), contents }
    }
}

impl CatalogBuilder {
    pub fn add_color(&mut self, color: Color) {
        self.contents.colors.push(color);
    }

    pub fn add_category(&mut self, name: &str) -> u16 {
        self.contents.categories.push(name.to_owned());
        (self.contents.categories.len() - 1) as u16
    }

    pub fn add_theme(&mut self, theme: Theme) -> u16 {
        self.contents.themes.push(theme);
        (self.contents.themes.len() - 1) as u16
    }

    pub fn add_part(&mut self, number: &str, name: &str, category: Option<u16>) -> PartId {
        let id = PartId(self.contents.parts.len() as u32);
        self.contents.parts.push(Part { number: number.to_owned(), name: name.to_owned(), category, mould: id });
        id
    }

    /// Declares two parts mould variants, and so all the variants of either.
    pub fn join_moulds(&mut self, a: PartId, b: PartId) {
        let (a, b) = (self.family(a), self.family(b));
        self.contents.parts[a.max(b).index()].mould = a.min(b);
    }

    /// The set's lines are made from `inventory`.
    pub fn add_set(&mut self, set: Set, inventory: Vec<Entry>) {
        self.contents.sets.push(set);
        self.inventories.push(inventory);
    }

    /// In place of any set with the same number.
    pub fn put_set(&mut self, set: Set, inventory: Vec<Entry>) {
        match self.contents.sets.iter().position(|other| other.number == set.number) {
            Some(found) => (self.contents.sets[found], self.inventories[found]) = (set, inventory),
            None => self.add_set(set, inventory),
        }
    }

    pub fn add_code(&mut self, code: u32, element: Element) {
        self.contents.codes.push((code, element));
    }

    pub fn add_picture(&mut self, element: Element, address: &str) {
        self.contents.pictures.push((element, address.to_owned()));
    }

    pub fn build(mut self) -> Result<Catalog, TooMany> {
        self.name_families();
        let Contents { parts, sets, elements, colors, pictures, .. } = &mut self.contents;
        pictures.iter_mut().for_each(|(element, _)| element.part = parts[element.part.index()].mould);
        pictures.sort_by_key(|picture| picture.0);
        pictures.dedup_by_key(|picture| picture.0);
        colors.sort_by_key(|color| color.id);
        let mut ids = FxHashMap::default();
        for (set, inventory) in sets.iter_mut().zip(self.inventories) {
            let mut identify = |entry: Entry| {
                let element = Element { part: parts[entry.part.index()].mould, color: entry.color };
                let id = *ids.entry(element).or_insert_with(|| {
                    elements.push(element);
                    ElementId(elements.len() as u32 - 1)
                });
                (id, entry)
            };
            let mut entries: Vec<_> = inventory.into_iter().filter(|e| e.quantity > 0).map(&mut identify).collect();
            entries.sort_unstable_by_key(|(element, _)| *element);
            for same in entries.chunk_by(|a, b| a.0 == b.0) {
                let too_many =
                    || TooMany { set: set.number.clone(), part: parts[same[0].1.part.index()].number.clone() };
                let line = add_up(same).ok_or_else(too_many)?;
                set.lines.push(line);
            }
            set.lines.shrink_to_fit();
        }
        Ok(Catalog::new(self.contents))
    }

    fn family(&self, mut part: PartId) -> PartId {
        while self.contents.parts[part.index()].mould != part {
            part = self.contents.parts[part.index()].mould;
        }
        part
    }

    /// Points every part at the most used member of its family.
    fn name_families(&mut self) {
        let ids = (0..self.contents.parts.len() as u32).map(PartId);
        let families: Vec<_> = ids.clone().map(|part| self.family(part)).collect();
        let mut uses = vec![0_u32; families.len()];
        for entry in self.inventories.iter().flatten() {
            uses[entry.part.index()] += 1;
        }
        let mut heads: Vec<_> = ids.clone().collect();
        for part in ids {
            let head = &mut heads[families[part.index()].index()];
            if uses[part.index()] > uses[head.index()] {
                *head = part;
            }
        }
        for (part, family) in self.contents.parts.iter_mut().zip(families) {
            part.mould = heads[family.index()];
        }
    }
}

fn add_up(entries: &[(ElementId, Entry)]) -> Option<Line> {
    let total = |roles: &[Role]| {
        let counted = entries.iter().filter(|(_, entry)| roles.contains(&entry.role));
        u16::try_from(counted.map(|(_, entry)| u64::from(entry.quantity)).sum::<u64>()).ok()
    };
    Some(Line {
        element: entries[0].0,
        needs: total(&[Role::Needed, Role::InFigure])?,
        in_figures: total(&[Role::InFigure])?,
        spares: total(&[Role::Spare])?,
    })
}
