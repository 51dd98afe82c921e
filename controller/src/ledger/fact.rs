//! What the ledger stores. The JSON of these types is a stored format: a change needs a migration in `store`.

use serde::{Deserialize, Serialize};
use setsort_engine::{Lessons, Role};
use setsort_proto::{
    Bucket, Chore, Classified, CommandId, Landed, Layout, Lot, NewTub, Orders, PieceId, Place, Purpose, TubEdit,
    Verdict,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// With all that is needed of earlier tubs, so a tub's facts stand alone.
    TubStarted(Box<Start>),
    Read {
        classified: Classified,
        /// `None` if it had landed already.
        sent_to: Option<Bucket>,
    },
    Landed(Landed),
    /// The buckets whose roles have changed.
    Roles(Vec<(Bucket, Option<Role>)>),
    LayoutChanged(Box<Layout>),
    /// The feeder has been stopped, and the last pieces are landing.
    Stopped(Stop),
    Ordered(Box<Pause>),
    /// The operator would rather finish than make the pass that was ordered.
    FinishChosen,
    /// The last orders no longer stand: the operator would rather feed the hold again.
    Revoked,
    /// The last orders no longer stand. They are planned again for this stop, or else the pass goes on.
    Reopened(Option<Stop>),
    /// The same orders, with their packs counted again.
    Recounted(Box<Pause>),
    /// A sweep of the machine turned up so many pieces.
    Swept(u32),
    /// The operator has carried out the orders.
    Confirmed,
    /// So that a repeat of this command does nothing.
    Acted(CommandId),
    /// Sets, and what they sell for.
    Priced(Vec<(String, f32)>),
    Paused(bool),
    Judged(String, Verdict),
    Corrected(PieceId, Lot),
    /// A piece of the first pass is taken to be this corrected one of a later pass.
    Traced {
        first: PieceId,
        later: PieceId,
    },
    Edited(TubEdit),
    Cancelled,
    /// In a pass, any but enabling also stops the feeder, and is part of the next orders.
    Tended(Bucket, Chore),
    /// So many more milliseconds of machine time.
    Ran(u32),
    /// In words, for the history.
    Faulted(String),
    Closed(Box<super::Closing>),
    PowerFailed,
    /// The ledger was found without its journal, which may have held its last facts.
    JournalLost,
    /// Only in a backup: the rig may have gone on after this.
    BackedUp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub tub: NewTub,
    pub layout: Layout,
    pub lessons: Lessons,
    /// From the tub before. Their messages may still be repeated.
    pub last_pieces: Vec<PieceId>,
    pub last_commands: Vec<CommandId>,
    #[serde(default)]
    pub disabled: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    ForRoom,
    EndOfPass,
    EndOfTub,
    FeedAgain,
}

impl Stop {
    pub fn ends_pass(self) -> bool {
        self != Self::ForRoom
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub stop: Stop,
    pub orders: Orders,
    /// The orders to give instead if the operator would rather finish than make another pass.
    pub final_orders: Option<Orders>,
    /// The engine has moved on, but until the operator has acted the buckets are still what they were.
    pub purposes: Vec<(Place, Purpose)>,
    #[serde(default)]
    pub roles: Vec<(Bucket, Role)>,
    /// About how many pieces the pass had yet to feed.
    #[serde(default)]
    pub to_come: u32,
}

impl Fact {
    pub fn ran(time: std::time::Duration) -> Self {
        Self::Ran(time.as_millis() as u32)
    }

    /// What the operator saw before it is out of date.
    pub fn is_new_moment(&self) -> bool {
        let is_act = matches!(
            self,
            Self::Swept(_)
                | Self::Paused(_)
                | Self::Judged(..)
                | Self::Corrected(..)
                | Self::Tended(..)
                | Self::Cancelled
        );
        is_act
            || self.starts_the_feeder()
            || matches!(self, Self::Stopped(_) | Self::Ordered(_) | Self::FinishChosen | Self::Revoked)
    }

    /// The operator must not hear of it before it is on disk. Every act ends in [`Acted`](Self::Acted).
    pub fn binds_the_operator(&self) -> bool {
        matches!(self, Self::TubStarted(_) | Self::Ordered(_) | Self::Acted(_))
    }

    /// The feeder waits until it is on disk, or a restart would not know why pieces came.
    pub fn starts_the_feeder(&self) -> bool {
        matches!(self, Self::TubStarted(_) | Self::Confirmed | Self::Reopened(_) | Self::Paused(false))
    }

    pub fn takes_orders_back(&self) -> bool {
        matches!(self, Self::Revoked | Self::Reopened(_))
    }
}
