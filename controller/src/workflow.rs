//! One tub's way through its passes, with the engine and the ledger kept in step.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use setsort_engine::{BadTub, Job, Knowledge, Lessons, Roles, Ticket, Tub, Unknown, sweeps};
use setsort_proto::{
    Bucket, Classified, Landed, Landing, Layout, Orders, Phase, PieceId, Place, PlaceStatus, Purpose, Reading,
    TubStatus,
};

use crate::{
    ledger::{Fact, Ledger, Pause, Stage, Start, Stop},
    resume,
    searches::Searches,
};

const SETS_IN_STATUS: usize = 50;
const UNUSABLE_IN_STATUS: usize = 50;
const MOST_SETS_PRICED: usize = 500;
const MOST_PRICE: f32 = 1e9;
const LEAST_PROBABILITY_IN_STATUS: f32 = 0.2;
/// Of the pieces that fell before their readings came, the engine waits for at most this many.
const MOST_AWAITING_READING: usize = 200;

#[derive(Debug)]
pub struct Workflow {
    knowledge: Arc<Knowledge>,
    ledger: Ledger,
    tub: Tub,
    tickets: BTreeMap<PieceId, Ticket>,
    awaiting_reading: Vec<PieceId>,
    unwritten: Vec<Fact>,
    searches: Searches,
}

impl Workflow {
    pub fn start(knowledge: &Arc<Knowledge>, start: Start) -> Result<Self, BadTub> {
        // Resuming forgives a bad hint, which the operator should hear of now.
        Tub::new(knowledge.clone(), start.layout.clone(), &start.tub)?;
        let mut workflow = Self::resume(knowledge, Ledger::new(start.clone()))?;
        workflow.unwritten.insert(0, Fact::TubStarted(Box::new(start)));
        Ok(workflow)
    }

