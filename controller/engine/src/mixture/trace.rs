//! What the chains share: their burn-in, and the measure of how well they mixed.

use rand::RngExt;
use rand_distr::{Exp1, Gamma};
use rand_pcg::Pcg64Mcg;

use super::{Mixture, Run, Shares};

/// A longer trace is averaged in blocks, to bound the work.
const MOST_BLOCKS: usize = 2000;

/// The log-likelihood after each iteration. The first quarter is burn-in.
pub(super) struct Trace {
    iterations: u32,
    done: u32,
    kept: Vec<f64>,
}

impl Trace {
    pub fn new(iterations: u32) -> Self {
        Self { iterations: iterations.max(1), done: 0, kept: Vec::new() }
    }

    pub fn goes_on(&self) -> bool {
        self.done < self.iterations
    }

    /// Whether the iteration under way counts.
    pub fn is_kept(&self) -> bool {
        self.done >= self.iterations / 4
    }

    pub fn kept(&self) -> f64 {
        self.kept.len() as f64
    }

    pub fn push(&mut self, log_likelihood: f64) {
        self.kept.extend(self.is_kept().then_some(log_likelihood));
        self.done += 1;
    }

    pub fn conclude(&self, mixture: &Mixture, shares: Vec<f64>, acceptance_rate: f64) -> Shares {
        let run = Run {
            iterations: self.iterations,
            log_likelihood: mixture.log_likelihood(&shares),
            converged: None,
            acceptance_rate: Some(acceptance_rate),
            effective_samples: Some(effective_size(&self.kept)),
        };
        Shares { shares, run }
    }
}

/// Geyer's estimate: autocovariances are summed in pairs, for as long as those are positive.
fn effective_size(trace: &[f64]) -> f64 {
    let (length, block) = (trace.len() as f64, trace.len().div_ceil(MOST_BLOCKS));
    let mean = trace.iter().sum::<f64>() / length;
    let variance = trace.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / length;
    let blocks: Vec<_> =
        trace.chunks_exact(block).map(|values| values.iter().sum::<f64>() / block as f64 - mean).collect();
    let covariance =
        |lag: usize| blocks.iter().zip(&blocks[lag..]).map(|(a, b)| a * b).sum::<f64>() / blocks.len() as f64;
    let pairs = (0..blocks.len() / 2).map(|pair| covariance(2 * pair) + covariance(2 * pair + 1));
    let summed = 2.0 * pairs.take_while(|pair| *pair > 0.0).sum::<f64>() - covariance(0);
    if summed > 0.0 { (variance * blocks.len() as f64 / summed).clamp(1.0, length) } else { length }
}

/// Never quite zero, which would leave a piece with no set.
pub(super) fn gamma(shape: f64, random: &mut Pcg64Mcg) -> f64 {
    let draw = if shape == 1.0 {
        random.sample(Exp1)
    } else {
        Gamma::new(shape, 1.0).map_or(0.0, |gamma| random.sample(gamma))
    };
    draw.max(1e-100)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn an_autoregression_has_its_known_effective_size() {
        let mut random = Pcg64Mcg::seed_from_u64(1);
        for memory in [0.0, 0.9] {
            let trace = std::iter::successors(Some(0.0), |last| Some(memory * last + random.random::<f64>() - 0.5));
            let ratio =
                effective_size(&Vec::from_iter(trace.take(40_000))) / (40_000.0 * (1.0 - memory) / (1.0 + memory));
            assert!((0.8..1.25).contains(&ratio), "{ratio}");
        }
    }
}
