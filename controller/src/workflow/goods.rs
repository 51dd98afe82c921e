//! What a tub has yielded: its packs, what each place holds, and its line in the history.

use std::collections::BTreeMap;

use setsort_proto::{Inventory, Pack, PieceId, Place, Reading};

use super::Workflow;
use crate::ledger::{Closing, Fact, Stock, Summary};

impl Workflow {
    /// Those packed, and then those that have been ordered.
    pub fn packs(&self) -> Vec<Pack> {
        let ordered = self.ledger.pause().map_or(&[][..], |pause| &pause.orders.pack);
        [&self.ledger.packs[..], ordered].concat()
    }

    /// Of a place, or of the whole tub as its first pass saw it.
    pub fn inventory(&self, place: Option<&Place>) -> Inventory {
        let first_pass = &self.fed[..self.fed.len().min(self.ledger.fed_in_first_pass() as usize)];
        let pieces = place.map_or(first_pass, |place| self.ledger.pieces_in(place));
        let (mut elements, mut unnamed) = (BTreeMap::new(), BTreeMap::new());
        for piece in pieces {
            match self.element_of(*piece) {
                Some(element) => *elements.entry(element).or_default() += 1,
                None => *unnamed.entry(self.as_read(*piece)).or_default() += 1,
            }
        }
        Inventory { lots: self.knowledge.lots(elements), unnamed: unnamed.into_iter().collect() }
    }

    fn as_read(&self, piece: PieceId) -> String {
        let part = self.ledger.classified(piece).map(|known| &known.reading).and_then(Reading::top_part);
        part.map_or("Not read".to_owned(), |part| format!("Not sure; read as {part}"))
    }

    pub(super) fn stock(&self) -> Stock {
        let places = self.ledger.filled_places().map(|place| (place.clone(), self.inventory(Some(place))));
        Stock { tub: self.inventory(None), places: places.collect() }
    }

    pub(super) fn close(&mut self, mut stock: Stock) {
        stock.places.extend(self.ledger.bags.keys().map(|bag| (bag.clone(), self.inventory(Some(bag)))));
        let ledger = &self.ledger;
        let summary = Summary {
            name: ledger.tub.name.clone(),
            cost: ledger.tub.cost,
            sets: ledger.packs.iter().map(|pack| pack.set.clone()).collect(),
            leftovers: ledger.leftovers.clone(),
            places: stock.places.iter().map(|(place, _)| place.clone()).collect(),
            pieces: ledger.fed_in_first_pass(),
            feeds: ledger.feeds(),
            passes: ledger.pass(),
            hours: ledger.tallies.running.as_secs_f32() / 3600.0,
            in_doubt: ledger.in_doubt.len() as u32,
            unseen: ledger.unseen(),
            unnamed: stock.tub.unnamed.iter().map(|(_, pieces)| pieces).sum(),
            misrouted: ledger.tallies.misrouted,
            corrected: ledger.corrections.len() as u32,
            faults: ledger.tallies.faults.clone(),
        };
        let closings = [Closing::Summary(summary), Closing::Packs(ledger.packs.clone()), Closing::Stock(stock)];
        closings.into_iter().for_each(|closing| self.record(Fact::Closed(Box::new(closing))));
    }
}
