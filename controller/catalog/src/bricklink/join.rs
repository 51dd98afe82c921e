//! Works out which of BrickLink's ids are which of the catalogue's.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    Downloads, Ids,
    ids::{FOREIGN_COLORS_FROM, TheirElement},
    votes::Votes,
};
use crate::{Catalog, ColorId, Element, PartId, catalog::plain_name, lots::Kind};

/// Both sites list a few elements wrongly, so a colour's meaning needs this share of the votes of its strongest.
const LEAST_COLOR_SHARE: f32 = 0.5;
/// An element code is one vote. What Rebrickable's API states overrules the codes, and they overrule an equal name or
/// number. A code that both sites give the same number counts for more, since BrickLink gives many to several moulds.
const STATED: f32 = 1e6;
const EQUAL_NAME: f32 = 2.5;
const EQUAL_NUMBER: f32 = 0.1;
const CODE_AND_EQUAL_NUMBER: f32 = 3.0;
/// And for less if either site has the other's number for another part.
const CODE_OF_OTHER_NUMBER: f32 = 0.25;

/// One element code, as each site lists it. BrickLink's number is still its text.
type Code<'a> = (&'a str, i32, Element);

pub(super) fn join(catalog: &Catalog, downloads: &Downloads) -> Ids {
    let color_names = color_names(downloads);
    let mut color_ids = FxHashMap::default();
    let mut codes: Vec<Code> = Vec::new();
    for (number, color, code) in &downloads.codes {
        if let Some(element) = catalog.element_with_code(*code) {
            codes.push((number, *color_ids.entry(color).or_insert_with(|| color_names[&plain_name(color)]), element));
        }
    }
    let mut ids = Ids::default();
    join_colors(&mut ids, catalog, downloads, &codes);
    let is_linked = |&(_, color): &(String, i32)| ids.colors.iter().any(|link| link.0 == color);
    ids.color_names = color_names.into_iter().filter(is_linked).collect();
    join_parts(&mut ids, catalog, downloads, &codes);
    ids
}

/// Without `colors.txt` the codes still link colours by name, so each name then gets a negative number.
fn color_names(downloads: &Downloads) -> BTreeMap<String, i32> {
    let mut numbers: BTreeMap<_, _> = downloads.colors.iter().map(|(&id, name)| (plain_name(name), id)).collect();
    for name in BTreeSet::from_iter(downloads.codes.iter().map(|code| &code.1)) {
        let unused = -1 - numbers.len() as i32;
        numbers.entry(plain_name(name)).or_insert(unused);
    }
    numbers
}

fn join_colors(ids: &mut Ids, catalog: &Catalog, downloads: &Downloads, codes: &[Code]) {
    let mut links: Vec<_> = codes.iter().map(|&(_, theirs, element)| (theirs, element.color, 1.0)).collect();
    for (&theirs, name) in &downloads.colors {
        links.extend(catalog.find_color(name).map(|ours| (theirs, ours, EQUAL_NAME)));
    }
    for &(ours, theirs) in &downloads.stated_colors {
        links.extend(catalog.color(ColorId(ours)).map(|color| (theirs, color.id, STATED)));
    }
    for color in catalog.colors().iter().filter(|color| color.id.0 >= FOREIGN_COLORS_FROM) {
        links.push((color.id.0 - FOREIGN_COLORS_FROM, color.id, EQUAL_NUMBER));
    }
    let (mut meanings, mut written) = (Votes::new(), Votes::new());
    for (theirs, ours, votes) in links {
        meanings.add(theirs, ours, votes);
        written.add(ours, theirs, votes);
    }
    ids.of_color = written.winners();
    // One of BrickLink's colours may cover a common and a rare one of the catalogue's, and must be read as either.
    meanings.drop_weak(LEAST_COLOR_SHARE, |theirs, ours| ids.of_color.contains(&(ours, theirs)));
    ids.colors = meanings.shares();
}

fn join_parts(ids: &mut Ids, catalog: &Catalog, downloads: &Downloads, codes: &[Code]) {
    let inventories = downloads.sets.values().map(|set| &set.lots).chain(downloads.figures.values());
    let in_inventories = inventories.flatten().filter(|lot| lot.kind == Kind::Part).map(|lot| &lot.number);
    let known = downloads.codes.iter().map(|code| &code.0).chain(in_inventories).chain(&downloads.numbers);
    let equal: BTreeMap<_, _> = known.filter_map(|number| Some((catalog.find_mould(number)?, &number[..]))).collect();
    let stated = downloads.stated_parts.iter();
    let stated: Vec<_> = stated.filter_map(|(ours, theirs)| Some((catalog.find_mould(ours)?, &theirs[..]))).collect();

    let linked = codes.iter().map(|code| code.0).chain(equal.values().copied()).chain(stated.iter().map(|link| link.1));
    let numbers: BTreeMap<_, _> = linked.rev().map(|number| (number.to_ascii_lowercase(), number)).collect();
    let positions: FxHashMap<_, u32> = numbers.keys().zip(0..).collect();
    let position = |number: &str| positions.get(&number.to_ascii_lowercase()).copied();
    let at = |number: &str| position(number).expect("every linked number is listed");
    ids.numbers = numbers.values().map(|&number| number.to_owned()).collect();

    let code_votes = |number: &str, part: PartId| match catalog.find_mould(number) {
        Some(same) if same == part => CODE_AND_EQUAL_NUMBER,
        None if !equal.contains_key(&part) => 1.0,
        _ => CODE_OF_OTHER_NUMBER,
    };
    let (mut elements, mut of_element) = (Votes::<TheirElement, Element>::new(), Votes::new());
    let mut coded = BTreeSet::new();
    for &(number, color, element) in codes {
        let votes = code_votes(number, element.part);
        elements.add((at(number), color), element, votes);
        of_element.add(element, (at(number), color), votes);
        coded.insert((at(number), color, element));
    }
    let same_colors = BTreeSet::from_iter(ids.colors.iter().map(|link| (link.1, link.0)));
    let (mut parts, mut of_part) = (Votes::new(), Votes::new());
    for (number, color, element) in coded {
        // Where the sites name an element after different colours, its number says nothing about other colours.
        if same_colors.contains(&(element.color, color)) {
            let votes = code_votes(&ids.numbers[number as usize], element.part);
            parts.add(number, element.part, votes);
            of_part.add(element.part, number, votes);
        }
    }
    for (&part, number) in &equal {
        parts.add(at(number), part, EQUAL_NUMBER);
        of_part.add(part, at(number), EQUAL_NUMBER);
    }
    for (part, number) in stated {
        parts.add(at(number), part, STATED);
        of_part.add(part, at(number), STATED * code_votes(number, part));
    }

    (ids.elements, ids.of_element) = (elements.shares(), of_element.winners());
    (ids.parts, ids.of_part) = (parts.shares(), of_part.winners());
    let alternates = downloads.alternates.iter().filter(|(alternate, _)| position(alternate).is_none());
    ids.alternates = alternates.filter_map(|(alternate, today)| Some((alternate.clone(), position(today)?))).collect();
}
