//! Finds the catalogue and the prices that a recording names.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use setsort_catalog::Catalog;
use setsort_controller::{
    provenance::{Fingerprints, Provenance},
    settings::{self, CatalogArgs},
};
use setsort_engine::Knowledge;
use setsort_proto::node::Settings;

use crate::sample::Sample;

const MOST_MADE_UP_SETS: usize = 200_000;

pub struct Inputs<'a> {
    given: &'a CatalogArgs,
    settings: &'a Settings,
    loaded: Vec<(Provenance, Arc<Knowledge>, Fingerprints)>,
}

impl<'a> Inputs<'a> {
    pub fn new(given: &'a CatalogArgs, settings: &'a Settings) -> Self {
        Self { given, settings, loaded: Vec::new() }
    }

    /// For each file that the recording had: the one given, or the one that it names, or else the one in the settings.
    pub fn nearest(&mut self, recorded: &Provenance) -> Result<(Arc<Knowledge>, Fingerprints)> {
        let files = overlay(self.given, &self.found(recorded)?);
        self.load(Provenance { files, ..recorded.clone() })
    }

    /// Fails unless they are the very ones.
    pub fn same(&mut self, recorded: &Provenance) -> Result<Arc<Knowledge>> {
        let (knowledge, fingerprints) = self.nearest(recorded)?;
        if let Some((what, flag)) = fingerprints.first_difference(recorded.fingerprints) {
            let named = recorded
                .files
                .to_arguments()
                .chunks(2)
                .find(|pair| pair[0] == flag)
                .map(|pair| pair[1].display().to_string());
            match named {
                Some(path) => bail!("it was recorded with {what}: {path}, as that was then; give a copy with {flag}"),
                None => bail!("it was recorded with {what}, and no file for that; leave out {flag}"),
            }
        }
        Ok(knowledge)
    }

    /// As near as can be found to how it was recorded. A file that was given counts only if it is the recorded one.
    pub fn unchanged(&mut self, recorded: &Provenance) -> Result<(Arc<Knowledge>, Fingerprints)> {
        let (found, (given, given_prints)) = (self.found(recorded)?, self.nearest(recorded)?);
        if given_prints == recorded.fingerprints {
            return Ok((given, given_prints));
        }
        let is_its_catalog = self.given.catalog.is_some() && given_prints.has_catalog_of(recorded.fingerprints);
        let found = CatalogArgs { catalog: found.catalog.filter(|_| !is_its_catalog), ..found };
        let catalog = found.catalog.clone().or(self.given.catalog.clone().filter(|_| recorded.made_up_sets.is_none()));
        self.load(Provenance { files: CatalogArgs { catalog, ..found }, ..recorded.clone() })
    }

    /// With whatever the arguments and the settings name laid over it.
    pub fn changed(&mut self, recorded: &Provenance) -> Result<(Arc<Knowledge>, Fingerprints)> {
        let mut named = CatalogArgs { catalog: self.given.catalog.clone(), ..self.given.or_settings(self.settings)? };
        if recorded.made_up_sets.is_some() {
            // The files in the settings are about real sets.
            named = self.given.clone();
        }
        let economics = if self.settings.has("controller.economics") {
            settings::economics(self.settings)?
        } else {
            recorded.economics.clone()
        };
        let inference = if self.settings.has("controller.method") {
            settings::inference(self.settings)?
        } else {
            recorded.inference
        };
        let largest_piece_mm = settings::largest_piece_mm(self.settings)?.or(recorded.largest_piece_mm);
        let mut changed = Provenance {
            files: overlay(&named, &self.found(recorded)?),
            economics,
            inference,
            largest_piece_mm,
            ..recorded.clone()
        };
        if self.settings.has("controller.leftovers") {
            changed.rules = settings::rules(self.settings, &self.load(changed.clone())?.0.catalog)?;
        }
        self.load(changed)
    }

    fn found(&self, recorded: &Provenance) -> Result<CatalogArgs> {
        let (named, own) = (&recorded.files, CatalogArgs::default().or_settings(self.settings)?);
        let find = |named: &Option<PathBuf>, own: Option<PathBuf>| {
            let named = named.clone()?;
            if named.is_file() || named.is_dir() { Some(named) } else { own }
        };
        Ok(CatalogArgs {
            catalog: find(&named.catalog, own.catalog),
            prices: find(&named.prices, own.prices),
            part_prices: find(&named.part_prices, own.part_prices),
            popularity: find(&named.popularity, own.popularity),
        })
    }

    fn load(&mut self, sources: Provenance) -> Result<(Arc<Knowledge>, Fingerprints)> {
        if let Some((_, knowledge, fingerprints)) = self.loaded.iter().find(|(loaded, ..)| *loaded == sources) {
            return Ok((knowledge.clone(), *fingerprints));
        }
        let (Provenance { files, made_up_sets, economics, inference, largest_piece_mm, rules, .. }, folder) =
            (&sources, tempfile::tempdir()?);
        economics.check().context("its settings are damaged")?;
        let (catalog, files) = match (&files.catalog, made_up_sets) {
            (Some(path), _) => (Catalog::open(path)?.into(), files.clone()),
            (None, &Some(sets)) => {
                ensure!((1..=MOST_MADE_UP_SETS).contains(&sets), "its settings are damaged");
                Sample::made_up(files, sets, folder.path()).map(|sample| (sample.catalog, sample.files))?
            }
            (None, None) => bail!("its catalogue is not here; import it, or give it with --catalog"),
        };
        let mut knowledge = files.knowledge(catalog, economics.clone(), *largest_piece_mm)?;
        knowledge.inference = *inference;
        knowledge.set_rules(rules.clone())?;
        let knowledge = Arc::new(knowledge);
        let fingerprints = Fingerprints::of(&knowledge);
        self.loaded.insert(0, (sources, knowledge.clone(), fingerprints));
        self.loaded.truncate(2);
        Ok((knowledge, fingerprints))
    }
}

fn overlay(top: &CatalogArgs, below: &CatalogArgs) -> CatalogArgs {
    let either = |file: fn(&CatalogArgs) -> &Option<PathBuf>| file(top).clone().or(file(below).clone());
    CatalogArgs {
        catalog: either(|files| &files.catalog),
        prices: either(|files| &files.prices),
        part_prices: either(|files| &files.part_prices),
        popularity: either(|files| &files.popularity),
    }
}
