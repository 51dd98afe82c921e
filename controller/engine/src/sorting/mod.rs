//! Where each piece goes, and what happens between passes.

mod allocation;
mod appraisal;
mod count;
mod first_pass;
mod hopper;
mod layout;
mod outlook;
mod plan;
mod routing;
mod stock;
mod target;

use std::{collections::BTreeMap, sync::Arc};

use setsort_proto::{Bucket, Layout, Place, Purpose};

use self::{
    appraisal::Appraisal,
    stock::Stock,
    target::{Home, Target, Wants},
};
pub(crate) use self::{
    hopper::{Hopper, Leftovers},
    routing::Candidate,
};
use crate::{Knowledge, belief::SuspectId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    Free,
    Bulk,
    /// Takes pieces for a later pass.
    Hold,
    /// Was opened for a set that proved wrong. It takes no more pieces, and may be fed again like a hold.
    Abandoned,
    Set(SuspectId),
}

#[derive(Debug)]
pub(crate) struct Sorter {
    knowledge: Arc<Knowledge>,
    stock: Stock,
    uses: Vec<Use>,
    /// Where the actuator puts what it has no route for: the main hold, or bulk in the last pass.
    safe: Bucket,
    bulk: Bucket,
    targets: BTreeMap<SuspectId, Target>,
    wants: Wants,
    /// Counts from 0.
    pass: usize,
    max_passes: usize,
    shelves_used: usize,
    first_pass: first_pass::Memo,
}

impl Sorter {
    pub fn new(knowledge: Arc<Knowledge>, layout: Layout, max_passes: usize) -> Self {
        let mut sorter = Self {
            knowledge,
            stock: Stock::default(),
            uses: vec![Use::Free; layout.buckets.into()],
            safe: layout.safe,
            bulk: layout.safe,
            targets: BTreeMap::new(),
            wants: Wants::default(),
            pass: 0,
            max_passes,
            shelves_used: 0,
            first_pass: first_pass::Memo::default(),
        };
        // A hold is no use in the last pass.
        sorter.reserve_buckets(sorter.is_last_pass());
        sorter
    }

    pub fn has_bucket(&self, bucket: Bucket) -> bool {
        usize::from(bucket.0) < self.uses.len()
    }

    /// What every bucket is for, and every box that holds something.
    pub fn purposes(&self) -> Vec<(Place, Purpose)> {
        let buckets = self.buckets().map(Place::Bucket);
        let shelves = self.stock.filled_places().filter(|place| matches!(place, Place::Shelf(_))).cloned();
        let owners = self.owners();
        let purpose = |place: &Place| match (owners.get(place), place) {
            (Some(id), _) => Purpose::Set(self.appraise(&self.targets[id]).progress(&self.knowledge)),
            (None, Place::Bucket(bucket)) if self.use_of(*bucket) == Use::Free => Purpose::Free,
            (None, Place::Bucket(bucket)) if self.use_of(*bucket) == Use::Bulk => Purpose::Bulk,
            (None, _) => Purpose::Hold,
        };
        buckets.chain(shelves).map(|place| (place.clone(), purpose(&place))).collect()
    }

    /// A piece did not land where it was sent. With no bucket, nobody knows where it is.
    pub fn correct(&mut self, piece: usize, sent_to: Bucket, landed_in: Option<Bucket>) {
        if !self.stock.take_out(piece, &Place::Bucket(sent_to)) {
            return;
        }
        let kept_for = self.stock.pieces[piece].kept_for.take();
        if let Some(bucket) = landed_in {
            self.stock.put(piece, Place::Bucket(bucket));
            if self.use_of(bucket) == Use::Free {
                self.set_use(bucket, Use::Abandoned);
            }
        }
        let owner = |bucket| if let Use::Set(id) = self.use_of(bucket) { Some(id) } else { None };
        let affected = [kept_for, owner(sent_to), landed_in.and_then(owner)];
        affected.into_iter().flatten().for_each(|id| self.file_wants(id));
    }

    pub fn allow_no_more_passes(&mut self) {
        self.max_passes = self.pass + 1;
    }

    fn is_last_pass(&self) -> bool {
        self.pass + 1 >= self.max_passes
    }

    /// Sets aside the safe bucket, and one for bulk unless bulk is to `share_safe`.
    fn reserve_buckets(&mut self, share_safe: bool) {
        self.set_use(self.safe, Use::Hold);
        let reused = Some(self.bulk).filter(|&bucket| self.use_of(bucket) == Use::Free);
        let free = reused.or(self.buckets_for(Use::Free).next());
        self.bulk = free.filter(|_| !share_safe).unwrap_or(self.safe);
        if self.bulk != self.safe || self.is_last_pass() {
            self.set_use(self.bulk, Use::Bulk);
        }
    }

    fn buckets(&self) -> impl Iterator<Item = Bucket> + use<> {
        (0..self.uses.len() as u16).map(Bucket)
    }

    fn buckets_for(&self, wanted: Use) -> impl Iterator<Item = Bucket> {
        self.buckets().filter(move |&bucket| self.use_of(bucket) == wanted)
    }

    fn use_of(&self, bucket: Bucket) -> Use {
        self.uses[usize::from(bucket.0)]
    }

    fn set_use(&mut self, bucket: Bucket, new: Use) {
        self.uses[usize::from(bucket.0)] = new;
    }

    fn owners(&self) -> BTreeMap<Place, SuspectId> {
        self.targets
            .iter()
            .flat_map(|(&id, target)| target.places().into_iter().map(move |place| (place, id)))
            .collect()
    }

    fn appraise(&self, target: &Target) -> Appraisal {
        Appraisal::new(&self.knowledge, target.set(), self.stock.pieces_in(&target.places()))
    }

    fn file_wants(&mut self, id: SuspectId) {
        let Some(target) = self.targets.get_mut(&id) else { return };
        target.kept.retain(|&piece| self.stock.pieces[piece].kept_for == Some(id));
        let (places, kept) = (target.places(), std::mem::take(&mut target.kept));
        let held = self.stock.pieces_in(&places).chain(kept.iter().map(|&piece| &self.stock.pieces[piece]));
        self.wants.file(&self.knowledge, id, target, held);
        target.kept = kept;
    }

    /// Takes a target's bucket from it. Pieces in it stay, and belong to no set.
    fn vacate(&mut self, id: SuspectId) {
        let target = self.targets.get_mut(&id).expect("only targets have buckets");
        if let Home::Own(bucket) = std::mem::replace(&mut target.home, Home::Shared(self.safe)) {
            let is_empty = self.stock.at(&Place::Bucket(bucket)).is_empty();
            self.set_use(bucket, if is_empty { Use::Free } else { Use::Abandoned });
        }
    }

    fn drop_target(&mut self, id: SuspectId) {
        if self.targets.contains_key(&id) {
            self.vacate(id);
            let mut target = self.targets.remove(&id).expect("checked above");
            self.wants.withdraw(id, &mut target);
            target.kept.iter().for_each(|&piece| self.stock.pieces[piece].kept_for = None);
        }
    }

    fn set_home(&mut self, id: SuspectId, home: Home) {
        self.targets.get_mut(&id).expect("only targets get homes").home = home;
        match home {
            Home::Own(bucket) => self.set_use(bucket, Use::Set(id)),
            Home::Shared(bucket) if bucket != self.safe => self.set_use(bucket, Use::Hold),
            Home::Shared(_) => {}
        }
    }
}
