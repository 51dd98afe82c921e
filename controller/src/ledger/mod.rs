//! The facts of one tub: what was read, where it landed, and what the operator moved.
//!
//! What a place holds follows from these alone, never from what the engine decided.

mod backup;
mod fact;
mod history;
mod schema;
pub mod store;
mod tallies;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use backup::back_up;
pub use fact::{Fact, Pause, Start, Stop};
pub use history::{Closing, Entry, History, Stock, Summary};
pub use schema::check;
use setsort_engine::Roles;
use setsort_proto::{
    Bucket, Chore, Classified, HeldPiece, Landed, Landing, Layout, Leftover, Lot, NewTub, Orders, Pack, PieceId, Place,
    PlaceContents, Route, TubEdit,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Sorting,
    Stopping(Stop),
    AwaitingOperator(Box<Pause>),
    Finished,
}

#[derive(Debug)]
pub struct Ledger {
    pub start: Start,
    /// As it was started, with the operator's changes since.
    pub tub: NewTub,
    pub layout: Layout,
    pub stage: Stage,
    pub roles: Roles,
    pub packs: Vec<Pack>,
    /// As the last orders named them.
    pub leftovers: Vec<Leftover>,
    pub bags: BTreeMap<Place, Vec<PieceId>>,
    pub moment: u64,
    first_moment: u64,
    pub is_cancelled: bool,
    /// Its line in the history, once it has one.
    pub summary: Option<Summary>,
    pub prices: BTreeMap<String, f32>,
    pub is_paused: bool,
    /// What the feeder has been stopped for.
    pub chore: Option<(Bucket, Chore)>,
    pub corrections: HashMap<PieceId, Lot>,
    /// Each piece of the first pass that is taken to be a corrected one of a later pass, with that.
    pub later_trips: BTreeMap<PieceId, PieceId>,
    /// Those that have been poured back into the hopper.
    pub fed_again: Vec<PieceId>,
    /// How many pieces went into the hopper for this pass, unless it is the first.
    pub poured: Option<u32>,
    pub in_doubt: Vec<PieceId>,
    /// Those that may hold a piece that is listed nowhere.
    pub doubtful_places: BTreeSet<Place>,
    pub lost_power: bool,
    pub lost_journal: bool,
    pub tallies: tallies::Tallies,
    /// The operator asked for this pass, so only the operator ends it.
    pub is_fed_again: bool,
    /// The same goes for a pass whose end the operator has taken back.
    pub is_reopened: bool,
    /// Sent on their way and not landed.
    pub routes: BTreeMap<PieceId, Route>,
    /// The operator may have emptied these before the piece fell.
    doubtful_since_orders: BTreeSet<Place>,
    /// All since the start.
    facts: Vec<Fact>,
    pieces: HashMap<PieceId, Known>,
    places: BTreeMap<Place, Vec<PieceId>>,
    /// The pieces that landed, or were given up, in each pass that has ended.
    earlier_passes: Vec<u32>,
    this_pass: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Known {
    /// A position in the facts.
    read: Option<usize>,
    landing: Option<Landing>,
}

impl Ledger {
    pub fn new(start: Start) -> Self {
        // Each tub's moments start at a number of its own.
        let moment = start.last_commands.last().map_or(1, |id| id.sender.0 ^ (u64::from(id.serial) << 20)) % (1 << 52);
        Self {
            layout: start.layout.clone(),
            tub: start.tub.clone(),
            moment,
            first_moment: moment,
            is_cancelled: false,
            summary: None,
            prices: BTreeMap::new(),
            later_trips: BTreeMap::new(),
            fed_again: Vec::new(),
            lost_journal: false,
            is_reopened: false,
            start,
            stage: Stage::Sorting,
            roles: Roles::new(),
            packs: Vec::new(),
            leftovers: Vec::new(),
            bags: BTreeMap::new(),
            is_paused: false,
            chore: None,
            corrections: HashMap::new(),
            poured: None,
            in_doubt: Vec::new(),
            doubtful_places: BTreeSet::new(),
            lost_power: false,
            tallies: Default::default(),
            is_fed_again: false,
            routes: BTreeMap::new(),
            doubtful_since_orders: BTreeSet::new(),
            facts: Vec::new(),
            pieces: HashMap::new(),
            places: BTreeMap::new(),
            earlier_passes: Vec::new(),
            this_pass: 0,
        }
    }

