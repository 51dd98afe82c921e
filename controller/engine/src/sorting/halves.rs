//! An assembly that has come apart is routed by whichever half comes first. The other half follows it.

use setsort_catalog::Half;
use setsort_proto::{Bucket, Place};

use super::{Sorter, Use};

impl Sorter {
    /// Whether an earlier half still lies where it was sent, and waits for this one.
    pub fn is_awaited(&mut self, half: Half) -> bool {
        let (stock, waiting) = (&self.stock, self.lone_halves.entry(half.other()).or_default());
        waiting.retain(|&piece| {
            stock.at(&Place::Bucket(stock.pieces[piece].sent_to)).iter().rev().any(|&held| held == piece)
        });
        !waiting.is_empty()
    }

    /// Pairs a half that [is awaited](Self::is_awaited), and returns its partner's bucket. A partner in `known_bucket`
    /// goes first, and then one in a set's bucket.
    pub(super) fn pair(&mut self, half: Half, known_bucket: Option<Bucket>) -> Bucket {
        let mut waiting = self.lone_halves.remove(&half.other()).unwrap_or_default();
        let bucket = |piece: usize| self.stock.pieces[piece].sent_to;
        let rank = |&position: &usize| {
            let bucket = bucket(waiting[position]);
            (Some(bucket) == known_bucket, matches!(self.use_of(self.head_of(bucket)), Use::Set(_)))
        };
        let partner = (0..waiting.len()).max_by_key(rank).map(|position| waiting.remove(position));
        let bucket = partner.map_or(self.safe, bucket);
        self.lone_halves.insert(half.other(), waiting);
        bucket
    }

    /// Call for every new piece. A first half then waits for its other half.
    pub(super) fn note_half(&mut self, piece: usize) {
        let record = &self.stock.pieces[piece];
        if let Some(half) = record.as_read.half.filter(|_| !record.as_read.is_second_half) {
            self.lone_halves.entry(half).or_default().push(piece);
        }
    }
}
