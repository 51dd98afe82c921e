//! Which sets a pile of counted pieces holds, by any of the five methods.

mod count;
mod holdings;
mod remainder;

use std::{collections::BTreeSet, sync::Arc};

use serde::Serialize;
use setsort_catalog::{ElementId, SetId};
use setsort_proto::Hints;

pub use self::{
    count::{Pile, Whole},
    holdings::Holding,
};
use crate::{
    BadHint, Inference, Knowledge,
    belief::{Belief, levels::PRESENT_FROM},
    hints::Leads,
    mixture::{ChainOptions, EmOptions, Mixture, Run, Shares},
    nearly_complete::nearly_complete,
};

const USUAL_CHAIN_ITERATIONS: u32 = 1000;
/// It takes MH about this many times as many iterations as Gibbs to move every weight.
const MH_ITERATIONS_PER_SWEEP: u32 = 100;
const MOST_FINDINGS: usize = 5000;
/// What a hinted set's prior is multiplied by, in a mixture.
const HINTED: f32 = 100.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A set is in the tub or not, and each of its pieces is there at most once.
    #[default]
    Finite,
    Em,
    Mh,
    MhAdaptive,
    Gibbs,
}

#[derive(Clone, Debug, Default)]
pub struct Estimator {
    pub method: Method,
    /// The length of a chain, or the most that EM may take.
    pub iterations: Option<u32>,
    /// Starts a chain from EM's answer.
    pub from_em: bool,
    pub seed: u64,
    /// With the catalogue's popularity, they make the prior.
    pub hints: Hints,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// In the method's own order, best first.
    pub findings: Vec<Finding>,
    /// Of a reference estimator.
    pub run: Option<Run>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub set: SetId,
    /// That at least 40% of it is there.
    pub probability: f32,
    /// How much of the pile is its own, and how much of it that is.
    pub share: f32,
    pub completeness: f32,
    pub copies: u32,
    /// Near twins of which the pile holds one, likeliest first, and the probability that it does.
    pub one_of: Vec<SetId>,
    pub probability_of_any: f32,
    /// It was hinted, or the pile comes close to making it, so it is listed whatever its probability.
    pub is_always_listed: bool,
}

/// Marks the hinted and the nearly complete sets among `findings`, and adds those that it lacks.
pub(crate) fn always_list(
    findings: &mut Vec<Finding>,
    knowledge: &Knowledge,
    hinted: &[SetId],
    count: impl Fn(ElementId) -> f32,
    pieces: f32,
) {
    let share_there = |set: SetId| {
        knowledge.lines(set).map(|line| count(line.element).min(line.needs.into())).sum::<f32>() / knowledge.size(set)
    };
    let hinted = hinted.iter().map(|&set| (set, share_there(set)));
    for (set, completeness) in hinted.chain(nearly_complete(knowledge, &count, pieces)) {
        match findings.iter_mut().find(|finding| knowledge.is_same_set(finding.set, set)) {
            Some(finding) => finding.is_always_listed = true,
            None => findings.push(Finding { completeness, is_always_listed: true, ..Finding::of(set, 0.0) }),
        }
    }
}

impl Finding {
    /// With one copy, no twin and no pieces.
    pub(crate) fn of(set: SetId, probability: f32) -> Self {
        Self {
            set,
            probability,
            share: 0.0,
            completeness: 0.0,
            copies: 1,
            one_of: Vec::new(),
            probability_of_any: probability,
            is_always_listed: false,
        }
    }
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Finite, Self::Em, Self::Mh, Self::MhAdaptive, Self::Gibbs];

    pub fn name(self) -> &'static str {
        ["finite", "em", "mh", "mh-adaptive", "gibbs"][self as usize]
    }

    pub fn is_chain(self) -> bool {
        self > Self::Em
    }
}

impl Estimator {
    pub fn estimate(&self, knowledge: &Arc<Knowledge>, pile: &Pile) -> Result<Estimate, BadHint> {
        let leads = Leads::new(knowledge, &self.hints, Vec::new())?;
        if self.method == Method::Finite {
            return Ok(Estimate { findings: survey(knowledge, pile, leads), run: None });
        }
        let counts = pile.expected_counts();
        let mixture = Mixture::new(knowledge, counts.clone());
        let prior =
            (knowledge.popularity.is_some() || self.hints != Hints::default()).then(|| prior(knowledge, &leads));
        let Shares { shares, run } = self.fit(&mixture, prior.as_deref());

        let mut sets: Vec<_> = knowledge.catalog.set_ids().filter(|set| shares[set.index()] > 0.0).collect();
        sets.sort_by(|a, b| shares[b.index()].total_cmp(&shares[a.index()]));
        // Each set is listed once, as the version that has the largest share.
        let mut listed = BTreeSet::new();
        let sets: Vec<_> =
            sets.into_iter().filter(|&set| listed.insert(knowledge.family(set))).take(MOST_FINDINGS).collect();
        let finding = |(&set, credit): (&SetId, f32)| {
            let (size, share) = (knowledge.size(set), shares[set.index()] as f32);
            // A mixture has no such probability. This one takes the pieces credited for a noisy count.
            let probability = 1.0 / (1.0 + libm::expf(1.7 * (PRESENT_FROM * size - credit) / (0.25 * size).sqrt()));
            let copies = (share * mixture.pieces() as f32 / size + 0.2).max(1.0) as u32;
            Finding { share, completeness: credit / size, copies, ..Finding::of(set, probability) }
        };
        let mut findings = sets.iter().zip(mixture.credits(knowledge, &shares, &sets)).map(finding).collect();
        let count = |element| counts.get(&element).map_or(0.0, |&count| count as f32);
        always_list(&mut findings, knowledge, &leads.sets, count, pile.pieces() as f32);
        Ok(Estimate { findings, run: Some(run) })
    }

    fn fit(&self, mixture: &Mixture, prior: Option<&[f32]>) -> Shares {
        let em = EmOptions { prior, ..EmOptions::default() };
        let start = (self.from_em && self.method.is_chain()).then(|| mixture.em(&em).shares);
        let usual = USUAL_CHAIN_ITERATIONS * if self.method == Method::Gibbs { 1 } else { MH_ITERATIONS_PER_SWEEP };
        let chain = ChainOptions {
            iterations: self.iterations.unwrap_or(usual),
            seed: self.seed,
            prior,
            start: start.as_deref(),
        };
        match self.method {
            Method::Gibbs => mixture.gibbs(&chain),
            Method::Mh | Method::MhAdaptive => mixture.metropolis(&chain, self.method == Method::MhAdaptive),
            _ => mixture.em(&EmOptions { max_iterations: self.iterations.unwrap_or(em.max_iterations), ..em }),
        }
    }
}

fn survey(knowledge: &Arc<Knowledge>, pile: &Pile, leads: Leads) -> Vec<Finding> {
    let size = if let Whole::Tub(size) = pile.whole { size } else { Some(pile.pieces()) };
    let mut belief = Belief::new(knowledge.clone(), size, leads);
    belief.inference = Inference::Finite;
    belief.survey(pile);
    belief.findings()
}

fn prior(knowledge: &Knowledge, leads: &Leads) -> Vec<f32> {
    let weight = |set: SetId| {
        let hinted = if leads.sets.iter().any(|&hinted| knowledge.is_same_set(hinted, set)) { HINTED } else { 1.0 };
        knowledge.profiles[set.index()].weight * leads.boosts.get(set.index()).unwrap_or(&1.0) * hinted
    };
    knowledge.catalog.set_ids().map(weight).collect()
}
