//! Why the controller believes in a set, and why it sent a piece where it did.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{Bucket, Sheet};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetEvidence {
    pub set: String,
    pub name: String,
    pub probability: f32,
    /// The most telling first, in both lists.
    pub speaks_for: Vec<Clue>,
    pub speaks_against: Vec<Clue>,
    /// Pieces of the first pass, each with the probability by then.
    pub trend: Vec<(u32, f32)>,
    /// Of what has been collected for it, or else of all that is on the rig and the shelf.
    pub sheet: Sheet,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clue {
    pub element: NamedElement,
    pub needs: u16,
    /// How many the first pass has shown, whichever set they are from.
    pub seen: f32,
    /// How many sets in the catalogue need it.
    pub sets_with_it: u32,
    /// How many times likelier that count is with the set in the tub than without.
    pub factor: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedElement {
    pub part: String,
    pub color: i32,
    /// The colour's name and the part's.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PieceReason {
    /// Counts the tub's feeds from 0.
    pub piece: u32,
    pub bucket: Bucket,
    /// What the piece was most likely to be when it was sent, and how likely.
    pub taken_for: Option<NamedElement>,
    pub probability: f32,
    pub reason: String,
}
