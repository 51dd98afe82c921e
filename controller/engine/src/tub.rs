//! One tub, from its first piece to its last orders.

use std::{collections::BTreeMap, sync::Arc};

use setsort_catalog::{Element, SetId};
use setsort_proto::{
    Bucket, Chore, Layout, LikelySet, NewTub, Orders, Pack, PieceReason, Place, Purpose, Reading, SetEvidence, Travel,
    Verdict,
};

use crate::{
    BadHint, Habits, Knowledge, Lessons, Role, Roles, Unknown,
    belief::Belief,
    hints::Leads,
    look::Look,
    sorting::{Hopper, Leftovers, Sighting, Sorter},
};

/// The largest guess at a tub's size: some 15 tonnes.
pub const MAX_PIECES: u32 = 10_000_000;
const MOST_IN_NAME: usize = 100;
const DEFAULT_MAX_PASSES: u32 = 30;
/// The probability from which a set counts as one that the tub held.
const FOUND_FROM: f32 = 0.7;
const MOST_KINDS_UNUSABLE: usize = 2000;
const SETTLING_ROUNDS: usize = 12;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTub {
    #[error(transparent)]
    Layout(#[from] setsort_proto::BadLayout),
    #[error(transparent)]
    Hint(#[from] BadHint),
    #[error(transparent)]
    Rule(#[from] crate::BadRule),
    #[error("a tub's name may have at most {MOST_IN_NAME} characters, on one line")]
    Name,
    #[error("a tub's cost must be an amount of zero or more")]
    Cost,
    #[error("a tub may hold at most {MAX_PIECES} pieces")]
    Pieces,
    #[error("a tub needs at least one pass")]
    Passes,
}

/// Names a decision, by its position among the tub's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub bucket: Bucket,
    pub ticket: Ticket,
    /// Set if the reading meant nothing to the catalogue.
    pub unknown: Option<Unknown>,
}

#[derive(Clone, Debug)]
pub(crate) enum Stage {
    FirstPass,
    LaterPass { hopper: Hopper, is_spent: bool },
    Finished,
}

#[derive(Clone, Debug)]
pub struct Tub {
    knowledge: Arc<Knowledge>,
    habits: Habits,
    pub(crate) belief: Belief,
    pub(crate) sorter: Sorter,
    pub(crate) stage: Stage,
    /// One for each pass that has ended.
    pub(crate) leftovers: Vec<Leftovers>,
    unusable: BTreeMap<Unknown, u32>,
}

impl Tub {
    pub fn new(knowledge: Arc<Knowledge>, layout: Layout, tub: &NewTub) -> Result<Self, BadTub> {
        layout.check()?;
        knowledge.check_rules(&layout)?;
        Self::after(&Lessons::default(), knowledge, layout, tub)
    }

    /// With what earlier tubs have taught.
    pub fn after(lessons: &Lessons, knowledge: Arc<Knowledge>, layout: Layout, tub: &NewTub) -> Result<Self, BadTub> {
        layout.check()?;
        Self::check(tub)?;
        let leads = Leads::new(&knowledge, &tub.hints, lessons.boosts(&knowledge))?;
        let mut belief = Belief::new(knowledge.clone(), tub.pieces, leads);
        let mut sorter = Sorter::new(knowledge.clone(), layout, tub.max_passes.unwrap_or(DEFAULT_MAX_PASSES) as usize);
        sorter.follow(&mut belief);
        Ok(Self {
            habits: lessons
                .camera
                .as_ref()
                .map_or_else(Habits::default, |camera| Habits::from_lessons(&knowledge.catalog, camera)),
            knowledge,
            belief,
            sorter,
            stage: Stage::FirstPass,
            leftovers: Vec::new(),
            unusable: BTreeMap::new(),
        })
    }

    /// All but its hints, which take a catalogue.
    pub fn check(tub: &NewTub) -> Result<(), BadTub> {
        if tub.pieces > Some(MAX_PIECES) {
            Err(BadTub::Pieces)
        } else if tub.max_passes == Some(0) {
            Err(BadTub::Passes)
        } else if tub.name.chars().count() > MOST_IN_NAME || tub.name.contains(char::is_control) {
            Err(BadTub::Name)
        } else if tub.cost.is_some_and(|cost| !(0.0..f32::INFINITY).contains(&cost)) {
            Err(BadTub::Cost)
        } else {
            Ok(())
        }
    }

    /// Replaces the guess at how many pieces it holds.
    pub fn guess_size(&mut self, pieces: u32) {
        self.refine();
        if matches!(self.stage, Stage::FirstPass) {
            self.belief.guess_size(pieces);
        }
    }

    /// Carries over what was learnt of the camera during the tub before.
    pub fn inherit(&mut self, earlier: Self) {
        self.habits = earlier.habits;
        self.habits.fade();
    }

    /// Adds what this tub has taught to the lessons that it started with.
    pub fn teach(&self, lessons: &mut Lessons) {
        lessons.camera = Some(self.habits.to_lessons(&self.knowledge.catalog));
        let sure = self.likely_sets(usize::MAX).into_iter().filter(|set| set.probability >= FOUND_FROM);
        lessons.add_found(sure.map(|set| set.set));
    }

    /// The chute has been calibrated anew.
    pub fn set_travel(&mut self, travel: Option<Travel>) {
        self.sorter.travel = travel;
    }

    /// From now on these sets are taken to sell for so much.
    pub fn reprice(&mut self, prices: &[(SetId, f32)]) {
        self.refine();
        self.sorter.reprice(prices);
        if matches!(self.stage, Stage::FirstPass) {
            self.sorter.review_targets(&self.belief);
        }
    }

    pub fn judge(&mut self, set: SetId, verdict: Verdict) {
        self.refine();
        let is_lifted = verdict == Verdict::Auto && self.sorter.verdicts().any(|given| given == (set, Verdict::Ban));
        if is_lifted && !matches!(self.stage, Stage::FirstPass) {
            // No belief would make it a target again.
            self.judge(set, Verdict::Pin);
        }
        self.sorter.judge(set, verdict);
        self.sorter.obey();
        if matches!(self.stage, Stage::FirstPass) {
            self.sorter.review_targets(&self.belief);
        }
    }

    pub fn verdicts(&self) -> Vec<(String, Verdict)> {
        self.sorter.verdicts().map(|(set, verdict)| (self.knowledge.catalog.set(set).number.clone(), verdict)).collect()
    }

    /// Says what a piece really is.
    pub fn correct(&mut self, ticket: Ticket, element: Element) {
        self.refine();
        self.identify(ticket, element);
        self.sorter.file_all_wants();
    }

    pub(crate) fn identify(&mut self, Ticket(piece): Ticket, element: Element) {
        let counts_as = self.sorter.correct(piece, element);
        if matches!(self.stage, Stage::FirstPass) {
            self.belief.correct(piece, counts_as);
        }
    }

    /// A pack of these pieces, counted again. `None` if the catalogue no longer has its set.
    pub fn recount(&self, pack: &Pack, pieces: &[Ticket]) -> Option<Pack> {
        let catalog = &self.knowledge.catalog;
        let first = catalog.find_set(&pack.set.set)?;
        let set = catalog.versions(first).find(|&set| catalog.set(set).title() == pack.set.name).unwrap_or(first);
        Some(self.sorter.recount(pack, set, pieces))
    }

    /// The element that a piece more likely is than not, in the mould that was read.
    pub fn element_of(&self, Ticket(piece): Ticket) -> Option<Element> {
        let likeliest = match self.stage {
            Stage::FirstPass => {
                self.belief.candidates(piece).map(|(element, p, _)| (element, p)).max_by(|a, b| a.1.total_cmp(&b.1))
            }
            _ => self.sorter.likeliest(piece),
        };
        self.sorter
            .written_as(piece, likeliest)
            .filter(|(_, probability)| *probability > 0.5)
            .map(|(element, _)| element)
    }

    /// Says why it cannot be done.
    pub fn check_chore(&self, bucket: Bucket, chore: Chore) -> Result<(), &'static str> {
        self.sorter.check_chore(bucket, chore)
    }

    /// Adds what the operator has to do to `orders`, and takes that as done.
    pub fn do_chore(&mut self, bucket: Bucket, chore: Chore, orders: &mut Orders) {
        self.refine();
        self.sorter.do_chore(bucket, chore, orders);
    }

    /// From the sets that have been noticed and not yet packed.
    pub fn expected_gain(&self) -> f32 {
        self.sorter.expected_gain()
    }

    /// Pieces of the first pass, each with the set's probability by then.
    pub fn trend(&self, likely: &LikelySet) -> Vec<(u32, f32)> {
        self.knowledge
            .catalog
            .find_set(&likely.set)
            .map(|set| self.belief.trend(set, likely.probability))
            .unwrap_or_default()
    }

    pub fn price(&self, set: SetId) -> setsort_catalog::Price {
        self.sorter.knowledge.prices.of(set)
    }

    /// The readings of the first pass that meant nothing to the catalogue, commonest first.
    pub fn unusable(&self) -> Vec<(&Unknown, u32)> {
        let mut kinds: Vec<_> = self.unusable.iter().map(|(unknown, &pieces)| (unknown, pieces)).collect();
        kinds.sort_by_key(|&(_, pieces)| std::cmp::Reverse(pieces));
        kinds
    }

    pub fn roles(&self) -> Roles {
        self.sorter.roles()
    }

    pub fn role_of(&self, bucket: Bucket) -> Option<Role> {
        self.sorter.role_of(bucket)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished)
    }

    /// Chooses a bucket at once. Call [`refine`](Self::refine) once the answer is on its way.
    pub fn route(&mut self, reading: &Reading) -> Decision {
        self.refine();
        let (sighting, unknown) = self.observe(reading);
        let (piece, bucket) = self.sorter.route(&sighting);
        if let Stage::LaterPass { hopper, is_spent } = &mut self.stage {
            *is_spent = self.sorter.has_had_enough(hopper);
        }
        Decision { bucket, ticket: Ticket(piece), unknown }
    }

    pub(crate) fn observe(&mut self, reading: &Reading) -> (Sighting, Option<Unknown>) {
        let (mut look, mut unknown) = match Look::new(&self.knowledge.catalog, reading) {
            Ok(look) => (look, None),
            Err(unknown @ Unknown::BrickLinkPart(_)) => (self.look_at_unmapped(reading), Some(unknown)),
            Err(unknown) => (Look::unread(), Some(unknown)),
        };
        let number = unknown.as_ref().and_then(Unknown::number);
        let other_price = number.and_then(|number| self.knowledge.part_prices.of_uncatalogued(number));
        unknown.take_if(|_| other_price.is_some());
        if let Some(unknown) = unknown.as_ref().filter(|_| matches!(self.stage, Stage::FirstPass))
            && (self.unusable.len() < MOST_KINDS_UNUSABLE || self.unusable.contains_key(unknown))
        {
            *self.unusable.entry(unknown.clone()).or_default() += 1;
        }
        let sure = reading.parts.iter().map(|part| part.1).fold(0.0, f32::max);
        let mut as_read = look.as_read;
        as_read.is_second_half = as_read.half.is_some_and(|half| self.sorter.is_awaited(half));
        if as_read.is_second_half {
            look = Look::unread();
        }

        let candidates = match &mut self.stage {
            Stage::FirstPass => {
                self.habits.widen(&self.knowledge, &mut look, &mut self.belief, true);
                self.belief.observe(&look);
                self.sorter.candidates(&self.belief)
            }
            Stage::LaterPass { hopper, .. } => {
                self.habits.widen(&self.knowledge, &mut look, &mut hopper.expectation(&self.belief), false);
                hopper.observe(&self.belief, &look)
            }
            Stage::Finished => Vec::new(),
        };
        (Sighting { candidates, as_read, other_price: sure * other_price.unwrap_or(0.0) }, unknown)
    }

    fn look_at_unmapped(&self, reading: &Reading) -> Look {
        let (Knowledge { catalog, unmapped, .. }, belief) = (&*self.knowledge, &self.belief);
        match &self.stage {
            Stage::LaterPass { hopper, .. } => unmapped.look(catalog, reading, belief, &hopper.expectation(belief)),
            _ => unmapped.look(catalog, reading, belief, belief),
        }
    }

    /// Learns from the last piece, with a bounded amount of work. Whatever changes the tub does this first if the
    /// caller has not, so decisions do not depend on when it is called.
    pub fn refine(&mut self) {
        if matches!(self.stage, Stage::FirstPass) && self.belief.refine() {
            self.sorter.follow(&mut self.belief);
        }
    }

    /// Says where a piece of this pass landed, or that nobody knows. Until then it is taken to be where it was sent.
    pub fn landed(&mut self, ticket: Ticket, bucket: Option<Bucket>) {
        self.refine();
        self.sorter.landed(ticket.0, bucket.filter(|&bucket| self.sorter.has_bucket(bucket)));
    }

    /// A bucket is full and no other is free: call [`make_room`](Self::make_room) before the next piece.
    pub fn needs_room(&self) -> bool {
        self.sorter.needs_room()
    }

    /// The orders are taken as carried out by the time the next piece comes, and the pass goes on.
    pub fn make_room(&mut self) -> Orders {
        self.refine();
        self.sorter.make_room()
    }

    /// This later pass has found what it was for. It may be ended now, and the rest of the hopper is bulk.
    pub fn pass_is_spent(&self) -> bool {
        matches!(self.stage, Stage::LaterPass { is_spent: true, .. })
    }

    /// The orders are taken as carried out by the time the next piece comes.
    pub fn end_pass(&mut self) -> Orders {
        if !self.conclude_pass() {
            return Orders::default();
        }
        let (mut orders, hopper) = self.sorter.end_pass(&self.leftovers);
        orders.hopper_is_bulk = self.pass_is_spent();
        self.stage = hopper.map_or(Stage::Finished, |hopper| Stage::LaterPass { hopper, is_spent: false });
        orders
    }

    /// Ends the pass by having the safe bucket fed again, whether or not that pays. It must hold something.
    pub fn feed_again(&mut self) -> Orders {
        if !self.conclude_pass() {
            return Orders::default();
        }
        let (orders, hopper) = self.sorter.feed_again(&self.leftovers);
        self.stage = Stage::LaterPass { hopper, is_spent: false };
        orders
    }

    /// The orders that would finish the tub here. Only [`end_pass`](Self::end_pass) may follow.
    pub fn final_orders(&mut self) -> Orders {
        if !self.conclude_pass() {
            return Orders::default();
        }
        let mut sorter = self.sorter.clone();
        sorter.allow_no_more_passes();
        Orders { hopper_is_bulk: self.pass_is_spent(), ..sorter.end_pass(&self.leftovers).0 }
    }

    /// Takes stock of the pass, once. Returns whether there is one.
    fn conclude_pass(&mut self) -> bool {
        self.refine();
        let leftovers = match &self.stage {
            Stage::Finished => return false,
            _ if self.leftovers.len() > self.sorter.pass() => return true,
            Stage::FirstPass => {
                self.belief.close();
                self.sorter.conclude_first_pass(&mut self.belief);
                Leftovers::of_first_pass(&mut self.belief, &self.sorter.wanted_elements())
            }
            Stage::LaterPass { hopper, .. } => hopper.leftovers(&self.sorter.wanted_elements()),
        };
        self.leftovers.push(leftovers);
        true
    }

    /// A copy in which inference has run until little changes, to answer a question from.
    pub fn settled(&self) -> Self {
        let mut copy = self.clone();
        copy.refine();
        if matches!(copy.stage, Stage::FirstPass) && !copy.belief.is_settled() {
            copy.belief.settle(SETTLING_ROUNDS);
            copy.sorter.follow(&mut copy.belief);
        }
        copy
    }

    /// Likeliest first, each set once.
    pub fn likely_sets(&self, most: usize) -> Vec<LikelySet> {
        self.sets_from(0.0, most)
    }

    /// The same, but of those less likely than `least` only the hinted and the nearly complete.
    pub fn sets_from(&self, least: f32, most: usize) -> Vec<LikelySet> {
        self.belief.likely_sets(most, least)
    }

    /// The number of pieces that the tub is thought to hold.
    pub fn size(&self) -> u32 {
        self.belief.tub_size() as u32
    }

    /// What every bucket is for, and every box that holds something.
    pub fn purposes(&self) -> Vec<(Place, Purpose)> {
        self.sorter.purposes()
    }

    /// The numbers of the parts that the camera often misreads, each with that of the part it reads.
    pub fn habits(&self) -> Vec<(String, String)> {
        let number = |part| self.knowledge.catalog.part(part).number.clone();
        self.habits.learnt().into_iter().map(|(real, read)| (number(real), number(read))).collect()
    }

    pub fn explain_set(&self, number: &str) -> Result<SetEvidence, BadHint> {
        let set = self.knowledge.sought_set(number)?;
        Ok(self.belief.explain(set, self.sorter.sheet_so_far(set)))
    }

    /// The number of pieces routed in all passes.
    pub fn feeds(&self) -> usize {
        self.sorter.feeds()
    }

    /// Pieces are numbered from 0, through all passes.
    pub fn explain_piece(&self, piece: usize) -> Option<PieceReason> {
        self.sorter.explain(piece)
    }
}
