//! Keeps targets and buckets in step with the belief while the tub is seen for the first time.

use std::collections::{BTreeMap, VecDeque};

use setsort_catalog::SetId;
use setsort_proto::{Bucket, Place};

use super::{
    Candidate, Roles, Sorter, Use,
    appraisal::Appraisal,
    layout,
    outlook::{self, Handicap},
    target::{Home, Target},
};
use crate::{
    belief::{Belief, SuspectId},
    knowledge::SizeClass,
};

/// The chance of paying that makes a suspect a target, earns it a bucket that another set may need, and loses it one.
const WORTH_WATCHING: f32 = 0.01;
const WORTH_A_SCARCE_BUCKET: f32 = 0.7;
const WORTH_A_SPARE_BUCKET: f32 = 0.1;
const HOPELESS: f32 = 0.02;
/// From this chance, a bucket is kept free for a target that is not sure enough to get it yet.
const WORTH_RESERVING: f32 = 0.3;
/// In the only pass, a bucket given in error is lost for good. The chance needed starts here, and falls by
/// `IMPATIENCE` times the share of the tub gone by.
const SURE_IN_ONLY_PASS: f32 = 0.97;
const IMPATIENCE: f32 = 8.0;
/// How many buckets must be to spare before one is risked on a target that will surely not pay.
const CAUTION: f32 = 4.0;
/// In the only pass: how much longer it takes to be sure of a set than to notice it, and how fast its gain falls
/// with the share of it that has gone by.
const SLOW_TO_BE_SURE: f32 = 6.0;
const LATENESS: f32 = 3.0;
/// Sets still to come are taken to have these multiples of the usual price, in turn.
const PRICE_SPREAD: [f32; 3] = [1.9, 0.7, 1.2];
/// A bucket stays with a set, or passes to one, only if this share of its pieces belong there.
const RELATED: f32 = 0.6;
/// Even a common piece may be the last of its kind.
const LEAST_SCARCITY: f32 = 0.2;
const MAX_UNNOTICED: usize = 400;
/// Leftovers get a bucket only if so many others are expected to stay free: at the start of the pass, and at its end.
const KEPT_FROM_LEFTOVERS: (f32, f32) = (3.0, 1.0);
/// And so many more for each set that is known or expected, since a tub with sets also has false starts and late ones.
const KEPT_FOR_EACH_SET: f32 = 2.0;
/// A tub with no sure set after this share of it is taken to be loose pieces.
const LOOSE_FROM: f32 = 0.05;
/// In the only pass, spare buckets are worth more as trays until this share of the tub has gone by.
const TRAYS_GO_FIRST_UNTIL: f32 = 0.6;

#[derive(Clone, Debug, Default)]
pub(super) struct Memo {
    /// For each target, [`outlook::replaceable`] and the set that it was worked out for.
    replaceable: BTreeMap<SuspectId, (SetId, f32)>,
    /// Per piece of the tub, the value that sets not yet noticed stand to gain from their own pieces.
    unnoticed_value: f32,
    shared_out_at: usize,
    /// How many buckets are expected to stay free.
    pub spare_buckets: f32,
}

/// A set that needs a bucket, or is expected to turn up and need one.
struct Applicant {
    target: Option<SuspectId>,
    chance: f32,
    weight: f32,
}

impl Sorter {
    /// For the piece that the belief has just observed.
    pub fn candidates(&self, belief: &Belief) -> Vec<Candidate> {
        let to_come = belief.loose_share().min(0.3) * belief.tub_size() * (1.0 - belief.progress());
        let candidate = |(element, probability, frequency): (_, f32, f32)| {
            let usual = belief.usual_frequency(element);
            let scarcity = (1.0 / (1.0 + 0.5 * to_come * usual)).max(LEAST_SCARCITY);
            let unnoticed_value = self.first_pass.unnoticed_value * (usual / frequency).min(1.0 / belief.loose_share());
            Candidate { element, probability, scarcity, unnoticed_value }
        };
        belief.candidates(self.feeds()).map(candidate).collect()
    }

    pub fn follow(&mut self, belief: &mut Belief) {
        let changed = belief.take_changed();
        let mut any_target = false;
        for id in changed {
            self.update_target(belief, id, WORTH_WATCHING);
            any_target |= self.targets.get(&id).is_some_and(|target| target.bucket().is_none());
        }
        let waited = self.stock.pieces.len() - self.first_pass.shared_out_at;
        if waited >= self.targets.len() / 30 && (any_target || waited > self.stock.pieces.len() / 50) {
            self.first_pass.shared_out_at = self.stock.pieces.len();
            self.share_out_buckets(belief);
        }
    }

