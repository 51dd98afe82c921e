//! Fills a tub as a household does: some sets, not all whole, among scraps of others and loose bricks.

use rand::{RngExt, seq::IndexedRandom};
use setsort_catalog::{Catalog, ElementId, Popularity, SetId};

use crate::{Random, random, spread};

/// A childhood.
const ERA_YEARS: u16 = 12;
const FAVOURITE_THEMES: usize = 3;
const SET_SIZES: std::ops::RangeInclusive<u32> = 30..=1200;

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub sets: usize,
    /// How many of them are there twice.
    pub doubled: usize,
    /// The share of them that are of the owner's few favourite themes.
    pub favourite_share: f64,
    /// The share of sets that have lost a good part of their pieces.
    pub played_out: f64,
    /// The most that one of the others has lost, as a share of its pieces.
    pub most_lost: f64,
    /// Pieces of no listed set, per piece of one, and how many there are besides.
    pub loose_ratio: f64,
    pub loose_pieces: usize,
}

impl Recipe {
    pub const fn household(sets: usize) -> Self {
        Self {
            played_out: 0.25,
            most_lost: 0.025,
            loose_ratio: 0.25,
            loose_pieces: if sets == 0 { 2000 } else { 0 },
            ..Self::clean(sets)
        }
    }

    /// Whole sets and nothing else.
    pub const fn clean(sets: usize) -> Self {
        Self {
            sets,
            doubled: 0,
            favourite_share: 0.0,
            played_out: 0.0,
            most_lost: 0.0,
            loose_ratio: 0.0,
            loose_pieces: 0,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the catalogue has only {0} sets of {low} to {high} pieces to fill a tub from", low = SET_SIZES.start(), high = SET_SIZES.end())]
pub struct TooFewSets(usize);

#[derive(Clone, Debug)]
pub struct TrueTub {
    /// The element of each physical piece.
    pub pieces: Vec<ElementId>,
    /// The sets that went in, each with the needed pieces that it still had.
    pub sets: Vec<(SetId, Vec<ElementId>)>,
    pub favourite_themes: Vec<u16>,
    /// What the shop's scales would say.
    pub weighed_pieces: u32,
}

impl TrueTub {
    /// With `popularity`, sets are drawn by it.
    pub fn fill(
        catalog: &Catalog,
        recipe: Recipe,
        popularity: Option<&Popularity>,
        seed: u64,
    ) -> Result<Self, TooFewSets> {
        let mut random = random(seed, 1);
        let mut usable: Vec<_> =
            catalog.set_ids().filter(|&set| SET_SIZES.contains(&catalog.set(set).size())).collect();
        let anchor =
            usable.choose(&mut random).filter(|_| usable.len() >= recipe.sets).ok_or(TooFewSets(usable.len()))?;
        let year = catalog.set(*anchor).year;
        let distance = |set: &SetId| catalog.set(*set).year.abs_diff(year);
        usable.sort_by_key(distance);
        usable.truncate(usable.partition_point(|set| distance(set) <= ERA_YEARS / 2).max(2 * recipe.sets));

        let main_theme = |set: &SetId| catalog.themes_of(catalog.set(*set)).last();
        let favourite_themes: Vec<_> = usable.sample(&mut random, FAVOURITE_THEMES).filter_map(main_theme).collect();
        let is_favourite = |set: &SetId| main_theme(set).is_some_and(|theme| favourite_themes.contains(&theme));
        let favourites = usable.iter().filter(|set| is_favourite(set)).count() as f64 / usable.len() as f64;
        // Sorting by exponential times draws without replacement, by weight.
        usable.sort_by_cached_key(|set| {
            let liking = 1.0 - recipe.favourite_share
                + if is_favourite(set) { recipe.favourite_share / favourites } else { 0.0 };
            let weight = liking * popularity.map_or(1.0, |popularity| f64::from(popularity.of(*set)));
            (-libm::log(1.0 - random.random::<f64>()) / weight).abs().to_bits()
        });
        let (chosen, others) = usable.split_at(recipe.sets);

        let mut tub = Self { pieces: Vec::new(), sets: Vec::new(), favourite_themes, weighed_pieces: 0 };
        for &set in chosen.iter().chain(chosen.iter().take(recipe.doubled)) {
            let played_out = random.random_bool(recipe.played_out);
            let lost =
                if played_out { random.random_range(0.05..0.6) } else { recipe.most_lost * random.random::<f64>() };
            let needed = draw(catalog, set, 1.0 - lost, |line| line.needs, &mut random);
            tub.pieces.extend(&needed);
            tub.pieces.extend(draw(catalog, set, 0.7 * (1.0 - lost), |line| line.spares, &mut random));
            tub.sets.push((set, needed));
        }
        let total = tub.pieces.len() + (recipe.loose_ratio * tub.pieces.len() as f64) as usize + recipe.loose_pieces;
        while tub.pieces.len() < total {
            let source = others.choose(&mut random).unwrap_or(&usable[0]);
            // From a lone brick to a good handful.
            let share = (0.015 * spread(&mut random, 1.3)).min(0.25);
            tub.pieces.extend(draw(catalog, *source, share, |line| line.needs, &mut random));
        }
        tub.weighed_pieces = (tub.pieces.len() as f64 * spread(&mut random, 0.15)) as u32;
        Ok(tub)
    }

    /// Whether the set itself went in, with at least 40% of its pieces.
    pub fn holds(&self, catalog: &Catalog, set: SetId) -> bool {
        let is_it = |held: SetId| catalog.first_version(held) == catalog.first_version(set);
        self.sets.iter().any(|(held, kept)| is_it(*held) && kept.len() as f32 >= 0.4 * catalog.set(*held).size() as f32)
    }
}

fn draw(
    catalog: &Catalog,
    set: SetId,
    share: f64,
    quantity: impl Fn(&setsort_catalog::Line) -> u16,
    random: &mut Random,
) -> Vec<ElementId> {
    let pieces =
        catalog.set(set).lines.iter().flat_map(|line| std::iter::repeat_n(line.element, quantity(line).into()));
    pieces.filter(|_| random.random_bool(share)).collect()
}
