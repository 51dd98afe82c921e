//! How common each set is, from a table of owner counts.

use std::{collections::BTreeMap, path::Path};

use crate::{
    Catalog, Listing, SetId,
    table::{Amounts, TableError},
};

/// Collectors are not quite the people who sell tubs, so this share of a set's chance ignores the counts.
const EVEN_SHARE: f32 = 0.1;
/// A set that nobody counted is taken to be this common, against its year's average.
const UNCOUNTED: f32 = 0.4;

/// For each set, how much more often it turns up than the average set of its year.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(transparent)]
pub struct Popularity {
    factors: Vec<f32>,
    #[serde(skip)]
    owners: BTreeMap<SetId, f32>,
}

impl Popularity {
    /// Years are not compared, since far more people have recorded their recent sets.
    pub fn new(catalog: &Catalog, owners: &BTreeMap<SetId, f32>) -> Self {
        let mut years = BTreeMap::<u16, (f32, f32)>::new();
        for (&set, count) in owners {
            let (total, sets) = years.entry(catalog.set(set).year).or_default();
            (*total, *sets) = (*total + count, *sets + 1.0);
        }
        let relative = |set: SetId| match years.get(&catalog.set(set).year) {
            Some((total, sets)) => {
                owners.get(&catalog.first_version(set)).map_or(UNCOUNTED, |count| count * sets / total)
            }
            None => 1.0,
        };
        let factors = catalog.set_ids().map(|set| EVEN_SHARE + (1.0 - EVEN_SHARE) * relative(set)).collect();
        Self { factors, owners: owners.clone() }
    }

    /// Reads a table with the columns `set_num` and `owners`.
    pub fn read_listing(catalog: &Catalog, path: &Path) -> Result<Listing<SetId>, TableError> {
        Listing::of_sets(catalog, path, &["owners", "owned", "own_count"], Amounts::of_counts())
    }

    pub fn of(&self, set: SetId) -> f32 {
        self.factors[set.index()]
    }

    /// The count that the table gives for a set's first version.
    pub fn owners(&self, set: SetId) -> Option<f32> {
        self.owners.get(&set).copied()
    }
}