    /// Works out again what every suspect is worth.
    pub fn review_targets(&mut self, belief: &Belief) {
        belief.suspects().keys().for_each(|&id| self.update_target(belief, id, WORTH_WATCHING));
        self.share_out_buckets(belief);
    }

    /// Takes the belief's last word on every piece and suspect.
    pub fn conclude_first_pass(&mut self, belief: &mut Belief) {
        self.revise_identities(belief);
        let mut ids = belief.take_changed();
        ids.extend(belief.suspects().keys());
        // From here on the pieces themselves show whether a set pays.
        ids.into_iter().for_each(|id| self.update_target(belief, id, 0.0));
    }

    pub fn revise_identities(&mut self, belief: &Belief) {
        for (number, piece) in self.stock.pieces.iter_mut().enumerate() {
            belief.update_identity(number, &mut piece.identity);
        }
    }

    /// Finds the targets afresh, and gives them the buckets that they had.
    pub fn resume_first_pass(&mut self, belief: &mut Belief, roles: &Roles) {
        self.revise_identities(belief);
        Vec::from_iter(self.targets.keys().copied()).into_iter().for_each(|id| self.forget(id));
        self.make_pinned_targets();
        belief.take_changed();
        belief.suspects().keys().for_each(|&id| self.update_target(belief, id, WORTH_WATCHING));
        self.adopt(roles);
        self.obey();
        self.share_out_buckets(belief);
    }

    fn update_target(&mut self, belief: &Belief, id: SuspectId, least_chance: f32) {
        let suspect = belief.suspects().get(&id);
        let Some(suspect) =
            suspect.filter(|suspect| suspect.present() >= WORTH_WATCHING && !self.banned.contains(&suspect.lead().set))
        else {
            return self.forget(id);
        };
        let lead = suspect.lead();
        let size = self.knowledge.size(lead.set);
        let known = self.first_pass.replaceable.get(&id).filter(|known| known.0 == lead.set).map(|known| known.1);
        let replaceable = known.unwrap_or_else(|| outlook::replaceable(&self.knowledge, belief, lead));
        self.first_pass.replaceable.insert(id, (lead.set, replaceable));

        let places = self.targets.get(&id).map(|target| self.places_of(target)).unwrap_or_default();
        let collected: usize = places.iter().map(|place| self.stock.at(place).len()).sum();
        let passed_by = ((lead.pieces() - collected as f32) / size).max(0.0);
        let no_bucket_in_sight = places.is_empty() && !self.has_free_bucket();
        let handicap = match self.is_last_pass() {
            true => Handicap { gone: passed_by + 1.0 - belief.read_rate(), fed_again: 0.0, replaceable },
            false => Handicap { gone: 0.0, fed_again: if no_bucket_in_sight { 1.0 } else { passed_by }, replaceable },
        };
        let likely = suspect
            .alternatives
            .iter()
            .enumerate()
            .filter(|(rank, a)| *rank == 0 || (a.probability >= 0.01 && !self.banned.contains(&a.set)));
        let prospects: Vec<_> = likely.map(|(_, a)| outlook::prospect(&self.knowledge, a, handicap)).collect();
        if let Some(pin) = self.pinned_as(belief, id)
            && let Some(pinned) = self.targets.get_mut(&pin).map(|pinned| &mut pinned.prospects[0])
        {
            pinned.gain = prospects.iter().map(|prospect| prospect.gain).sum();
            // The pieces show which version of a pinned set this is.
            if pinned.set != lead.set && self.knowledge.is_same_set(pinned.set, lead.set) {
                pinned.set = lead.set;
                self.file_wants(pin);
            }
            return self.forget(id);
        }

        let target = self.targets.entry(id).or_insert_with(|| Target::new(Home::Shared(self.safe)));
        let renamed = target.prospects.first().is_some_and(|before| before.set != lead.set);
        (target.prospects, target.from_loose_pieces) = (prospects, suspect.present() < 0.5);
        let chance = target.chance();
        if chance < least_chance {
            return self.forget(id);
        }
        let own = places.iter().flat_map(|place| self.stock.at(place)).chain(&target.kept);
        for piece in own.copied().collect::<Vec<_>>() {
            belief.update_identity(piece, &mut self.stock.pieces[piece].identity);
        }
        if (least_chance > 0.0 && chance < HOPELESS) || (renamed && !self.is_related(lead.set, &places)) {
            self.release(id);
        }
        self.file_wants(id);
    }

