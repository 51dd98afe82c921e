//! Sets with no pieces of their own, such as buckets of plain bricks, can stand in for each other: two wrong ones
//! may share the pieces of a right one, and no change to either alone is an improvement. So such suspects are
//! taken out together, and the pieces they leave are explained afresh.

use setsort_catalog::SetId;

use super::{Alternative, Belief, Suspect, SuspectId};

const LEAST_PIECES: f32 = 20.0;
/// A suspect is plain unless elements that are in at most this many sets give it this much log-likelihood.
const FEW_SETS: usize = 12;
const DISTINCTIVE: f32 = 40.0;
/// The share of the smaller one's pieces that two suspects must have in common to be taken out together.
const LEAST_SHARED: f32 = 0.3;
const LEAST_SHARED_BY_RIVAL: f32 = 0.5;
const TRIED_PER_STEP: usize = 5;
/// By how much the new explanation's log-odds must beat the old one's.
const MARGIN: f32 = 3.0;

impl Belief {
    pub(super) fn is_plain(&self, id: SuspectId) -> bool {
        let Some(lead) =
            self.suspects.get(&id).map(Suspect::lead).filter(|lead| lead.pieces() >= LEAST_PIECES && !lead.is_scrap())
        else {
            return false;
        };
        let lines = self.knowledge().catalog.set(lead.set).lines.iter().zip(&lead.fit.line_ratios);
        let own =
            lines.filter(|(line, ratio)| **ratio > 1.0 && self.knowledge().holder_count(line.element) <= FEW_SETS);
        own.map(|(_, ratio)| libm::logf(*ratio)).sum::<f32>() < DISTINCTIVE
    }

    /// Tries to explain better the pieces of one plain suspect and of up to `company` others like it.
    pub(super) fn regroup(&mut self, id: SuspectId, company: usize) {
        if !self.is_plain(id) {
            return;
        }
        let ids = self.entangled(id, company);
        let old: Vec<_> = ids.iter().filter_map(|&id| self.take_out(id)).collect();
        let sets: Vec<_> = old.iter().map(|suspect| suspect.lead().set).collect();
        let leads = old.iter().map(|suspect| suspect.lead().clone());
        let old_total: f32 = leads.zip(&ids).map(|(lead, &id)| self.admit_best(id, vec![lead])).sum();
        ids.iter().for_each(|&id| drop(self.take_out(id)));

        let (mut new_total, mut new_ids) = (0.0, Vec::new());
        while new_ids.len() <= ids.len() {
            let (id, promising) = (self.new_suspect_id(), self.most_promising(&sets, TRIED_PER_STEP));
            new_total += self.admit_best(id, promising);
            if !self.suspects.contains_key(&id) {
                break;
            }
            new_ids.push(id);
        }
        let mut new: Vec<_> = new_ids.into_iter().filter_map(|id| self.take_out(id)).collect();
        let is_better = new_total > old_total + MARGIN && new.iter().any(|new| !sets.contains(&new.lead().set));

        for (id, suspect) in ids.into_iter().zip(old) {
            // A suspect keeps its id, and so its bucket, under the new name that is most like the old.
            let likeness = |new: &Suspect| self.shared_pieces(new.lead().set, suspect.lead().set);
            let heir = (0..new.len()).max_by(|&a, &b| likeness(&new[a]).total_cmp(&likeness(&new[b])));
            self.changed.insert(id);
            if let Some(suspect) = if is_better { heir.map(|heir| new.swap_remove(heir)) } else { Some(suspect) } {
                self.put_in(id, suspect);
                self.queue_review(id);
            }
        }
        for suspect in new.into_iter().filter(|_| is_better) {
            let id = self.new_suspect_id();
            self.put_in(id, suspect);
            self.queue_review(id);
        }
        self.refresh_elements_of(&sets);
    }

