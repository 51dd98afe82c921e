//! How well one more set would explain the pieces read.

use std::ops::Range;

use libm::{exp, log, log1p, logf};
use setsort_catalog::SetId;

use super::{
    counts::power,
    evidence::Evidence,
    losses::{self, ByRate, LossEvidence, RATES},
    prior::{Pieces, Shape, ShownPrior},
};
use crate::class::{ByClass, CLASSES};

const MAX_ROUNDS: usize = 4;
const RESCALE_ABOVE: f64 = 1e100;
/// Beyond this log-likelihood, a line is surely not lost.
const SURELY_KEPT: f64 = 60.0;
/// Lines that need no more than this, and of which nothing has been seen, are worked out together.
const MAX_GROUPED_NEEDS: usize = 4;
/// Up to this many pieces, a line's likelihood cannot leave the range of a float.
const MAX_SMALL_NEEDS: u16 = 24;

#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    /// The log-odds for the set, if every set in the tub were this one.
    pub log_mass: f32,
    /// The share that has been shown of the lines that it has not lost.
    pub shown: f32,
    pub shape: Shape,
    pub pieces: Pieces,
    /// The likelihood ratio that each of its lines contributes.
    pub line_ratios: Vec<f32>,
    /// The chance that a line of each class is lost, and what the set says about that.
    pub loss_rates: ByClass<f32>,
    pub loss_evidence: LossEvidence,
}

/// Fits sets against one state of the evidence, working out each element's steps once for all of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Fitter {
    steps: Vec<f64>,
    cached: Vec<Cached>,
    session: u32,
    lines: Vec<FittedLine>,
    /// For each of the set's lines, its position in `lines`.
    positions: Vec<Option<u16>>,
    pub work: usize,
}

#[derive(Clone, Debug, Default)]
struct Cached {
    session: u32,
    asked: u16,
    steps: Range<u32>,
}

/// One line of the set, or several alike of which nothing has been seen.
#[derive(Clone, Debug, Default)]
struct FittedLine {
    class: usize,
    needs: u16,
    copies: u16,
    steps: Range<usize>,
    /// If the line is not lost: its likelihood ratio, and the mean and variance of the pieces that it accounts for.
    likelihood: f64,
    mean: f64,
    variance: f64,
}

impl Fitter {
    /// Call whenever the evidence has changed.
    pub fn forget(&mut self) {
        self.steps.clear();
        self.session += 1;
    }

    /// `start` is a guess at the share of the set that has been shown.
    pub fn fit(&mut self, evidence: &Evidence, prior: &ShownPrior, set: SetId, start: f32) -> Fit {
        self.gather(evidence, set);
        let (mut shown, mut round) = (prior.clamp(start), 1);
        loop {
            let mut fit = self.measure(evidence, shown.into());
            let log_mass;
            (log_mass, fit.shown) = prior.update(fit.shape, shown);
            fit.log_mass += log_mass;
            // The shape holds only near where it was measured.
            let moved = logf(fit.shown * (1.0 - shown) / (shown * (1.0 - fit.shown))).abs();
            if round == MAX_ROUNDS || moved < 0.6 / (1.0 + 0.02 * fit.shape.shown).sqrt() {
                fit.line_ratios = self.measured_ratios(&fit);
                return fit;
            }
            (shown, round) = (fit.shown, round + 1);
        }
    }

    /// The likelihood ratio of each of the set's lines, if the share `shown` of it has been shown.
    pub fn line_ratios(&mut self, evidence: &Evidence, set: SetId, shown: f64) -> Vec<f32> {
        self.forget();
        self.gather(evidence, set);
        let fit = self.measure(evidence, shown);
        self.measured_ratios(&fit)
    }

    fn measured_ratios(&self, fit: &Fit) -> Vec<f32> {
        let ratio = |position: u16| {
            let line = &self.lines[usize::from(position)];
            let lost = fit.loss_rates[line.class];
            lost + (1.0 - lost) * line.likelihood.min(1e12) as f32
        };
        self.positions.iter().map(|position| position.map_or(1.0, ratio)).collect()
    }

    fn gather(&mut self, evidence: &Evidence, set: SetId) {
        self.lines.clear();
        self.positions.clear();
        self.cached.resize(evidence.tallies.len(), Cached::default());
        let mut groups = [[None; MAX_GROUPED_NEEDS]; CLASSES];
        for (line, class) in evidence.knowledge.classified_lines(set) {
            if line.needs == 0 {
                self.positions.push(None);
                continue;
            }
            let (class, next) = (class as usize, self.lines.len() as u16);
            let tally = evidence.find(line.element).filter(|&tally| evidence.tallies[tally].sighted);
            let group = groups[class].get_mut(usize::from(line.needs) - 1).filter(|_| tally.is_none());
            let position = group.map_or(next, |group| *group.get_or_insert(next));
            if position == next {
                let steps = tally.map_or(0..0, |tally| self.steps_of(evidence, tally, line.needs));
                self.lines.push(FittedLine { class, needs: line.needs, steps, ..FittedLine::default() });
            }
            self.lines[usize::from(position)].copies += 1;
            self.positions.push(Some(position));
        }
        self.work += 400 + 4 * self.positions.len();
    }

