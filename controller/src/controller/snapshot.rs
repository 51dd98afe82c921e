//! The tub at one moment, for the page.

use std::{collections::BTreeMap, time::Duration};

use setsort_proto::{Layout, PieceReason, Place, TubStatus};

use super::Controller;

const LAST_PIECES: usize = 12;

#[derive(Debug, Default)]
pub struct Snapshot {
    pub status: TubStatus,
    pub layout: Option<Layout>,
    /// The latest first.
    pub pieces: Vec<PieceReason>,
    /// For each of the likely sets: pieces of the first pass, each with the set's probability by then.
    pub trends: Vec<Vec<(u32, f32)>>,
    pub bags: Vec<Place>,
    /// Those that have been set for this tub.
    pub prices: BTreeMap<String, f32>,
}

impl Controller {
    /// `None` while it would show orders or an act that the disk does not have, just as a reply is held back.
    pub fn snapshot(&self, now: Duration) -> Option<Snapshot> {
        if !self.disk.has_all_that_binds() {
            return None;
        }
        let mut snapshot = Snapshot { status: self.status(now), layout: self.layout.clone(), ..Snapshot::default() };
        if let Some(workflow) = &self.workflow {
            snapshot.pieces = workflow.last_pieces(LAST_PIECES).into_iter().rev().collect();
            snapshot.trends = snapshot.status.likely_sets.iter().map(|set| workflow.tub().trend(set)).collect();
            snapshot.bags = workflow.ledger().bags.keys().cloned().collect();
            snapshot.prices = workflow.ledger().prices.clone();
        }
        Some(snapshot)
    }
}
