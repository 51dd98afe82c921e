//! Finds suspects, reviews them against their rivals, and drops those that the pieces speak against.

use libm::{expf, logf};
use rustc_hash::FxHashMap;
use setsort_catalog::SetId;

use super::{
    Belief, SuspectId,
    levels::PRESENT,
    suspect::{Alternative, MAX_ALTERNATIVES, Suspect},
};

/// Log-odds at which a set becomes a suspect, and a little lower ones at which the screen proposes it.
const ADMITTED: f32 = -3.5;
pub(super) const PROPOSED: f32 = -4.0;
const COPY_ADMITTED: f32 = -1.0;
const LEAST_EXISTENCE: f32 = 0.015;
/// A set that belongs to a suspect this sure may belong to a second: there may be two copies, or two near twins.
const SURE: f32 = 0.9;
/// The chance that a set in the tub is there twice.
const COPY_CHANCE: f32 = 0.01;
/// A plain suspect is regrouped whenever its pieces have grown by this factor.
const REGROUP_GROWTH: f32 = 2.0;
/// How many holders a search for rivals may visit.
const RIVAL_BUDGET: usize = 2500;
/// A rival explains at least this share of what speaks for the lead.
const LEAST_OVERLAP: f32 = 0.65;

impl Belief {
    /// Whether `set` may join a suspect, which it may not if that would count the same possibility twice.
    pub(super) fn is_available(&self, set: SetId) -> bool {
        let sure = |id: &SuspectId| self.suspects.get(id).is_some_and(|suspect| suspect.existence() >= SURE);
        self.members.get(&set).is_none_or(|ids| ids.iter().all(sure))
    }

    /// Tests a set that the screen proposed.
    pub(super) fn propose(&mut self, set: SetId) {
        let (score, shown) = self.screen.score(&self.evidence, set);
        self.rebuffs[set.index()] = (score + 1.0, 1.25 * self.evidence.now() as f32 + 10.0);
        let mut newcomer = Alternative::new(set, shown / self.evidence.now() as f32);
        if self.test(&mut newcomer) < ADMITTED {
            return;
        }
        // It may be the better name for a suspect that is already there.
        let neighbour = self.main_claimant(&newcomer);
        if let Some(neighbour) = neighbour {
            let held = self.suspects[&neighbour].alternatives.iter().any(|alternative| alternative.set == set);
            let offered = Alternative::new(set, self.suspects[&neighbour].lead().pace);
            self.review(neighbour, (!held).then_some(offered));
            if !self.is_available(set) || self.test(&mut newcomer) < ADMITTED {
                return;
            }
        }
        self.suspect(newcomer);
        neighbour.into_iter().for_each(|neighbour| self.queue_review(neighbour));
    }

    /// Tests a second copy of a sure set, which the screen would not propose until much later.
    pub(super) fn propose_copy(&mut self, id: SuspectId) {
        let Some(lead) = self.suspects.get(&id).map(Suspect::lead).filter(|lead| self.is_available(lead.set)) else {
            return;
        };
        let mut copy = Alternative::new(lead.set, lead.pace);
        if self.test(&mut copy) >= COPY_ADMITTED {
            self.suspect(copy);
            self.queue_review(id);
        }
    }

    pub(super) fn suspect(&mut self, newcomer: Alternative) {
        let id = self.new_suspect_id();
        self.suspects.insert(id, Suspect { alternatives: vec![newcomer], ..Suspect::default() });
        self.review(id, None);
    }

