//! The plain data that a catalogue holds.

use serde::{Deserialize, Serialize};

use crate::bricklink::Ids;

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
index_type! {
    /// A position in one catalogue's minifigures; it means nothing in another.
    FigureId
}

/// Rebrickable's number for a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ColorId(pub i32);

impl ColorId {
    /// Rebrickable's "No Color/Any Color".
    pub const ANY: Self = Self(9999);
}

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
    /// These two are known only where BrickLink's files give them.
    pub grams: Option<f32>,
    /// Its width and length in studs, and its height in bricks.
    pub size: Option<[f32; 3]>,
}

/// A part in a colour. Where an element has an [`ElementId`], its part stands for all its mould variants.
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
pub struct Figure {
    pub number: String,
    pub name: String,
    /// The address of its picture, or nothing.
    pub picture: String,
    /// Each in its own mould, with how many the figure has.
    pub parts: Vec<(Element, u16)>,
}

/// One version of a set's inventory. A set's versions follow each other, and share their number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Set {
    pub number: String,
    /// As its source numbers it, or 0 if that has no versions.
    pub version: u16,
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
    /// The lines that list another mould than their element's: each mould with how many are needed, in order of element.
    pub moulds: Vec<(ElementId, PartId, u16)>,
    /// Their parts are among the lines.
    pub figures: Vec<(FigureId, u16)>,
}

impl Set {
    /// The number of pieces it needs to be complete.
    pub fn size(&self) -> u32 {
        self.lines.iter().map(|line| u32::from(line.needs)).sum()
    }

    /// Its name, with its version if that is not the first.
    pub fn title(&self) -> String {
        if self.version > 1 { format!("{} (version {})", self.name, self.version) } else { self.name.clone() }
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
    pub figures: Vec<Figure>,
    /// LEGO's element codes, in order, each with its exact mould.
    pub codes: Vec<(u32, Element)>,
    /// LEGO's design numbers that are no part's own number, in order.
    pub designs: Vec<(String, PartId)>,
    /// Each assembly that often comes apart, with its two halves. All three have the same colour.
    pub assemblies: Vec<(PartId, [PartId; 2])>,
    /// The addresses of the elements' pictures, in order of element.
    pub pictures: Vec<(Element, String)>,
    pub bricklink: Ids,
    /// Its tables were imported in format 1, which kept only each set's first version, and no figures or moulds.
    pub is_from_format_1: bool,
}

impl Contents {
    /// Whether every position leads somewhere.
    pub fn is_sound(&self) -> bool {
        let is_part = |part: PartId| part.index() < self.parts.len();
        let is_theme = |theme: Option<u16>| theme.is_none_or(|theme| usize::from(theme) < self.themes.len());
        let is_category = |category: u16| usize::from(category) < self.categories.len();
        self.parts.iter().all(|part| is_part(part.mould) && part.category.is_none_or(is_category))
            && self.elements.iter().chain(self.codes.iter().map(|code| &code.1)).all(|element| is_part(element.part))
            && self.figures.iter().flat_map(|figure| &figure.parts).all(|(element, _)| is_part(element.part))
            && self.designs.iter().all(|design| is_part(design.1))
            && self.assemblies.iter().all(|&(whole, [a, b])| [whole, a, b].into_iter().all(is_part))
            && self.bricklink.is_sound(is_part)
            && self.themes.iter().all(|theme| is_theme(theme.parent))
            && self.sets.iter().all(|set| {
                is_theme(set.theme)
                    && set.lines.iter().all(|line| line.element.index() < self.elements.len())
                    && set.moulds.iter().all(|mould| is_part(mould.1))
                    && set.figures.iter().all(|(figure, _)| figure.index() < self.figures.len())
            })
    }
}
