//! Integrals of smooth functions with one peak, which may be very narrow.

use libm::{exp, log};

use super::Belief;

const POINTS: usize = 32;
/// What lies this far below the peak, in logarithms, is left out.
pub(super) const DEPTH: f64 = 20.0;
/// Stands for a weight of zero, and keeps arithmetic finite.
const LEAST: f64 = -1e18;

/// Sums weights given as logarithms, and averages the chance of a catch by them.
pub(super) struct LogSum {
    top: f64,
    weight: f64,
    catch: f64,
}

impl Default for LogSum {
    fn default() -> Self {
        Self { top: LEAST, weight: 1.0, catch: 0.0 }
    }
}

impl LogSum {
    pub fn add(&mut self, log_weight: f64, catch: f64) {
        if log_weight > self.top {
            let shrink = exp(self.top - log_weight);
            *self = Self { top: log_weight, weight: self.weight * shrink + 1.0, catch: self.catch * shrink + catch };
        } else if log_weight > self.top - DEPTH {
            let weight = exp(log_weight - self.top);
            (self.weight, self.catch) = (self.weight + weight, self.catch + weight * catch);
        }
    }

    pub fn finish(self) -> Belief {
        Belief { log_weight: self.top + log(self.weight), catch: self.catch / self.weight }
    }
}

/// Narrows the range until the peak fills half of it. Returns it with the function at the middle of its cells.
pub(super) fn span(mut range: (f64, f64), function: impl Fn(f64) -> Belief) -> ((f64, f64), [Belief; POINTS]) {
    loop {
        let step = (range.1 - range.0) / POINTS as f64;
        let at = |point: f64| range.0 + step * (point + 0.5);
        let values: [_; POINTS] = std::array::from_fn(|point| function(at(point as f64)));
        let top = values.iter().map(|value| value.log_weight).fold(LEAST, f64::max);
        let mut high = (0..POINTS).filter(|&point| values[point].log_weight >= top - DEPTH);
        let first = high.next().unwrap_or(0);
        let last = high.next_back().unwrap_or(first);
        if last - first >= POINTS / 2 || step < 1e-7 {
            return (range, values);
        }
        range = (at(first as f64 - 1.0).max(range.0), at(last as f64 + 1.0).min(range.1));
    }
}

pub(super) fn integrate(range: (f64, f64), function: impl Fn(f64) -> Belief) -> Belief {
    let (((first, last), values), mut sum) = (span(range, function), LogSum::default());
    values.iter().for_each(|value| sum.add(value.log_weight + log((last - first) / POINTS as f64), value.catch));
    sum.finish()
}
