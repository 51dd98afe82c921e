//! Where the engine believes each piece to be.

use std::collections::BTreeMap;

use setsort_catalog::{Element, ElementId};
use setsort_proto::{Bucket, Place};

use super::{Sighting, reason::Reason};
use crate::{
    Knowledge,
    belief::SuspectId,
    look::{AsRead, Identity},
};

/// One trip of one piece. A piece that is fed again comes back as a new one.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub identity: Identity,
    pub as_read: AsRead,
    /// Counts from 0.
    pub pass: usize,
    /// The target that it is being kept for, if that had no bucket.
    pub kept_for: Option<SuspectId>,
    pub sent_to: Bucket,
    /// Its likeliest element, with the probability, when it was sent.
    pub taken_for: Option<(Element, f32)>,
    pub reason: Reason,
    pub is_corrected: bool,
}

impl Piece {
    pub fn new(knowledge: &Knowledge, sighting: &Sighting, pass: usize, sent_to: Bucket, reason: Reason) -> Self {
        let identity = Identity { elements: sighting.candidates.iter().map(|c| (c.element, c.probability)).collect() };
        let as_read = sighting.as_read;
        let piece =
            Self { identity, as_read, pass, kept_for: None, sent_to, taken_for: None, reason, is_corrected: false };
        Self { taken_for: piece.written_as(knowledge, piece.identity.likeliest()), ..piece }
    }

    /// The exact mould and colour to write for it, with the probability, if `likeliest` is its likeliest element.
    pub fn written_as(&self, knowledge: &Knowledge, likeliest: Option<(ElementId, f32)>) -> Option<(Element, f32)> {
        let is_better =
            |probability| self.as_read.half.is_none() && (probability > 0.5 || self.as_read.outside_sets.is_none());
        match likeliest {
            Some((element, probability)) if is_better(probability) => {
                Some((self.in_own_mould(knowledge, element), probability))
            }
            _ => self.as_read.outside_sets,
        }
    }

    pub fn in_own_mould(&self, knowledge: &Knowledge, element: ElementId) -> Element {
        self.as_read.in_mould(&knowledge.catalog, element).unwrap_or_else(|| knowledge.real_mould(element))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stock {
    pub pieces: Vec<Piece>,
    /// Only places that hold something.
    places: BTreeMap<Place, Vec<usize>>,
}

impl Stock {
    pub fn put(&mut self, piece: usize, place: Place) {
        self.places.entry(place).or_default().push(piece);
    }

    /// Returns whether the piece was there.
    pub fn take_out(&mut self, piece: usize, place: &Place) -> bool {
        let Some(pieces) = self.places.get_mut(place) else { return false };
        let found = pieces.iter().rposition(|&held| held == piece).map(|position| pieces.remove(position));
        if pieces.is_empty() {
            self.places.remove(place);
        }
        found.is_some()
    }

    pub fn empty(&mut self, place: &Place) -> Vec<usize> {
        self.places.remove(place).unwrap_or_default()
    }

    pub fn at(&self, place: &Place) -> &[usize] {
        self.places.get(place).map_or(&[], Vec::as_slice)
    }

    /// Finds a piece in the bucket that it was sent to, or in a box.
    pub fn place_of(&self, piece: usize) -> Option<Place> {
        let sent_to = Place::Bucket(self.pieces[piece].sent_to);
        let boxes = self.places.keys().filter(|place| matches!(place, Place::Shelf(_)));
        // A bucket's latest pieces are the likeliest to be asked for.
        [&sent_to]
            .into_iter()
            .chain(boxes)
            .find(|place| self.at(place).iter().rev().any(|&held| held == piece))
            .cloned()
    }

    pub fn pieces_in<'a>(&'a self, places: &'a [Place]) -> impl Iterator<Item = &'a Piece> {
        places.iter().flat_map(|place| self.at(place)).map(|&piece| &self.pieces[piece])
    }

    pub fn filled_places(&self) -> impl Iterator<Item = &Place> {
        self.places.keys()
    }
}
