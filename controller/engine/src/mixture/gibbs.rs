//! Draws each piece's set given the shares, and then the shares given those sets.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{
    ChainOptions, Entry, Mixture, Shares, dot,
    trace::{Trace, gamma},
};

/// An element's sets are summed in blocks, so that a draw need not pass them all.
const BLOCK: usize = 32;

impl Mixture {
    /// The prior is a Dirichlet distribution, with the sets' weights. Counts must be whole numbers.
    pub fn gibbs(&self, options: &ChainOptions) -> Shares {
        let (mut random, mut trace) = (Pcg64Mcg::seed_from_u64(options.seed), Trace::new(options.iterations));
        let (alphas, involved) = (self.weights(options.prior), self.involved());
        let alpha: f64 = alphas.iter().sum();
        let alpha_of_rest = alpha - involved.iter().map(|&set| alphas[set]).sum::<f64>();
        let mut pieces = options
            .start
            .map_or(vec![0.0; alphas.len()], |start| start.iter().map(|share| share * self.pieces).collect());
        let (mut weights, mut sums, mut blocks) = (vec![0.0; alphas.len()], vec![0.0; alphas.len()], Vec::new());
        while trace.goes_on() {
            let mut total = gamma(alpha_of_rest, &mut random);
            for &set in &involved {
                weights[set] = gamma(alphas[set] + std::mem::take(&mut pieces[set]), &mut random);
                total += weights[set];
            }
            let mut log_likelihood = -self.pieces * libm::log(total);
            for (row, &count) in self.counts.iter().enumerate() {
                let (entries, mut chance) = (self.rows.line(row), 0.0);
                blocks.clear();
                for block in entries.chunks(BLOCK) {
                    blocks.push(chance);
                    chance += dot(block, &weights);
                }
                log_likelihood += count * libm::log(chance);
                for _ in 0..count as u32 {
                    let set = holder_at(chance * random.random::<f64>(), entries, &blocks, &weights);
                    pieces[set] += 1.0;
                    sums[set] += f64::from(trace.is_kept());
                }
            }
            trace.push(log_likelihood);
        }
        // The shares' expectation given the sets drawn is less noisy than their own draws.
        let share = |(own, sum): (&f64, f64)| (own + sum / trace.kept()) / (alpha + self.pieces);
        trace.conclude(self, alphas.iter().zip(sums).map(share).collect(), 1.0)
    }
}

/// `blocks` has the weight before each block.
fn holder_at(point: f64, entries: &[Entry], blocks: &[f64], weights: &[f64]) -> usize {
    let block = blocks.partition_point(|&before| before <= point) - 1;
    let (entries, mut left) = (&entries[block * BLOCK..], point - blocks[block]);
    let reaches = |entry: &&Entry| {
        left -= f64::from(entry.chance) * weights[entry.index as usize];
        left < 0.0
    };
    entries.iter().find(reaches).unwrap_or(&entries[0]).index as usize
}
