//! The end of a pass: what to pack, what to give up, what to set aside, and what to feed again.

use setsort_catalog::ElementId;
use setsort_proto::{Orders, Pack, Place};

use super::{
    Appraisal, BUCKETS_FOR_SINGLES, Hopper, Leftovers, Reserved, Sorter, Use,
    allocation::{Share, Taker},
    layout,
    overrule::PINNED_PIECE_VALUE,
    target::{Home, Prospect, Target},
};
use crate::belief::SuspectId;

/// A target that expects fewer pieces than this from a pass does not count on it.
const TRACE: f32 = 0.05;
const MANY_STRAYS: f32 = 20.0;
/// A stray is often what another set lacks, so it loses more than the cost of taking it out.
const STRAY_WORTH: f32 = 2.0;
/// A set made from loose pieces gives way to the sets that they came from.
pub(super) const LOOSE_SET_PRIORITY: f32 = 0.4;

impl Sorter {
    /// Every element that a target's set has, in order.
    pub fn wanted_elements(&self) -> Vec<ElementId> {
        let lines = self.targets.values().flat_map(|target| &self.knowledge.catalog.set(target.set()).lines);
        let mut elements: Vec<_> = lines.map(|line| line.element).collect();
        elements.sort_unstable();
        elements.dedup();
        elements
    }

    /// Takes the orders as carried out. There is a hopper if another pass follows.
    pub fn end_pass(&mut self, leftovers: &[Leftovers]) -> (Orders, Option<Hopper>) {
        let knowledge = self.knowledge.clone();
        let passes_left = self.max_passes.saturating_sub(self.pass + 1);
        let own_buckets = self.usable().saturating_sub(if passes_left == 1 { 1 } else { 2 });
        let most_takers = own_buckets.saturating_mul(passes_left);

        if passes_left == 0 {
            self.absorb_trays();
        } else {
            self.release_muddled_buckets();
        }
        // The pieces of a set that cannot pay are free for those that can.
        let supply = self.supply(&knowledge, leftovers);
        let shares = supply.allocate(&vec![true; supply.sources.len()], most_takers);
        for (taker, share) in supply.takers.iter().zip(&shares) {
            if taker.gain_now <= 0.0 && share.increase <= 0.0 {
                self.drop_target(taker.id);
            }
        }
        if self.pass == 0 && passes_left > 0 {
            self.add_makeable_sets();
        }
        let supply = self.supply(&knowledge, leftovers);
        let worthwhile = supply.worth_feeding(most_takers);
        let shares = supply.allocate(&worthwhile, most_takers);
        let now = feed_first(&worthwhile, &shares, own_buckets, passes_left);

        let mut orders = Orders::default();
        let scarce = shares.iter().filter(|share| share.increase > 0.0).count() > own_buckets;
        let least_increase = if scarce { 3.0 * knowledge.economics.cost_per_handling } else { 0.0 };
        for (taker, share) in supply.takers.iter().zip(&shares) {
            if share.increase > least_increase {
                self.carry_on(taker, share);
            } else {
                self.finish(taker, &mut orders);
            }
        }
        if !now.contains(&true) || self.targets.is_empty() {
            supply.takers.iter().for_each(|taker| self.finish(taker, &mut orders));
            for place in self.loose_places().into_iter().filter(|place| self.holds_singles(place)).collect::<Vec<_>>() {
                self.stock.empty(&place);
                orders.singles.push(place);
            }
            self.stock.filled_places().for_each(|place| self.note_leftover(place, &mut orders));
            return (orders, None);
        }

        self.pass += 1;
        self.pinned.retain(|id, _| self.targets.contains_key(id));
        let takers = supply.takers.iter().zip(&shares).filter(|(taker, _)| self.targets.contains_key(&taker.id));
        let expected: Vec<_> = takers.map(|(taker, share)| (taker.id, share.pieces_from(&now))).collect();
        let chosen = |chosen: &[bool]| {
            let sources = supply.sources.iter().zip(chosen).filter(|(_, chosen)| **chosen);
            Vec::from_iter(sources.map(|(source, _)| source.place.clone()))
        };
        orders.feed = chosen(&now);
        let hopper = Hopper::fill(self.stock.pieces_in(&orders.feed), leftovers, &self.wanted_elements());
        let reserved = self.reserve_for(&expected, &orders.feed);
        let spare = self.usable().saturating_sub(reserved.count() + expected.len());
        self.clear_places(&chosen(&worthwhile), reserved, spare, &mut orders);
        self.lay_out(&expected, reserved, &mut orders);
        (orders, Some(hopper))
    }

