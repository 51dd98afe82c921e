//! BrickLink's ids for the catalogue's parts and colours, and back. Either may have several of the other.

use serde::{Deserialize, Serialize};

use crate::{Catalog, ColorId, Element, PartId};

/// Stored with the catalogue. Every list is in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ids {
    /// BrickLink's number in lower case, a part that it means, and in what share of cases.
    pub(super) parts: Vec<(String, PartId, f32)>,
    pub(super) colors: Vec<(i32, ColorId, f32)>,
    /// The usual number of each part, as a position in `parts`.
    pub(super) of_part: Vec<(PartId, u32)>,
    /// Where an element has another number than its part's usual one.
    pub(super) of_element: Vec<((PartId, ColorId), u32)>,
    pub(super) of_color: Vec<(ColorId, i32)>,
}

impl Ids {
    pub(crate) fn linked_parts(&self) -> impl Iterator<Item = PartId> {
        self.parts.iter().map(|link| link.1)
    }
}

#[derive(Clone, Copy)]
pub struct Lookup<'a>(pub(crate) &'a Catalog);

fn find<K: Ord, V: Copy>(sorted: &[(K, V)], key: K) -> Option<V> {
    sorted.binary_search_by(|entry| entry.0.cmp(&key)).ok().map(|found| sorted[found].1)
}

impl<'a> Lookup<'a> {
    fn ids(self) -> &'a Ids {
        &self.0.contents.bricklink
    }

    pub fn knows_parts(self) -> bool {
        !self.ids().parts.is_empty()
    }

    pub fn knows_colors(self) -> bool {
        !self.ids().colors.is_empty()
    }

    /// What one of BrickLink's part numbers may mean, each with its share. With no link, it is the equal number.
    pub fn parts(self, number: &str) -> Vec<(PartId, f32)> {
        let (parts, number) = (&self.ids().parts, number.trim().to_ascii_lowercase());
        let same = parts[parts.partition_point(|link| link.0 < number)..].iter().take_while(|link| link.0 == number);
        let linked: Vec<_> = same.map(|link| (link.1, link.2)).collect();
        if linked.is_empty() { Vec::from_iter(self.0.find_part(&number).map(|part| (part, 1.0))) } else { linked }
    }

    /// The same for a colour. Equal numbers mean nothing here.
    pub fn colors(self, id: i32) -> Vec<(ColorId, f32)> {
        self.ids().colors.iter().filter(|link| link.0 == id).map(|link| (link.1, link.2)).collect()
    }

    /// Of the things that a part and a colour may mean, the likeliest that some set holds, or else the likeliest.
    pub fn element(self, number: &str, color: i32) -> Option<Element> {
        let colors = self.colors(color);
        let pairs = self.parts(number).into_iter().flat_map(|(part, of_part)| {
            colors.iter().map(move |&(color, of_color)| (Element { part, color }, of_part * of_color))
        });
        let rank = |(element, share): &(Element, f32)| {
            share + f32::from(self.0.find_element(element.part, element.color).is_some())
        };
        pairs.max_by(|a, b| rank(a).total_cmp(&rank(b))).map(|(element, _)| element)
    }

    /// `None` unless the downloads show that BrickLink has such a number.
    pub fn part_number(self, Element { part, color }: Element) -> Option<&'a str> {
        let ids = self.ids();
        let position = find(&ids.of_element, (part, color)).or(find(&ids.of_part, part))?;
        ids.parts.get(position as usize).map(|link| &link.0[..])
    }

    /// Its part or its colour came from one of BrickLink's inventories, and Rebrickable has no such id.
    pub fn is_foreign(self, Element { part, color }: Element) -> bool {
        self.0.part(part).name.is_empty() || color.0 >= super::link::FOREIGN_COLORS_FROM
    }

    pub fn color_id(self, color: ColorId) -> Option<i32> {
        find(&self.ids().of_color, color)
    }

    /// The share of all sets' pieces whose part and colour both have a known id.
    pub fn coverage(self) -> f64 {
        let is_known = |&element: &Element| self.part_number(element).and(self.color_id(element.color)).is_some();
        let known: Vec<_> = self.0.elements().iter().map(is_known).collect();
        let pieces = |only_known: bool| {
            let lines = self.0.sets().iter().flat_map(|set| &set.lines);
            lines
                .filter(|line| !only_known || known[line.element.index()])
                .map(|line| f64::from(line.needs))
                .sum::<f64>()
        };
        pieces(true) / pieces(false).max(1.0)
    }
}
