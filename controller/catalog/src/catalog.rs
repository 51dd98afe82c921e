//! The catalogue in memory, with its indexes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{
    Color, ColorId, Element, ElementId, Figure, FigureId, Line, Part, PartId, Set, SetId, Theme, bricklink::Lookup,
    contents::Contents,
};

/// A colour's name without what people spell differently.
pub(crate) fn plain_name(name: &str) -> String {
    name.to_lowercase()
        .replace("grey", "gray")
        .replace("transparent", "trans")
        .replace(|c: char| !c.is_alphanumeric(), "")
}

#[derive(Debug, PartialEq)]
pub struct Catalog {
    pub(crate) contents: Contents,
    /// The checksum by which recordings name it, if it was stored in an earlier format.
    pub(crate) earlier_fingerprint: Option<u32>,
    /// Each number leads to its exact mould.
    part_by_number: FxHashMap<String, PartId>,
    /// For each part that stands for its moulds, whether any set has it.
    is_in_sets: Vec<bool>,
    /// Each number leads to the set's first version.
    set_by_number: FxHashMap<String, SetId>,
    color_by_name: FxHashMap<String, ColorId>,
    element_ids: FxHashMap<Element, ElementId>,
    /// For each set, every set with the same needs; empty if there is only itself.
    identical: Vec<Vec<SetId>>,
    versions: Vec<Range<u32>>,
}

impl Catalog {
    pub(crate) fn new(contents: Contents) -> Self {
        let Contents { parts, sets, elements, colors, .. } = &contents;
        let (versions, mut is_in_sets) = (group_versions(sets), vec![false; parts.len()]);
        for element in elements {
            is_in_sets[element.part.index()] = true;
        }
        let first_version =
            |(set, versions): (&Set, &Range<u32>)| (set.number.to_ascii_lowercase(), SetId(versions.start));
        Self {
            earlier_fingerprint: None,
            part_by_number: (0..).zip(parts).map(|(id, part)| (part.number.to_ascii_lowercase(), PartId(id))).collect(),
            is_in_sets,
            set_by_number: sets.iter().zip(&versions).map(first_version).collect(),
            color_by_name: colors.iter().map(|color| (plain_name(&color.name), color.id)).collect(),
            element_ids: (0..).zip(elements).map(|(id, element)| (*element, ElementId(id))).collect(),
            identical: group_identical(sets),
            versions,
            contents,
        }
    }

    pub fn sets(&self) -> &[Set] {
        &self.contents.sets
    }

    pub fn line_count(&self) -> usize {
        self.sets().iter().map(|set| set.lines.len()).sum()
    }

    pub fn set_ids(&self) -> impl Iterator<Item = SetId> + use<> {
        (0..self.sets().len() as u32).map(SetId)
    }

    /// Each set once, by its first version.
    pub fn first_versions(&self) -> impl Iterator<Item = SetId> {
        self.set_ids().filter(|&set| self.first_version(set) == set)
    }

    #[inline]
    pub fn set(&self, id: SetId) -> &Set {
        &self.contents.sets[id.index()]
    }

    /// Every version of the set's inventory, the first one first.
    pub fn versions(&self, set: SetId) -> impl ExactSizeIterator<Item = SetId> + Clone + use<> {
        self.versions[set.index()].clone().map(SetId)
    }

    /// It stands for the set, whichever version is meant.
    pub fn first_version(&self, set: SetId) -> SetId {
        SetId(self.versions[set.index()].start)
    }

    /// The moulds that the set itself lists for one of its lines, each with how many it needs.
    pub fn own_moulds(&self, set: SetId, line: &Line) -> Vec<(Element, u16)> {
        let (moulds, element) = (&self.set(set).moulds, self.element(line.element));
        let own = moulds[moulds.partition_point(|mould| mould.0 < line.element)..].iter();
        let own = own.take_while(|mould| mould.0 == line.element);
        let own: Vec<_> = own.map(|&(_, part, needs)| (Element { part, ..element }, needs)).collect();
        if own.is_empty() { vec![(element, line.needs)] } else { own }
    }

    /// So many pieces of one of the set's lines, under the set's own numbers.
    pub fn as_listed(&self, set: SetId, line: &Line, mut pieces: u16) -> Vec<(Element, u16)> {
        let mut moulds = self.own_moulds(set, line);
        for (_, needs) in &mut moulds {
            *needs = pieces.min(*needs);
            pieces -= *needs;
        }
        moulds.retain(|(_, pieces)| *pieces > 0);
        moulds
    }

    pub fn figure(&self, id: FigureId) -> &Figure {
        &self.contents.figures[id.index()]
    }

    pub fn parts(&self) -> &[Part] {
        &self.contents.parts
    }

    pub fn part(&self, id: PartId) -> &Part {
        &self.contents.parts[id.index()]
    }

    pub fn elements(&self) -> &[Element] {
        &self.contents.elements
    }

    #[inline]
    pub fn element(&self, id: ElementId) -> Element {
        self.contents.elements[id.index()]
    }

    pub fn colors(&self) -> &[Color] {
        &self.contents.colors
    }

