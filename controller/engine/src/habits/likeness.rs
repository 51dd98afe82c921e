//! Which part a camera would take another for, before anything is known of the camera: one of the same
//! category, the more so the further their names run together.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use setsort_catalog::{Catalog, PartId};

/// Numbers of leading words, each with the chance that a look-alike is drawn from the parts that share them.
const CIRCLES: [(usize, f32); 5] = [(0, 0.2), (1, 0.15), (2, 0.2), (4, 0.2), (6, 0.15)];

#[derive(Clone, Debug)]
pub(crate) struct Likeness(Vec<Circles>);

#[derive(Clone, Copy, Debug, Default)]
struct Circles {
    /// Classifiers lean towards the parts that they have seen most.
    weight: f32,
    names: [u32; CIRCLES.len()],
    /// Each circle's chance, per unit of the weight of its other members.
    chances: [f32; CIRCLES.len()],
}

impl Likeness {
    pub fn new(catalog: &Catalog, holders: impl Iterator<Item = usize>) -> Self {
        let mut parts = vec![Circles::default(); catalog.parts().len()];
        catalog
            .elements()
            .iter()
            .zip(holders)
            .for_each(|(e, holders)| parts[e.part.index()].weight += holders as f32 + 1.0);
        let mut totals = FxHashMap::<u32, f32>::default();
        for (circles, part) in parts.iter_mut().zip(catalog.parts()) {
            circles.weight = circles.weight.sqrt();
            for (name, (words, _)) in circles.names.iter_mut().zip(CIRCLES) {
                let mut hasher = FxHasher::default();
                (part.category, words as u8).hash(&mut hasher);
                part.name.split(' ').take(words).for_each(|word| word.hash(&mut hasher));
                *name = hasher.finish() as u32;
                *totals.entry(*name).or_default() += circles.weight;
            }
        }
        for circles in &mut parts {
            circles.chances =
                std::array::from_fn(|i| CIRCLES[i].1 / (totals[&circles.names[i]] - circles.weight + 2.0));
        }
        Self(parts)
    }

    /// The chance that `read` is the part that `real` is mistaken for, if it is mistaken for any.
    pub fn chance(&self, real: PartId, read: PartId) -> f32 {
        let (real, read) = (&self.0[real.index()], &self.0[read.index()]);
        let shared = (0..CIRCLES.len()).filter(|&circle| real.names[circle] == read.names[circle]);
        read.weight.max(1.0) * shared.map(|circle| real.chances[circle]).sum::<f32>()
    }
}
