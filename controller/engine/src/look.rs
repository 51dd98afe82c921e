//! A camera's reading, in the catalogue's terms.

use setsort_catalog::{Catalog, ColorId, ColorKey, Element, ElementId, Half, PartId};
use setsort_proto::{IdSpace, Reading, Thing};

use crate::{Unknown, shade};

/// Weaker pairs of part and colour are not worth following.
const LEAST_SCORE: f32 = 1e-4;
pub(crate) const MAX_CANDIDATES: usize = 16;
/// No camera is as sure as it may claim.
const LEAST_UNLISTED: f32 = 1e-3;
/// A real part in a colour that no set has is this much rarer than a piece that is none of those listed.
const UNCATALOGUED_WEIGHT: f32 = 1e-3;
/// Halves are paired as they were read, whatever the tub holds, so a more doubtful one is left for a second look.
const SURE_OF_HALF: f32 = 0.7;

#[derive(Clone, Debug, Default)]
pub(crate) struct Look {
    /// As the camera scored them, best first. Each part stands for its mould variants.
    pub parts: Vec<(PartId, f32)>,
    pub colors: Vec<(ColorId, f32)>,
    /// The camera's score for each element that the piece may be.
    pub candidates: Vec<(ElementId, f32)>,
    /// The score left for "none of these".
    pub unlisted: f32,
    pub as_read: AsRead,
}

/// What a reading said beyond the elements that sets have, so that a piece can be written down as it was read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AsRead {
    /// The exact moulds of the first parts that it named.
    moulds: [Option<PartId>; 2],
    /// Its first answer with its score, if that is a real part in a colour that no set has.
    pub outside_sets: Option<(Element, f32)>,
    /// Its first answer is half of an assembly. The second of a pair adds nothing to what the first counts for.
    pub half: Option<Half>,
    pub is_second_half: bool,
}

impl AsRead {
    /// For a piece that the operator has named.
    pub fn sure(catalog: &Catalog, element: Element) -> Self {
        let outside_sets = catalog.id_of(element).is_none().then_some((element, 1.0));
        Self { moulds: [Some(element.part), None], outside_sets, half: catalog.as_half(element), is_second_half: false }
    }

    /// What a piece that surely is `element` adds to a set.
    pub fn counts_as(&self, catalog: &Catalog, element: Element) -> Option<ElementId> {
        let assembly = self.half.filter(|_| !self.is_second_half).map(|half| half.assembly);
        catalog.id_of(element).or(assembly)
    }

    /// The element in the mould that was read, if its part was among those read.
    pub fn in_mould(&self, catalog: &Catalog, element: ElementId) -> Option<Element> {
        let Element { part, color } = catalog.element(element);
        let mould = self.moulds.into_iter().flatten().find(|&mould| catalog.part(mould).mould == part)?;
        Some(Element { part: mould, color })
    }

    /// `meant` is what one of the reading's answers may be. A number that could be either of two moulds names neither.
    fn note_moulds(&mut self, catalog: &Catalog, meant: &[(Element, f32)]) {
        for &(Element { part, .. }, share) in meant {
            let is_variant = |other: PartId| catalog.part(other).mould == catalog.part(part).mould;
            let rivals = meant.iter().filter(|(other, _)| other.part != part && is_variant(other.part));
            if rivals.map(|rival| rival.1).all(|rival| rival < share)
                && !self.moulds.into_iter().flatten().any(is_variant)
                && let Some(free) = self.moulds.iter_mut().find(|mould| mould.is_none())
            {
                *free = Some(part);
            }
        }
    }
}

impl Look {
    pub fn unread() -> Self {
        Self { unlisted: 1.0, ..Self::default() }
    }

    /// `None` is a piece that no set has.
    pub fn sure(element: Option<ElementId>) -> Self {
        element.map_or_else(Self::unread, |element| Self::one_of(vec![(element, 1.0)]))
    }

