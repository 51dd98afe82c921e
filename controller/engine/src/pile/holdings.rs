//! Shares a pile's pieces out among the sets found in it.

use std::collections::BTreeMap;

use setsort_catalog::{ElementId, SetId};

use super::{Finding, Pile};
use crate::Knowledge;

/// From this probability a set takes its pieces, so that no other can count on them.
const LIKELY: f32 = 0.5;

/// One copy of a set, as it could be picked from the pile.
#[derive(Clone, Debug)]
pub struct Holding<'a> {
    pub finding: &'a Finding,
    /// Counts from 1.
    pub copy: u32,
    /// Its pieces are its own. Otherwise it is measured against what the others leave, or against its twin's.
    pub has_claimed: bool,
    pub completeness: f32,
    /// What it would sell for, as complete as it is.
    pub worth: f32,
    pub missing: Vec<(ElementId, u16)>,
}

impl Pile {
    /// Likeliest first. Where two sets need the same piece, it goes to the one that it adds more to.
    pub fn holdings<'a>(&self, knowledge: &Knowledge, findings: &[&'a Finding]) -> Vec<Holding<'a>> {
        let claims = |finding: &Finding| {
            finding.probability_of_any >= LIKELY && finding.one_of.first().is_none_or(|lead| *lead == finding.set)
        };
        let piece_value = |&Finding { set, completeness, .. }: &Finding| {
            knowledge.economics.piece_value(knowledge.price(set), knowledge.size(set), completeness)
        };
        let (mut claimants, mut others): (Vec<&Finding>, Vec<_>) =
            findings.iter().copied().partition(|finding| claims(finding));
        claimants.sort_by(|a, b| piece_value(b).total_cmp(&piece_value(a)));

        let (mut left, mut holdings) = (self.counts.clone(), Vec::new());
        let most_copies = claimants.iter().map(|finding| finding.copies).max().unwrap_or_default();
        for copy in 1..=most_copies {
            claimants.retain(|finding| finding.copies >= copy);
            for finding in &claimants {
                let twins = others.extract_if(.., |twin| finding.one_of.contains(&twin.set));
                holdings.extend(twins.map(|twin| appraise(knowledge, twin, &left)));
                let holding = Holding { copy, has_claimed: true, ..appraise(knowledge, finding, &left) };
                if copy == 1 || holding.completeness >= crate::belief::levels::PRESENT_FROM {
                    take(knowledge, finding.set, &mut left);
                    holdings.push(holding);
                }
            }
        }
        holdings.extend(others.into_iter().map(|finding| appraise(knowledge, finding, &left)));
        let rank = |holding: &Holding| ((100.0 * holding.finding.probability).round(), holding.worth);
        holdings.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        holdings
    }
}

fn appraise<'a>(knowledge: &Knowledge, finding: &'a Finding, left: &BTreeMap<ElementId, u32>) -> Holding<'a> {
    let lines = knowledge.catalog.set(finding.set).lines.iter();
    let short = lines.map(|line| {
        (line.element, u32::from(line.needs).saturating_sub(left.get(&line.element).copied().unwrap_or(0)) as u16)
    });
    let missing: Vec<_> = short.filter(|(_, pieces)| *pieces > 0).collect();
    let completeness =
        1.0 - missing.iter().map(|(_, pieces)| f32::from(*pieces)).sum::<f32>() / knowledge.size(finding.set);
    let worth = knowledge.price(finding.set) * knowledge.economics.share(completeness);
    Holding { finding, copy: 1, has_claimed: false, completeness, worth, missing }
}

fn take(knowledge: &Knowledge, set: SetId, left: &mut BTreeMap<ElementId, u32>) {
    for line in &knowledge.catalog.set(set).lines {
        left.entry(line.element).and_modify(|count| *count = count.saturating_sub(line.needs.into()));
    }
}