    fn steps_of(&mut self, evidence: &Evidence, index: usize, needs: u16) -> Range<usize> {
        let (tally, cached) = (&evidence.tallies[index], &mut self.cached[index]);
        if cached.session != self.session || cached.asked < needs {
            let (start, asked) = (self.steps.len() as u32, needs.max(2));
            tally.push_steps(evidence.scene(tally), asked, &mut self.steps);
            *cached = Cached { session: self.session, asked, steps: start..self.steps.len() as u32 };
            self.work += 40;
        }
        let start = cached.steps.start as usize;
        start..start + cached.steps.len().min(needs.into())
    }

    /// With the log likelihood ratio if the set has shown the share `p`, the pieces it accounts for, and the
    /// binomial likelihood with the same slope and curvature.
    fn measure(&mut self, evidence: &Evidence, p: f64) -> Fit {
        let (mut products, mut log_ratio) = ([Product::ONE; CLASSES], 0.0);
        for line in &mut self.lines {
            log_ratio += line.measure(&self.steps[line.steps.clone()], p);
            products[line.class]
                .multiply(losses::rates(line.class).map(|lost| lost + (1.0 - lost) * line.likelihood), line.copies);
            self.work += 8 + 2 * line.steps.len();
        }
        let (mut fit, mut total) = (Fit::default(), 1.0);
        for (class, product) in products.into_iter().enumerate() {
            let (log_scale, likelihoods) = product.relative();
            let (likelihood, rate) = evidence.losses.weigh(class, &likelihoods);
            (fit.loss_evidence.0[class], fit.loss_rates[class]) = (likelihoods, rate);
            (log_ratio, total) = (log_ratio + log_scale, total * likelihood);
        }
        fit.log_mass = log_ratio as f32 + logf(total);

        let (mut size, mut pieces, mut variance) = (0.0, 0.0, 0.0);
        for line in &self.lines {
            let (lost, needs) = (f64::from(fit.loss_rates[line.class]), f64::from(line.needs));
            let kept = 1.0 - lost / (lost + (1.0 - lost) * line.likelihood);
            let (weight, surplus) = (f64::from(line.copies) * kept, line.mean - needs * p);
            size += weight * needs;
            pieces += weight * line.mean;
            variance += weight * (line.variance + (1.0 - kept) * surplus * surplus);
        }
        let (size, slope) = (size.max(1.0), pieces - size * p);
        let trials = (size - variance / (p * (1.0 - p))).max(0.02 * size).max(-slope / p).max(slope / (1.0 - p));
        fit.shape = Shape { shown: (slope + trials * p).max(0.0) as f32, trials: trials as f32 };
        fit.pieces = Pieces { mean: pieces as f32, variance: variance.max(0.0) as f32, of: size as f32 };
        fit
    }
}

impl FittedLine {
    /// Returns the part of the log likelihood ratio that is too large to be kept in `likelihood`.
    fn measure(&mut self, steps: &[f64], p: f64) -> f64 {
        let (odds, mut log_scale) = (p / (1.0 - p), 0.0);
        let (mut term, mut sum, mut first, mut second, mut x) = (1.0, 1.0, 0.0, 0.0, 0.0);
        for step in steps {
            term *= odds * step * (f64::from(self.needs) - x) / (x + 1.0);
            x += 1.0;
            (sum, first, second) = (sum + term, first + x * term, second + x * x * term);
            if sum > RESCALE_ABOVE {
                log_scale += log(sum);
                (term, first, second, sum) = (term / sum, first / sum, second / sum, 1.0);
            }
        }
        self.mean = first / sum;
        self.variance = second / sum - self.mean * self.mean;
        if self.needs <= MAX_SMALL_NEEDS && log_scale == 0.0 {
            self.likelihood = sum * power(1.0 - p, self.needs);
            return 0.0;
        }
        let log_likelihood = log_scale + log(sum) + f64::from(self.needs) * log1p(-p);
        self.likelihood = exp(log_likelihood.min(SURELY_KEPT));
        (log_likelihood - SURELY_KEPT).max(0.0)
    }
}

/// The likelihood of some lines at each rate of loss, scaled so that it stays in the range of a float.
#[derive(Clone, Copy)]
struct Product {
    factors: ByRate<f64>,
    log_scale: f64,
}

impl Product {
    const ONE: Self = Self { factors: [1.0; RATES], log_scale: 0.0 };

    fn multiply(&mut self, factors: ByRate<f64>, mut times: u16) {
        while times > 0 {
            // No factor is below the lowest rate of loss, so this many cannot underflow.
            let now = times.min(32);
            times -= now;
            for (product, factor) in self.factors.iter_mut().zip(factors) {
                *product *= if now == 1 { factor } else { power(factor, now) };
            }
            let largest = self.largest();
            if !(1.0 / RESCALE_ABOVE..RESCALE_ABOVE).contains(&largest) {
                *self = Self {
                    factors: self.factors.map(|factor| factor / largest),
                    log_scale: self.log_scale + log(largest),
                };
            }
        }
    }

    fn largest(&self) -> f64 {
        self.factors.into_iter().fold(0.0, |a, b| if a > b { a } else { b })
    }

    /// The log of the largest, and each relative to it.
    fn relative(self) -> (f64, ByRate<f32>) {
        let largest = self.largest();
        (self.log_scale + log(largest), self.factors.map(|factor| (factor / largest) as f32))
    }
}
