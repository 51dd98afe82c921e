//! The operator's word on sets, pieces and buckets.

use setsort_catalog::{Element, ElementId, SetId};
use setsort_proto::{Bucket, Chore, Orders, Place, Verdict};

use super::{
    Sorter, Use, outlook,
    target::{Home, Prospect, Target},
};
use crate::{
    belief::{Belief, SuspectId},
    look::AsRead,
};

/// What each piece of a pinned set is worth at the least, however little the set pays.
pub(super) const PINNED_PIECE_VALUE: f32 = 0.25;
/// Beyond the numbers of the other targets that no suspect stands behind.
const PINS_FROM: u32 = 1 << 24;
/// A suspect that is this likely to be a pinned set leaves its pieces to that.
const SAME_AS_PINNED: f32 = 0.05;

impl Sorter {
    /// Follow it with [`obey`](Self::obey).
    pub fn judge(&mut self, set: SetId, verdict: Verdict) {
        let id = SuspectId::unsuspected(PINS_FROM + set.0);
        for version in self.knowledge.stand_ins(set) {
            if verdict == Verdict::Ban {
                self.banned.insert(version);
            } else {
                self.banned.remove(&version);
            }
        }
        if verdict == Verdict::Pin {
            self.pinned.insert(id, set);
        } else if self.pinned.remove(&id).is_some() && self.pass == 0 {
            self.drop_target(id);
        }
    }

    pub fn verdicts(&self) -> impl Iterator<Item = (SetId, Verdict)> {
        // The versions of a set follow each other, and it is named once.
        let mut banned = Vec::from_iter(self.banned.iter().copied());
        banned.dedup_by_key(|set| self.knowledge.catalog.first_version(*set));
        self.pinned.values().map(|&set| (set, Verdict::Pin)).chain(banned.into_iter().map(|set| (set, Verdict::Ban)))
    }

    /// Makes the targets agree with the verdicts.
    pub fn obey(&mut self) {
        let banned = self.targets.iter().filter(|(_, target)| self.banned.contains(&target.set()));
        Vec::from_iter(banned.map(|(&id, _)| id)).into_iter().for_each(|id| self.drop_target(id));
        self.make_pinned_targets();
        Vec::from_iter(self.pinned.keys().copied()).into_iter().for_each(|id| self.house(id));
    }

    /// Each takes over the places of a target that was collecting the same set.
    pub(super) fn make_pinned_targets(&mut self) {
        for (id, set) in self.pinned.clone() {
            if self.targets.contains_key(&id) {
                continue;
            }
            let version_in = |target: &Target| {
                let likely =
                    target.prospects.iter().filter(|prospect| prospect.chance >= SAME_AS_PINNED * target.chance());
                likely.map(|prospect| prospect.set).find(|&other| self.knowledge.is_same_set(other, set))
            };
            let same = self
                .targets
                .iter()
                .filter(|(id, target)| !self.pinned.contains_key(id) && version_in(target).is_some());
            let earlier =
                same.max_by_key(|(_, target)| self.stock.pieces_in(&self.places_of(target)).count()).map(|(&id, _)| id);
            let set = earlier.and_then(|earlier| version_in(&self.targets[&earlier])).unwrap_or(set);
            let mut target = earlier
                .and_then(|earlier| self.targets.remove(&earlier))
                .unwrap_or(Target::new(Home::Shared(self.safe)));
            earlier.into_iter().for_each(|earlier| self.wants.withdraw(earlier, &mut target));
            for &piece in &target.kept {
                self.stock.pieces[piece].kept_for = self.stock.pieces[piece].kept_for.map(|_| id);
            }
            let usual = outlook::usual_gains(&self.knowledge, self.knowledge.price(set), self.knowledge.size(set)).1;
            target.prospects =
                vec![Prospect { set, chance: 1.0, gain: target.gain(), piece_value: usual.max(PINNED_PIECE_VALUE) }];
            let home = target.home;
            self.targets.insert(id, target);
            self.set_home(id, home);
            self.file_wants(id);
        }
    }

    /// The pinned target that this suspect is, unless it is a second copy.
    pub(super) fn pinned_as(&self, belief: &Belief, id: SuspectId) -> Option<SuspectId> {
        let may_be = |set: SetId, id: &SuspectId| {
            belief.suspects()[id]
                .alternatives
                .iter()
                .any(|a| self.knowledge.is_same_set(a.set, set) && a.probability >= SAME_AS_PINNED)
        };
        let size = |id: &SuspectId| (belief.suspects()[id].lead().pieces(), *id);
        let is_largest = |set| belief.suspects().keys().all(|other| size(other) <= size(&id) || !may_be(set, other));
        self.pinned.iter().find(|&(_, &set)| may_be(set, &id) && is_largest(set)).map(|(&pin, _)| pin)
    }

