//! What each bucket is for, in a form that outlasts the engine: for the ledger, and to take a tub up again from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use setsort_proto::{Bucket, Orders, Place};

use super::{
    Hopper, Leftovers, Reserved, Sighting, Sorter, Use, outlook,
    plan::LOOSE_SET_PRIORITY,
    reason::Reason,
    stock::Piece,
    target::{Home, Prospect, Target},
};
use crate::belief::SuspectId;

/// Of the buckets that have one.
pub type Roles = BTreeMap<Bucket, Role>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role {
    pub job: Job,
    /// The set that it collects, or those that it holds pieces for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aims: Vec<Aim>,
    /// The name of the rule that it takes leftovers for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Bulk,
    Singles,
    Hold,
    Set,
    /// Takes what would go to that bucket, which is full.
    Overflow(Bucket),
    Leftovers,
    Disabled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aim {
    pub set: String,
    /// Which version of its inventory, if not the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u16>,
    pub from_loose_pieces: bool,
    /// The box that holds more of it.
    pub shelf: Option<String>,
}

impl Sorter {
    pub fn roles(&self) -> Roles {
        self.buckets().filter_map(|bucket| Some((bucket, self.role_of(bucket)?))).collect()
    }

    pub fn role_of(&self, bucket: Bucket) -> Option<Role> {
        let aim = |target: &Target| Aim {
            set: self.knowledge.catalog.set(target.set()).number.clone(),
            version: Some(self.knowledge.catalog.set(target.set()).version).filter(|&version| version > 1),
            from_loose_pieces: target.from_loose_pieces && self.pass > 0,
            shelf: target.shelf.clone(),
        };
        // In the first pass, every passing suspicion is at home in the safe bucket.
        let is_lasting = |target: &&Target| self.pass > 0 || bucket != self.safe || target.shelf.is_some();
        let sharing = || self.targets.values().filter(|target| target.home == Home::Shared(bucket)).filter(is_lasting);
        let mut rule = None;
        let (job, aims) = match self.use_of(bucket) {
            Use::Free | Use::Abandoned => return None,
            Use::Bulk => (Job::Bulk, sharing().map(aim).collect()),
            Use::Hold => (Job::Hold, sharing().map(aim).collect()),
            Use::Set(id) => (Job::Set, vec![aim(&self.targets[&id])]),
            Use::Singles => (Job::Singles, Vec::new()),
            Use::Overflow(head) => (Job::Overflow(head), Vec::new()),
            Use::Disabled => (Job::Disabled, Vec::new()),
            Use::Leftovers(position) => {
                rule = Some(self.knowledge.sieves[position].name.clone());
                (Job::Leftovers, Vec::new())
            }
        };
        Some(Role { job, aims, rule })
    }

    /// Records a piece whose place is already known, under the `roles` of that time. Returns its number.
    pub fn recall(&mut self, sighting: &Sighting, lies_in: Option<Bucket>, roles: &Roles) -> usize {
        let role = lies_in.and_then(|bucket| roles.get(&bucket));
        let role = if let Some(Role { job: Job::Overflow(head), .. }) = role { roles.get(head) } else { role };
        let rule = role.and_then(|role| self.rule_named(role.rule.as_ref()?));
        let (number, sent_to) = (self.stock.pieces.len(), lies_in.unwrap_or(self.safe));
        let reason = rule.map_or(Reason::Recalled, |rule| Reason::Leftover { rule });
        self.stock.pieces.push(Piece::new(&self.knowledge, sighting, self.pass, sent_to, reason));
        self.count_collected(number, 1);
        if let Some(half) = sighting.as_read.half.filter(|_| sighting.as_read.is_second_half) {
            self.pair(half, lies_in);
        }
        self.note_half(number);
        lies_in.into_iter().for_each(|bucket| self.stock.put(number, Place::Bucket(bucket)));
        number
    }

    /// Carries out every order but the feed.
    pub fn recall_moves(&mut self, orders: &Orders) {
        for place in orders.emptied() {
            self.stock.empty(place);
        }
        for shelve in &orders.shelve {
            let place = Place::Shelf(shelve.label.clone());
            self.stock
                .empty(&Place::Bucket(shelve.bucket))
                .into_iter()
                .for_each(|piece| self.stock.put(piece, place.clone()));
            let number = shelve
                .label
                .bytes()
                .fold(0, |number: usize, letter| number.saturating_mul(26) + usize::from(letter % 32));
            self.shelves_used = self.shelves_used.max(number);
        }
    }

    /// Starts the next pass. `leftovers` gives those of the pass that has ended, for the elements still wanted.
    pub fn recall_feed(
        &mut self,
        feed: &[Place],
        roles: &Roles,
        leftovers: impl FnOnce(&Self) -> Leftovers,
        all: &mut Vec<Leftovers>,
    ) -> Hopper {
        self.pass += 1;
        self.adopt(roles);
        self.pinned.retain(|_, set| self.targets.values().any(|target| self.knowledge.is_same_set(target.set(), *set)));
        all.push(leftovers(self));
        let hopper = Hopper::fill(self.stock.pieces_in(feed), all, &self.wanted_elements());
        feed.iter().for_each(|place| drop(self.stock.empty(place)));
        hopper
    }

    /// Gives the buckets these roles, as far as the rig still has them and the catalogue still knows their sets.
    pub fn adopt(&mut self, roles: &Roles) {
        if self.pass > 0 {
            Vec::from_iter(self.targets.keys().copied()).into_iter().for_each(|id| self.drop_target(id));
        }
        self.buckets().for_each(|bucket| self.set_idle(bucket));
        self.reserve_buckets(Reserved { bulk: false, singles: false });
        let mut placed = Vec::new();
        for (&bucket, Role { job, aims, rule }) in roles {
            let is_usable = self.has_bucket(bucket) && bucket != self.safe;
            match job {
                _ if !is_usable => {}
                Job::Bulk => (self.bulk, self.uses[usize::from(bucket.0)]) = (bucket, Use::Bulk),
                Job::Singles => (self.singles, self.uses[usize::from(bucket.0)]) = (Some(bucket), Use::Singles),
                Job::Disabled | Job::Leftovers => {
                    let new =
                        rule.as_ref().map_or(Some(Use::Disabled), |name| self.rule_named(name).map(Use::Leftovers));
                    let new = new.filter(|new| !self.is_set_aside(*new) || self.can_set_one_aside());
                    new.into_iter().for_each(|new| self.set_use(bucket, new));
                }
                Job::Hold => self.set_use(bucket, Use::Hold),
                Job::Set | Job::Overflow(_) => {}
            }
            for aim in aims {
                let Some(id) = self.target_for(aim, &placed) else { continue };
                self.targets.get_mut(&id).expect("found or made above").shelf = aim.shelf.clone();
                match job {
                    Job::Set if is_usable => self.set_home(id, Home::Own(bucket)),
                    Job::Hold if is_usable => self.set_home(id, Home::Shared(bucket)),
                    _ => {}
                }
                placed.push(id);
            }
        }
        for (&bucket, role) in
            roles.iter().filter(|(bucket, _)| self.has_bucket(**bucket) && **bucket != self.safe).collect::<Vec<_>>()
        {
            if let Job::Overflow(head) = role.job
                && self.capacity.is_some()
                && self.has_bucket(head)
                && !matches!(self.use_of(head), Use::Free | Use::Abandoned | Use::Overflow(_) | Use::Disabled)
            {
                self.set_use(bucket, Use::Overflow(head));
            }
        }
        self.reserve_for_rules();
        placed.into_iter().for_each(|id| self.file_wants(id));
    }

    /// Counts each held piece for the waiting set that needs it most, or the set would have as many held again.
    pub fn credit_held_pieces(&mut self) {
        let is_hold = |place: &Place| match place {
            Place::Bucket(bucket) => self.has_bucket(*bucket) && self.use_of(self.head_of(*bucket)) == Use::Hold,
            _ => true,
        };
        let held = Vec::from_iter(
            self.loose_places().iter().filter(|place| is_hold(place)).flat_map(|place| self.stock.at(place)).copied(),
        );
        for number in held {
            let piece = &mut self.stock.pieces[number];
            let likely = piece
                .identity
                .elements
                .iter()
                .filter(|(_, probability)| *probability >= 0.5 && piece.pass == self.pass);
            let waiting =
                likely.flat_map(|&(element, _)| self.wants.of(element)).filter(|want| !want.target_has_bucket);
            if let Some(id) =
                waiting.max_by(|a, b| (a.value * a.useful).total_cmp(&(b.value * b.useful))).map(|want| want.target)
            {
                self.wants.give(id, piece);
                piece.kept_for = Some(id);
                self.targets.entry(id).and_modify(|target| target.kept.push(number));
            }
        }
    }

    /// Call once the last piece and the last orders have been recalled.
    pub fn check_room(&mut self) {
        let in_use = |&bucket: &Bucket| !matches!(self.use_of(bucket), Use::Free | Use::Abandoned | Use::Disabled);
        Vec::from_iter(self.buckets().filter(in_use)).into_iter().for_each(|bucket| self.keep_room(bucket));
    }

    /// In the first pass the belief must bear the aim out. After it, the aims are all the targets that there are.
    fn target_for(&mut self, aim: &Aim, taken: &[SuspectId]) -> Option<SuspectId> {
        let (catalog, first) = (&self.knowledge.catalog, self.knowledge.catalog.find_set(&aim.set)?);
        let version = catalog.versions(first).find(|&set| Some(catalog.set(set).version) == aim.version);
        let set = self.knowledge.stand_in(version.unwrap_or(first))?;
        if self.pass == 0 {
            let chance = |target: &Target| {
                target.prospects.iter().find(|prospect| self.knowledge.is_same_set(prospect.set, set)).map(|p| p.chance)
            };
            let free = self.targets.iter().filter(|(id, _)| !taken.contains(id));
            return free
                .filter_map(|(&id, target)| Some((chance(target)?, id)))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, id)| id);
        }
        let (gain, piece_value) =
            outlook::usual_gains(&self.knowledge, self.knowledge.price(set), self.knowledge.size(set));
        let piece_value = piece_value.max(0.01) * if aim.from_loose_pieces { LOOSE_SET_PRIORITY } else { 1.0 };
        let (id, mut target) = (SuspectId::unsuspected(taken.len() as u32), Target::new(Home::Shared(self.safe)));
        (target.prospects, target.from_loose_pieces) =
            (vec![Prospect { set, chance: 1.0, gain, piece_value }], aim.from_loose_pieces);
        self.targets.insert(id, target);
        Some(id)
    }
}