    /// The piece is surely one of these.
    pub fn one_of(candidates: Vec<(ElementId, f32)>) -> Self {
        Self { candidates, unlisted: 1e-9, ..Self::default() }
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
        let numbers = ranked(reading.parts.iter().map(|(number, score)| (&number[..], *score)));
        let mut look = Self::default();
        for &(number, score) in &numbers {
            for (part, share) in catalog.parts_meant(reading.ids, number) {
                add_score(&mut look.parts, catalog.part(part).mould, score * share);
            }
        }
        let colors = colors(catalog, reading, &look.parts);
        let meant = |number, color| catalog.elements_meant(reading.ids, number, color);
        // BrickLink has numbers that mean something only together with their colour.
        let is_known = |number| match colors.as_deref() {
            Ok([(color, _), ..]) if reading.ids == IdSpace::BrickLink => !meant(number, *color).is_empty(),
            _ => !catalog.parts_meant(reading.ids, number).is_empty(),
        };
        if let Some(number) = top.filter(|number| !is_known(number)) {
            return Err(Unknown::of_part(reading.ids, number));
        }

        let (colors, mut outside_sets) = (colors?, 0.0);
        for (part_rank, &(number, part_score)) in numbers.iter().enumerate() {
            for (color_rank, &(color, color_score)) in colors.iter().enumerate() {
                let (score, is_first) = (part_score * color_score, part_rank + color_rank == 0);
                if score >= LEAST_SCORE {
                    outside_sets += look.add_answer(catalog, &meant(number, color), score, is_first);
                }
            }
        }
        for (color, score) in colors {
            for (color, share) in catalog.colors_meant(color) {
                add_score(&mut look.colors, color, score * share);
            }
        }
        look.parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        look.colors.sort_by(|a, b| b.1.total_cmp(&a.1));
        if let (Some(half), Some((_, score))) = (look.as_read.half, look.as_read.outside_sets) {
            (look.candidates, outside_sets) = (vec![(half.assembly, score)], 0.0);
        }
        look.candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        look.candidates.truncate(MAX_CANDIDATES);
        let listed = outside_sets + look.candidates.iter().map(|candidate| candidate.1).sum::<f32>();
        look.unlisted = (1.0 - listed).max(LEAST_UNLISTED) + UNCATALOGUED_WEIGHT * outside_sets;
        Ok(look)
    }

    /// Adds what one pair of a part and a colour may mean. Returns the score that goes to elements that no set has.
    fn add_answer(&mut self, catalog: &Catalog, meant: &[(Element, f32)], score: f32, is_first: bool) -> f32 {
        self.as_read.note_moulds(catalog, meant);
        let mut outside_sets = 0.0;
        for (rank, &(element, share)) in meant.iter().enumerate() {
            match catalog.id_of(element) {
                Some(id) => add_score(&mut self.candidates, id, score * share),
                None if is_first && rank == 0 => {
                    self.as_read.outside_sets = Some((element, score));
                    self.as_read.half = catalog.as_half(element).filter(|_| score >= SURE_OF_HALF);
                    outside_sets += score * share;
                }
                None => outside_sets += score * share,
            }
        }
        outside_sets
    }
}

/// By number if that is known, or else by name, or else as measured. The best comes first.
pub(crate) fn colors(
    catalog: &Catalog,
    reading: &Reading,
    parts: &[(PartId, f32)],
) -> Result<Vec<(ColorKey, f32)>, Unknown> {
    let by_number = |number: i32| {
        let color = ColorId(number);
        let is_in_use = reading.ids == IdSpace::Rebrickable
            && parts.iter().any(|&(part, _)| catalog.find_element(part, color).is_some());
        if is_in_use { Some(ColorKey::Rebrickable(color)) } else { catalog.color_numbered(reading.ids, number) }
    };
    let by_name = |name: &str| catalog.color_named(reading.ids, name);
    let guesses = match (reading.top_color(), reading.top_color_name(), reading.measured_color) {
        (Some(top), ..) if by_number(top).is_some() => {
            ranked(reading.colors.iter().map(|&(number, score)| (by_number(number), score)))
        }
        (_, Some(top), _) if by_name(top).is_some() => {
            ranked(reading.color_names.iter().map(|(name, score)| (by_name(name), *score)))
        }
        (.., Some(measured)) => {
            let like = shade::colors_like(catalog, parts, measured).into_iter();
            like.map(|(color, score)| (Some(ColorKey::Rebrickable(color)), score)).collect()
        }
        (Some(top), ..) => return Err(Unknown::of_color(reading.ids, top)),
        (_, Some(top), _) => return Err(Unknown::ColorName(top.to_owned())),
        (None, None, None) => Vec::new(),
    };
    Ok(guesses.into_iter().filter_map(|(color, score)| Some((color?, score))).collect())
}

/// Puts the best first, and scales scores that claim more than certainty.
fn ranked<T>(guesses: impl Iterator<Item = (T, f32)>) -> Vec<(T, f32)> {
    let mut guesses: Vec<_> = guesses.collect();
    let total = guesses.iter().map(|guess| guess.1).sum::<f32>().max(1.0);
    for (_, score) in &mut guesses {
        *score /= total;
    }
    guesses.sort_by(|a, b| b.1.total_cmp(&a.1));
    guesses
}

fn add_score<T: PartialEq>(scores: &mut Vec<(T, f32)>, id: T, score: f32) {
    match scores.iter_mut().find(|known| known.0 == id) {
        Some(known) => known.1 += score,
        None => scores.push((id, score)),
    }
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
