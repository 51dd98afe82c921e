//! How many pieces the tub holds. The weight gives a guess; whole sets correct it, since each has shown
//! the same share of itself as the tub has.

use libm::{expf, logf};

use super::levels::{LEVELS, PRESENT, USUAL, completeness};

const GRID: usize = 96;
pub(super) const QUANTILES: usize = 7;
/// Spreads of the logarithm of the size: a usual guess, the odd bad one, and none.
const GUESS_SPREAD: f32 = 0.16;
const BAD_GUESS_SPREAD: f32 = 0.7;
const BAD_GUESS_CHANCE: f32 = 0.3;
const UNGUESSED_SPREAD: f32 = 1.2;
const ONLY_SCRAPS_ODDS: f32 = 0.2;
const LARGEST: f32 = 2.0 * crate::MAX_PIECES as f32;
const UNGUESSED_SIZE: f32 = 6000.0;

/// Half of the sets that are expected to have shown this many pieces are witnesses.
const HEARD_AT: f32 = 7.0;

/// What one set says: the log of the share of itself that it has shown, with its variance.
#[derive(Clone, Copy, Debug)]
pub(super) struct Witness {
    pub log_shown: f32,
    pub variance: f32,
    pub size: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Extent {
    guess: Option<f32>,
    counted: bool,
    /// Evenly spaced quantiles of the size, smallest first.
    sizes: [f32; QUANTILES],
}

impl Extent {
    pub fn new(guess: Option<u32>) -> Self {
        let guess = guess.filter(|&pieces| pieces > 0).map(|pieces| pieces as f32);
        let mut extent = Self { guess, counted: false, sizes: [guess.unwrap_or(UNGUESSED_SIZE); QUANTILES] };
        extent.learn(1.0, 1.0, &[]);
        extent
    }

    /// A count is better than any guess.
    pub fn guess(&mut self, pieces: u32) {
        if !self.counted {
            *self = Self::new(Some(pieces));
        }
    }

    pub fn size(&self) -> f32 {
        self.sizes[QUANTILES / 2]
    }

    /// The share of the tub that `pieces` are, at each quantile.
    pub fn shares(&self, pieces: f32) -> [f32; QUANTILES] {
        self.sizes.map(|size| (pieces / size).min(1.0))
    }

    /// The whole tub has gone by.
    pub fn count(&mut self, fed: f32) {
        (self.counted, self.sizes) = (true, [fed.max(1.0); QUANTILES]);
    }

    pub fn learn(&mut self, fed: f32, read: f32, witnesses: &[Witness]) {
        if self.counted {
            return;
        }
        let reach = (3.0 * logf(self.sizes[QUANTILES - 1] / self.sizes[0])).max(if fed > 1.0 { 1.0 } else { 3.0 });
        let centre = logf(self.size().max(fed));
        // The grid keeps the guess in view, so that an early mistake can be undone.
        let low =
            (centre - reach).min(self.guess.map_or(centre, |guess| logf(guess) - 3.0 * GUESS_SPREAD)).max(logf(fed));
        let step = ((centre + reach).min(logf(LARGEST.max(2.0 * fed))) - low) / GRID as f32;
        let log_read = logf(read);
        let log_size = |point: f32| low + step * point;

        let levels: [_; LEVELS] = std::array::from_fn(|level| {
            let width = logf(completeness(level, 0.0) / completeness(level, 1.0));
            (logf(completeness(level, 0.5)), (width * width + step * step) / 4.0)
        });
        // For each size: that the tub is a usual one, and that it holds only scraps. Without the second, a heap of
        // scraps would pass for the first few pieces of a huge tub of whole sets.
        let mut weights: [[f32; 2]; GRID] = std::array::from_fn(|point| {
            [1.0, ONLY_SCRAPS_ODDS].map(|odds| odds * self.prior(log_size(point as f32 + 0.5)))
        });
        for witness in witnesses {
            let spreads = levels.map(|(_, variance)| (witness.variance + variance).sqrt());
            for (point, weights) in weights.iter_mut().enumerate().filter(|(_, weights)| **weights != [0.0; 2]) {
                let log_share = log_read - log_size(point as f32 + 0.5);
                let (whole, mut fits, mut heard) = (witness.size * expf(log_share), 0.0, 1e-3);
                for level in (0..LEVELS).rev() {
                    fits += USUAL[level] * bell(witness.log_shown - log_share - levels[level].0, spreads[level]);
                    heard += USUAL[level] * is_heard(whole * completeness(level, 0.5));
                    // The floor allows for a false witness, or two copies of a set taken for one.
                    if level == PRESENT || level == 0 {
                        weights[usize::from(level == PRESENT)] *= 0.04 + fits / heard;
                    }
                }
            }
            let largest = weights.as_flattened().iter().copied().fold(f32::MIN_POSITIVE, f32::max);
            for weight in weights.as_flattened_mut() {
                *weight = if *weight < 1e-12 * largest { 0.0 } else { *weight / largest };
            }
        }
        let weights = weights.map(|[usual, only_scraps]| usual + only_scraps);

        let total: f32 = weights.iter().sum();
        let (mut point, mut below) = (0, 0.0);
        for (rank, size) in self.sizes.iter_mut().enumerate() {
            let wanted = total * (rank as f32 + 0.5) / QUANTILES as f32;
            while point + 1 < GRID && below + weights[point] < wanted {
                below += weights[point];
                point += 1;
            }
            *size = expf(log_size(point as f32 + ((wanted - below) / weights[point].max(1e-30)).clamp(0.0, 1.0)));
        }
    }

    fn prior(&self, log_size: f32) -> f32 {
        let unguessed = bell(log_size - logf(UNGUESSED_SIZE), UNGUESSED_SPREAD) + 1e-4;
        let Some(error) = self.guess.map(|guess| log_size - logf(guess)) else { return unguessed };
        bell(error, GUESS_SPREAD) + BAD_GUESS_CHANCE * (bell(error, BAD_GUESS_SPREAD) + 0.05 * unguessed)
    }
}

/// The chance that a set expected to have shown this many pieces is a witness. Without allowing for it, the sets
/// that happened to show most would make the tub seem smaller than it is.
fn is_heard(shown: f32) -> f32 {
    let cube = |x: f32| x * x * x;
    cube(shown) / (cube(shown) + cube(HEARD_AT))
}

fn bell(distance: f32, spread: f32) -> f32 {
    let z = distance / spread;
    if z.abs() > 5.0 { 0.0 } else { expf(-0.5 * z * z) / spread }
}