    /// Of the last tub among these facts.
    pub fn of(facts: impl IntoIterator<Item = Fact>) -> Option<Self> {
        facts.into_iter().fold(None, |mut ledger, fact| {
            match (fact, &mut ledger) {
                (Fact::TubStarted(start), _) => ledger = Some(Self::new(*start)),
                (fact, Some(ledger)) => ledger.add(fact),
                (_, None) => {}
            }
            ledger
        })
    }

    pub fn add(&mut self, fact: Fact) {
        self.moment += u64::from(fact.is_new_moment());
        if fact.takes_orders_back() {
            self.doubtful_since_orders.clear();
        }
        match &fact {
            &Fact::Read { classified: Classified { seen, .. }, sent_to } => {
                self.this_pass += u32::from(self.is_unseen(seen.piece));
                self.pieces.entry(seen.piece).or_default().read = Some(self.facts.len());
                self.routes.extend(sent_to.map(|bucket| (seen.piece, Route { seen, bucket })));
            }
            Fact::Landed(landed) => self.land(*landed),
            Fact::Roles(changes) => apply(&mut self.roles, changes),
            Fact::LayoutChanged(layout) => self.layout = (**layout).clone(),
            Fact::Stopped(stop) => self.stage = Stage::Stopping(*stop),
            Fact::Ordered(pause) => {
                (self.stage, self.chore) = (Stage::AwaitingOperator(pause.clone()), None);
                self.is_paused &= !pause.stop.ends_pass();
            }
            Fact::Paused(is_paused) => self.is_paused = *is_paused,
            Fact::Corrected(piece, lot) => drop(self.corrections.insert(*piece, lot.clone())),
            &Fact::Traced { first, later } => drop(self.later_trips.insert(first, later)),
            Fact::Priced(prices) => self.prices.extend(prices.iter().cloned()),
            Fact::Edited(edit) => self.tub = edited(&self.tub, edit),
            Fact::Cancelled => {
                (self.stage, self.is_cancelled, self.is_paused, self.chore) = (Stage::Finished, true, false, None);
                self.routes.clear();
            }
            &Fact::Tended(bucket, chore) if chore != Chore::Enable && self.is_in_pass() => {
                (self.stage, self.chore) = (Stage::Stopping(Stop::ForRoom), Some((bucket, chore)))
            }
            Fact::Ran(millis) => self.tallies.running += std::time::Duration::from_millis((*millis).into()),
            Fact::Faulted(fault) => self.tallies.note_fault(fault),
            Fact::FinishChosen => {
                if let Stage::AwaitingOperator(pause) = &mut self.stage {
                    pause.orders = pause.final_orders.take().unwrap_or(pause.orders.clone());
                }
            }
            Fact::Revoked => self.stage = Stage::Stopping(Stop::FeedAgain),
            Fact::Reopened(stop) => {
                self.stage = stop.map_or(Stage::Sorting, Stage::Stopping);
                self.is_reopened |= stop.is_none();
                self.is_paused = false;
            }
            Fact::Recounted(pause) => self.stage = Stage::AwaitingOperator(pause.clone()),
            Fact::Swept(found) => self.tallies.sweeps.push(*found),
            Fact::Confirmed => {
                if let Stage::AwaitingOperator(pause) = std::mem::replace(&mut self.stage, Stage::Finished) {
                    self.carry_out(&pause.orders);
                    self.is_fed_again = pause.stop == Stop::FeedAgain || (self.is_fed_again && !pause.stop.ends_pass());
                    self.is_reopened &= !pause.stop.ends_pass();
                    self.doubtful_places.append(&mut self.doubtful_since_orders);
                    if pause.stop == Stop::ForRoom || !pause.orders.feed.is_empty() {
                        self.stage = Stage::Sorting;
                    }
                }
            }
            Fact::PowerFailed if self.is_in_pass() => {
                self.lost_power = true;
                let on_their_way = self.routes.values().map(|route| route.bucket);
                self.doubtful_places.extend(on_their_way.chain([self.layout.safe]).map(Place::Bucket));
            }
            Fact::Closed(closing) => {
                if let Closing::Summary(summary) = &**closing {
                    self.summary = Some(summary.clone());
                }
            }
            Fact::BackedUp => self.doubt_all_buckets(),
            Fact::JournalLost => {
                self.lost_journal = true;
                self.doubt_all_buckets();
            }
            Fact::TubStarted(_) | Fact::Acted(_) | Fact::Tended(..) | Fact::Judged(..) | Fact::PowerFailed => {}
        }
        self.facts.push(fact);
    }

