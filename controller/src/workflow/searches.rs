//! How many pieces are still in the machine, or in a hold that is fed again and again, and when to stop looking.

use std::{cell::RefCell, collections::BTreeMap};

use setsort_engine::sweeps::Model;
use setsort_proto::{Left, Place, PlaceStatus, Purpose, Search, Searched};

use super::Workflow;
use crate::ledger::Stage;

const MOST_REMEMBERED: usize = 16;

/// The status is asked for often, and an estimate takes some milliseconds.
#[derive(Debug, Default)]
pub struct Searches(RefCell<BTreeMap<Question, Option<Left>>>);

/// The counts, and the most that can be left.
type Question = (Vec<u32>, Option<u32>);

impl Workflow {
    pub(super) fn searches(&self, places: &[PlaceStatus]) -> Vec<Search> {
        let (economics, sweeps) = (&self.knowledge.economics, &self.ledger.tallies.sweeps);
        let (pieces, value) = self.sought(places.iter().map(|listed| &listed.purpose));
        let mut searches = Vec::new();
        if !sweeps.is_empty() && self.ledger.stage != Stage::Finished {
            let piece_value = economics.bulk_per_piece + value / pieces.max(self.tub.size() as f32).max(1.0);
            searches.push(self.searches.advise(Searched::Machine, sweeps, None, piece_value, economics.cost_per_sweep));
        }
        if let Some(pause) = self.ledger.pause().filter(|pause| pause.stop.ends_pass())
            && let Some(search) = self.search_of_hold(pieces, value)
        {
            // The orders have weighed this estimate with all else, so they have the last word.
            let is_worth_another = pause.orders.feed.contains(&Place::Bucket(self.ledger.layout.safe));
            searches.push(Search { is_worth_another, ..search });
        }
        searches
    }

    pub(super) fn is_hold_worth_feeding(&self, purposes: &[(Place, Purpose)]) -> bool {
        let (pieces, value) = self.sought(purposes.iter().map(|(_, purpose)| purpose));
        self.search_of_hold(pieces, value).is_some_and(|search| search.is_worth_another)
    }

    /// It takes two later passes to tell.
    fn search_of_hold(&self, pieces: f32, value: f32) -> Option<Search> {
        let (economics, finds) = (&self.knowledge.economics, &self.ledger.tallies.finds);
        let held = self.ledger.count(&Place::Bucket(self.ledger.layout.safe));
        let cost = economics.cost_per_feed * held as f32 + 2.0 * economics.cost_per_handling;
        (held > 0 && finds.len() > 1)
            .then(|| self.searches.advise(Searched::Hold, finds, Some(held), value / pieces.max(1.0), cost))
    }

    /// The pieces of the sets that are being collected, and what they would be worth to them.
    fn sought<'a>(&self, purposes: impl Iterator<Item = &'a Purpose>) -> (f32, f32) {
        let (mut pieces, mut value) = (0.0, 0.0);
        for purpose in purposes {
            if let Purpose::Set(set) = purpose {
                let needs = set.needs as f32;
                pieces += needs;
                // A piece that turns up matters as much as the last ones of a set do.
                value += needs * self.knowledge.economics.piece_value(set.price, needs, 0.97);
            }
        }
        (pieces, value)
    }
}

impl Searches {
    fn advise(&self, of: Searched, counts: &[u32], at_most: Option<u32>, piece_value: f32, cost: f32) -> Search {
        let left = self.left_after(counts, at_most);
        let next = left.map_or(counts[counts.len() - 1] as f32, |left| left.next);
        Search { of, counts: counts.to_vec(), left, is_worth_another: next * piece_value > cost }
    }

    fn left_after(&self, counts: &[u32], at_most: Option<u32>) -> Option<Left> {
        let mut known = self.0.borrow_mut();
        if known.len() > MOST_REMEMBERED {
            known.clear();
        }
        *known.entry((counts.to_vec(), at_most)).or_insert_with(|| {
            let counts = Vec::from_iter(counts.iter().map(|&count| u64::from(count)));
            let maximum = at_most.map(|left| counts.iter().sum::<u64>() + u64::from(left));
            let left = Model::default().remaining(&counts, maximum).ok().filter(|_| counts.len() > 1)?.distribution;
            let (low, high) = left.interval();
            Some(Left {
                mean: left.mean() as f32,
                low,
                high,
                p_any: left.chance_of_any() as f32,
                next: left.next_sweep() as f32,
            })
        })
    }
}
