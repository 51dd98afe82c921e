//! Expectation-maximisation, made fast in two ways. Every two steps are extrapolated, as in SQUAREM. And sets whose
//! shares are dying away are left out, until a check of all sets shows that one belongs after all.
//!
//! Neither is accepted unless the likelihood rises.

use libm::{exp, log};

use super::{Mixture, Run, Shares, dot};

/// A prior weighs as much as this many pieces, over all sets. It settles what the pieces leave open.
const PRIOR_PIECES: f64 = 1.0;
/// A set is left out if at its present pace it would have fewer pieces than this within eight steps.
const NEGLIGIBLE_PIECES: f64 = 0.02;
/// An extrapolation may multiply a share by at most e to this power.
const MOST_GROWTH: f64 = 3.0;
/// At the optimum no set's gain is above 1. This many times ε is near enough.
const GAIN_PER_EPSILON: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub struct EmOptions<'a> {
    /// It ends when no share moves by more than this.
    pub epsilon: f64,
    pub max_iterations: u32,
    /// How common each set is, against the others.
    pub prior: Option<&'a [f32]>,
    /// The shares of an earlier fit. Without them, it starts from equal ones.
    pub start: Option<&'a [f64]>,
}

impl Default for EmOptions<'_> {
    fn default() -> Self {
        Self { epsilon: 1e-4, max_iterations: 100_000, prior: None, start: None }
    }
}

struct Point {
    sets: Vec<usize>,
    shares: Vec<f64>,
    /// Of each element.
    chances: Vec<f64>,
}

struct Climb<'a> {
    mixture: &'a Mixture,
    /// For each set. Empty if there is no prior.
    prior_pieces: Vec<f64>,
    total: f64,
    /// The most steps' worth that one extrapolation may go.
    reach: f64,
}

impl Mixture {
    pub fn em(&self, options: &EmOptions) -> Shares {
        let weights = self.weights(options.prior);
        let scale = PRIOR_PIECES / weights.iter().sum::<f64>();
        let prior_pieces =
            Vec::from_iter(weights.iter().filter(|_| options.prior.is_some()).map(|weight| weight * scale));
        let mut climb =
            Climb { mixture: self, total: self.pieces + prior_pieces.iter().sum::<f64>(), prior_pieces, reach: 2.0 };

        let sets = match options.prior {
            Some(_) => (0..weights.len()).filter(|&set| weights[set] > 0.0).collect(),
            None => self.involved(),
        };
        // Some is spread over all, for the pieces that the earlier fit never saw.
        let start = |&set: &usize| weights[set] * scale + options.start.map_or(0.0, |start| self.pieces * start[set]);
        let mut point = climb.point(sets.clone(), sets.iter().map(start).collect());
        let (mut iterations, mut converged) = (0, sets.is_empty());
        let (close_enough, mut check_below) = (GAIN_PER_EPSILON * options.epsilon, 0.1);
        while !converged && iterations < options.max_iterations {
            let gains = climb.gains(&point, &point.sets);
            let excess = gains.iter().fold(0.0, |most, gain| f64::max(most, gain - 1.0));
            let moves = point.shares.iter().zip(&gains).map(|(share, gain)| share * (gain - 1.0).abs());
            let is_at_rest = excess <= close_enough && moves.fold(0.0, f64::max) <= options.epsilon;
            iterations += 1;
            if is_at_rest || excess < check_below {
                check_below = excess / 8.0;
                match climb.readmit(&point, &sets, excess.max(close_enough)) {
                    Some(wider) => point = wider,
                    None => (converged, point) = (is_at_rest, climb.step(&point, &gains)),
                }
            } else if iterations < options.max_iterations {
                iterations += 1;
                point = climb.leap(point, &gains);
            } else {
                point = climb.step(&point, &gains);
            }
        }
        let mut shares = vec![0.0; weights.len()];
        point.sets.iter().zip(&point.shares).for_each(|(&set, &share)| shares[set] = share);
        let log_likelihood = self.log_likelihood_of(&point.chances);
        Shares { shares, run: Run { iterations, log_likelihood, converged: Some(converged), ..Run::default() } }
    }
}

