//! Some pieces against a set's needs, in whole numbers, for whoever packs them.

use std::collections::BTreeMap;

use setsort_catalog::{Element, ElementId, Half, SetId};
use setsort_proto::{Pack, Place, SetProgress, Sheet};

use super::{Appraisal, Sorter, routing::LEAST_SURE, stock::Piece};
use crate::{Knowledge, Ticket};

/// A piece less sure than this is worth a look.
const NEEDS_NO_CHECK: f32 = 0.9;

impl Sorter {
    /// Of what has been collected for the set, or if nothing has, of every piece on the rig and the shelf.
    pub fn sheet_so_far(&self, set: SetId) -> Sheet {
        let collected = self.targets.values().filter(|target| self.knowledge.is_same_set(target.set(), set));
        let collected =
            collected.map(|target| (target.set(), self.places_of(target))).filter(|(_, places)| !places.is_empty());
        match collected.max_by_key(|(_, places)| self.stock.pieces_in(places).count()) {
            Some((set, places)) => self.sheet(set, self.stock.pieces_in(&places)),
            None => {
                let (places, needed) =
                    (Vec::from_iter(self.stock.filled_places().cloned()), self.knowledge.catalog.set(set));
                let may_fit = |piece: &&Piece| {
                    piece.as_read.half.is_some()
                        || piece.identity.elements.iter().any(|(element, _)| needed.line(*element).is_some())
                };
                Sheet {
                    strays: Vec::new(),
                    unnamed: 0,
                    ..self.sheet(set, self.stock.pieces_in(&places).filter(may_fit))
                }
            }
        }
    }

    pub(super) fn sheet<'a>(&self, set: SetId, pieces: impl Iterator<Item = &'a Piece>) -> Sheet {
        self.count(set, pieces).finish()
    }

    /// How far the pieces in these places have brought a set.
    pub(super) fn progress(&self, set: SetId, places: &[Place], from_loose_pieces: bool) -> SetProgress {
        self.progress_of(set, &Vec::from_iter(self.stock.pieces_in(places)), from_loose_pieces)
    }

    pub fn recount(&self, pack: &Pack, set: SetId, pieces: &[Ticket]) -> Pack {
        let pieces = Vec::from_iter(pieces.iter().map(|ticket| &self.stock.pieces[ticket.0]));
        Pack {
            set: self.progress_of(set, &pieces, pack.set.from_loose_pieces),
            sheet: Sheet { may_hold_unlisted: pack.sheet.may_hold_unlisted, ..self.sheet(set, pieces.into_iter()) },
            from: pack.from.clone(),
        }
    }

    /// Its completeness is the sheet's, so that every screen gives the same figure.
    fn progress_of(&self, set: SetId, pieces: &[&Piece], from_loose_pieces: bool) -> SetProgress {
        let (there, needed) = self.count(set, pieces.iter().copied()).there_and_needed();
        let appraisal = Appraisal::new(&self.knowledge, set, pieces.iter().copied());
        appraisal.progress(&self.knowledge, there as f32 / needed.max(1) as f32, from_loose_pieces)
    }

    fn count<'a>(&self, set: SetId, pieces: impl Iterator<Item = &'a Piece>) -> SheetCount<'_> {
        let mut count = SheetCount { knowledge: &self.knowledge, set, found: Found::default() };
        let (halves, mut pieces): (Vec<_>, Vec<_>) = pieces.partition(|piece| piece.as_read.half.is_some());
        let surety = |piece: &Piece| piece.identity.likeliest().map_or(0.0, |(_, probability)| probability);
        // The sure pieces take their lines first, so that a doubtful one is checked only if it is needed.
        pieces.sort_by_cached_key(|piece| std::cmp::Reverse(surety(piece).to_bits()));
        for piece in pieces {
            count.add_piece(piece);
        }
        count.add_halves(halves.into_iter().filter_map(|piece| piece.as_read.half));
        count
    }
}

/// Counts pieces into a sheet.
struct SheetCount<'a> {
    knowledge: &'a Knowledge,
    set: SetId,
    found: Found,
}

#[derive(Default)]
struct Found {
    held: BTreeMap<ElementId, u32>,
    /// For each assembly, the half that it has and how many of those lack the other.
    lone_halves: BTreeMap<ElementId, (Half, u32)>,
    strays: BTreeMap<Element, u32>,
    to_check: BTreeMap<ElementId, u16>,
    unnamed: u32,
}

