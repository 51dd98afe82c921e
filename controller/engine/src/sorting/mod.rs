//! Where each piece goes, and what happens between passes.

mod allocation;
mod appraisal;
mod buckets;
mod by_rules;
mod count;
mod first_pass;
mod halves;
mod hopper;
mod layout;
mod makeable;
mod outlook;
mod overrule;
mod placement;
mod plan;
mod reason;
mod roles;
mod routing;
mod sheet;
mod stock;
mod target;
mod trays;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use setsort_catalog::{Element, ElementId, Half, SetId};
use setsort_proto::{Bucket, Layout, Place, Purpose, Travel};

pub use self::roles::{Aim, Job, Role, Roles};
use self::{
    appraisal::Appraisal,
    buckets::{Reserved, Use},
    stock::Stock,
    target::{Home, Target, Wants},
};
pub(crate) use self::{
    hopper::{Hopper, Leftovers},
    routing::{Candidate, Sighting},
};
use crate::{Knowledge, belief::SuspectId};

/// On a smaller rig, sets need the bucket more than single pieces do.
const BUCKETS_FOR_SINGLES: usize = 5;

#[derive(Clone, Debug)]
pub(crate) struct Sorter {
    /// With this tub's own prices.
    pub knowledge: Arc<Knowledge>,
    stock: Stock,
    uses: Vec<Use>,
    /// Where the actuator puts what it has no route for: the main hold, or bulk in the last pass.
    safe: Bucket,
    bulk: Bucket,
    singles: Option<Bucket>,
    /// For each leftovers rule, and what those with quotas have found.
    rule_buckets: Vec<Option<Bucket>>,
    collected: BTreeMap<(usize, Element), i64>,
    /// Each under the id of its target.
    pinned: BTreeMap<SuspectId, SetId>,
    /// Every version of each.
    banned: BTreeSet<SetId>,
    /// The pieces that are one half of an assembly, and wait for the other.
    lone_halves: BTreeMap<Half, Vec<usize>>,
    capacity: Option<usize>,
    pub travel: Option<Travel>,
    needs_room: bool,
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
            rule_buckets: vec![None; knowledge.sieves.len()],
            collected: BTreeMap::new(),
            pinned: BTreeMap::new(),
            banned: BTreeSet::new(),
            lone_halves: BTreeMap::new(),
            knowledge,
            stock: Stock::default(),
            uses: vec![Use::Free; layout.buckets.into()],
            safe: layout.safe,
            bulk: layout.safe,
            singles: None,
            capacity: layout.capacity.map(|capacity| capacity as usize),
            travel: layout.travel,
            needs_room: false,
            targets: BTreeMap::new(),
            wants: Wants::default(),
            pass: 0,
            max_passes,
            shelves_used: 0,
            first_pass: first_pass::Memo::default(),
        };
        if sorter.sorts_by_rules_alone() {
            sorter.max_passes = 1;
        }
        sorter.set_use(sorter.safe, Use::Hold);
        sorter.reserve_for_rules();
        let has_prices = !sorter.knowledge.part_prices.is_empty() && !sorter.sorts_by_rules_alone();
        let singles = has_prices && sorter.usable() >= BUCKETS_FOR_SINGLES;
        // A hold is no use in the last pass.
        sorter.reserve_buckets(Reserved { bulk: !sorter.is_last_pass(), singles });
        if sorter.sorts_by_rules_alone() {
            sorter.open_for_rules(f32::MAX, 0.0);
        }
        sorter
    }

    /// What every bucket is for, and every box that holds something.
    pub fn purposes(&self) -> Vec<(Place, Purpose)> {
        let buckets = self.buckets().map(Place::Bucket);
        let shelves = self.stock.filled_places().filter(|place| matches!(place, Place::Shelf(_))).cloned();
        let owners = self.owners();
        let purpose = |place: &Place| match (owners.get(place).map(|id| &self.targets[id]), place) {
            (Some(target), _) => {
                Purpose::Set(self.progress(target.set(), &self.places_of(target), target.from_loose_pieces))
            }
            (None, Place::Bucket(bucket)) => match self.use_of(self.head_of(*bucket)) {
                Use::Free => Purpose::Free,
                Use::Bulk => Purpose::Bulk,
                Use::Singles => Purpose::Singles,
                Use::Leftovers(rule) => self.purpose_of_rule(rule),
                Use::Disabled => Purpose::Disabled,
                _ => Purpose::Hold,
            },
            (None, _) => Purpose::Hold,
        };
        buckets.chain(shelves).map(|place| (place.clone(), purpose(&place))).collect()
    }

    /// Corrects the stock if a piece did not land where it was sent. With no bucket, nobody knows where it is.
    pub fn landed(&mut self, piece: usize, landed_in: Option<Bucket>) {
        let sent_to = self.stock.pieces[piece].sent_to;
        if landed_in == Some(sent_to) || !self.stock.take_out(piece, &Place::Bucket(sent_to)) {
            return;
        }
        self.count_collected(piece, -1);
        let kept_for = self.stock.pieces[piece].kept_for.take();
        if let Some(bucket) = landed_in {
            self.stock.put(piece, Place::Bucket(bucket));
            if self.use_of(bucket) == Use::Free {
                self.set_use(bucket, Use::Abandoned);
            }
            self.keep_room(bucket);
        }
        let owner = |bucket| if let Use::Set(id) = self.use_of(self.head_of(bucket)) { Some(id) } else { None };
        let affected = [kept_for, owner(sent_to), landed_in.and_then(owner)];
        affected.into_iter().flatten().for_each(|id| self.file_wants(id));
    }

    /// Whether the rest of a later pass is not worth feeding.
    pub fn has_had_enough(&self, hopper: &mut Hopper) -> bool {
        let economics = &self.knowledge.economics;
        hopper.is_spent(economics.cost_per_feed, |element| {
            let single = self.singles.map_or(0.0, |_| economics.single_gain(self.knowledge.part_prices.of(element)));
            self.wants.of(element).iter().map(|want| want.value).fold(single.max(0.0), f32::max)
        })
    }

    pub fn reprice(&mut self, prices: &[(SetId, f32)]) {
        let knowledge = Arc::make_mut(&mut self.knowledge);
        for &(set, amount) in prices {
            knowledge.prices.set(&knowledge.catalog, set, amount);
        }
    }

    pub fn allow_no_more_passes(&mut self) {
        self.max_passes = self.pass + 1;
    }

    /// Counts from 0.
    pub fn pass(&self) -> usize {
        self.pass
    }

    /// The number of pieces routed in all passes.
    pub fn feeds(&self) -> usize {
        self.stock.pieces.len()
    }

    /// From the targets that have not been packed.
    pub fn expected_gain(&self) -> f32 {
        self.targets.values().fold(0.0, |sum, target| sum + target.gain())
    }

    pub fn likeliest(&self, piece: usize) -> Option<(ElementId, f32)> {
        self.stock.pieces[piece].identity.likeliest()
    }

    /// The exact mould and colour to write for a piece, with the probability.
    pub fn written_as(&self, piece: usize, likeliest: Option<(ElementId, f32)>) -> Option<(Element, f32)> {
        self.stock.pieces[piece].written_as(&self.knowledge, likeliest)
    }

    fn is_last_pass(&self) -> bool {
        self.pass + 1 >= self.max_passes
    }

    /// The places that hold a target's pieces and no others.
    fn places_of(&self, target: &Target) -> Vec<Place> {
        let buckets = target.bucket().into_iter().flat_map(|bucket| self.with_overflows(bucket));
        buckets.map(Place::Bucket).chain(target.shelf.clone().map(Place::Shelf)).chain(target.trays.clone()).collect()
    }

    fn owners(&self) -> BTreeMap<Place, SuspectId> {
        self.targets
            .iter()
            .flat_map(|(&id, target)| self.places_of(target).into_iter().map(move |place| (place, id)))
            .collect()
    }

    /// The places that hold pieces that any set may have.
    fn loose_places(&self) -> Vec<Place> {
        let owners = self.owners();
        self.stock
            .filled_places()
            .filter(|place| !owners.contains_key(place) && !self.is_kept_for_rule(place))
            .cloned()
            .collect()
    }

    fn is_kept_for_rule(&self, place: &Place) -> bool {
        self.rule_of(place).is_some_and(|rule| self.knowledge.sieves[rule].is_reserved())
    }

    /// Empties a place whose pieces no target may count on any more.
    fn give_up(&mut self, place: &Place) {
        self.stock.empty(place).into_iter().for_each(|piece| self.stock.pieces[piece].kept_for = None);
    }

    fn appraise(&self, target: &Target) -> Appraisal {
        Appraisal::new(&self.knowledge, target.set(), self.stock.pieces_in(&self.places_of(target)))
    }

    fn file_wants(&mut self, id: SuspectId) {
        let Some(places) = self.targets.get(&id).map(|target| self.places_of(target)) else { return };
        let target = self.targets.get_mut(&id).expect("found above");
        target.kept.retain(|&piece| self.stock.pieces[piece].kept_for == Some(id));
        let kept = std::mem::take(&mut target.kept);
        let held = self.stock.pieces_in(&places).chain(kept.iter().map(|&piece| &self.stock.pieces[piece]));
        self.wants.file(&self.knowledge, id, target, held);
        target.kept = kept;
    }

    /// Takes a target's bucket from it. Pieces in it stay, and belong to no set.
    fn vacate(&mut self, id: SuspectId) {
        let target = self.targets.get_mut(&id).expect("only targets have buckets");
        if let Home::Own(head) = std::mem::replace(&mut target.home, Home::Shared(self.safe)) {
            Vec::from_iter(self.with_overflows(head)).into_iter().for_each(|bucket| self.set_idle(bucket));
        }
    }

    /// Takes all its pieces from a target.
    fn release(&mut self, id: SuspectId) {
        self.vacate(id);
        self.targets.entry(id).and_modify(|target| target.shelf = None);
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
