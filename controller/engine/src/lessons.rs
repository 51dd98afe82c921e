//! What one tub teaches the next: the camera's habits, and what kind of sets this shop gets.
//!
//! They are in catalogue numbers, so they outlast the catalogue that they were learnt with.

use serde::{Deserialize, Serialize};
use setsort_catalog::SetId;

use crate::Knowledge;

/// The oldest are forgotten beyond this many.
const REMEMBERED_SETS: usize = 2000;
/// The catalogue's own shares of themes and years count as this many sets found, and its shares of single sets as that many.
const KINDS_WEIGH: f32 = 60.0;
const SETS_WEIGH: f32 = 3000.0;
/// However one-sided the past, this much of each share stays as the catalogue has it.
const LEAST_KEPT: f32 = 0.3;
const YEARS_IN_ERA: u16 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lessons {
    pub(crate) camera: Option<CameraLessons>,
    /// The sets that earlier tubs held, oldest first.
    pub found: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CameraLessons {
    /// The part read, the part that it may really be, the prior for that, and the log of the evidence.
    pub suspicions: Vec<(String, String, f32, f32)>,
    pub read_rightly: Vec<(String, f32)>,
    pub prevalence: f32,
}

impl Lessons {
    pub(crate) fn add_found(&mut self, sets: impl Iterator<Item = String>) {
        self.found.extend(sets);
        self.found.drain(..self.found.len().saturating_sub(REMEMBERED_SETS));
    }

    /// What to multiply each set's prior by. Empty if nothing has been found yet.
    pub(crate) fn boosts(&self, knowledge: &Knowledge) -> Vec<f32> {
        let catalog = &knowledge.catalog;
        let found: Vec<_> =
            self.found.iter().filter_map(|number| knowledge.stand_in(catalog.find_set(number)?)).collect();
        if found.is_empty() {
            return Vec::new();
        }
        let theme = |set| catalog.themes_of(catalog.set(set)).last().map_or(0, |theme| usize::from(theme) + 1);
        let era = |set| usize::from(catalog.set(set).year / YEARS_IN_ERA);
        let factors = [
            shift(knowledge, &found, KINDS_WEIGH, theme),
            shift(knowledge, &found, KINDS_WEIGH, era),
            shift(knowledge, &found, SETS_WEIGH, |set| knowledge.family(set).index()),
        ];
        catalog.set_ids().map(|set| factors.iter().map(|factor| factor[set.index()]).product()).collect()
    }
}

/// For each set, the share of its kind after seeing the sets found, over the share before.
fn shift(knowledge: &Knowledge, found: &[SetId], weight_of_prior: f32, kind: impl Fn(SetId) -> usize) -> Vec<f32> {
    let kinds: Vec<_> = knowledge.catalog.set_ids().map(&kind).collect();
    let (mut shares, total) = (vec![(0.0, 0.0); kinds.iter().max().map_or(0, |last| last + 1)], found.len() as f32);
    let all: f32 = knowledge.profiles.iter().map(|profile| profile.weight).sum();
    kinds.iter().zip(&knowledge.profiles).for_each(|(&kind, profile)| shares[kind].0 += profile.weight / all);
    found.iter().for_each(|&set| shares[kind(set)].1 += 1.0 / total);
    let trust = (total / (total + weight_of_prior)).min(1.0 - LEAST_KEPT);
    kinds.iter().map(|&kind| 1.0 - trust + trust * shares[kind].1 / shares[kind].0.max(1e-9)).collect()
}
