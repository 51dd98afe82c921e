//! Which free bucket to open: the one that the chute reaches soonest from where it is busiest.

use setsort_proto::{Bucket, Place};

use super::{Sorter, Use};

/// Every bucket counts as this many pieces, which draws the first ones to the middle, with room on both sides.
const PULL_OF_ANY: f32 = 0.02;
/// A bucket in use counts as this many pieces more than it holds, for those still to come.
const PULL_OF_USED: f32 = 20.0;
/// Enough of the buckets to find the middle by.
const LANDMARKS: usize = 64;

impl Sorter {
    pub(super) fn has_free_bucket(&self) -> bool {
        self.uses.contains(&Use::Free)
    }

    pub(super) fn free_bucket(&self) -> Option<Bucket> {
        self.free_bucket_beyond(0)
    }

    /// Leaves so many of the nearest to others.
    pub(super) fn free_bucket_beyond(&self, nearest: usize) -> Option<Bucket> {
        let Some(travel) = &self.travel else { return self.buckets_for(Use::Free).next() };
        let pull = |bucket: Bucket| match self.use_of(bucket) {
            Use::Free | Use::Abandoned | Use::Disabled => None,
            _ if self.is_full(bucket) => None,
            Use::Leftovers(_) => Some((bucket, self.stock.at(&Place::Bucket(bucket)).len() as f32)),
            _ => Some((bucket, PULL_OF_USED + self.stock.at(&Place::Bucket(bucket)).len() as f32)),
        };
        let landmarks = self.buckets().step_by(self.uses.len().div_ceil(LANDMARKS)).map(|bucket| (bucket, PULL_OF_ANY));
        let pulls: Vec<_> = self.buckets().filter_map(pull).chain(landmarks).collect();
        let cost = |free| pulls.iter().map(|&(busy, pull)| pull * travel.seconds_between(busy, free)).sum::<f32>();
        let mut free = Vec::from_iter(self.buckets_for(Use::Free).map(|free| (cost(free), free)));
        free.sort_by(|a, b| a.0.total_cmp(&b.0));
        free.get(nearest).or(free.last()).map(|&(_, free)| free)
    }
}
