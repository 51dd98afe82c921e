//! Counts over a tub: what repeated searches have turned up, its hours, and what went wrong.

use std::{collections::BTreeSet, time::Duration};

use setsort_engine::{Job, Roles};
use setsort_proto::Bucket;

const MOST_KINDS_OF_FAULT: usize = 50;

#[derive(Debug, Default)]
pub struct Tallies {
    /// By each of the operator's sweeps of the machine, in this pass.
    pub sweeps: Vec<u32>,
    /// For sets, by each later pass since a set last got a bucket. Those passes looked for the same pieces.
    pub finds: Vec<u32>,
    sets: BTreeSet<String>,
    pub running: Duration,
    pub misrouted: u32,
    pub faults: Vec<(String, u32)>,
}

impl Tallies {
    pub(super) fn note_fault(&mut self, fault: &str) {
        match self.faults.iter().position(|(known, _)| known == fault) {
            Some(known) => self.faults[known].1 += 1,
            None => self.faults.extend((self.faults.len() < MOST_KINDS_OF_FAULT).then(|| (fault.to_owned(), 1))),
        }
    }

    pub(super) fn begin_later_pass(&mut self, roles: &Roles) {
        let aims = roles.values().filter(|role| role.job == Job::Set).flat_map(|role| &role.aims);
        let sets: BTreeSet<_> = aims.map(|aim| aim.set.clone()).collect();
        if !sets.is_subset(&self.sets) {
            self.finds.clear();
        }
        self.finds.push(0);
        (self.sets, self.sweeps) = (sets, Vec::new());
    }

    pub(super) fn note_landing(&mut self, roles: &Roles, bucket: Bucket) {
        let job = |bucket| roles.get(&bucket).map(|role| role.job);
        let head = if let Some(Job::Overflow(head)) = job(bucket) { head } else { bucket };
        if let Some(finds) = self.finds.last_mut() {
            *finds += u32::from(job(head) == Some(Job::Set));
        }
    }
}
