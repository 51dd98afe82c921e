//! The sets that the operator says are there.

use setsort_catalog::SetId;

use super::{Alternative, Belief, Suspect, levels::PRESENT};

/// The odds that the operator is right about a set.
const HINT_ODDS: f32 = 3.0;

impl Belief {
    /// Weighs a hinted set again, and makes it a suspect if it is none.
    pub(super) fn follow_hint(&mut self, set: SetId) {
        let versions = self.knowledge().stand_ins(set);
        let ids: Vec<_> = versions.iter().filter_map(|version| self.members.get(version)).flatten().copied().collect();
        for &id in &ids {
            self.review(id, None);
        }
        if self.hinted_copies_left(set) > 0.0 && versions.iter().all(|&version| self.is_available(version)) {
            let pace = 1.0 / self.tub_size();
            let alternatives = versions.into_iter().map(|version| Alternative::new(version, pace)).collect();
            let id = self.new_suspect_id();
            self.suspects.insert(id, Suspect { alternatives, ..Suspect::default() });
            self.review(id, None);
        }
    }

    /// What a hint adds to the chance that one more set in the tub is this one. It holds only if more than a scrap of
    /// the set is there.
    pub(super) fn hinted_share(&self, set: SetId) -> f32 {
        if self.hinted_copies_left(set) <= 0.0 {
            return 0.0;
        }
        HINT_ODDS / self.knowledge().catalog.versions(set).len() as f32 / self.rates[..PRESENT].iter().sum::<f32>()
    }

    /// Above zero if the set was hinted more often than the suspects account for.
    fn hinted_copies_left(&self, set: SetId) -> f32 {
        let knowledge = self.knowledge();
        let hinted = self.hinted.iter().filter(|&&hinted| knowledge.is_same_set(hinted, set)).count();
        if hinted == 0 {
            return 0.0;
        }
        hinted as f32 - 0.5 - knowledge.stand_ins(set).into_iter().map(|version| self.copies_of(version)).sum::<f32>()
    }
}
