//! The operator's commands and the controller's answers.
//!
//! Recordings hold these, so new variants and fields go at the end.

use alloc::{boxed::Box, string::String, vec::Vec};

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Bucket, Inventory, Leftover, Pack, PieceId, PieceReason, Place, RunId, SetEvidence};

/// A command that arrives again with the same id gets the same reply and acts once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub id: CommandId,
    pub act: Act,
    /// The [moment](TubStatus::moment) that its sender saw. At any other, it is refused, unless the act
    /// [holds for the whole tub](Act::holds_for_the_tub).
    pub moment: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandId {
    pub sender: RunId,
    pub serial: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Start(NewTub),
    /// The hopper is empty. Answered, with orders, once the pieces on their way have landed.
    EndPass {
        /// Pack what can be packed now, and feed nothing again.
        finish: bool,
    },
    /// The orders have been carried out.
    Confirm,
    Status,
    Contents,
    /// Which pieces speak for and against the set with this number.
    ExplainSet(String),
    /// Why the last so many pieces went where they did.
    ExplainPieces(u16),
    /// What these sets sell for, for the rest of this tub. Orders that end a pass are planned again.
    Price(Vec<(String, f32)>),
    /// A search of the hopper and the belt turned up so many pieces.
    Swept(u32),
    /// In place of the orders at the end of a pass: feed the hold once more, for pieces that the camera missed.
    FeedAgain,
    /// Hold the feeder, or let it go on.
    Pause(bool),
    Judge(String, Verdict),
    /// What a piece really is: its number among the tub's feeds, its part, and its colour's name or number.
    Correct {
        piece: u32,
        part: String,
        color: String,
    },
    /// Answered, with any orders, once the pieces on their way have landed.
    Tend(Bucket, Chore),
    /// Those that have been packed or ordered, with their sheets.
    Packs,
    /// Of a place, or of the whole tub as its first pass saw it.
    Inventory(Option<Place>),
    /// Prices that a service has sent. Unlike the operator's own, they leave orders as they are.
    Quote(Vec<(String, f32)>),
    /// Takes the end of a pass back, until its orders are confirmed.
    Reopen,
    Edit(TubEdit),
    /// Gives the tub up. What has not been packed is bulk.
    Cancel,
    ExplainPiece(u32),
    /// The least sure of the pieces that lie in a place.
    PiecesIn(Place, PieceFilter),
}

/// What is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TubEdit {
    pub name: Option<String>,
    pub pieces: Option<u32>,
    pub cost: Option<f32>,
    /// With no `cost`, the tub then has none.
    pub clears_cost: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PieceFilter {
    All,
    Unnamed,
    Element { part: String, color: i32 },
}

impl Act {
    pub fn only_asks(&self) -> bool {
        matches!(
            self,
            Self::Status
                | Self::Contents
                | Self::ExplainSet(_)
                | Self::ExplainPieces(_)
                | Self::Packs
                | Self::Inventory(_)
                | Self::ExplainPiece(_)
                | Self::PiecesIn(..)
        )
    }

    /// It means the same whatever has happened to the tub since its sender looked.
    pub fn holds_for_the_tub(&self) -> bool {
        self.only_asks() || matches!(self, Self::Correct { .. } | Self::Edit(_))
    }
}