    fn forget(&mut self, id: SuspectId) {
        self.first_pass.replaceable.remove(&id);
        self.drop_target(id);
    }

    fn is_related(&self, set: SetId, places: &[Place]) -> bool {
        let appraisal = Appraisal::new(&self.knowledge, set, self.stock.pieces_in(places));
        appraisal.strays <= (1.0 - RELATED) * appraisal.pieces
    }

    fn share_out_buckets(&mut self, belief: &Belief) {
        if self.sorts_by_rules_alone() {
            self.open_for_rules(f32::MAX, 0.0);
            return;
        }
        let mut applicants = self.applicants(belief);
        applicants.retain(|applicant| !applicant.target.is_some_and(|id| self.reclaim_bucket(id, applicant.chance)));
        // Those that no set has yet been promised.
        let mut free = self.buckets_for(Use::Free).count();
        let mut spare = free as f32 - applicants.iter().map(|applicant| applicant.chance).sum::<f32>();
        let (likely, unlikely): (Vec<_>, Vec<_>) = applicants.iter().partition(|a| a.chance >= WORTH_RESERVING);
        // Waiting costs little while a later pass can make it good, and early in the only pass.
        let sure_enough = if self.is_last_pass() {
            SURE_IN_ONLY_PASS - IMPATIENCE * belief.progress()
        } else {
            WORTH_A_SCARCE_BUCKET
        };

        let mut holds: VecDeque<_> = self.buckets_for(Use::Hold).filter(|&bucket| bucket != self.safe).collect();
        let weights: Vec<_> = likely.iter().map(|applicant| applicant.weight).collect();
        let groups = match self.is_last_pass() {
            true => (0..likely.len().min(free)).map(|rank| vec![rank]).collect(),
            false => layout::group(&weights, 1 + holds.len() + free, self.usable() - 2).split_off(1),
        };
        holds.extend(self.buckets_for(Use::Abandoned));
        for members in groups {
            let mut targets: Vec<_> = members.iter().filter_map(|&member| likely[member].target).collect();
            // A bucket is taken off the list even for a set that has yet to turn up.
            if members.len() == 1 {
                let Applicant { target, chance, .. } = *likely[members[0]];
                match target.filter(|_| chance >= sure_enough || take_a_chance(&mut spare, chance)) {
                    Some(id) => self.take_free(&mut free).into_iter().for_each(|bucket| self.open(id, bucket)),
                    None => free = free.saturating_sub(1),
                }
            } else {
                // A set that changed groups would have to be picked out of both.
                targets.retain(|id| self.targets[id].home == Home::Shared(self.safe));
                match holds.pop_front() {
                    None if targets.is_empty() => free = free.saturating_sub(1),
                    hold => {
                        if let Some(hold) = hold.or_else(|| self.take_free(&mut free)) {
                            targets.into_iter().for_each(|id| self.set_home(id, Home::Shared(hold)));
                        }
                    }
                }
            }
        }

        let opened = self.open_for_leftovers(
            belief,
            spare.min(free as f32),
            applicants.iter().map(|applicant| applicant.chance).sum(),
        );
        (free, spare) = (free - opened, spare - opened as f32);

        let least_chance = match self.is_last_pass() {
            true => HOPELESS,
            // False starts would use up the buckets that the leftovers are about to get.
            false if self.sure_sets() == 0 && belief.progress() > LOOSE_FROM && self.rule_buckets.contains(&None) => {
                1.0
            }
            false => WORTH_A_SPARE_BUCKET,
        };
        for applicant in unlikely.into_iter().filter(|applicant| applicant.chance >= least_chance) {
            if let Some(id) = applicant.target.filter(|_| take_a_chance(&mut spare, applicant.chance))
                && let Some(bucket) = self.take_free(&mut free)
            {
                self.open(id, bucket);
            }
        }
        self.first_pass.spare_buckets = spare;
    }

    fn sure_sets(&self) -> usize {
        self.targets
            .values()
            .filter(|target| target.bucket().is_some() && target.chance() >= WORTH_A_SCARCE_BUCKET)
            .count()
    }

