//! What each set sells for when it is complete.

use std::path::Path;

use crate::{
    Catalog, Listing, SetId,
    estimate::PriceModel,
    table::{Column, TableError},
};

pub(crate) const PRICE_COLUMN: Column =
    &["price", "price_mean", "current_price", "price_usd", "price_eur", "price_gbp"];

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Price {
    pub amount: f32,
    pub is_estimate: bool,
}

/// A price for every set of one catalogue.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Prices(Vec<Price>);

impl Prices {
    /// Takes the `known` prices and estimates the rest from them.
    pub fn new(catalog: &Catalog, known: impl IntoIterator<Item = (SetId, f32)>) -> Self {
        let mut listed = vec![None; catalog.sets().len()];
        // A bundle's price is mostly for the sets inside it, which are sorted as themselves.
        for (set, amount) in known.into_iter().filter(|(set, _)| !catalog.set(*set).bundle) {
            listed[set.index()] = Some(amount);
        }
        let model = PriceModel::fit(catalog, &listed);
        let price = |set: SetId| {
            let of_same_contents =
                || catalog.identical_to(set).filter_map(|other| listed[other.index()]).reduce(f32::min);
            let amount = listed[set.index()].or_else(of_same_contents).unwrap_or_else(|| model.estimate(catalog, set));
            Price { amount, is_estimate: listed[set.index()].is_none() }
        };
        Self(catalog.set_ids().map(price).collect())
    }

    /// Every set at the same price per piece.
    pub fn assumed(catalog: &Catalog, per_piece: f32) -> Self {
        Self(
            catalog
                .sets()
                .iter()
                .map(|set| Price { amount: per_piece * set.size() as f32, is_estimate: true })
                .collect(),
        )
    }

    /// Reads a table with the columns `set_num` and `price`.
    pub fn read_listing(catalog: &Catalog, path: &Path) -> Result<Listing<SetId>, TableError> {
        Listing::of_sets(catalog, path, PRICE_COLUMN, Default::default())
    }

    pub fn set(&mut self, set: SetId, amount: f32) {
        self.0[set.index()] = Price { amount, is_estimate: false };
    }

    #[inline]
    pub fn of(&self, set: SetId) -> Price {
        self.0[set.index()]
    }
}
