//! Takes a tub up again from the ledger's facts, after a restart or a change of catalogue, prices or buckets.
//!
//! The readings are learnt from again, but nothing is decided again: each piece is put where it is known to lie.

use setsort_catalog::{Element, SetId};
use setsort_proto::{Bucket, Orders, Reading, Verdict};

use crate::{
    Roles, Ticket, Tub,
    sorting::{Leftovers, Sorter},
    tub::Stage,
};

/// A first pass of more pieces than this is refined only after every few of them, so that a restart stays quick.
const MOST_REFINEMENTS: usize = 800;

#[derive(Debug)]
pub struct Recall {
    tub: Tub,
    refines_every: usize,
}

impl Recall {
    /// `tub` must be new. `first_pass` is about how many pieces will be recalled from that pass.
    pub fn new(tub: Tub, first_pass: usize) -> Self {
        Self { tub, refines_every: first_pass.div_ceil(MOST_REFINEMENTS).max(1) }
    }

    /// `roles` are those of that time.
    pub fn piece(&mut self, reading: &Reading, lies_in: Option<Bucket>, roles: &Roles) -> Ticket {
        let (sighting, _) = self.tub.observe(reading);
        let piece = self.tub.sorter.recall(&sighting, lies_in, roles);
        if matches!(self.tub.stage, Stage::FirstPass) && piece.is_multiple_of(self.refines_every) {
            self.tub.belief.refine();
        }
        Ticket(piece)
    }

    pub fn priced(&mut self, prices: &[(SetId, f32)]) {
        self.tub.sorter.reprice(prices);
    }

    pub fn judged(&mut self, set: SetId, verdict: Verdict) {
        self.tub.sorter.judge(set, verdict);
    }

    pub fn corrected(&mut self, ticket: Ticket, element: Element) {
        self.tub.identify(ticket, element);
    }

    pub fn made_room(&mut self, orders: &Orders) {
        self.tub.sorter.recall_moves(orders);
    }

    /// `roles` are those for the next pass.
    pub fn ended_pass(&mut self, orders: &Orders, roles: &Roles) {
        let Tub { belief, sorter, stage, leftovers, .. } = &mut self.tub;
        if matches!(stage, Stage::FirstPass) {
            belief.refine();
            belief.close();
            sorter.revise_identities(belief);
        }
        sorter.recall_moves(orders);
        let left = |sorter: &Sorter| match &*stage {
            Stage::LaterPass { hopper, .. } => hopper.leftovers(&sorter.wanted_elements()),
            _ => Leftovers::of_first_pass(belief, &sorter.wanted_elements()),
        };
        *stage = match &orders.feed[..] {
            [] => Stage::Finished,
            feed => Stage::LaterPass { hopper: sorter.recall_feed(feed, roles, left, leftovers), is_spent: false },
        };
    }

    pub fn finish(mut self, roles: &Roles) -> Tub {
        let Tub { belief, sorter, stage, .. } = &mut self.tub;
        match stage {
            Stage::FirstPass if roles.is_empty() => {}
            Stage::FirstPass => {
                belief.refine();
                sorter.resume_first_pass(belief, roles);
            }
            Stage::LaterPass { .. } => {
                sorter.adopt(roles);
                sorter.obey();
            }
            Stage::Finished => return self.tub,
        }
        sorter.credit_held_pieces();
        sorter.check_room();
        self.tub
    }
}