    fn doubt_all_buckets(&mut self) {
        if self.stage != Stage::Finished {
            self.doubtful_places.extend((0..self.layout.buckets).map(|bucket| Place::Bucket(Bucket(bucket))));
        }
    }

    fn land(&mut self, Landed { piece, landing }: Landed) {
        let sent_to = self.routes.remove(&piece).map(|route| route.bucket);
        self.pieces.entry(piece).or_default().landing = Some(landing);
        self.this_pass += u32::from(!self.is_unseen(piece));
        match landing {
            Landing::Sensed(bucket) | Landing::Inferred(bucket) => {
                self.tallies.note_landing(&self.roles, bucket);
                self.tallies.misrouted += u32::from(sent_to.is_some_and(|sent_to| sent_to != bucket));
                self.places.entry(Place::Bucket(bucket)).or_default().push(piece)
            }
            Landing::InDoubt(near) => {
                self.in_doubt.push(piece);
                let places = near.into_iter().chain(sent_to).chain([self.layout.safe]).map(Place::Bucket);
                self.doubtful_since_orders
                    .extend(places.clone().filter(|_| matches!(self.stage, Stage::AwaitingOperator(_))));
                self.doubtful_places.extend(places);
            }
        }
    }

    fn carry_out(&mut self, orders: &Orders) {
        self.packs.extend(orders.pack.iter().cloned());
        self.leftovers.clone_from(&orders.leftovers);
        for Leftover { place, rule } in &orders.leftovers {
            self.bags.entry(Place::Bag(rule.clone())).or_default().extend(self.places.get(place).into_iter().flatten());
        }
        for place in orders.emptied() {
            self.empty(place);
        }
        for shelve in &orders.shelve {
            let ((pieces, is_doubtful), shelf) =
                (self.empty(&Place::Bucket(shelve.bucket)), Place::Shelf(shelve.label.clone()));
            self.doubtful_places.extend(is_doubtful.then(|| shelf.clone()));
            self.places.entry(shelf).or_default().extend(pieces);
        }
        if !orders.feed.is_empty() {
            let poured = Vec::from_iter(orders.feed.iter().flat_map(|place| self.empty(place).0));
            self.poured = Some(poured.len() as u32);
            self.fed_again.extend(poured);
            self.earlier_passes.push(std::mem::take(&mut self.this_pass));
            self.tallies.begin_later_pass(&self.roles);
        }
    }

    fn empty(&mut self, place: &Place) -> (Vec<PieceId>, bool) {
        (self.places.remove(place).unwrap_or_default(), self.doubtful_places.remove(place))
    }

    /// All but the start.
    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    pub fn classified(&self, piece: PieceId) -> Option<&Classified> {
        if let Fact::Read { classified, .. } = &self.facts[self.pieces.get(&piece)?.read?] {
            Some(classified)
        } else {
            None
        }
    }

    pub fn knows(&self, piece: PieceId) -> bool {
        self.pieces.contains_key(&piece) || self.start.last_pieces.contains(&piece)
    }

