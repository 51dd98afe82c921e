//! What the operator can do to a tub under way. Each act that fails says why, and has changed nothing.

use setsort_engine::{Job, Role, Tub, sweeps};
use setsort_proto::{Bucket, Chore, Layout, Orders, TubEdit, Verdict};

use super::{Workflow, resume};
use crate::ledger::{self, Closing, Fact, Stage};

const MOST_PRICE: f32 = 1e9;
const MOST_VERDICTS: usize = 200;

impl Workflow {
    /// A finished tub's line in the history follows.
    pub fn edit(&mut self, edit: &TubEdit) -> Result<(), String> {
        Tub::check(&ledger::edited(&self.ledger.tub, edit)).map_err(|error| error.to_string())?;
        if edit.pieces.is_some() && (self.ledger.pass() > 1 || self.ledger.stage == Stage::Finished) {
            return Err("the first pass has counted the pieces, so a weight would change nothing".to_owned());
        }
        self.record(Fact::Edited(edit.clone()));
        if let Some(pieces) = edit.pieces {
            self.tell_engines(|tub| tub.guess_size(pieces));
        }
        if let Some(mut summary) = self.ledger.summary.clone() {
            (summary.name, summary.cost) = (self.ledger.tub.name.clone(), self.ledger.tub.cost);
            self.record(Fact::Closed(Box::new(Closing::Summary(summary))));
        }
        Ok(())
    }

    /// The history lists it only if sets have been packed from it.
    pub fn cancel(&mut self) -> Result<(), String> {
        if self.ledger.pause().is_some_and(|pause| !pause.orders.pack.is_empty()) {
            return Err(
                "the sets in these orders would be forgotten; confirm the orders, or reopen the pass, first".to_owned()
            );
        }
        self.record(Fact::Cancelled);
        self.before_orders = None;
        if !self.ledger.packs.is_empty() {
            self.close(self.stock());
        }
        Ok(())
    }

    pub fn swept(&mut self, found: u32) -> Result<(), String> {
        let counts = Vec::from_iter(self.ledger.tallies.sweeps.iter().chain([&found]).map(|&count| u64::from(count)));
        sweeps::check(&counts).map_err(|error| error.to_string())?;
        self.record(Fact::Swept(found));
        Ok(())
    }

    /// The operator's own price, which orders that end a pass must follow.
    pub fn set_prices(&mut self, prices: &[(String, f32)]) -> Result<(), String> {
        let mut as_sought = Vec::new();
        for (number, price) in prices {
            // Sets with the same pieces are sorted under one number, whose price is the one that counts.
            let set = self.knowledge.sought_set(number).map_err(|error| error.to_string())?;
            let number = &self.knowledge.catalog.set(set).number;
            as_sought.push((number.clone(), *price));
            let is_collected = self.ledger.roles.values().flat_map(|role| &role.aims).any(|aim| aim.set == *number);
            let is_ordered = self.packs()[self.ledger.packs.len()..].iter().any(|pack| pack.set.set == *number);
            if self.ledger.packs.iter().any(|pack| pack.set.set == *number) && !is_collected && !is_ordered {
                return Err(format!("{number} has been packed already, so a price would change nothing"));
            }
        }
        self.reprice(&as_sought)?;
        self.plan_again()
    }

    pub fn reprice(&mut self, prices: &[(String, f32)]) -> Result<(), String> {
        let identify = |(number, price): &(String, f32)| match self.knowledge.catalog.find_set(number) {
            Some(set) if (0.0..=MOST_PRICE).contains(price) => Ok((set, *price)),
            Some(_) => Err(format!("a price must lie between 0 and {MOST_PRICE}")),
            None => Err(format!("the catalogue has no set {number:?}")),
        };
        let by_set = prices.iter().map(identify).collect::<Result<Vec<_>, _>>()?;
        self.tell_engines(|tub| tub.reprice(&by_set));
        self.record(Fact::Priced(prices.to_vec()));
        if self.ledger.is_in_pass() {
            self.record_roles();
        }
        Ok(())
    }

    pub fn judge(&mut self, number: &str, verdict: Verdict) -> Result<(), String> {
        let set = self.knowledge.sought_set(number).map_err(|error| error.to_string())?;
        if verdict != Verdict::Auto && self.tub.verdicts().len() >= MOST_VERDICTS {
            return Err(format!("at most {MOST_VERDICTS} sets may be pinned or banned"));
        }
        self.tub.judge(set, verdict);
        self.record(Fact::Judged(self.knowledge.catalog.set(set).number.clone(), verdict));
        self.record_roles();
        Ok(())
    }

    /// Disables or enables a bucket for the next tub.
    pub fn tend_between_tubs(&mut self, layout: &Layout, bucket: Bucket, chore: Chore) -> Result<(), String> {
        let next = resume::empty_rig(&self.knowledge, layout, &self.disabled_buckets()).map_err(|e| e.to_string())?;
        next.check_chore(bucket, chore).map_err(|why| format!("{bucket}: {why}"))?;
        let role = (chore == Chore::Disable).then_some(Role { job: Job::Disabled, aims: Vec::new(), rule: None });
        self.record(Fact::Roles(vec![(bucket, role)]));
        self.record(Fact::Tended(bucket, chore));
        Ok(())
    }

    /// Any but enabling stops the feeder, so that nothing falls while the bucket is away.
    pub fn tend(&mut self, bucket: Bucket, chore: Chore) -> Result<(), String> {
        self.tub.check_chore(bucket, chore).map_err(|why| format!("{bucket}: {why}"))?;
        if chore == Chore::Enable {
            self.tub.do_chore(bucket, chore, &mut Orders::default());
            self.record_roles();
        }
        self.record(Fact::Tended(bucket, chore));
        Ok(())
    }
}
