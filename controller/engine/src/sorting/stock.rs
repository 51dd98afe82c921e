//! Where the engine believes each piece to be.

use std::collections::BTreeMap;

use setsort_catalog::ElementId;
use setsort_proto::{Bucket, Place};

use super::reason::Reason;
use crate::{belief::SuspectId, look::Identity};

/// One trip of one piece. A piece that is fed again comes back as a new one.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub identity: Identity,
    /// Counts from 0.
    pub pass: usize,
    /// The target that it is being kept for, if that had no bucket.
    pub kept_for: Option<SuspectId>,
    pub sent_to: Bucket,
    /// Its likeliest element, with the probability, when it was sent.
    pub taken_for: Option<(ElementId, f32)>,
    pub reason: Reason,
    pub is_corrected: bool,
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

    pub fn pieces_in<'a>(&'a self, places: &'a [Place]) -> impl Iterator<Item = &'a Piece> {
        places.iter().flat_map(|place| self.at(place)).map(|&piece| &self.pieces[piece])
    }

    pub fn filled_places(&self) -> impl Iterator<Item = &Place> {
        self.places.keys()
    }
}
