//! BrickLink's ids for the catalogue's elements, and back. Either may have several of the other.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::{
    Catalog, ColorId, ColorKey, Element, PartId, Shares,
    catalog::plain_name,
    meaning::{is_same_design, normalized, other_moulds},
};

/// A colour that only BrickLink has gets its number there, plus this.
pub(super) const FOREIGN_COLORS_FROM: i32 = 100_000;
/// A number is taken to mean a part in every colour only if it does so in this share of its colours. Plain legs, for
/// one, have one number on BrickLink and a number for each colour on Rebrickable.
const GENERAL_SHARE: f32 = 0.15;
/// Beside a meaning that an element code shows, this is the weight of one that only follows from its part and colour.
const UNCODED_WEIGHT: f32 = 0.1;
/// The same for the mould with the very number, where the code shows a sibling.
const EARLIER_MOULD_WEIGHT: f32 = 2.0;
/// BrickLink has renumbered these, and none of its downloads but `parts.txt` says so.
const RENUMBERED: [(&str, &str); 2] = [("30241", "60475"), ("30241b", "60475")];

/// A position in [`Ids::numbers`], and BrickLink's number for a colour.
pub(crate) type TheirElement = (u32, i32);

/// Stored with the catalogue. Every list is in order, and every part is an exact mould.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ids {
    /// BrickLink's part numbers as it writes them. The order ignores letter case.
    pub(crate) numbers: Vec<String>,
    /// Other numbers that BrickLink lists for its parts, in lower case.
    pub(crate) alternates: Vec<(String, u32)>,
    /// Its colours by plain name. One whose number is not known has a negative one.
    pub(crate) color_names: Vec<(String, i32)>,
    /// What its ids mean, and in what share of cases. Element codes give the first list.
    pub(crate) elements: Vec<(TheirElement, Element, f32)>,
    pub(crate) parts: Vec<(u32, PartId, f32)>,
    pub(crate) colors: Vec<(i32, ColorId, f32)>,
    /// What to write for an element that has a code, and for any other.
    pub(crate) of_element: Vec<(Element, TheirElement)>,
    pub(crate) of_part: Vec<(PartId, u32)>,
    pub(crate) of_color: Vec<(ColorId, i32)>,
}

impl Ids {
    pub(crate) fn is_sound(&self, is_part: impl Fn(PartId) -> bool) -> bool {
        let mut parts = self.parts.iter().map(|link| link.1).chain(self.elements.iter().map(|link| link.1.part));
        let mut written = self.of_part.iter().map(|link| link.1).chain(self.of_element.iter().map(|link| link.1.0));
        parts.all(is_part) && written.all(|number| (number as usize) < self.numbers.len())
    }
}

fn compare_numbers(a: &str, b: &str) -> Ordering {
    a.bytes().map(|byte| byte.to_ascii_lowercase()).cmp(b.bytes().map(|byte| byte.to_ascii_lowercase()))
}

fn find<K: Ord, V: Copy>(sorted: &[(K, V)], key: &K) -> Option<V> {
    sorted.binary_search_by(|entry| entry.0.cmp(key)).ok().map(|found| sorted[found].1)
}

fn meanings<K: Ord + Copy, V: Copy>(sorted: &[(K, V, f32)], key: K) -> impl Iterator<Item = (V, f32)> {
    let same = sorted[sorted.partition_point(|link| link.0 < key)..].iter().take_while(move |link| link.0 == key);
    same.map(|link| (link.1, link.2))
}

#[derive(Clone, Copy)]
pub struct Lookup<'a>(pub(crate) &'a Catalog);

