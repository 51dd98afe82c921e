//! What each bucket is for, and what happens when one fills up.

use setsort_proto::{Bucket, Orders, Place, Shelve};

use super::Sorter;
use crate::belief::SuspectId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Free,
    Bulk,
    Singles,
    /// Takes pieces for a later pass.
    Hold,
    /// Was opened for a set that proved wrong, or as a tray. It may be fed again like a hold.
    Abandoned,
    Set(SuspectId),
    /// Takes what would go to that bucket, which is full.
    Overflow(Bucket),
    /// By the position of its rule.
    Leftovers(usize),
    Disabled,
}

/// Which buckets a pass sets aside, besides the safe one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reserved {
    /// Without one, bulk goes to the safe bucket.
    pub bulk: bool,
    pub singles: bool,
}

impl Reserved {
    pub fn count(self) -> usize {
        1 + usize::from(self.bulk) + usize::from(self.singles)
    }
}

impl Sorter {
    pub fn has_bucket(&self, bucket: Bucket) -> bool {
        usize::from(bucket.0) < self.uses.len()
    }

    /// A bucket is full and none is free to take over.
    pub fn needs_room(&self) -> bool {
        self.needs_room
    }

    /// Has every full bucket emptied, so that the pass can go on.
    pub fn make_room(&mut self) -> Orders {
        let mut orders = Orders::default();
        let full: Vec<_> = self.buckets().filter(|&bucket| self.is_full(bucket)).collect();
        full.into_iter().for_each(|bucket| self.take_off(bucket, &mut orders));
        self.needs_room = false;
        orders
    }

    /// Has a bucket emptied so that none of its pieces is lost to its job.
    pub(super) fn take_off(&mut self, bucket: Bucket, orders: &mut Orders) {
        let place = Place::Bucket(bucket);
        match self.use_of(self.head_of(bucket)) {
            _ if self.stock.at(&place).is_empty() => {}
            Use::Set(id) => self.shelve_for(id, bucket, orders),
            Use::Bulk | Use::Leftovers(_) => self.pour_into_bulk(&place, orders),
            Use::Singles => orders.singles.push(place.clone()),
            _ => self.shelve_loose(bucket, orders),
        }
        self.stock.empty(&place);
        self.free_if_needless(bucket);
    }

    /// Call when a bucket has been emptied.
    pub(super) fn free_if_needless(&mut self, bucket: Bucket) {
        if matches!(self.use_of(bucket), Use::Overflow(_) | Use::Abandoned) {
            self.set_use(bucket, Use::Free);
        }
    }

    pub(super) fn pour_into_bulk(&self, place: &Place, orders: &mut Orders) {
        orders.bulk.push(place.clone());
        self.note_leftover(place, orders);
    }

    pub(super) fn reserve_buckets(&mut self, reserved: Reserved) {
        self.set_use(self.safe, if self.is_last_pass() { Use::Bulk } else { Use::Hold });
        let reused = Some(self.bulk).filter(|&bucket| self.use_of(bucket) == Use::Free);
        self.bulk = self.reserve(reused, reserved.bulk, Use::Bulk).unwrap_or(self.safe);
        self.singles = self.reserve(None, reserved.singles, Use::Singles);
    }

    pub(super) fn reserve(&mut self, preferred: Option<Bucket>, wanted: bool, new: Use) -> Option<Bucket> {
        let bucket = wanted.then(|| preferred.or_else(|| self.free_bucket()))??;
        self.set_use(bucket, new);
        Some(bucket)
    }

    pub(super) fn buckets(&self) -> impl Iterator<Item = Bucket> + use<> {
        (0..self.uses.len() as u16).map(Bucket)
    }

    pub(super) fn buckets_for(&self, wanted: Use) -> impl Iterator<Item = Bucket> {
        self.buckets().filter(move |&bucket| self.use_of(bucket) == wanted)
    }

    pub(super) fn use_of(&self, bucket: Bucket) -> Use {
        self.uses[usize::from(bucket.0)]
    }

    pub(super) fn set_use(&mut self, bucket: Bucket, new: Use) {
        if let Use::Leftovers(rule) = std::mem::replace(&mut self.uses[usize::from(bucket.0)], new) {
            self.rule_buckets[rule] = None;
        }
        if let Use::Leftovers(rule) = new {
            self.rule_buckets[rule] = Some(bucket);
        }
    }

    /// Takes its job from a bucket. Any pieces stay.
    pub(super) fn set_idle(&mut self, bucket: Bucket) {
        self.set_use(bucket, if self.stock.at(&Place::Bucket(bucket)).is_empty() { Use::Free } else { Use::Abandoned });
    }

    /// The bucket that this one stands in for, or itself.
    pub(super) fn head_of(&self, bucket: Bucket) -> Bucket {
        if let Use::Overflow(head) = self.use_of(bucket) { head } else { bucket }
    }

    pub(super) fn with_overflows(&self, head: Bucket) -> impl Iterator<Item = Bucket> {
        let overflows = self.capacity.map(|_| self.buckets_for(Use::Overflow(head)));
        std::iter::once(head).chain(overflows.into_iter().flatten())
    }

    /// The safe bucket keeps a tenth of its room for pieces that the actuator sends there by itself.
    pub(super) fn is_full(&self, bucket: Bucket) -> bool {
        let limit = |capacity: usize| if bucket == self.safe { capacity - capacity / 10 } else { capacity };
        self.capacity.is_some_and(|capacity| self.stock.at(&Place::Bucket(bucket)).len() >= limit(capacity))
    }

    pub(super) fn with_room(&self, head: Bucket) -> Option<Bucket> {
        self.with_overflows(head).find(|&bucket| !self.is_full(bucket))
    }

    /// Call when a bucket has taken a piece, so that there is room before the next one comes.
    pub(super) fn keep_room(&mut self, bucket: Bucket) {
        let head = self.head_of(bucket);
        if self.with_room(head).is_none() {
            self.needs_room |= self.reserve(None, true, Use::Overflow(head)).is_none();
        }
    }

    /// Moves a target's pieces from `bucket` into its box.
    pub(super) fn shelve_for(&mut self, id: SuspectId, bucket: Bucket, orders: &mut Orders) {
        if !self.stock.at(&Place::Bucket(bucket)).is_empty() {
            let label = self.targets[&id].shelf.clone().unwrap_or_else(|| self.new_label());
            self.targets.get_mut(&id).expect("found above").shelf = Some(label.clone());
            self.shelve(bucket, label, orders);
        }
    }

    pub(super) fn shelve_loose(&mut self, bucket: Bucket, orders: &mut Orders) {
        let label = self.new_label();
        self.shelve(bucket, label, orders);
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
