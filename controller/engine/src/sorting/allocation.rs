//! Works out on paper what feeding some places again would add to each target.

use std::ops::Range;

use rustc_hash::FxHashMap;
use setsort_catalog::ElementId;
use setsort_proto::Place;

use super::{Leftovers, Sorter, appraisal::Appraisal, overrule::PINNED_PIECE_VALUE};
use crate::{Knowledge, belief::SuspectId};

/// The chance that a sure piece, and a very doubtful one that is in fact right, is recognised when fed again.
const SURE_RECOVERY: f32 = 0.99;
const DOUBTFUL_RECOVERY: f32 = 0.6;

/// The places that could be fed, and the targets that lack what they hold.
pub(super) struct Supply<'a> {
    knowledge: &'a Knowledge,
    pub sources: Vec<Source>,
    /// In order of priority.
    pub takers: Vec<Taker>,
    lots: Vec<Lot>,
}

pub(super) struct Source {
    pub place: Place,
    pub pieces: usize,
    cost_per_feed: f32,
}

pub(super) struct Taker {
    pub id: SuspectId,
    pub appraisal: Appraisal,
    /// What it brings if no more is done for it.
    pub gain_now: f32,
    handling: f32,
    is_pinned: bool,
    /// How far its gain counts towards feeding a place.
    weight: f32,
    gaps: Vec<Gap>,
}

struct Gap {
    missing: f32,
    lots: Range<usize>,
}

/// The expected number of one element that one place would yield.
#[derive(Clone, Copy)]
struct Lot {
    source: usize,
    /// The position of the taker that it was kept for.
    kept_for: Option<usize>,
    amount: f32,
}

/// What one taker would get.
#[derive(Clone, Default)]
pub(super) struct Share {
    /// How much more it would bring than it does now.
    pub increase: f32,
    pub pieces: f32,
    /// Positions of sources, with the pieces expected from each.
    pub from: Vec<(usize, f32)>,
}

impl Sorter {
    pub(super) fn supply<'a>(&self, knowledge: &'a Knowledge, leftovers: &[Leftovers]) -> Supply<'a> {
        let mut targets: Vec<_> = self.targets.iter().collect();
        targets.sort_by(|a, b| b.1.piece_value().total_cmp(&a.1.piece_value()));
        let rank: FxHashMap<_, _> = targets.iter().enumerate().map(|(rank, (id, _))| (**id, rank)).collect();
        // Leftovers are sorted already, so feeding them must earn as much as the tub has.
        let (usual, hurdle) = (knowledge.economics.cost_per_feed, self.gain_per_feed());
        let cost = |place: &Place| if self.rule_of(place).is_some() { hurdle } else { usual };
        let source = |place| Source { pieces: self.stock.at(&place).len(), cost_per_feed: cost(&place), place };
        let sources: Vec<_> = self.loose_places().into_iter().map(source).collect();

        let mut identified = FxHashMap::<ElementId, Vec<Lot>>::default();
        let mut unidentified = vec![vec![0.0; leftovers.len()]; sources.len()];
        for (source, Source { place, .. }) in sources.iter().enumerate() {
            for piece in self.stock.at(place).iter().map(|&piece| &self.stock.pieces[piece]) {
                unidentified[source][piece.pass] += piece.identity.unknown_share();
                let kept_for = piece.kept_for.and_then(|id| rank.get(&id).copied());
                for &(element, probability) in &piece.identity.elements {
                    let amount = probability * (DOUBTFUL_RECOVERY + (SURE_RECOVERY - DOUBTFUL_RECOVERY) * probability);
                    let lots = identified.entry(element).or_default();
                    match lots
                        .iter_mut()
                        .rev()
                        .take_while(|lot| lot.source == source)
                        .find(|lot| lot.kept_for == kept_for)
                    {
                        Some(lot) => lot.amount += amount,
                        None => lots.push(Lot { source, kept_for, amount }),
                    }
                }
            }
        }

        let (mut lots, mut spans) = (Vec::new(), FxHashMap::default());
        let mut lots_of = |element: ElementId| {
            let list = || {
                let start = lots.len();
                lots.extend(identified.get(&element).into_iter().flatten());
                for (source, by_pass) in unidentified.iter().enumerate() {
                    let hidden: f32 =
                        by_pass.iter().zip(leftovers).map(|(pieces, left)| pieces * left.share(element)).sum();
                    lots.extend((hidden > 1e-3).then_some(Lot { source, kept_for: None, amount: 0.9 * hidden }));
                }
                // Small places first, so that a large one is not fed for what a small one has.
                lots[start..].sort_by_key(|lot| sources[lot.source].pieces);
                start..lots.len()
            };
            spans.entry(element).or_insert_with(list).clone()
        };
        let loose_weight = (knowledge.economics.cost_per_feed + 1e-6) / (hurdle + 1e-6);
        let taker = |(&id, target): (&SuspectId, &super::Target)| {
            let appraisal = self.best_appraisal(target);
            let lines = knowledge.lines(appraisal.set).zip(&appraisal.counts);
            // A gap that is probably none would only be filled with strays.
            let gaps = lines.filter(|(line, count)| count.chance_below(line.needs) > 0.12).map(|(line, count)| Gap {
                missing: count.expected_short_of(line.needs.into()),
                lots: lots_of(line.element),
            });
            let gaps = gaps.filter(|gap| !gap.lots.is_empty()).collect();
            let handling = knowledge.economics.cost_per_handling * self.places_of(target).len().max(1) as f32;
            let weight = if target.from_loose_pieces { loose_weight } else { 1.0 };
            let taker = Taker {
                id,
                gain_now: 0.0,
                handling,
                is_pinned: self.pinned.contains_key(&id),
                weight,
                appraisal,
                gaps,
            };
            Taker { gain_now: taker.gain_with(knowledge, 0.0).max(0.0), ..taker }
        };
        let takers = targets.into_iter().map(taker).collect();
        Supply { knowledge, sources, takers, lots }
    }

    /// Of near twins, the one that the collected pieces are surest to make.
    fn best_appraisal(&self, target: &super::Target) -> Appraisal {
        let places = self.places_of(target);
        let appraise = |set| Appraisal::new(&self.knowledge, set, self.stock.pieces_in(&places));
        let mut best = appraise(target.set());
        for twin in target.prospects[1..].iter().filter(|twin| twin.chance > 0.1).map(|twin| appraise(twin.set)) {
            let shortfall = |appraisal: &Appraisal| 1.0 - appraisal.found / self.knowledge.size(appraisal.set);
            let gain = |appraisal: &Appraisal| appraisal.gain_with(&self.knowledge, 0.0);
            if gain(&twin) > gain(&best).max(0.0) && shortfall(&twin) <= shortfall(&best) {
                best = twin;
            }
        }
        best
    }
}

