//! What a sorted tub really brought, judged by the true pieces in each pack.

use std::collections::BTreeMap;

use serde::Serialize;
use setsort_catalog::{ElementId, SetId};
use setsort_engine::Knowledge;

use crate::{Floor, TrueTub};

/// A pack under another name counts as one of the tub's sets if it has this share of that set's needs.
const SAME_SET: f32 = 0.7;

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub pieces: usize,
    pub feeds: usize,
    pub passes: u32,
    pub sets_packed: usize,
    /// Over selling everything as bulk, less packing, strays and handling.
    pub gain: f32,
    /// The gain if each of the tub's sets had simply never been mixed with the rest.
    pub gain_if_never_mixed: f32,
    /// What the gain includes for pieces sold one by one, and for emptying buckets and boxes.
    pub singles_gain: f32,
    pub handling_cost: f32,
    /// Largest first.
    pub tub: Vec<TubSet>,
    /// Packs that are none of the tub's sets.
    pub others_packed: Vec<PackedSet>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TubSet {
    pub set: String,
    pub name: String,
    pub needs: u32,
    /// The share of its pieces that went into the tub.
    pub completeness: f32,
    pub packed: Option<PackedSet>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PackedSet {
    pub set: String,
    pub name: String,
    pub completeness: f32,
    pub strays: u32,
    pub gain: f32,
    pub price_is_estimate: bool,
    /// As the controller labelled it.
    pub from_loose_pieces: bool,
}

impl Score {
    pub fn new(knowledge: &Knowledge, tub: &TrueTub, floor: &Floor) -> Self {
        let (catalog, handling) = (&knowledge.catalog, knowledge.economics.cost_per_handling);
        let describe = |(set, kept): &(SetId, Vec<ElementId>)| {
            let own = appraise(knowledge, *set, kept);
            let (needs, completeness) = (catalog.set(*set).size(), own.completeness);
            (TubSet { set: own.set, name: own.name, needs, completeness, packed: None }, (own.gain - handling).max(0.0))
        };
        let (sets, gains): (Vec<_>, Vec<_>) = tub.sets.iter().map(describe).unzip();
        // A piece that turns out to be worth too little goes back to bulk.
        let single = |&piece: &usize| knowledge.economics.single_gain(knowledge.part_prices.of(tub.pieces[piece]));
        let singles_gain =
            floor.singles.iter().map(single).fold(0.0, |sum, gain| sum + gain.max(-knowledge.economics.cost_per_stray));
        let handling_cost = handling * floor.handled as f32;
        let mut score = Self {
            pieces: tub.pieces.len(),
            feeds: floor.feeds(),
            passes: floor.passes,
            sets_packed: floor.packed.len(),
            gain: singles_gain - handling_cost,
            singles_gain,
            handling_cost,
            gain_if_never_mixed: gains.iter().fold(0.0, |sum, gain| sum + gain),
            tub: sets,
            others_packed: Vec::new(),
        };
        for (claim, pieces) in &floor.packed {
            let elements: Vec<_> = pieces.iter().map(|&piece| tub.pieces[piece]).collect();
            let named = catalog.find_set(&claim.set).expect("the engine packs sets of the same catalogue");
            let versions = catalog.versions(named).map(|version| appraise(knowledge, version, &elements));
            let packed = versions.max_by(|a, b| a.gain.total_cmp(&b.gain)).expect("a set has a version");
            let packed = PackedSet { from_loose_pieces: claim.from_loose_pieces, ..packed };
            score.gain += packed.gain;
            let likeness = |set: SetId| {
                let as_this = appraise(knowledge, set, &elements);
                as_this.completeness - as_this.strays as f32 / elements.len().max(1) as f32
                    + f32::from(catalog.first_version(set) == named)
            };
            let unpacked = score.tub.iter_mut().zip(&tub.sets).filter(|(row, _)| row.packed.is_none());
            match unpacked.map(|(row, (set, _))| (likeness(*set), row)).max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((likeness, row)) if likeness >= SAME_SET => row.packed = Some(packed),
                _ => score.others_packed.push(packed),
            }
        }
        score.tub.sort_by_key(|row| std::cmp::Reverse(row.needs));
        score
    }
}

fn appraise(knowledge: &Knowledge, id: SetId, elements: &[ElementId]) -> PackedSet {
    let mut counts = BTreeMap::<ElementId, u32>::new();
    elements.iter().for_each(|&element| *counts.entry(element).or_default() += 1);
    let (set, price) = (knowledge.catalog.set(id), knowledge.prices.of(id));
    let (mut found, mut strays) = (0, elements.len() as u32);
    for line in &set.lines {
        let count = counts.get(&line.element).copied().unwrap_or_default();
        found += count.min(line.needs.into());
        strays -= count.min(u32::from(line.needs) + u32::from(line.spares));
    }
    let (size, found) = (set.size() as f32, found as f32);
    PackedSet {
        set: set.number.clone(),
        name: set.name.clone(),
        completeness: found / size,
        strays,
        gain: knowledge.economics.gain(price.amount, size, found, elements.len() as f32, strays as f32),
        price_is_estimate: price.is_estimate,
        from_loose_pieces: false,
    }
}
