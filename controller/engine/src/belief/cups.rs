//! Loose pieces also come by the cup: many of one element, far beyond what its frequency would give.

use libm::{exp, log};

use super::{counts::Saddlepoint, tally::Scene};

/// Before anything is known of a tub, one element in this many is taken to have come by the cup.
const USUAL_ONE_IN: f64 = 1000.0;
/// It takes this many common elements to move that halfway to what the tub shows.
const PRIOR_ELEMENTS: f64 = 500.0;
const SURE: f32 = 0.95;
/// A cup's size has a Lomax distribution with shape 1, and this median.
const MEDIAN_PIECES: f64 = 30.0;
/// A count within this many standard deviations of its mean needs no cup to explain it.
const USUAL_DEVIATIONS: f64 = 2.0;

/// What a tub has shown of cups.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cups {
    /// That any one element came by the cup.
    pub chance: f64,
    /// How many elements surely did.
    pub sure: usize,
}

impl Cups {
    /// From each common element's probability of a cup.
    pub fn learn(probabilities: impl Iterator<Item = f32>) -> Self {
        let (mut cups, mut elements, mut sure) = (PRIOR_ELEMENTS / USUAL_ONE_IN, PRIOR_ELEMENTS, 0);
        for probability in probabilities {
            (cups, elements) = (cups + f64::from(probability), elements + 1.0);
            sure += usize::from(probability > SURE);
        }
        Self { chance: cups / elements, sure }
    }
}

/// An element's count, as what the sets and the usual loose pieces give, plus perhaps a cup.
#[derive(Clone, Copy, Debug)]
pub(super) struct WithCup {
    usual: Saddlepoint,
    usual_mean: f64,
    /// Above this count a cup is considered.
    usual_limit: f64,
    chance: f64,
    /// How many pieces of a median cup have been read.
    median: f64,
}

impl WithCup {
    pub fn new(usual: Saddlepoint, scene: Scene) -> Self {
        let (mean, variance) = usual.moments();
        let usual_limit = mean + 2.0 + USUAL_DEVIATIONS * variance.sqrt();
        Self {
            usual,
            usual_mean: mean,
            usual_limit,
            chance: scene.cup_chance,
            median: MEDIAN_PIECES * scene.read_share + 1.0,
        }
    }

    /// P(n - 1) / P(n), for n from `count` downwards in steps of one.
    pub fn steps_down(self, count: f64) -> impl Iterator<Item = f64> {
        let mut odds_against = self.log_odds_against_cup(count);
        let counts = (0..).map(move |x| count - f64::from(x)).take_while(|&count| count > 0.05);
        counts.map(move |count| {
            let usual = self.usual.step_down(count);
            let Some(log_odds) = odds_against.as_mut().filter(|_| count > self.usual_limit) else { return usual };
            let (of_cup, odds) = (self.cup_density(count - 1.0) / self.cup_density(count), exp(log_odds.min(50.0)));
            *log_odds += log(usual / of_cup);
            (odds * usual + of_cup) / (odds + 1.0)
        })
    }

    /// How many of `count` pieces are neither a likely set's nor a cup's.
    pub fn clumped_part(self, count: f64) -> f64 {
        self.usual.clumped_part(count - self.chance_of_cup(count) * (count - self.usual_limit))
    }

    pub fn chance_of_cup(self, count: f64) -> f64 {
        self.log_odds_against_cup(count).map_or(0.0, |log_odds| 1.0 / (1.0 + exp(log_odds)))
    }

    fn log_odds_against_cup(self, count: f64) -> Option<f64> {
        (count > self.usual_limit)
            .then(|| self.usual.log_probability(count) - log(self.chance * self.cup_density(count)))
    }

    fn cup_density(self, count: f64) -> f64 {
        let beyond = self.median + count - self.usual_mean;
        self.median / (beyond * beyond)
    }
}
