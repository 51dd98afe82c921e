//! What a tub yields for sale. Parts and colours are in Rebrickable's ids.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{Place, SetProgress};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pack {
    pub set: SetProgress,
    pub from: Vec<Place>,
    #[serde(default)]
    pub sheet: Sheet,
}

/// So many of one element.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lot {
    pub part: String,
    pub color: i32,
    pub quantity: u32,
}

/// Some pieces against a set's needs. Those in `to_check` count as there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    pub missing: Vec<Lot>,
    pub strays: Vec<Lot>,
    /// Strays that the camera could not name.
    pub unnamed: u32,
    pub to_check: Vec<Lot>,
    /// The pieces there, and those needed.
    pub with_figures: (u32, u32),
    pub without_figures: (u32, u32),
    /// A piece in doubt may have fallen among them.
    pub may_hold_unlisted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    pub lots: Vec<Lot>,
    /// The pieces that are no known element: what the camera said, and how many.
    pub unnamed: Vec<(String, u32)>,
}

/// A place that a leftovers rule has filled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftover {
    pub place: Place,
    pub rule: String,
}
