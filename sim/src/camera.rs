//! A fallible camera: it mixes up similar parts and similar colours, and sometimes sees nothing.

use rand::RngExt;
use setsort_catalog::{Catalog, ColorId, Element, ElementId, PartId};
use setsort_proto::{IdSpace, Reading};

use crate::{Random, look_alikes::LookAlikes, random};

const LEAST_LISTED: f64 = 0.01;
/// A worn or dirty piece misleads the camera in the same way when it is fed again. Each camera draws how often.
const SAME_MISTAKE: std::ops::Range<f64> = 0.2..0.6;
/// How often a part or colour with a habit is misread. Each draws its own.
const HABIT_STRENGTH: std::ops::Range<f64> = 0.05..0.5;
const FACE_DOWN: f64 = 0.3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// About how often the first part is wrong with the truth among the runners-up, and again the first colour.
    pub misread: f64,
    pub unread: f64,
    /// The shares of parts and of colours that are often taken for one other, with the truth not listed at all.
    pub habits: f64,
    pub color_habits: f64,
    /// A print that lies face down is read as the plain part.
    pub misses_prints: bool,
    /// The share of readings that have no piece, and of pieces that hide a second.
    pub phantoms: f64,
    pub doubled: f64,
}

impl Faults {
    pub const USUAL: Self = Self {
        misread: 0.04,
        unread: 0.01,
        habits: 0.0,
        color_habits: 0.0,
        misses_prints: false,
        phantoms: 0.0,
        doubled: 0.0,
    };

    /// A camera with the faults that real classifiers show. Each seed gives another, some far worse than others.
    pub fn rough(seed: u64) -> Self {
        let mut random = random(seed, 6);
        Self {
            misread: random.random_range(0.02..0.08),
            unread: random.random_range(0.02..0.09),
            habits: random.random_range(0.05..0.3),
            color_habits: random.random_range(0.0..0.3),
            misses_prints: true,
            phantoms: random.random_range(0.0..0.04),
            doubled: random.random_range(0.0..0.02),
        }
    }
}

#[derive(Debug)]
pub struct Camera {
    pub(crate) faults: Faults,
    seed: u64,
    random: Random,
    same_mistake: f64,
    look_alikes: LookAlikes,
}

impl Camera {
    pub fn new(catalog: &Catalog, faults: Faults, seed: u64) -> Self {
        let mut build = random(seed, 7);
        let (same_mistake, look_alikes) = (build.random_range(SAME_MISTAKE), LookAlikes::new(catalog, &mut build));
        Self { faults, seed, random: random(seed, 2), same_mistake, look_alikes }
    }

    /// `piece` tells apart pieces of the same element.
    pub fn read(&mut self, catalog: &Catalog, piece: usize, element: ElementId) -> Reading {
        let Faults { misread, unread, habits, color_habits, misses_prints, .. } = self.faults;
        if self.random.random_bool(unread) {
            return Reading::default();
        }
        let mut own_flaws = random(self.seed, 1000 + piece as u64);
        let source = if self.random.random_bool(self.same_mistake) { &mut own_flaws } else { &mut self.random };
        let Element { mut part, color } = catalog.element(element);
        if misses_prints
            && let Some(plain) = plain_part(catalog, part).filter(|plain| self.look_alikes.parts.contains_key(plain))
            && source.random_bool(FACE_DOWN)
        {
            part = plain;
        }
        let parts =
            by_habit(&self.look_alikes.parts[&part], habits, random(self.seed ^ u64::from(part.0) << 8, 3), source);
        let of_color = random(self.seed ^ u64::from(color.0.unsigned_abs()) << 8, 8);
        let colors = by_habit(&self.look_alikes.colors[&color], color_habits, of_color, source);
        let number = |(part, score): (PartId, f32)| (catalog.part(part).number.clone(), score);
        Reading {
            ids: IdSpace::Rebrickable,
            parts: rank(parts, misread, source).into_iter().map(number).collect(),
            colors: rank(colors, misread, source).into_iter().map(|(color, score)| (color.0, score)).collect(),
            ..Reading::default()
        }
    }
}

/// Rebrickable numbers a print after its plain part, as in 3068bpr0137.
fn plain_part(catalog: &Catalog, part: PartId) -> Option<PartId> {
    catalog.find_part(catalog.part(part).number.split_once("pr")?.0)
}

/// Leaves the truth out, if this thing has a habit and it strikes now. `own` is a stream of the thing's own.
fn by_habit<'a, T>(truth_first: &'a [T], share_with_habit: f64, mut own: Random, now: &mut Random) -> &'a [T] {
    let has_habit = own.random_bool(share_with_habit) && truth_first.len() > 1;
    &truth_first[usize::from(has_habit && now.random_bool(own.random_range(HABIT_STRENGTH)))..]
}

/// As a classifier that knows only BrickLink's ids would have answered. What has no known id gets one that means nothing.
pub fn in_bricklink_ids(catalog: &Catalog, reading: Reading) -> Reading {
    let (ids, color) = (catalog.bricklink(), ColorId(reading.top_color().unwrap_or_default()));
    let theirs = |number: &str, color| ids.ids_of(Element { part: catalog.find_mould(number)?, color });
    let part = |(number, score): &(String, f32)| {
        let unknown = || if ids.knows_parts() { format!("other-{number}") } else { number.clone() };
        (theirs(number, color).map_or_else(unknown, |(theirs, _)| theirs.to_owned()), *score)
    };
    let mut answer =
        Reading { ids: IdSpace::BrickLink, parts: reading.parts.iter().map(part).collect(), ..Reading::default() };
    for (color, score) in reading.colors.iter().map(|&(color, score)| (ColorId(color), score)) {
        if ids.knows_colors() {
            let of_element = reading.top_part().and_then(|number| theirs(number, color)).map(|(_, color)| color);
            answer.colors.push((of_element.or(ids.color_id(color)).unwrap_or(-1), score));
        } else {
            answer.color_names.extend(catalog.color(color).map(|color| (color.name.clone(), score)));
        }
    }
    answer
}

/// Draws the scores first, then gives the truth each rank with that rank's score, so that the scores are honest.
fn rank<T: Copy>(truth_first: &[T], misread: f64, random: &mut Random) -> Vec<(T, f32)> {
    let is_hard = truth_first.len() > 1 && random.random_bool((4.0 * misread).min(1.0));
    let doubt = if is_hard { random.random_range(0.02..0.48) } else { 0.0 };
    let second = if truth_first.len() > 2 { random.random_range(0.5..1.0) } else { 1.0 };
    let scores = [1.0 - doubt, doubt * second, doubt * (1.0 - second)];

    let mut ranked = truth_first.to_vec();
    if ranked.len() > 2 && random.random() {
        ranked.swap(1, 2);
    }
    let roll = random.random::<f64>();
    let true_rank = usize::from(roll >= scores[0]) + usize::from(roll >= scores[0] + scores[1]);
    ranked.swap(0, true_rank.min(truth_first.len() - 1));
    ranked
        .into_iter()
        .zip(scores)
        .filter(|(_, score)| *score >= LEAST_LISTED)
        .map(|(id, score)| (id, score as f32))
        .collect()
}