    /// Weighs a suspect's alternatives against everything else in the tub.
    pub(super) fn review(&mut self, id: SuspectId, offered: Option<Alternative>) {
        let Some(mut suspect) = self.take_out(id) else { return };
        let (lead_before, existence_before) = (suspect.lead().set, suspect.existence());
        suspect.alternatives.extend(offered);
        // One set must not pass for two partial copies, so a larger copy gets first pick of this one's pieces.
        let is_larger = |other: &&SuspectId| {
            let other = self.suspects[other].lead();
            other.set == lead_before && other.pieces() > suspect.lead().pieces()
        };
        if let Some(&larger) = self.members.get(&lead_before).into_iter().flatten().find(is_larger) {
            self.review(larger, None);
        }

        self.fitter.forget();
        let mut log_odds: Vec<_> = suspect.alternatives.iter_mut().map(|alternative| self.refit(alternative)).collect();
        let best = (0..log_odds.len()).max_by(|&a, &b| log_odds[a].total_cmp(&log_odds[b])).unwrap_or_default();
        let pieces = suspect.alternatives[best].pieces();
        if log_odds[best] > PROPOSED - 1.0 && pieces >= 1.4 * suspect.schedule.searched_at {
            suspect.schedule.searched_at = pieces;
            let rivals = match suspect.schedule.is_plain {
                true => self.plain_rivals(&suspect, best),
                false => self.rivals(&suspect, best),
            };
            for mut rival in rivals {
                log_odds.push(self.refit(&mut rival));
                suspect.alternatives.push(rival);
            }
        }
        self.weigh(&mut suspect, &log_odds);

        self.changed.insert(id);
        let exists = suspect.existence() >= LEAST_EXISTENCE;
        if !exists || suspect.lead().set != lead_before || (suspect.existence() - existence_before).abs() > 0.25 {
            self.mark_stale(lead_before, false);
            suspect.alternatives.first().into_iter().for_each(|lead| self.mark_stale(lead.set, false));
        }
        if exists {
            suspect.schedule.news = 0.0;
            let is_regroup_due = pieces >= REGROUP_GROWTH * suspect.schedule.regrouped_at;
            self.put_in(id, suspect);
            let is_plain = self.is_plain(id);
            let schedule = &mut self.suspects.get_mut(&id).expect("just put in").schedule;
            schedule.is_plain = is_plain;
            if is_plain && is_regroup_due {
                schedule.regrouped_at = pieces;
                self.queue_regroup(id);
            }
        }
    }

    pub(super) fn weigh(&self, suspect: &mut Suspect, log_odds: &[f32]) {
        suspect.weigh(log_odds);
        suspect.schedule.reviewed_at = self.evidence.now() as f32;
        for Alternative { set, completeness, fit, .. } in &mut suspect.alternatives {
            *completeness = self.prior.completeness(fit.shape, fit.pieces, self.knowledge().size(*set));
            let hinted = self.hinted_share(*set);
            if hinted > 0.0 {
                completeness.favour_enough(1.0 + hinted / expf(self.log_share(*set)));
            } else if self.knowledge().is_heap(*set) {
                // Nothing tells such a set from a cup, so it is as likely as any one of the tub's cups.
                completeness.enough /= 1.0 + self.evidence.background.cups.sure as f32;
            }
        }
    }

    pub(super) fn new_suspect_id(&mut self) -> SuspectId {
        self.suspects_made += 1;
        SuspectId(self.suspects_made - 1)
    }

    /// Removes a suspect and its claims.
    pub(super) fn take_out(&mut self, id: SuspectId) -> Option<Suspect> {
        let mut suspect = self.suspects.remove(&id)?;
        for alternative in &suspect.alternatives {
            self.members.entry(alternative.set).or_default().retain(|&member| member != id);
        }
        self.work += 10 * suspect.claims.len();
        suspect.withdraw_claims(&mut self.evidence);
        suspect.schedule.queued = false;
        Some(suspect)
    }

    pub(super) fn put_in(&mut self, id: SuspectId, mut suspect: Suspect) {
        suspect.make_claims(id, &mut self.evidence);
        self.work += 20 * suspect.claims.len();
        for alternative in &suspect.alternatives {
            self.members.entry(alternative.set).or_default().push(id);
        }
        self.suspects.insert(id, suspect);
    }

    fn test(&mut self, alternative: &mut Alternative) -> f32 {
        self.fitter.forget();
        self.refit(alternative)
    }