    /// Gives a target a bucket, if it has none and one is free.
    fn house(&mut self, id: SuspectId) {
        if self.targets.get(&id).is_some_and(|target| target.bucket().is_none()) {
            self.free_bucket().into_iter().for_each(|bucket| self.open(id, bucket));
        }
    }

    /// Returns the element that it now counts as.
    pub fn correct(&mut self, piece: usize, element: Element) -> Option<ElementId> {
        self.count_collected(piece, -1);
        let record = &mut self.stock.pieces[piece];
        (record.taken_for, record.is_corrected) = (Some((element, 1.0)), true);
        let (before, as_read) = (record.as_read, AsRead::sure(&self.knowledge.catalog, element));
        let is_same_half = as_read.half.is_some() && as_read.half == before.half;
        record.as_read = as_read;
        record.as_read.is_second_half = is_same_half && before.is_second_half;
        record.identity.elements =
            Vec::from_iter(record.as_read.counts_as(&self.knowledge.catalog, element).map(|element| (element, 1.0)));
        if !is_same_half {
            self.note_half(piece);
        }
        self.count_collected(piece, 1);
        self.likeliest(piece).map(|(element, _)| element)
    }

    pub fn file_all_wants(&mut self) {
        Vec::from_iter(self.targets.keys().copied()).into_iter().for_each(|id| self.file_wants(id));
    }

    pub fn check_chore(&self, bucket: Bucket, chore: Chore) -> Result<(), &'static str> {
        let is_disabled = self.has_bucket(bucket) && self.use_of(bucket) == Use::Disabled;
        match chore {
            _ if !self.has_bucket(bucket) => Err("the rig has no such bucket"),
            Chore::Empty | Chore::Swap if self.stock.at(&Place::Bucket(bucket)).is_empty() => {
                Err("it is empty already")
            }
            Chore::Disable if bucket == self.safe => Err("it is the safe bucket, which the rig cannot do without"),
            Chore::Disable if is_disabled => Err("it is disabled already"),
            Chore::Disable if !self.can_set_one_aside() && !self.is_set_aside(self.use_of(bucket)) => {
                Err("too few buckets would be left")
            }
            Chore::Enable if !is_disabled => Err("it is not disabled"),
            _ => Ok(()),
        }
    }

    /// Adds what the operator has to do for it to `orders`.
    pub fn do_chore(&mut self, bucket: Bucket, chore: Chore, orders: &mut Orders) {
        if self.check_chore(bucket, chore).is_err() {
            return;
        }
        match chore {
            Chore::Empty
                if matches!(
                    self.use_of(self.head_of(bucket)),
                    Use::Set(_) | Use::Hold | Use::Abandoned | Use::Disabled
                ) =>
            {
                self.give_up(&Place::Bucket(bucket));
                orders.bulk.push(Place::Bucket(bucket));
                self.free_if_needless(bucket);
            }
            Chore::Empty | Chore::Swap => self.take_off(bucket, orders),
            Chore::Disable => self.disable(bucket, orders),
            Chore::Enable => self.set_idle(bucket),
        }
        self.reserve_for_rules();
        self.file_all_wants();
    }

    /// Its job moves to a free bucket, or else to the safe one.
    fn disable(&mut self, bucket: Bucket, orders: &mut Orders) {
        let (job, head) = (self.use_of(bucket), self.head_of(bucket));
        Vec::from_iter(self.with_overflows(bucket)).into_iter().for_each(|bucket| self.take_off(bucket, orders));
        if let Use::Set(id) = job {
            self.vacate(id);
        }
        self.set_use(bucket, Use::Disabled);
        match job {
            Use::Set(id) => self.house(id),
            Use::Bulk => self.bulk = self.reserve(None, true, job).unwrap_or(self.safe),
            Use::Singles => self.singles = self.reserve(None, true, job),
            Use::Leftovers(_) if !self.is_set_aside(job) => drop(self.reserve(None, true, job)),
            Use::Hold => {
                let home = Home::Shared(self.reserve(None, true, job).unwrap_or(self.safe));
                self.targets
                    .values_mut()
                    .filter(|target| target.home == Home::Shared(bucket))
                    .for_each(|target| target.home = home);
            }
            Use::Overflow(_) => self.keep_room(head),
            _ => {}
        }
    }
}
