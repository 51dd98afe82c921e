//! How many pieces are left after repeated sweeps, each of which takes away what it finds. `docs/analysis.md` has
//! the models. Everything is summed or integrated; nothing is sampled.

mod constant;
mod distribution;
mod quadrature;
mod varied;

use serde::Serialize;

pub use self::distribution::Distribution;

pub const MAX_SWEEPS: usize = 50;
pub const MAX_FOUND: u64 = 10_000_000;
pub const MAX_MAXIMUM: u64 = 1000 * MAX_FOUND;
/// The answer rests on the maximum if one ten times as large moves it by this share.
const NOTABLE_CHANGE: f64 = 0.02;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    /// Some pieces are harder to find than others.
    #[default]
    Varied,
    /// A sweep finds every piece with the same chance.
    Constant,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadSweeps {
    #[error(
        "no sweep found anything, so nothing shows how well a sweep finds pieces; there is no sign that any is left"
    )]
    NothingFound,
    #[error("there may be at most {MAX_SWEEPS} sweeps")]
    TooManySweeps,
    #[error("the sweeps may find at most {MAX_FOUND} pieces in all")]
    TooManyPieces,
    #[error("the maximum must lie between the {0} pieces found and {MAX_MAXIMUM}")]
    Maximum(u64),
}

#[derive(Clone, Debug)]
pub struct Remaining {
    pub found: u64,
    /// The most pieces that there can have been.
    pub maximum: u64,
    pub distribution: Distribution,
    /// The sweeps do not rule out more than the maximum, so that decides the mean or the interval.
    pub rests_on_maximum: bool,
}

/// What a model says of one number of pieces left.
#[derive(Clone, Copy, Debug)]
struct Belief {
    /// Up to a constant.
    log_weight: f64,
    /// The chance that the next sweep finds a given one of them.
    catch: f64,
}

/// Returns the number found in all, if the counts are within the limits.
pub fn check(counts: &[u64]) -> Result<u64, BadSweeps> {
    match counts.iter().fold(0, |sum: u64, count| sum.saturating_add(*count)) {
        _ if counts.len() > MAX_SWEEPS => Err(BadSweeps::TooManySweeps),
        found if found > MAX_FOUND => Err(BadSweeps::TooManyPieces),
        found => Ok(found),
    }
}

impl Model {
    /// Without a `maximum`, it is 1,000 times the pieces found, and at least 3,000.
    pub fn remaining(self, counts: &[u64], maximum: Option<u64>) -> Result<Remaining, BadSweeps> {
        let found = Some(check(counts)?).filter(|found| *found > 0).ok_or(BadSweeps::NothingFound)?;
        let maximum = maximum.unwrap_or((1000 * found).max(3000));
        if !(found..=MAX_MAXIMUM).contains(&maximum) {
            return Err(BadSweeps::Maximum(found));
        }
        let counts: Vec<_> = counts.iter().map(|&count| count as f64).collect();
        let model: Box<dyn Fn(f64) -> Belief> = match self {
            Self::Varied => Box::new(varied::posterior(&counts)),
            Self::Constant => Box::new(constant::posterior(&counts)),
        };
        let mut known = std::collections::BTreeMap::new();
        let mut belief = |left: u64| *known.entry(left).or_insert_with(|| model(left as f64));
        let [distribution, wider] = [maximum, 10 * maximum].map(|most| Distribution::new(most - found, &mut belief));
        let moves =
            |figure: fn(&Distribution) -> f64| figure(&wider) > (1.0 + NOTABLE_CHANGE) * figure(&distribution) + 0.01;
        let rests_on_maximum = moves(Distribution::mean) || moves(|distribution| distribution.interval().1 as f64);
        Ok(Remaining { found, maximum, distribution, rests_on_maximum })
    }
}
