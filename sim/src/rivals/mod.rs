//! The two best ways to sort into sets without setsort, to measure it against. They see only readings.

mod mixture;
mod rare_pieces;

use std::{collections::BTreeMap, sync::Arc};

use setsort_catalog::{ColorId, ElementId, SetId};
use setsort_engine::Knowledge;
use setsort_proto::{Bucket, Orders, Pack, Place, Reading, SetProgress};

use crate::{Method, Step};

const REST: Bucket = Bucket(0);
const MAX_PASSES: u32 = 12;
/// The mixture gives a set a bucket once it credits it with this many pieces.
const OPENS_AT: f32 = 8.0;
/// A set that is less complete after the first pass is sorted again from the start.
const COMPLETE_ENOUGH: f32 = 0.97;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RivalKind {
    /// Scans the whole tub, names sets by their rare pieces, then sorts for them: the best published workflow.
    ScanThenSort,
    /// Fits a mixture of sets by EM as it goes, weighs the camera's candidates, and feeds unread pieces again.
    Mixture,
}

/// The catalogue as the rivals need it.
#[derive(Debug)]
pub struct RivalIndex {
    knowledge: Arc<Knowledge>,
    /// For each element, the sets that need it and how many.
    holders: Vec<Vec<(SetId, f32)>>,
    frequencies: Vec<f32>,
    sizes: Vec<f32>,
}

type Counts = BTreeMap<ElementId, f32>;

#[derive(Debug)]
pub struct Rival {
    index: Arc<RivalIndex>,
    kind: RivalKind,
    buckets: u16,
    pass: u32,
    seen: Counts,
    read: f32,
    refit_at: f32,
    /// What the set in each bucket, from bucket 1 on, still lacks.
    open: Vec<(SetId, Counts)>,
    waiting: Vec<SetId>,
    rest: Counts,
    unread: u32,
    is_second_look: bool,
}

impl RivalIndex {
    pub fn new(knowledge: Arc<Knowledge>) -> Self {
        let catalog = &knowledge.catalog;
        let sizes: Vec<_> = catalog.sets().iter().map(|set| set.size() as f32).collect();
        let mut holders = vec![Vec::new(); catalog.elements().len()];
        for set in catalog.set_ids().filter(|set| sizes[set.index()] >= knowledge.economics.smallest_set as f32) {
            for line in catalog.set(set).lines.iter().filter(|line| line.needs > 0) {
                holders[line.element.index()].push((set, f32::from(line.needs)));
            }
        }
        let all: f32 = sizes.iter().sum();
        let frequencies = holders.iter().map(|sets| sets.iter().map(|set| set.1).sum::<f32>() / all).collect();
        Self { knowledge, holders, frequencies, sizes }
    }

    fn needs(&self, set: SetId) -> impl Iterator<Item = (ElementId, f32)> {
        self.knowledge.catalog.set(set).lines.iter().map(|line| (line.element, f32::from(line.needs)))
    }

    fn found(&self, set: SetId, pieces: &Counts) -> f32 {
        self.needs(set).filter_map(|(element, needs)| Some(pieces.get(&element)?.min(needs))).sum()
    }

    fn take(&self, set: SetId, pieces: &mut Counts) {
        for (element, needs) in self.needs(set) {
            pieces.entry(element).and_modify(|count| *count = (*count - needs).max(0.0));
        }
    }

    fn gain(&self, set: SetId, found: f32) -> f32 {
        self.knowledge.economics.gain(self.knowledge.prices.of(set).amount, self.sizes[set.index()], found, found, 0.0)
    }
}

impl Rival {
    pub fn new(index: Arc<RivalIndex>, kind: RivalKind, buckets: u16) -> Self {
        let (seen, rest, open, waiting) = Default::default();
        Self {
            index,
            kind,
            buckets,
            pass: 1,
            seen,
            read: 0.0,
            refit_at: 20.0,
            open,
            waiting,
            rest,
            unread: 0,
            is_second_look: false,
        }
    }

    /// The mixture keeps the last bucket for unread pieces.
    fn room(&self) -> usize {
        usize::from(self.buckets) - 1 - usize::from(self.kind == RivalKind::Mixture && self.pass > 1)
    }

