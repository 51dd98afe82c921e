//! Estimates a set's price from its size, age and theme: a ridge regression on the logarithm of known prices.

use libm::{exp, log};
use nalgebra::{SMatrix, SVector};

use crate::{Catalog, Set, SetId};

/// The median asking price of used sets since 2000, in US dollars. With no known prices, this is the estimate.
const USUAL_PER_PIECE: f64 = 0.13;
/// How many sets' worth of evidence it takes to move a slope, or a theme, halfway from zero.
const SLOPE_SHRINKAGE: f64 = 3.0;
const THEME_SHRINKAGE: f64 = 3.0;
/// The level moves sooner, since it carries the user's currency, but not for one or two favourite sets.
const LEVEL_SHRINKAGE: f64 = 2.0;
/// With few prices the slopes are held much tighter, or they would carry a chance pattern to sets far away.
const FEW_PRICES: f64 = 200.0;
const FEATURES: usize = 5;
const ROUNDS: usize = 4;

type Features = SVector<f64, FEATURES>;

pub(crate) struct PriceModel {
    slopes: Features,
    /// What each theme adds to its parent's.
    themes: Vec<f64>,
}

impl PriceModel {
    pub fn fit(catalog: &Catalog, known: &[Option<f32>]) -> Self {
        let examples: Vec<_> = (catalog.sets().iter().zip(known))
            .filter_map(|(set, price)| Some((set, f64::from((*price)?))))
            .filter(|(set, _)| !set.lines.is_empty())
            .map(|(set, price)| (set, features(set), log(price / usual_price(set))))
            .collect();
        let mut gram = SMatrix::<f64, FEATURES, FEATURES>::identity()
            * (SLOPE_SHRINKAGE + FEW_PRICES / (1.0 + examples.len() as f64));
        gram[(0, 0)] = LEVEL_SHRINKAGE;
        let mut in_theme = vec![Vec::new(); catalog.themes().len()];
        for (index, (set, x, _)) in examples.iter().enumerate() {
            gram += x * x.transpose();
            catalog.themes_of(set).for_each(|theme| in_theme[usize::from(theme)].push(index));
        }
        let solver = gram.cholesky().expect("the ridge makes the matrix positive definite");

        // Backfitting: slopes and themes take turns to explain what the other leaves.
        let mut model = Self { slopes: Features::zeros(), themes: vec![0.0; in_theme.len()] };
        let mut left: Vec<_> = examples.iter().map(|example| example.2).collect();
        for _ in 0..ROUNDS {
            let moment: Features =
                examples.iter().zip(&left).map(|((_, x, _), left)| x * (left + x.dot(&model.slopes))).sum();
            let change = solver.solve(&moment) - model.slopes;
            model.slopes += change;
            examples.iter().zip(&mut left).for_each(|((_, x, _), left)| *left -= x.dot(&change));
            for (effect, members) in model.themes.iter_mut().zip(&in_theme) {
                let total: f64 = members.iter().map(|&index| left[index] + *effect).sum();
                let change = total / (members.len() as f64 + THEME_SHRINKAGE) - *effect;
                *effect += change;
                members.iter().for_each(|&index| left[index] -= change);
            }
        }
        model
    }

    /// The median price of such a set. Prices are heavy-tailed, so the mean would flatter most sets.
    pub fn estimate(&self, catalog: &Catalog, set: SetId) -> f32 {
        let set = catalog.set(set);
        let theme: f64 = catalog.themes_of(set).map(|theme| self.themes[usize::from(theme)]).sum();
        (usual_price(set) * exp(features(set).dot(&self.slopes) + theme)) as f32
    }
}

fn usual_price(set: &Set) -> f64 {
    USUAL_PER_PIECE * f64::from(set.size().max(1))
}

fn features(set: &Set) -> Features {
    let size = log(f64::from(set.size().max(1)) / 150.0) / 1.5;
    let age = (2005.0 - f64::from(set.year.clamp(1950, 2050))) / 15.0;
    Features::from([1.0, size, size * size, age, age * age])
}
