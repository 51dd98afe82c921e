//! The reference estimators. They take each piece for an independent draw from a mixture of sets.

mod em;
mod gibbs;
mod metropolis;
mod trace;

use serde::Serialize;
use setsort_catalog::{ElementId, SetId};

pub use self::em::EmOptions;
use crate::Knowledge;

/// Counts of elements, beside the sets that could have given them.
#[derive(Debug)]
pub struct Mixture {
    counts: Vec<f64>,
    pieces: f64,
    /// P(element | set), by row of `counts` and by set.
    rows: Sparse,
    columns: Sparse,
    is_sought: Vec<bool>,
}

#[derive(Debug, Default)]
struct Sparse {
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    index: u32,
    chance: f32,
}

/// Each set's share of the pieces, by [`SetId`].
#[derive(Clone, Debug, PartialEq)]
pub struct Shares {
    pub shares: Vec<f64>,
    pub run: Run,
}

/// How an estimator fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Run {
    pub iterations: u32,
    pub log_likelihood: f64,
    /// Of EM.
    pub converged: Option<bool>,
    /// Of a chain, after its burn-in. The effective sample size is that of the log-likelihood.
    pub acceptance_rate: Option<f64>,
    pub effective_samples: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ChainOptions<'a> {
    pub iterations: u32,
    pub seed: u64,
    /// How common each set is, against the others.
    pub prior: Option<&'a [f32]>,
    /// Shares to start near. Without them, it starts from a draw of the prior.
    pub start: Option<&'a [f64]>,
}

impl Sparse {
    #[inline]
    fn line(&self, index: usize) -> &[Entry] {
        &self.entries[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    fn transposed(&self, lines: usize) -> Self {
        let mut starts = vec![0; lines + 2];
        self.entries.iter().for_each(|entry| starts[entry.index as usize + 2] += 1);
        (2..starts.len()).for_each(|line| starts[line] += starts[line - 1]);
        let mut entries = vec![Entry::default(); self.entries.len()];
        for index in 0..self.starts.len() - 1 {
            for entry in self.line(index) {
                let next = &mut starts[entry.index as usize + 1];
                entries[*next as usize] = Entry { index: index as u32, chance: entry.chance };
                *next += 1;
            }
        }
        Self { starts, entries }
    }
}

/// Four sums run side by side, since one would wait on each addition.
#[inline]
fn dot(entries: &[Entry], values: &[f64]) -> f64 {
    let term = |entry: &Entry| f64::from(entry.chance) * values[entry.index as usize];
    let (fours, rest) = entries.as_chunks::<4>();
    let sums = fours.iter().fold([0.0; 4], |sums, four| std::array::from_fn(|lane| sums[lane] + term(&four[lane])));
    rest.iter().map(term).sum::<f64>() + (sums[0] + sums[1]) + (sums[2] + sums[3])
}

impl Mixture {
    /// Name each element once. Those that no sought set needs are left out.
    pub fn new(knowledge: &Knowledge, counts: impl IntoIterator<Item = (ElementId, f64)>) -> Self {
        let usable = |&(element, count): &(ElementId, f64)| count > 0.0 && knowledge.holder_count(element) > 0;
        let (elements, counts): (Vec<_>, Vec<_>) = counts.into_iter().filter(usable).unzip();
        let per_piece: Vec<_> = knowledge.profiles.iter().map(|profile| 1.0 / profile.size).collect();
        let entries = Vec::with_capacity(elements.iter().map(|&element| knowledge.holder_count(element)).sum());
        let mut rows = Sparse { starts: vec![0], entries };
        for &element in &elements {
            for (needs, sets) in knowledge.holders(element) {
                let entry = |set: &SetId| Entry { index: set.0, chance: f32::from(needs) * per_piece[set.index()] };
                rows.entries.extend(sets.iter().map(entry));
            }
            rows.starts.push(rows.entries.len() as u32);
        }
        Self {
            pieces: counts.iter().sum(),
            counts,
            columns: rows.transposed(per_piece.len()),
            rows,
            is_sought: knowledge.profiles.iter().map(|profile| profile.weight > 0.0).collect(),
        }
    }

    pub fn pieces(&self) -> f64 {
        self.pieces
    }

    pub fn log_likelihood(&self, shares: &[f64]) -> f64 {
        self.log_likelihood_of(&self.chances(shares))
    }

    /// For each set, by what factor a step of EM would change its share. At the optimum none is above 1, and each is
    /// 1 where the share is not 0.
    pub fn gains(&self, shares: &[f64]) -> Vec<f64> {
        let pulls = self.pulls(&self.chances(shares), self.pieces);
        (0..shares.len()).map(|set| dot(self.columns.line(set), &pulls)).collect()
    }

    /// For each of `sets`, how many of its pieces have been seen. No element counts for more than the set needs.
    pub(crate) fn credits(&self, knowledge: &Knowledge, shares: &[f64], sets: &[SetId]) -> Vec<f32> {
        let pulls = self.pulls(&self.chances(shares), 1.0);
        let credit = |set: &SetId| {
            let (share, size) = (shares[set.index()], f64::from(knowledge.size(*set)));
            let of_line = |entry: &Entry| f64::from(entry.chance) * size.min(share * pulls[entry.index as usize]);
            self.columns.line(set.index()).iter().map(of_line).sum::<f64>() as f32
        };
        sets.iter().map(credit).collect()
    }

    fn chances(&self, shares: &[f64]) -> Vec<f64> {
        (0..self.counts.len()).map(|row| dot(self.rows.line(row), shares)).collect()
    }

    fn pulls(&self, chances: &[f64], per: f64) -> Vec<f64> {
        self.counts.iter().zip(chances).map(|(count, chance)| count / (per * chance)).collect()
    }

    fn log_likelihood_of(&self, chances: &[f64]) -> f64 {
        self.counts.iter().zip(chances).map(|(count, &chance)| count * libm::log(chance)).sum()
    }

    /// A weight for each set: 1 on average, and 0 for those not sought.
    fn weights(&self, prior: Option<&[f32]>) -> Vec<f64> {
        let Some(prior) = prior else { return self.is_sought.iter().copied().map(f64::from).collect() };
        let weight = |set: usize| f64::from(self.is_sought[set]) * f64::from(prior[set]).max(1e-6);
        let sets = 0..self.is_sought.len();
        let mean = sets.clone().map(weight).sum::<f64>() / self.is_sought.iter().filter(|is| **is).count() as f64;
        sets.map(|set| weight(set) / mean).collect()
    }

    /// The sets that hold any of the elements.
    fn involved(&self) -> Vec<usize> {
        (0..self.is_sought.len()).filter(|&set| !self.columns.line(set).is_empty()).collect()
    }
}
