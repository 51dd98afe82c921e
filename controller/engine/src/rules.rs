//! Ordered rules for the pieces that no set wants.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use setsort_catalog::{Catalog, ColorId, Element, PartId};
use setsort_proto::{Bucket, IdSpace, Layout};

use crate::Knowledge;

const MOST_RULES: usize = 1000;
const MOST_IN_NAME: usize = 60;
/// Names, each with its categories, the most valuable first.
const USUAL: [(&str, &[&str]); 8] = [
    ("Minifigure parts", &["Minifig*", "Minidoll*"]),
    ("Technic", &["Technic*", "Pneumatics"]),
    ("Plates", &["Plate*", "Baseplates"]),
    ("Bricks", &["Brick*"]),
    ("Tiles", &["Tile*"]),
    ("Wheels and vehicles", &["Wheel*", "Transportation*", "Windscreen*"]),
    ("Windows and panels", &["Window*", "Panel*", "Bars*"]),
    ("Plants and animals", &["Plant*", "Animal*"]),
];

/// A piece must meet every condition that is given. Names may start or end with `*`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    pub bucket: Option<Bucket>,
    pub categories: Vec<String>,
    pub colors: Vec<String>,
    pub parts: Vec<String>,
    pub min_price: Option<f32>,
    /// Parts, each in one colour or any, with how many to collect.
    pub wanted: Option<Vec<(String, Option<i32>, u32)>>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadRule {
    #[error("there may be at most {MOST_RULES} leftovers rules")]
    TooMany,
    #[error("each leftovers rule needs a `name` of its own, of at most {MOST_IN_NAME} characters, which {0:?} is not")]
    Name(String),
    #[error(
        "leftovers rule {rule:?}: the catalogue has no {kind} {name:?}; a name that only starts so needs a * at its end"
    )]
    Unknown { rule: String, kind: &'static str, name: String },
    #[error("leftovers rule {0:?}: `min_price` needs an amount, and the setting controller.part_prices")]
    Price(String),
    #[error("leftovers rule {0:?}: {1} {2}")]
    Bucket(String, Bucket, &'static str),
}

/// A rule in the catalogue's terms.
#[derive(Debug, Default)]
pub(crate) struct Sieve {
    pub name: String,
    pub bucket: Option<Bucket>,
    categories: Option<BTreeSet<u16>>,
    colors: Option<BTreeSet<ColorId>>,
    parts: Option<BTreeSet<PartId>>,
    min_price: f32,
    pub quotas: Option<BTreeMap<(PartId, Option<ColorId>), u32>>,
}

impl Sieve {
    /// It has its bucket from the start, and no set can take that.
    pub fn is_reserved(&self) -> bool {
        self.bucket.is_some() || self.quotas.is_some()
    }

    /// Whatever its quotas say.
    pub fn passes(&self, knowledge: &Knowledge, element: Element) -> bool {
        let category = knowledge.catalog.part(element.part).category;
        self.categories.as_ref().is_none_or(|categories| category.is_some_and(|own| categories.contains(&own)))
            && self.colors.as_ref().is_none_or(|colors| colors.contains(&element.color))
            && self.parts.as_ref().is_none_or(|parts| parts.contains(&element.part))
            && (self.min_price <= 0.0 || knowledge.part_prices.of_part(&knowledge.catalog, element) >= self.min_price)
    }

    /// Those of the usual rules that mean anything in this catalogue.
    pub fn usual(catalog: &Catalog) -> Vec<Self> {
        let sieve = |(name, patterns): (&str, &[&str])| {
            let found = BTreeSet::from_iter(patterns.iter().flat_map(|pattern| categories(catalog, pattern)));
            (!found.is_empty()).then(|| Self { name: name.to_owned(), categories: Some(found), ..Self::default() })
        };
        USUAL.into_iter().filter_map(sieve).collect()
    }

    fn new(knowledge: &Knowledge, rule: &Rule) -> Result<Self, BadRule> {
        let catalog = &knowledge.catalog;
        if rule.min_price.is_some_and(|price| !price.is_finite() || knowledge.part_prices.is_empty()) {
            return Err(BadRule::Price(rule.name.clone()));
        }
        let colors = |pattern: &str| {
            let exact = pattern
                .trim()
                .parse()
                .ok()
                .map(ColorId)
                .or(catalog.find_color(pattern).filter(|_| !pattern.contains('*')));
            let named = catalog.colors().iter().filter(|color| Some(color.id) == exact || fits(pattern, &color.name));
            named.map(|color| color.id).collect()
        };
        let parts = |pattern: &str| match pattern.contains('*') {
            true => catalog.parts().iter().filter(|part| fits(pattern, &part.number)).map(|part| part.mould).collect(),
            false => catalog
                .parts_meant(IdSpace::Rebrickable, pattern)
                .iter()
                .map(|&(part, _)| catalog.part(part).mould)
                .collect(),
        };
        let quotas = rule.wanted.as_ref().map(|wanted| {
            let mut quotas = BTreeMap::<_, u32>::new();
            for (part, color, quantity) in
                wanted.iter().filter_map(|(part, color, n)| Some((catalog.find_part(part)?, color, n)))
            {
                let quota = quotas.entry((part, color.map(ColorId))).or_default();
                *quota = quota.saturating_add(*quantity);
            }
            quotas
        });
        Ok(Self {
            name: rule.name.clone(),
            bucket: rule.bucket,
            categories: any_of(rule, "category", &rule.categories, |pattern| categories(catalog, pattern))?,
            colors: any_of(rule, "colour", &rule.colors, colors)?,
            parts: any_of(rule, "part", &rule.parts, parts)?,
            min_price: rule.min_price.unwrap_or(0.0),
            quotas,
        })
    }
}

impl Knowledge {
    /// `None` keeps the usual ones. Call it once the part prices are in.
    pub fn set_rules(&mut self, rules: Option<Vec<Rule>>) -> Result<(), BadRule> {
        let Some(given) = &rules else { return Ok(()) };
        let mut names = BTreeSet::new();
        let is_good = |name: &str| (1..=MOST_IN_NAME).contains(&name.trim().chars().count());
        if given.len() > MOST_RULES {
            return Err(BadRule::TooMany);
        } else if let Some(rule) = given.iter().find(|rule| !is_good(&rule.name) || !names.insert(&rule.name)) {
            return Err(BadRule::Name(rule.name.clone()));
        }
        self.sieves = given.iter().map(|rule| Sieve::new(self, rule)).collect::<Result<_, _>>()?;
        self.rules = rules;
        Ok(())
    }

    /// Whether each rule that names a bucket can have it.
    pub fn check_rules(&self, layout: &Layout) -> Result<(), BadRule> {
        let mut taken = BTreeSet::new();
        for (sieve, bucket) in self.sieves.iter().filter_map(|sieve| Some((sieve, sieve.bucket?))) {
            let why = match bucket {
                _ if bucket == layout.safe => "is the safe one",
                _ if bucket.0 >= layout.buckets => "is not one of the rig's, which count from 0",
                _ if !taken.insert(bucket) => "is another rule's",
                _ => continue,
            };
            return Err(BadRule::Bucket(sieve.name.clone(), bucket, why));
        }
        Ok(())
    }
}

/// `None` if there are no patterns. A pattern that finds nothing is taken for a mistake.
fn any_of<T: Ord>(
    rule: &Rule,
    kind: &'static str,
    patterns: &[String],
    find: impl Fn(&str) -> Vec<T>,
) -> Result<Option<BTreeSet<T>>, BadRule> {
    let mut all = BTreeSet::new();
    for pattern in patterns {
        let found = Some(find(pattern)).filter(|found| !found.is_empty());
        all.extend(found.ok_or_else(|| BadRule::Unknown { rule: rule.name.clone(), kind, name: pattern.clone() })?);
    }
    Ok((!patterns.is_empty()).then_some(all))
}

fn categories(catalog: &Catalog, pattern: &str) -> Vec<u16> {
    (0..).zip(catalog.categories()).filter(|(_, name)| fits(pattern, name)).map(|(id, _)| id).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.trim().to_lowercase(), name.to_lowercase());
    let core = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => name.contains(core),
        (true, false) => name.ends_with(core),
        (false, true) => name.starts_with(core),
        (false, false) => name == core,
    }
}
