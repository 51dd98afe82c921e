//! A pile of counted pieces, from a list of lots.

use std::collections::BTreeMap;

use setsort_catalog::{
    Catalog, ElementId, Half, Shares,
    lots::{Kind, Lot, Lots, NO_COLOR_NUMBER},
};
use setsort_proto::IdSpace;

use crate::Unknown;

#[derive(Clone, Debug, Default)]
pub struct Pile {
    pub counts: BTreeMap<ElementId, u32>,
    /// Lots that may be any of several elements, such as those whose number lacks its mould letter.
    pub ambiguous: Vec<(Shares<ElementId>, u32)>,
    /// Pieces that are in no set.
    pub others: u32,
    pub whole: Whole,
}

/// What the pile is part of.
#[derive(Clone, Copy, Debug, Default)]
pub enum Whole {
    #[default]
    Itself,
    /// A tub of about so many pieces.
    Tub(Option<u32>),
}

impl Pile {
    /// Also returns the lots that mean nothing to the catalogue, which count among the others.
    pub fn count<'a>(catalog: &Catalog, Lots { ids, lots, .. }: &'a Lots) -> (Self, Vec<(&'a Lot, Unknown)>) {
        let (mut pile, mut unknown) = (Self::default(), Vec::new());
        let (mut halves, mut ambiguous) = (BTreeMap::<Half, u32>::new(), BTreeMap::new());
        for lot in lots.iter().filter(|lot| lot.quantity > 0) {
            let meant = if lot.kind == Kind::Part { catalog.elements_of_lot(*ids, lot) } else { Vec::new() };
            let mut elements = BTreeMap::<ElementId, f32>::new();
            for &(element, share) in &meant {
                if let Some(id) = catalog.id_of(element) {
                    *elements.entry(id).or_default() += share;
                }
            }
            if elements.len() > 1 {
                let same = Vec::from_iter(elements.keys().copied());
                ambiguous.entry(same).or_insert_with(|| (Vec::from_iter(elements), 0)).1 += lot.quantity;
            } else if let Some((element, _)) = elements.pop_first() {
                *pile.counts.entry(element).or_default() += lot.quantity;
            } else if let Some(half) = meant.first().and_then(|&(element, _)| catalog.as_half(element)) {
                *halves.entry(half).or_default() += lot.quantity;
            } else {
                pile.others += lot.quantity;
                if meant.is_empty() {
                    unknown.push((lot, why_unknown(catalog, *ids, lot)));
                }
            }
        }
        pile.ambiguous = ambiguous.into_values().collect();
        for (&half, &count) in &halves {
            let pairs = count.min(halves.get(&half.other()).copied().unwrap_or(0));
            if half.is_first && pairs > 0 {
                *pile.counts.entry(half.assembly).or_default() += pairs;
                pile.others += count - pairs;
            } else {
                pile.others += count;
            }
        }
        (pile, unknown)
    }

    pub fn pieces(&self) -> u32 {
        self.counts.values().chain(self.ambiguous.iter().map(|(_, count)| count)).sum::<u32>() + self.others
    }

    /// With each ambiguous lot shared among its meanings.
    pub fn expected_counts(&self) -> BTreeMap<ElementId, f64> {
        let mut counts: BTreeMap<_, _> =
            self.counts.iter().map(|(&element, &count)| (element, f64::from(count))).collect();
        for (meanings, count) in &self.ambiguous {
            for &(element, share) in meanings {
                *counts.entry(element).or_default() += f64::from(share) * f64::from(*count);
            }
        }
        counts
    }
}

fn why_unknown(catalog: &Catalog, ids: IdSpace, lot: &Lot) -> Unknown {
    let has_part = !catalog.parts_meant(ids, &lot.number).is_empty();
    match (lot.kind, &lot.color_name) {
        _ if lot.number.is_empty() => lot.code.map_or(Unknown::NoNumber, Unknown::Code),
        (Kind::Figure, _) => Unknown::Figure(lot.number.clone()),
        (Kind::Set | Kind::Other, _) => Unknown::Other(lot.number.clone()),
        _ if !has_part || catalog.color_of_lot(ids, lot).is_some() => Unknown::of_part(ids, &lot.number),
        (_, Some(name)) if lot.color == NO_COLOR_NUMBER => Unknown::ColorName(name.clone()),
        _ if lot.color == NO_COLOR_NUMBER => Unknown::NoColor,
        _ => Unknown::of_color(ids, lot.color),
    }
}
