//! One tub's way through its passes, with the engine and the ledger kept in step.

use std::sync::Arc;

use setsort_engine::{BadTub, Decision, Knowledge, Ticket, Tub};
use setsort_proto::{Landing, Layout, NewTub, Orders, Phase, PieceId, Place, PlaceStatus, Purpose, Reading, TubStatus};

use crate::ledger::Ledger;

const SETS_IN_STATUS: usize = 50;
const LEAST_PROBABILITY_IN_STATUS: f32 = 0.2;

#[derive(Debug)]
pub struct Workflow {
    pub layout: Layout,
    pub ledger: Ledger,
    tub: Tub,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    Sorting,
    EndingPass,
    /// The engine has moved on, but until the operator has acted the buckets are still what they were.
    AwaitingOperator {
        orders: Orders,
        purposes: Vec<(Place, Purpose)>,
    },
    Finished,
}

impl Workflow {
    pub fn start(knowledge: Arc<Knowledge>, layout: Layout, tub: &NewTub) -> Result<Self, BadTub> {
        Ok(Self { layout, ledger: Ledger::default(), tub: Tub::new(knowledge, layout, tub)?, stage: Stage::Sorting })
    }

    pub fn phase(&self) -> Phase {
        match self.stage {
            Stage::Sorting => Phase::Sorting,
            Stage::EndingPass => Phase::EndingPass,
            Stage::AwaitingOperator { .. } => Phase::AwaitingOperator,
            Stage::Finished => Phase::Finished,
        }
    }

    pub fn is_in_pass(&self) -> bool {
        matches!(self.stage, Stage::Sorting | Stage::EndingPass)
    }

    pub fn route(&mut self, reading: &Reading) -> Decision {
        self.tub.route(reading)
    }

    pub fn refine(&mut self) {
        self.tub.refine();
    }

    /// Returns the landing as the ledger took it.
    pub fn landed(&mut self, piece: PieceId, ticket: Option<Ticket>, landing: Landing) -> Landing {
        let landing = match self.stage {
            Stage::Sorting | Stage::EndingPass => {
                let on_rig = landing.bucket().is_some_and(|bucket| bucket.0 < self.layout.buckets);
                let landing = if on_rig { landing } else { Landing::InDoubt };
                // A piece that fell before it was classified counts as unread.
                let ticket = ticket.unwrap_or_else(|| self.tub.route(&Reading::default()).ticket);
                self.tub.landed(ticket, landing.bucket());
                landing
            }
            // Its bucket may or may not have been emptied yet.
            Stage::AwaitingOperator { .. } => Landing::InDoubt,
            Stage::Finished => return landing,
        };
        self.ledger.landed(piece, landing);
        landing
    }

    pub fn stop_feeding(&mut self, finish: bool) {
        self.stage = Stage::EndingPass;
        if finish {
            self.tub.allow_no_more_passes();
        }
    }

    pub fn end_pass(&mut self) {
        let purposes = self.tub.purposes();
        self.stage = Stage::AwaitingOperator { orders: self.tub.end_pass(), purposes };
    }

    pub fn confirm(&mut self) {
        if let Stage::AwaitingOperator { orders, .. } = &self.stage {
            self.ledger.carried_out(orders);
            self.stage = if self.tub.is_finished() { Stage::Finished } else { Stage::Sorting };
        }
    }

    pub fn status(&self) -> TubStatus {
        let (orders, purposes) = match &self.stage {
            Stage::AwaitingOperator { orders, purposes } => (Some(orders.clone()), purposes.clone()),
            _ => (None, self.tub.purposes()),
        };
        let describe = |(place, purpose)| {
            let pieces = self.ledger.count(&place);
            let is_left_over = self.phase() == Phase::Finished && pieces > 0;
            PlaceStatus { place, pieces, purpose: if is_left_over { Purpose::Bulk } else { purpose } }
        };
        let mut likely_sets = self.tub.likely_sets(SETS_IN_STATUS);
        likely_sets.retain(|set| set.probability >= LEAST_PROBABILITY_IN_STATUS);
        TubStatus {
            phase: self.phase(),
            pass: self.ledger.pass(),
            fed_this_pass: self.ledger.fed_this_pass(),
            feeds: self.ledger.feeds(),
            in_doubt: self.ledger.in_doubt(),
            places: purposes.into_iter().map(describe).collect(),
            likely_sets,
            orders,
            packed: self.ledger.packed().to_vec(),
        }
    }
}