    /// In place of [`end_pass`](Self::end_pass): nothing is packed, and the safe bucket, which must hold something, is fed.
    pub fn feed_again(&mut self, leftovers: &[Leftovers]) -> (Orders, Hopper) {
        let is_doubtful =
            |target: &Target| target.home == Home::Shared(self.safe) && target.shelf.is_none() && target.chance() < 0.5;
        let doubtful = Vec::from_iter(self.targets.iter().filter(|(_, target)| is_doubtful(target)).map(|(&id, _)| id));
        doubtful.into_iter().for_each(|id| self.drop_target(id));
        self.pass += 1;
        let feed = Vec::from_iter(self.with_overflows(self.safe).map(Place::Bucket));
        let hopper = Hopper::fill(self.stock.pieces_in(&feed), leftovers, &self.wanted_elements());
        feed.iter().for_each(|place| self.give_up(place));
        self.file_all_wants();
        (Orders { feed, ..Orders::default() }, hopper)
    }

    /// A bucket whose set changed its name may hold so many strays that feeding it again is cheaper than picking them out.
    fn release_muddled_buckets(&mut self) {
        let economics = &self.knowledge.economics;
        let is_muddled = |target: &Target| {
            let Appraisal { pieces, strays, .. } = self.appraise(target);
            strays >= MANY_STRAYS && STRAY_WORTH * strays * economics.stray_loss() > economics.cost_per_feed * pieces
        };
        let muddled: Vec<_> = self.targets.iter().filter(|(_, target)| is_muddled(target)).map(|(&id, _)| id).collect();
        muddled.into_iter().for_each(|id| self.release(id));
    }

    fn reserve_for(&self, expected: &[(SuspectId, f32)], feed: &[Place]) -> Reserved {
        let single_gain = |&(element, probability): &(ElementId, f32)| {
            self.knowledge.economics.single_gain(probability * self.knowledge.part_prices.of(element)).max(0.0)
        };
        let gain: f32 = self.stock.pieces_in(feed).flat_map(|piece| &piece.identity.elements).map(single_gain).sum();
        let singles = gain > 0.0 && self.usable() >= BUCKETS_FOR_SINGLES;

        // With no bucket for bulk, one more set gets its own, but bulk is fed again with the hold.
        let mut pieces: Vec<_> = expected.iter().map(|&(_, pieces)| pieces).collect();
        pieces.sort_by(|a, b| b.total_cmp(a));
        let bulk = self.stock.pieces_in(feed).count() as f32 - pieces.iter().sum::<f32>();
        let next_set = pieces.get(self.usable() - Reserved { bulk: true, singles }.count());
        Reserved { bulk: !self.is_last_pass() && next_set.is_none_or(|&spared| spared <= bulk + 5.0), singles }
    }

    pub(super) fn holds_singles(&self, place: &Place) -> bool {
        matches!(place, Place::Bucket(bucket) if self.use_of(self.head_of(*bucket)) == Use::Singles)
    }

    /// From here on a target is one set, valued at the completeness that it is expected to reach.
    fn carry_on(&mut self, taker: &Taker, share: &Share) {
        let set = taker.appraisal.set;
        let (price, size) = (self.knowledge.price(set), self.knowledge.size(set));
        let piece_value =
            self.knowledge.economics.piece_value(price, size, (taker.appraisal.found + share.pieces) / size);
        let target = self.targets.get_mut(&taker.id).expect("takers are targets");
        let least = if self.pinned.contains_key(&taker.id) { PINNED_PIECE_VALUE } else { 0.01 };
        let piece_value = piece_value.max(least) * if target.from_loose_pieces { LOOSE_SET_PRIORITY } else { 1.0 };
        let gain = match self.pinned.contains_key(&taker.id) {
            true => taker.appraisal.gain_with(&self.knowledge, share.pieces),
            false => taker.gain_now + share.increase,
        };
        target.prospects = vec![Prospect { set, chance: 1.0, gain, piece_value }];
    }

    /// Packs a target if that pays.
    fn finish(&mut self, taker: &Taker, orders: &mut Orders) {
        if let Some(target) = self.targets.get(&taker.id).filter(|_| taker.gain_now > 0.0) {
            let places = self.places_of(target);
            let set = self.progress(taker.appraisal.set, &places, target.from_loose_pieces);
            let sheet = self.sheet(taker.appraisal.set, self.stock.pieces_in(&places));
            orders.pack.push(Pack {
                set,
                sheet,
                from: places.into_iter().filter(|p| !self.stock.empty(p).is_empty()).collect(),
            });
        }
        self.drop_target(taker.id);
    }

