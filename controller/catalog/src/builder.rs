//! Turns inventories as their source lists them into a [`Catalog`].

use rustc_hash::FxHashMap;

use crate::{
    Catalog, Color, ColorId, Element, ElementId, Figure, FigureId, Line, Part, PartId, Set, Theme, assemblies,
    contents::Contents,
};

/// One row of an inventory. Rows for the same element add up.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub part: PartId,
    pub color: ColorId,
    pub quantity: u32,
    pub role: Role,
}

impl Entry {
    /// What a row of a figure's own inventory adds to a set that has so many of the figure.
    pub fn in_figures(self, copies: u32) -> Self {
        let role = if self.role == Role::Spare { Role::Spare } else { Role::InFigure };
        Self { quantity: self.quantity.saturating_mul(copies), role, ..self }
    }

    /// The rows that are not spares, as [`Figure::parts`] lists them.
    pub fn needed(entries: &[Self]) -> Vec<(Element, u16)> {
        let part = |entry: &Self| {
            (Element { part: entry.part, color: entry.color }, entry.quantity.try_into().unwrap_or(u16::MAX))
        };
        entries.iter().filter(|entry| entry.role != Role::Spare).map(part).collect()
    }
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
    /// The sets whose lines have yet to be made, by position.
    inventories: Vec<(usize, Vec<Entry>)>,
    sub_parts: Vec<(PartId, PartId)>,
}

/// To add to a catalogue that has been built. Its parts, elements and sets keep their ids.
impl From<&Catalog> for CatalogBuilder {
    fn from(catalog: &Catalog) -> Self {
        Self { contents: catalog.contents.clone(), ..Self::default() }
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
        self.contents.parts.push(Part {
            number: number.to_owned(),
            name: name.to_owned(),
            category,
            mould: id,
            grams: None,
            size: None,
        });
        id
    }

    /// Declares two parts mould variants, and so all the variants of either.
    pub fn join_moulds(&mut self, a: PartId, b: PartId) {
        let (a, b) = (self.family(a), self.family(b));
        self.contents.parts[a.max(b).index()].mould = a.min(b);
    }

    /// The set's lines are made from `inventory`. Add a set's versions one after the other.
    pub fn add_set(&mut self, set: Set, inventory: Vec<Entry>) {
        self.inventories.push((self.contents.sets.len(), inventory));
        self.contents.sets.push(set);
    }

    /// In place of any set with the same number.
    pub fn put_set(&mut self, set: Set, inventory: Vec<Entry>) {
        match self.contents.sets.iter().position(|other| other.number == set.number) {
            Some(found) => {
                self.contents.sets[found] = set;
                self.inventories.push((found, inventory));
            }
            None => self.add_set(set, inventory),
        }
    }

    pub fn add_figure(&mut self, figure: Figure) -> FigureId {
        self.contents.figures.push(figure);
        FigureId(self.contents.figures.len() as u32 - 1)
    }

    /// In place of any figure with the same number.
    pub fn put_figure(&mut self, figure: Figure) -> FigureId {
        let Some(found) = self.contents.figures.iter().position(|other| other.number == figure.number) else {
            return self.add_figure(figure);
        };
        self.contents.figures[found] = figure;
        FigureId(found as u32)
    }

    /// Says that LEGO has used this number for the part. It is kept only if it never stood for another.
    pub fn add_design(&mut self, number: &str, part: PartId) {
        self.contents.designs.push((number.to_ascii_lowercase(), part));
    }

    /// Says that `part` is one of the parts that `assembly` is made of.
    pub fn add_sub_part(&mut self, assembly: PartId, part: PartId) {
        self.sub_parts.push((assembly, part));
    }

    pub fn add_code(&mut self, code: u32, element: Element) {
        self.contents.codes.push((code, element));
    }

    pub fn add_picture(&mut self, element: Element, address: &str) {
        self.contents.pictures.push((element, address.to_owned()));
    }

    pub fn build(mut self) -> Result<Catalog, TooMany> {
        if self.contents.elements.is_empty() {
            self.name_families();
            self.contents.assemblies = assemblies::find(&self.contents, &self.sub_parts);
        }
        self.sort_lists();
        let Contents { parts, sets, elements, .. } = &mut self.contents;
        let mut ids: FxHashMap<_, _> = (0..).zip(&*elements).map(|(id, element)| (*element, ElementId(id))).collect();
        for (position, inventory) in self.inventories {
            let mut identify = |entry: Entry| {
                let element = Element { part: parts[entry.part.index()].mould, color: entry.color };
                let id = *ids.entry(element).or_insert_with(|| {
                    elements.push(element);
                    ElementId(elements.len() as u32 - 1)
                });
                (id, entry)
            };
            let mut entries: Vec<_> = inventory.into_iter().filter(|e| e.quantity > 0).map(&mut identify).collect();
            entries.sort_unstable_by_key(|(element, entry)| (*element, entry.part));
            make_lines(&mut sets[position], &entries, parts)?;
        }
        Ok(Catalog::new(self.contents))
    }

    /// Lookups search these lists by halves.
    fn sort_lists(&mut self) {
        let Contents { parts, colors, pictures, codes, designs, .. } = &mut self.contents;
        for (element, _) in pictures.iter_mut() {
            element.part = parts[element.part.index()].mould;
        }
        pictures.sort_by_key(|picture| picture.0);
        pictures.dedup_by_key(|picture| picture.0);
        colors.sort_by_key(|color| color.id);
        codes.sort_unstable();
        designs.sort_unstable();
        let family = |design: &(String, PartId)| parts[design.1.index()].mould;
        let uses = designs.chunk_by(|a, b| a.0 == b.0);
        let unambiguous = uses.filter(|uses| uses.iter().all(|design| family(design) == family(&uses[0])));
        *designs = unambiguous.map(|uses| uses[0].clone()).collect();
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
        for entry in self.inventories.iter().flat_map(|(_, entries)| entries) {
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

/// `entries` are in order of element and part.
fn make_lines(set: &mut Set, entries: &[(ElementId, Entry)], parts: &[Part]) -> Result<(), TooMany> {
    let (mut lines, mut moulds) = (Vec::new(), Vec::new());
    for same in entries.chunk_by(|a, b| a.0 == b.0) {
        let too_many = || TooMany { set: set.number.clone(), part: parts[same[0].1.part.index()].number.clone() };
        lines.push(add_up(same).ok_or_else(too_many)?);
        if same.iter().any(|(_, entry)| entry.part != parts[entry.part.index()].mould) {
            for mould in same.chunk_by(|a, b| a.1.part == b.1.part) {
                moulds.push((mould[0].0, mould[0].1.part, add_up(mould).ok_or_else(too_many)?.needs));
            }
        }
    }
    lines.shrink_to_fit();
    (set.lines, set.moulds) = (lines, moulds);
    Ok(())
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
