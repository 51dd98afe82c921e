//! The kinds of piece that go missing at different rates.

use setsort_catalog::{Catalog, PartId};

/// Sellers and sieves take out parts from about this length: that of a plate of 14 studs.
const LARGE_FROM_MM: f32 = 110.0;
const FIGURE_CATEGORIES: [&str; 5] = ["Minifigs", "Heads", "Headwear", "Upper Body", "Lower Body"];
const ACCESSORY_CATEGORIES: [&str; 3] = ["Minifig", "Minidoll", "Animal"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Class {
    #[default]
    Plain,
    /// What a minifigure is made of.
    Figure,
    /// What it carries, and animals.
    Accessory,
    Print,
    Large,
}

pub(crate) const CLASSES: usize = 5;
pub(crate) type ByClass<T> = [T; CLASSES];

/// Each element's class, or `None` if it is longer than the largest piece that the rig takes.
pub(crate) fn of_elements(catalog: &Catalog, largest_piece_mm: Option<f32>) -> Vec<Option<Class>> {
    let mut of_parts = vec![None; catalog.parts().len()];
    let mut of_part = |part: PartId| {
        *of_parts[part.index()].get_or_insert_with(|| {
            let length = catalog.length_mm(part);
            let is_too_large = length.zip(largest_piece_mm).is_some_and(|(length, largest)| length > largest);
            (!is_too_large).then(|| Class::of(catalog, part, length))
        })
    };
    let mut classes: Vec<_> = catalog.elements().iter().map(|element| of_part(element.part)).collect();
    // Droids and the like are built of parts from other categories.
    let mut mostly_in_figures = vec![0_i64; classes.len()];
    for line in catalog.sets().iter().flat_map(|set| &set.lines) {
        mostly_in_figures[line.element.index()] += 2 * i64::from(line.in_figures) - i64::from(line.needs);
    }
    for (class, lead) in classes.iter_mut().zip(mostly_in_figures) {
        if lead > 0 {
            *class = class.and(Some(Class::Figure));
        }
    }
    classes
}

impl Class {
    fn of(catalog: &Catalog, id: PartId, length_mm: Option<f32>) -> Self {
        let part = catalog.part(id);
        let category = part.category.map_or("", |category| &catalog.categories()[usize::from(category)]);
        if category.starts_with("Mini") && FIGURE_CATEGORIES.iter().any(|ending| category.ends_with(ending)) {
            Self::Figure
        } else if category == "Baseplates" || length_mm.is_some_and(|length| length >= LARGE_FROM_MM) {
            Self::Large
        } else if part.name.contains("Print") || part.number.contains("pr0") {
            Self::Print
        } else if ACCESSORY_CATEGORIES.iter().any(|word| category.contains(word)) {
            Self::Accessory
        } else {
            Self::Plain
        }
    }
}
