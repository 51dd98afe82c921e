//! Shares a pile's pieces out among the sets found in it.

use setsort_catalog::{Element, SetId};

use super::{Finding, Pile, remainder::Remainder};
use crate::Knowledge;

/// From this probability a set takes its pieces, so that no other can count on them.
const LIKELY: f32 = 0.5;

/// One copy of a set, as it could be picked from the pile.
#[derive(Clone, Debug)]
pub struct Holding<'a> {
    pub finding: &'a Finding,
    /// The version of the set that the pieces come closest to.
    pub set: SetId,
    /// Counts from 1.
    pub copy: u32,
    /// Its pieces are its own. Otherwise it is measured against what the others leave, its twin's, or the whole pile.
    pub has_claimed: bool,
    pub completeness: f32,
    /// What it would sell for, as complete as it is.
    pub worth: f32,
    /// Under the set's own numbers.
    pub missing: Vec<(Element, u16)>,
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

        let (mut left, mut holdings) = (Remainder::new(self), Vec::new());
        let most_copies = claimants.iter().map(|finding| finding.copies).max().unwrap_or_default();
        for copy in 1..=most_copies {
            claimants.retain(|finding| finding.copies >= copy);
            for finding in &claimants {
                let twins = others.extract_if(.., |twin| finding.one_of.contains(&twin.set));
                holdings.extend(twins.map(|twin| appraise(knowledge, twin, &mut left)));
                let holding = Holding { copy, has_claimed: true, ..appraise(knowledge, finding, &mut left) };
                if copy == 1 || holding.completeness >= crate::belief::levels::PRESENT_FROM {
                    left.take(knowledge.catalog.set(holding.set));
                    holdings.push(holding);
                }
            }
        }
        // Whoever asks about a set wants to know what the whole pile lacks of it.
        let mut all = Remainder::new(self);
        for finding in others {
            holdings.push(appraise(knowledge, finding, if finding.is_always_listed { &mut all } else { &mut left }));
        }
        let rank = |holding: &Holding| ((100.0 * holding.finding.probability).round(), holding.worth);
        holdings.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
        holdings
    }
}

fn appraise<'a>(knowledge: &Knowledge, finding: &'a Finding, left: &mut Remainder) -> Holding<'a> {
    let catalog = &knowledge.catalog;
    let mut measure = |set: SetId| {
        let short = left.lacks(catalog.set(set));
        let lacks: f32 = short.iter().map(|(_, pieces)| f32::from(*pieces)).sum();
        (set, short, 1.0 - lacks / catalog.set(set).size().max(1) as f32)
    };
    let mut best = measure(finding.set);
    for version in catalog.versions(finding.set).filter(|&version| knowledge.stand_in(version).is_some()).map(measure) {
        if version.2 > best.2 {
            best = version;
        }
    }
    let (set, short, completeness) = best;
    let missing = short.iter().flat_map(|(line, pieces)| catalog.as_listed(set, line, *pieces)).collect();
    let worth = knowledge.price(set) * knowledge.economics.share(completeness);
    Holding { finding, set, copy: 1, has_claimed: false, completeness, worth, missing }
}
