//! Buckets for the leftovers rules, and the pieces that go to them.

use setsort_catalog::{ColorId, Element};
use setsort_proto::{Bucket, Layout, Leftover, Orders, Place, Purpose};

use super::{Sorter, Use, reason::Reason};
use crate::Inference;

const SURE_ENOUGH: f32 = 0.5;
/// With a limit to what a bucket takes, so many stay free to take over from full ones.
const KEPT_FOR_OVERFLOW: f32 = 2.0;

impl Sorter {
    pub(super) fn sorts_by_rules_alone(&self) -> bool {
        self.knowledge.inference == Inference::Rules
    }

    /// Whether one more bucket can be kept from the sets for good.
    pub(super) fn can_set_one_aside(&self) -> bool {
        self.usable() > if self.sorts_by_rules_alone() { 1 } else { usize::from(*Layout::BUCKETS.start()) }
    }

    /// The number of buckets that plans may give out.
    pub(super) fn usable(&self) -> usize {
        self.uses.iter().filter(|used| !self.is_set_aside(**used)).count()
    }

    pub(super) fn is_set_aside(&self, used: Use) -> bool {
        used == Use::Disabled || matches!(used, Use::Leftovers(rule) if self.knowledge.sieves[rule].is_reserved())
    }

    /// Those that name a bucket go first, so that it is still free.
    pub(super) fn reserve_for_rules(&mut self) {
        let sieves = self.knowledge.sieves.clone();
        let mut reserved = Vec::from_iter(sieves.iter().enumerate().filter(|(_, sieve)| sieve.is_reserved()));
        reserved.sort_by_key(|(_, sieve)| sieve.bucket.is_none());
        for (rule, sieve) in reserved {
            if self.rule_buckets[rule].is_none() && self.can_set_one_aside() {
                let named = sieve.bucket.filter(|&bucket| self.has_bucket(bucket) && self.use_of(bucket) == Use::Free);
                named
                    .or_else(|| self.free_bucket())
                    .into_iter()
                    .for_each(|bucket| self.set_use(bucket, Use::Leftovers(rule)));
            }
        }
    }

    /// Gives at most so many free buckets to the first rules that have none. Returns how many it gave.
    /// The nearest are left for the `sets_to_come`, which get more pieces.
    pub(super) fn open_for_rules(&mut self, spare: f32, sets_to_come: f32) -> usize {
        let spare =
            spare - if self.capacity.is_some() && !self.sorts_by_rules_alone() { KEPT_FOR_OVERFLOW } else { 0.0 };
        let is_waiting =
            |&rule: &usize| self.rule_buckets[rule].is_none() && !self.knowledge.sieves[rule].is_reserved();
        let waiting = Vec::from_iter((0..self.rule_buckets.len()).filter(is_waiting).take(spare as usize));
        let open = |rule| {
            self.free_bucket_beyond(sets_to_come as usize).map(|bucket| self.set_use(bucket, Use::Leftovers(rule)))
        };
        waiting.into_iter().map_while(open).count()
    }

    /// The first rule that has a bucket and takes the piece. `elements` are what it may be, with their probabilities.
    pub(super) fn rule_for(&self, elements: &[(Element, f32)], only_to_collect: bool) -> Option<(usize, Bucket)> {
        // The belief doubts a rare piece that no set explains, but a rule can go by what the camera listed.
        let listed: f32 = elements.iter().map(|(_, probability)| probability).sum();
        let takes = |&(rule, _): &(usize, Bucket)| {
            let sieve = &self.knowledge.sieves[rule];
            let mut passing = elements.iter().filter(|(element, _)| sieve.passes(&self.knowledge, *element));
            match sieve.quotas {
                Some(_) => {
                    passing.any(|&(element, probability)| probability > SURE_ENOUGH && self.lacks(rule, element))
                }
                None => {
                    !only_to_collect && passing.map(|(_, probability)| probability).sum::<f32>() > SURE_ENOUGH * listed
                }
            }
        };
        self.rule_buckets.iter().enumerate().filter_map(|(rule, bucket)| Some((rule, (*bucket)?))).find(takes)
    }

    fn lacks(&self, rule: usize, Element { part, color }: Element) -> bool {
        let quota = |color| {
            self.knowledge.sieves[rule]
                .quotas
                .as_ref()
                .and_then(|quotas| quotas.get(&(part, color)))
                .map_or(0, |n| i64::from(*n))
        };
        let of = |color| (rule, Element { part, color: ColorId(color) });
        let beyond = self
            .collected
            .range(of(i32::MIN)..=of(i32::MAX))
            .map(|((_, held), count)| (count - quota(Some(held.color))).max(0));
        self.collected.get(&of(color.0)).copied().unwrap_or(0) < quota(Some(color)) || beyond.sum::<i64>() < quota(None)
    }

    /// Call when a piece has joined or left a rule's bucket.
    pub(super) fn count_collected(&mut self, piece: usize, change: i64) {
        let piece = &self.stock.pieces[piece];
        if let (Reason::Leftover { rule }, Some((element, _))) = (piece.reason, piece.taken_for)
            && self.knowledge.sieves[rule].quotas.is_some()
        {
            *self.collected.entry((rule, self.knowledge.catalog.merged(element))).or_default() += change;
        }
    }

    pub(super) fn rule_named(&self, name: &str) -> Option<usize> {
        self.knowledge.sieves.iter().position(|sieve| sieve.name == name)
    }

    pub(super) fn purpose_of_rule(&self, rule: usize) -> Purpose {
        let sieve = &self.knowledge.sieves[rule];
        let collected =
            || self.collected.iter().filter(|((own, _), _)| *own == rule).map(|(_, count)| count).sum::<i64>() as u32;
        let progress = sieve
            .quotas
            .as_ref()
            .map(|quotas| (collected(), quotas.values().fold(0, |sum: u32, n| sum.saturating_add(*n))));
        Purpose::Leftovers { rule: sieve.name.clone(), progress }
    }

    pub(super) fn rule_of(&self, place: &Place) -> Option<usize> {
        let Place::Bucket(bucket) = place else { return None };
        if let Use::Leftovers(rule) = self.use_of(self.head_of(*bucket)) { Some(rule) } else { None }
    }

    /// Names the rule that filled a place, if one did.
    pub(super) fn note_leftover(&self, place: &Place, orders: &mut Orders) {
        let name = self.rule_of(place).map(|rule| self.knowledge.sieves[rule].name.clone());
        orders.leftovers.extend(name.map(|rule| Leftover { place: place.clone(), rule }));
    }
}
