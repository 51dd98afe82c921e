//! How many of one element everything else in the tub would show: the distributions behind every likelihood.

use libm::{log, log1p};

/// Counts up to this are handled exactly.
pub(super) const MAX_EXACT: usize = 11;
/// One longer than the counts, for the rate of the next piece.
pub(super) type Series = [f64; MAX_EXACT + 2];

/// No set shows a piece with certainty: it may be stuck in the hopper, or misread.
pub(super) const MAX_SHOWN: f64 = 0.997;

/// A negative binomial count, in the form where the rate of one more after `n` is `base + growth * n`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clumped {
    base: f64,
    growth: f64,
}

impl Clumped {
    /// `excess` is how far the variance exceeds the mean.
    pub fn new(mean: f64, excess: f64) -> Self {
        let growth = (excess / (mean + excess)).min(0.98);
        Self { base: mean * (1.0 - growth), growth }
    }

    /// The probabilities of `0..=last`, up to a common factor.
    pub fn series(self, last: usize) -> Series {
        let mut series = Series::default();
        series[0] = 1.0;
        for n in 0..last {
            series[n + 1] = series[n] * (self.base + self.growth * n as f64) / (n + 1) as f64;
        }
        series
    }
}

/// Adds `weight` times the Binomial(`trials`, `p`) probabilities of `0..=last`.
pub(super) fn add_binomial(series: &mut Series, last: usize, weight: f64, trials: u16, p: f64) {
    let (mut term, odds) = (weight * power(1.0 - p, trials), p / (1.0 - p));
    for (x, sum) in series.iter_mut().enumerate().take(last.min(trials.into()) + 1) {
        *sum += term;
        term *= odds * (usize::from(trials) - x) as f64 / (x + 1) as f64;
    }
}

/// Makes `total` the distribution of its own count plus `other`'s, as far as `last`, scaled so as not to underflow.
pub(super) fn convolve(total: &mut Series, other: &Series, other_last: usize, last: usize) {
    let scale = 1.0 / other[..=other_last].iter().sum::<f64>();
    let before = *total;
    for (sum, before) in total[..=last].iter_mut().zip(before) {
        *sum = scale * other[0] * before;
    }
    for x in 1..=other_last.min(last) {
        for (sum, before) in total[x..=last].iter_mut().zip(before) {
            *sum += scale * other[x] * before;
        }
    }
}

/// `powi` may round differently from one machine to the next.
pub(super) fn power(mut base: f64, mut exponent: u16) -> f64 {
    let mut result = 1.0;
    while exponent > 0 {
        if exponent & 1 == 1 {
            result *= base;
        }
        base *= base;
        exponent >>= 1;
    }
    result
}

/// A binomial plus a negative binomial, by the saddlepoint approximation: for counts too large to convolve.
#[derive(Clone, Copy, Debug)]
pub(super) struct Saddlepoint {
    pub trials: f64,
    pub odds: f64,
    pub clumped: Clumped,
}

impl Saddlepoint {
    /// P(`count` - 1) / P(`count`), for any `count` above zero.
    pub fn step_down(&self, count: f64) -> f64 {
        let tilt = self.tilt((count - 0.5).max(0.5));
        let (p, growth) = (self.odds * tilt / (1.0 + self.odds * tilt), (self.clumped.growth * tilt).min(0.9999));
        let binomial = self.trials * p * (1.0 - p);
        let clumped = self.clumped.base * tilt / ((1.0 - growth) * (1.0 - growth));
        let variance = binomial + clumped;
        let skew = binomial * (1.0 - 2.0 * p) + clumped * (1.0 + growth) / (1.0 - growth);
        // The correction for skew makes this exact for a Poisson count.
        tilt * (1.0 + skew / (2.0 * variance * variance)).clamp(0.5, 2.0) * count.min(1.0)
    }

    /// The mean and the variance.
    pub fn moments(&self) -> (f64, f64) {
        let (p, rest) = (self.odds / (1.0 + self.odds), 1.0 / (1.0 - self.clumped.growth));
        let (binomial, clumped) = (self.trials * p, self.clumped.base * rest);
        (binomial + clumped, binomial * (1.0 - p) + clumped * rest)
    }

    /// For a `count` above zero.
    pub fn log_probability(&self, count: f64) -> f64 {
        let (Clumped { base, growth }, tilt) = (self.clumped, self.tilt(count));
        let tilted = Self {
            trials: self.trials,
            odds: self.odds * tilt,
            clumped: Clumped { base: base * tilt, growth: (growth * tilt).min(0.999_999) },
        };
        let binomial = self.trials * log((1.0 + tilted.odds) / (1.0 + self.odds));
        let clumped = base / growth.max(1e-12) * (log1p(-growth) - log1p(-tilted.clumped.growth));
        binomial + clumped
            - count * log(tilt)
            - 0.5 * log(std::f64::consts::TAU * tilted.moments().1.min(count * count))
    }

    /// How many of `count` pieces the negative binomial accounts for.
    pub fn clumped_part(&self, count: f64) -> f64 {
        let odds = self.odds * self.tilt(count.max(1e-9));
        (count - self.trials * odds / (1.0 + odds)).max(0.0)
    }

    /// The exponential tilt that moves the mean to `count`.
    fn tilt(&self, count: f64) -> f64 {
        let Clumped { base, growth } = self.clumped;
        let a = self.odds * (base + growth * (count - self.trials));
        let b = base + growth * count + self.odds * (self.trials - count);
        let root = (b * b + 4.0 * a * count).max(0.0).sqrt();
        if b > 0.0 { 2.0 * count / (b + root) } else { (root - b) / (2.0 * a) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saddlepoint_is_close_to_exact_convolution() {
        for (trials, p, mean, excess) in [(10, 0.5, 2.0, 2.0), (8, 0.9, 1.0, 0.5), (30, 0.1, 5.0, 10.0)] {
            let clumped = Clumped::new(mean, excess);
            let (mut exact, mut binomial) = (clumped.series(MAX_EXACT), Series::default());
            add_binomial(&mut binomial, MAX_EXACT, 1.0, trials, p);
            convolve(&mut exact, &binomial, MAX_EXACT, MAX_EXACT);
            let saddlepoint = Saddlepoint { trials: trials.into(), odds: p / (1.0 - p), clumped };
            for count in 4..=MAX_EXACT {
                let ratio = saddlepoint.step_down(count as f64) / (exact[count - 1] / exact[count]);
                assert!((0.8..1.3).contains(&ratio), "{trials} trials at {p}, count {count}: off by {ratio}");
            }
        }
    }
}
