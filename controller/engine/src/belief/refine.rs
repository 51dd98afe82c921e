//! Decides what to think about after each piece, within a fixed budget of work.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use setsort_catalog::SetId;

use super::{Belief, Suspect, SuspectId, search::PROPOSED};
use crate::Inference;

/// The work that each piece earns, and the most that may be saved up for a burst.
const WORK_PER_PIECE: usize = 14_000;
const MOST_SAVED: usize = 300_000;
/// Early pieces earn more: a set noticed late has lost pieces to the hold.
const EARLY_PIECES: usize = 400;
const EARLY_WORK_PER_PIECE: usize = 70_000;
/// Sets, elements, suspects and pieces are also visited in turn, this many after each piece.
const SETS_IN_TURN: usize = 300;
const ELEMENTS_IN_TURN: usize = 3;
const SUSPECTS_IN_TURN: usize = 8;
/// How much longer a scrap waits for its review.
const PATIENCE_OF_SCRAPS: f32 = 3.0;
const FEW_HOLDERS: usize = 60;
/// How many other suspects are regrouped with one.
const COMPANY_IN_PASS: usize = 1;
const COMPANY_IN_SETTLING: usize = 2;
/// Settling stops after this much work, which only a very large tub reaches within its rounds.
const SETTLING_WORK: usize = 400_000_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Agenda {
    reviews: VecDeque<SuspectId>,
    proposals: Vec<SetId>,
    regroups: VecDeque<SuspectId>,
    /// Suspects that have shown more of a rare element than one copy holds.
    copies: VecDeque<SuspectId>,
    /// Hinted sets, which are tried again from time to time even if the first pieces spoke against them.
    hints: Vec<SetId>,
    stale: VecDeque<usize>,
    is_stale: Vec<bool>,
    /// The count of work up to which there is budget.
    allowance: usize,
    pieces_noted: usize,
    advanced_at: usize,
    learnt_at: usize,
    settled_at: usize,
    next_set: usize,
    next_tally: usize,
    next_piece: usize,
    next_suspect: u32,
}

impl Belief {
    /// Follows up the pieces observed since the last call. Returns whether there were any.
    pub fn refine(&mut self) -> bool {
        let fed = self.evidence.fed();
        if fed == self.agenda.pieces_noted {
            return false;
        }
        if fed > self.agenda.learnt_at + 3 + self.agenda.learnt_at / 16 {
            self.agenda.learnt_at = fed;
            self.learn();
            self.agenda.hints = self.hinted.clone();
        }
        if fed == self.agenda.learnt_at || fed > self.agenda.advanced_at + self.agenda.advanced_at / 100 {
            self.agenda.advanced_at = fed;
            self.advance();
        }
        self.note_trends();
        if self.inference != Inference::Finite {
            self.agenda.pieces_noted = fed;
            self.follow_mixture(false);
            return true;
        }
        let mut refreshed = FxHashSet::default();
        for piece in std::mem::replace(&mut self.agenda.pieces_noted, fed)..fed {
            let earned = if piece < EARLY_PIECES { EARLY_WORK_PER_PIECE } else { WORK_PER_PIECE };
            self.agenda.allowance = (self.agenda.allowance + earned).min(self.work + MOST_SAVED);
            self.note(piece, &mut refreshed);
        }
        self.take_turns();
        while self.work < self.agenda.allowance && self.step() {}
        true
    }

    /// Goes over everything `rounds` times, with no regard for the budget of a piece.
    pub fn settle(&mut self, rounds: usize) {
        let work_limit = self.work + SETTLING_WORK;
        self.agenda.settled_at = self.evidence.fed();
        if self.inference != Inference::Finite {
            self.learn();
            self.advance();
            return self.follow_mixture(true);
        }
        for round in 0..rounds {
            self.learn();
            self.advance();
            if round + 1 == rounds || (round > 1 && self.work > work_limit) {
                break;
            }
            self.go_over_everything(round);
        }
        self.review_all(false);
        self.agenda.allowance = self.work;
    }

