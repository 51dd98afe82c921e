//! A camera's reading, in the catalogue's terms.

use setsort_catalog::{Catalog, ColorId, ElementId, PartId};
use setsort_proto::{IdSpace, Reading, Thing};

use crate::shade;

/// Weaker pairs of part and colour are not worth following.
const LEAST_SCORE: f32 = 1e-4;
pub(crate) const MAX_CANDIDATES: usize = 16;
/// No camera is as sure as it may claim.
const LEAST_UNLISTED: f32 = 1e-3;
/// A real part in a colour that no set has is this much rarer than a piece that is none of those listed.
const UNCATALOGUED_WEIGHT: f32 = 1e-3;

/// Why a reading's first answer means nothing to the catalogue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unknown {
    #[error("part {0:?} is not in the catalogue")]
    Part(String),
    #[error("colour {0} is not in the catalogue")]
    Color(i32),
    #[error("colour {0:?} is not in the catalogue")]
    ColorName(String),
    #[error("BrickLink's part {0:?} is not mapped to the catalogue")]
    BrickLinkPart(String),
    #[error("BrickLink's colour {0} is not mapped to the catalogue; import its colors.txt")]
    BrickLinkColor(i32),
    #[error("{0:?} is an assembly; take it apart")]
    Assembly(String),
    #[error("{0:?} is a whole minifigure; take it apart")]
    Figure(String),
    #[error("{0:?} is not a part")]
    Other(String),
    #[error("no set has that part in that colour")]
    Element,
    #[error("pieces touched each other")]
    Several,
}

impl Unknown {
    /// The camera was right, and it is not one part that a set could need.
    pub fn is_not_one_part(&self) -> bool {
        matches!(self, Self::Assembly(_) | Self::Figure(_) | Self::Other(_) | Self::Several)
    }

    /// The number under which the thing may have a price.
    pub(crate) fn number(&self) -> Option<&str> {
        match self {
            Self::Part(number)
            | Self::BrickLinkPart(number)
            | Self::Assembly(number)
            | Self::Figure(number)
            | Self::Other(number) => Some(number),
            _ => None,
        }
    }

