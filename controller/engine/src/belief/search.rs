//! Finds suspects, reviews them against their rivals, and drops those that the pieces speak against.

use libm::logf;
use rustc_hash::FxHashMap;
use setsort_catalog::SetId;

use super::{
    Belief, SuspectId,
    suspect::{Alternative, MAX_ALTERNATIVES, Suspect},
};

/// Log-odds at which a set becomes a suspect, and a little lower ones at which the screen proposes it.
const ADMITTED: f32 = -3.5;
pub(super) const PROPOSED: f32 = -4.0;
const LEAST_EXISTENCE: f32 = 0.015;
/// A set that belongs to a suspect this sure may belong to a second: there may be two copies, or two near twins.
const SURE: f32 = 0.9;
/// The chance that a set in the tub is there twice.
const COPY_CHANCE: f32 = 0.01;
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
        let id = SuspectId(self.suspects_made);
        self.suspects_made += 1;
        self.suspects.insert(id, Suspect { alternatives: vec![newcomer], ..Suspect::default() });
        self.review(id, None);
        neighbour.into_iter().for_each(|neighbour| self.queue_review(neighbour));
    }

    /// Weighs a suspect's alternatives against everything else in the tub.
    pub(super) fn review(&mut self, id: SuspectId, offered: Option<Alternative>) {
        let Some(mut suspect) = self.suspects.remove(&id) else { return };
        let (lead_before, existence_before) = (suspect.lead().set, suspect.existence());
        for alternative in &suspect.alternatives {
            self.members.entry(alternative.set).or_default().retain(|&member| member != id);
        }
        self.work += 10 * suspect.claims.len();
        suspect.withdraw_claims(&mut self.evidence);
        suspect.alternatives.extend(offered);

        self.fitter.forget();
        let mut log_odds: Vec<_> = suspect.alternatives.iter_mut().map(|alternative| self.refit(alternative)).collect();
        let best = (0..log_odds.len()).max_by(|&a, &b| log_odds[a].total_cmp(&log_odds[b])).unwrap_or_default();
        let pieces = suspect.alternatives[best].pieces();
        if log_odds[best] > PROPOSED - 1.0 && pieces >= 1.4 * suspect.schedule.searched_at {
            suspect.schedule.searched_at = pieces;
            for mut rival in self.rivals(&suspect, best) {
                log_odds.push(self.refit(&mut rival));
                suspect.alternatives.push(rival);
            }
        }
        suspect.weigh(&log_odds);
        for Alternative { set, completeness, fit, .. } in &mut suspect.alternatives {
            *completeness = self.prior.completeness(fit.shape, fit.pieces, self.evidence.knowledge.size(*set));
        }

        self.changed.insert(id);
        let exists = suspect.existence() >= LEAST_EXISTENCE;
        if !exists || suspect.lead().set != lead_before || (suspect.existence() - existence_before).abs() > 0.25 {
            self.mark_stale(lead_before);
            suspect.alternatives.first().into_iter().for_each(|lead| self.mark_stale(lead.set));
        }
        if exists {
            suspect.make_claims(id, &mut self.evidence);
            self.work += 20 * suspect.claims.len();
            for alternative in &suspect.alternatives {
                self.members.entry(alternative.set).or_default().push(id);
            }
            (suspect.schedule.queued, suspect.schedule.news) = (false, 0.0);
            suspect.schedule.reviewed_at = self.evidence.now() as f32;
            self.suspects.insert(id, suspect);
        }
    }

    fn test(&mut self, alternative: &mut Alternative) -> f32 {
        self.fitter.forget();
        self.refit(alternative)
    }

    /// Returns the log-odds that the set is in the tub, besides the suspects that have claims.
    fn refit(&mut self, alternative: &mut Alternative) -> f32 {
        let (set, now) = (alternative.set, self.evidence.now() as f32);
        alternative.fit = self.fitter.fit(&self.evidence, &self.prior, set, alternative.pace * now);
        alternative.pace = alternative.fit.shown / now;
        self.work += std::mem::take(&mut self.fitter.work);

        let members = self.members.get(&set).into_iter().flatten().flat_map(|id| &self.suspects[id].alternatives);
        let copies: f32 = members.filter(|other| other.set == set).map(Alternative::present).sum();
        let as_copy = logf(COPY_CHANCE * copies / self.rates.iter().sum::<f32>());
        alternative.fit.log_mass + self.evidence.background.log_share(self.knowledge(), set).max(as_copy)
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
