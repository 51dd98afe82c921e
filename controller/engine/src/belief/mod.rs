//! What the tub holds, as far as the first pass has shown. `docs/inference.md` explains the model.

mod background;
mod by_mixture;
mod counts;
mod cups;
mod dispersion;
mod evidence;
#[cfg(test)]
mod exact;
mod extent;
mod fit;
mod hinted;
pub(crate) mod levels;
mod losses;
mod prior;
mod refine;
mod regroup;
mod report;
mod screen;
mod search;
mod survey;
mod suspect;
mod tally;
mod trend;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rustc_hash::FxHashMap;
use setsort_catalog::{ElementId, SetId};

pub(crate) use self::suspect::{Alternative, Suspect, SuspectId};
use self::{
    evidence::{Evidence, UNLISTED_FREQUENCY},
    extent::{Extent, Witness},
    fit::Fitter,
    levels::{ByLevel, LEVELS, NOTICED_AT},
    losses::Losses,
    prior::ShownPrior,
    refine::Agenda,
    screen::Screen,
};
use crate::{
    Inference, Knowledge,
    habits::Expectation,
    hints::Leads,
    knowledge::SizeClass,
    look::{Identity, Look},
};

/// More sets than this add little to the estimate of the tub's size.
const MAX_WITNESSES: usize = 24;
/// A set that is less likely than this says little about how the tub's sets have lost pieces.
const TEACHES_FROM: f32 = 0.2;
const CLOSING_ROUNDS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Belief {
    pub inference: Inference,
    evidence: Evidence,
    suspects: BTreeMap<SuspectId, Suspect>,
    suspects_made: u32,
    /// The suspects that each set is an alternative of.
    members: FxHashMap<SetId, Vec<SuspectId>>,
    /// For each set, the screen score that it must beat to be proposed again, and the count at which that lapses.
    rebuffs: Vec<(f32, f32)>,
    /// The sets that the operator says are there.
    hinted: Vec<SetId>,
    extent: Extent,
    /// The expected number of sets in the tub at each level.
    rates: ByLevel,
    prior: ShownPrior,
    screen: Screen,
    fitter: Fitter,
    agenda: Agenda,
    warm_start: by_mixture::WarmStart,
    trends: trend::Trends,
    changed: BTreeSet<SuspectId>,
    /// Counts roughly a unit for each few arithmetic steps.
    work: usize,
}

impl Belief {
    pub fn new(knowledge: Arc<Knowledge>, size_guess: Option<u32>, leads: Leads) -> Self {
        let (extent, sets) = (Extent::new(size_guess), knowledge.profiles.len());
        let rates = levels::rates(&knowledge, extent.size(), 0.0, &[0.0; LEVELS]);
        let (inference, screen) = (knowledge.inference, Screen::new(&knowledge, Losses::default().usual_rates()));
        let mut belief = Self {
            inference,
            evidence: Evidence::new(knowledge, &leads.boosts),
            hinted: if inference == Inference::Rules { Vec::new() } else { leads.sets },
            suspects: BTreeMap::new(),
            suspects_made: 0,
            members: FxHashMap::default(),
            rebuffs: vec![(0.0, 0.0); sets],
            prior: ShownPrior::new(extent.shares(1.0), &rates),
            extent,
            rates,
            screen,
            fitter: Fitter::default(),
            agenda: Agenda::default(),
            warm_start: Default::default(),
            trends: Vec::new(),
            changed: BTreeSet::new(),
            work: 0,
        };
        belief.advance();
        for set in belief.hinted.clone() {
            belief.follow_hint(set);
        }
        belief
    }

    /// Counts a piece. Pieces are numbered from 0 in the order they come.
    pub fn observe(&mut self, look: &Look) {
        self.evidence.add(look);
    }

    pub fn correct(&mut self, piece: usize, element: Option<ElementId>) {
        self.evidence.replace(piece, &Look::sure(element));
    }

    /// What a piece may be: each element with its probability, and how often it was expected.
    pub fn candidates(&self, piece: usize) -> impl Iterator<Item = (ElementId, f32, f32)> {
        self.evidence.candidates(piece)
    }

    /// Replaces `identity` by what the piece is now thought to be.
    pub fn update_identity(&self, piece: usize, identity: &mut Identity) {
        identity.elements.clear();
        identity.elements.extend(self.candidates(piece).map(|(element, probability, _)| (element, probability)));
    }

    /// Starts afresh from this guess at the tub's size.
    pub fn guess_size(&mut self, pieces: u32) {
        self.extent.guess(pieces);
        self.advance();
    }

    /// The whole tub has gone by, so its size is known.
    pub fn close(&mut self) {
        self.extent.count(self.evidence.fed() as f32);
        self.settle(CLOSING_ROUNDS);
    }

    pub fn suspects(&self) -> &BTreeMap<SuspectId, Suspect> {
        &self.suspects
    }

