//! Each piece has its own chance of being found, from Beta(a, b). The mean chance and 1/a are uniform on (0, 1), which
//! rules out pieces that can never be found, and the prior of the number of pieces N is 1/N.
//!
//! Given the chance Q that a piece escapes every sweep, the number left is negative binomial. So the posterior of Q is
//! tabulated once, over the scale y = −log(−log Q), on which it is smooth at both ends.

use libm::{exp, expm1, lgamma, log, log1p};

use super::{
    Belief,
    quadrature::{integrate, span},
};

const TABLE: usize = 128;
const ALL_Y: (f64, f64) = (-6.4, 28.0);
/// Of the log-odds of 1/a.
const ALL_EVENNESS: (f64, f64) = (-30.0, 20.0);

pub(super) fn posterior(counts: &[f64]) -> impl Fn(f64) -> Belief + use<> {
    let at = |y: f64| integrate(ALL_EVENNESS, |log_odds| joint(counts, 1.0 + exp(-log_odds), exp(-y)));
    let (first, last) = span(ALL_Y, at).0;
    let step = (last - first) / (TABLE - 1) as f64;
    let table: Vec<_> = (0..TABLE).map(|point| at(first + step * point as f64)).collect();
    let found: f64 = counts.iter().sum();
    move |left| {
        let Belief { log_weight, catch } = integrate((first, last), |y| {
            let (Belief { log_weight, catch }, hazard) = (interpolate(&table, (y - first) / step), exp(-y));
            Belief { log_weight: log_weight + found * log(-expm1(-hazard)) - left * hazard, catch }
        });
        Belief { log_weight: log_weight + lgamma(found + left) - lgamma(left + 1.0), catch }
    }
}

/// The density of y and the log-odds of 1/a. `hazard` is −log Q.
fn joint(counts: &[f64], a: f64, hazard: f64) -> Belief {
    let sweeps = counts.len() as f64;
    let slope = |b: f64| (0..counts.len()).map(|i| a / (b + i as f64) / (a + b + i as f64)).sum::<f64>();
    let hazard_from = |first: usize, b: f64| (first..counts.len()).map(|i| log1p(a / (b + i as f64))).sum::<f64>();
    // The b that gives this Q. Both guesses are below it, from where Newton's method never overshoots.
    let above = a / expm1(hazard / sweeps);
    let mut b = (a / expm1(hazard - hazard_from(1, above))).max(above - (sweeps - 1.0) / 2.0);
    for _ in 0..60 {
        let step = (hazard_from(0, b) - hazard) / slope(b);
        b += step;
        if step < 1e-7 * b {
            break;
        }
    }
    // In which sweep a piece turned up, given that it did.
    let (mut escapes, mut log_weight, found_at_all) = (1.0, 0.0, -expm1(-hazard));
    for (i, count) in counts.iter().enumerate() {
        let tries = a + b + i as f64;
        log_weight += if *count > 0.0 { count * log(escapes * a / tries / found_at_all) } else { 0.0 };
        escapes *= (b + i as f64) / tries;
    }
    // From the uniform priors to these two scales.
    let stretch = log(a * hazard / ((a + b) * (a + b)) * (a - 1.0) / (a * a)) - log(slope(b));
    Belief { log_weight: log_weight + stretch, catch: a / (a + b + sweeps) }
}

/// By a parabola through the three nearest points.
fn interpolate(table: &[Belief], position: f64) -> Belief {
    let middle = (position.round() as usize).clamp(1, table.len() - 2);
    let (offset, [before, at, after]) =
        (position - middle as f64, [middle - 1, middle, middle + 1].map(|point| table[point]));
    let curve =
        |[before, at, after]: [f64; 3]| at + offset * (after - before + offset * (after + before - 2.0 * at)) / 2.0;
    Belief {
        log_weight: curve([before.log_weight, at.log_weight, after.log_weight]),
        catch: curve([before.catch, at.catch, after.catch]),
    }
}