    /// One round of settling. The costlier steps come in every fourth.
    pub(super) fn go_over_everything(&mut self, round: usize) {
        self.review_all(round % 4 == 1);
        (0..self.evidence.tallies.len()).for_each(|tally| self.refresh(tally));
        (0..self.evidence.fed()).for_each(|piece| self.evidence.revise(piece));
        self.agenda.hints = self.hinted.clone();
        self.agenda.stale.clear();
        self.agenda.is_stale.clear();
        if round.is_multiple_of(4) {
            self.rebuffs.fill((0.0, 0.0));
        } else if round % 4 == 1 {
            self.agenda.regroups.clear();
            Vec::from_iter(self.suspects.keys().copied())
                .into_iter()
                .for_each(|id| self.regroup(id, COMPANY_IN_SETTLING));
        }
        let mut proposals: Vec<_> = self.knowledge().catalog.set_ids().filter_map(|set| self.promise(set)).collect();
        proposals.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.agenda.proposals = proposals.into_iter().map(|(_, set)| set).collect();
        // Suspects can take turns to displace each other, so this too has a budget.
        let work_limit = self.work + MOST_SAVED + EARLY_WORK_PER_PIECE * self.suspects.len().max(EARLY_PIECES);
        while self.work < work_limit && self.step() {}
    }

    pub(super) fn review_all(&mut self, seek_rivals: bool) {
        for id in Vec::from_iter(self.suspects.keys().copied()) {
            if let Some(suspect) = self.suspects.get_mut(&id).filter(|_| seek_rivals) {
                suspect.schedule.searched_at = 0.0;
            }
            self.review(id, None);
        }
    }

    pub fn is_settled(&self) -> bool {
        self.agenda.settled_at == self.evidence.fed()
    }

    pub(super) fn queue_review(&mut self, id: SuspectId) {
        if self.suspects.get_mut(&id).is_some_and(|suspect| !std::mem::replace(&mut suspect.schedule.queued, true)) {
            self.agenda.reviews.push_back(id);
        }
    }

    pub(super) fn queue_regroup(&mut self, id: SuspectId) {
        self.agenda.regroups.push_back(id);
    }

    /// The screen's view of this set's rarer elements is out of date, and perhaps that of its common ones.
    pub(super) fn mark_stale(&mut self, set: SetId, common_too: bool) {
        self.agenda.is_stale.resize(self.evidence.tallies.len(), false);
        for line in &self.evidence.knowledge.catalog.set(set).lines {
            let Some(index) = self.evidence.find(line.element) else { continue };
            let tally = &self.evidence.tallies[index];
            if tally.sighted
                && (common_too || tally.rare.is_some())
                && !std::mem::replace(&mut self.agenda.is_stale[index], true)
            {
                self.agenda.stale.push_back(index);
            }
        }
    }

    /// Does the most urgent thing. Returns whether there was any.
    fn step(&mut self) -> bool {
        if let Some(id) = self.agenda.reviews.pop_front() {
            if self.suspects.get(&id).is_some_and(|suspect| suspect.schedule.queued) {
                self.review(id, None);
            }
        } else if let Some(tally) = self.agenda.stale.pop_front() {
            self.agenda.is_stale[tally] = false;
            self.refresh(tally);
        } else if let Some(id) = self.agenda.copies.pop_front() {
            self.propose_copy(id);
        } else if let Some(set) = self.agenda.proposals.pop() {
            if self.promise(set).is_some() {
                self.propose(set);
            }
        } else if let Some(set) = self.agenda.hints.pop() {
            self.follow_hint(set);
        } else if let Some(id) = self.agenda.regroups.pop_front() {
            self.regroup(id, COMPANY_IN_PASS);
        } else {
            return false;
        }
        true
    }

