//! What share of itself a set in the tub has shown by now: its completeness times the share of the tub read.

use libm::{expf, logf};

use super::{
    counts::MAX_SHOWN,
    extent::QUANTILES,
    levels::{ByLevel, LEVELS, completeness},
};

const GRID: usize = 32;
const SAMPLES_PER_LEVEL: usize = 3;
/// A likelihood sharper than this would fall between the grid's points, so it is widened at equal area.
const MOST_INFORMATION: f32 = 25.0;

/// Expected numbers of sets, on a grid of the share shown that is even in its log-odds.
#[derive(Debug)]
pub(super) struct ShownPrior {
    points: [Point; GRID],
}

#[derive(Clone, Copy, Debug, Default)]
struct Point {
    shown: f32,
    log_shown: f32,
    log_hidden: f32,
    sets: f32,
    sets_by_level: ByLevel,
}

/// A likelihood in the share shown, shaped as if `shown` of `trials` pieces had been seen.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    pub shown: f32,
    pub trials: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Posterior {
    /// The log of the likelihood, relative to its value at the starting share, times the number of sets.
    pub log_mass: f32,
    pub shown: f32,
    pub levels: ByLevel,
}

impl ShownPrior {
    /// `read_shares` are equally likely, largest first.
    pub fn new(read_shares: [f32; QUANTILES], rates: &ByLevel) -> Self {
        let log_odds = |p: f32| logf(p.min(MAX_SHOWN as f32) / (1.0 - p.min(MAX_SHOWN as f32)));
        let low = log_odds(read_shares[QUANTILES - 1] * completeness(LEVELS - 1, 1.0));
        let step = (log_odds(read_shares[0]) - low) / (GRID - 1) as f32;
        let mut points: [Point; GRID] = std::array::from_fn(|index| {
            let shown = 1.0 / (1.0 + expf(-low - step * index as f32));
            Point { shown, log_shown: logf(shown), log_hidden: libm::log1pf(-shown), ..Point::default() }
        });
        for (level, rate) in rates.iter().enumerate() {
            let weight = rate / (QUANTILES * SAMPLES_PER_LEVEL) as f32;
            for sample in 0..SAMPLES_PER_LEVEL {
                let completeness = completeness(level, (sample as f32 + 0.5) / SAMPLES_PER_LEVEL as f32);
                for share in read_shares {
                    let position = ((log_odds(share * completeness) - low) / step).clamp(0.0, GRID as f32 - 1.001);
                    let (below, fraction) = (position as usize, position - position.floor());
                    points[below].sets_by_level[level] += weight * (1.0 - fraction);
                    points[below + 1].sets_by_level[level] += weight * fraction;
                }
            }
        }
        points.iter_mut().for_each(|point| point.sets = point.sets_by_level.iter().sum());
        Self { points }
    }

    pub fn clamp(&self, shown: f32) -> f32 {
        shown.clamp(self.points[0].shown, self.points[GRID - 1].shown)
    }

    /// Weighs the prior by a likelihood that was measured at the share `start`.
    pub fn update(&self, shape: Shape, start: f32) -> Posterior {
        let height =
            |log_shown: f32, log_hidden: f32| shape.shown * log_shown + (shape.trials - shape.shown) * log_hidden;
        let height_at = |shown: f32| height(logf(shown), libm::log1pf(-shown));
        let peak = self.clamp(shape.shown / shape.trials);
        let sharpness = (MOST_INFORMATION / (shape.trials * peak * (1.0 - peak))).min(1.0);
        let top = height_at(peak);

        let (mut posterior, mut mass) = (Posterior::default(), 0.0);
        for point in &self.points {
            let drop = sharpness * (height(point.log_shown, point.log_hidden) - top);
            if drop > -16.0 {
                let likelihood = expf(drop.min(0.0));
                mass += likelihood * point.sets;
                posterior.shown += likelihood * point.sets * point.shown;
                for (sum, sets) in posterior.levels.iter_mut().zip(point.sets_by_level) {
                    *sum += likelihood * sets;
                }
            }
        }
        let mass = mass.max(1e-30);
        posterior.levels.iter_mut().for_each(|level| *level /= mass);
        posterior.shown = if sharpness < 1.0 { peak } else { self.clamp(posterior.shown / mass) };
        posterior.log_mass = top - height_at(start) + logf(mass * sharpness.sqrt());
        posterior
    }
}
