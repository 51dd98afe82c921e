//! What a classifier made of a piece.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

pub const MAX_GUESSES: usize = 100;
pub const MAX_PART_NUMBER_BYTES: usize = 64;

/// Whose numbers a reading uses. Colour 4 is red in one and orange in the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IdSpace {
    #[default]
    Rebrickable,
    BrickLink,
}

/// What passed the camera.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thing {
    #[default]
    Piece,
    /// A whole minifigure. Its number stands in place of a part's.
    Figure,
    /// A set, a sticker, or anything else that is not one part.
    Other,
    /// Pieces that touch.
    Several,
}

/// Candidate parts and colours with their probabilities. What a list leaves short of 1 means "none of these",
/// and an empty list means that the piece was not read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub ids: IdSpace,
    pub parts: Vec<(String, f32)>,
    pub colors: Vec<(i32, f32)>,
    /// The colours by name, for when their numbers are missing or unknown.
    pub color_names: Vec<(String, f32)>,
    /// In sRGB, for when the classifier names no colour.
    pub measured_color: Option<[u8; 3]>,
    pub thing: Thing,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadReading {
    #[error("a piece may list at most {MAX_GUESSES} parts and {MAX_GUESSES} colours")]
    TooManyGuesses,
    #[error("a part number or a colour's name may be at most {MAX_PART_NUMBER_BYTES} bytes long")]
    LongPartNumber,
    #[error("a probability must lie between 0 and 1, which {0} does not")]
    Probability(f32),
}

impl Reading {
    pub fn check(&self) -> Result<(), BadReading> {
        if self.parts.len().max(self.colors.len()).max(self.color_names.len()) > MAX_GUESSES {
            return Err(BadReading::TooManyGuesses);
        }
        if self.parts.iter().chain(&self.color_names).any(|(number, _)| number.len() > MAX_PART_NUMBER_BYTES) {
            return Err(BadReading::LongPartNumber);
        }
        let mut probabilities = self
            .parts
            .iter()
            .chain(&self.color_names)
            .map(|guess| guess.1)
            .chain(self.colors.iter().map(|guess| guess.1));
        probabilities.find(|p| !(0.0..=1.0).contains(p)).map_or(Ok(()), |p| Err(BadReading::Probability(p)))
    }

    pub fn top_part(&self) -> Option<&str> {
        likeliest(&self.parts).map(String::as_str)
    }

    pub fn top_color_name(&self) -> Option<&str> {
        likeliest(&self.color_names).map(String::as_str)
    }

    pub fn top_color(&self) -> Option<i32> {
        likeliest(&self.colors).copied()
    }
}

fn likeliest<T>(guesses: &[(T, f32)]) -> Option<&T> {
    guesses.iter().min_by(|a, b| b.1.total_cmp(&a.1)).map(|guess| &guess.0)
}
