//! A target is a suspect that may be worth collecting; its wants say what each further piece would add.

use rustc_hash::FxHashMap;
use setsort_catalog::{ElementId, SetId};
use setsort_proto::{Bucket, Place};

use super::{count::Count, stock::Piece};
use crate::{Knowledge, belief::SuspectId};

/// A want that is this unlikely to be short is dropped, so that routing does not slow down as sets fill.
const SATISFIED: f32 = 0.005;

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

#[derive(Debug)]
pub(crate) struct Target {
    /// Likeliest first.
    pub prospects: Vec<Prospect>,
    pub home: Home,
    /// The box in which it has waited for a bucket.
    pub shelf: Option<String>,
    /// Pieces that went to a hold for it.
    pub kept: Vec<usize>,
    /// The elements under which its wants are filed.
    filed: Vec<ElementId>,
}

impl Target {
    pub fn new(home: Home) -> Self {
        Self { prospects: Vec::new(), home, shelf: None, kept: Vec::new(), filed: Vec::new() }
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

    /// The places that hold its pieces and no others.
    pub fn places(&self) -> Vec<Place> {
        self.bucket().map(Place::Bucket).into_iter().chain(self.shelf.clone().map(Place::Shelf)).collect()
    }
}

/// What one target needs of one element.
#[derive(Clone, Debug)]
pub(crate) struct Want {
    pub target: SuspectId,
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
    /// The probability that one more would be of use in a set that pays, and what it would add.
    pub fn worth(&self) -> (f32, f32) {
        self.asks.iter().fold((0.0, 0.0), |(useful, value), ask| {
            let short = self.held.chance_below(ask.needs);
            (useful + short * ask.chance, value + short * ask.piece_value)
        })
    }

    fn is_satisfied(&self) -> bool {
        self.held.chance_below(self.asks[0].needs.max(self.asks[1].needs)) < SATISFIED
    }
}

#[derive(Debug, Default)]
pub(crate) struct Wants(FxHashMap<ElementId, Vec<Want>>);

impl Wants {
    pub fn of(&self, element: ElementId) -> &[Want] {
        self.0.get(&element).map_or(&[], Vec::as_slice)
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
        let gather = |same: &[(ElementId, Ask)]| {
            let mut want = Want { target: id, held: Count::default(), asks: Default::default() };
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
            self.0.entry(element).or_default().push(want);
        }
    }

    /// Counts a piece that has been given to a target.
    pub fn give(&mut self, id: SuspectId, piece: &Piece) {
        for &(element, probability) in &piece.identity.elements {
            let Some(wants) = self.0.get_mut(&element) else { continue };
            let Some(position) = wants.iter().position(|want| want.target == id) else { continue };
            wants[position].held.add(probability);
            if wants[position].is_satisfied() {
                wants.remove(position);
            }
        }
    }
}