    /// Of the buckets expected to stay free. Returns how many it took.
    fn open_for_leftovers(&mut self, belief: &Belief, spare: f32, sets_to_come: f32) -> usize {
        if !self.rule_buckets.contains(&None) || (self.is_last_pass() && belief.progress() <= TRAYS_GO_FIRST_UNTIL) {
            return 0;
        }
        let fills = |target: &Target| {
            self.capacity.map_or(0.0, |room| target.chance() * self.knowledge.size(target.set()) / room as f32)
        };
        let (early, late) = KEPT_FROM_LEFTOVERS;
        let for_sets = KEPT_FOR_EACH_SET * (self.sure_sets() as f32 + sets_to_come)
            + self.targets.values().map(fills).sum::<f32>();
        self.open_for_rules(
            spare - for_sets - late - (early - late) * (1.0 - belief.progress()),
            KEPT_FOR_EACH_SET * sets_to_come,
        )
    }

    fn take_free(&self, unpromised: &mut usize) -> Option<Bucket> {
        *unpromised = unpromised.checked_sub(1)?;
        self.free_bucket()
    }

    /// Weightiest first.
    fn applicants(&mut self, belief: &Belief) -> Vec<Applicant> {
        let to_come = 1.0 - belief.progress();
        let weight = |pieces: f32, gain: f32| if self.is_last_pass() { gain } else { pieces * to_come };
        let waiting = self.targets.iter().filter(|(_, target)| target.bucket().is_none());
        let mut applicants: Vec<_> = waiting
            .map(|(&id, target)| {
                let pieces = target.chance() * self.knowledge.size(target.set());
                Applicant { target: Some(id), chance: target.chance(), weight: weight(pieces, target.gain()) }
            })
            .collect();

        let paying =
            |&(class, _): &(SizeClass, f32)| outlook::usual_gains(&self.knowledge, class.price, class.size).0 > 0.0;
        let (mut expected, most) = (0.5, applicants.len() + MAX_UNNOTICED);
        for (class, sets) in
            belief.unnoticed_sets(if self.is_last_pass() { SLOW_TO_BE_SURE } else { 1.0 }).filter(paying)
        {
            // With no later pass, a set is lost once too much of it has gone by.
            let in_time = if self.is_last_pass() {
                (1.0 - LATENESS * (belief.progress() + 3.0 / class.size)).max(0.0)
            } else {
                1.0
            };
            expected += sets * in_time.sqrt();
            while expected >= 1.0 && applicants.len() < most {
                expected -= 1.0;
                let price = class.price * PRICE_SPREAD[applicants.len() % PRICE_SPREAD.len()];
                let gain = in_time * outlook::usual_gains(&self.knowledge, price, class.size).0;
                applicants.push(Applicant { target: None, chance: 1.0, weight: weight(class.size, gain) });
            }
        }
        let value = |(class, sets): (SizeClass, f32)| {
            sets * class.size * outlook::usual_gains(&self.knowledge, class.price, class.size).1
        };
        self.first_pass.unnoticed_value =
            belief.unnoticed_sets(1.0).filter(paying).map(value).sum::<f32>() / belief.tub_size();
        applicants.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        applicants
    }

    /// Gives a target an abandoned bucket whose pieces are its own.
    fn reclaim_bucket(&mut self, id: SuspectId, chance: f32) -> bool {
        let set = self.targets[&id].set();
        let needs = |piece: &usize| {
            let mut elements = self.stock.pieces[*piece].identity.elements.iter();
            elements.any(|&(element, _)| self.knowledge.catalog.set(set).line(element).is_some())
        };
        let fits = |place: Place| self.stock.at(&place).iter().take(3).any(needs) && self.is_related(set, &[place]);
        let mut abandoned = self.buckets_for(Use::Abandoned).filter(|_| chance >= WORTH_A_SPARE_BUCKET);
        let found = abandoned.find(|&bucket| fits(Place::Bucket(bucket)));
        drop(abandoned);
        found.inspect(|&bucket| self.open(id, bucket)).is_some()
    }

    /// From now on it takes fresh pieces, rather than count on those in a hold.
    pub(super) fn open(&mut self, id: SuspectId, bucket: Bucket) {
        self.set_home(id, Home::Own(bucket));
        for &piece in &self.targets[&id].kept {
            self.stock.pieces[piece].kept_for = None;
        }
        self.file_wants(id);
    }
}

/// Whether enough buckets are expected to stay free to risk one on a doubtful target. If so, that is now one fewer.
fn take_a_chance(spare: &mut f32, chance: f32) -> bool {
    let can_risk = *spare >= 1.0 + CAUTION * (1.0 - chance);
    *spare -= if can_risk { 1.0 - chance } else { 0.0 };
    can_risk
}
