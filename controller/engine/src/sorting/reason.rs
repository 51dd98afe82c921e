//! Why a piece went where it did.

use setsort_catalog::SetId;
use setsort_proto::PieceReason;

use super::Sorter;

/// The amounts are what the piece was expected to add, over selling it as bulk.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reason {
    Needed { set: SetId, value: f32 },
    Waiting { set: SetId, value: f32 },
    SecondLook { value: f32 },
    Tray { value: f32 },
    Unread,
    Single { value: f32 },
    Leftover { rule: usize },
    Unwanted,
    OtherHalf,
    NoRoom,
    Recalled,
}

impl Sorter {
    pub fn explain(&self, piece: usize) -> Option<PieceReason> {
        let record = self.stock.pieces.get(piece)?;
        let title =
            |set| format!("{} {}", self.knowledge.catalog.set(set).number, self.knowledge.catalog.set(set).title());
        let reason = match record.reason {
            _ if record.is_corrected => "you corrected it after it was sent".to_owned(),
            Reason::Needed { set, value } => format!("{} needs it, and gains {value:.2} by it", title(set)),
            Reason::Waiting { set, value } => {
                format!("held for {}, which has no bucket yet; worth {value:.2} after feeding it again", title(set))
            }
            Reason::SecondLook { value } => {
                format!("held, since a set may turn out to need it; worth {value:.2} after feeding it again")
            }
            Reason::Tray { value } => format!("set aside with a few others, since it may be worth {value:.2} to a set"),
            Reason::Unread if record.as_read.outside_sets.is_some() => "no set has that part in that colour".to_owned(),
            Reason::Unread => "it could not be identified".to_owned(),
            Reason::Single { value } => format!("no likely set needs it, and it gains {value:.2} if sold by itself"),
            Reason::Leftover { rule } => {
                format!("no set wants it, so it is for \"{}\"", self.knowledge.sieves[rule].name)
            }
            Reason::Unwanted => "no set is likely enough to need it".to_owned(),
            Reason::OtherHalf => "it is half of an assembly, and follows the other half".to_owned(),
            Reason::NoRoom => "its bucket was full".to_owned(),
            Reason::Recalled => "the reason was lost when the controller restarted".to_owned(),
        };
        Some(PieceReason {
            piece: piece as u32,
            bucket: record.sent_to,
            taken_for: record.taken_for.map(|(element, _)| self.knowledge.name(element)),
            probability: record.taken_for.map_or(0.0, |(_, probability)| probability),
            reason,
        })
    }
}
