//! How well one more set would explain the pieces read.

use std::ops::Range;

use libm::{log, log1p, logf};
use setsort_catalog::SetId;

use super::{
    counts::power,
    evidence::Evidence,
    prior::{Pieces, Shape, ShownPrior},
};

const MAX_ROUNDS: usize = 4;
const RESCALE_ABOVE: f64 = 1e100;

#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    /// The log-odds for the set, if every set in the tub were this one.
    pub log_mass: f32,
    /// The share of it that has been shown.
    pub shown: f32,
    pub shape: Shape,
    pub pieces: Pieces,
    /// The likelihood ratio that each of its lines contributes.
    pub line_ratios: Vec<f32>,
}

/// Fits sets against one state of the evidence, working out each element's steps once for all of them.
#[derive(Debug, Default)]
pub(super) struct Fitter {
    steps: Vec<f64>,
    cached: Vec<Cached>,
    session: u32,
    seen: Vec<SeenLine>,
    pub work: usize,
}

#[derive(Clone, Debug, Default)]
struct Cached {
    session: u32,
    asked: u16,
    steps: Range<u32>,
}

#[derive(Debug)]
struct SeenLine {
    line: usize,
    needs: u16,
    steps: Range<usize>,
    sum: f64,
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
        let size = f64::from(evidence.knowledge.size(set));
        let (mut fit, mut shown) = (Fit::default(), prior.clamp(start));
        for round in 1..=MAX_ROUNDS {
            let log_ratio;
            (log_ratio, fit.pieces, fit.shape) = self.measure(size, shown.into());
            (fit.log_mass, fit.shown) = prior.update(fit.shape, shown);
            fit.log_mass += log_ratio;
            // The shape holds only near where it was measured.
            let moved = logf(fit.shown * (1.0 - shown) / (shown * (1.0 - fit.shown))).abs();
            if round == MAX_ROUNDS || moved < 0.6 / (1.0 + 0.02 * fit.shape.shown).sqrt() {
                break;
            }
            shown = fit.shown;
        }
        fit.line_ratios = self.measured_ratios(evidence, set, shown.into());
        fit
    }

    /// The likelihood ratio of each of the set's lines, if the share `shown` of it has been shown.
    pub fn line_ratios(&mut self, evidence: &Evidence, set: SetId, shown: f64) -> Vec<f32> {
        self.forget();
        self.gather(evidence, set);
        self.measure(evidence.knowledge.size(set).into(), shown);
        self.measured_ratios(evidence, set, shown)
    }

    fn measured_ratios(&self, evidence: &Evidence, set: SetId, shown: f64) -> Vec<f32> {
        let hidden = 1.0 - shown;
        let lines = &evidence.knowledge.catalog.set(set).lines;
        let mut seen = self.seen.iter().peekable();
        let ratio = |(index, line): (usize, &setsort_catalog::Line)| {
            let sum = seen.next_if(|seen| seen.line == index).map_or(1.0, |seen| seen.sum);
            (sum * power(hidden, line.needs)).clamp(1e-12, 1e12) as f32
        };
        lines.iter().enumerate().map(ratio).collect()
    }

    fn gather(&mut self, evidence: &Evidence, set: SetId) {
        self.seen.clear();
        self.cached.resize(evidence.tallies.len(), Cached::default());
        let lines = &evidence.knowledge.catalog.set(set).lines;
        self.work += 300 + 4 * lines.len();
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.needs > 0) {
            let Some(found) = evidence.find(line.element).filter(|&t| evidence.tallies[t].sighted) else { continue };
            let (tally, cached) = (&evidence.tallies[found], &mut self.cached[found]);
            if cached.session != self.session || cached.asked < line.needs {
                let (start, asked) = (self.steps.len() as u32, line.needs.max(2));
                tally.push_steps(evidence.scene(tally), asked, &mut self.steps);
                *cached = Cached { session: self.session, asked, steps: start..self.steps.len() as u32 };
                self.work += 40;
            }
            let start = cached.steps.start as usize;
            let steps = start..start + cached.steps.len().min(line.needs.into());
            self.seen.push(SeenLine { line: index, needs: line.needs, steps, sum: 1.0 });
        }
    }

    /// The log likelihood ratio if the set has shown the share `p`, the pieces it accounts for, and the
    /// binomial likelihood with the same slope and curvature.
    fn measure(&mut self, size: f64, p: f64) -> (f32, Pieces, Shape) {
        let odds = p / (1.0 - p);
        let (mut log_ratio, mut product, mut pieces, mut variance) = (size * log1p(-p), 1.0, 0.0, 0.0);
        for line in &mut self.seen {
            let (mut term, mut sum, mut first, mut second, mut x) = (1.0, 1.0, 0.0, 0.0, 0.0);
            for step in &self.steps[line.steps.clone()] {
                term *= odds * step * (f64::from(line.needs) - x) / (x + 1.0);
                x += 1.0;
                (sum, first, second) = (sum + term, first + x * term, second + x * x * term);
                if sum > RESCALE_ABOVE {
                    log_ratio += log(sum);
                    (term, first, second, sum) = (term / sum, first / sum, second / sum, 1.0);
                }
            }
            let mean = first / sum;
            (pieces, variance) = (pieces + mean, variance + second / sum - mean * mean);
            line.sum = sum;
            product *= sum;
            if product > RESCALE_ABOVE {
                log_ratio += log(std::mem::replace(&mut product, 1.0));
            }
            self.work += 4 + 2 * line.steps.len();
        }
        let slope = pieces - size * p;
        let trials = (size - variance / (p * (1.0 - p))).max(0.02 * size).max(-slope / p).max(slope / (1.0 - p));
        let shape = Shape { shown: (slope + trials * p).max(0.0) as f32, trials: trials as f32 };
        ((log_ratio + log(product)) as f32, Pieces { mean: pieces as f32, variance: variance.max(0.0) as f32 }, shape)
    }
}