    pub fn resume(knowledge: &Arc<Knowledge>, ledger: Ledger) -> Result<Self, BadTub> {
        let (tub, tickets) = resume::engine(knowledge, &ledger)?;
        let (awaiting_reading, unwritten, searches) = Default::default();
        let mut workflow =
            Self { knowledge: knowledge.clone(), ledger, tub, tickets, awaiting_reading, unwritten, searches };
        if workflow.ledger.is_in_pass() {
            workflow.record_roles();
            workflow.stop_if_due();
        }
        Ok(workflow)
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn tub(&self) -> &Tub {
        &self.tub
    }

    pub fn lessons(&self) -> Lessons {
        let mut lessons = self.ledger.start.lessons.clone();
        self.tub.teach(&mut lessons);
        lessons
    }

    pub fn record(&mut self, fact: Fact) {
        self.unwritten.push(fact.clone());
        self.ledger.add(fact);
    }

    pub fn take_unwritten(&mut self) -> Vec<Fact> {
        std::mem::take(&mut self.unwritten)
    }

    fn record_roles(&mut self) {
        self.record_as_roles(self.tub.roles());
    }

    fn record_as_roles(&mut self, now: Roles) {
        let before = &self.ledger.roles;
        let lost = before.keys().filter(|bucket| !now.contains_key(bucket)).map(|&bucket| (bucket, None));
        let changed = now.iter().filter(|(bucket, role)| before.get(bucket) != Some(role));
        let changes: Vec<_> = lost.chain(changed.map(|(&bucket, role)| (bucket, Some(role.clone())))).collect();
        if !changes.is_empty() {
            self.record(Fact::Roles(changes));
        }
    }

    pub fn phase(&self) -> Phase {
        match &self.ledger.stage {
            Stage::Sorting => Phase::Sorting,
            Stage::Stopping(_) => Phase::Stopping,
            Stage::AwaitingOperator(pause) if pause.stop == Stop::ForRoom => Phase::MakingRoom,
            Stage::AwaitingOperator(_) => Phase::AwaitingOperator,
            Stage::Finished => Phase::Finished,
        }
    }

    /// Takes a piece that has not landed, once. Only in a pass does the engine choose; otherwise it goes to `safe`.
    pub fn route(&mut self, classified: Classified, safe: Bucket, fits_rig: bool) -> (Bucket, Option<Unknown>) {
        let (mut bucket, mut unknown) = (safe, None);
        if self.ledger.is_in_pass() {
            let decision = self.tub.route(&classified.reading);
            self.tickets.insert(classified.seen.piece, decision.ticket);
            if self.tub.role_of(decision.bucket).as_ref() != self.ledger.roles.get(&decision.bucket) {
                self.record_roles();
            }
            (bucket, unknown) = (if fits_rig { decision.bucket } else { safe }, decision.unknown);
        }
        self.record(Fact::Read { classified, sent_to: Some(bucket) });
        self.stop_if_due();
        (bucket, unknown)
    }

    /// Takes the reading of a piece that has landed, unless it is known or of another tub.
    pub fn read_late(&mut self, classified: Classified) {
        let piece = classified.seen.piece;
        if self.ledger.landing(piece).is_some() && self.ledger.classified(piece).is_none() {
            self.record(Fact::Read { classified, sent_to: None });
            if let Some(index) = self.awaiting_reading.iter().position(|&waiting| waiting == piece) {
                self.awaiting_reading.remove(index);
                self.tell_engine(piece);
            }
        }
    }

    pub fn refine(&mut self) {
        self.tub.refine();
    }

    fn stop_if_due(&mut self) {
        if self.ledger.stage == Stage::Sorting && self.tub.pass_is_spent() && !self.ledger.is_fed_again {
            self.record(Fact::Stopped(Stop::EndOfPass));
        } else if self.ledger.stage == Stage::Sorting && self.tub.needs_room() {
            self.record(Fact::Stopped(Stop::ForRoom));
        }
    }

    /// Call once for each piece. Returns the landing as the ledger took it.
    pub fn landed(&mut self, Landed { piece, landing }: Landed) -> Landing {
        let is_on_rig = landing.bucket().is_none_or(|bucket| bucket.0 < self.ledger.layout.buckets);
        let came_between_passes = self.ledger.routes.contains_key(&piece) && !self.tickets.contains_key(&piece);
        let landing = match landing.bucket() {
            // Its bucket may or may not have been emptied yet.
            Some(bucket) if !is_on_rig || came_between_passes || !self.ledger.is_in_pass() => {
                Landing::InDoubt(Some(bucket))
            }
            _ => landing,
        };
        self.record(Fact::Landed(Landed { piece, landing }));
        if self.tickets.contains_key(&piece) || (self.ledger.is_in_pass() && self.ledger.classified(piece).is_some()) {
            self.tell_engine(piece);
        } else if self.ledger.is_in_pass() {
            self.awaiting_reading.push(piece);
            self.give_up_on_readings(
                self.ledger.layout.capacity.map_or(MOST_AWAITING_READING, |room| room as usize / 20),
            );
        }
        landing
    }

    fn give_up_on_readings(&mut self, but_for: usize) {
        let overdue = ..self.awaiting_reading.len().saturating_sub(but_for.min(MOST_AWAITING_READING));
        Vec::from_iter(self.awaiting_reading.drain(overdue)).into_iter().for_each(|piece| self.tell_engine(piece));
    }

    /// Of a piece that has landed.
    fn tell_engine(&mut self, piece: PieceId) {
        let ticket = self.tickets.remove(&piece).unwrap_or_else(|| {
            self.tub.route(self.ledger.classified(piece).map_or(&Reading::default(), |known| &known.reading)).ticket
        });
        self.tub.landed(ticket, self.ledger.bucket_of(piece));
        self.stop_if_due();
    }

    /// The operator has ended the pass, or with `finish` the whole tub.
    pub fn end_pass(&mut self, finish: bool) {
        match self.ledger.stage {
            Stage::Sorting | Stage::Stopping(Stop::ForRoom | Stop::EndOfPass) => {
                self.record(Fact::Stopped(if finish { Stop::EndOfTub } else { Stop::EndOfPass }));
            }
            Stage::AwaitingOperator(_) if finish => self.record(Fact::FinishChosen),
            _ => {}
        }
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

    fn rebuild_engine(&mut self) -> Result<(), String> {
        (self.tub, self.tickets) = resume::engine(&self.knowledge, &self.ledger).map_err(|error| error.to_string())?;
        self.awaiting_reading.clear();
        self.record_roles();
        self.stop_if_due();
        Ok(())
    }

    /// Fails if it names a set that the catalogue lacks, or an amount that is no price.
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

    /// The sets that matter to this tub and have only an estimated price, those with a bucket first.
    pub fn unpriced_sets(&self) -> Vec<String> {
        let with_bucket = self.ledger.roles.values().flat_map(|role| &role.aims).map(|aim| aim.set.clone());
        let likely = self.tub.likely_sets(MOST_SETS_PRICED).into_iter();
        let likely = likely.filter(|set| set.probability >= LEAST_PROBABILITY_IN_STATUS).map(|set| set.set);
        let mut named = BTreeSet::new();
        let sets = with_bucket.chain(likely).filter_map(|number| self.knowledge.catalog.find_set(&number));
        sets.filter(|&set| named.insert(set) && self.tub.price(set).is_estimate)
            .map(|set| self.knowledge.catalog.set(set).number.clone())
            .collect()
    }

    /// Call once the last piece has landed after a stop.
    pub fn give_orders(&mut self) -> Option<Orders> {
        let Stage::Stopping(stop) = self.ledger.stage else { return None };
        self.give_up_on_readings(0);
        let (purposes, roles) = (self.tub.purposes(), Vec::from_iter(self.tub.roles()));
        let (final_orders, mut orders) = match stop {
            Stop::FeedAgain => (Some(self.tub.final_orders()), self.tub.feed_again()),
            Stop::ForRoom => (None, self.tub.make_room()),
            Stop::EndOfPass => (Some(self.tub.final_orders()), self.tub.end_pass()),
            Stop::EndOfTub => (None, self.tub.final_orders()),
        };
        orders.hopper_is_bulk &= !self.ledger.is_fed_again;
        self.record_roles();
        self.record(Fact::Ordered(Box::new(Pause { stop, orders: orders.clone(), final_orders, purposes, roles })));
        Some(orders)
    }

    /// Goes on with these buckets, or says why it cannot.
    pub fn adapt_to(&mut self, layout: &Layout) -> Result<(), String> {
        let old = &self.ledger.layout;
        if self.ledger.stage == Stage::Finished || old == layout {
            return Ok(());
        }
        let is_recalibration = (old.buckets, old.safe, old.capacity) == (layout.buckets, layout.safe, layout.capacity);
        let is_gone = |place: &&Place| matches!(place, Place::Bucket(bucket) if bucket.0 >= layout.buckets);
        if let Some(place) = self.ledger.filled_places().find(is_gone) {
            return Err(format!("it has {} buckets, and {place} holds pieces", layout.buckets));
        }
        let is_loose = self.ledger.roles.get(&layout.safe).is_none_or(|role| matches!(role.job, Job::Bulk | Job::Hold));
        if !is_loose && self.ledger.count(&Place::Bucket(layout.safe)) > 0 {
            return Err(format!("its safe {} holds sorted pieces", layout.safe));
        }
        self.record(Fact::LayoutChanged(Box::new(layout.clone())));
        self.tub.set_travel(layout.travel.clone());
        if is_recalibration { Ok(()) } else { self.rebuild_engine() }
    }

    pub fn status(&self) -> TubStatus {
        let (orders, purposes) = match &self.ledger.stage {
            Stage::AwaitingOperator(pause) => (Some(pause.orders.clone()), pause.purposes.clone()),
            Stage::Finished => {
                (None, self.ledger.filled_places().map(|place| (place.clone(), Purpose::Bulk)).collect())
            }
            _ => (None, self.tub.purposes()),
        };
        let describe = |(place, purpose)| PlaceStatus { pieces: self.ledger.count(&place), place, purpose };
        let mut likely_sets = self.tub.likely_sets(SETS_IN_STATUS);
        likely_sets.retain(|set| set.probability >= LEAST_PROBABILITY_IN_STATUS);
        let places = Vec::from_iter(purposes.into_iter().map(describe));
        TubStatus {
            searches: self.searches.of(&self.ledger, &self.knowledge.economics, &places, self.tub.size()),
            phase: self.phase(),
            pass: self.ledger.pass(),
            fed_this_pass: self.ledger.fed_this_pass(),
            feeds: self.ledger.feeds(),
            in_doubt: self.ledger.in_doubt,
            places,
            likely_sets,
            orders,
            packed: self.ledger.packed.clone(),
            tub_size: self.tub.size(),
            habits: self.tub.habits(),
            doubtful_places: self.ledger.doubtful_places.iter().cloned().collect(),
            lost_power: self.ledger.lost_power,
            unusable: self
                .tub
                .unusable()
                .into_iter()
                .take(UNUSABLE_IN_STATUS)
                .map(|(why, n)| (why.to_string(), n))
                .collect(),
        }
    }
}