impl Supply<'_> {
    /// Shares out the `open` sources among at most `most` takers, those that gain most.
    pub fn allocate(&self, open: &[bool], most: usize) -> Vec<Share> {
        let mut shares = self.allocate_among(open, &vec![true; self.takers.len()]);
        let mut ranked: Vec<_> = (0..shares.len()).filter(|&taker| shares[taker].increase > 0.0).collect();
        if ranked.len() > most {
            ranked.sort_by(|&a, &b| shares[b].increase.total_cmp(&shares[a].increase));
            let mut admitted = vec![false; shares.len()];
            ranked[..most].iter().for_each(|&taker| admitted[taker] = true);
            shares = self.allocate_among(open, &admitted);
        }
        shares
    }

    fn allocate_among(&self, open: &[bool], admitted: &[bool]) -> Vec<Share> {
        let mut left: Vec<_> = self.lots.iter().map(|lot| if open[lot.source] { lot.amount } else { 0.0 }).collect();
        let mut shares = vec![Share::default(); self.takers.len()];
        let mut filled: Vec<_> = self.takers.iter().map(|taker| vec![0.0; taker.gaps.len()]).collect();
        let mut taken = Vec::new();
        // In the first sweep each taker gets what was kept for it; in the second, whatever is left.
        for first_sweep in [true, false] {
            for (rank, taker) in self.takers.iter().enumerate().filter(|(rank, _)| admitted[*rank]) {
                taken.clear();
                for (gap_index, gap) in taker.gaps.iter().enumerate() {
                    let mut missing = gap.missing - filled[rank][gap_index];
                    let own = gap.lots.clone().filter(|&lot| self.lots[lot].kept_for == Some(rank));
                    let is_free = |&lot: &usize| {
                        self.lots[lot].kept_for.is_none_or(|other| other < rank || (!first_sweep && other > rank))
                    };
                    for lot in own.chain(gap.lots.clone().filter(is_free)) {
                        let amount = missing.min(left[lot]);
                        if amount > 1e-3 {
                            missing -= amount;
                            taken.push((gap_index, lot, amount));
                        }
                    }
                }
                let share = &mut shares[rank];
                let pieces = share.pieces + taken.iter().map(|taken| taken.2).sum::<f32>();
                let increase = taker.gain_with(self.knowledge, pieces) - taker.gain_now;
                if increase > share.increase {
                    (share.increase, share.pieces) = (increase, pieces);
                    for &(gap, lot, amount) in &taken {
                        left[lot] -= amount;
                        filled[rank][gap] += amount;
                        match share.from.iter_mut().find(|from| from.0 == self.lots[lot].source) {
                            Some(from) => from.1 += amount,
                            None => share.from.push((self.lots[lot].source, amount)),
                        }
                    }
                }
            }
        }
        shares
    }

    /// The sources that are worth their machine time, found by dropping those that are not.
    pub fn worth_feeding(&self, most_takers: usize) -> Vec<bool> {
        let economics = &self.knowledge.economics;
        let total = |open: &[bool]| {
            let shares = self.allocate(open, most_takers);
            shares.iter().zip(&self.takers).map(|(share, taker)| taker.weight * share.increase).sum::<f32>()
        };
        let mut open = vec![true; self.sources.len()];
        loop {
            let with_all = total(&open);
            let mut losses = Vec::new();
            for (source, Source { pieces, cost_per_feed, .. }) in self.sources.iter().enumerate() {
                if std::mem::take(&mut open[source]) {
                    let cost = cost_per_feed * *pieces as f32 + 2.0 * economics.cost_per_handling;
                    let loss = cost - (with_all - total(&open));
                    losses.extend((loss >= 0.0).then_some((loss, source)));
                    open[source] = true;
                }
            }
            if losses.is_empty() {
                return open;
            }
            // Two places may each look needless only because of the other, so not all go at once.
            losses.sort_by(|a, b| b.0.total_cmp(&a.0));
            losses.iter().take(1 + losses.len() / 4).for_each(|&(_, source)| open[source] = false);
        }
    }
}

impl Taker {
    fn gain_with(&self, knowledge: &Knowledge, more: f32) -> f32 {
        let gain = self.appraisal.gain_with(knowledge, more) - self.handling;
        if self.is_pinned { gain.max(0.0) + PINNED_PIECE_VALUE * (self.appraisal.found + more) } else { gain }
    }
}

impl Share {
    pub fn pieces_from(&self, sources: &[bool]) -> f32 {
        self.from.iter().filter(|from| sources[from.0]).map(|from| from.1).sum()
    }
}