    /// The suspect and the plain ones that have most in common with it, largest first.
    fn entangled(&mut self, id: SuspectId, company: usize) -> Vec<SuspectId> {
        let (knowledge, set) = (self.knowledge(), self.suspects[&id].lead().set);
        let overlap = |(&other, suspect): (&SuspectId, &Suspect)| {
            let (shared, size) = (self.shared_pieces(set, suspect.lead().set), knowledge.size(suspect.lead().set));
            let is_entangled = shared >= LEAST_SHARED * size.min(knowledge.size(set));
            is_entangled.then_some((shared * suspect.lead().fit.shown, other))
        };
        let plain = self.suspects.iter().filter(|(other, suspect)| **other != id && suspect.schedule.is_plain);
        let mut others: Vec<_> = plain.clone().filter_map(overlap).collect();
        self.work += 400 * plain.count();
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut ids: Vec<_> = others.into_iter().take(company).map(|(_, other)| other).chain([id]).collect();
        ids.sort_by(|a, b| self.suspects[b].lead().pieces().total_cmp(&self.suspects[a].lead().pieces()));
        ids
    }

    /// Rivals for a suspect that has been taken out and has no telling pieces to find them by.
    pub(super) fn plain_rivals(&mut self, suspect: &Suspect, best: usize) -> Vec<Alternative> {
        let lead = suspect.alternatives[best].set;
        let mut rivals = self.most_promising(&[lead], 4 * TRIED_PER_STEP);
        rivals.retain(|rival| {
            let is_new = suspect.alternatives.iter().all(|known| known.set != rival.set);
            is_new && self.shared_pieces(lead, rival.set) >= LEAST_SHARED_BY_RIVAL * self.knowledge().size(lead)
        });
        rivals.truncate(2 * TRIED_PER_STEP);
        self.mark_stale(lead, true);
        rivals
    }

    fn shared_pieces(&self, a: SetId, b: SetId) -> f32 {
        let catalog = &self.knowledge().catalog;
        let shared = catalog
            .set(a)
            .lines
            .iter()
            .filter_map(|line| Some(catalog.set(b).line(line.element)?.needs.min(line.needs)));
        shared.map(f32::from).sum()
    }

    /// The sets that the screen ranks highest, once it has seen what `sets` have left unexplained.
    fn most_promising(&mut self, sets: &[SetId], most: usize) -> Vec<Alternative> {
        self.refresh_elements_of(sets);
        let scores = self.knowledge().catalog.set_ids().map(|set| (self.screen.score(&self.evidence, set), set));
        let mut best: Vec<_> = scores.filter(|((score, _), _)| *score > 0.0).collect();
        self.work += 3 * self.knowledge().profiles.len();
        best.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));
        let available = best.into_iter().filter(|&(_, set)| self.is_available(set)).take(most);
        available.map(|((_, shown), set)| Alternative::new(set, shown / self.evidence.now() as f32)).collect()
    }

    fn refresh_elements_of(&mut self, sets: &[SetId]) {
        let lines = sets.iter().flat_map(|&set| &self.knowledge().catalog.set(set).lines);
        let mut tallies: Vec<_> = lines.filter_map(|line| self.evidence.find(line.element)).collect();
        tallies.sort_unstable();
        tallies.dedup();
        for tally in tallies.into_iter().filter(|&tally| self.evidence.tallies[tally].sighted) {
            self.work += self.screen.refresh(&self.evidence, tally);
        }
    }

    /// Makes the best of `alternatives` a suspect if it is likelier than not, and returns its log-odds if so.
    fn admit_best(&mut self, id: SuspectId, alternatives: Vec<Alternative>) -> f32 {
        self.fitter.forget();
        let fitted = alternatives.into_iter().map(|mut alternative| (self.refit(&mut alternative), alternative));
        let Some((log_odds, best)) = fitted.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0) else {
            return 0.0;
        };
        let mut suspect = Suspect { alternatives: vec![best], ..Suspect::default() };
        self.weigh(&mut suspect, &[log_odds]);
        suspect.schedule.regrouped_at = suspect.lead().pieces();
        self.put_in(id, suspect);
        log_odds
    }
}
