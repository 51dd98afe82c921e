//! How strongly each id of one kind is tied to each of another.

use std::collections::BTreeMap;

pub(super) struct Votes<A, B>(BTreeMap<A, BTreeMap<B, f32>>);

impl<A: Ord + Copy, B: Ord + Copy> Votes<A, B> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn add(&mut self, from: A, to: B, votes: f32) {
        *self.0.entry(from).or_default().entry(to).or_default() += votes;
    }

    /// Drops the links that have less than `least` times the votes of their id's strongest, unless `is_kept` says so.
    pub fn drop_weak(&mut self, least: f32, is_kept: impl Fn(A, B) -> bool) {
        for (&from, votes) in &mut self.0 {
            let least = least * votes.values().copied().fold(0.0, f32::max);
            votes.retain(|&to, votes| *votes >= least || is_kept(from, to));
        }
    }

    /// Each link with its share of its id's votes, in order.
    pub fn shares(&self) -> Vec<(A, B, f32)> {
        let mut shares = Vec::new();
        for (&from, votes) in &self.0 {
            let total: f32 = votes.values().sum();
            shares.extend(votes.iter().map(|(&to, votes)| (from, to, votes / total)));
        }
        shares
    }

    /// Each id's strongest link, in order.
    pub fn winners(&self) -> Vec<(A, B)> {
        let winner = |votes: &BTreeMap<B, f32>| votes.iter().min_by(|a, b| b.1.total_cmp(a.1)).map(|(to, _)| *to);
        self.0.iter().filter_map(|(&from, votes)| Some((from, winner(votes)?))).collect()
    }
}
