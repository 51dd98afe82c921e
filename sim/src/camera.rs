//! A fallible camera: it mixes up similar parts and similar colours, and sometimes sees nothing.

use std::collections::BTreeMap;

use rand::RngExt;
use setsort_catalog::{Catalog, ColorId, Element, ElementId, PartId};
use setsort_proto::{IdSpace, Reading};

use crate::{Random, random};

const FAMILY_SIZE: usize = 3;
const LEAST_LISTED: f64 = 0.01;
/// A worn or dirty piece misleads the camera in the same way when it is fed again.
const SAME_MISTAKE: f64 = 0.4;
const HABIT_STRENGTH: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// About how often the first part is wrong, and again the first colour.
    pub misread: f64,
    pub unread: f64,
    /// The share of parts that are often taken for one other part, with the truth not listed at all.
    pub habits: f64,
}

impl Faults {
    pub const USUAL: Self = Self { misread: 0.04, unread: 0.01, habits: 0.0 };
}

#[derive(Debug)]
pub struct Camera {
    faults: Faults,
    seed: u64,
    random: Random,
    /// What each part and colour can be mistaken for, itself first.
    similar_parts: BTreeMap<PartId, Vec<PartId>>,
    similar_colors: BTreeMap<ColorId, Vec<ColorId>>,
}

impl Camera {
    pub fn new(catalog: &Catalog, faults: Faults, seed: u64) -> Self {
        let (mut parts, mut colors) = (BTreeMap::new(), BTreeMap::new());
        for line in catalog.sets().iter().flat_map(|set| &set.lines) {
            let element = catalog.element(line.element);
            *parts.entry(element.part).or_insert(0_u32) += 1;
            *colors.entry(element.color).or_insert(0_u32) += 1;
        }
        // Families are of like commonness, or the rare member could simply be ruled out.
        let part_order =
            |(&id, uses): (&PartId, &u32)| ((catalog.part(id).category, uses.ilog2() / 3, &catalog.part(id).name), id);
        let color_order = |(&id, uses): (&ColorId, &u32)| {
            let shade = |color: &setsort_catalog::Color| (color.transparent, color.rgb.map(|channel| channel / 96));
            ((uses.ilog2() / 5, catalog.color(id).map(shade)), id)
        };
        Self {
            similar_parts: families(parts.iter().map(part_order).collect()),
            similar_colors: families(colors.iter().map(color_order).collect()),
            random: random(seed, 2),
            faults,
            seed,
        }
    }

    /// `piece` tells apart pieces of the same element.
    pub fn read(&mut self, catalog: &Catalog, piece: usize, element: ElementId) -> Reading {
        if self.random.random_bool(self.faults.unread) {
            return Reading::default();
        }
        let mut own_flaws = random(self.seed, 1000 + piece as u64);
        let source = if self.random.random_bool(SAME_MISTAKE) { &mut own_flaws } else { &mut self.random };
        let element = catalog.element(element);
        let has_habit = random(element.part.0.into(), 3).random_bool(self.faults.habits);
        let parts = &self.similar_parts[&element.part];
        let parts = &parts[usize::from(has_habit && parts.len() > 1 && source.random_bool(HABIT_STRENGTH))..];
        let number = |(part, score): (PartId, f32)| (catalog.part(part).number.clone(), score);
        Reading {
            ids: IdSpace::Rebrickable,
            parts: rank(parts, self.faults.misread, source).into_iter().map(number).collect(),
            colors: rank(&self.similar_colors[&element.color], self.faults.misread, source)
                .into_iter()
                .map(|(c, p)| (c.0, p))
                .collect(),
            ..Reading::default()
        }
    }
}

/// As a classifier that knows only BrickLink's ids would have answered. What has no known id gets one that means nothing.
pub fn in_bricklink_ids(catalog: &Catalog, reading: Reading) -> Reading {
    let (ids, color) = (catalog.bricklink(), ColorId(reading.top_color().unwrap_or_default()));
    let theirs = |number: &str, color| ids.ids_of(Element { part: catalog.find_mould(number)?, color });
    let part = |(number, score): &(String, f32)| {
        let unknown = || if ids.knows_parts() { format!("other-{number}") } else { number.clone() };
        (theirs(number, color).map_or_else(unknown, |(theirs, _)| theirs.to_owned()), *score)
    };
    let mut answer =
        Reading { ids: IdSpace::BrickLink, parts: reading.parts.iter().map(part).collect(), ..Reading::default() };
    for (color, score) in reading.colors.iter().map(|&(color, score)| (ColorId(color), score)) {
        if ids.knows_colors() {
            let of_element = reading.top_part().and_then(|number| theirs(number, color)).map(|(_, color)| color);
            answer.colors.push((of_element.or(ids.color_id(color)).unwrap_or(-1), score));
        } else {
            answer.color_names.extend(catalog.color(color).map(|color| (color.name.clone(), score)));
        }
    }
    answer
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

/// Draws the scores first, then gives the truth each rank with that rank's score, so that the scores are honest.
fn rank<T: Copy>(truth_first: &[T], misread: f64, random: &mut Random) -> Vec<(T, f32)> {
    let is_hard = truth_first.len() > 1 && random.random_bool((4.0 * misread).min(1.0));
    let doubt = if is_hard { random.random_range(0.02..0.48) } else { 0.0 };
    let second = if truth_first.len() > 2 { random.random_range(0.5..1.0) } else { 1.0 };
    let scores = [1.0 - doubt, doubt * second, doubt * (1.0 - second)];

    let mut ranked = truth_first.to_vec();
    if ranked.len() > 2 && random.random() {
        ranked.swap(1, 2);
    }
    let roll = random.random::<f64>();
    let true_rank = usize::from(roll >= scores[0]) + usize::from(roll >= scores[0] + scores[1]);
    ranked.swap(0, true_rank.min(truth_first.len() - 1));
    ranked
        .into_iter()
        .zip(scores)
        .filter(|(_, score)| *score >= LEAST_LISTED)
        .map(|(id, score)| (id, score as f32))
        .collect()
}
