//! The operator's hints, in the catalogue's terms.

use setsort_catalog::SetId;
use setsort_proto::Hints;

use crate::Knowledge;

const MAX_HINTS: usize = 200;
/// The share of a tub's sets expected to be of the hinted years, and again of the hinted themes.
const TRUST: f32 = 0.75;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadHint {
    #[error("the catalogue has no set from {0} to {1}")]
    Years(u16, u16),
    #[error("the catalogue has no theme {0:?}")]
    Theme(String),
    #[error("the catalogue has no set {0:?}")]
    UnknownSet(String),
    #[error("set {0} is too small to be looked for; see the setting smallest_set")]
    SmallSet(String),
    #[error("at most {MAX_HINTS} themes and {MAX_HINTS} sets may be hinted")]
    TooMany,
}

#[derive(Debug, Default)]
pub(crate) struct Leads {
    /// What to multiply each set's prior by. Empty if all stay as they are.
    pub boosts: Vec<f32>,
    pub sets: Vec<SetId>,
}

impl Leads {
    /// `boosts` are those that earlier tubs have earned.
    pub fn new(knowledge: &Knowledge, hints: &Hints, boosts: Vec<f32>) -> Result<Self, BadHint> {
        if hints.themes.len().max(hints.sets.len()) > MAX_HINTS {
            return Err(BadHint::TooMany);
        }
        let catalog = &knowledge.catalog;
        let sets = hints.sets.iter().map(|number| knowledge.sought_set(number)).collect::<Result<_, _>>()?;
        let mut leads = Self { boosts, sets };
        if let Some((first, last)) = hints.years {
            let years = first.min(last)..=first.max(last);
            if !catalog.sets().iter().any(|set| years.contains(&set.year)) {
                return Err(BadHint::Years(first, last));
            }
            leads.favour(knowledge, |set| years.contains(&catalog.set(set).year));
        }
        let mut hinted = vec![false; catalog.themes().len()];
        for name in &hints.themes {
            let named = hinted
                .iter_mut()
                .zip(catalog.themes())
                .filter(|(_, theme)| theme.name.eq_ignore_ascii_case(name.trim()));
            if named.map(|(hinted, _)| *hinted = true).count() == 0 {
                return Err(BadHint::Theme(name.clone()));
            }
        }
        if !hints.themes.is_empty() {
            leads.favour(knowledge, |set| catalog.themes_of(catalog.set(set)).any(|theme| hinted[usize::from(theme)]));
        }
        Ok(leads)
    }

    /// Mixes the prior so far with one that allows only the `favoured`, so that no set is ruled out.
    fn favour(&mut self, knowledge: &Knowledge, favoured: impl Fn(SetId) -> bool) {
        self.boosts.resize(knowledge.profiles.len(), 1.0);
        let favoured: Vec<_> = (knowledge.catalog.set_ids())
            .map(|set| favoured(set) || knowledge.catalog.identical_to(set).any(&favoured))
            .collect();
        let weights = || knowledge.profiles.iter().zip(&self.boosts).map(|(profile, boost)| profile.weight * boost);
        let share = weights().zip(&favoured).filter(|(_, favoured)| **favoured).map(|(w, _)| w).sum::<f32>()
            / weights().sum::<f32>();
        for (boost, favoured) in self.boosts.iter_mut().zip(favoured) {
            *boost *= 1.0 - TRUST + if favoured { TRUST / share.max(1e-4) } else { 0.0 };
        }
    }
}

impl Knowledge {
    /// The set that stands for the one with this number.
    pub fn sought_set(&self, number: &str) -> Result<SetId, BadHint> {
        let set = self.catalog.find_set(number).ok_or_else(|| BadHint::UnknownSet(number.to_owned()))?;
        self.stand_ins(set).first().copied().ok_or_else(|| BadHint::SmallSet(number.to_owned()))
    }
}
