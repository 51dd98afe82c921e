//! The evidence on one element: the pieces that may be it, and the suspects that may account for them.

use setsort_catalog::ElementId;

use super::{
    SuspectId,
    counts::{Clumped, MAX_EXACT, MAX_SHOWN, Saddlepoint, Series, add_binomial, convolve},
    cups::WithCup,
};

/// An element with more pieces or sightings than this is common, and no longer handled exactly.
const MAX_RARE_COUNT: f64 = 7.0;
const MAX_RARE_SIGHTINGS: usize = 48;
/// The chance that a spare is still with its set.
const SPARES_KEPT: f64 = 0.6;
/// Keeps a suspect from being so sure that a count looks impossible.
const LEAST_DOUBT: f64 = 1e-7;

/// A suspect's word on an element, from its other elements alone, so that no piece is counted twice.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub suspect: SuspectId,
    pub needs: u16,
    pub spares: u16,
    /// The probability that the suspect holds this many. A suspect's claims on one element exclude each other.
    pub weight: f32,
    /// The same, once this element's own count has shown whether the line is lost. Sums over many claims use this one,
    /// since they cannot follow which of the claims is wrong.
    pub pooled_weight: f32,
    /// The share of the set shown, per piece read: unlike the share itself, it keeps as the pass goes on.
    pub pace: f32,
}

/// The moment at which a count is judged.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scene {
    pub read: f64,
    /// The share of the tub that they are.
    pub read_share: f64,
    pub loose_mean: f64,
    pub loose_excess: f64,
    pub cup_chance: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Tally {
    pub element: ElementId,
    /// The expected number of pieces read that are this element.
    pub count: f64,
    /// How many of them no suspect accounts for.
    pub loose: f32,
    /// The probability that some came by the cup.
    pub cup: f32,
    /// Its share of all pieces of the tub's era.
    pub frequency: f32,
    pub sighted: bool,
    /// A likely set has claimed it at some time.
    pub awaited: bool,
    pooled: Pooled,
    pub rare: Option<Rare>,
}

/// The exact record, kept while an element is rare in the tub.
#[derive(Clone, Debug)]
pub(super) struct Rare {
    pub claims: Vec<Claim>,
    /// Positions in the belief's sightings.
    pub sightings: Vec<u32>,
    /// The likelihood of the looks, if exactly this many of them were the element.
    likelihood: Series,
}

/// Sums over the claims, per piece read or its square.
#[derive(Clone, Debug, Default)]
struct Pooled {
    sure_mean: f64,
    sure_square: f64,
    unsure_mean: f64,
    unsure_excess: f64,
    spare_mean: f64,
}

impl Tally {
    pub fn new(element: ElementId) -> Self {
        let rare = Rare { claims: Vec::new(), sightings: Vec::new(), likelihood: no_sightings() };
        let pooled = Pooled::default();
        Self {
            element,
            count: 0.0,
            loose: 0.0,
            cup: 0.0,
            frequency: 0.0,
            sighted: false,
            awaited: false,
            pooled,
            rare: Some(rare),
        }
    }

    pub fn add_claim(&mut self, claim: Claim) {
        self.pooled.add(&claim, 1.0);
        if let Some(rare) = self.rare.as_mut().filter(|_| claim.needs > 0) {
            rare.claims.push(claim);
        }
    }

    pub fn withdraw_claim(&mut self, claim: &Claim) {
        self.pooled.add(claim, -1.0);
        if let Some(rare) = &mut self.rare {
            rare.claims.retain(|kept| kept.suspect != claim.suspect);
        }
    }

    /// `odds` is how much likelier the look is if the piece is this element, per unit of the element's rate.
    pub fn add_sighting(&mut self, sighting: u32, odds: f64) {
        self.sighted = true;
        self.rare.take_if(|rare| self.count > MAX_RARE_COUNT || rare.sightings.len() >= MAX_RARE_SIGHTINGS);
        if let Some(rare) = &mut self.rare {
            rare.sightings.push(sighting);
            let last = rare.last();
            include(&mut rare.likelihood, last, odds);
        }
    }

