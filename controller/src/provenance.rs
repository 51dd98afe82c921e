//! What a recording says of the settings, catalogue and prices that it was made with.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use setsort_catalog::fingerprint;
use setsort_engine::{Economics, Inference, Knowledge, Rule};
use setsort_proto::Opening;

use crate::{ledger::Fact, settings::CatalogArgs};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub setsort_version: String,
    pub economics: Economics,
    pub inference: Inference,
    pub largest_piece_mm: Option<f32>,
    /// `None` for the usual ones.
    pub rules: Option<Vec<Rule>>,
    pub files: CatalogArgs,
    /// In place of a catalogue's file: the size of a made-up one.
    pub made_up_sets: Option<usize>,
    pub fingerprints: Fingerprints,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprints {
    catalog: u32,
    prices: u32,
    part_prices: u32,
    popularity: u32,
}

impl Provenance {
    pub fn new(knowledge: &Knowledge, files: CatalogArgs) -> Self {
        Self {
            setsort_version: env!("CARGO_PKG_VERSION").to_owned(),
            economics: knowledge.economics.clone(),
            inference: knowledge.inference,
            largest_piece_mm: knowledge.largest_piece_mm(),
            rules: knowledge.rules().map(<[Rule]>::to_vec),
            files,
            made_up_sets: None,
            fingerprints: Fingerprints::of(knowledge),
        }
    }
}

impl Fingerprints {
    pub fn of(knowledge: &Knowledge) -> Self {
        // Without the estimates, which are the engine's own work.
        let prices = knowledge.catalog.set_ids().map(|set| knowledge.prices.of(set));
        Self {
            catalog: knowledge.catalog.fingerprint(),
            prices: fingerprint(&Vec::from_iter(prices.map(|price| (!price.is_estimate).then_some(price.amount)))),
            part_prices: fingerprint(&knowledge.part_prices),
            popularity: fingerprint(&knowledge.popularity),
        }
    }

    pub fn has_catalog_of(self, other: Self) -> bool {
        self.catalog == other.catalog
    }

    /// The first that differs, in words, with the argument that names it.
    pub fn first_difference(self, other: Self) -> Option<(&'static str, &'static str)> {
        let differences = [
            (self.catalog != other.catalog, ("another catalogue", "--catalog")),
            (self.prices != other.prices, ("other prices", "--prices")),
            (self.part_prices != other.part_prices, ("other part prices", "--part-prices")),
            (self.popularity != other.popularity, ("other owner counts", "--popularity")),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map(|(_, what)| what)
    }
}

/// The contents of an [`Opening`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Basis<'a> {
    pub provenance: Cow<'a, Provenance>,
    /// Of the tub under way.
    pub facts: Cow<'a, [Fact]>,
}

impl Basis<'_> {
    pub fn opening(provenance: &Provenance, facts: &[Fact]) -> Opening {
        let basis = Basis { provenance: Cow::Borrowed(provenance), facts: Cow::Borrowed(facts) };
        Opening(serde_json::to_string(&basis).expect("facts hold nothing that JSON refuses"))
    }
}
