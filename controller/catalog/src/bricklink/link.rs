//! Joins a catalogue to what has been got from BrickLink.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Downloads, Ids, Inventory};
use crate::{
    Catalog, CatalogBuilder, Color, ColorId, Entry, PartId, Role, Set, TooMany,
    catalog::plain_name,
    lots::{Kind, Lot},
};

/// Both sites list a few elements wrongly, so a meaning needs this share of the votes of an id's strongest.
const LEAST_SHARE: f32 = 0.15;
/// An element code is one vote. These count for more and for less.
const STATED: f32 = 1000.0;
const EQUAL_NUMBER: f32 = 0.1;
/// A colour that only BrickLink has gets its number there, plus this.
pub(super) const FOREIGN_COLORS_FROM: i32 = 100_000;

/// Gives the catalogue BrickLink's ids, and the sets that only the downloads have. Returns what the user should know.
pub fn link(mut catalog: Catalog, downloads: &Downloads) -> Result<(Catalog, Vec<String>), TooMany> {
    catalog.contents.bricklink = ids(&catalog, downloads);
    let mut notes = Vec::new();
    if !downloads.sets.is_empty() {
        catalog = with_sets(&catalog, downloads, &mut notes)?;
        catalog.contents.bricklink = ids(&catalog, downloads);
    }
    if !downloads.codes.is_empty() && catalog.contents.codes.is_empty() {
        notes.push("the catalogue has no elements table, so BrickLink's codes link only equal numbers".to_owned());
    }
    if !downloads.codes.is_empty() && downloads.colors.is_empty() {
        notes.push("BrickLink's colour numbers are unknown until its colors.txt is imported".to_owned());
    }
    Ok((catalog, notes))
}

/// How strongly each id of one kind is tied to each of another.
struct Votes<A, B>(BTreeMap<A, BTreeMap<B, f32>>);

impl<A: Ord + Clone, B: Ord + Clone> Votes<A, B> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn add(&mut self, from: A, to: B, votes: f32) {
        *self.0.entry(from).or_default().entry(to).or_default() += votes;
    }

    fn most(&self, from: &A) -> f32 {
        self.0.get(from).into_iter().flat_map(BTreeMap::values).copied().fold(0.0, f32::max)
    }

    fn shares(&self) -> Vec<(A, B, f32)> {
        let of = |(from, votes): (&A, &BTreeMap<B, f32>)| {
            let least = LEAST_SHARE * self.most(from);
            let kept = || votes.iter().filter(|(_, votes)| **votes >= least);
            let total: f32 = kept().map(|(_, votes)| votes).sum();
            Vec::from_iter(kept().map(|(to, votes)| (from.clone(), to.clone(), votes / total)))
        };
        self.0.iter().flat_map(of).collect()
    }

    fn winners(&self) -> impl Iterator<Item = (A, B)> {
        let winner =
            |votes: &BTreeMap<B, f32>| votes.iter().min_by(|a, b| b.1.total_cmp(a.1)).map(|(to, _)| to.clone());
        self.0.iter().filter_map(move |(from, votes)| Some((from.clone(), winner(votes)?)))
    }
}

