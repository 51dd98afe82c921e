//! A classifier's answer, in Brickognize's form.

use serde::Deserialize;
use setsort_proto::{IdSpace, MAX_GUESSES, Reading, Thing, node::lines::Id};

use super::Calibration;

/// No real colour scores were at hand to calibrate, so the listed ones share at most this.
const MOST_FOR_COLORS: f32 = 0.9;

#[derive(Debug, Deserialize)]
pub struct Reply {
    pub items: Vec<Guess>,
    #[serde(default)]
    pub colors: Option<Vec<Guess>>,
}

#[derive(Debug, Deserialize)]
pub struct Guess {
    pub id: Id,
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub score: f32,
}

impl Guess {
    fn thing(&self) -> Thing {
        match self.kind.as_deref() {
            None | Some("part") => Thing::Piece,
            Some("fig") => Thing::Figure,
            Some(_) => Thing::Other,
        }
    }
}

impl Reply {
    /// Best first.
    pub fn ranked(&self) -> Vec<&Guess> {
        let mut items: Vec<_> = self.items.iter().collect();
        items.sort_by(|a, b| b.score.total_cmp(&a.score));
        items.truncate(MAX_GUESSES);
        items
    }

    pub fn reading(&self, ids: IdSpace, calibration: &Calibration) -> Reading {
        let items = self.ranked();
        let thing = items.first().map_or(Thing::Piece, |top| top.thing());
        let probabilities = calibration.probabilities(&Vec::from_iter(items.iter().map(|item| item.score)));
        // A figure's or a set's number could be some part's too.
        let of_its_kind = items.iter().zip(probabilities).filter(|(item, _)| item.thing() == thing);
        let parts = of_its_kind.map(|(item, probability)| (item.id.0.clone(), probability)).collect();

        let colors = || self.colors.iter().flatten().take(MAX_GUESSES);
        let total = colors().map(|color| color.score.max(0.0)).sum::<f32>().max(MOST_FOR_COLORS);
        let share = |color: &Guess| MOST_FOR_COLORS * color.score.max(0.0) / total;
        Reading {
            ids,
            parts,
            colors: colors().filter_map(|color| Some((color.id.0.parse().ok()?, share(color)))).collect(),
            color_names: colors().filter_map(|color| Some((color.name.clone()?, share(color)))).collect(),
            measured_color: None,
            thing,
        }
    }
}
