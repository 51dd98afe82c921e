//! Why a reading, or a lot in a list, means nothing to the catalogue.

use setsort_proto::IdSpace;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unknown {
    #[error("part {0:?} is not in the catalogue")]
    Part(String),
    #[error("colour {0} is not in the catalogue")]
    Color(i32),
    #[error("colour {0:?} is not in the catalogue")]
    ColorName(String),
    #[error("BrickLink's part {0:?} is not mapped to the catalogue")]
    BrickLinkPart(String),
    #[error("BrickLink's colour {0} is not mapped to the catalogue; import its colors.txt")]
    BrickLinkColor(i32),
    #[error("{0:?} is an assembly; take it apart")]
    Assembly(String),
    #[error("{0:?} is a whole minifigure; take it apart")]
    Figure(String),
    #[error("{0:?} is not a part")]
    Other(String),
    #[error("element code {0} is not in the catalogue")]
    Code(u32),
    #[error("it has no part number")]
    NoNumber,
    #[error("it has no colour")]
    NoColor,
    #[error("pieces touched each other")]
    Several,
}

impl Unknown {
    /// The camera was right, and it is not one part that a set could need.
    pub fn is_not_one_part(&self) -> bool {
        matches!(self, Self::Assembly(_) | Self::Figure(_) | Self::Other(_) | Self::Several)
    }

    /// The number under which the thing may have a price.
    pub(crate) fn number(&self) -> Option<&str> {
        match self {
            Self::Part(number)
            | Self::BrickLinkPart(number)
            | Self::Assembly(number)
            | Self::Figure(number)
            | Self::Other(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn of_part(ids: IdSpace, number: &str) -> Self {
        // Both sites end an assembly's number so, as in 3680c02.
        let is_assembly = matches!(number.as_bytes(), [_, .., b'c', b'0'..=b'9', b'0'..=b'9']);
        let kind = match ids {
            _ if is_assembly => Self::Assembly,
            _ if number.starts_with("fig-") => Self::Figure,
            IdSpace::Rebrickable => Self::Part,
            IdSpace::BrickLink => Self::BrickLinkPart,
        };
        kind(number.to_owned())
    }

    pub(crate) fn of_color(ids: IdSpace, number: i32) -> Self {
        if ids == IdSpace::BrickLink { Self::BrickLinkColor(number) } else { Self::Color(number) }
    }
}
