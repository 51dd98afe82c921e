//! One tub, from its first piece to its last orders.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use setsort_catalog::SetId;
use setsort_proto::{Bucket, Layout, LikelySet, NewTub, Orders, Place, Purpose, Reading};

use crate::{
    Habits, Knowledge, Unknown,
    belief::Belief,
    habits::Expectation,
    look::Look,
    sorting::{Hopper, Leftovers, Sorter},
};

/// One for bulk, one to hold, one for a set.
pub const MIN_BUCKETS: u16 = 3;
pub const MAX_BUCKETS: u16 = 1000;
/// The largest guess at a tub's size: some 15 tonnes.
pub const MAX_PIECES: u32 = 10_000_000;
const DEFAULT_MAX_PASSES: u32 = 30;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTub {
    #[error("a rig needs {MIN_BUCKETS} to {MAX_BUCKETS} buckets, not {0}")]
    Buckets(u16),
    #[error("the safe {0} is not one of the rig's")]
    SafeBucket(Bucket),
    #[error("a tub may hold at most {MAX_PIECES} pieces")]
    Pieces,
    #[error("a tub needs at least one pass")]
    Passes,
}

/// Names a decision, in case the piece lands elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    piece: usize,
    bucket: Bucket,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub bucket: Bucket,
    pub ticket: Ticket,
    /// Set if the reading meant nothing to the catalogue. The piece then goes to the safe bucket.
    pub unknown: Option<Unknown>,
}

#[derive(Debug)]
enum Stage {
    FirstPass,
    LaterPass(Hopper),
    Finished,
}

#[derive(Debug)]
pub struct Tub {
    knowledge: Arc<Knowledge>,
    habits: Habits,
    belief: Belief,
    sorter: Sorter,
    stage: Stage,
    fed_first: usize,
    /// One for each pass that has ended.
    leftovers: Vec<Leftovers>,
}

impl Tub {
    pub fn new(knowledge: Arc<Knowledge>, layout: Layout, tub: &NewTub) -> Result<Self, BadTub> {
        if !(MIN_BUCKETS..=MAX_BUCKETS).contains(&layout.buckets) {
            return Err(BadTub::Buckets(layout.buckets));
        } else if layout.safe.0 >= layout.buckets {
            return Err(BadTub::SafeBucket(layout.safe));
        } else if tub.pieces > Some(MAX_PIECES) {
            return Err(BadTub::Pieces);
        } else if tub.max_passes == Some(0) {
            return Err(BadTub::Passes);
        }
        Ok(Self {
            belief: Belief::new(knowledge.clone(), tub.pieces),
            sorter: Sorter::new(knowledge.clone(), layout, tub.max_passes.unwrap_or(DEFAULT_MAX_PASSES) as usize),
            habits: Habits::default(),
            stage: Stage::FirstPass,
            fed_first: 0,
            leftovers: Vec::new(),
            knowledge,
        })
    }

    /// Carries over what was learnt of the camera during an earlier tub.
    pub fn inherit(&mut self, habits: Habits) {
        self.habits = habits;
        self.habits.fade();
    }

    pub fn into_habits(self) -> Habits {
        self.habits
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished)
    }

    /// Chooses a bucket at once. Call [`refine`](Self::refine) once the answer is on its way.
    pub fn route(&mut self, reading: &Reading) -> Decision {
        // If the caller has not, so that decisions do not depend on whether it did.
        self.refine();
        let (mut look, unknown) = match Look::new(&self.knowledge.catalog, reading) {
            Ok(look) => (look, None),
            Err(unknown) => (Look::unread(), Some(unknown)),
        };
        let candidates = match &mut self.stage {
            Stage::FirstPass => {
                self.habits.widen(&self.knowledge, &mut look, &mut self.belief, true);
                self.belief.observe(&look);
                self.fed_first += 1;
                self.sorter.candidates(&self.belief, self.fed_first - 1)
            }
            Stage::LaterPass(hopper) => {
                self.habits.widen(&self.knowledge, &mut look, &mut hopper.expectation(&self.belief), false);
                hopper.observe(&self.belief, &look)
            }
            Stage::Finished => Vec::new(),
        };
        let (piece, bucket) = self.sorter.route(&candidates);
        Decision { bucket, ticket: Ticket { piece, bucket }, unknown }
    }

    /// Learns from the last piece, with a bounded amount of work.
    pub fn refine(&mut self) {
        if matches!(self.stage, Stage::FirstPass) && self.belief.refine() {
            self.sorter.follow(&mut self.belief);
        }
    }

    /// Says where a piece of this pass landed, or that nobody knows. Until then it is taken to be where it was sent.
    pub fn landed(&mut self, ticket: Ticket, bucket: Option<Bucket>) {
        if bucket != Some(ticket.bucket) {
            let bucket = bucket.filter(|&bucket| self.sorter.has_bucket(bucket));
            self.sorter.correct(ticket.piece, ticket.bucket, bucket);
        }
    }

    /// Lets inference run until little changes. Later decisions profit from it.
    pub fn settle(&mut self) {
        if matches!(self.stage, Stage::FirstPass) && !self.belief.is_settled() {
            self.belief.settle();
            self.sorter.follow(&mut self.belief);
        }
    }

    /// Likeliest first, each set once.
    pub fn likely_sets(&self, most: usize) -> Vec<LikelySet> {
        let mut absent = FxHashMap::<SetId, (f32, f32)>::default();
        for alternative in self.belief.suspects().values().flat_map(|suspect| &suspect.alternatives) {
            let (chance, completeness) = absent.entry(alternative.set).or_insert((1.0, 0.0));
            if alternative.present() > 1.0 - *chance {
                *completeness = alternative.completeness.if_enough;
            }
            *chance *= 1.0 - alternative.present().min(1.0);
        }
        let mut sets: Vec<_> = absent.into_iter().filter(|(_, (absent, _))| *absent < 0.999).collect();
        sets.sort_unstable_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.0.cmp(&b.0)));
        let catalog = &self.knowledge.catalog;
        let describe = |(set, (absent, completeness)): (SetId, (f32, f32))| LikelySet {
            set: catalog.set(set).number.clone(),
            name: catalog.set(set).name.clone(),
            probability: 1.0 - absent,
            completeness,
            same_contents: catalog.identical_to(set).map(|other| catalog.set(other).number.clone()).collect(),
        };
        sets.into_iter().take(most).map(describe).collect()
    }

    /// What every bucket is for, and every box that holds something.
    pub fn purposes(&self) -> Vec<(Place, Purpose)> {
        self.sorter.purposes()
    }

    /// No pass will follow this one.
    pub fn allow_no_more_passes(&mut self) {
        self.sorter.allow_no_more_passes();
    }

    /// The orders are taken as carried out by the time the next piece comes.
    pub fn end_pass(&mut self) -> Orders {
        let leftovers = match &self.stage {
            Stage::FirstPass => {
                self.belief.close();
                self.sorter.conclude_first_pass(&mut self.belief);
                let wanted = self.sorter.wanted_elements().into_iter();
                Leftovers::new(wanted.map(|element| (element, self.belief.frequency(element))))
            }
            Stage::LaterPass(hopper) => hopper.leftovers(&self.sorter.wanted_elements()),
            Stage::Finished => return Orders::default(),
        };
        self.leftovers.push(leftovers);
        let (orders, hopper) = self.sorter.end_pass(&self.leftovers);
        self.stage = hopper.map_or(Stage::Finished, Stage::LaterPass);
        orders
    }
}