    /// Returns the log-odds that the set is in the tub, besides the suspects that have claims.
    pub(super) fn refit(&mut self, alternative: &mut Alternative) -> f32 {
        let (set, now) = (alternative.set, self.evidence.now() as f32);
        alternative.fit = self.fitter.fit(&self.evidence, &self.prior, set, alternative.pace * now);
        alternative.pace = alternative.fit.shown / now;
        self.work += std::mem::take(&mut self.fitter.work);
        let log_sets = self.prior.log_sets();
        let log_mass = log_sets + self.evidence.background.dispersion.temper() * (alternative.fit.log_mass - log_sets);
        let (log_share, hinted) = (self.log_share(set), self.hinted_share(set));
        if hinted == 0.0 {
            return log_mass + log_share;
        }
        let enough =
            self.prior.completeness(alternative.fit.shape, alternative.fit.pieces, self.knowledge().size(set)).enough;
        log_mass + logf(expf(log_share) + hinted * enough)
    }

    /// The log of the chance that one more set in the tub is this one, hints aside.
    fn log_share(&self, set: SetId) -> f32 {
        let as_copy = COPY_CHANCE * self.copies_of(set) / self.rates[..PRESENT].iter().sum::<f32>();
        self.evidence.background.log_share(self.knowledge(), set).max(logf(as_copy))
    }

    /// The expected number of suspects that are this set.
    pub(super) fn copies_of(&self, set: SetId) -> f32 {
        let members = self.members.get(&set).into_iter().flatten().flat_map(|id| &self.suspects[id].alternatives);
        members.filter(|other| other.set == set).map(|other| other.probability).sum()
    }

    /// The suspect that claims most of the rare pieces that `alternative` would account for.
    fn main_claimant(&self, alternative: &Alternative) -> Option<SuspectId> {
        let mut votes = std::collections::BTreeMap::<SuspectId, f32>::new();
        let mut sighted = 0.0;
        for line in &self.knowledge().catalog.set(alternative.set).lines {
            let Some(tally) = self.evidence.find(line.element).map(|index| &self.evidence.tallies[index]) else {
                continue;
            };
            let Some(rare) = tally.rare.as_ref().filter(|_| tally.count > 0.3) else { continue };
            let telling = 1.0 / (2.0 + self.knowledge().band(line.element) as f32);
            sighted += telling;
            for claims in rare.claims.chunk_by(|a, b| a.suspect == b.suspect) {
                *votes.entry(claims[0].suspect).or_default() += telling;
            }
        }
        let best = votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        best.filter(|(_, votes)| *votes >= LEAST_OVERLAP * sighted).map(|(id, _)| id)
    }

    /// Other sets that hold the pieces that speak most for one of a suspect's alternatives.
    fn rivals(&mut self, suspect: &Suspect, best: usize) -> Vec<Alternative> {
        let (knowledge, lead) = (&self.evidence.knowledge, &suspect.alternatives[best]);
        let lines = knowledge.catalog.set(lead.set).lines.iter().zip(&lead.fit.line_ratios);
        let mut telling: Vec<_> =
            lines.filter(|(_, ratio)| **ratio > 1.5).map(|(l, r)| (l.element, logf(*r))).collect();
        telling.sort_by(|a, b| b.1.total_cmp(&a.1));

        let (mut overlaps, mut total, mut visited) = (FxHashMap::<SetId, f32>::default(), 0.0, 0);
        for (element, support) in telling {
            if visited + knowledge.holder_count(element) <= RIVAL_BUDGET {
                visited += knowledge.holder_count(element);
                total += support;
                for &set in knowledge.holders(element).flat_map(|(_, holders)| holders) {
                    *overlaps.entry(set).or_default() += support;
                }
            }
        }
        self.work += 8 * visited;
        let rank = |(set, overlap): (SetId, f32)| (overlap + self.screen.score(&self.evidence, set).0, set);
        let mut ranked: Vec<_> =
            overlaps.into_iter().filter(|rival| rival.1 >= LEAST_OVERLAP * total).map(rank).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let is_new =
            |set: &SetId| suspect.alternatives.iter().all(|known| known.set != *set) && self.is_available(*set);
        let rivals = ranked.into_iter().map(|(_, set)| set).filter(is_new).take(MAX_ALTERNATIVES);
        rivals.map(|set| Alternative::new(set, lead.pace)).collect()
    }
}