impl Climb<'_> {
    fn point(&self, sets: Vec<usize>, mut shares: Vec<f64>) -> Point {
        let (scale, mut chances) = (1.0 / shares.iter().sum::<f64>(), vec![0.0; self.mixture.counts.len()]);
        for (&set, share) in sets.iter().zip(&mut shares) {
            *share *= scale;
            for entry in self.mixture.columns.line(set) {
                chances[entry.index as usize] += *share * f64::from(entry.chance);
            }
        }
        Point { sets, shares, chances }
    }

    fn height(&self, point: &Point) -> f64 {
        let of_set = |(&set, &share): (&usize, &f64)| self.prior_pieces.get(set).map(|pieces| pieces * log(share));
        self.mixture.log_likelihood_of(&point.chances)
            + point.sets.iter().zip(&point.shares).map_while(of_set).sum::<f64>()
    }

    /// With a prior, `sets` must be the point's own.
    fn gains(&self, point: &Point, sets: &[usize]) -> Vec<f64> {
        let pulls = self.mixture.pulls(&point.chances, self.total);
        let of_prior = |at: usize, set| {
            self.prior_pieces.get(set).map_or(0.0, |pieces: &f64| pieces / (self.total * point.shares[at]))
        };
        sets.iter()
            .enumerate()
            .map(|(at, &set)| dot(self.mixture.columns.line(set), &pulls) + of_prior(at, set))
            .collect()
    }

    fn step(&self, from: &Point, gains: &[f64]) -> Point {
        self.point(from.sets.clone(), from.shares.iter().zip(gains).map(|(share, gain)| share * gain).collect())
    }

    /// Two steps, and as far on as their logarithms point.
    fn leap(&mut self, from: Point, first_gains: &[f64]) -> Point {
        let middle = self.step(&from, first_gains);
        let second_gains = self.gains(&middle, &middle.sets);
        let (mut pace, mut bend, mut kept) = (0.0, 1e-300, Vec::new());
        for (at, (&first, &second)) in first_gains.iter().zip(&second_gains).enumerate() {
            let square = second * second;
            let later = middle.shares[at] * self.total * (square * square) * (square * square);
            if later >= NEGLIGIBLE_PIECES || second >= 1.0 || !self.prior_pieces.is_empty() {
                let (first, change) = (log(first), log(second / first));
                (pace, bend) = (pace + from.shares[at] * first * first, bend + from.shares[at] * change * change);
                kept.push((at, first, change));
            }
        }
        let (floor, mut length) = (self.height(&middle), (pace / bend).sqrt().clamp(1.0, self.reach));
        self.reach *= if length == self.reach { 2.0 } else { 1.0 };
        loop {
            let share = |&(at, first, change): &(usize, f64, f64)| {
                let most = MOST_GROWTH.max(2.0 * first + change);
                from.shares[at] * exp((length * (2.0 * first + length * change)).clamp(-2.0 * MOST_GROWTH, most))
            };
            let far = self.point(kept.iter().map(|kept| from.sets[kept.0]).collect(), kept.iter().map(share).collect());
            if self.height(&far) >= floor {
                return far;
            } else if length == 1.0 {
                return self.step(&middle, &second_gains);
            }
            length = (length / 3.0).max(1.0);
        }
    }

    /// Takes back those of `all` that were left out and would gain more than `excess`, if there are any.
    fn readmit(&self, point: &Point, all: &[usize], excess: f64) -> Option<Point> {
        let absent: Vec<_> = all.iter().copied().filter(|set| point.sets.binary_search(set).is_err()).collect();
        // Newton's step, as if each came in alone.
        let share = |set: usize, gain: f64| {
            let bend = self.mixture.columns.line(set).iter().map(|entry| {
                let ratio = f64::from(entry.chance) / point.chances[entry.index as usize];
                self.mixture.counts[entry.index as usize] / self.total * ratio * ratio
            });
            ((gain - 1.0) / bend.sum::<f64>()).min(0.5)
        };
        let gaining = absent.iter().zip(self.gains(point, &absent)).filter(|(_, gain)| *gain > 1.0 + excess);
        let newcomers: Vec<_> = gaining.map(|(&set, gain)| (set, share(set, gain))).collect();
        let floor = self.height(point);
        let with_newcomers = |scale: f64| {
            let present = point.sets.iter().copied().zip(point.shares.iter().copied());
            let mut all: Vec<_> = present.chain(newcomers.iter().map(|&(set, share)| (set, scale * share))).collect();
            all.sort_by_key(|(set, _)| *set);
            let (sets, shares) = all.into_iter().unzip();
            self.point(sets, shares)
        };
        let scales = std::iter::successors((!newcomers.is_empty()).then_some(1.0), |scale| Some(scale / 4.0));
        scales.take(20).map(with_newcomers).find(|wider| self.height(wider) >= floor)
    }
}
