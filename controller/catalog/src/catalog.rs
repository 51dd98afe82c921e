//! The catalogue in memory.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::bricklink::{Ids, Lookup};

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

index_type! {
    /// A position in one catalogue's parts; it means nothing in another.
    PartId
}
index_type! {
    /// A position in one catalogue's elements; it means nothing in another.
    ElementId
}
index_type! {
    /// A position in one catalogue's sets; it means nothing in another.
    SetId
}

/// Rebrickable's number for a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ColorId(pub i32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Color {
    pub id: ColorId,
    pub name: String,
    pub rgb: [u8; 3],
    pub transparent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub number: String,
    pub name: String,
    /// A position in [`Catalog::categories`].
    pub category: Option<u16>,
    /// The most used of its mould variants, which stands for them all.
    pub mould: PartId,
}

/// A part in a colour, with mould variants counted as one part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Element {
    pub part: PartId,
    pub color: ColorId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Theme {
    pub name: String,
    /// A position in [`Catalog::themes`].
    pub parent: Option<u16>,
}

/// How many of one element a set's box holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub element: ElementId,
    pub needs: u16,
    /// How many of `needs` belong to minifigures.
    pub in_figures: u16,
    pub spares: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Set {
    pub number: String,
    pub name: String,
    pub year: u16,
    /// A position in [`Catalog::themes`].
    pub theme: Option<u16>,
    /// It also contains other sets, whose pieces are not in its lines.
    pub bundle: bool,
    /// The address of its picture, or nothing.
    pub picture: String,
    /// Rebrickable's tables lack its inventory.
    pub from_bricklink: bool,
    /// In order of element.
    pub lines: Vec<Line>,
}

impl Set {
    /// The number of pieces it needs to be complete.
    pub fn size(&self) -> u32 {
        self.lines.iter().map(|line| u32::from(line.needs)).sum()
    }

    pub fn line(&self, element: ElementId) -> Option<&Line> {
        self.lines.binary_search_by_key(&element, |line| line.element).ok().map(|found| &self.lines[found])
    }
}

/// What is stored. A change here needs a new format version in `store`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub colors: Vec<Color>,
    pub categories: Vec<String>,
    pub themes: Vec<Theme>,
    pub parts: Vec<Part>,
    pub elements: Vec<Element>,
    pub sets: Vec<Set>,
    /// LEGO's element codes, each with its exact mould.
    pub codes: Vec<(u32, Element)>,
    /// The addresses of the elements' pictures, in order of element.
    pub pictures: Vec<(Element, String)>,
    pub bricklink: Ids,
}

impl Contents {
    /// Whether every position leads somewhere.
    pub fn is_sound(&self) -> bool {
        let is_part = |part: PartId| part.index() < self.parts.len();
        let is_theme = |theme: Option<u16>| theme.is_none_or(|theme| usize::from(theme) < self.themes.len());
        let is_category = |category: u16| usize::from(category) < self.categories.len();
        self.parts.iter().all(|part| is_part(part.mould) && part.category.is_none_or(is_category))
            && self.elements.iter().chain(self.codes.iter().map(|code| &code.1)).all(|element| is_part(element.part))
            && self.bricklink.linked_parts().all(is_part)
            && self.themes.iter().all(|theme| is_theme(theme.parent))
            && self.sets.iter().all(|set| {
                is_theme(set.theme) && set.lines.iter().all(|line| line.element.index() < self.elements.len())
            })
    }
}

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
    part_by_number: FxHashMap<String, PartId>,
    set_by_number: FxHashMap<String, SetId>,
    color_by_name: FxHashMap<String, ColorId>,
    element_ids: FxHashMap<Element, ElementId>,
    /// For each set, every set with the same needs; empty if there is only itself.
    identical: Vec<Vec<SetId>>,
}

impl Catalog {
    pub(crate) fn new(contents: Contents) -> Self {
        let Contents { parts, sets, elements, colors, .. } = &contents;
        Self {
            part_by_number: parts.iter().map(|part| (part.number.to_ascii_lowercase(), part.mould)).collect(),
            set_by_number: (0..).zip(sets).map(|(id, set)| (set.number.to_ascii_lowercase(), SetId(id))).collect(),
            color_by_name: colors.iter().map(|color| (plain_name(&color.name), color.id)).collect(),
            element_ids: (0..).zip(elements).map(|(id, element)| (*element, ElementId(id))).collect(),
            identical: group_identical(sets),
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

    #[inline]
    pub fn set(&self, id: SetId) -> &Set {
        &self.contents.sets[id.index()]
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
        let pictures = &self.contents.pictures;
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
        let known = |number: &str| self.part_by_number.get(number).copied();
        known(number).or_else(|| known(&number.trim().to_ascii_lowercase()))
    }

    /// By the numbers that a [`Lot`](setsort_proto::Lot) has, whether or not any set has that part in that colour.
    pub fn element_of(&self, part: &str, color: i32) -> Option<Element> {
        Some(Element { part: self.find_part(part)?, color: ColorId(color) })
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

    /// People write `7140` for `7140-1`.
    pub fn find_set(&self, number: &str) -> Option<SetId> {
        let number = number.trim().to_ascii_lowercase();
        self.set_by_number.get(&number).or_else(|| self.set_by_number.get(&format!("{number}-1"))).copied()
    }

    /// The other sets that need exactly the same pieces.
    pub fn identical_to(&self, set: SetId) -> impl Iterator<Item = SetId> {
        self.identical[set.index()].iter().copied().filter(move |&other| other != set)
    }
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