impl SheetCount<'_> {
    /// How many more of an element the set needs, and how many more its box may hold.
    fn room(&self, element: ElementId) -> (u32, u32) {
        let held = self.found.held.get(&element).copied().unwrap_or(0);
        self.knowledge.catalog.set(self.set).line(element).map_or((0, 0), |line| {
            let (needs, spares) = (u32::from(line.needs), u32::from(line.spares));
            (needs.saturating_sub(held), (needs + spares).saturating_sub(held))
        })
    }

    fn add_piece(&mut self, piece: &Piece) {
        let fitting =
            piece.identity.elements.iter().filter(|&&(element, p)| p >= LEAST_SURE && self.room(element).1 > 0);
        if let Some(&(element, probability)) = fitting.max_by(|a, b| a.1.total_cmp(&b.1)) {
            if probability < NEEDS_NO_CHECK && self.room(element).0 > 0 {
                *self.found.to_check.entry(element).or_default() += 1;
            }
            *self.found.held.entry(element).or_default() += 1;
            return;
        }
        match piece.written_as(self.knowledge, piece.identity.likeliest()) {
            Some((element, probability)) if probability >= LEAST_SURE => {
                *self.found.strays.entry(element).or_default() += 1
            }
            _ => self.found.unnamed += 1,
        }
    }

    fn add_halves(&mut self, halves: impl Iterator<Item = Half>) {
        let mut counts = BTreeMap::<Half, u32>::new();
        for half in halves {
            *counts.entry(half).or_default() += 1;
        }
        let pairs = |half: Half| counts[&half].min(counts.get(&half.other()).copied().unwrap_or(0));
        let kept: Vec<_> = counts.keys().map(|&half| (half, pairs(half).min(self.room(half.assembly).1))).collect();
        for &(half, pairs) in kept.iter().filter(|(half, _)| half.is_first) {
            *self.found.held.entry(half.assembly).or_default() += pairs;
        }
        for (half, pairs) in kept {
            let lone = (counts[&half] - pairs).min(self.room(half.assembly).0);
            if lone > 0 {
                self.found.lone_halves.insert(half.assembly, (half, lone));
            }
            if counts[&half] > pairs + lone {
                self.found.strays.insert(self.knowledge.catalog.element_of_half(half), counts[&half] - pairs - lone);
            }
        }
    }

    /// A piece that is too large for the rig counts as there.
    fn there_and_needed(&self) -> (u32, u32) {
        let set = self.knowledge.catalog.set(self.set);
        let sought = set.lines.iter().filter(|line| self.knowledge.takes(line.element));
        (set.size() - sought.map(|line| self.room(line.element).0).sum::<u32>(), set.size())
    }

    fn finish(self) -> Sheet {
        let (knowledge, catalog, found) = (self.knowledge, &self.knowledge.catalog, &self.found);
        let mut sheet = Sheet { unnamed: found.unnamed, with_figures: self.there_and_needed(), ..Sheet::default() };
        let (mut missing, mut by_hand, mut to_check) = (Vec::new(), Vec::new(), Vec::new());
        for line in &catalog.set(self.set).lines {
            let listed =
                |pieces: u16| catalog.as_listed(self.set, line, pieces).into_iter().map(|(mould, n)| (mould, n.into()));
            let (needs, mut lacks) = (u32::from(line.needs), self.room(line.element).0);
            if !knowledge.takes(line.element) {
                by_hand.extend(listed(std::mem::take(&mut lacks) as u16));
            }
            let outside_figures = needs.saturating_sub(line.in_figures.into());
            sheet.without_figures.0 += (needs - lacks).min(outside_figures);
            sheet.without_figures.1 += outside_figures;
            if let Some(&(half, lone)) = found.lone_halves.get(&line.element).filter(|_| lacks > 0) {
                missing.push((catalog.element_of_half(half.other()), lone));
                lacks -= lone;
            }
            missing.extend(listed(lacks as u16));
            to_check.extend(listed(found.to_check.get(&line.element).copied().unwrap_or(0)));
        }
        sheet.missing = knowledge.lots(missing);
        sheet.add_by_hand = knowledge.lots(by_hand);
        sheet.to_check = knowledge.lots(to_check);
        sheet.strays = knowledge.lots(self.found.strays);
        sheet
    }
}
