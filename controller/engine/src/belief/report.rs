//! The belief as a person reads it. Nothing here changes it.

use std::collections::BTreeMap;

use setsort_catalog::SetId;
use setsort_proto::{Clue, LikelySet, SetEvidence, Sheet};

use super::{Alternative, Belief, Suspect, fit::Fitter};
use crate::{Inference, pile::Finding};

const LEAST_LISTED: f32 = 0.001;
/// A twin is named while it has this share of its suspect's probability.
const LEAST_TWIN: f32 = 0.05;
const CLUES: usize = 12;
/// A factor closer to 1 than this says next to nothing.
const TELLING: f32 = 1.2;

impl Belief {
    /// Likeliest first, each set once.
    pub fn likely_sets(&self, most: usize) -> Vec<LikelySet> {
        let mut findings = self.findings();
        findings.retain(|finding| finding.probability >= LEAST_LISTED);
        findings.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let catalog = &self.knowledge().catalog;
        let number = |set| catalog.set(set).number.clone();
        let describe = |Finding { set, probability, completeness, copies, one_of, probability_of_any, .. }| LikelySet {
            set: number(set),
            name: catalog.set(set).name.clone(),
            probability,
            completeness,
            same_contents: catalog.identical_to(set).map(number).collect(),
            copies,
            one_of: one_of.into_iter().map(number).collect(),
            probability_of_any,
        };
        findings.into_iter().take(most).map(describe).collect()
    }

    /// Scraps of sets too, after the sets that are more than that.
    pub fn findings(&self) -> Vec<Finding> {
        let describe = |(set, cases): (SetId, Vec<(&Suspect, &Alternative)>)| {
            let ((suspect, best), probability) = (cases[0], probability(&cases));
            let twins = suspect.alternatives.iter().filter(|twin| twin.present() >= LEAST_TWIN * suspect.present());
            let mut one_of: Vec<_> = twins.map(|twin| twin.set).collect();
            let is_undecided = one_of.len() > 1 && one_of.contains(&set);
            one_of.retain(|_| is_undecided);
            let pieces: f32 = cases.iter().map(|(_, case)| case.probability * case.pieces()).sum();
            Finding {
                set,
                probability,
                share: pieces / self.evidence.fed().max(1) as f32,
                completeness: best.completeness.if_enough,
                copies: cases.iter().filter(|(_, case)| case.present() >= 0.5).count().max(1) as u32,
                one_of,
                probability_of_any: if is_undecided { suspect.present().clamp(probability, 1.0) } else { probability },
            }
        };
        let mut findings: Vec<_> = self.by_set().into_iter().map(describe).collect();
        let rank = |finding: &Finding| finding.probability + 0.01 * finding.share;
        findings.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        findings
    }

    /// A set that nobody suspects is tested as a whole one, to show what it lacks.
    pub fn explain(&self, set: SetId, sheet: Sheet) -> SetEvidence {
        let (knowledge, cases) = (self.knowledge(), self.by_set().remove(&set).unwrap_or_default());
        let ratios = match cases.first() {
            Some((_, case)) if self.inference == Inference::Finite => case.fit.line_ratios.clone(),
            _ => Fitter::default().line_ratios(&self.evidence, set, 0.9 * self.evidence.read_share),
        };
        let needed = knowledge.catalog.set(set).lines.iter().zip(ratios).filter(|(line, _)| line.needs > 0);
        let mut lines: Vec<_> = needed.collect();
        lines.sort_by(|a, b| b.1.total_cmp(&a.1));
        let clue = |&(line, factor): &(&setsort_catalog::Line, f32)| Clue {
            element: knowledge.name(line.element),
            needs: line.needs,
            seen: self
                .evidence
                .find(line.element)
                .map_or(0.0, |index| self.evidence.tallies[index].count.max(0.0) as f32),
            sets_with_it: knowledge.holder_count(line.element) as u32,
            factor,
        };
        SetEvidence {
            set: knowledge.catalog.set(set).number.clone(),
            name: knowledge.catalog.set(set).name.clone(),
            probability: probability(&cases),
            trend: self.trend(set, probability(&cases)),
            sheet,
            speaks_for: lines.iter().take(CLUES).filter(|line| line.1 > TELLING).map(clue).collect(),
            speaks_against: lines.iter().rev().take(CLUES).filter(|line| line.1 < 1.0 / TELLING).map(clue).collect(),
        }
    }

    /// For each set, the suspects that may be it, likeliest first.
    fn by_set(&self) -> BTreeMap<SetId, Vec<(&Suspect, &Alternative)>> {
        let mut sets = BTreeMap::<_, Vec<(_, &Alternative)>>::new();
        for suspect in self.suspects.values() {
            suspect.alternatives.iter().for_each(|case| sets.entry(case.set).or_default().push((suspect, case)));
        }
        sets.values_mut().for_each(|cases| cases.sort_by(|a, b| b.1.present().total_cmp(&a.1.present())));
        sets
    }
}

fn probability(cases: &[(&Suspect, &Alternative)]) -> f32 {
    1.0 - cases.iter().map(|(_, case)| (1.0 - case.present()).max(0.0)).product::<f32>()
}