    fn identify(&self, reading: &Reading) -> Option<ElementId> {
        let catalog = &self.index.knowledge.catalog;
        let element = |part: &str, color| catalog.find_element(catalog.find_part(part)?, ColorId(color));
        if self.kind == RivalKind::ScanThenSort {
            return element(reading.top_part()?, reading.top_color()?);
        }
        let pairs = reading.parts.iter().flat_map(|part| reading.colors.iter().map(move |color| (part, color)));
        let candidates = pairs.filter_map(|((part, a), (color, b))| Some((element(part, *color)?, a * b)));
        let expected = |element: ElementId| {
            let lacking = self.open.iter().any(|(_, lacks)| lacks.get(&element) > Some(&0.0));
            let seen = self.seen.get(&element).copied().unwrap_or(0.0) * if self.pass == 1 { 0.2 } else { 1.0 };
            f32::from(lacking) + seen + 0.02 + 300.0 * self.index.frequencies[element.index()]
        };
        candidates
            .map(|(element, score)| (element, score * expected(element)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|c| c.0)
    }

    fn open_bucket(&mut self, set: SetId) {
        self.open.push((set, self.index.needs(set).collect()));
    }

    fn refit(&mut self) {
        self.refit_at = 1.25 * self.read;
        for (set, pieces) in mixture::credits(&self.index, &self.seen) {
            if pieces >= OPENS_AT && self.open.len() < self.room() && self.open.iter().all(|open| open.0 != set) {
                self.open_bucket(set);
            }
        }
    }

    /// Packs what is ready, and counts every other bucket's pieces with the rest.
    fn pack(&mut self, orders: &mut Orders) {
        let index = self.index.clone();
        for (bucket, (set, lacks)) in (1..).map(Bucket).zip(std::mem::take(&mut self.open)) {
            let (size, price) = (index.sizes[set.index()], index.knowledge.prices.of(set));
            let found = size - lacks.values().sum::<f32>();
            if index.gain(set, found) > 0.0 && (self.pass > 1 || found >= COMPLETE_ENOUGH * size) {
                let named = index.knowledge.catalog.set(set);
                let set_progress = SetProgress {
                    set: named.number.clone(),
                    name: named.name.clone(),
                    needs: size as u32,
                    completeness: found / size,
                    price: price.amount,
                    price_is_estimate: price.is_estimate,
                    gain: index.gain(set, found),
                    from_loose_pieces: false,
                };
                orders.pack.push(Pack {
                    set: set_progress,
                    from: vec![Place::Bucket(bucket)],
                    sheet: Default::default(),
                });
                self.waiting.retain(|&waiting| waiting != set);
            } else {
                index
                    .needs(set)
                    .for_each(|(element, needs)| *self.rest.entry(element).or_default() += needs - lacks[&element]);
            }
        }
    }
}

impl Method for Rival {
    fn route(&mut self, reading: &Reading) -> Step {
        let Some(element) = self.identify(reading) else {
            let keeps_unread = self.kind == RivalKind::Mixture && self.pass > 1;
            self.unread += u32::from(keeps_unread);
            return Step::to(if keeps_unread { Bucket(self.buckets - 1) } else { REST });
        };
        if self.pass == 1 {
            *self.seen.entry(element).or_default() += 1.0;
            self.read += 1.0;
            if self.kind == RivalKind::Mixture && self.read >= self.refit_at {
                self.refit();
            }
        }
        for (bucket, (_, lacks)) in (1..).map(Bucket).zip(&mut self.open) {
            if let Some(lacking) = lacks.get_mut(&element).filter(|lacking| **lacking > 0.0) {
                *lacking -= 1.0;
                return Step::to(bucket);
            }
        }
        *self.rest.entry(element).or_default() += 1.0;
        Step::to(REST)
    }

    fn end_pass(&mut self) -> Orders {
        let mut orders = Orders::default();
        self.is_second_look = std::mem::take(&mut self.unread) > 0 && !self.is_second_look && self.pass < MAX_PASSES;
        if self.is_second_look {
            orders.feed.push(Place::Bucket(Bucket(self.buckets - 1)));
            self.pass += 1;
            return orders;
        }
        if self.pass == 1 {
            self.waiting = match self.kind {
                RivalKind::ScanThenSort => rare_pieces::matches(&self.index, &self.seen),
                RivalKind::Mixture => {
                    mixture::credits(&self.index, &self.seen).into_iter().map(|(set, _)| set).collect()
                }
            };
        }
        self.pack(&mut orders);
        self.pass += 1;

        let (mut rest, mut paying) = (std::mem::take(&mut self.rest), Vec::new());
        for set in std::mem::take(&mut self.waiting) {
            let gain = self.index.gain(set, self.index.found(set, &rest));
            if gain > 0.0 {
                self.index.take(set, &mut rest);
                paying.push((gain, set));
            }
        }
        paying.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.waiting = paying.iter().skip(self.room()).map(|(_, set)| *set).collect();
        paying.iter().take(self.room()).for_each(|(_, set)| self.open_bucket(*set));
        if !self.open.is_empty() && self.pass <= MAX_PASSES {
            let places = (0..self.buckets).map(|bucket| Place::Bucket(Bucket(bucket)));
            orders.feed = places.filter(|place| orders.pack.iter().all(|pack| !pack.from.contains(place))).collect();
        }
        orders
    }
}
