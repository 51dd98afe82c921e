//! The rules for what no set wants.

mod common;

use std::{collections::BTreeMap, sync::Arc};

use common::{KNOWLEDGE, workshop};
use setsort_catalog::{ElementId, PartPrices};
use setsort_engine::{BadRule, BadTub, Inference, Knowledge, Rule, Tub};
use setsort_proto::*;
use setsort_sim::{Faults, Recipe};

const LOOSE: Recipe = Recipe { loose_pieces: 3000, ..Recipe::household(0) };

fn with_rules(inference: Inference, rules: Vec<Rule>) -> Result<Arc<Knowledge>, BadRule> {
    let mut knowledge = (**KNOWLEDGE).clone();
    (knowledge.inference, knowledge.part_prices) =
        (inference, PartPrices::new(&knowledge.catalog, [(("m3".to_owned(), None), 0.4)]));
    knowledge.set_rules(Some(rules)).map(|()| Arc::new(knowledge))
}

fn rule(name: &str) -> Rule {
    Rule { name: name.to_owned(), ..Rule::default() }
}

/// The first pass of a perfect camera: the true pieces under each rule's name, and the orders.
fn sort(knowledge: Arc<Knowledge>, recipe: Recipe, buckets: u16) -> (BTreeMap<String, Vec<ElementId>>, Orders) {
    let (mut workshop, mut sorted) = (workshop(recipe, Faults::default(), 1), BTreeMap::<_, Vec<_>>::new());
    let mut tub = Tub::new(knowledge, Layout::plain(buckets), &workshop.weigh()).unwrap();
    while let Some((_, reading)) = workshop.feed() {
        let (catalog, bucket) = (&KNOWLEDGE.catalog, tub.route(&reading).bucket);
        let element = catalog.element_of(reading.top_part().unwrap(), reading.top_color().unwrap()).unwrap();
        sorted
            .entry(tub.role_of(bucket).and_then(|role| role.rule).unwrap_or_default())
            .or_default()
            .extend(catalog.find_element(element.part, element.color));
    }
    (sorted, tub.end_pass())
}

#[test]
fn rules_alone_make_an_ordinary_sorter_and_the_first_that_fits_wins() {
    let rules = vec![
        Rule { min_price: Some(0.3), ..rule("dear") },
        Rule {
            categories: vec!["BRICK".into()],
            colors: vec!["colour 1".into(), "2".into()],
            bucket: Some(Bucket(4)),
            ..rule("some bricks")
        },
        Rule { parts: vec!["s*".into()], ..rule("special") },
        Rule { categories: vec!["*ick".into(), "Pla*".into()], ..rule("basic") },
        rule("for which no bucket is left"),
    ];
    let (sorted, orders) = sort(with_rules(Inference::Rules, rules).unwrap(), Recipe::household(5), 5);
    for (name, element) in
        sorted.iter().flat_map(|(name, elements)| elements.iter().map(move |element| (name, *element)))
    {
        let NamedElement { part, color, name: words } = KNOWLEDGE.name(KNOWLEDGE.catalog.element(element));
        let expected = match color {
            _ if part == "m3" => "dear",
            _ if part.starts_with('s') => "special",
            1 | 2 if words.contains("Brick") => "some bricks",
            _ if words.contains("Brick") || words.contains("Plate") => "basic",
            _ => "",
        };
        assert_eq!(name, expected, "{words}");
    }
    assert!(
        sorted.len() == 5 && orders.pack.is_empty() && orders.feed.is_empty() && orders.leftovers.len() == 4,
        "{orders:?}"
    );
    assert!(orders.leftovers.contains(&Leftover { place: Place::Bucket(Bucket(4)), rule: "some bricks".into() }));
}

#[test]
fn the_usual_rules_get_the_buckets_that_no_set_is_likely_to_need() {
    let (sorted, _) = sort(KNOWLEDGE.clone(), LOOSE, 16);
    assert!(
        ["Plates", "Bricks", "Tiles"].iter().all(|name| sorted[*name].len() > 100),
        "{:?}",
        Vec::from_iter(sorted.values().map(Vec::len))
    );
    assert_eq!(sort(KNOWLEDGE.clone(), Recipe::household(15), 12).0.len(), 1);
}

#[test]
fn a_list_is_collected_to_its_quantities_and_no_further() {
    let wanted = vec![("m0".into(), Some(1), 2), ("m0".into(), None, 3), ("m1".into(), Some(0), 1)];
    let (sorted, _) =
        sort(with_rules(Inference::Finite, vec![Rule { wanted: Some(wanted), ..rule("wanted") }]).unwrap(), LOOSE, 4);
    let found =
        Vec::from_iter(sorted["wanted"].iter().map(|&element| KNOWLEDGE.name(KNOWLEDGE.catalog.element(element))));
    let count = |part: &str, color: Option<i32>| {
        found.iter().filter(|found| found.part == part && color.is_none_or(|color| color == found.color)).count()
    };
    assert!(
        found.len() == 6 && count("m0", Some(1)) >= 2 && count("m0", None) == 5 && count("m1", Some(0)) == 1,
        "{found:?}"
    );
}

#[test]
fn a_rule_that_cannot_work_is_refused_by_name() {
    let refusal = |rules| with_rules(Inference::Finite, rules).unwrap_err().to_string();
    assert_eq!(
        refusal(vec![Rule { colors: vec!["Rde".into()], ..rule("a") }]),
        "leftovers rule \"a\": the catalogue has no colour \"Rde\"; a name that only starts so needs a * at its end"
    );
    assert!(refusal(vec![rule("a"), rule("a")]).contains("of its own"));
    for (bucket, why) in [(Bucket(0), "is the safe one"), (Bucket(8), "is not one of the rig's, which count from 0")] {
        let knowledge = with_rules(Inference::Finite, vec![Rule { bucket: Some(bucket), ..rule("a") }]).unwrap();
        assert_eq!(
            Tub::new(knowledge, Layout::plain(8), &NewTub::default()).unwrap_err(),
            BadTub::Rule(BadRule::Bucket("a".into(), bucket, why))
        );
    }
}