/// The operator's word on a set, for this tub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Collect and pack it, whether or not that pays.
    Pin,
    /// Collect nothing for it.
    Ban,
    /// Leave it to the controller.
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chore {
    /// Give its pieces up as bulk.
    Empty,
    /// Put an empty one in its place. Its pieces are kept.
    Swap,
    /// The same, and send it nothing more, in later tubs too.
    Disable,
    Enable,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTub {
    /// A guess at the number of pieces.
    pub pieces: Option<u32>,
    pub max_passes: Option<u32>,
    pub hints: Hints,
    #[serde(default)]
    pub name: String,
    /// What the shop paid for it.
    #[serde(default)]
    pub cost: Option<f32>,
}

/// What the operator believes of a tub. The pieces overrule it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    /// The first and the last.
    pub years: Option<(u16, u16)>,
    pub themes: Vec<String>,
    pub sets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub to: CommandId,
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Status(Box<TubStatus>),
    Contents(Vec<PlaceContents>),
    /// Nothing was changed, for this reason.
    Refused(String),
    Evidence(Box<SetEvidence>),
    Reasons(Vec<PieceReason>),
    /// With the tub's name.
    Packs(String, Vec<Pack>),
    Inventory(String, Inventory),
    /// The act has taken effect, but the disk cannot take it, for this reason.
    Unsaved(String),
    /// With the numbers of the parts that the camera listed for it, and the place where it lies.
    Piece(PieceReason, Vec<String>, Option<Place>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    NoTub,
    Sorting,
    /// The feeder has stopped and the last pieces are landing.
    Stopping,
    AwaitingOperator,
    Finished,
    /// The pass is paused until some buckets have been emptied.
    MakingRoom,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TubStatus {
    pub phase: Phase,
    /// Counts from 1.
    pub pass: u32,
    pub fed_this_pass: u32,
    /// Pieces fed in all passes so far.
    pub feeds: u32,
    /// The number of pieces that the tub is thought to hold.
    pub tub_size: u32,
    /// Pieces that cannot be accounted for.
    pub in_doubt: u32,
    pub places: Vec<PlaceStatus>,
    pub likely_sets: Vec<LikelySet>,
    /// What the operator has to do before confirming.
    pub orders: Option<Orders>,
    pub packed: Vec<SetProgress>,
    /// Parts that the camera often misreads, each with the part that it reads.
    pub habits: Vec<(String, String)>,
    /// Those that may hold a piece that the ledger does not list.
    pub doubtful_places: Vec<Place>,
    /// The power failed during this tub.
    pub lost_power: bool,
    /// What the first pass could not use, in words, with how many pieces; commonest first.
    pub unusable: Vec<(String, u32)>,
    pub searches: Vec<Search>,
    pub name: String,
    pub cost: Option<f32>,
    /// Changes with the phase, and with each act that changes what the operator should do next.
    pub moment: u64,
    pub is_paused: bool,
    pub pieces_per_minute: f32,
    /// About how many pieces this pass has yet to feed, or had when the operator ended it.
    pub to_come: u32,
    /// From the sets packed, and those noticed so far.
    pub expected_gain: f32,
    pub verdicts: Vec<(String, Verdict)>,
    /// As the history numbers it.
    #[serde(deserialize_with = "if_recorded")]
    pub number: u32,
    /// Of `in_doubt`, those that the camera never reported. After an interruption there may have been no such piece.
    #[serde(deserialize_with = "if_recorded")]
    pub unseen: u32,
    /// The ledger was found without its journal during this tub.
    #[serde(deserialize_with = "if_recorded")]
    pub lost_journal: bool,
    #[serde(deserialize_with = "if_recorded")]
    pub is_cancelled: bool,
}

/// A status in a recording may end before these fields.
fn if_recorded<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(T::deserialize(deserializer).unwrap_or_default())
}

impl TubStatus {
    /// Whether over a tenth of the pass is thought to be still in the hopper. A set that lacks as much fetches half its price.
    pub fn has_much_to_come(&self) -> bool {
        self.to_come > self.fed_this_pass / 9
    }
}

/// Repeated looks for pieces, each of which takes away what it finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub of: Searched,
    pub counts: Vec<u32>,
    /// It takes two looks, and a piece found.
    pub left: Option<Left>,
    pub is_worth_another: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Searched {
    /// The hopper and the belt, by hand.
    Machine,
    /// By feeding it again, for the pieces of the sets that have buckets.
    Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Left {
    pub mean: f32,
    /// The 95% interval.
    pub low: u64,
    pub high: u64,
    pub p_any: f32,
    /// What another look should find.
    pub next: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlaceStatus {
    pub place: Place,
    pub pieces: u32,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Free,
    Bulk,
    /// Pieces that may be fed again.
    Hold,
    Set(SetProgress),
    /// Dear pieces, to be sold one by one.
    Singles,
    Leftovers {
        rule: String,
        /// Of a list that is being collected: the pieces found, and those wanted.
        progress: Option<(u32, u32)>,
    },
    Disabled,
}

/// How far a set has come, by the controller's reading of its pieces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetProgress {
    pub set: String,
    pub name: String,
    pub needs: u32,
    pub completeness: f32,
    /// Of the complete set.
    pub price: f32,
    pub price_is_estimate: bool,
    /// Over selling the same pieces as bulk.
    pub gain: f32,
    /// It can be made from what is there, but probably never went into the tub as a set.
    pub from_loose_pieces: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LikelySet {
    pub set: String,
    pub name: String,
    /// That this set, or one with the same contents, went into the tub with at least 40% of its pieces.
    pub probability: f32,
    /// The share of its pieces that the tub is thought to hold, if it is there.
    pub completeness: f32,
    /// Sets that no camera could tell from this one.
    pub same_contents: Vec<String>,
    /// How many times it is in the tub, if at all.
    pub copies: u32,
    /// Until near twins have been told apart: all of them, likeliest first, of which the tub holds one.
    pub one_of: Vec<String>,
    /// That the tub holds this set or one of its twins.
    pub probability_of_any: f32,
}

/// What the operator has to do, in the order of the fields. A place that is not named keeps its pieces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    pub pack: Vec<Pack>,
    /// Emptied to be sold piece by piece.
    pub singles: Vec<Place>,
    pub bulk: Vec<Place>,
    /// The pass ended early: what is still in the hopper is bulk.
    pub hopper_is_bulk: bool,
    pub shelve: Vec<Shelve>,
    /// Poured into the hopper together as the next pass. If a pass ends with none, the tub is finished.
    pub feed: Vec<Place>,
    /// Those of `bulk`, and when the tub ends those of the rest, that are better kept apart.
    #[serde(default)]
    pub leftovers: Vec<Leftover>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shelve {
    pub bucket: Bucket,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlaceContents {
    pub place: Place,
    pub pieces: Vec<HeldPiece>,
}

/// A piece with the camera's first answer, as it was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldPiece {
    pub piece: PieceId,
    pub part: Option<String>,
    pub color: Option<i32>,
    pub tag: Option<u64>,
}

impl Orders {
    /// The places whose pieces leave the tub for good.
    pub fn emptied(&self) -> impl Iterator<Item = &Place> {
        self.pack.iter().flat_map(|pack| &pack.from).chain(&self.singles).chain(&self.bulk)
    }
}
