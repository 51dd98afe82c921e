//! A suspect is one set that may be in the tub, with the alternatives that could explain the same pieces.

use libm::expf;
use setsort_catalog::{ElementId, SetId};

use super::{evidence::Evidence, fit::Fit, prior::Completeness, tally::Claim};

pub(super) const MAX_ALTERNATIVES: usize = 8;
const LEAST_KEPT: f32 = 0.002;
/// Less likely alternatives are kept, but claim no pieces.
const LEAST_CLAIMING: f32 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SuspectId(pub(super) u32);

#[derive(Clone, Debug)]
pub(crate) struct Alternative {
    pub set: SetId,
    /// That the suspect exists and is this set, if only a scrap of it.
    pub probability: f32,
    pub completeness: Completeness,
    pub(super) pace: f32,
    pub(super) fit: Fit,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Suspect {
    /// Likeliest first.
    pub alternatives: Vec<Alternative>,
    pub(super) claims: Vec<(u32, Claim)>,
    pub(super) schedule: Schedule,
}

/// When a suspect is next worth a look.
#[derive(Clone, Debug, Default)]
pub(super) struct Schedule {
    pub queued: bool,
    /// The number of pieces read at its last review.
    pub reviewed_at: f32,
    /// How much has been seen since then that bears on it.
    pub news: f32,
    /// The number of pieces it accounted for when rivals were last sought.
    pub searched_at: f32,
    /// Whether it has no pieces of its own to speak of, and the number it accounted for when last regrouped.
    pub is_plain: bool,
    pub regrouped_at: f32,
}

impl SuspectId {
    /// An id for a target that no suspect stands behind.
    pub fn unsuspected(number: u32) -> Self {
        Self(u32::MAX - number)
    }
}

impl Alternative {
    pub(super) fn new(set: SetId, pace: f32) -> Self {
        Self { set, probability: 0.0, completeness: Completeness::default(), pace, fit: Fit::default() }
    }

    /// How many of the pieces read were its own, at its last review.
    pub fn pieces(&self) -> f32 {
        self.fit.pieces.mean
    }

    /// Only a small part of the set can be there, so it matters little which set it is.
    pub(super) fn is_scrap(&self) -> bool {
        self.completeness.enough < 0.03
    }

    /// That the set itself went into the tub, not just a scrap of it.
    pub fn present(&self) -> f32 {
        self.probability * self.completeness.enough
    }
}

impl Suspect {
    /// The probability that it is any of its alternatives.
    pub fn existence(&self) -> f32 {
        self.alternatives.iter().map(|alternative| alternative.probability).sum()
    }

    /// The probability that it is more than a scrap of any of them.
    pub fn present(&self) -> f32 {
        self.alternatives.iter().map(Alternative::present).sum()
    }

    pub fn lead(&self) -> &Alternative {
        &self.alternatives[0]
    }

    /// Turns the alternatives' log-odds, in their order, into probabilities, and drops the hopeless.
    pub(super) fn weigh(&mut self, log_odds: &[f32]) {
        let top = log_odds.iter().copied().fold(0.0, f32::max);
        let total = expf(-top) + log_odds.iter().map(|odds| expf(odds - top)).sum::<f32>();
        for (alternative, odds) in self.alternatives.iter_mut().zip(log_odds) {
            alternative.probability = expf(odds - top) / total;
        }
        self.alternatives.retain(|alternative| alternative.probability >= LEAST_KEPT);
        self.alternatives.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        self.alternatives.truncate(MAX_ALTERNATIVES);
    }

    pub(super) fn withdraw_claims(&mut self, evidence: &mut Evidence) {
        for (tally, claim) in self.claims.drain(..) {
            evidence.tallies[tally as usize].withdraw_claim(&claim);
        }
    }

    pub(super) fn make_claims(&mut self, id: SuspectId, evidence: &mut Evidence) {
        let mut lines = Vec::new();
        for alternative in self.alternatives.iter().filter(|alternative| alternative.probability >= LEAST_CLAIMING) {
            let Alternative { set, probability, pace, ref fit, .. } = *alternative;
            for ((line, class), ratio) in evidence.knowledge.classified_lines(set).zip(&fit.line_ratios) {
                // Dividing by the line's own ratio leaves what the other elements say.
                let (odds, lost) = (probability / ratio, fit.loss_rates[class as usize]);
                let (weight, pooled_weight) = (odds * (1.0 - lost), odds * (1.0 - lost.max(lost / ratio)).max(0.0));
                let claim = Claim { suspect: id, needs: line.needs, spares: line.spares, weight, pooled_weight, pace };
                lines.push(Holding { element: line.element, probability, odds, claim });
            }
        }
        lines.sort_by_key(|line| (line.element, line.claim.needs));

        for holding in lines.chunk_by(|a, b| a.element == b.element) {
            let lacking = (1.0 - holding.iter().map(|line| line.probability).sum::<f32>()).max(0.0);
            let total = lacking + holding.iter().map(|line| line.odds).sum::<f32>();
            for same in holding.chunk_by(|a, b| a.claim.needs == b.claim.needs) {
                let weight: f32 = same.iter().map(|line| line.claim.weight).sum();
                let pooled_weight = same.iter().map(|line| line.claim.pooled_weight).sum::<f32>() / total;
                let pace = same.iter().map(|line| line.claim.weight / weight * line.claim.pace).sum();
                let claim = Claim { weight: weight / total, pooled_weight, pace, ..same[0].claim };
                // A piece that brought the suspect about keeps a claim, however weak, to show whose it may be.
                if claim.weight >= 0.5 * LEAST_CLAIMING || same[0].odds < 0.5 * same[0].probability {
                    self.claims.push((evidence.add_claim(same[0].element, claim) as u32, claim));
                }
            }
        }
    }
}

/// One line of one alternative.
struct Holding {
    element: ElementId,
    /// The alternative's probability, and its weight without this element's evidence.
    probability: f32,
    odds: f32,
    claim: Claim,
}