    /// Empties every bucket but the one that each target goes on filling. Bulk may stay where it is, and so may
    /// leftovers, in as many buckets as the sets can `spare`.
    fn clear_places(&mut self, worthwhile: &[Place], reserved: Reserved, spare: usize, orders: &mut Orders) {
        let of_rules =
            self.rule_buckets.iter().flatten().copied().filter(|&bucket| !self.is_set_aside(self.use_of(bucket)));
        let staying = Vec::from_iter(of_rules.filter(|&bucket| !self.is_full(bucket)).take(spare));
        let bulk_stays = reserved.bulk && self.bulk != self.safe && self.capacity.is_none();
        for place in self.loose_places() {
            match place {
                _ if orders.feed.contains(&place) => {}
                Place::Bucket(bucket) if staying.contains(&bucket) => continue,
                Place::Shelf(_) if worthwhile.contains(&place) => continue,
                Place::Bucket(bucket) if worthwhile.contains(&place) => self.shelve_loose(bucket, orders),
                Place::Bucket(bucket) if bucket == self.bulk && bulk_stays => continue,
                _ if self.holds_singles(&place) => orders.singles.push(place.clone()),
                _ => self.pour_into_bulk(&place, orders),
            }
            self.give_up(&place);
        }
        for bucket in self.buckets() {
            if self.head_of(bucket) != bucket || self.is_full(bucket) {
                self.take_off(bucket, orders);
            }
        }
        for bucket in self.buckets().filter(|bucket| !staying.contains(bucket)) {
            if !matches!(self.use_of(bucket), Use::Set(_)) && !self.is_set_aside(self.use_of(bucket)) {
                self.set_use(bucket, Use::Free);
            }
        }
        self.needs_room = false;
    }

    /// Gives out the buckets for the next pass, by the pieces that each target expects from it.
    fn lay_out(&mut self, expected: &[(SuspectId, f32)], reserved: Reserved, orders: &mut Orders) {
        let room = self.usable() - reserved.count();
        let takes_part = |&&(_, pieces): &&(SuspectId, f32)| pieces >= TRACE || expected.len() <= room;
        let (ids, weights): (Vec<_>, Vec<_>) =
            expected.iter().filter(takes_part).map(|&(id, pieces)| (id, pieces + 2.0)).unzip();
        let groups = layout::group(&weights, room + 1, room).split_off(1);
        let own: Vec<_> = groups.iter().filter(|group| group.len() == 1).map(|group| ids[group[0]]).collect();

        for &(id, _) in expected.iter().filter(|(id, _)| !own.contains(id)) {
            if let Some(bucket) = self.targets[&id].bucket() {
                self.shelve_for(id, bucket, orders);
            }
            self.vacate(id);
        }
        self.reserve_buckets(reserved);
        for group in groups.iter().filter(|group| self.targets[&ids[group[0]]].bucket().is_none()).collect::<Vec<_>>() {
            let bucket = self.free_bucket().expect("there are no more groups than buckets");
            let home = if group.len() == 1 { Home::Own(bucket) } else { Home::Shared(bucket) };
            group.iter().for_each(|&member| self.set_home(ids[member], home));
        }
        expected.iter().for_each(|&(id, _)| self.file_wants(id));
    }
}

/// Of the places worth feeding, those for the next pass. Pouring together groups that were sorted apart would
/// waste that work, so a place joins only if its sets fit in the buckets too.
fn feed_first(worthwhile: &[bool], shares: &[Share], own_buckets: usize, passes_left: usize) -> Vec<bool> {
    let takers = |sources: &[bool]| shares.iter().filter(|share| share.pieces_from(sources) >= 0.5).count();
    let alone = |source: usize| Vec::from_iter((0..worthwhile.len()).map(|other| other == source));
    let mut sources: Vec<_> = (0..worthwhile.len()).filter(|&source| worthwhile[source]).collect();
    if passes_left <= 2 {
        return worthwhile.to_vec();
    }
    sources.sort_by_cached_key(|&source| std::cmp::Reverse(takers(&alone(source))));
    let mut now = vec![false; worthwhile.len()];
    let mut most = own_buckets;
    for (rank, source) in sources.into_iter().enumerate() {
        now[source] = true;
        if rank == 0 {
            most = most.max(takers(&now));
        } else if takers(&now) > most {
            let pieces = |sources: &[bool]| shares.iter().map(|share| share.pieces_from(sources)).sum::<f32>();
            // A handful of pieces is not worth a pass of its own.
            now[source] = pieces(&alone(source)) < 15.0;
        }
    }
    now
}
