//! Sends a piece to the bucket where it is expected to be worth most.

use setsort_catalog::ElementId;
use setsort_proto::{Bucket, Place};

use super::{Sorter, stock::Piece, target::Home};
use crate::{belief::SuspectId, look::Identity};

/// The chance that a second look settles a piece that the first left in doubt, or keeps one that it did not.
const SECOND_LOOK: f32 = 0.9;
/// Whatever it might gain, a piece less likely than this to be right stays out of a set's bucket.
const LEAST_SURE: f32 = 0.15;

/// One element that a piece may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub element: ElementId,
    pub probability: f32,
    /// The chance that no spare one comes later to stand in for it.
    pub scarcity: f32,
    /// What it is expected to add to sets that have not been noticed yet.
    pub unnoticed_value: f32,
}

/// What one target stands to gain from a piece.
#[derive(Clone, Copy)]
struct Bid {
    target: SuspectId,
    sure: f32,
    useful: f32,
    value: f32,
}

impl Sorter {
    /// Records a piece and returns its number and its bucket.
    pub fn route(&mut self, candidates: &[Candidate]) -> (usize, Bucket) {
        let (bucket, target) = self.choose(candidates);
        let identity = Identity { elements: candidates.iter().map(|c| (c.element, c.probability)).collect() };
        let mut piece = Piece { identity, pass: self.pass, kept_for: None };
        let number = self.stock.pieces.len();
        if let Some((id, target)) = target.and_then(|id| Some((id, self.targets.get_mut(&id)?))) {
            self.wants.give(id, &piece);
            if target.bucket().is_none() {
                piece.kept_for = Some(id);
                target.kept.push(number);
            }
        }
        self.stock.pieces.push(piece);
        self.stock.put(number, Place::Bucket(bucket));
        (number, bucket)
    }

    fn choose(&self, candidates: &[Candidate]) -> (Bucket, Option<SuspectId>) {
        let economics = &self.knowledge.economics;
        let mut bids: Vec<Bid> = Vec::new();
        // What the piece would bring in a later pass, and the want that accounts for most of that.
        let (mut later, mut main_want) = (0.0, None::<(Bid, f32)>);
        for candidate in candidates {
            let Candidate { element, probability, scarcity, unnoticed_value } = *candidate;
            let mut best_value = 0.0_f32;
            for want in self.wants.of(element) {
                let (useful, value) = want.worth();
                let bid = Bid {
                    target: want.target,
                    sure: probability,
                    useful: probability * useful,
                    value: probability * value * scarcity,
                };
                // A second look may settle what this piece is, but not whether the set needs it.
                let needless = self.targets[&want.target].chance() - useful;
                best_value = best_value.max(bid.value - probability * needless.max(0.0) * economics.stray_loss());
                // A doubtful set finds another such piece if it is real, so a surer one goes first.
                if main_want.is_none_or(|(main, _)| bid.value * bid.useful > main.value * main.useful) {
                    main_want = Some((bid, scarcity));
                }
                if self.targets[&want.target].bucket().is_some() {
                    match bids.iter_mut().find(|earlier| earlier.target == bid.target) {
                        Some(earlier) => earlier.add(bid),
                        None => bids.push(bid),
                    }
                }
            }
            later += best_value + probability * scarcity * unnoticed_value;
        }

        let mut put_off = (0.0, self.bulk, None);
        if !self.is_last_pass() {
            let (mut value, mut hold, mut kept_for) = (SECOND_LOOK * later - economics.cost_per_feed, self.safe, None);
            if let Some((main, scarcity)) = main_want.filter(|(main, _)| main.sure >= 0.5)
                && let Home::Shared(shared) = self.targets[&main.target].home
            {
                // A stand-in would have to be fed again just the same.
                value += economics.cost_per_feed * main.useful * (1.0 - scarcity);
                (hold, kept_for) = (shared, Some(main.target));
            }
            let is_unread = candidates.iter().map(|candidate| candidate.probability).sum::<f32>() < 0.5;
            if value > 0.0 || is_unread {
                put_off = (value.max(0.0), hold, kept_for);
            }
        }

        let mut best = (0.0, put_off.1, put_off.2);
        let rival_claim = put_off.2.and(main_want).map_or(0.0, |(main, _)| main.useful / main.sure);
        for bid in bids.into_iter().filter(|bid| bid.sure >= LEAST_SURE) {
            let target = &self.targets[&bid.target];
            // If the set never pays, its bucket is as good as a hold.
            let forgone = target.chance() * put_off.0 * if put_off.2.is_some() { rival_claim } else { 1.0 };
            let advantage = bid.value - (target.chance() - bid.useful).max(0.0) * economics.stray_loss() - forgone;
            let rank = advantage * target.chance();
            if let Some(bucket) = target.bucket().filter(|_| rank > best.0) {
                best = (rank, bucket, Some(bid.target));
            }
        }
        (best.1, best.2)
    }
}

impl Bid {
    fn add(&mut self, other: Self) {
        self.sure += other.sure;
        self.useful += other.useful;
        self.value += other.value;
    }
}
