//! Every number of pieces is as likely beforehand, and each sweep finds each piece with the same chance p.
//! That is Beta(α, β), with α and β each half-Cauchy(2).

use libm::{exp, lgamma, log};

use super::{Belief, quadrature::LogSum};

/// The grid of log α, and again of log β.
const POINTS: usize = 48;
const FIRST: f64 = -9.0;
const STEP: f64 = 0.375;

pub(super) fn posterior(counts: &[f64]) -> impl Fn(f64) -> Belief + use<> {
    let (found, sweeps) = (counts.iter().sum::<f64>(), counts.len() as f64);
    let missed_before_found: f64 = counts.iter().enumerate().map(|(earlier, count)| earlier as f64 * count).sum();
    let grid: [f64; POINTS] = std::array::from_fn(|point| exp(FIRST + STEP * point as f64));
    let log_prior = |shape: f64| log(shape / (4.0 + shape * shape)) - lgamma(shape);
    let fixed = grid.map(|alpha| {
        grid.map(|beta| log_prior(alpha) + log_prior(beta) + lgamma(alpha + beta) + lgamma(alpha + found))
    });
    move |left| {
        // With p integrated out, the finds and the misses leave a ratio of beta functions.
        let (misses, mut sum) = (missed_before_found + sweeps * left, LogSum::default());
        let of_misses = grid.map(|beta| lgamma(beta + misses));
        for (alpha, fixed) in grid.iter().zip(&fixed) {
            for ((beta, fixed), of_misses) in grid.iter().zip(fixed).zip(of_misses) {
                let tries = alpha + beta + found + misses;
                sum.add(fixed + of_misses - lgamma(tries), (alpha + found) / tries);
            }
        }
        let Belief { log_weight, catch } = sum.finish();
        Belief { log_weight: log_weight + lgamma(found + left + 1.0) - lgamma(left + 1.0), catch }
    }
}
