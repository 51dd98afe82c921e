//! What years of play and a seller's picking have taken from one tub's sets.

use rand::RngExt;
use setsort_catalog::{Catalog, ElementId, Line, SetId};

use crate::Random;

/// Each figure is drawn afresh for every tub, from a wide range, so that no engine can be fitted to it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wear {
    /// The shares of sets that have lost their figures and their prints.
    without_figures: f64,
    without_prints: f64,
    /// The share of such pieces that stay in the tub all the same.
    overlooked: f64,
    /// The most that a set has lost of its lines, as a share of them.
    most_lines_lost: f64,
    /// Parts that are longer than this were taken out.
    longest_mm: Option<f32>,
}

impl Wear {
    pub fn rough(random: &mut Random) -> Self {
        let mut share_of_sets = |picked_over: f64| {
            if random.random_bool(picked_over) { random.random_range(0.8..1.0) } else { random.random_range(0.0..0.3) }
        };
        let (without_figures, without_prints) = (share_of_sets(0.4), share_of_sets(0.15));
        Self {
            without_figures,
            without_prints,
            overlooked: random.random_range(0.0..0.15),
            most_lines_lost: 0.005 * libm::pow(40.0, random.random()),
            longest_mm: random.random_bool(0.3).then(|| random.random_range(70.0..200.0)),
        }
    }

    /// What is left of one set: its needed pieces and its spares. Of the lines that it still has, it keeps `share`.
    pub fn remains(&self, catalog: &Catalog, set: SetId, share: f64, random: &mut Random) -> [Vec<ElementId>; 2] {
        let mut kept_if = |chance: f64| if random.random_bool(chance) { self.overlooked } else { 1.0 };
        let (of_figures, of_prints) = (kept_if(self.without_figures), kept_if(self.without_prints));
        let lines_lost = self.most_lines_lost * random.random::<f64>();
        let [mut needed, mut spares] = [Vec::new(), Vec::new()];
        for &Line { element, needs, in_figures, spares: in_spares } in &catalog.set(set).lines {
            let part = catalog.element(element).part;
            let is_too_long = self.longest_mm.is_some_and(|longest| catalog.length_mm(part) > Some(longest));
            if is_too_long || random.random_bool(lines_lost) {
                continue;
            }
            let of_others = if catalog.part(part).name.contains("Print") { of_prints } else { 1.0 };
            let mut draw = |pieces: u16, chance: f64| {
                std::iter::repeat_n(element, (0..pieces).filter(|_| random.random_bool(share * chance)).count())
            };
            needed.extend(draw(in_figures, of_figures).chain(draw(needs - in_figures, of_others)));
            spares.extend(draw(in_spares, 0.7));
        }
        [needed, spares]
    }
}
