//! What a tub yields for sale. Parts and colours are in Rebrickable's ids.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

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

/// Some pieces against a set's needs. Those in `to_check` and `add_by_hand` count as there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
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
    /// The pieces that are too large for the rig.
    #[serde(default)]
    pub add_by_hand: Vec<Lot>,
}

/// In postcard, which has no optional fields, a sheet ends with this. The first two variants have the bytes of the
/// plain flag that stands there in stored recordings.
#[derive(Serialize, Deserialize)]
enum Ending {
    AllListed,
    MayHoldUnlisted,
    AddByHand { may_hold_unlisted: bool, lots: Vec<Lot> },
}

impl Serialize for Sheet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return Self::serialize(self, serializer);
        }
        let ending = match (self.may_hold_unlisted, self.add_by_hand.clone()) {
            (may_hold_unlisted, lots) if !lots.is_empty() => Ending::AddByHand { may_hold_unlisted, lots },
            (true, _) => Ending::MayHoldUnlisted,
            (false, _) => Ending::AllListed,
        };
        let Self { missing, strays, unnamed, to_check, with_figures, without_figures, .. } = self;
        (missing, strays, unnamed, to_check, with_figures, without_figures, ending).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sheet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Self::deserialize(deserializer);
        }
        let (missing, strays, unnamed, to_check, with_figures, without_figures, ending) =
            Deserialize::deserialize(deserializer)?;
        let (may_hold_unlisted, add_by_hand) = match ending {
            Ending::AllListed => (false, Vec::new()),
            Ending::MayHoldUnlisted => (true, Vec::new()),
            Ending::AddByHand { may_hold_unlisted, lots } => (may_hold_unlisted, lots),
        };
        Ok(Self { missing, strays, unnamed, to_check, with_figures, without_figures, may_hold_unlisted, add_by_hand })
    }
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
