//! A camera's reading, in the catalogue's terms.

use setsort_catalog::{Catalog, ColorId, ElementId, PartId};
use setsort_proto::{IdSpace, Reading};

/// Weaker pairs of part and colour are not worth following.
const LEAST_SCORE: f32 = 1e-4;
const MAX_CANDIDATES: usize = 16;
/// No camera is as sure as it may claim.
const LEAST_UNLISTED: f32 = 1e-3;
/// A real part in a colour that no set has is this much rarer than a piece that is none of those listed.
const UNCATALOGUED_WEIGHT: f32 = 1e-3;

/// Why a reading's first answer means nothing to the catalogue.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error("part {0:?} is not in the catalogue")]
    Part(String),
    #[error("colour {0} is not in the catalogue")]
    Color(i32),
    #[error("the reading is in BrickLink's ids, and only Rebrickable's are understood")]
    Ids,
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

    /// Adds an element that the camera did not list.
    pub fn add(&mut self, element: ElementId, score: f32) {
        if self.candidates.len() < 2 * MAX_CANDIDATES {
            self.candidates.push((element, score));
        }
    }

    pub fn new(catalog: &Catalog, reading: &Reading) -> Result<Self, Unknown> {
        if reading.ids != IdSpace::Rebrickable {
            return Err(Unknown::Ids);
        }
        if let Some(part) = reading.top_part().filter(|part| catalog.find_part(part).is_none()) {
            return Err(Unknown::Part(part.to_owned()));
        }
        let parts = merge(reading.parts.iter().map(|(number, score)| (catalog.find_part(number), *score)));
        let colors = merge(reading.colors.iter().map(|&(color, score)| (Some(ColorId(color)), score)));
        let look = Self::from_scores(catalog, parts, colors);
        match reading.top_color().filter(|&color| catalog.color(ColorId(color)).is_none()) {
            Some(color) if !look.candidates.iter().any(|&(e, _)| catalog.element(e).color.0 == color) => {
                Err(Unknown::Color(color))
            }
            _ => Ok(look),
        }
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

/// Adds up guesses that mean the same, drops unknown ones, and scales scores that claim more than certainty.
fn merge<T: PartialEq>(guesses: impl Iterator<Item = (Option<T>, f32)>) -> Vec<(T, f32)> {
    let (mut merged, mut total) = (Vec::<(T, f32)>::new(), 0.0_f32);
    for (id, score) in guesses {
        total += score;
        let Some(id) = id else { continue };
        match merged.iter_mut().find(|known| known.0 == id) {
            Some(known) => known.1 += score,
            None => merged.push((id, score)),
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
    pub fn unknown_share(&self) -> f32 {
        (1.0 - self.elements.iter().map(|element| element.1).sum::<f32>()).max(0.0)
    }
}
