//! The belief as a person reads it. Nothing here changes it.

use std::collections::BTreeMap;

use setsort_catalog::SetId;
use setsort_proto::{Clue, LikelySet, SetEvidence, Sheet};

use super::{Alternative, Belief, Suspect, fit::Fitter};
use crate::{
    Inference,
    pile::{Finding, always_list},
};

const LEAST_LISTED: f32 = 0.001;
/// A twin is named while it has this share of its suspect's probability.
const LEAST_TWIN: f32 = 0.05;
const CLUES: usize = 12;
/// A factor closer to 1 than this says next to nothing.
const TELLING: f32 = 1.2;

impl Belief {
    /// Likeliest first, each set once. Only those that are always listed may be less likely than `least`, or follow the
    /// first `most`.
    pub fn likely_sets(&self, most: usize, least: f32) -> Vec<LikelySet> {
        let mut findings = self.findings();
        findings.retain(|finding| finding.probability >= least.max(LEAST_LISTED) || finding.is_always_listed);
        findings.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let listed =
            findings.into_iter().enumerate().filter(|(rank, finding)| *rank < most || finding.is_always_listed);
        let catalog = &self.knowledge().catalog;
        let number = |set| catalog.set(set).number.clone();
        let describe = |Finding { set, probability, completeness, copies, one_of, probability_of_any, .. }| LikelySet {
            set: number(set),
            name: catalog.set(set).title(),
            probability,
            completeness,
            same_contents: catalog.same_contents(set),
            copies,
            one_of: one_of.into_iter().map(number).collect(),
            probability_of_any,
        };
        listed.map(|(_, finding)| describe(finding)).collect()
    }

    /// Each set once, as its likeliest version. Scraps of sets come after the sets that are more than that.
    pub fn findings(&self) -> Vec<Finding> {
        let describe = |cases: Vec<Case>| {
            let (Case { suspect, best, .. }, probability) = (cases[0], probability(&cases));
            let mut twins = self.cases_of(suspect);
            twins.retain(|twin| twin.present >= LEAST_TWIN * suspect.present());
            let mut one_of: Vec<_> = twins.iter().map(|twin| twin.best.set).collect();
            let is_undecided = one_of.len() > 1 && one_of.contains(&best.set);
            one_of.retain(|_| is_undecided);
            Finding {
                share: cases.iter().map(|case| case.pieces).sum::<f32>() / self.evidence.fed().max(1) as f32,
                completeness: best.completeness.if_enough,
                copies: cases.iter().filter(|case| case.present >= 0.5).count().max(1) as u32,
                one_of,
                probability_of_any: if is_undecided { suspect.present().clamp(probability, 1.0) } else { probability },
                ..Finding::of(best.set, probability)
            }
        };
        let mut findings: Vec<_> = self.by_set().into_values().map(describe).collect();
        let rank = |finding: &Finding| finding.probability + 0.01 * finding.share;
        findings.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        let count =
            |element| self.evidence.find(element).map_or(0.0, |index| self.evidence.tallies[index].count as f32);
        always_list(&mut findings, self.knowledge(), &self.hinted, count, self.evidence.fed() as f32);
        findings
    }

    /// A set that nobody suspects is tested as a whole one, to show what it lacks.
    pub fn explain(&self, set: SetId, sheet: Sheet) -> SetEvidence {
        let knowledge = self.knowledge();
        let cases = self.by_set().remove(&knowledge.family(set)).unwrap_or_default();
        let set = cases.first().map_or(set, |case| case.best.set);
        let ratios = match cases.first() {
            Some(case) if self.inference == Inference::Finite => case.best.fit.line_ratios.clone(),
            _ => Fitter::default().line_ratios(&self.evidence, set, 0.9 * self.evidence.read_share),
        };
        let needed = knowledge.lines(set).zip(ratios).filter(|(line, _)| line.needs > 0);
        let mut lines: Vec<_> = needed.collect();
        lines.sort_by(|a, b| b.1.total_cmp(&a.1));
        let clue = |&(line, factor): &(setsort_catalog::Line, f32)| Clue {
            element: knowledge.name(knowledge.catalog.own_moulds(set, &line)[0].0),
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
            name: knowledge.catalog.set(set).title(),
            probability: probability(&cases),
            trend: self.trend(set, probability(&cases)),
            sheet,
            speaks_for: lines.iter().take(CLUES).filter(|line| line.1 > TELLING).map(clue).collect(),
            speaks_against: lines.iter().rev().take(CLUES).filter(|line| line.1 < 1.0 / TELLING).map(clue).collect(),
        }
    }

    /// One for each set that the suspect may be, likeliest first.
    fn cases_of<'a>(&self, suspect: &'a Suspect) -> Vec<Case<'a>> {
        let mut cases = Vec::<Case>::new();
        for version in &suspect.alternatives {
            let (present, pieces) = (version.present(), version.probability * version.pieces());
            match cases.iter_mut().find(|case| self.knowledge().is_same_set(case.best.set, version.set)) {
                Some(case) => (case.present, case.pieces) = (case.present + present, case.pieces + pieces),
                None => cases.push(Case { suspect, best: version, present, pieces }),
            }
        }
        cases
    }

    /// For each set, by its family, the suspects that may be it, likeliest first.
    fn by_set(&self) -> BTreeMap<SetId, Vec<Case<'_>>> {
        let mut sets = BTreeMap::<_, Vec<Case>>::new();
        for case in self.suspects.values().flat_map(|suspect| self.cases_of(suspect)) {
            let cases = sets.entry(self.knowledge().family(case.best.set)).or_default();
            cases.insert(cases.partition_point(|other| other.present >= case.present), case);
        }
        sets
    }

    /// Each set's probability, in order of its family.
    pub(super) fn probabilities(&self) -> impl Iterator<Item = (SetId, f32)> {
        self.by_set().into_iter().map(|(set, cases)| (set, probability(&cases)))
    }
}

/// What one suspect says of one set, over all its versions.
#[derive(Clone, Copy)]
struct Case<'a> {
    suspect: &'a Suspect,
    best: &'a Alternative,
    present: f32,
    /// The expected number of pieces read that are its own.
    pieces: f32,
}

fn probability(cases: &[Case]) -> f32 {
    1.0 - cases.iter().map(|case| (1.0 - case.present).max(0.0)).product::<f32>()
}
