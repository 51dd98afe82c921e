//! Piles with known sets in them, to score the estimators on.

use std::sync::Arc;

use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};
use setsort_catalog::{Catalog, CatalogBuilder, ColorId, ElementId, Entry, Prices, Role, Set, SetId, TooMany};
use setsort_engine::{
    Knowledge,
    pile::{Finding, Pile, Whole},
};

use crate::{Recipe, TooFewSets, TrueTub, random};

/// Average precision is taken over this many of an estimator's best sets.
const RANKS: usize = 10;

#[derive(Debug)]
pub struct KnownPile {
    pub pile: Pile,
    /// Of sets with the same contents, the one that stands for them.
    pub sets: Vec<SetId>,
}

/// The sets that the engine looks for.
pub fn sought(knowledge: &Knowledge) -> Vec<SetId> {
    knowledge.catalog.set_ids().filter(|&set| knowledge.stand_in(set) == Some(set)).collect()
}

/// With at most so many of its sought sets, drawn at random, and if need be with every piece in one colour.
pub fn narrowed(knowledge: &Knowledge, most: usize, keeps_colors: bool, seed: u64) -> Result<Arc<Knowledge>, TooMany> {
    let (catalog, mut builder) = (&knowledge.catalog, CatalogBuilder::default());
    for part in catalog.parts() {
        builder.add_part(&part.number, "", None);
    }
    for &id in sought(knowledge).sample(&mut random(seed, 20), most) {
        let set = catalog.set(id);
        let entries = set.lines.iter().flat_map(|line| {
            let element = catalog.element(line.element);
            let (part, color) = (element.part, if keeps_colors { element.color } else { ColorId(0) });
            [(line.needs, Role::Needed), (line.spares, Role::Spare)].map(|(count, role)| Entry {
                part,
                color,
                quantity: count.into(),
                role,
            })
        });
        let bare = Set { number: set.number.clone(), year: set.year, ..Set::default() };
        builder.add_set(bare, entries.filter(|entry| entry.quantity > 0).collect());
    }
    let catalog = builder.build()?;
    let prices = Prices::new(&catalog, []);
    Ok(Arc::new(Knowledge::new(catalog, prices, knowledge.economics.clone(), None)))
}

impl KnownPile {
    /// Each piece is drawn from one of the sets, with replacement.
    pub fn drawn(knowledge: &Knowledge, sets: usize, pieces: usize, seed: u64) -> Self {
        let mut random = random(seed, 21);
        let sets: Vec<_> = sought(knowledge).sample(&mut random, sets).copied().collect();
        let boxes: Vec<_> = sets.iter().map(|&set| needs(&knowledge.catalog, set)).collect();
        let piece =
            |_| *boxes[random.random_range(0..boxes.len())].choose(&mut random).expect("sought sets have pieces");
        Self { pile: pile((0..pieces).map(piece), Whole::Tub(None)), sets }
    }

    /// The first pieces out of a household's tub, or all of them.
    pub fn poured(knowledge: &Knowledge, sets: usize, pieces: usize, seed: u64) -> Result<Self, TooFewSets> {
        let mut tub = TrueTub::fill(&knowledge.catalog, Recipe::household(sets), None, seed)?;
        tub.pieces.shuffle(&mut random(seed, 22));
        let whole = if pieces >= tub.pieces.len() { Whole::Itself } else { Whole::Tub(Some(tub.weighed_pieces)) };
        let sets = tub.sets.iter().filter_map(|(set, _)| knowledge.stand_in(*set)).collect();
        Ok(Self { pile: pile(tub.pieces.into_iter().take(pieces), whole), sets })
    }

    /// Over all the pile's sets, so with a hundred it cannot be above 0.1.
    pub fn average_precision(&self, findings: &[Finding]) -> f64 {
        let right = (1..).zip(findings.iter().take(RANKS)).filter(|(_, finding)| self.sets.contains(&finding.set));
        (1..).zip(right).fold(0.0, |sum, (hits, (rank, _))| sum + f64::from(hits) / f64::from(rank))
            / self.sets.len().max(1) as f64
    }
}

fn needs(catalog: &Catalog, set: SetId) -> Vec<ElementId> {
    catalog.set(set).lines.iter().flat_map(|line| std::iter::repeat_n(line.element, line.needs.into())).collect()
}

fn pile(pieces: impl Iterator<Item = ElementId>, whole: Whole) -> Pile {
    let mut pile = Pile { whole, ..Pile::default() };
    pieces.for_each(|element| *pile.counts.entry(element).or_default() += 1);
    pile
}
