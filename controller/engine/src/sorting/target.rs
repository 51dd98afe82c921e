//! A target is a suspect that may be worth collecting; its wants say what each further piece would add.

use rustc_hash::FxHashMap;
use setsort_catalog::{ElementId, SetId};
use setsort_proto::{Bucket, Place};

use super::{count::Count, stock::Piece};
use crate::{Knowledge, belief::SuspectId};

/// A want that is this unlikely to be short is dropped, so that routing does not slow down as sets fill.
const SATISFIED: f32 = 0.005;
const STRONGEST_WAITING: usize = 6;

/// Where a target's pieces go in this pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Own(Bucket),
    /// A hold, to be split in a later pass.
    Shared(Bucket),
}

/// One set that the target may turn out to be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prospect {
    pub set: SetId,
    /// The probability that it is this set and will pay.
    pub chance: f32,
    /// The expected gain from the whole set, and from one needed piece, with that chance counted in.
    pub gain: f32,
    pub piece_value: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// Likeliest first.
    pub prospects: Vec<Prospect>,
    pub home: Home,
    /// It probably never went into the tub as a set.
    pub from_loose_pieces: bool,
    /// The box in which it has waited for a bucket.
    pub shelf: Option<String>,
    /// Small places that will be packed with it.
    pub trays: Vec<Place>,
    /// Pieces that went to a hold for it.
    pub kept: Vec<usize>,
    /// The elements under which its wants are filed.
    filed: Vec<ElementId>,
}

impl Target {
    pub fn new(home: Home) -> Self {
        Self {
            prospects: Vec::new(),
            home,
            from_loose_pieces: false,
            shelf: None,
            trays: Vec::new(),
            kept: Vec::new(),
            filed: Vec::new(),
        }
    }

    pub fn set(&self) -> SetId {
        self.prospects[0].set
    }

    pub fn chance(&self) -> f32 {
        self.prospects.iter().map(|prospect| prospect.chance).sum()
    }

    pub fn gain(&self) -> f32 {
        self.prospects.iter().map(|prospect| prospect.gain).sum()
    }

    pub fn piece_value(&self) -> f32 {
        self.prospects.iter().map(|prospect| prospect.piece_value).sum()
    }

    pub fn bucket(&self) -> Option<Bucket> {
        match self.home {
            Home::Own(bucket) => Some(bucket),
            Home::Shared(_) => None,
        }
    }
}

/// What one target needs of one element.
#[derive(Clone, Debug)]
pub(crate) struct Want {
    pub target: SuspectId,
    /// As of when the want was filed.
    pub target_chance: f32,
    pub target_has_bucket: bool,
    /// The probability that one more would be of use in a set that pays, and what it would add.
    pub useful: f32,
    pub value: f32,
    held: Count,
    /// Near twins may need different numbers. The two likeliest are kept apart.
    asks: [Ask; 2],
}

#[derive(Clone, Copy, Debug, Default)]
struct Ask {
    needs: u16,
    chance: f32,
    piece_value: f32,
}

impl Want {
    fn update_worth(&mut self) {
        (self.useful, self.value) = self.asks.iter().fold((0.0, 0.0), |(useful, value), ask| {
            let short = self.held.chance_below(ask.needs);
            (useful + short * ask.chance, value + short * ask.piece_value)
        });
    }

    /// Adds it to a list that has the targets with a bucket first, and then the strongest claims.
    fn file_in(mut self, wants: &mut Vec<Self>) {
        self.update_worth();
        let rank = |want: &Self| (want.target_has_bucket, want.value * want.useful);
        wants.insert(wants.partition_point(|other| rank(other) >= rank(&self)), self);
    }

    fn is_satisfied(&self) -> bool {
        self.held.chance_below(self.asks[0].needs.max(self.asks[1].needs)) < SATISFIED
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Wants(FxHashMap<ElementId, Vec<Want>>);

impl Wants {
    /// Those of the targets with a bucket, and the few strongest of the rest.
    pub fn of(&self, element: ElementId) -> &[Want] {
        let wants = self.0.get(&element).map_or(&[][..], Vec::as_slice);
        &wants[..wants.len().min(wants.partition_point(|want| want.target_has_bucket) + STRONGEST_WAITING)]
    }

    pub fn withdraw(&mut self, id: SuspectId, target: &mut Target) {
        for element in target.filed.drain(..) {
            self.0.entry(element).or_default().retain(|want| want.target != id);
        }
    }

    /// Replaces a target's wants by what it lacks besides `held`.
    pub fn file<'a>(
        &mut self,
        knowledge: &Knowledge,
        id: SuspectId,
        target: &mut Target,
        held: impl Iterator<Item = &'a Piece>,
    ) {
        self.withdraw(id, target);
        let mut asks = Vec::new();
        for &Prospect { set, chance, piece_value, .. } in target.prospects.iter().filter(|p| p.piece_value > 0.0) {
            let lines = knowledge.catalog.set(set).lines.iter().filter(|line| line.needs > 0);
            asks.extend(lines.map(|line| (line.element, Ask { needs: line.needs, chance, piece_value })));
        }
        asks.sort_by_key(|(element, _)| *element);
        let (target_chance, target_has_bucket) = (target.chance(), target.bucket().is_some());
        let gather = |same: &[(ElementId, Ask)]| {
            let mut want = Want {
                target: id,
                target_chance,
                target_has_bucket,
                useful: 0.0,
                value: 0.0,
                held: Count::default(),
                asks: Default::default(),
            };
            for (_, ask) in same {
                let kept = &mut want.asks[usize::from(ask.needs != same[0].1.needs)];
                kept.needs = if kept.needs == 0 { ask.needs } else { kept.needs };
                kept.chance += ask.chance;
                kept.piece_value += ask.piece_value;
            }
            (same[0].0, want)
        };
        let mut wants: Vec<_> = asks.chunk_by(|a, b| a.0 == b.0).map(gather).collect();
        for &(element, probability) in held.flat_map(|piece| &piece.identity.elements) {
            if let Ok(found) = wants.binary_search_by_key(&element, |(element, _)| *element) {
                wants[found].1.held.add(probability);
            }
        }
        for (element, want) in wants.into_iter().filter(|(_, want)| !want.is_satisfied()) {
            target.filed.push(element);
            want.file_in(self.0.entry(element).or_default());
        }
    }

    /// Counts a piece that has been given to a target.
    pub fn give(&mut self, id: SuspectId, piece: &Piece) {
        for &(element, probability) in &piece.identity.elements {
            let Some(wants) = self.0.get_mut(&element) else { continue };
            let Some(position) = wants.iter().position(|want| want.target == id) else { continue };
            let mut want = wants.remove(position);
            want.held.add(probability);
            if !want.is_satisfied() {
                want.file_in(wants);
            }
        }
    }
}