fn ids(catalog: &Catalog, downloads: &Downloads) -> Ids {
    let (mut parts, mut colors) = (Votes::new(), Votes::new());
    let (mut of_part, mut of_element, mut of_color) = (Votes::new(), Votes::new(), Votes::new());
    let by_code: FxHashMap<_, _> = catalog.contents.codes.iter().copied().collect();
    let color_named: FxHashMap<_, _> = downloads.colors.iter().map(|(&id, name)| (plain_name(name), id)).collect();
    let mut link_part = |number: &str, part: PartId, votes: f32| {
        parts.add(number.to_ascii_lowercase(), part, votes);
        // Of a family of moulds, the one that stands for it should lend its number.
        let is_its_own = catalog.part(part).number.eq_ignore_ascii_case(number);
        of_part.add(part, number.to_ascii_lowercase(), if is_its_own { 3.0 * votes } else { votes });
    };

    let mut unlinked = BTreeSet::new();
    for (number, color, code) in &downloads.codes {
        let Some(element) = by_code.get(code) else {
            unlinked.insert(number);
            continue;
        };
        let part = catalog.part(element.part).mould;
        link_part(number, part, 1.0);
        of_element.add((part, element.color), number.to_ascii_lowercase(), 1.0);
        if let Some(&id) = color_named.get(&plain_name(color)) {
            colors.add(id, element.color, 1.0);
            of_color.add(element.color, id, 1.0);
        }
    }
    let inventories = downloads.sets.values().map(|set| &set.lots).chain(downloads.figures.values());
    unlinked.extend(inventories.flatten().filter(|lot| lot.kind == Kind::Part).map(|lot| &lot.number));
    let linked: FxHashSet<_> =
        downloads.codes.iter().filter(|code| by_code.contains_key(&code.2)).map(|code| &code.0).collect();
    unlinked.extend(downloads.numbers.iter().filter(|number| !linked.contains(number)));
    for number in unlinked {
        catalog.find_part(number).into_iter().for_each(|part| link_part(number, part, EQUAL_NUMBER));
    }
    for (ours, theirs) in &downloads.stated_parts {
        catalog.find_part(ours).into_iter().for_each(|part| link_part(theirs, part, STATED));
    }
    // The codes may tie a number to another mould, and leave the part that has that very number with none.
    for number in Vec::from_iter(parts.0.keys().cloned()) {
        if let Some(part) = catalog.find_part(&number).filter(|part| !of_part.0.contains_key(part)) {
            parts.add(number.clone(), part, parts.most(&number) / 2.0);
            of_part.add(part, number, EQUAL_NUMBER);
        }
    }

    for (&id, name) in &downloads.colors {
        if let Some(color) = catalog.find_color(name) {
            // An equal name weighs as much as the codes' own favourite.
            colors.add(id, color, colors.most(&id).max(1.0));
            of_color.add(color, id, of_color.most(&color).max(1.0));
        }
    }
    for &(ours, theirs) in downloads.stated_colors.iter().filter(|link| catalog.color(ColorId(link.0)).is_some()) {
        colors.add(theirs, ColorId(ours), STATED * STATED);
        of_color.add(ColorId(ours), theirs, STATED * STATED);
    }
    for color in catalog.colors().iter().filter(|color| color.id.0 >= FOREIGN_COLORS_FROM) {
        let id = color.id.0 - FOREIGN_COLORS_FROM;
        if !colors.0.contains_key(&id) {
            colors.add(id, color.id, 1.0);
            of_color.add(color.id, id, 1.0);
        }
    }

    let parts = parts.shares();
    let position = |number: &String, part: PartId| {
        parts.binary_search_by(|link| (&link.0, link.1).cmp(&(number, part))).ok().map(|found| found as u32)
    };
    // Only a number that leads back to the part may stand for it.
    of_part.0.iter_mut().for_each(|(&part, votes)| votes.retain(|number, _| position(number, part).is_some()));
    let usual: BTreeMap<_, _> = of_part.winners().collect();
    let differs = |((part, color), number): &((PartId, ColorId), String)| {
        usual.get(part).is_none_or(|usual| !of_element.0[&(*part, *color)].contains_key(usual) && usual != number)
    };
    Ids {
        of_part: usual.iter().filter_map(|(&part, number)| Some((part, position(number, part)?))).collect(),
        of_element: (of_element.winners().filter(differs))
            .filter_map(|(element, number)| Some((element, position(&number, element.0)?)))
            .collect(),
        of_color: of_color.winners().collect(),
        colors: colors.shares(),
        parts,
    }
}

fn with_sets(catalog: &Catalog, downloads: &Downloads, notes: &mut Vec<String>) -> Result<Catalog, TooMany> {
    let mut adder =
        Adder { catalog, downloads, builder: catalog.into(), new_parts: BTreeMap::new(), new_colors: BTreeSet::new() };
    let latest_year = catalog.sets().iter().map(|set| set.year).max().unwrap_or_default();
    for (number, Inventory { name, year, lots }) in &downloads.sets {
        let known = catalog.find_set(number).map(|set| catalog.set(set));
        if known.is_some_and(|set| !set.from_bricklink && set.size() > 0) {
            notes.push(format!("set {number} keeps Rebrickable's inventory, and BrickLink's is not used"));
            continue;
        } else if !catalog.bricklink().knows_colors() {
            notes.push(format!(
                "set {number} is left out until BrickLink's colour numbers are known; import its colors.txt"
            ));
            continue;
        }
        let (mut entries, mut missing_figures) = (Vec::new(), Vec::new());
        for lot in lots {
            match (lot.kind, downloads.figures.get(&lot.number.to_ascii_lowercase())) {
                (Kind::Part, _) => entries.push(adder.entry(lot, 1, Role::Needed)),
                (Kind::Figure, Some(parts)) => {
                    let parts = parts.iter().filter(|part| part.kind == Kind::Part);
                    entries.extend(parts.map(|part| adder.entry(part, lot.quantity, Role::InFigure)));
                }
                (Kind::Figure, None) => missing_figures.push(format!("M-{}.txt", lot.number)),
                (Kind::Set | Kind::Other, _) => {}
            }
        }
        if !missing_figures.is_empty() {
            notes.push(format!("set {number} lacks its minifigures until you import {}", missing_figures.join(", ")));
        }
        let blank = Set { number: number.clone(), name: format!("Set {number}"), year: latest_year, ..Set::default() };
        let mut set = Set { lines: Vec::new(), from_bricklink: true, ..known.cloned().unwrap_or(blank) };
        (set.name, set.year) = (name.clone().unwrap_or(set.name), year.unwrap_or(set.year));
        set.bundle = lots.iter().any(|lot| lot.kind == Kind::Set);
        adder.builder.put_set(set, entries);
    }
    adder.builder.build()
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
    fn entry(&mut self, lot: &Lot, copies: u32, role: Role) -> Entry {
        let ids = self.catalog.bricklink();
        let (part, color) = match ids.element(&lot.number, lot.color) {
            Some(element) => (element.part, element.color),
            None => (
                likeliest(ids.parts(&lot.number)).unwrap_or_else(|| self.new_part(&lot.number)),
                likeliest(ids.colors(lot.color)).unwrap_or_else(|| self.new_color(lot.color)),
            ),
        };
        Entry {
            part,
            color,
            quantity: lot.quantity.saturating_mul(copies),
            role: if lot.is_spare { Role::Spare } else { role },
        }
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
    meanings.into_iter().min_by(|a, b| b.1.total_cmp(&a.1)).map(|(meaning, _)| meaning)
}
