//! How unevenly loose pieces are spread over the elements. Real piles are far lumpier than a random draw would be.

/// When part of a set is loose in a tub, about this share of it usually is.
const USUAL_SCRAP_SHARE: f32 = 0.15;
/// The usual squared relative error of an element's expected frequency, and the least that is believed.
const USUAL_FREQUENCY_ERROR: f32 = 0.2;
const LEAST_FREQUENCY_ERROR: f32 = 0.1;
/// It takes this many possible pairs of like pieces, or this many common elements, to move an estimate halfway.
const PRIOR_PAIRS: f32 = 100.0;
const PRIOR_ELEMENTS: f32 = 20.0;
/// An element is rare if fewer loose pieces of it than this are expected, and common if more than that.
const RARE_BELOW: f32 = 0.5;
const COMMON_FROM: f32 = 3.0;
/// Evidence is tempered once the frequency error is above this, which simulated tubs seldom reach.
const TEMPERED_FROM: f32 = 0.3;
/// One element adds at most this to the squared error.
const MAX_SQUARED_ERROR: f32 = 9.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dispersion {
    scrap_share: f32,
    frequency_error: f32,
}

/// The loose pieces of one element.
pub(super) struct LooseCount {
    pub count: f32,
    pub expected: f32,
    /// Besides one piece of the element, how many more its set holds, on average.
    pub companions: f32,
}

impl Default for Dispersion {
    fn default() -> Self {
        Self { scrap_share: USUAL_SCRAP_SHARE, frequency_error: USUAL_FREQUENCY_ERROR }
    }
}

impl Dispersion {
    /// By the method of moments: rare elements show how pieces clump, and common ones how far frequencies are off.
    pub fn learnt(self, counts: impl Iterator<Item = LooseCount>, seen_share: f32) -> Self {
        let (mut pairs, mut possible_pairs) = (PRIOR_PAIRS * USUAL_SCRAP_SHARE, PRIOR_PAIRS);
        let (mut errors, mut elements) = (PRIOR_ELEMENTS * USUAL_FREQUENCY_ERROR, PRIOR_ELEMENTS);
        for LooseCount { count, expected, companions } in counts {
            if expected < RARE_BELOW {
                pairs += count * (count - 1.0).min(companions).max(0.0);
                possible_pairs += count * companions * seen_share;
            } else if expected > COMMON_FROM {
                let error = (count - expected) / expected;
                let by_chance = (1.0 + self.scrap_share * companions * seen_share) / expected;
                errors += (error * error).min(MAX_SQUARED_ERROR) - by_chance;
                elements += 1.0;
            }
        }
        Self { scrap_share: pairs / possible_pairs, frequency_error: (errors / elements).max(LEAST_FREQUENCY_ERROR) }
    }

    /// How far the variance of an element's loose count exceeds its mean.
    pub fn excess(self, mean: f64, companions: f32, seen_share: f64) -> f64 {
        mean * (f64::from(self.scrap_share * companions) * seen_share + f64::from(self.frequency_error) * mean)
    }

    /// What a set's log likelihood ratio is multiplied by. Where counts stray this far from what is expected, they also
    /// stray together, so that chance patterns look like sets more often than independent counts would allow.
    pub fn temper(self) -> f32 {
        (TEMPERED_FROM / self.frequency_error).min(1.0).sqrt()
    }
}
