//! What each set sells for when it is complete.

use std::path::Path;

use crate::{
    Catalog, Listing, SetId,
    estimate::PriceModel,
    table::{Column, TableError},
};

pub(crate) const PRICE_COLUMN: Column = &[
    "price",
    "price_mean",
    // Brickset has given its used prices these names over the years.
    "bricklink_sold_price_used",
    "value_used_usd",
    "value_used_eur",
    "value_used_gbp",
    "value_used_cad",
    "value_used_aud",
    "used_value_usd",
    "used_value_eur",
    "used_value_gbp",
    "used_value_cad",
    "used_value_aud",
    "current_price",
    "price_usd",
    "price_eur",
    "price_gbp",
];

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
            listed[catalog.first_version(set).index()] = Some(amount);
        }
        let model = PriceModel::fit(catalog, &listed);
        let listed_for = |set: SetId| listed[catalog.first_version(set).index()];
        let price = |set: SetId| {
            // All the versions of a set sell for the same.
            let (own, first) = (listed_for(set), catalog.first_version(set));
            let of_same_contents = || catalog.identical_to(first).filter_map(listed_for).reduce(f32::min);
            let amount = own.or_else(of_same_contents).unwrap_or_else(|| model.estimate(catalog, first));
            Price { amount, is_estimate: own.is_none() }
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

    pub fn set(&mut self, catalog: &Catalog, set: SetId, amount: f32) {
        for version in catalog.versions(set) {
            self.0[version.index()] = Price { amount, is_estimate: false };
        }
    }

    #[inline]
    pub fn of(&self, set: SetId) -> Price {
        self.0[set.index()]
    }
}
