//! Tables that give an amount for each of some things: a price, or a count of owners.

use std::{collections::BTreeMap, path::Path};

use crate::{
    Catalog, SetId,
    table::{self, Amounts, Cell, Column, OPTIONAL, TableError},
};

/// Brickset has both a `Number` and a `SetID`, which is then a key of its own.
const SET_COLUMN: Column = &["set_num", "set_number", "number", "set_id", "set"];
const VARIANT_COLUMN: Column = &["variant", "number_variant", OPTIONAL];
const NO_AMOUNT: [&str; 8] = ["", "-", "$-", "none", "n/a", "na", "#n/a", "null"];
const MAX_AMOUNT: f64 = 1e9;

#[derive(Debug, PartialEq)]
pub struct Listing<K> {
    pub amounts: BTreeMap<K, f32>,
    /// What the table lists and the catalogue lacks.
    pub unknown: Vec<String>,
}

impl Listing<SetId> {
    pub(crate) fn of_sets(
        catalog: &Catalog,
        path: &Path,
        amount: Column,
        amounts: Amounts,
    ) -> Result<Self, TableError> {
        Self::read(path, [SET_COLUMN, VARIANT_COLUMN, amount], amounts, |[number, variant, _]| {
            let number = match number.id()? {
                whole if variant.is_empty() || whole.ends_with(&format!("-{}", variant.text_id())) => whole.to_owned(),
                number => format!("{number}-{}", variant.text_id()),
            };
            let set = catalog.find_set(&number);
            Ok((number, set))
        })
    }
}

impl<K: Ord> Listing<K> {
    /// The last column is the amount, where 0 or nothing means unknown. `identify` gives a row's name and its key.
    pub(crate) fn read<const N: usize>(
        path: &Path,
        columns: [Column; N],
        mut amounts: Amounts,
        identify: impl Fn([Cell; N]) -> Result<(String, Option<K>), String>,
    ) -> Result<Self, TableError> {
        let (mut rows, what) = (Vec::new(), columns[N - 1][0]);
        table::read(path, columns, |cells| {
            let text = cells[N - 1].text().replace(' ', "");
            if !NO_AMOUNT.iter().any(|word| word.eq_ignore_ascii_case(&text)) {
                rows.push((identify(cells)?, cells[N - 1].line()));
                amounts.push(cells[N - 1])?;
            }
            Ok(())
        })?;
        let fail = |line, cause| TableError::new(path, line, cause);
        let amounts = amounts.finish().map_err(|(line, cause)| fail(Some(line), cause))?;

        let (mut known, mut unknown) = (BTreeMap::new(), Vec::new());
        for (((name, key), line), amount) in rows.into_iter().zip(amounts).filter(|(_, amount)| *amount > 0.0) {
            if amount > MAX_AMOUNT {
                return Err(fail(Some(line), format!("{what} may be at most {MAX_AMOUNT}")));
            }
            match key.map(|key| known.insert(key, (amount as f32, line))) {
                None => unknown.push(name),
                Some(Some((other, earlier))) if other != amount as f32 => {
                    return Err(fail(Some(line), format!("{name} already has another {what} on line {earlier}")));
                }
                Some(_) => {}
            }
        }
        match unknown.first() {
            _ if !known.is_empty() => {
                Ok(Self { amounts: known.into_iter().map(|(key, (amount, _))| (key, amount)).collect(), unknown })
            }
            Some(example) => {
                Err(fail(None, format!("nothing that it lists, such as {example:?}, is in the catalogue")))
            }
            None => Err(fail(None, format!("no row has a value for {what}"))),
        }
    }
}
