//! An assembly that has come apart is routed by whichever half comes first. The other half follows it.

use setsort_catalog::Half;
use setsort_proto::{Bucket, Place};

use super::{Sorter, target::Home};

impl Sorter {
    /// Whether an earlier half lies in a bucket or box, and waits for this one.
    pub fn is_awaited(&mut self, half: Half) -> bool {
        let (stock, waiting) = (&self.stock, self.lone_halves.entry(half.other()).or_default());
        waiting
            .retain(|&piece| stock.pieces[piece].as_read.half == Some(half.other()) && stock.place_of(piece).is_some());
        !waiting.is_empty()
    }

    /// Pairs a half that [is awaited](Self::is_awaited), and returns the bucket that takes it to its partner. A partner
    /// in `known_bucket` goes first, and then one that a set has.
    pub(super) fn pair(&mut self, half: Half, known_bucket: Option<Bucket>) -> Bucket {
        let (mut waiting, owners) = (self.lone_halves.remove(&half.other()).unwrap_or_default(), self.owners());
        let way_to = |piece: usize| {
            let place = self.stock.place_of(piece);
            match (place.as_ref().and_then(|place| owners.get(place)), place) {
                (Some(owner), _) => {
                    let (Home::Own(bucket) | Home::Shared(bucket)) = self.targets[owner].home;
                    (true, bucket)
                }
                (None, Some(Place::Bucket(bucket))) => (false, self.head_of(bucket)),
                (None, _) => (false, self.safe),
            }
        };
        let ways = waiting.iter().map(|&piece| way_to(piece)).enumerate();
        let best = ways.max_by_key(|&(_, (has_set, bucket))| (Some(bucket) == known_bucket, has_set));
        if let Some((position, _)) = best {
            waiting.remove(position);
        }
        self.lone_halves.insert(half.other(), waiting);
        best.map_or(self.safe, |(_, (_, bucket))| bucket)
    }

    /// Call for every piece that is new or corrected. A first half then waits for its other half.
    pub(super) fn note_half(&mut self, piece: usize) {
        let record = &self.stock.pieces[piece];
        if let Some(half) = record.as_read.half.filter(|_| !record.as_read.is_second_half) {
            self.lone_halves.entry(half).or_default().push(piece);
        }
    }
}
