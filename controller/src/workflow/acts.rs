//! What the operator can do to a tub under way. Each act that fails says why, and has changed nothing.

use setsort_catalog::{ColorId, ColorKey, PartId};
use setsort_engine::{Ticket, sweeps};
use setsort_proto::{Bucket, Chore, IdSpace, Lot, Orders, Place, Verdict};

use super::Workflow;
use crate::ledger::{Fact, Stage, Stop};

const MOST_PRICE: f32 = 1e9;
const MOST_VERDICTS: usize = 200;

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

    pub fn confirm(&mut self) {
        // While the ledger still lists what the last orders take away.
        let is_last = matches!(&self.ledger.stage, Stage::AwaitingOperator(pause) if pause.stop.ends_pass() && pause.orders.feed.is_empty());
        let stock = is_last.then(|| self.stock());
        self.record(Fact::Confirmed);
        stock.into_iter().for_each(|stock| self.close(stock));
    }

    pub fn swept(&mut self, found: u32) -> Result<(), String> {
        let counts = Vec::from_iter(self.ledger.tallies.sweeps.iter().chain([&found]).map(|&count| u64::from(count)));
        sweeps::check(&counts).map_err(|error| error.to_string())?;
        self.record(Fact::Swept(found));
        Ok(())
    }

    /// Takes back the orders that ended the pass. Others follow, to feed the hold again.
    pub fn feed_again(&mut self) -> Result<(), String> {
        let Stage::AwaitingOperator(pause) = &self.ledger.stage else { return Ok(()) };
        if self.ledger.count(&Place::Bucket(self.ledger.layout.safe)) == 0 {
            return Err("the hold is empty".to_owned());
        }
        self.record_as_roles(pause.roles.iter().cloned().collect());
        self.record(Fact::Revoked);
        self.rebuild_engine()
    }

    pub fn reprice(&mut self, prices: &[(String, f32)]) -> Result<(), String> {
        let identify = |(number, price): &(String, f32)| match self.knowledge.catalog.find_set(number) {
            Some(set) if (0.0..=MOST_PRICE).contains(price) => Ok((set, *price)),
            Some(_) => Err(format!("a price must lie between 0 and {MOST_PRICE}")),
            None => Err(format!("the catalogue has no set {number:?}")),
        };
        self.tub.reprice(&prices.iter().map(identify).collect::<Result<Vec<_>, _>>()?);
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

    /// The parts that the camera listed for a piece.
    pub fn guesses_at(&self, number: u32) -> Vec<PartId> {
        let (catalog, known) =
            (&self.knowledge.catalog, self.fed.get(number as usize).and_then(|&piece| self.ledger.classified(piece)));
        let Some(reading) = known.map(|known| &known.reading) else { return Vec::new() };
        let meaning = |(number, _): &(String, f32)| Some(catalog.parts_meant(reading.ids, number).first()?.0);
        reading.parts.iter().filter_map(meaning).collect()
    }

    pub fn correct(&mut self, number: u32, part: &str, color: &str) -> Result<(), String> {
        let catalog = &self.knowledge.catalog;
        let piece = *self.fed.get(number as usize).ok_or_else(|| format!("there has been no piece {number}"))?;
        if self.ledger.place_of(piece).is_none() {
            return Err(format!("piece {number} is not known to lie in any bucket or box"));
        }
        let named = || catalog.parts().iter().find(|known| known.name.eq_ignore_ascii_case(part.trim()));
        let part_number = named().filter(|_| catalog.find_mould(part).is_none()).map_or(part, |known| &known.number);
        let by_number = color.trim().parse().ok().map(ColorId).filter(|&id| catalog.color(id).is_some());
        let color =
            by_number.or(catalog.find_color(color)).ok_or_else(|| format!("the catalogue has no colour {color:?}"))?;
        let meant = catalog.elements_meant(IdSpace::Rebrickable, part_number, ColorKey::Rebrickable(color));
        let &(element, _) =
            meant.first().ok_or_else(|| format!("the catalogue has no part {part:?}; give Rebrickable's number"))?;
        self.tub.correct(Ticket(number as usize), element);
        self.record(Fact::Corrected(
            piece,
            Lot { part: catalog.part(element.part).number.clone(), color: color.0, quantity: 1 },
        ));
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
