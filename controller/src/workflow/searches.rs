//! How many pieces are still in the machine, or in a hold that is fed again and again, and when to stop looking.

use std::{cell::RefCell, collections::BTreeMap};

use setsort_engine::{Economics, sweeps::Model};
use setsort_proto::{Left, PlaceStatus, Purpose, Search, Searched};

use crate::ledger::{Ledger, Stage};

const MOST_REMEMBERED: usize = 16;

/// The status is asked for often, and an estimate takes some milliseconds.
#[derive(Debug, Default)]
pub struct Searches(RefCell<BTreeMap<Question, Option<Left>>>);

/// The counts, and the most that can be left.
type Question = (Vec<u32>, Option<u32>);

impl Searches {
    pub fn of(&self, ledger: &Ledger, economics: &Economics, places: &[PlaceStatus], tub_size: u32) -> Vec<Search> {
        let sets =
            places.iter().filter_map(|place| if let Purpose::Set(set) = &place.purpose { Some(set) } else { None });
        let (pieces, value) = sets.fold((0.0, 0.0), |(pieces, value), set| {
            // A piece that turns up matters as much as the last ones of a set do.
            (
                pieces + set.needs as f32,
                value + set.needs as f32 * economics.piece_value(set.price, set.needs as f32, 0.97),
            )
        });
        let held = ledger.count(&setsort_proto::Place::Bucket(ledger.layout.safe)) as f32;
        let has_ended = matches!(&ledger.stage, Stage::AwaitingOperator(pause) if pause.stop.ends_pass());
        let of_any_piece = economics.bulk_per_piece + value / pieces.max(tub_size as f32).max(1.0);
        let to_feed_hold = economics.cost_per_feed * held + 2.0 * economics.cost_per_handling;
        let searches = [
            (Searched::Machine, &ledger.tallies.sweeps[..], of_any_piece, economics.cost_per_sweep),
            (
                Searched::Hold,
                if has_ended && held > 0.0 && ledger.tallies.finds.len() > 1 { &ledger.tallies.finds } else { &[] },
                value / pieces.max(1.0),
                to_feed_hold,
            ),
        ];
        let advise = |(of, counts, piece_value, cost): (_, &[u32], f32, f32)| {
            let left = self.left_after(counts, (of == Searched::Hold).then_some(held as u32));
            let next = left.map_or(counts[counts.len() - 1] as f32, |left| left.next);
            Search { of, counts: counts.to_vec(), left, is_worth_another: next * piece_value > cost }
        };
        searches.into_iter().filter(|search| !search.1.is_empty()).map(advise).collect()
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
