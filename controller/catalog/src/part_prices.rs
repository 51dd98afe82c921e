//! What single parts and whole minifigures sell for.

use std::{collections::BTreeMap, path::Path};

use setsort_proto::IdSpace;

use crate::{Catalog, ColorId, Element, Listing, PartId, prices::PRICE_COLUMN, table::TableError};

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct PartPrices {
    by_element: Vec<f32>,
    /// Whole minifigures, and other things that no set lists.
    uncatalogued: BTreeMap<String, f32>,
    /// For a part in a colour that no set has. With no colour, the price holds for any.
    #[serde(skip)]
    by_part: BTreeMap<(PartId, Option<ColorId>), f32>,
}

impl PartPrices {
    /// Reads a table with the columns `part_num`, `color_id` and `price`. An empty colour means any.
    pub fn read(catalog: &Catalog, path: &Path) -> Result<Self, TableError> {
        let columns = [&["part_num", "part", "fig_num"][..], &["color_id", "color", "colour"], PRICE_COLUMN];
        let listing = Listing::read(path, columns, Default::default(), |[number, color, _]| {
            let color = if color.is_empty() { None } else { Some(ColorId(color.integer()?)) };
            let color = color.filter(|&color| color != ColorId::ANY);
            Ok((format!("part {}", number.id()?), Some((number.id()?.to_ascii_lowercase(), color))))
        })?;
        Ok(Self::new(catalog, listing.amounts))
    }

    /// Mould variants cannot be told apart, so the cheapest sets the price.
    pub fn new(catalog: &Catalog, prices: impl IntoIterator<Item = ((String, Option<ColorId>), f32)>) -> Self {
        let mut all = Self::default();
        for ((number, color), price) in prices {
            let parts = catalog.parts_meant(IdSpace::Rebrickable, &number);
            for (part, _) in &parts {
                let lowest = all.by_part.entry((catalog.part(*part).mould, color)).or_insert(price);
                *lowest = price.min(*lowest);
            }
            if parts.is_empty() {
                let lowest = all.uncatalogued.entry(number).or_insert(price);
                *lowest = price.min(*lowest);
            }
        }
        all.by_element = catalog.elements().iter().map(|&element| all.of_part(catalog, element)).collect();
        all
    }

    pub fn is_empty(&self) -> bool {
        self.by_element.is_empty()
    }

    /// Zero if it has no price.
    pub fn of(&self, element: crate::ElementId) -> f32 {
        self.by_element.get(element.index()).copied().unwrap_or(0.0)
    }

    /// The same for any part in any colour.
    pub fn of_part(&self, catalog: &Catalog, element: Element) -> f32 {
        let Element { part, color } = catalog.merged(element);
        self.by_part.get(&(part, Some(color))).or(self.by_part.get(&(part, None))).copied().unwrap_or(0.0)
    }

    pub fn of_uncatalogued(&self, number: &str) -> Option<f32> {
        self.uncatalogued.get(&number.trim().to_ascii_lowercase()).copied()
    }
}
