//! What share of itself a set in the tub has shown by now: its completeness times the share of the tub read.

use libm::{expf, log1pf, logf};

use super::{
    counts::MAX_SHOWN,
    extent::QUANTILES,
    levels::{ByLevel, LEVELS, PRESENT, PRESENT_FROM, completeness},
};

const GRID: usize = 48;
const SAMPLES_PER_LEVEL: usize = 3;
/// A likelihood sharper than this would fall between the grid's points, so it is widened at equal area.
const MOST_INFORMATION: f32 = 60.0;

/// Expected numbers of sets, on a grid of the share shown that is even in its log-odds.
#[derive(Clone, Debug)]
pub(super) struct ShownPrior {
    points: [Point; GRID],
    log_sets: f32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Point {
    shown: f32,
    log_shown: f32,
    log_hidden: f32,
    sets: f32,
    sets_by_level: ByLevel,
    /// Summed over those sets: the chance that a piece not shown yet is in the tub, and its square.
    to_come: f32,
    to_come_squared: f32,
}

/// A likelihood in the share shown, shaped as if `shown` of `trials` pieces had been seen.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    pub shown: f32,
    pub trials: f32,
}

/// How many of the pieces read are a set's own.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pieces {
    pub mean: f32,
    pub variance: f32,
    /// How many pieces are in the lines that it has not lost.
    pub of: f32,
}

/// How much of a set the tub holds, given that it holds any. The levels are shares of the lines that it has not lost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Completeness {
    pub levels: ByLevel,
    /// The probability that it is enough for the set to count as present, and how much it is if so.
    pub enough: f32,
    pub if_enough: f32,
}

impl ShownPrior {
    /// `read_shares` are equally likely, largest first.
    pub fn new(read_shares: [f32; QUANTILES], rates: &ByLevel) -> Self {
        let log_odds = |p: f32| logf(p.min(MAX_SHOWN as f32) / (1.0 - p.min(MAX_SHOWN as f32)));
        let low = log_odds(read_shares[QUANTILES - 1] * completeness(LEVELS - 1, 1.0));
        let step = (log_odds(read_shares[0]) - low) / (GRID - 1) as f32;
        let mut points: [Point; GRID] = std::array::from_fn(|index| {
            let shown = 1.0 / (1.0 + expf(-low - step * index as f32));
            Point { shown, log_shown: logf(shown), log_hidden: log1pf(-shown), ..Point::default() }
        });
        for (level, rate) in rates.iter().enumerate() {
            let sets = rate / (QUANTILES * SAMPLES_PER_LEVEL) as f32;
            for sample in 0..SAMPLES_PER_LEVEL {
                let completeness = completeness(level, (sample as f32 + 0.5) / SAMPLES_PER_LEVEL as f32);
                for shown in read_shares.map(|share| share * completeness) {
                    let position = ((log_odds(shown) - low) / step).clamp(0.0, GRID as f32 - 1.001);
                    let (to_come, fraction) = ((completeness - shown) / (1.0 - shown), position - position.floor());
                    for (point, sets) in
                        points[position as usize..].iter_mut().zip([sets * (1.0 - fraction), sets * fraction])
                    {
                        point.sets += sets;
                        point.sets_by_level[level] += sets;
                        point.to_come += sets * to_come;
                        point.to_come_squared += sets * to_come * to_come;
                    }
                }
            }
        }
        Self { points, log_sets: logf(rates.iter().sum()) }
    }

    /// The log of the expected number of sets.
    pub fn log_sets(&self) -> f32 {
        self.log_sets
    }

    pub fn clamp(&self, shown: f32) -> f32 {
        shown.clamp(self.points[0].shown, self.points[GRID - 1].shown)
    }

    /// Weighs the prior by a likelihood that is 1 at the share `start`. Returns the log of the total, and the
    /// expected share shown.
    pub fn update(&self, shape: Shape, start: f32) -> (f32, f32) {
        let (mut mass, mut shown) = (1e-30, 0.0);
        for (point, likelihood) in self.likelihoods(shape) {
            mass += likelihood * point.sets;
            shown += likelihood * point.sets * point.shown;
        }
        let (peak, sharpness) = self.peak(shape);
        let log_mass = shape.height_at(peak) - shape.height_at(start) + logf(mass * sharpness.sqrt());
        (log_mass, if sharpness < 1.0 { peak } else { self.clamp(shown / mass) })
    }

    /// What counts is the pieces that the tub really holds, which late in a pass are known better than the level.
    pub fn completeness(&self, shape: Shape, pieces: Pieces, size: f32) -> Completeness {
        let (mut sums, mut mass, unseen) = (Completeness::default(), 1e-30, (pieces.of - pieces.mean).max(0.0));
        for (point, likelihood) in self.likelihoods(shape).filter(|(point, _)| point.sets > 0.0) {
            let to_come = point.to_come / point.sets;
            let doubt = (point.to_come_squared / point.sets - to_come * to_come).max(0.0);
            let spread = (0.1 + pieces.variance + unseen * (to_come * (1.0 - to_come) + unseen * doubt)).sqrt();
            let in_tub = pieces.mean + unseen * to_come;
            // A logistic curve that follows the normal distribution's.
            let enough = likelihood * point.sets / (1.0 + expf(1.7 * (PRESENT_FROM * size - 0.5 - in_tub) / spread));
            mass += likelihood * point.sets;
            sums.enough += enough;
            sums.if_enough += enough * (in_tub / size).clamp(PRESENT_FROM, 1.0);
            sums.levels.iter_mut().zip(point.sets_by_level).for_each(|(sum, sets)| *sum += likelihood * sets);
        }
        let if_enough = sums.if_enough / sums.enough.max(1e-30);
        Completeness { levels: sums.levels.map(|sum| sum / mass), enough: sums.enough / mass, if_enough }
    }

    /// The points that matter, each with its likelihood relative to the peak's.
    fn likelihoods(&self, shape: Shape) -> impl Iterator<Item = (&Point, f32)> {
        let (peak, sharpness) = self.peak(shape);
        let top = shape.height_at(peak);
        self.points.iter().filter_map(move |point| {
            let drop = sharpness * (shape.height(point.log_shown, point.log_hidden) - top);
            (drop > -12.0).then(|| (point, expf(drop.min(0.0))))
        })
    }

    fn peak(&self, shape: Shape) -> (f32, f32) {
        let peak = self.clamp(shape.shown / shape.trials);
        (peak, (MOST_INFORMATION / (shape.trials * peak * (1.0 - peak))).min(1.0))
    }
}

impl Completeness {
    /// Multiplies the odds that enough of the set is there.
    pub(super) fn favour_enough(&mut self, factor: f32) {
        self.enough = factor * self.enough / (factor * self.enough + 1.0 - self.enough);
        for level in &mut self.levels[..PRESENT] {
            *level *= factor;
        }
        let total: f32 = self.levels.iter().sum();
        self.levels = self.levels.map(|level| level / total.max(1e-30));
    }
}

impl Shape {
    fn height(self, log_shown: f32, log_hidden: f32) -> f32 {
        self.shown * log_shown + (self.trials - self.shown) * log_hidden
    }

    fn height_at(self, shown: f32) -> f32 {
        self.height(logf(shown), log1pf(-shown))
    }
}
