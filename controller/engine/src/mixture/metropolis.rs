//! A Gaussian random walk on the sets' weights, reflected at zero. Shares are the weights over their sum.
//!
//! Each step moves one weight, in turn. A step in all of thousands at once would hardly ever be accepted.

use libm::{log, log1p};
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64Mcg;

use super::{
    ChainOptions, Entry, Mixture, Shares,
    trace::{Trace, gamma},
};

const STEPS_PER_ITERATION: u32 = 100;
const FIRST_STEP_SIZE: f64 = 0.5;

/// A set's weight, or that of all the sets that hold none of the elements.
struct Weight<'a> {
    value: f64,
    /// Its prior is a gamma distribution of this shape. At 1 that is exp(−θ); any other rate gives the same shares.
    shape: f64,
    entries: &'a [Entry],
    /// Its share, summed over the steps up to `clock`.
    sum: f64,
    clock: f64,
}

impl Mixture {
    /// Adapting ends with the burn-in, or the chain would not have the posterior as its limit.
    pub fn metropolis(&self, options: &ChainOptions, is_adaptive: bool) -> Shares {
        let (mut random, mut trace) = (Pcg64Mcg::seed_from_u64(options.seed), Trace::new(options.iterations));
        let (alphas, involved) = (self.weights(options.prior), self.involved());
        let alpha: f64 = alphas.iter().sum();
        let alpha_of_rest = alpha - involved.iter().map(|&set| alphas[set]).sum::<f64>();
        // The pieces say nothing of the weights' sum, so a start from EM keeps the prior's.
        let start_pieces = options.start.map_or(0.0, |_| self.pieces);
        let mut new = |shape: f64, share: f64, entries| {
            let value = gamma(shape + start_pieces * share, &mut random) * alpha / (alpha + start_pieces);
            Weight { value, shape, entries, sum: 0.0, clock: 0.0 }
        };
        let start = |set: usize| options.start.map_or(0.0, |start| start[set]);
        let mut weights: Vec<_> =
            involved.iter().map(|&set| new(alphas[set], start(set), self.columns.line(set))).collect();
        weights.extend((alpha_of_rest > 1e-6).then(|| new(alpha_of_rest, 0.0, &[])));

        let mut shares = vec![0.0; alphas.len()];
        involved.iter().zip(&weights).for_each(|(&set, weight)| shares[set] = weight.value);
        let (mut chances, mut total) = (self.chances(&shares), weights.iter().map(|weight| weight.value).sum::<f64>());
        let mut log_likelihood = self.log_likelihood_of(&chances) - self.pieces * log(total);
        // The clock sums 1 / total over the steps, so that a weight's share is summed only when its turn comes.
        let (mut step_size, mut clock, mut accepted_in_all, mut turn) = (FIRST_STEP_SIZE, 0.0, 0.0, 0);
        while trace.goes_on() {
            let mut accepted = 0.0;
            for _ in 0..STEPS_PER_ITERATION {
                turn = if turn + 1 < weights.len() { turn + 1 } else { 0 };
                let weight = &mut weights[turn];
                (weight.sum, weight.clock) = (weight.sum + weight.value * (clock - weight.clock), clock);
                let stride = step_size * weight.shape.max(1.0).sqrt();
                let change = (weight.value + stride * random.sample::<f64, _>(StandardNormal)).abs() - weight.value;
                let of_row = |&Entry { index, chance }: &Entry| {
                    self.counts[index as usize] * log_near_one(change * f64::from(chance) / chances[index as usize])
                };
                let fit = weight.entries.iter().map(of_row).sum::<f64>() - self.pieces * log_near_one(change / total);
                let of_shape =
                    if weight.shape == 1.0 { 0.0 } else { (weight.shape - 1.0) * log1p(change / weight.value) };
                if fit + of_shape - change > -random.sample::<f64, _>(Exp1) {
                    weight
                        .entries
                        .iter()
                        .for_each(|entry| chances[entry.index as usize] += change * f64::from(entry.chance));
                    (weight.value, total, log_likelihood) =
                        (weight.value + change, total + change, log_likelihood + fit);
                    accepted += 1.0 / f64::from(STEPS_PER_ITERATION);
                }
                clock += f64::from(trace.is_kept()) / total;
            }
            match accepted {
                _ if trace.is_kept() => accepted_in_all += accepted,
                ..0.2 if is_adaptive => step_size *= 0.9,
                rate if is_adaptive && rate > 0.5 => step_size *= 1.1,
                _ => {}
            }
            trace.push(log_likelihood);
        }

        let steps = trace.kept() * f64::from(STEPS_PER_ITERATION);
        let mean = |weight: &Weight| (weight.sum + weight.value * (clock - weight.clock)) / steps;
        let of_rest = weights.get(involved.len()).map_or(0.0, |rest| mean(rest) / alpha_of_rest);
        shares.iter_mut().zip(&alphas).for_each(|(share, alpha)| *share = alpha * of_rest);
        involved.iter().zip(&weights).for_each(|(&set, weight)| shares[set] = mean(weight));
        trace.conclude(self, shares, accepted_in_all / trace.kept())
    }
}

/// log(1 + x). Nearly every x is so small that four terms give ten digits.
#[inline]
fn log_near_one(x: f64) -> f64 {
    if x.abs() < 0.01 { x * (1.0 - x * (0.5 - x * (1.0 / 3.0 - x * 0.25))) } else { log1p(x) }
}
