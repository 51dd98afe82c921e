//! Some pieces against a set's needs, in whole numbers, for whoever packs them.

use std::collections::BTreeMap;

use setsort_catalog::{ElementId, SetId};
use setsort_proto::Sheet;

use super::{Sorter, routing::LEAST_SURE, stock::Piece};
use crate::look::Identity;

/// A piece less sure than this is worth a look.
const NEEDS_NO_CHECK: f32 = 0.9;

impl Sorter {
    /// Of what has been collected for the set, or if nothing has, of every piece on the rig and the shelf.
    pub fn sheet_so_far(&self, set: SetId) -> Sheet {
        let collected = self.targets.values().filter(|target| target.set() == set).map(|target| self.places_of(target));
        match collected.filter(|places| !places.is_empty()).max_by_key(|places| self.stock.pieces_in(places).count()) {
            Some(places) => self.sheet(set, self.stock.pieces_in(&places)),
            None => {
                let (places, needed) =
                    (Vec::from_iter(self.stock.filled_places().cloned()), self.knowledge.catalog.set(set));
                let may_fit =
                    |piece: &&Piece| piece.identity.elements.iter().any(|(element, _)| needed.line(*element).is_some());
                Sheet {
                    strays: Vec::new(),
                    unnamed: 0,
                    ..self.sheet(set, self.stock.pieces_in(&places).filter(may_fit))
                }
            }
        }
    }

    pub(super) fn sheet<'a>(&self, set: SetId, pieces: impl Iterator<Item = &'a Piece>) -> Sheet {
        let set = self.knowledge.catalog.set(set);
        let mut identities = Vec::from_iter(pieces.map(|piece| &piece.identity));
        let surety = |identity: &Identity| identity.likeliest().map_or(0.0, |(_, probability)| probability);
        // The sure pieces take their lines first, so that a doubtful one is checked only if it is needed.
        identities.sort_by_cached_key(|identity| std::cmp::Reverse(surety(identity).to_bits()));

        let (mut sheet, mut held) = (Sheet::default(), BTreeMap::<ElementId, u32>::new());
        let (mut strays, mut to_check) = (BTreeMap::new(), BTreeMap::new());
        for identity in identities {
            let room = |element| set.line(element).map_or(0, |line| u32::from(line.needs) + u32::from(line.spares));
            let fitting = identity
                .elements
                .iter()
                .filter(|&&(element, p)| p >= LEAST_SURE && held.get(&element).copied().unwrap_or(0) < room(element));
            match (fitting.max_by(|a, b| a.1.total_cmp(&b.1)), identity.likeliest()) {
                (Some(&(element, probability)), _) => {
                    let count = held.entry(element).or_default();
                    *count += 1;
                    if probability < NEEDS_NO_CHECK && set.line(element).is_some_and(|line| *count <= line.needs.into())
                    {
                        *to_check.entry(element).or_default() += 1;
                    }
                }
                (None, Some((element, probability))) if probability >= LEAST_SURE => {
                    *strays.entry(element).or_default() += 1
                }
                (None, _) => sheet.unnamed += 1,
            }
        }

        let mut missing = BTreeMap::new();
        for line in &set.lines {
            let (held, needs) = (held.get(&line.element).copied().unwrap_or(0), u32::from(line.needs));
            let outside_figures = needs.saturating_sub(line.in_figures.into());
            for (counts, needs) in [(&mut sheet.with_figures, needs), (&mut sheet.without_figures, outside_figures)] {
                *counts = (counts.0 + held.min(needs), counts.1 + needs);
            }
            missing.extend((held < needs).then(|| (line.element, needs - held)));
        }
        [sheet.missing, sheet.strays, sheet.to_check] =
            [missing, strays, to_check].map(|counts| self.knowledge.lots(counts));
        sheet
    }
}
