//! What the part numbers and colours that people and classifiers use may mean in the catalogue.

use setsort_proto::IdSpace;

use crate::{
    Catalog, ColorId, Element, PartId,
    lots::{Lot, NO_COLOR_NUMBER},
};

/// Meanings, each with its share of the cases, likeliest first. The shares add up to 1.
pub type Shares<T> = Vec<(T, f32)>;

const MOULD_LETTERS: &str = "abcdefgh";

/// A colour as one of the sites numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorKey {
    Rebrickable(ColorId),
    BrickLink(i32),
}

impl Catalog {
    /// The exact moulds that a number may mean. It may lack its mould letter, or be one that the part once had.
    pub fn parts_meant(&self, ids: IdSpace, number: &str) -> Shares<PartId> {
        let linked = if ids == IdSpace::BrickLink { self.bricklink().parts(number) } else { Vec::new() };
        if !linked.is_empty() {
            return linked;
        }
        let exact = self.find_mould(number);
        if let Some(part) = exact.filter(|&part| self.is_in_sets(part)) {
            return vec![(part, 1.0)];
        }
        // The tables keep some numbers without a letter for parts whose sets all list one with a letter.
        let number = number.trim().to_ascii_lowercase();
        let others = other_moulds(&number).filter(|other| exact.is_none() || other.len() > number.len());
        let mut parts: Vec<_> = others.filter_map(|other| self.find_mould(&other)).collect();
        if exact.is_some() || parts.iter().any(|&part| self.is_in_sets(part)) {
            parts.retain(|&part| self.is_in_sets(part));
        }
        if parts.is_empty() {
            parts.extend(exact.or_else(|| self.part_with_design(&number)));
        }
        normalized(parts.into_iter().map(|part| (part, 1.0)).collect())
    }

    fn part_with_design(&self, number: &str) -> Option<PartId> {
        let designs = &self.contents.designs;
        designs.binary_search_by(|design| design.0[..].cmp(number)).ok().map(|found| designs[found].1)
    }

    /// `None` if the catalogue does not know that number.
    pub fn color_numbered(&self, ids: IdSpace, number: i32) -> Option<ColorKey> {
        match ids {
            IdSpace::Rebrickable => self.color(ColorId(number)).map(|color| ColorKey::Rebrickable(color.id)),
            IdSpace::BrickLink => self.bricklink().knows_color(number).then_some(ColorKey::BrickLink(number)),
        }
    }

    /// The two sites give some names to different colours, so the name is first looked for on the site of `ids`.
    pub fn color_named(&self, ids: IdSpace, name: &str) -> Option<ColorKey> {
        let ours = self.find_color(name).map(ColorKey::Rebrickable);
        let theirs = self.bricklink().color_named(name).map(ColorKey::BrickLink);
        if ids == IdSpace::BrickLink { theirs.or(ours) } else { ours.or(theirs) }
    }

    pub fn colors_meant(&self, color: ColorKey) -> Shares<ColorId> {
        match color {
            ColorKey::Rebrickable(color) => vec![(color, 1.0)],
            ColorKey::BrickLink(color) => self.bricklink().colors(color),
        }
    }

    /// The exact moulds, in their colours, that a number and a colour may mean together. If sets have any of those
    /// elements, only they are given.
    pub fn elements_meant(&self, ids: IdSpace, number: &str, color: ColorKey) -> Shares<Element> {
        let colors = self.colors_meant(color);
        let in_each_color = |(part, of_part): (PartId, f32)| {
            colors.iter().map(move |&(color, of_color)| (Element { part, color }, of_part * of_color))
        };
        let mut elements: Vec<_> = self.parts_meant(ids, number).into_iter().flat_map(in_each_color).collect();
        if ids == IdSpace::BrickLink {
            elements = self.bricklink().by_element_codes(number, color, elements);
        }
        let is_in_sets = |&(element, _): &(Element, f32)| self.id_of(element).is_some();
        if elements.len() > 1 && elements.iter().any(is_in_sets) {
            elements.retain(is_in_sets);
        }
        normalized(elements)
    }

    /// A lot's colour, by its number if that is known, or else by its name.
    pub fn color_of_lot(&self, ids: IdSpace, lot: &Lot) -> Option<ColorKey> {
        let by_number = self.color_numbered(ids, lot.color).filter(|_| lot.color != NO_COLOR_NUMBER);
        by_number.or_else(|| self.color_named(ids, lot.color_name.as_ref()?))
    }

    /// What a lot of parts may be: by its number and colour, or where those are unknown, by its element code.
    pub fn elements_of_lot(&self, ids: IdSpace, lot: &Lot) -> Shares<Element> {
        let meant = self.color_of_lot(ids, lot).map(|color| self.elements_meant(ids, &lot.number, color));
        let by_code = || Some(vec![(self.element_with_code(lot.code?)?, 1.0)]);
        meant.filter(|elements| !elements.is_empty()).or_else(by_code).unwrap_or_default()
    }
}

/// The numbers that differ from this one in the mould letter alone: 4085 and 4085c, or 3626cpb0267 and 3626pb0267.
/// A number that has a letter gives only the one without.
pub(crate) fn other_moulds(number: &str) -> impl Iterator<Item = String> {
    let (digits, rest) = number.split_at(number.find(|c: char| !c.is_ascii_digit()).unwrap_or(number.len()));
    // A print's or an assembly's suffix, such as pb01 or c01, may follow the letter.
    let is_suffix = |rest: &str| rest.is_empty() || rest.starts_with('p') || rest.starts_with("c0");
    let after_letter = rest.strip_prefix(|c| MOULD_LETTERS.contains(c)).filter(|after| is_suffix(after));
    let letters = MOULD_LETTERS.chars().filter(move |_| is_suffix(rest));
    let others = after_letter.map(|after| format!("{digits}{after}")).into_iter();
    others.chain(letters.map(move |letter| format!("{digits}{letter}{rest}"))).filter(move |_| !digits.is_empty())
}

/// Whether two numbers are equal but for their mould letters.
pub(crate) fn is_same_design(a: &str, b: &str) -> bool {
    let (a, b) = (a.to_ascii_lowercase(), b.to_ascii_lowercase());
    let is_mould_of = |bare: &str| bare == b || other_moulds(bare).any(|other| other == b);
    is_mould_of(&a) || other_moulds(&a).any(|bare| bare.len() < a.len() && is_mould_of(&bare))
}

pub(crate) fn normalized<T>(mut weights: Vec<(T, f32)>) -> Shares<T> {
    let total: f32 = weights.iter().map(|(_, weight)| weight).sum();
    for (_, weight) in &mut weights {
        *weight /= total;
    }
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    weights
}
