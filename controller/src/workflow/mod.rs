//! One tub's way through its passes, with the engine and the ledger kept in step.

mod acts;
mod corrections;
mod goods;
mod orders;
mod resume;
mod searches;
mod status;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use setsort_engine::{BadTub, Job, Knowledge, Lessons, Roles, Ticket, Tub, Unknown};
use setsort_proto::{Bucket, Classified, Landed, Landing, Layout, Phase, PieceId, Place, Reading};

use self::searches::Searches;
use crate::ledger::{Fact, Ledger, Stage, Start, Stop};

/// Of the pieces that fell before their readings came, the engine waits for at most this many.
const MOST_AWAITING_READING: usize = 200;

#[derive(Debug)]
pub struct Workflow {
    knowledge: Arc<Knowledge>,
    ledger: Ledger,
    tub: Tub,
    /// The engine as it was before it planned the orders that end a pass, in case they are taken back.
    before_orders: Option<Box<Tub>>,
    /// The pieces in the order that the engine took them, and the place of each in that order.
    fed: Vec<PieceId>,
    numbers: HashMap<PieceId, usize>,
    /// Of those on their way.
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
        let (tub, fed) = resume::engine(knowledge, &ledger)?;
        let (numbers, tickets, awaiting_reading, unwritten, searches) = Default::default();
        let mut workflow = Self {
            knowledge: knowledge.clone(),
            ledger,
            tub,
            before_orders: None,
            fed,
            numbers,
            tickets,
            awaiting_reading,
            unwritten,
            searches,
        };
        workflow.number_pieces();
        if workflow.ledger.is_in_pass() {
            workflow.record_roles();
            workflow.stop_if_due();
        }
        Ok(workflow)
    }

    fn number_pieces(&mut self) {
        self.numbers = self.fed.iter().copied().zip(0..).collect();
        let on_their_way =
            self.ledger.routes.keys().filter_map(|piece| Some((*piece, Ticket(*self.numbers.get(piece)?))));
        self.tickets = on_their_way.collect();
    }

    fn note_fed(&mut self, piece: PieceId, ticket: Ticket) {
        self.fed.push(piece);
        self.numbers.insert(piece, ticket.0);
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn tub(&self) -> &Tub {
        &self.tub
    }

    /// For what holds whether or not the orders are taken back.
    fn tell_engines(&mut self, tell: impl Fn(&mut Tub)) {
        tell(&mut self.tub);
        if let Some(earlier) = &mut self.before_orders {
            tell(earlier);
        }
    }

    pub fn lessons(&self) -> Lessons {
        let mut lessons = self.ledger.start.lessons.clone();
        if !self.ledger.is_cancelled {
            self.tub.teach(&mut lessons);
        }
        lessons
    }

    /// For the next tub.
    pub fn disabled_buckets(&self) -> Vec<Bucket> {
        self.ledger.roles.iter().filter(|(_, role)| role.job == Job::Disabled).map(|(&bucket, _)| bucket).collect()
    }

    pub fn record(&mut self, fact: Fact) {
        self.unwritten.push(fact.clone());
        self.ledger.add(fact);
    }

    pub fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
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
            self.note_fed(classified.seen.piece, decision.ticket);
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
        let ends_by_hand = self.ledger.is_fed_again || self.ledger.is_reopened;
        if self.ledger.stage == Stage::Sorting && self.tub.pass_is_spent() && !ends_by_hand {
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
        for piece in Vec::from_iter(self.awaiting_reading.drain(overdue)) {
            if !self.ledger.is_unseen(piece) {
                self.tell_engine(piece);
            }
        }
    }

    /// Of a piece that has landed.
    fn tell_engine(&mut self, piece: PieceId) {
        let ticket = self.tickets.remove(&piece).unwrap_or_else(|| {
            let ticket = self
                .tub
                .route(self.ledger.classified(piece).map_or(&Reading::default(), |known| &known.reading))
                .ticket;
            self.note_fed(piece, ticket);
            ticket
        });
        self.tub.landed(ticket, self.ledger.bucket_of(piece));
        self.stop_if_due();
    }

    fn rebuild_engine(&mut self) -> Result<(), String> {
        (self.tub, self.fed) = resume::engine(&self.knowledge, &self.ledger).map_err(|error| error.to_string())?;
        self.number_pieces();
        self.awaiting_reading.clear();
        self.before_orders = None;
        self.record_roles();
        self.stop_if_due();
        Ok(())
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
        self.tell_engines(|tub| tub.set_travel(layout.travel.clone()));
        if is_recalibration { Ok(()) } else { self.rebuild_engine() }
    }
}