    pub fn landing(&self, piece: PieceId) -> Option<Landing> {
        self.pieces.get(&piece)?.landing
    }

    /// Where it fell, or is on its way to.
    pub fn bucket_of(&self, piece: PieceId) -> Option<Bucket> {
        let on_its_way =
            self.routes.get(&piece).map(|route| route.bucket).filter(|bucket| bucket.0 < self.layout.buckets);
        self.landing(piece).map_or(on_its_way, Landing::bucket)
    }

    pub fn has_had_moment(&self, moment: u64) -> bool {
        (self.first_moment..=self.moment).contains(&moment)
    }

    /// Of the pieces in doubt, how many the camera never reported.
    pub fn unseen(&self) -> u32 {
        self.in_doubt.iter().filter(|&&piece| self.is_unseen(piece)).count() as u32
    }

    /// It is in doubt and has no reading, so there may have been no such piece. It is not counted as fed.
    pub fn is_unseen(&self, piece: PieceId) -> bool {
        matches!(self.landing(piece), Some(Landing::InDoubt(_))) && self.classified(piece).is_none()
    }

    /// The orders that the operator has yet to confirm.
    pub fn pause(&self) -> Option<&Pause> {
        if let Stage::AwaitingOperator(pause) = &self.stage { Some(pause) } else { None }
    }

    pub fn is_in_pass(&self) -> bool {
        matches!(self.stage, Stage::Sorting | Stage::Stopping(_))
    }

    /// Counts from 1.
    pub fn pass(&self) -> u32 {
        self.earlier_passes.len() as u32 + 1
    }

    pub fn fed_in_first_pass(&self) -> u32 {
        self.earlier_passes.first().copied().unwrap_or(self.this_pass)
    }

    pub fn fed_this_pass(&self) -> u32 {
        self.this_pass
    }

    pub fn feeds(&self) -> u32 {
        self.earlier_passes.iter().sum::<u32>() + self.this_pass
    }

    pub fn filled_places(&self) -> impl Iterator<Item = &Place> {
        self.places.keys()
    }

    pub fn count(&self, place: &Place) -> u32 {
        self.pieces_in(place).len() as u32
    }

    pub fn pieces_in(&self, place: &Place) -> &[PieceId] {
        self.places.get(place).or(self.bags.get(place)).map_or(&[], Vec::as_slice)
    }

    pub fn place_of(&self, piece: PieceId) -> Option<&Place> {
        self.places.iter().find(|(_, pieces)| pieces.contains(&piece)).map(|(place, _)| place)
    }

    pub fn contents(&self) -> Vec<PlaceContents> {
        let held = |&piece: &PieceId| {
            let (classified, corrected) = (self.classified(piece), self.corrections.get(&piece));
            HeldPiece {
                piece,
                part: corrected
                    .map(|lot| &lot.part[..])
                    .or(classified.and_then(|known| known.reading.top_part()))
                    .map(str::to_owned),
                color: corrected.map(|lot| lot.color).or(classified.and_then(|known| known.reading.top_color())),
                tag: classified.and_then(|known| known.tag),
            }
        };
        let places = self.places.iter();
        places
            .map(|(place, pieces)| PlaceContents { place: place.clone(), pieces: pieces.iter().map(held).collect() })
            .collect()
    }
}

pub fn edited(tub: &NewTub, TubEdit { name, pieces, cost, clears_cost }: &TubEdit) -> NewTub {
    let name = name.clone().unwrap_or(tub.name.clone());
    NewTub { name, pieces: pieces.or(tub.pieces), cost: cost.or(tub.cost.filter(|_| !clears_cost)), ..tub.clone() }
}

pub fn apply(roles: &mut Roles, changes: &[(Bucket, Option<setsort_engine::Role>)]) {
    for (bucket, role) in changes {
        roles.remove(bucket);
        roles.extend(role.clone().map(|role| (*bucket, role)));
    }
}