impl<'a> Lookup<'a> {
    fn ids(self) -> &'a Ids {
        &self.0.contents.bricklink
    }

    pub fn knows_parts(self) -> bool {
        !self.ids().parts.is_empty()
    }

    pub fn knows_colors(self) -> bool {
        self.ids().colors.iter().any(|link| link.0 >= 0)
    }

    pub(crate) fn knows_color(self, color: i32) -> bool {
        color >= 0 && meanings(&self.ids().colors, color).next().is_some()
    }

    /// Today's numbers for one that may be a former one, or lack its mould letter.
    fn positions(self, number: &str) -> Vec<u32> {
        let (ids, number) = (self.ids(), number.trim());
        let position = |number: &str| {
            ids.numbers.binary_search_by(|known| compare_numbers(known, number)).ok().map(|found| found as u32)
        };
        if let Some(today) = position(number) {
            return vec![today];
        }
        let number = number.to_ascii_lowercase();
        let renumbered = || position(RENUMBERED.iter().find(|(former, _)| *former == number)?.1);
        match find(&ids.alternates, &number).or_else(renumbered) {
            Some(today) => vec![today],
            // The equal number says more than one with another letter.
            None if self.0.find_mould(&number).is_some_and(|part| self.0.is_in_sets(part)) => Vec::new(),
            None => other_moulds(&number).filter_map(|other| position(&other)).collect(),
        }
    }

    /// What one of BrickLink's part numbers is linked to, whatever the colour.
    pub(crate) fn parts(self, number: &str) -> Shares<PartId> {
        normalized(self.positions(number).into_iter().flat_map(|number| meanings(&self.ids().parts, number)).collect())
    }

    /// The same for a colour. Equal numbers mean nothing here.
    pub fn colors(self, color: i32) -> Shares<ColorId> {
        normalized(meanings(&self.ids().colors, color).collect())
    }

    pub(crate) fn color_named(self, name: &str) -> Option<i32> {
        find(&self.ids().color_names, &plain_name(name))
    }

    /// Corrects the meanings that follow from a number and a colour taken apart, by what the codes say of the pair.
    pub(crate) fn by_element_codes(self, number: &str, color: ColorKey, apart: Shares<Element>) -> Shares<Element> {
        let (catalog, ids, positions) = (self.0, self.ids(), self.positions(number));
        let color = match color {
            ColorKey::BrickLink(color) => Some(color),
            ColorKey::Rebrickable(color) => find(&ids.of_color, &color),
        };
        let pairs = positions.iter().filter_map(|&number| Some((number, color?)));
        let mut meant: Vec<_> = pairs.flat_map(|pair| meanings(&ids.elements, pair)).collect();
        let is_equal = |element: Element| compare_numbers(&catalog.part(element.part).number, number.trim()).is_eq();
        let is_general = |element: Element| {
            let links = positions.iter().flat_map(|&number| meanings(&ids.parts, number));
            let family = links.filter(|&(part, _)| catalog.part(part).mould == catalog.part(element.part).mould);
            positions.is_empty() || is_equal(element) || family.map(|(_, share)| share).sum::<f32>() >= GENERAL_SHARE
        };
        let is_in_sets = |element: Element| catalog.id_of(element).is_some();
        let is_uncoded = |element: Element| find(&ids.of_element, &element).is_none();
        let (has_codes, is_settled) = (!meant.is_empty(), meant.iter().any(|&(element, _)| is_in_sets(element)));
        for (element, share) in apart {
            let is_possible = match is_general(element) {
                true => !has_codes || (is_in_sets(element) && (is_uncoded(element) || !is_settled)),
                false => !has_codes && is_in_sets(element) && is_uncoded(element),
            };
            if !is_possible || meant.iter().any(|known| known.0 == element) {
                continue;
            }
            // A code outlives its mould, so Rebrickable may give it to the next one.
            let has_variant = has_codes && meant.iter().any(|known| catalog.merged(known.0) == catalog.merged(element));
            let has_sibling =
                has_codes && meant.iter().any(|known| is_same_design(&catalog.part(known.0.part).number, number));
            if is_equal(element) && (has_variant || has_sibling) {
                meant.push((element, EARLIER_MOULD_WEIGHT));
            } else if !has_variant {
                meant.push((element, UNCODED_WEIGHT * share));
            }
        }
        meant
    }

    /// BrickLink's part number and colour for an exact mould in a colour, if the downloads show what they are.
    pub fn ids_of(self, element: Element) -> Option<(&'a str, i32)> {
        let (catalog, ids) = (self.0, self.ids());
        let coded = |element| find(&ids.of_element, &element);
        let apart = |Element { part, color }| {
            let pair = find(&ids.of_part, &part).zip(find(&ids.of_color, &color))?;
            // The codes may show that this pair is something else.
            let mut known = meanings(&ids.elements, pair).map(|(known, _)| catalog.part(known.part)).peekable();
            let own = catalog.part(part);
            let is_right = known.peek().is_none()
                || known.any(|known| known.mould == own.mould || is_same_design(&known.number, &own.number));
            is_right.then_some(pair)
        };
        let merged = catalog.merged(element);
        let (number, color) =
            coded(element).or_else(|| apart(element)).or_else(|| coded(merged)).or_else(|| apart(merged))?;
        (color >= 0).then(|| (&ids.numbers[number as usize][..], color))
    }

    /// Whether any of BrickLink's numbers is known to lead to this element or a mould variant of it.
    pub fn has_number(self, element: Element) -> bool {
        find(&self.ids().of_element, &element).is_some() || find(&self.ids().of_part, &element.part).is_some()
    }

    /// Its part or its colour came from one of BrickLink's inventories, and Rebrickable has no such id.
    pub fn is_foreign(self, Element { part, color }: Element) -> bool {
        self.0.part(part).name.is_empty() || color.0 >= FOREIGN_COLORS_FROM
    }

    pub fn color_id(self, color: ColorId) -> Option<i32> {
        find(&self.ids().of_color, &color).filter(|&color| color >= 0)
    }

    /// The share of all sets' pieces that have a known id.
    pub fn coverage(self) -> f64 {
        let catalog = self.0;
        let (mut known, mut all) = (0, 0);
        for set in catalog.set_ids() {
            for (element, needs) in catalog.set(set).lines.iter().flat_map(|line| catalog.own_moulds(set, line)) {
                all += u64::from(needs);
                known += if self.ids_of(element).is_some() { u64::from(needs) } else { 0 };
            }
        }
        known as f64 / all.max(1) as f64
    }
}
