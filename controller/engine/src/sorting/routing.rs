//! Sends a piece to the bucket where it is expected to be worth most.

use setsort_catalog::ElementId;
use setsort_proto::{Bucket, Place};

use super::{Sorter, Use, reason::Reason, stock::Piece, target::Home};
use crate::{belief::SuspectId, look::AsRead};

/// The chance that a second look settles a piece that the first left in doubt, or keeps one that it did not.
const SECOND_LOOK: f32 = 0.9;
/// Whatever it might gain, a piece less likely than this to be right stays out of a set's bucket.
pub(super) const LEAST_SURE: f32 = 0.15;
/// From this score, a reading of a part in a colour that no set has is taken at its word.
const SURE_OUTSIDE_SETS: f32 = 0.9;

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

/// A piece that has just passed the camera.
#[derive(Debug, Default)]
pub(crate) struct Sighting {
    pub candidates: Vec<Candidate>,
    pub as_read: AsRead,
    /// Its expected price as a thing that no set lists.
    pub other_price: f32,
}

/// What one target stands to gain from a piece.
#[derive(Clone, Copy)]
struct Bid {
    target: SuspectId,
    /// That the target pays; that the piece is one of its elements; and that both hold and it lacks one.
    chance: f32,
    sure: f32,
    useful: f32,
    value: f32,
}

#[derive(Clone, Copy)]
struct Choice {
    bucket: Bucket,
    target: Option<SuspectId>,
    value: f32,
    reason: Reason,
}

/// Who wants a piece.
#[derive(Default)]
struct Demand {
    /// From the targets that have a bucket.
    bids: Vec<Bid>,
    /// What the piece would bring in a later pass.
    later: f32,
    /// The want that accounts for most of that, with its element's scarcity.
    main: Option<(Bid, f32)>,
}

impl Sorter {
    /// Records a piece and returns its number and its bucket.
    pub fn route(&mut self, sighting: &Sighting) -> (usize, Bucket) {
        let mut choice = match sighting.as_read.half.filter(|_| sighting.as_read.is_second_half) {
            Some(half) => Choice::unclaimed(self.pair(half, None), Reason::OtherHalf),
            None => self.choose(sighting),
        };
        match self.with_room(choice.bucket) {
            Some(bucket) => choice.bucket = bucket,
            None => choice = Choice::unclaimed(self.with_room(self.safe).unwrap_or(self.safe), Reason::NoRoom),
        }
        let sent_to = choice.bucket;
        let mut piece = Piece::new(&self.knowledge, sighting, self.pass, sent_to, choice.reason);
        let number = self.stock.pieces.len();
        if let Some((id, target)) = choice.target.and_then(|id| Some((id, self.targets.get_mut(&id)?))) {
            self.wants.give(id, &piece);
            if target.bucket().is_none() {
                piece.kept_for = Some(id);
                target.kept.push(number);
            }
        }
        self.stock.pieces.push(piece);
        self.stock.put(number, Place::Bucket(sent_to));
        self.count_collected(number, 1);
        self.note_half(number);
        if self.use_of(sent_to) == Use::Free {
            self.set_use(sent_to, Use::Abandoned);
            self.first_pass.spare_buckets -= 1.0;
        }
        self.keep_room(sent_to);
        (number, sent_to)
    }

    fn choose(&self, Sighting { candidates, as_read, other_price }: &Sighting) -> Choice {
        let demand = self.demand(candidates);
        let hold = self.hold_or_bulk(candidates, &demand);
        // A hold's value counts in full against a set, unless it is owed to another target that may not be real.
        let forgone = hold.value * hold.target.and(demand.main).map_or(1.0, |(main, _)| main.useful / main.sure);
        let rank = |bid: &Bid| {
            let strays = (bid.chance - bid.useful).max(0.0) * self.knowledge.economics.stray_loss();
            // If the set never pays, its bucket is as good as a hold.
            (bid.value - strays - bid.chance * forgone) * bid.chance
        };
        let bids = demand.bids.iter().filter(|bid| bid.sure >= LEAST_SURE).map(|bid| (rank(bid), bid));
        let best = bids.filter(|(rank, _)| *rank > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, bid)| bid);
        let is_needed = best.or(demand.main.as_ref().map(|(main, _)| main)).is_some_and(|bid| bid.useful >= 0.5);
        let choice = best.map_or(hold, |bid| {
            let target = &self.targets[&bid.target];
            let bucket = target.bucket().expect("only targets with a bucket bid");
            Choice {
                bucket,
                target: Some(bid.target),
                value: bid.value,
                reason: Reason::Needed { set: target.set(), value: bid.value },
            }
        });

