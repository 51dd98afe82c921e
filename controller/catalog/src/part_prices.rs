//! What single parts and whole minifigures sell for.

use std::{collections::BTreeMap, path::Path};

use crate::{Catalog, ColorId, Listing, prices::PRICE_COLUMN, table::TableError};

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct PartPrices {
    by_element: Vec<f32>,
    /// Whole minifigures, and other things that no set lists.
    uncatalogued: BTreeMap<String, f32>,
}

impl PartPrices {
    /// Reads a table with the columns `part_num`, `color_id` and `price`. An empty colour means any.
    pub fn read(catalog: &Catalog, path: &Path) -> Result<Self, TableError> {
        let columns = [&["part_num", "part", "fig_num"][..], &["color_id", "color", "colour"], PRICE_COLUMN];
        let listing = Listing::read(path, columns, Default::default(), |[number, color, _]| {
            let color = if color.is_empty() { None } else { Some(ColorId(color.integer()?)) };
            Ok((format!("part {}", number.id()?), Some((number.id()?.to_ascii_lowercase(), color))))
        })?;
        Ok(Self::new(catalog, listing.amounts))
    }

    /// Mould variants cannot be told apart, so the cheapest sets the price.
    pub fn new(catalog: &Catalog, prices: impl IntoIterator<Item = ((String, Option<ColorId>), f32)>) -> Self {
        let (mut known, mut uncatalogued) = (BTreeMap::new(), BTreeMap::new());
        for ((number, color), price) in prices {
            let lowest = match catalog.find_part(&number) {
                Some(part) => known.entry((part, color)).or_insert(price),
                None => uncatalogued.entry(number).or_insert(price),
            };
            *lowest = price.min(*lowest);
        }
        let price = |e: &crate::Element| known.get(&(e.part, Some(e.color))).or(known.get(&(e.part, None))).copied();
        Self {
            by_element: catalog.elements().iter().map(|element| price(element).unwrap_or(0.0)).collect(),
            uncatalogued,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_element.is_empty()
    }

    /// Zero if it has no price.
    pub fn of(&self, element: crate::ElementId) -> f32 {
        self.by_element.get(element.index()).copied().unwrap_or(0.0)
    }

    pub fn of_uncatalogued(&self, number: &str) -> Option<f32> {
        self.uncatalogued.get(&number.trim().to_ascii_lowercase()).copied()
    }
}
