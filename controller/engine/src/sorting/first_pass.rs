//! Keeps targets and buckets in step with the belief while the tub is seen for the first time.

use std::collections::{BTreeMap, VecDeque};

use setsort_catalog::SetId;
use setsort_proto::Place;

use super::{
    Candidate, Sorter, Use,
    appraisal::Appraisal,
    layout,
    outlook::{self, Handicap},
    target::{Home, Target},
};
use crate::belief::{Belief, SuspectId};

/// The chance of paying that makes a suspect a target, earns it a bucket that another set may need, and loses it one.
const WORTH_WATCHING: f32 = 0.01;
const WORTH_A_SCARCE_BUCKET: f32 = 0.6;
const WORTH_A_SPARE_BUCKET: f32 = 0.1;
const HOPELESS: f32 = 0.02;
/// A bucket stays with a set, or passes to one, only if this share of its pieces belong there.
const RELATED: f32 = 0.6;
/// Even a common piece may be the last of its kind.
const LEAST_SCARCITY: f32 = 0.2;
const MAX_UNNOTICED: usize = 400;

#[derive(Debug, Default)]
pub(super) struct Memo {
    /// For each target, [`outlook::replaceable`] and the set that it was worked out for.
    replaceable: BTreeMap<SuspectId, (SetId, f32)>,
    /// Per piece of the tub, the value that sets not yet noticed stand to gain from their own pieces.
    unnoticed_value: f32,
    shared_out_at: usize,
}

/// A set that needs a bucket, or is expected to turn up and need one.
struct Applicant {
    target: Option<SuspectId>,
    chance: f32,
    weight: f32,
}

impl Sorter {
    pub fn candidates(&self, belief: &Belief, piece: usize) -> Vec<Candidate> {
        let to_come = belief.loose_share().min(0.3) * belief.tub_size() * (1.0 - belief.progress());
        let candidate = |(element, probability, frequency): (_, f32, f32)| {
            let usual = belief.usual_frequency(element);
            let scarcity = (1.0 / (1.0 + 0.5 * to_come * usual)).max(LEAST_SCARCITY);
            let unnoticed_value = self.first_pass.unnoticed_value * (usual / frequency).min(1.0 / belief.loose_share());
            Candidate { element, probability, scarcity, unnoticed_value }
        };
        belief.candidates(piece).map(candidate).collect()
    }

    pub fn follow(&mut self, belief: &mut Belief) {
        let changed = belief.take_changed();
        let mut any_target = false;
        for id in changed {
            self.update_target(belief, id, WORTH_WATCHING);
            any_target |= self.targets.get(&id).is_some_and(|target| target.bucket().is_none());
        }
        let waited = self.stock.pieces.len() - self.first_pass.shared_out_at;
        if waited > self.targets.len() / 30 && (any_target || waited > self.stock.pieces.len() / 50) {
            self.first_pass.shared_out_at = self.stock.pieces.len();
            self.share_out_buckets(belief);
        }
    }

    /// Takes the belief's last word on every piece and suspect.
    pub fn conclude_first_pass(&mut self, belief: &mut Belief) {
        for (number, piece) in self.stock.pieces.iter_mut().enumerate() {
            belief.update_identity(number, &mut piece.identity);
        }
        let mut ids = belief.take_changed();
        ids.extend(belief.suspects().keys());
        // From here on the pieces themselves show whether a set pays.
        ids.into_iter().for_each(|id| self.update_target(belief, id, 0.0));
    }