    /// Tells the suspects that claim a new piece, and looks among its holders for a set that nobody suspects.
    fn note(&mut self, piece: usize, refreshed: &mut FxHashSet<usize>) {
        let sighted: Vec<_> = self.evidence.sighted_in(piece).collect();
        for (index, probability) in sighted {
            let tally = &self.evidence.tallies[index];
            let (element, count) = (tally.element, tally.count as f32);
            let Some(rare) = &tally.rare else { continue };
            let claims: Vec<_> = rare.claims.iter().map(|claim| (claim.suspect, claim.weight, claim.needs)).collect();
            let expected: f32 = claims.iter().map(|&(_, weight, needs)| weight * f32::from(needs)).sum();
            let is_rare = self.knowledge().holder_count(element) < FEW_HOLDERS;
            for (id, weight, _) in claims {
                let Some(suspect) = self.suspects.get_mut(&id) else { continue };
                if weight > 0.9 && count > expected + 0.7 && is_rare && !self.agenda.copies.contains(&id) {
                    self.agenda.copies.push_back(id);
                }
                // A piece that only some of its alternatives hold tells them apart.
                let pieces = suspect.lead().pieces();
                let telling = if weight < 0.9 && expected < 0.9 * count { 1.0 + pieces } else { 1.0 };
                suspect.schedule.news += probability * telling / (1.0 + expected - weight);
                if suspect.schedule.news >= (0.3 + 0.15 * pieces) * patience(suspect) {
                    self.queue_review(id);
                }
            }
            // When many pieces are noted at once, the first of a kind already counts them all.
            if (probability <= 0.02 && !is_rare) || !refreshed.insert(index) {
                continue;
            }
            self.refresh(index);
            if probability > 0.02 && expected < 0.9 * count {
                self.work += 4 * self.knowledge().holder_count(element);
                let holders = self.knowledge().holders(element).flat_map(|(_, holders)| holders);
                self.offer(holders.filter_map(|&set| self.promise(set)).max_by(|a, b| a.0.total_cmp(&b.0)));
            }
        }
    }

    fn take_turns(&mut self) {
        let sets = self.rebuffs.len();
        let turn = self.agenda.next_set..sets.min(self.agenda.next_set + SETS_IN_TURN);
        self.agenda.next_set = turn.end % sets.max(1);
        self.work += 3 * turn.len();
        self.offer(turn.filter_map(|set| self.promise(SetId(set as u32))).max_by(|a, b| a.0.total_cmp(&b.0)));

        let (tallies, mut refreshed) = (self.evidence.tallies.len(), 0);
        for _ in 0..tallies.min(16 * ELEMENTS_IN_TURN) {
            self.agenda.next_tally = (self.agenda.next_tally + 1) % tallies;
            refreshed += usize::from(self.evidence.tallies[self.agenda.next_tally].sighted);
            self.refresh(self.agenda.next_tally);
            if refreshed == ELEMENTS_IN_TURN {
                break;
            }
        }
        for _ in 0..2 {
            self.agenda.next_piece = (self.agenda.next_piece + 1) % self.evidence.fed();
            self.evidence.revise(self.agenda.next_piece);
        }

        let now = self.evidence.now() as f32;
        let turn: Vec<_> = (self.suspects.range(SuspectId(self.agenda.next_suspect)..).take(SUSPECTS_IN_TURN))
            .map(|(&id, suspect)| (id, now > (1.0 + 0.15 * patience(suspect)) * suspect.schedule.reviewed_at + 8.0))
            .collect();
        self.agenda.next_suspect = turn.get(SUSPECTS_IN_TURN - 1).map_or(0, |(id, _)| id.0 + 1);
        turn.into_iter().filter(|(_, due)| *due).for_each(|(id, _)| self.queue_review(id));
    }

    fn refresh(&mut self, tally: usize) {
        if self.evidence.tallies[tally].sighted {
            self.work += self.evidence.refresh(tally) + self.screen.refresh(&self.evidence, tally);
        }
    }

    /// The set's screen score, if it is worth a proper test.
    #[inline]
    fn promise(&self, set: SetId) -> Option<(f32, SetId)> {
        let (score, _) = self.screen.score(&self.evidence, set);
        if score < PROPOSED {
            return None;
        }
        let (to_beat, until) = self.rebuffs[set.index()];
        ((score > to_beat || self.evidence.now() as f32 > until) && self.is_available(set)).then_some((score, set))
    }

    fn offer(&mut self, promising: Option<(f32, SetId)>) {
        // A set that falls off the end will come round again.
        if self.agenda.proposals.len() >= 64 {
            self.agenda.proposals.remove(0);
        }
        self.agenda.proposals.extend(promising.map(|(_, set)| set));
    }
}

fn patience(suspect: &Suspect) -> f32 {
    if suspect.lead().is_scrap() { PATIENCE_OF_SCRAPS } else { 1.0 }
}
