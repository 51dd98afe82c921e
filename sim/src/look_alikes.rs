//! What a camera may take each part and each colour for.

use std::collections::BTreeMap;

use rand::RngExt;
use setsort_catalog::{Catalog, Color, ColorId, PartId};

use crate::Random;

const FAMILY_SIZE: usize = 3;

/// Each list has the thing itself first.
#[derive(Debug)]
pub(crate) struct LookAlikes {
    pub parts: BTreeMap<PartId, Vec<PartId>>,
    pub colors: BTreeMap<ColorId, Vec<ColorId>>,
}

impl LookAlikes {
    /// One camera confuses parts of a category by name, another by length, and a third for no reason that shows.
    pub fn new(catalog: &Catalog, random: &mut Random) -> Self {
        let (mut parts, mut colors) = (BTreeMap::new(), BTreeMap::new());
        for line in catalog.sets().iter().flat_map(|set| &set.lines) {
            let element = catalog.element(line.element);
            *parts.entry(element.part).or_insert(0_u32) += 1;
            *colors.entry(element.color).or_insert(0_u32) += 1;
        }
        let way = random.random_range(0..3);
        // Families are of like commonness, or the rare member could simply be ruled out.
        let part_order = |(&id, uses): (&PartId, &u32)| {
            let (name, length) = match way {
                0 => (&catalog.part(id).name[..], 0),
                1 => ("", catalog.length_mm(id).unwrap_or(0.0) as u32),
                _ => ("", 0),
            };
            ((catalog.part(id).category, uses.ilog2() / 3, name, length, random.random::<u32>()), id)
        };
        let color_order = |(&id, uses): (&ColorId, &u32)| {
            let shade = |color: &Color| (color.transparent, color.rgb.map(|channel| channel / 96));
            ((uses.ilog2() / 5, catalog.color(id).map(shade)), id)
        };
        Self {
            parts: families(parts.iter().map(part_order).collect()),
            colors: families(colors.iter().map(color_order).collect()),
        }
    }
}

fn families<K: Ord, T: Ord + Copy>(mut ordered: Vec<(K, T)>) -> BTreeMap<T, Vec<T>> {
    ordered.sort();
    let starting_at = |family: &[(K, T)], first: usize| {
        let members: Vec<_> = family.iter().cycle().skip(first).take(family.len()).map(|member| member.1).collect();
        (members[0], members)
    };
    ordered
        .chunks(FAMILY_SIZE)
        .flat_map(|family| (0..family.len()).map(move |first| starting_at(family, first)))
        .collect()
}
