//! A BrickLink number that leads to no part still says something: the piece is one of the few that have no known
//! BrickLink number either, and its colour is known.

use std::collections::BTreeMap;

use setsort_catalog::{Catalog, ColorId, ElementId};
use setsort_proto::Reading;

use crate::{
    belief::Belief,
    habits::Expectation,
    look::{self, Look, MAX_CANDIDATES},
};

/// The elements that no BrickLink number is known for, by colour.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unmapped(BTreeMap<ColorId, Vec<ElementId>>);

impl Unmapped {
    pub fn new(catalog: &Catalog) -> Self {
        let (ids, mut by_color) = (catalog.bricklink(), BTreeMap::<_, Vec<_>>::new());
        for (id, &element) in (0..).zip(catalog.elements()).filter(|_| ids.knows_parts()) {
            if !ids.has_number(element) {
                by_color.entry(element.color).or_default().push(ElementId(id));
            }
        }
        Self(by_color)
    }

    /// Lists those that the tub's sets await. All the others of that colour count as "none of these".
    pub fn look(&self, catalog: &Catalog, reading: &Reading, belief: &Belief, tub: &impl Expectation) -> Look {
        let color = look::colors(catalog, reading, &[]).ok().and_then(|colors| {
            let &(color, sure) = colors.first()?;
            catalog.colors_meant(color).first().map(|&(color, share)| (color, sure * share))
        });
        let Some((elements, sure)) = color.and_then(|(color, sure)| Some((self.0.get(&color)?, sure))) else {
            return Look::unread();
        };
        let mut awaited: Vec<_> = elements.iter().map(|&e| (e, tub.awaited(e))).filter(|e| e.1 > 0.0).collect();
        awaited.sort_by(|a, b| b.1.total_cmp(&a.1));
        let others: f32 = elements.iter().map(|&element| belief.usual_frequency(element)).sum();
        Look {
            candidates: awaited.into_iter().take(MAX_CANDIDATES).map(|(element, _)| (element, sure)).collect(),
            unlisted: 1.0 + belief.loose_share() * others / belief.unlisted_frequency(),
            ..Look::default()
        }
    }
}