    fn update_target(&mut self, belief: &Belief, id: SuspectId, least_chance: f32) {
        let suspect = belief.suspects().get(&id);
        let Some(suspect) = suspect.filter(|suspect| suspect.present() >= WORTH_WATCHING) else {
            return self.forget(id);
        };
        let lead = suspect.lead();
        let size = self.knowledge.size(lead.set);
        let known = self.first_pass.replaceable.get(&id).filter(|known| known.0 == lead.set).map(|known| known.1);
        let replaceable = known.unwrap_or_else(|| outlook::replaceable(&self.knowledge, belief, lead));
        self.first_pass.replaceable.insert(id, (lead.set, replaceable));

        let bucket = self.targets.get(&id).and_then(Target::bucket).map(Place::Bucket);
        let collected = bucket.as_ref().map_or(0, |bucket| self.stock.at(bucket).len());
        let passed_by = ((lead.pieces() - collected as f32) / size).max(0.0);
        let no_bucket_in_sight = bucket.is_none() && self.buckets_for(Use::Free).next().is_none();
        let handicap = match self.is_last_pass() {
            true => Handicap { gone: passed_by + 1.0 - belief.read_rate(), fed_again: 0.0, replaceable },
            false => Handicap { gone: 0.0, fed_again: if no_bucket_in_sight { 1.0 } else { passed_by }, replaceable },
        };
        let likely = suspect.alternatives.iter().enumerate().filter(|(rank, a)| *rank == 0 || a.probability >= 0.01);
        let prospects: Vec<_> = likely.map(|(_, a)| outlook::prospect(&self.knowledge, a, handicap)).collect();

        let target = self.targets.entry(id).or_insert_with(|| Target::new(Home::Shared(self.safe)));
        let renamed = target.prospects.first().is_some_and(|before| before.set != lead.set);
        target.prospects = prospects;
        let chance = target.chance();
        if chance < least_chance {
            return self.forget(id);
        }
        let places = Vec::from_iter(bucket);
        let own = places.iter().flat_map(|place| self.stock.at(place)).chain(&target.kept);
        for piece in own.copied().collect::<Vec<_>>() {
            belief.update_identity(piece, &mut self.stock.pieces[piece].identity);
        }
        if (least_chance > 0.0 && chance < HOPELESS) || (renamed && !self.is_related(lead.set, &places)) {
            self.vacate(id);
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
        let mut applicants = self.applicants(belief);
        applicants.retain(|applicant| !applicant.target.is_some_and(|id| self.reclaim_bucket(id, applicant.chance)));
        let mut free: VecDeque<_> = self.buckets_for(Use::Free).collect();
        let mut spare = free.len() as f32 - applicants.iter().map(|applicant| applicant.chance).sum::<f32>();
        let (likely, unlikely): (Vec<_>, Vec<_>) = applicants.iter().partition(|a| a.chance >= WORTH_A_SCARCE_BUCKET);

        let mut holds: VecDeque<_> = self.buckets_for(Use::Hold).filter(|&bucket| bucket != self.safe).collect();
        let weights: Vec<_> = likely.iter().map(|applicant| applicant.weight).collect();
        let groups = match self.is_last_pass() {
            true => (0..likely.len().min(free.len())).map(|rank| vec![rank]).collect(),
            false => layout::group(&weights, 1 + holds.len() + free.len(), self.uses.len() - 2).split_off(1),
        };
        holds.extend(self.buckets_for(Use::Abandoned));
        for members in groups {
            let targets: Vec<_> = members.iter().filter_map(|&member| likely[member].target).collect();
            // A bucket is taken off the list even for a set that has yet to turn up.
            if members.len() == 1 {
                if let (Some(bucket), [id]) =
                    (if targets.is_empty() { free.pop_back() } else { free.pop_front() }, &targets[..])
                {
                    self.open(*id, bucket);
                }
            } else if let Some(hold) = holds.pop_front().or_else(|| free.pop_back()) {
                // A set that changed groups would have to be picked out of both.
                for id in targets {
                    if self.targets[&id].home == Home::Shared(self.safe) {
                        self.set_home(id, Home::Shared(hold));
                    }
                }
            }
        }

        let least_chance = if self.is_last_pass() { HOPELESS } else { WORTH_A_SPARE_BUCKET };
        for applicant in unlikely.into_iter().filter(|applicant| applicant.chance >= least_chance) {
            if let Some(id) = applicant.target.filter(|_| spare >= 1.0 + 4.0 * (1.0 - applicant.chance))
                && let Some(bucket) = free.pop_front()
            {
                spare -= 1.0 - applicant.chance;
                self.open(id, bucket);
            }
        }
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

        let (mut expected, mut value, most) = (0.5, 0.0, applicants.len() + MAX_UNNOTICED);
        for (class, sets) in belief.unnoticed_sets() {
            let (gain, piece_value) = outlook::usual_gains(&self.knowledge, class.price, class.size);
            // With no later pass, a set is lost once too much of it has gone by.
            let in_time =
                if self.is_last_pass() { (1.0 - 6.0 * belief.progress() - 20.0 / class.size).max(0.0) } else { 1.0 };
            if gain > 0.0 {
                value += sets * class.size * piece_value;
                expected += sets * in_time.sqrt();
            }
            while expected >= 1.0 && applicants.len() < most {
                expected -= 1.0;
                applicants.push(Applicant { target: None, chance: 1.0, weight: weight(class.size, gain * in_time) });
            }
        }
        self.first_pass.unnoticed_value = value / belief.tub_size();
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
    fn open(&mut self, id: SuspectId, bucket: setsort_proto::Bucket) {
        self.set_home(id, Home::Own(bucket));
        for &piece in &self.targets[&id].kept {
            self.stock.pieces[piece].kept_for = None;
        }
        self.file_wants(id);
    }
}