        let prices = candidates.iter().map(|c| c.probability * self.knowledge.part_prices.of(c.element));
        let mut price = other_price + prices.sum::<f32>();
        let catalog = &self.knowledge.catalog;
        let mut elements: Vec<_> = candidates.iter().map(|c| (catalog.element(c.element), c.probability)).collect();
        // A doubtful reading of that kind is more often a misreading, which a second look may put right.
        let least_score = if self.is_last_pass() { 0.5 } else { SURE_OUTSIDE_SETS };
        if let Some((element, score)) = as_read.outside_sets.filter(|(_, score)| *score > least_score) {
            let probability = score * (1.0 - elements.iter().map(|element| element.1).sum::<f32>()).max(0.0);
            price += probability * self.knowledge.part_prices.of_part(catalog, element);
            elements.push((catalog.merged(element), probability));
        }
        let value = self.knowledge.economics.single_gain(price);
        match self.singles {
            Some(bucket) if value > choice.value && !is_needed => Choice::unclaimed(bucket, Reason::Single { value }),
            _ if choice.target.is_some() => choice,
            // A list that is being collected goes before the mere chance that a set turns up.
            _ => (self.rule_for(&elements, !matches!(choice.reason, Reason::Unwanted | Reason::Unread)))
                .map_or(choice, |(rule, bucket)| Choice::unclaimed(bucket, Reason::Leftover { rule })),
        }
    }

    fn demand(&self, candidates: &[Candidate]) -> Demand {
        let mut demand = Demand::default();
        for &Candidate { element, probability, scarcity, unnoticed_value } in candidates {
            let (mut best_value, earlier_bids) = (0.0_f32, demand.bids.len());
            for want in self.wants.of(element) {
                let (useful, value) = (want.useful, want.value);
                let (target, chance) = (want.target, want.target_chance);
                let bid = Bid {
                    target,
                    chance,
                    sure: probability,
                    useful: probability * useful,
                    value: probability * value * scarcity,
                };
                // A second look may settle what this piece is, but not whether the set needs it.
                let strays = probability * (chance - useful).max(0.0) * self.knowledge.economics.stray_loss();
                best_value = best_value.max(bid.value - strays);
                // A doubtful set finds another such piece if it is real, so a surer one goes first.
                if demand.main.is_none_or(|(main, _)| bid.value * bid.useful > main.value * main.useful) {
                    demand.main = Some((bid, scarcity));
                }
                if want.target_has_bucket {
                    match demand.bids[..earlier_bids].iter_mut().find(|earlier| earlier.target == target) {
                        Some(earlier) => earlier.add(bid),
                        None => demand.bids.push(bid),
                    }
                }
            }
            demand.later += best_value + probability * scarcity * unnoticed_value;
        }
        demand
    }

    fn hold_or_bulk(&self, candidates: &[Candidate], demand: &Demand) -> Choice {
        let feed = self.knowledge.economics.cost_per_feed;
        let value = SECOND_LOOK * demand.later - feed;
        let mut hold = Choice { bucket: self.safe, target: None, value, reason: Reason::SecondLook { value } };
        if let Some((main, scarcity)) = demand.main.filter(|(main, _)| main.sure >= 0.5)
            && let Home::Shared(bucket) = self.targets[&main.target].home
        {
            // A stand-in would have to be fed again just the same.
            let value = value + feed * main.useful * (1.0 - scarcity);
            let reason = Reason::Waiting { set: self.targets[&main.target].set(), value };
            hold = Choice { bucket, target: Some(main.target), value, reason };
        }
        if hold.value > 0.0 && !self.is_last_pass() {
            hold
        } else if let Some(bucket) = self.is_last_pass().then(|| self.tray_for(demand.later)).flatten() {
            Choice::unclaimed(bucket, Reason::Tray { value: demand.later })
        } else if candidates.iter().map(|candidate| candidate.probability).sum::<f32>() < 0.5 {
            Choice::unclaimed(self.safe, Reason::Unread)
        } else {
            Choice::unclaimed(self.bulk, Reason::Unwanted)
        }
    }
}

impl Choice {
    fn unclaimed(bucket: Bucket, reason: Reason) -> Self {
        Self { bucket, target: None, value: 0.0, reason }
    }
}

impl Bid {
    fn add(&mut self, other: Self) {
        self.sure += other.sure;
        self.useful += other.useful;
        self.value += other.value;
    }
}
