//! Finding a misread piece, and saying what it really is.

use std::collections::BTreeSet;

use setsort_catalog::{ColorId, ColorKey, Element};
use setsort_engine::Ticket;
use setsort_proto::{Answer, IdSpace, Lot, PieceFilter, PieceId, PieceReason, Place};

use super::Workflow;
use crate::ledger::Fact;

const MAX_PIECES_LISTED: usize = 200;

impl Workflow {
    /// In the order that they came.
    pub fn last_pieces(&self, count: usize) -> Vec<PieceReason> {
        (self.tub.feeds().saturating_sub(count)..).map_while(|piece| self.tub.explain_piece(piece)).collect()
    }

    pub fn explain_piece(&self, number: u32) -> Answer {
        let Some((&piece, reason)) = self.fed.get(number as usize).zip(self.tub.explain_piece(number as usize)) else {
            return Answer::Refused(format!("this tub has had no piece {number}"));
        };
        let (catalog, mut guesses) = (&self.knowledge.catalog, Vec::new());
        if let Some(classified) = self.ledger.classified(piece) {
            let reading = &classified.reading;
            let meaning = |(number, _): &(String, f32)| Some(catalog.parts_meant(reading.ids, number).first()?.0);
            guesses.extend(reading.parts.iter().filter_map(meaning).map(|part| catalog.part(part).number.clone()));
        }
        Answer::Piece(reason, guesses, self.ledger.place_of(piece).cloned())
    }

    /// The least sure first, since that is the likeliest to have been misread.
    pub fn pieces_in(&self, place: &Place, filter: &PieceFilter) -> Vec<PieceReason> {
        let catalog = &self.knowledge.catalog;
        let fits = |piece: &&PieceId| match (filter, self.element_of(**piece)) {
            (PieceFilter::All, _) | (PieceFilter::Unnamed, None) => true,
            (PieceFilter::Element { part, color }, Some(element)) => {
                catalog.part(element.part).number == *part && element.color.0 == *color
            }
            _ => false,
        };
        let mut reasons = self.least_sure_first(self.ledger.pieces_in(place).iter().filter(fits));
        reasons.truncate(MAX_PIECES_LISTED);
        reasons
    }

    fn least_sure_first<'a>(&self, pieces: impl Iterator<Item = &'a PieceId>) -> Vec<PieceReason> {
        let mut reasons = Vec::from_iter(pieces.filter_map(|piece| self.tub.explain_piece(*self.numbers.get(piece)?)));
        reasons.sort_by(|a, b| a.probability.total_cmp(&b.probability));
        reasons
    }

    /// What a piece more likely is than not.
    pub(super) fn element_of(&self, piece: PieceId) -> Option<Element> {
        let latest = self.ledger.later_trips.get(&piece).unwrap_or(&piece);
        self.tub.element_of(Ticket(*self.numbers.get(latest)?))
    }

    pub fn correct(&mut self, number: u32, part: &str, color: &str) -> Result<(), String> {
        let piece = *self.fed.get(number as usize).ok_or_else(|| format!("there has been no piece {number}"))?;
        if self.ledger.place_of(piece).is_none() {
            return Err(format!("piece {number} is not known to lie in any bucket or box"));
        }
        let element = self.element_named(part, color)?;
        if let Some(first) = self.first_trip_of(piece, element) {
            self.record(Fact::Traced { first, later: piece });
        }
        self.tell_engines(|tub| tub.correct(Ticket(number as usize), element));
        let part = self.knowledge.catalog.part(element.part).number.clone();
        self.record(Fact::Corrected(piece, Lot { part, color: element.color.0, quantity: 1 }));
        self.recount_packs(piece);
        Ok(())
    }

    fn element_named(&self, part: &str, color: &str) -> Result<Element, String> {
        let catalog = &self.knowledge.catalog;
        let letters = |name: &str| name.to_lowercase().replace(' ', "");
        let typed = letters(part);
        let named = || catalog.parts().iter().find(|known| letters(&known.name) == typed);
        let part_number = catalog.find_mould(part).is_none().then(named).flatten().map_or(part, |known| &known.number);
        let by_number = color.trim().parse().ok().map(ColorId).filter(|&id| catalog.color(id).is_some());
        let color =
            by_number.or(catalog.find_color(color)).ok_or_else(|| format!("the catalogue has no colour {color:?}"))?;
        let meant = catalog.elements_meant(IdSpace::Rebrickable, part_number, ColorKey::Rebrickable(color));
        let unknown = || format!("the catalogue has no part {part:?}; give Rebrickable's number");
        meant.first().map(|&(element, _)| element).ok_or_else(unknown)
    }

    /// The tub's own list is what its first pass saw, so a later correction must reach a piece of that pass too.
    /// Nothing says which that was. It is taken to be the least sure of those that were misread in the same way.
    fn first_trip_of(&self, later: PieceId, really: Element) -> Option<PieceId> {
        let first_pass = self.ledger.fed_in_first_pass() as usize;
        let is_of_first_pass = |piece: &PieceId| self.numbers.get(piece).is_some_and(|&number| number < first_pass);
        if is_of_first_pass(&later) || self.ledger.later_trips.values().any(|&traced| traced == later) {
            return None;
        }
        let is_untraced = |piece: &&PieceId| is_of_first_pass(piece) && !self.ledger.later_trips.contains_key(piece);
        let candidates = Vec::from_iter(self.ledger.fed_again.iter().filter(is_untraced));
        let elements = BTreeSet::from_iter(candidates.iter().map(|&&piece| self.element_of(piece)));
        // If none was, the first pass had it right, or else could not name it.
        let taken_for = [self.element_of(later), Some(really), None].into_iter().find(|it| elements.contains(it));
        let fitting = candidates.into_iter().filter(|&&piece| taken_for.is_none_or(|it| self.element_of(piece) == it));
        Some(self.fed[self.least_sure_first(fitting).first()?.piece as usize])
    }

    /// The operator may be half way through the orders, so only their sheets and figures change.
    fn recount_packs(&mut self, corrected: PieceId) {
        let (Some(pause), Some(place)) = (self.ledger.pause(), self.ledger.place_of(corrected)) else { return };
        let mut pause = pause.clone();
        let packs = pause.final_orders.iter_mut().chain([&mut pause.orders]).flat_map(|orders| &mut orders.pack);
        for pack in packs.filter(|pack| pack.from.contains(place)) {
            let pieces = pack.from.iter().flat_map(|place| self.ledger.pieces_in(place));
            let tickets = Vec::from_iter(pieces.filter_map(|piece| self.numbers.get(piece).copied().map(Ticket)));
            if let Some(recounted) = self.tub.recount(pack, &tickets) {
                *pack = recounted;
            }
        }
        self.record(Fact::Recounted(Box::new(pause)));
    }
}
