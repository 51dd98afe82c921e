//! The distribution of the number of pieces left.

use std::collections::BTreeMap;

use libm::{exp, log};

use super::{Belief, quadrature::DEPTH};

/// A model is asked about more numbers until a straight line between them errs by less than this, in logarithms.
const TOLERANCE: f64 = 0.002;
const MOST_ASKED: usize = 1500;
const CELLS_PER_GAP: u64 = 16;
const CREDIBLE: f64 = 0.95;

/// Numbers that are about as likely as each other.
#[derive(Clone, Copy, Debug)]
struct Cell {
    first: u64,
    width: u64,
    /// Of each.
    probability: f64,
    catch: f64,
}

impl Cell {
    fn mass(&self) -> f64 {
        self.probability * self.width as f64
    }

    fn middle(&self) -> f64 {
        self.first as f64 + (self.width - 1) as f64 / 2.0
    }
}

#[derive(Clone, Debug)]
pub struct Distribution(Vec<Cell>);

impl Distribution {
    pub(super) fn new(most: u64, belief: &mut impl FnMut(u64) -> Belief) -> Self {
        let rising = std::iter::successors(Some(0), |left| Some(left + 1 + left / 2)).take_while(|left| *left < most);
        let mut nodes: BTreeMap<_, _> = rising.chain([most]).map(|left| (left, belief(left))).collect();
        let mut gaps: Vec<_> = nodes.keys().copied().zip(nodes.keys().copied().skip(1)).collect();
        while !gaps.is_empty() && nodes.len() < MOST_ASKED {
            // A large number counts for more in the mean, and has more neighbours like it.
            let import = |left: u64, belief: Belief| belief.log_weight + log(left as f64 + 1.0);
            let top = nodes.iter().map(|(&left, &belief)| import(left, belief)).fold(f64::MIN, f64::max);
            for (low, high) in std::mem::take(&mut gaps).into_iter().filter(|(low, high)| high - low > 1) {
                let depth = top - import(low, nodes[&low]).max(import(high, nodes[&high]));
                if depth < DEPTH {
                    let middle = low.midpoint(high);
                    let expected = between((low, nodes[&low]), (high, nodes[&high]), middle as f64).log_weight;
                    let error = (nodes.entry(middle).or_insert(belief(middle)).log_weight - expected).abs();
                    gaps.extend(
                        [(low, middle), (middle, high)].into_iter().filter(|_| error > TOLERANCE * exp(depth / 4.0)),
                    );
                }
            }
        }

        let top = nodes.values().map(|belief| belief.log_weight).fold(f64::MIN, f64::max);
        let nodes: Vec<_> =
            nodes.iter().map(|(&left, &belief)| (left, belief)).chain([(most + 1, nodes[&most])]).collect();
        let mut cells = Vec::new();
        for gap in nodes.windows(2) {
            let stride = (gap[1].0 - gap[0].0).div_ceil(CELLS_PER_GAP);
            for first in (0..CELLS_PER_GAP).map(|cell| gap[0].0 + cell * stride).take_while(|first| *first < gap[1].0) {
                let cell = Cell { first, width: stride.min(gap[1].0 - first), probability: 0.0, catch: 0.0 };
                let Belief { log_weight, catch } = between(gap[0], gap[1], cell.middle());
                cells.push(Cell { probability: exp(log_weight - top), catch, ..cell });
            }
        }
        let total: f64 = cells.iter().map(Cell::mass).sum();
        cells.iter_mut().for_each(|cell| cell.probability /= total);
        Self(cells)
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().map(|cell| cell.mass() * cell.middle()).sum()
    }

    /// The likeliest numbers that together have 95%.
    pub fn interval(&self) -> (u64, u64) {
        let (mut cells, mut missing) = (self.0.clone(), CREDIBLE);
        cells.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let needed = cells.iter().take_while(|cell| {
            missing -= cell.mass();
            missing + cell.mass() > 0.0
        });
        needed.fold((u64::MAX, 0), |(low, high), cell| (low.min(cell.first), high.max(cell.first + cell.width - 1)))
    }

    pub fn chance_of_any(&self) -> f64 {
        self.0[1..].iter().map(Cell::mass).fold(0.0, |sum, mass| sum + mass).min(1.0)
    }

    /// The number that the next sweep is expected to find.
    pub fn next_sweep(&self) -> f64 {
        self.0.iter().map(|cell| cell.mass() * cell.middle() * cell.catch).sum()
    }

    /// The probability of the numbers from `first` to `last`.
    pub fn between(&self, first: u64, last: u64) -> f64 {
        let shared = |cell: &Cell| (last + 1).min(cell.first + cell.width).saturating_sub(first.max(cell.first));
        self.0.iter().map(|cell| cell.probability * shared(cell) as f64).sum()
    }
}

fn between((low, below): (u64, Belief), (high, above): (u64, Belief), at: f64) -> Belief {
    let mix = |below: f64, above: f64| below + (above - below) * (at - low as f64) / (high - low) as f64;
    Belief { log_weight: mix(below.log_weight, above.log_weight), catch: mix(below.catch, above.catch) }
}