    /// The suspects that were reviewed or dropped since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<SuspectId> {
        std::mem::take(&mut self.changed)
    }

    pub fn tub_size(&self) -> f32 {
        self.extent.size().max(self.evidence.fed() as f32)
    }

    /// The share of the tub that has gone by. It errs low, since giving up on sets too early costs more than too late.
    pub fn progress(&self) -> f32 {
        let shares = self.extent.shares(self.evidence.fed() as f32);
        shares[shares.len() - 2]
    }

    /// The share of pieces that the camera identifies.
    pub fn read_rate(&self) -> f32 {
        (self.evidence.read as f32 + 20.0) / (self.evidence.fed() as f32 + 20.0)
    }

    /// The element's share of all pieces of the tub's era.
    pub fn usual_frequency(&self, element: ElementId) -> f32 {
        let tally = self.evidence.find(element).map(|index| &self.evidence.tallies[index]);
        let known = tally.filter(|tally| tally.sighted).map(|tally| tally.frequency);
        known.unwrap_or_else(|| self.evidence.background.frequency(self.knowledge(), element))
    }

    /// The share of the tub that no suspect accounts for.
    pub fn loose_share(&self) -> f32 {
        self.evidence.background.loose_share()
    }

    /// How many nearly whole sets of each size, largest first, the tub holds that have not been noticed yet,
    /// if that takes `slowness` times the usual number of pieces.
    pub fn unnoticed_sets(&self, slowness: f32) -> impl Iterator<Item = (SizeClass, f32)> {
        let (whole, progress) = (self.rates[..4].iter().sum::<f32>(), self.progress() / slowness);
        let unnoticed = move |class: &SizeClass| whole * class.share * levels::unnoticed(progress * class.size);
        self.knowledge().size_classes.iter().map(move |class| (*class, unnoticed(class)))
    }

    fn knowledge(&self) -> &Knowledge {
        &self.evidence.knowledge
    }

    /// Moves the priors along with the pass.
    fn advance(&mut self) {
        let shares = self.extent.shares(self.evidence.now() as f32);
        let read_share = shares[shares.len() / 2];
        self.evidence.read_share = read_share.into();
        self.prior = ShownPrior::new(shares, &self.rates);
        self.screen.set_lanes(read_share, &self.rates);
        self.work += 3000;
    }

    /// Learns from the suspects what kind of tub this is: its size, its era, and how whole its sets are.
    fn learn(&mut self) {
        let (fed, now) = (self.evidence.fed() as f32, self.evidence.now() as f32);
        // Two copies of a set can share their pieces in any way, so neither says how much of the tub has gone by.
        let is_single = |set| {
            let leads = self.members[&set].iter().map(|id| self.suspects[id].lead());
            leads.filter(|lead| lead.set == set && lead.probability > 0.5).count() <= 1
        };
        let sure = self.suspects.values().filter(|suspect| suspect.existence() > 0.9 && is_single(suspect.lead().set));
        let mut witnesses: Vec<_> = sure.filter_map(|suspect| witness(self.knowledge(), suspect, now)).collect();
        witnesses.sort_by(|a, b| b.size.total_cmp(&a.size));
        witnesses.truncate(MAX_WITNESSES);
        self.extent.learn(fed.max(1.0), now, &witnesses);

        let alternatives = || self.suspects.values().flat_map(|suspect| &suspect.alternatives);
        let mut found = [0.0; LEVELS];
        for alternative in alternatives().filter(|alternative| alternative.pieces() >= NOTICED_AT) {
            found
                .iter_mut()
                .zip(alternative.completeness.levels)
                .for_each(|(sum, level)| *sum += alternative.probability * level);
        }
        self.rates = levels::rates(self.knowledge(), self.tub_size(), now / self.tub_size(), &found);

        let Evidence { knowledge, background, tallies, losses, read_share, .. } = &mut self.evidence;
        let likely = alternatives().filter(|alternative| alternative.present() >= TEACHES_FROM);
        losses
            .learn(&Vec::from_iter(likely.map(|alternative| (alternative.present(), &alternative.fit.loss_evidence))));
        self.screen.set_loss_rates(knowledge, losses.usual_rates());
        background.learn(knowledge, tallies, alternatives().map(|a| (a.set, a.probability)), now, *read_share as f32);
        self.work += 5000 + 2000 * witnesses.len() + 10 * tallies.len();
    }
}

impl Expectation for Belief {
    fn frequency(&mut self, element: ElementId) -> f32 {
        self.evidence.next_frequency(element) as f32
    }

    fn unlisted_frequency(&self) -> f32 {
        UNLISTED_FREQUENCY as f32
    }

    fn awaited(&self, element: ElementId) -> f32 {
        let now = self.evidence.now();
        self.evidence.find(element).map_or(0.0, |index| (self.evidence.tallies[index].awaited_rate(now) / now) as f32)
    }

    fn kin(&self, look: &Look) -> &[ElementId] {
        let (Some((part, _)), Some((color, _))) = (look.parts.first(), look.colors.first()) else { return &[] };
        self.evidence.kin.get(&(self.knowledge().catalog.part(*part).category, *color)).map_or(&[], Vec::as_slice)
    }
}

fn witness(knowledge: &Knowledge, suspect: &Suspect, now: f32) -> Option<Witness> {
    let shape = suspect.lead().fit.shape;
    let then = (shape.shown / shape.trials).min(1.0);
    (shape.shown >= 5.0).then(|| Witness {
        size: knowledge.size(suspect.lead().set),
        log_shown: libm::logf(then * now / suspect.schedule.reviewed_at),
        variance: (1.0 - then) / shape.shown,
    })
}