    /// Appends P(n - x) / P(n - x + 1) for x from 1 to at most `most`, where n is the count and P is what
    /// the tub would show without a set under test. These are all that the test needs to know of the element.
    pub fn push_steps(&self, scene: Scene, most: u16, steps: &mut Vec<f64>) {
        let Some(rare) = &self.rare else {
            return steps.extend(self.approximate(scene).steps_down(self.count).take(most.into()));
        };
        let (last, others) = (rare.last(), self.others(rare, scene, rare.last()));
        let without = |x: usize| (x..=last).map(|n| rare.likelihood[n] * others[n - x]).sum::<f64>().max(1e-300);
        let mut above = without(0);
        for x in 1..=last.min(most.into()) {
            let below = without(x);
            steps.push((below / above).min(1e12));
            above = below;
        }
    }

    /// How many pieces like the next one to expect among those read: its prior, up to a factor common to all.
    pub fn next_rate(&self, scene: Scene) -> f64 {
        let Some(rare) = &self.rare else { return self.rate_without(scene, 0.0) };
        let (last, others) = (rare.last(), self.others(rare, scene, rare.last() + 1));
        let (mut more, mut same) = (0.0, 1e-300);
        for n in 0..=last {
            more += rare.likelihood[n] * others[n + 1] * (n + 1) as f64;
            same += rare.likelihood[n] * others[n];
        }
        (more / same).max(1e-12)
    }

    /// Roughly the part of the next piece's rate that is due to likely sets.
    pub fn awaited_rate(&self, read: f64) -> f64 {
        let (trials, odds) = self.pooled.binomial(read);
        (trials - self.count).max(0.0) * odds
    }

    /// For a common element, the rate that a piece already counted with `share` would have met had it come last.
    pub fn rate_without(&self, scene: Scene, share: f64) -> f64 {
        let count = (self.count - share).max(0.0) + 1.0;
        self.approximate(scene).steps_down(count).next().map_or(count, |step| count / step)
    }

    /// Takes each sighting's current odds and replaces them by the rate that it would have met had it come last.
    pub fn exchange(&mut self, scene: Scene, odds_then_rates: &mut [f64]) {
        let Some(rare) = &self.rare else { return };
        let last = rare.last();
        let others = self.others(rare, scene, last + 1);
        let mut likelihood = no_sightings();
        let mut before = Vec::with_capacity(odds_then_rates.len());
        for &odds in odds_then_rates.iter() {
            before.push(likelihood);
            include(&mut likelihood, last, odds);
        }
        // `after[n]`: how well the later sightings and the tub agree, if `n` of the earlier ones are the element.
        let mut after = others;
        for (slot, before) in odds_then_rates.iter_mut().zip(&before).rev() {
            let (odds, mut more, mut same) = (*slot, 0.0, 1e-300);
            for n in 0..=last {
                let one_more = after[n + 1] * (n + 1) as f64;
                more += before[n] * one_more;
                same += before[n] * after[n];
                after[n] = (after[n] + odds * one_more) / (1.0 + odds);
            }
            after[last + 1] /= 1.0 + odds;
            *slot = (more / same).max(1e-12);
        }
        self.rare.as_mut().expect("checked above").likelihood = likelihood;
    }

    /// How many of the pieces counted come from no suspect.
    pub fn expected_loose(&self, scene: Scene) -> f64 {
        let clumped_mean = self.clumped_mean(scene);
        let Some(rare) = &self.rare else {
            let unsure = scene.read * self.pooled.unsure_mean.max(0.0);
            return self.approximate(scene).clumped_part(self.count) * scene.loose_mean / (clumped_mean + unsure);
        };
        let last = rare.last();
        let clumped = Clumped::new(clumped_mean, scene.loose_excess).series(last);
        let claimed = claimed(&rare.claims, scene, no_sightings(), last);
        let (mut weighted, mut total) = (0.0, 1e-300);
        for n in 0..=last {
            for loose in 0..=n {
                let term = rare.likelihood[n] * clumped[loose] * claimed[n - loose];
                (weighted, total) = (weighted + term * loose as f64, total + term);
            }
        }
        weighted / total * scene.loose_mean / clumped_mean
    }