    pub fn color(&self, id: ColorId) -> Option<&Color> {
        self.colors().binary_search_by_key(&id, |color| color.id).ok().map(|found| &self.colors()[found])
    }

    pub fn find_color(&self, name: &str) -> Option<ColorId> {
        self.color_by_name.get(&plain_name(name)).copied()
    }

    pub fn picture(&self, element: Element) -> Option<&str> {
        let (pictures, element) = (&self.contents.pictures, self.merged(element));
        pictures.binary_search_by_key(&element, |picture| picture.0).ok().map(|found| &pictures[found].1[..])
    }

    pub fn bricklink(&self) -> Lookup<'_> {
        Lookup(self)
    }

    pub fn categories(&self) -> &[String] {
        &self.contents.categories
    }

    pub fn themes(&self) -> &[Theme] {
        &self.contents.themes
    }

    /// A set's theme, then that theme's parent, and so on.
    pub fn themes_of(&self, set: &Set) -> impl Iterator<Item = u16> {
        // Bounded, in case a table makes a theme its own ancestor.
        std::iter::successors(set.theme, |&theme| self.themes()[usize::from(theme)].parent).take(8)
    }

    /// The part that stands for `number` and its mould variants.
    pub fn find_part(&self, number: &str) -> Option<PartId> {
        self.find_mould(number).map(|part| self.part(part).mould)
    }

    /// The very part that has this number.
    pub fn find_mould(&self, number: &str) -> Option<PartId> {
        let known = |number: &str| self.part_by_number.get(number).copied();
        known(number).or_else(|| known(&number.trim().to_ascii_lowercase()))
    }

    /// The very element that a [`Lot`](setsort_proto::Lot) names, whether or not any set has it.
    pub fn element_of(&self, part: &str, color: i32) -> Option<Element> {
        Some(Element { part: self.find_mould(part)?, color: ColorId(color) })
    }

    /// With the part that stands for its mould variants.
    pub fn merged(&self, element: Element) -> Element {
        Element { part: self.part(element.part).mould, ..element }
    }

    /// Whether any set has this part, or a mould variant of it.
    pub(crate) fn is_in_sets(&self, part: PartId) -> bool {
        self.is_in_sets[self.part(part).mould.index()]
    }

    pub fn element_with_code(&self, code: u32) -> Option<Element> {
        let codes = &self.contents.codes;
        codes.binary_search_by_key(&code, |entry| entry.0).ok().map(|found| codes[found].1)
    }

    /// The colour's name and the part's.
    pub fn name_of(&self, Element { part, color }: Element) -> String {
        format!("{} {}", self.color(color).map_or("", |color| &color.name), self.part(part).name)
    }

    /// `None` if no set has this part in this colour.
    #[inline]
    pub fn find_element(&self, part: PartId, color: ColorId) -> Option<ElementId> {
        self.element_ids.get(&Element { part, color }).copied()
    }

    /// The element that any of a part's mould variants is, if some set has one in this colour.
    pub fn id_of(&self, Element { part, color }: Element) -> Option<ElementId> {
        self.find_element(self.part(part).mould, color)
    }

    /// The set's first version. People write `7140` for `7140-1`.
    pub fn find_set(&self, number: &str) -> Option<SetId> {
        let number = number.trim().to_ascii_lowercase();
        self.set_by_number.get(&number).or_else(|| self.set_by_number.get(&format!("{number}-1"))).copied()
    }

    /// The other sets, and other versions of this one, that need exactly the same pieces.
    pub fn identical_to(&self, set: SetId) -> impl Iterator<Item = SetId> {
        self.identical[set.index()].iter().copied().filter(move |&other| other != set)
    }

    /// The numbers of the other sets that need exactly the same pieces.
    pub fn same_contents(&self, set: SetId) -> Vec<String> {
        let others = self.identical_to(set).filter(|&other| self.first_version(other) != self.first_version(set));
        let mut numbers: Vec<_> = others.map(|other| self.set(other).number.clone()).collect();
        numbers.dedup();
        numbers
    }
}

fn group_versions(sets: &[Set]) -> Vec<Range<u32>> {
    let mut versions = Vec::with_capacity(sets.len());
    for same in sets.chunk_by(|a, b| a.number == b.number && a.version < b.version) {
        let first = versions.len() as u32;
        versions.extend(std::iter::repeat_n(first..first + same.len() as u32, same.len()));
    }
    versions
}

fn group_identical(sets: &[Set]) -> Vec<Vec<SetId>> {
    let needs =
        |id: &SetId| sets[id.index()].lines.iter().filter(|line| line.needs > 0).map(|line| (line.element, line.needs));
    let mut ids: Vec<_> = (0..sets.len() as u32).map(SetId).filter(|id| needs(id).next().is_some()).collect();
    ids.sort_by(|a, b| needs(a).cmp(needs(b)));
    let mut identical = vec![Vec::new(); sets.len()];
    for group in ids.chunk_by(|a, b| needs(a).eq(needs(b))).filter(|group| group.len() > 1) {
        for id in group {
            identical[id.index()] = group.to_vec();
        }
    }
    identical
}
