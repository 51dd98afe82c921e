//! How often a set has lost every piece of one of its lines. Each set has a rate of its own for each class of piece,
//! drawn from a few, and the tub learns how common each rate is.

use crate::class::{ByClass, CLASSES, Class};

pub(super) const RATES: usize = 4;
pub(super) type ByRate<T> = [T; RATES];

/// The chance that a line is lost: never, now and then, often, and as a rule.
const OF_PLAIN: ByRate<f64> = [0.001, 0.03, 0.12, 0.3];
const OF_OTHERS: ByRate<f64> = [0.001, 0.15, 0.55, 0.96];
/// The share of sets that have each rate, before anything is known of the tub.
const USUAL: ByClass<ByRate<f32>> = [
    [0.75, 0.17, 0.06, 0.02],
    [0.6, 0.1, 0.05, 0.25],
    [0.7, 0.15, 0.1, 0.05],
    [0.75, 0.1, 0.05, 0.1],
    [0.75, 0.1, 0.05, 0.1],
];
/// How many sets it takes to move a tub's shares halfway from the usual ones. One owner's sets fare much alike.
const PRIOR_SETS: f32 = 1.0;
const LEARNING_ROUNDS: usize = 5;

/// How well each rate explains one set's lines of each class, relative to the best.
#[derive(Clone, Debug)]
pub(super) struct LossEvidence(pub ByClass<ByRate<f32>>);

impl Default for LossEvidence {
    fn default() -> Self {
        Self([[1.0; RATES]; CLASSES])
    }
}

#[derive(Clone, Debug)]
pub(super) struct Losses {
    shares: ByClass<ByRate<f32>>,
}

pub(super) fn rates(class: usize) -> &'static ByRate<f64> {
    if class == Class::Plain as usize { &OF_PLAIN } else { &OF_OTHERS }
}

impl Default for Losses {
    fn default() -> Self {
        Self { shares: USUAL }
    }
}

impl Losses {
    /// Every set has the rate at this position.
    #[cfg(test)]
    pub fn always(rate: usize) -> Self {
        Self { shares: [std::array::from_fn(|position| f32::from(position == rate)); CLASSES] }
    }

    /// Weighs the tub's shares by one set's likelihoods. Returns their total, and the set's expected rate.
    pub fn weigh(&self, class: usize, likelihoods: &ByRate<f32>) -> (f32, f32) {
        let (mut total, mut rate) = (0.0, 0.0);
        for ((share, likelihood), of_rate) in self.shares[class].iter().zip(likelihoods).zip(rates(class)) {
            total += share * likelihood;
            rate += share * likelihood * *of_rate as f32;
        }
        (total, rate / total)
    }

    /// The expected rate for each class, of a set that has shown nothing yet.
    pub fn usual_rates(&self) -> ByClass<f32> {
        std::array::from_fn(|class| self.weigh(class, &[1.0; RATES]).1)
    }

    /// Expectation-maximisation, from each set's evidence and the probability that the set is there.
    pub fn learn(&mut self, sets: &[(f32, &LossEvidence)]) {
        for class in 0..CLASSES {
            // A set with no line of this class would only slow the learning down.
            let telling =
                sets.iter().filter(|(_, evidence)| evidence.0[class].iter().any(|&likelihood| likelihood < 1.0));
            for _ in 0..LEARNING_ROUNDS {
                let mut counts = USUAL[class].map(|share| PRIOR_SETS * share);
                for (present, LossEvidence(evidence)) in telling.clone() {
                    let weight = present / self.weigh(class, &evidence[class]).0;
                    for (rate, count) in counts.iter_mut().enumerate() {
                        *count += weight * self.shares[class][rate] * evidence[class][rate];
                    }
                }
                let total: f32 = counts.iter().sum();
                self.shares[class] = counts.map(|count| count / total);
            }
        }
    }
}
