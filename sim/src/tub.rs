//! Fills a tub as a household does: some sets, not all whole, among scraps of others and loose bricks.

use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};
use setsort_catalog::{Catalog, ElementId, SetId};

use crate::{Random, random, spread};

/// A childhood.
const ERA_YEARS: u16 = 12;
const SET_SIZES: std::ops::RangeInclusive<u32> = 30..=1200;

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub sets: usize,
    /// The share of sets that have lost a good part of their pieces.
    pub played_out: f64,
    /// The most that one of the others has lost, as a share of its pieces.
    pub most_lost: f64,
    /// Pieces of no listed set, per piece of one, and how many there are besides.
    pub loose_ratio: f64,
    pub loose_pieces: usize,
}

impl Recipe {
    pub fn household(sets: usize) -> Self {
        Self {
            sets,
            played_out: 0.25,
            most_lost: 0.025,
            loose_ratio: 0.25,
            loose_pieces: if sets == 0 { 2000 } else { 0 },
        }
    }

    /// Whole sets and nothing else.
    pub fn clean(sets: usize) -> Self {
        Self { sets, played_out: 0.0, most_lost: 0.0, loose_ratio: 0.0, loose_pieces: 0 }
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
    /// What the shop's scales would say.
    pub weighed_pieces: u32,
}

impl TrueTub {
    pub fn fill(catalog: &Catalog, recipe: Recipe, seed: u64) -> Result<Self, TooFewSets> {
        let mut random = random(seed, 1);
        let mut usable: Vec<_> =
            catalog.set_ids().filter(|&set| SET_SIZES.contains(&catalog.set(set).size())).collect();
        let anchor =
            usable.choose(&mut random).filter(|_| usable.len() >= recipe.sets).ok_or(TooFewSets(usable.len()))?;
        let year = catalog.set(*anchor).year;
        let distance = |set: &SetId| catalog.set(*set).year.abs_diff(year);
        usable.sort_by_key(distance);
        usable.truncate(usable.partition_point(|set| distance(set) <= ERA_YEARS / 2).max(2 * recipe.sets));
        usable.shuffle(&mut random);
        let (chosen, others) = usable.split_at(recipe.sets);

        let mut tub = Self { pieces: Vec::new(), sets: Vec::new(), weighed_pieces: 0 };
        for &set in chosen {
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
