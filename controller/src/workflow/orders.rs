//! The end of a pass: giving orders, taking them back, and confirming them.

use setsort_proto::{Orders, Place};

use super::Workflow;
use crate::ledger::{Fact, Pause, Stage, Stop};

impl Workflow {
    /// Ends the pass, or with `finish` the whole tub.
    pub fn end_pass(&mut self, finish: bool) -> Result<(), String> {
        match self.ledger.stage {
            _ if self.ledger.chore.is_some() => return Err("a bucket has to be seen to first".to_owned()),
            Stage::Sorting | Stage::Stopping(Stop::ForRoom | Stop::EndOfPass) => {
                self.record(Fact::Stopped(if finish { Stop::EndOfTub } else { Stop::EndOfPass }));
            }
            Stage::AwaitingOperator(_) if finish => self.record(Fact::FinishChosen),
            _ => {}
        }
        Ok(())
    }

    /// Call once the last piece has landed after a stop.
    pub fn give_orders(&mut self) -> Option<Orders> {
        let Stage::Stopping(mut stop) = self.ledger.stage else { return None };
        self.give_up_on_readings(0);
        self.tub.refine();
        let (purposes, roles) = (self.tub.purposes(), Vec::from_iter(self.tub.roles()));
        let to_come = if self.tub.pass_is_spent() { 0 } else { self.to_come() };
        self.before_orders = stop.ends_pass().then(|| Box::new(self.tub.clone()));
        // The plan counts only on pieces that the camera has shown, and the operator is looking for those it missed.
        if stop == Stop::EndOfPass && self.ledger.is_fed_again && self.is_hold_worth_feeding(&purposes) {
            stop = Stop::FeedAgain;
        }
        let (mut final_orders, mut orders) = match stop {
            Stop::FeedAgain => (Some(self.tub.final_orders()), self.tub.feed_again()),
            Stop::ForRoom => (None, self.tub.make_room()),
            Stop::EndOfPass => (Some(self.tub.final_orders()), self.tub.end_pass()),
            Stop::EndOfTub => (None, self.tub.final_orders()),
        };
        orders.hopper_is_bulk &= !self.ledger.is_fed_again && !self.ledger.is_reopened;
        if let Some((bucket, chore)) = self.ledger.chore {
            self.tub.do_chore(bucket, chore, &mut orders);
        }
        for pack in final_orders.iter_mut().chain([&mut orders]).flat_map(|orders| &mut orders.pack) {
            pack.sheet.may_hold_unlisted = pack.from.iter().any(|place| self.ledger.doubtful_places.contains(place));
        }
        self.record_roles();
        let pause = Pause { stop, orders: orders.clone(), final_orders, purposes, roles, to_come };
        self.record(Fact::Ordered(Box::new(pause)));
        if stop == Stop::ForRoom && orders == Orders::default() {
            self.record(Fact::Confirmed);
        }
        Some(orders)
    }

    pub fn confirm(&mut self) {
        let is_last = self.ledger.pause().is_some_and(|pause| pause.stop.ends_pass() && pause.orders.feed.is_empty());
        // While the ledger still lists what the last orders take away.
        let stock = is_last.then(|| self.stock());
        self.record(Fact::Confirmed);
        self.before_orders = None;
        if let Some(stock) = stock {
            self.close(stock);
        }
    }

    /// Takes back the orders that ended the pass. Others follow, to feed the hold again.
    pub fn feed_again(&mut self) -> Result<(), String> {
        if self.ledger.count(&Place::Bucket(self.ledger.layout.safe)) == 0 {
            return Err("the hold is empty".to_owned());
        }
        self.take_orders_back(Fact::Revoked)
    }

    /// The pass goes on as if it had never been ended.
    pub fn reopen(&mut self) -> Result<(), String> {
        match self.ledger.stage {
            Stage::Stopping(stop) if stop.ends_pass() => {
                self.record(Fact::Reopened(None));
                self.stop_if_due();
                Ok(())
            }
            Stage::AwaitingOperator(ref pause) if pause.stop.ends_pass() => self.take_orders_back(Fact::Reopened(None)),
            _ => Err("the pass has not ended".to_owned()),
        }
    }

    /// New orders follow, if there were any that ended the pass.
    pub(super) fn plan_again(&mut self) -> Result<(), String> {
        let Some(pause) = self.ledger.pause().filter(|pause| pause.stop.ends_pass()) else { return Ok(()) };
        // With no final orders left to choose, the operator has chosen them.
        let stop = if pause.final_orders.is_some() { pause.stop } else { Stop::EndOfTub };
        self.take_orders_back(Fact::Reopened(Some(stop)))
    }

    fn take_orders_back(&mut self, fact: Fact) -> Result<(), String> {
        let Some(pause) = self.ledger.pause() else { return Ok(()) };
        self.record_as_roles(pause.roles.iter().cloned().collect());
        self.record(fact);
        // The earlier engine does not outlast a restart.
        let Some(earlier) = self.before_orders.take() else { return self.rebuild_engine() };
        self.tub = *earlier;
        self.record_roles();
        self.stop_if_due();
        Ok(())
    }
}