    fn of_part(ids: IdSpace, number: &str) -> Self {
        // Both sites end an assembly's number so, as in 3680c02.
        let is_assembly = matches!(number.as_bytes(), [_, .., b'c', b'0'..=b'9', b'0'..=b'9']);
        let kind = match ids {
            _ if is_assembly => Self::Assembly,
            _ if number.starts_with("fig-") => Self::Figure,
            IdSpace::Rebrickable => Self::Part,
            IdSpace::BrickLink => Self::BrickLinkPart,
        };
        kind(number.to_owned())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Look {
    /// As the camera scored them, best first.
    pub parts: Vec<(PartId, f32)>,
    pub colors: Vec<(ColorId, f32)>,
    /// The camera's score for each element that the piece may be.
    pub candidates: Vec<(ElementId, f32)>,
    /// The score left for "none of these".
    pub unlisted: f32,
}

impl Look {
    pub fn unread() -> Self {
        Self { unlisted: 1.0, ..Self::default() }
    }

    /// `None` is a piece that no set has.
    pub fn sure(element: Option<ElementId>) -> Self {
        element.map_or_else(Self::unread, |element| Self {
            candidates: vec![(element, 1.0)],
            unlisted: 1e-9,
            ..Self::default()
        })
    }

    /// Adds an element that the camera did not list.
    pub fn add(&mut self, element: ElementId, score: f32) {
        if self.candidates.len() < 2 * MAX_CANDIDATES {
            self.candidates.push((element, score));
        }
    }

    pub fn new(catalog: &Catalog, reading: &Reading) -> Result<Self, Unknown> {
        let top = reading.top_part();
        match reading.thing {
            Thing::Piece => {}
            Thing::Figure => return Err(Unknown::Figure(top.unwrap_or("it").to_owned())),
            Thing::Other => return Err(Unknown::Other(top.unwrap_or("it").to_owned())),
            Thing::Several => return Err(Unknown::Several),
        }
        let meanings = |number: &str| match reading.ids {
            IdSpace::Rebrickable => Vec::from_iter(catalog.find_part(number).map(|part| (part, 1.0))),
            IdSpace::BrickLink => catalog.bricklink().parts(number),
        };
        if let Some(number) = top.filter(|number| meanings(number).is_empty()) {
            return Err(Unknown::of_part(reading.ids, number));
        }
        let parts = merge(reading.parts.iter().map(|(number, score)| (meanings(number), *score)));
        let colors = colors(catalog, reading, &parts)?;
        Ok(Self::from_scores(catalog, parts, colors))
    }

    fn from_scores(catalog: &Catalog, parts: Vec<(PartId, f32)>, colors: Vec<(ColorId, f32)>) -> Self {
        let (mut candidates, mut uncatalogued) = (Vec::new(), 0.0);
        for &(part, part_score) in &parts {
            for &(color, color_score) in &colors {
                let score = part_score * color_score;
                match catalog.find_element(part, color) {
                    Some(element) if score >= LEAST_SCORE => candidates.push((element, score)),
                    Some(_) => {}
                    None => uncatalogued += score,
                }
            }
        }
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        candidates.truncate(MAX_CANDIDATES);
        let listed = uncatalogued + candidates.iter().map(|candidate| candidate.1).sum::<f32>();
        Self {
            parts,
            colors,
            candidates,
            unlisted: (1.0 - listed).max(LEAST_UNLISTED) + UNCATALOGUED_WEIGHT * uncatalogued,
        }
    }
}

/// By number if that is known, or else by name, or else as measured.
pub(crate) fn colors(
    catalog: &Catalog,
    reading: &Reading,
    parts: &[(PartId, f32)],
) -> Result<Vec<(ColorId, f32)>, Unknown> {
    let by_number = |number: i32| match reading.ids {
        IdSpace::Rebrickable => {
            let color = ColorId(number);
            let is_in_use = || parts.iter().any(|&(part, _)| catalog.find_element(part, color).is_some());
            Vec::from_iter((catalog.color(color).is_some() || is_in_use()).then_some((color, 1.0)))
        }
        IdSpace::BrickLink => catalog.bricklink().colors(number),
    };
    let by_name = |name: &str| Vec::from_iter(catalog.find_color(name).map(|color| (color, 1.0)));
    match (reading.top_color(), reading.top_color_name(), reading.measured_color) {
        (Some(top), ..) if !by_number(top).is_empty() => {
            Ok(merge(reading.colors.iter().map(|&(number, score)| (by_number(number), score))))
        }
        (_, Some(top), _) if !by_name(top).is_empty() => {
            Ok(merge(reading.color_names.iter().map(|(name, score)| (by_name(name), *score))))
        }
        (.., Some(measured)) => Ok(shade::colors_like(catalog, parts, measured)),
        (Some(top), ..) if reading.ids == IdSpace::BrickLink => Err(Unknown::BrickLinkColor(top)),
        (Some(top), ..) => Err(Unknown::Color(top)),
        (_, Some(top), _) => Err(Unknown::ColorName(top.to_owned())),
        (None, None, None) => Ok(Vec::new()),
    }
}

/// Shares each guess among its meanings, adds up the same, and scales scores that claim more than certainty.
fn merge<T: PartialEq>(guesses: impl Iterator<Item = (Vec<(T, f32)>, f32)>) -> Vec<(T, f32)> {
    let (mut merged, mut total) = (Vec::<(T, f32)>::new(), 0.0_f32);
    for (meanings, score) in guesses {
        total += score;
        for (id, share) in meanings {
            match merged.iter_mut().find(|known| known.0 == id) {
                Some(known) => known.1 += score * share,
                None => merged.push((id, score * share)),
            }
        }
    }
    merged.iter_mut().for_each(|guess| guess.1 /= total.max(1.0));
    merged.sort_by(|a, b| b.1.total_cmp(&a.1));
    merged
}

/// What a piece is, given its look and what the tub is thought to hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    /// Probabilities. What they leave short of 1 is the chance that it is none of them.
    pub elements: Vec<(ElementId, f32)>,
}

impl Identity {
    pub fn likeliest(&self) -> Option<(ElementId, f32)> {
        self.elements.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub fn unknown_share(&self) -> f32 {
        (1.0 - self.elements.iter().map(|element| element.1).sum::<f32>()).max(0.0)
    }
}