    pub fn chance_of_cup(&self, scene: Scene) -> f64 {
        if self.rare.is_some() { 0.0 } else { self.approximate(scene).chance_of_cup(self.count) }
    }

    fn clumped_mean(&self, scene: Scene) -> f64 {
        scene.loose_mean + scene.read * self.pooled.spare_mean.max(0.0)
    }

    fn others(&self, rare: &Rare, scene: Scene, last: usize) -> Series {
        claimed(&rare.claims, scene, Clumped::new(self.clumped_mean(scene), scene.loose_excess).series(last), last)
    }

    fn approximate(&self, scene: Scene) -> WithCup {
        let Pooled { unsure_mean, unsure_excess, .. } = self.pooled;
        let mean = self.clumped_mean(scene) + scene.read * unsure_mean.max(0.0);
        let clumped = Clumped::new(mean, scene.loose_excess + scene.read * scene.read * unsure_excess.max(0.0));
        let (trials, odds) = self.pooled.binomial(scene.read);
        WithCup::new(Saddlepoint { trials, odds, clumped }, scene)
    }
}

impl Rare {
    fn last(&self) -> usize {
        self.sightings.len().min(MAX_EXACT)
    }
}

impl Pooled {
    /// The trials and odds of the one binomial with the mean and variance of the likely sets' pieces.
    fn binomial(&self, read: f64) -> (f64, f64) {
        if self.sure_mean * read < 1e-6 || self.sure_square <= 0.0 {
            return (0.0, 0.0);
        }
        let p = (read * self.sure_square / self.sure_mean).min(MAX_SHOWN);
        (self.sure_mean * self.sure_mean / self.sure_square, p / (1.0 - p))
    }

    fn add(&mut self, claim: &Claim, sign: f64) {
        let (weight, needs, pace) =
            (sign * f64::from(claim.pooled_weight), f64::from(claim.needs), f64::from(claim.pace));
        self.spare_mean += weight * SPARES_KEPT * f64::from(claim.spares) * pace;
        if claim.pooled_weight >= 0.5 {
            self.sure_mean += weight * needs * pace;
            self.sure_square += weight * needs * pace * pace;
        } else {
            self.unsure_mean += weight * needs * pace;
            self.unsure_excess += weight * needs * (needs - 1.0) * pace * pace;
        }
    }
}

fn no_sightings() -> Series {
    let mut series = Series::default();
    series[0] = 1.0;
    series
}

/// The factor `n` is there because `n` pieces of one element can have come in any order.
fn include(likelihood: &mut Series, last: usize, odds: f64) {
    let scale = 1.0 / (1.0 + odds);
    for n in (1..=last).rev() {
        likelihood[n] = scale * (likelihood[n] + odds * n as f64 * likelihood[n - 1]);
    }
    likelihood[0] *= scale;
}

/// The distribution of `start`'s count plus what the suspects show.
fn claimed(claims: &[Claim], scene: Scene, mut start: Series, last: usize) -> Series {
    for alternatives in claims.chunk_by(|a, b| a.suspect == b.suspect) {
        // Most claims are for a single piece, which needs no binomial.
        if let [Claim { needs: 1, weight, pace, .. }] = alternatives {
            let shown = f64::from(*weight).min(1.0) * (f64::from(*pace) * scene.read).min(MAX_SHOWN);
            for n in (1..=last).rev() {
                start[n] += shown * (start[n - 1] - start[n]);
            }
            start[0] *= 1.0 - shown;
            continue;
        }
        let (mut shown, mut absent, mut most) = (Series::default(), 1.0, 0);
        for claim in alternatives {
            let p = (f64::from(claim.pace) * scene.read).min(MAX_SHOWN);
            add_binomial(&mut shown, last, claim.weight.into(), claim.needs, p);
            absent -= f64::from(claim.weight);
            most = most.max(usize::from(claim.needs));
        }
        shown[0] += absent.max(LEAST_DOUBT);
        convolve(&mut start, &shown, most.min(last), last);
    }
    start
}
