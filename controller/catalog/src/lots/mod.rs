//! Lists of parts, as Rebrickable, BrickLink, BrickStore, Stud.io, Pick a Brick and Brickset write them.

mod table;
mod xml;

use std::path::Path;

use serde::{Deserialize, Serialize};
use setsort_proto::IdSpace;

use crate::table::TableError;

/// Stands for the number of a colour that is only named, or not given at all.
pub const NO_COLOR_NUMBER: i32 = i32::MIN;
const MAX_QUANTITY: u32 = 10_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Part,
    Figure,
    Set,
    /// A book, a box, a sticker sheet and the like.
    Other,
}

/// So many of one thing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lot {
    pub kind: Kind,
    /// It is empty for a seller's custom lot, and where the file gives only an element code.
    pub number: String,
    pub color: i32,
    /// Where the file gives it, beside the number or in its place.
    #[serde(skip)]
    pub color_name: Option<String>,
    /// LEGO's code for the element, where the file gives it.
    #[serde(skip)]
    pub code: Option<u32>,
    pub quantity: u32,
    pub is_spare: bool,
    /// How many of them a wanted list has already.
    #[serde(skip)]
    pub filled: u32,
}

#[derive(Debug, Default, PartialEq)]
pub struct Lots {
    pub ids: IdSpace,
    pub lots: Vec<Lot>,
    /// The lots that were left out because their quantity is negative or missing.
    pub skipped: Vec<String>,
}

impl Kind {
    /// From BrickLink's letter or word for it, and the thing's name.
    pub(crate) fn of(code: &str, name: &str) -> Self {
        match &code.to_ascii_uppercase()[..] {
            _ if name.to_ascii_lowercase().starts_with("sticker sheet") => Self::Other,
            "P" | "PART" | "" => Self::Part,
            "M" | "MINIFIG" => Self::Figure,
            "S" | "SET" => Self::Set,
            _ => Self::Other,
        }
    }
}

impl Lot {
    /// What the file calls it.
    pub fn label(&self) -> String {
        match self.code {
            Some(code) if self.number.is_empty() => code.to_string(),
            _ => self.number.clone(),
        }
    }
}

impl Lots {
    /// A file that ends in `.xml` or `.bsx` is XML. Any other is a table, whose header says whose ids it has.
    pub fn read(path: &Path) -> Result<Self, TableError> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let is_xml = [".xml", ".bsx"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending));
        let lots = if is_xml { xml::read(path) } else { table::read(path) }?;
        if lots.lots.is_empty() {
            return Err(TableError::new(path, None, lots.note().unwrap_or("it lists nothing".to_owned())));
        }
        Ok(lots)
    }

    /// What the user should know about the lots that were left out.
    pub fn note(&self) -> Option<String> {
        let (example, lots) = (self.skipped.first()?, self.skipped.len());
        Some(format!("lots with a negative quantity or none are left out: {lots}, such as {example:?}"))
    }

    /// Adds a lot with the quantity that its file gives.
    fn add(&mut self, lot: Lot, quantity: Option<i64>) -> Result<(), String> {
        match quantity {
            Some(quantity) if quantity > i64::from(MAX_QUANTITY) => {
                return Err(format!("a quantity may be at most {MAX_QUANTITY}"));
            }
            Some(quantity @ 0..) => self.lots.push(Lot { quantity: quantity as u32, ..lot }),
            _ => self.skipped.push(lot.label()),
        }
        Ok(())
    }
}
