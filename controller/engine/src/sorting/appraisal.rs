//! What some pieces are worth as a given set.

use setsort_catalog::SetId;
use setsort_proto::SetProgress;

use super::{count::Count, stock::Piece};
use crate::Knowledge;

#[derive(Clone, Debug)]
pub(crate) struct Appraisal {
    pub set: SetId,
    /// For each of the set's lines.
    pub counts: Vec<Count>,
    pub pieces: f32,
    pub found: f32,
    pub strays: f32,
}

impl Appraisal {
    pub fn new<'a>(knowledge: &Knowledge, set: SetId, pieces: impl Iterator<Item = &'a Piece>) -> Self {
        let lines = &knowledge.catalog.set(set).lines;
        let mut appraisal =
            Self { set, counts: vec![Count::default(); lines.len()], pieces: 0.0, found: 0.0, strays: 0.0 };
        let mut lone_halves = Vec::new();
        for piece in pieces {
            // An assembly is there once both its halves are.
            let pair = piece.as_read.half.map(|half| [(half.assembly, 1.0)]);
            if let Some(half) = piece.as_read.half {
                let Some(partner) = lone_halves.iter().position(|&lone| lone == half.other()) else {
                    lone_halves.push(half);
                    continue;
                };
                lone_halves.swap_remove(partner);
            }
            appraisal.pieces += 1.0;
            for &(element, probability) in pair.as_ref().map_or(&piece.identity.elements[..], |pair| pair) {
                if let Ok(line) = lines.binary_search_by_key(&element, |line| line.element) {
                    appraisal.counts[line].add(probability);
                }
            }
        }
        let mut belonging = 0.0;
        for (line, count) in knowledge.lines(set).zip(&appraisal.counts) {
            let (needs, in_box) = (u32::from(line.needs), u32::from(line.needs) + u32::from(line.spares));
            appraisal.found += needs as f32 - count.expected_short_of(needs);
            belonging += in_box as f32 - count.expected_short_of(in_box);
        }
        appraisal.strays = (appraisal.pieces - belonging).max(0.0);
        appraisal
    }

    /// The gain over bulk from packing them, once `more` of the missing pieces have been added.
    pub fn gain_with(&self, knowledge: &Knowledge, more: f32) -> f32 {
        let (price, size) = (knowledge.price(self.set), knowledge.size(self.set));
        knowledge.economics.gain(price, size, self.found + more, self.pieces + more, self.strays)
    }

    pub fn progress(&self, knowledge: &Knowledge, completeness: f32, from_loose_pieces: bool) -> SetProgress {
        let (set, price) = (knowledge.catalog.set(self.set), knowledge.prices.of(self.set));
        SetProgress {
            set: set.number.clone(),
            name: set.title(),
            needs: set.size(),
            completeness,
            price: price.amount,
            price_is_estimate: price.is_estimate,
            gain: self.gain_with(knowledge, 0.0),
            from_loose_pieces,
        }
    }
}
