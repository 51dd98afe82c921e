//! What each set sells for when it is complete.

use std::path::Path;

use crate::{
    Catalog, SetId,
    estimate::PriceModel,
    table::{self, Amounts, Column, TableError},
};

const SET_COLUMN: Column = &["set_num", "set_number", "set_id", "set", "number"];
const PRICE_COLUMN: Column = &["price", "price_mean", "current_price"];
const NO_PRICE: [&str; 6] = ["", "-", "n/a", "na", "#n/a", "null"];
const MAX_PRICE: f64 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub amount: f32,
    pub is_estimate: bool,
}

/// A price for every set of one catalogue.
#[derive(Clone, Debug, PartialEq)]
pub struct Prices(Vec<Price>);

/// What a price file held.
#[derive(Debug, Default, PartialEq)]
pub struct PriceReport {
    pub priced: usize,
    /// Set numbers that the catalogue lacks.
    pub unknown_sets: Vec<String>,
}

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

    /// Reads a table with the columns `set_num` and `price`, where 0 or nothing means unknown.
    pub fn read(catalog: &Catalog, path: &Path) -> Result<(Self, PriceReport), TableError> {
        let (mut rows, mut amounts, mut report) = (Vec::new(), Amounts::default(), PriceReport::default());
        table::read(path, [SET_COLUMN, PRICE_COLUMN], |[number, price]| {
            let text = price.text()?;
            if !NO_PRICE.iter().any(|word| word.eq_ignore_ascii_case(text)) {
                let number = number.id()?;
                rows.push((catalog.find_set(number).ok_or_else(|| number.to_owned()), price.line()));
                amounts.push(price)?;
            }
            Ok(())
        })?;
        let fail = |line, cause| TableError::new(path, line, cause);
        let amounts = amounts.finish().map_err(|(line, cause)| fail(Some(line), cause))?;

        let mut known = std::collections::BTreeMap::new();
        for ((set, line), amount) in rows.into_iter().zip(amounts).filter(|(_, amount)| *amount > 0.0) {
            if amount > MAX_PRICE {
                return Err(fail(Some(line), format!("a price may be at most {MAX_PRICE}")));
            }
            match set.map(|set| (set, known.insert(set, (amount as f32, line)))) {
                Err(number) => report.unknown_sets.push(number),
                Ok((set, Some((other, earlier)))) if other != amount as f32 => {
                    let number = &catalog.set(set).number;
                    return Err(fail(Some(line), format!("set {number} already has another price on line {earlier}")));
                }
                Ok(_) => {}
            }
        }
        if known.is_empty() && !report.unknown_sets.is_empty() {
            let example = &report.unknown_sets[0];
            return Err(fail(None, format!("none of its sets, such as {example:?}, is in the catalogue")));
        }
        report.priced = known.len();
        Ok((Self::new(catalog, known.into_iter().map(|(set, (amount, _))| (set, amount))), report))
    }

    #[inline]
    pub fn of(&self, set: SetId) -> Price {
        self.0[set.index()]
    }
}
