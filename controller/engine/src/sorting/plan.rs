//! The end of a pass: what to pack, what to give up, what to set aside, and what to feed again.

use setsort_catalog::ElementId;
use setsort_proto::{Bucket, Orders, Pack, Place, Shelve};

use super::{
    Hopper, Leftovers, Sorter, Use,
    allocation::{Share, Supply, Taker},
    layout,
    target::{Home, Prospect},
};
use crate::belief::SuspectId;

/// A target that expects fewer pieces than this from a pass does not count on it.
const TRACE: f32 = 0.05;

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
        let own_buckets = self.uses.len() - if passes_left == 1 { 1 } else { 2 };
        let most_takers = own_buckets.saturating_mul(passes_left);

        // The pieces of a set that cannot pay are free for those that can.
        let supply = self.supply(&knowledge, leftovers);
        let shares = supply.allocate(&vec![true; supply.sources.len()], most_takers);
        for (taker, share) in supply.takers.iter().zip(&shares) {
            if taker.gain_now <= 0.0 && share.increase <= 0.0 {
                self.drop_target(taker.id);
            }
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
            return (orders, None);
        }

        self.pass += 1;
        let takers = supply.takers.iter().zip(&shares).filter(|(taker, _)| self.targets.contains_key(&taker.id));
        let expected: Vec<_> = takers.map(|(taker, share)| (taker.id, share.pieces_from(&now))).collect();
        let poured = supply.sources.iter().zip(&now).filter(|(_, now)| **now).map(|(source, _)| source.pieces).sum();
        let share_safe = self.is_last_pass() || spares_feeds_without_bulk(&expected, poured, own_buckets);
        let fed = self.clear_places(&supply, &worthwhile, &now, share_safe, &mut orders);
        let pieces = fed.iter().map(|&piece| &self.stock.pieces[piece]);
        let hopper = Hopper::fill(pieces, leftovers, &self.wanted_elements());
        self.lay_out(&expected, share_safe, &mut orders);
        (orders, Some(hopper))
    }

    /// From here on a target is one set, valued at the completeness that it is expected to reach.
    fn carry_on(&mut self, taker: &Taker, share: &Share) {
        let set = taker.appraisal.set;
        let (price, size) = (self.knowledge.price(set), self.knowledge.size(set));
        let piece_value =
            self.knowledge.economics.piece_value(price, size, (taker.appraisal.found + share.pieces) / size);
        let prospect =
            Prospect { set, chance: 1.0, gain: taker.gain_now + share.increase, piece_value: piece_value.max(0.01) };
        self.targets.get_mut(&taker.id).expect("takers are targets").prospects = vec![prospect];
    }

    /// Packs a target if that pays.
    fn finish(&mut self, taker: &Taker, orders: &mut Orders) {
        if let Some(target) = self.targets.get(&taker.id).filter(|_| taker.gain_now > 0.0) {
            let from = target.places().into_iter().filter(|place| !self.stock.empty(place).is_empty()).collect();
            orders.pack.push(Pack { set: taker.appraisal.progress(&self.knowledge), from });
        }
        self.drop_target(taker.id);
    }

    /// Empties every bucket that is not a target's, and returns the pieces to be fed.
    fn clear_places(
        &mut self,
        supply: &Supply,
        worthwhile: &[bool],
        now: &[bool],
        share_safe: bool,
        orders: &mut Orders,
    ) -> Vec<usize> {
        let owners = self.owners();
        let loose: Vec<_> = self.stock.filled_places().filter(|place| !owners.contains_key(place)).cloned().collect();
        let mut fed = Vec::new();
        for place in loose {
            let source = supply.sources.iter().position(|source| source.place == place);
            let (is_now, is_worthwhile) = source.map_or((false, false), |source| (now[source], worthwhile[source]));
            if is_worthwhile && !is_now {
                if let Place::Bucket(bucket) = place {
                    let label = self.new_label();
                    self.shelve(bucket, label, orders);
                }
            } else if is_now || place != Place::Bucket(self.bulk) || share_safe || self.bulk == self.safe {
                let pieces = self.stock.empty(&place);
                pieces.iter().for_each(|&piece| self.stock.pieces[piece].kept_for = None);
                if is_now {
                    fed.extend(pieces);
                    orders.feed.push(place);
                } else {
                    orders.bulk.push(place);
                }
            }
        }
        for used in &mut self.uses {
            if !matches!(used, Use::Set(_)) {
                *used = Use::Free;
            }
        }
        self.set_use(self.safe, Use::Hold);
        fed
    }

    /// Gives out the buckets for the next pass, by the pieces that each target expects from it.
    fn lay_out(&mut self, expected: &[(SuspectId, f32)], share_safe: bool, orders: &mut Orders) {
        let room = self.uses.len() - if share_safe { 1 } else { 2 };
        let takes_part = |&&(_, pieces): &&(SuspectId, f32)| pieces >= TRACE || expected.len() <= room;
        let (ids, weights): (Vec<_>, Vec<_>) =
            expected.iter().filter(takes_part).map(|&(id, pieces)| (id, pieces + 2.0)).unzip();
        let groups = layout::group(&weights, room + 1, room).split_off(1);
        let own: Vec<_> = groups.iter().filter(|group| group.len() == 1).map(|group| ids[group[0]]).collect();

        for &(id, _) in expected.iter().filter(|(id, _)| !own.contains(id)) {
            let target = &self.targets[&id];
            if let Some(bucket) = target.bucket().filter(|&bucket| !self.stock.at(&Place::Bucket(bucket)).is_empty()) {
                let label = target.shelf.clone().unwrap_or_else(|| self.new_label());
                self.targets.get_mut(&id).expect("found above").shelf = Some(label.clone());
                self.shelve(bucket, label, orders);
            }
            self.vacate(id);
        }
        self.reserve_buckets(share_safe);
        for group in groups.iter().filter(|group| self.targets[&ids[group[0]]].bucket().is_none()).collect::<Vec<_>>() {
            let bucket = self.buckets_for(Use::Free).next().expect("there are no more groups than buckets");
            let home = if group.len() == 1 { Home::Own(bucket) } else { Home::Shared(bucket) };
            group.iter().for_each(|&member| self.set_home(ids[member], home));
        }
        expected.iter().for_each(|&(id, _)| self.file_wants(id));
    }

    fn shelve(&mut self, bucket: Bucket, label: String, orders: &mut Orders) {
        for piece in self.stock.empty(&Place::Bucket(bucket)) {
            self.stock.put(piece, Place::Shelf(label.clone()));
        }
        orders.shelve.push(Shelve { bucket, label });
    }

    /// A, B, and so on to Z, then AA.
    fn new_label(&mut self) -> String {
        self.shelves_used += 1;
        let (mut label, mut rest) = (String::new(), self.shelves_used);
        while rest > 0 {
            label.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
            rest = (rest - 1) / 26;
        }
        label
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

/// With no bucket for bulk, one more set gets its own, but bulk is fed again with the hold.
fn spares_feeds_without_bulk(expected: &[(SuspectId, f32)], poured: usize, own_buckets: usize) -> bool {
    let mut pieces: Vec<_> = expected.iter().map(|&(_, pieces)| pieces).collect();
    pieces.sort_by(|a, b| b.total_cmp(a));
    let bulk = poured as f32 - pieces.iter().sum::<f32>();
    pieces.get(own_buckets).is_some_and(|&spared| spared > bulk + 5.0)
}
