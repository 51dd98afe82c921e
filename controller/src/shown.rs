//! How a piece looks on the page and on a packing sheet.

use setsort_catalog::Catalog;
use setsort_proto::{Lot, NamedElement};

pub const STYLE: &str = include_str!("../assets/page.css");

pub struct Shown {
    pub name: String,
    pub part: String,
    pub color: String,
    /// As `#rrggbb`.
    pub rgb: String,
    pub picture: Option<String>,
    pub quantity: u32,
}

/// A catalogue may hold any text, and only an address on the web is a picture.
pub fn picture(address: &str) -> Option<String> {
    (address.starts_with("https://") || address.starts_with("http://")).then(|| address.to_owned())
}

impl Shown {
    pub fn new(catalog: &Catalog, part: &str, color: i32, quantity: u32) -> Self {
        let (element, color) = (catalog.element_of(part, color), catalog.color(setsort_catalog::ColorId(color)));
        let [red, green, blue] = color.map_or([200; 3], |color| color.rgb);
        Self {
            name: element.map_or("Not in the catalogue".to_owned(), |element| catalog.name_of(element)),
            part: part.to_owned(),
            color: color.map(|color| color.name.clone()).unwrap_or_default(),
            rgb: format!("#{red:02x}{green:02x}{blue:02x}"),
            picture: element.and_then(|element| picture(catalog.picture(element)?)),
            quantity,
        }
    }

    pub fn of_lot(catalog: &Catalog, lot: &Lot) -> Self {
        Self::new(catalog, &lot.part, lot.color, lot.quantity)
    }

    pub fn of_element(catalog: &Catalog, element: &NamedElement) -> Self {
        Self::new(catalog, &element.part, element.color, 1)
    }
}
