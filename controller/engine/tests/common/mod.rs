#![allow(dead_code, reason = "each test file uses its own part")]

use std::sync::{Arc, LazyLock};

use setsort_catalog::{Catalog, CatalogBuilder, Color, ColorId, Entry, PartId, Prices, Role, Set, SetId};
use setsort_engine::{Economics, Knowledge};
use setsort_proto::Reading;
use setsort_sim::{Faults, Recipe, TrueTub, Workshop};

pub static KNOWLEDGE: LazyLock<Arc<Knowledge>> = LazyLock::new(|| {
    let made_up = setsort_sim::made_up_catalog(3000);
    let prices = Prices::new(&made_up.catalog, made_up.prices);
    Arc::new(Knowledge::new(made_up.catalog, prices, Economics::default(), None))
});

pub fn workshop(recipe: Recipe, faults: Faults, seed: u64) -> Workshop {
    Workshop::new(KNOWLEDGE.clone(), TrueTub::fill(&KNOWLEDGE.catalog, recipe, None, seed).unwrap(), faults, seed)
}

/// Set `n` is called `n-1`, is of the year 2000, and lists each of its pieces by part. Parts come in colour 0.
pub fn catalog_of(sets: &[Vec<u32>]) -> Catalog {
    let mut builder = CatalogBuilder::default();
    builder.add_color(Color { id: ColorId(0), name: "Black".into(), rgb: [0; 3], transparent: false });
    let category = builder.add_category("Bricks");
    for part in 0..=sets.iter().flatten().copied().max().unwrap() {
        builder.add_part(&part.to_string(), &format!("Brick {part}"), Some(category));
    }
    for (index, parts) in sets.iter().enumerate() {
        let entry = |&part| Entry { part: PartId(part), color: ColorId(0), quantity: 1, role: Role::Needed };
        builder.add_set(
            Set { number: format!("{index}-1"), year: 2000, ..Set::default() },
            parts.iter().map(entry).collect(),
        );
    }
    builder.build().unwrap()
}

/// The first sets have these prices, and the rest 10.
pub fn knowledge_of(sets: &[Vec<u32>], prices: &[f32]) -> Knowledge {
    let catalog = catalog_of(sets);
    let prices = Prices::new(
        &catalog,
        catalog.set_ids().map(|SetId(set)| (SetId(set), *prices.get(set as usize).unwrap_or(&10.0))),
    );
    Knowledge::new(catalog, prices, Economics::default(), None)
}

pub fn sure(part: u32) -> Reading {
    Reading { parts: vec![(part.to_string(), 1.0)], colors: vec![(0, 1.0)], ..Reading::default() }
}
