//! Fills a tub as a household does: some sets, not all whole, among scraps of others and loose bricks.

use rand::{RngExt, seq::IndexedRandom};
use setsort_catalog::{Catalog, ElementId, Popularity, SetId};

use crate::{Random, random, spread, wear::Wear};

/// These are drawn afresh for every tub: from one childhood to a family's two, and from good scales to a guess.
const ERA_YEARS: std::ops::Range<u16> = 5..25;
const WEIGHING_ERROR: std::ops::Range<f64> = 0.05..0.35;
/// The logarithm of a tub's loose ratio strays from its recipe's by this much.
const LOOSE_SPREAD: f64 = 0.6;
/// The median share of a set that one of a tub's scraps holds.
const SCRAP_SHARE: std::ops::Range<f64> = 0.01..0.12;
/// The share of a rough tub's loose pieces that were bought by the cup, and the pieces in the smallest cup.
const CUP_SHARE: std::ops::Range<f64> = 0.0..0.35;
const SMALLEST_CUP: std::ops::Range<f64> = 5.0..40.0;
const LARGEST_CUP: f64 = 600.0;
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
    /// Pieces of no listed set, per piece of one in a usual tub, and how many there are besides.
    pub loose_ratio: f64,
    pub loose_pieces: usize,
    /// Figures, prints, large parts and whole lines have gone missing, and some loose pieces came by the cup.
    pub is_rough: bool,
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

    /// With the flaws that real piles show.
    pub const fn rough(sets: usize) -> Self {
        Self { is_rough: true, loose_ratio: 0.5, ..Self::household(sets) }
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
            is_rough: false,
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
        let (mut random, mut habits) = (random(seed, 1), random(seed, 5));
        let (era, weighing_error) = (habits.random_range(ERA_YEARS), habits.random_range(WEIGHING_ERROR));
        let loose_ratio = recipe.loose_ratio * spread(&mut habits, LOOSE_SPREAD);
        let usual_scrap = habits.random_range(SCRAP_SHARE);
        let wear = if recipe.is_rough { Wear::rough(&mut habits) } else { Wear::default() };
        let mut usable: Vec<_> =
            catalog.set_ids().filter(|&set| SET_SIZES.contains(&catalog.set(set).size())).collect();
        let anchor =
            usable.choose(&mut random).filter(|_| usable.len() >= recipe.sets).ok_or(TooFewSets(usable.len()))?;
        let year = catalog.set(*anchor).year;
        let distance = |set: &SetId| catalog.set(*set).year.abs_diff(year);
        usable.sort_by_key(distance);
        usable.truncate(usable.partition_point(|set| distance(set) <= era / 2).max(2 * recipe.sets));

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
            let [needed, spares] = wear.remains(catalog, set, 1.0 - lost, &mut random);
            tub.pieces.extend(needed.iter().chain(&spares));
            tub.sets.push((set, needed));
        }
        let loose = (loose_ratio * tub.pieces.len() as f64) as usize + recipe.loose_pieces;
        let total = tub.pieces.len() + loose;
        if recipe.is_rough {
            let in_cups = (habits.random_range(CUP_SHARE) * loose as f64) as usize;
            tub.pieces.extend(cups(catalog, &usable, in_cups, &mut habits));
        }
        while tub.pieces.len() < total {
            let source = others.choose(&mut random).unwrap_or(&usable[0]);
            // From a lone brick to a good handful.
            let share = (usual_scrap * spread(&mut random, 1.0)).min(0.3);
            let [scrap, _] = wear.remains(catalog, *source, share, &mut random);
            tub.pieces.extend(scrap);
        }
        tub.weighed_pieces = (tub.pieces.len() as f64 * spread(&mut random, weighing_error)) as u32;
        Ok(tub)
    }

    /// Whether the set itself went in, with at least 40% of its pieces.
    pub fn holds(&self, catalog: &Catalog, set: SetId) -> bool {
        let is_it = |held: SetId| catalog.first_version(held) == catalog.first_version(set);
        self.sets.iter().any(|(held, kept)| is_it(*held) && kept.len() as f32 >= 0.4 * catalog.set(*held).size() as f32)
    }
}

/// About so many pieces, in heaps of one element each. Cups hold what sets have several of.
fn cups(catalog: &Catalog, sets: &[SetId], pieces: usize, random: &mut Random) -> Vec<ElementId> {
    let lines: Vec<_> = sets.iter().flat_map(|&set| &catalog.set(set).lines).filter(|line| line.needs >= 4).collect();
    let (smallest, mut cups) = (random.random_range(SMALLEST_CUP), Vec::new());
    while cups.len() < pieces
        && let Some(line) = lines.choose(random)
    {
        let size = (smallest / (1.0 - random.random::<f64>())).min(LARGEST_CUP);
        cups.extend(std::iter::repeat_n(line.element, size as usize));
    }
    cups
}
