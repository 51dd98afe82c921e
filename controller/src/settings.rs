//! The `[controller]` section of `setsort.toml`, and the catalogue and prices that it leads to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use setsort_catalog::{Catalog, Prices};
use setsort_engine::{Economics, Knowledge};
use setsort_proto::node::Settings;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    prices: Option<PathBuf>,
    economics: Economics,
}

/// Where to find sets and prices, when not where the settings say.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CatalogArgs {
    /// A folder of Rebrickable's tables, plain or gzipped [default: the imported catalogue]
    #[arg(long, value_name = "DIR")]
    pub catalog: Option<PathBuf>,
    /// A table with the columns set_num and price [default: the setting controller.prices]
    #[arg(long, value_name = "FILE")]
    pub prices: Option<PathBuf>,
}

impl CatalogArgs {
    /// `None` if no catalogue is named and none has been imported.
    pub fn catalog_path(&self, settings: &Settings) -> Result<Option<PathBuf>> {
        Ok(match &self.catalog {
            Some(path) => Some(path.clone()),
            None => Some(setsort_catalog::stored_path(&settings.data_dir()?)).filter(|path| path.exists()),
        })
    }

    pub fn prices_path(&self, settings: &Settings) -> Result<Option<PathBuf>> {
        let section: Section = settings.section("controller")?;
        Ok(self.prices.clone().or_else(|| section.prices.map(|path| settings.resolve(&path))))
    }

    pub fn load(&self, settings: &Settings) -> Result<Knowledge> {
        let economics = economics(settings)?;
        let missing = "no catalogue has been imported; run `setsort catalog fetch` or `setsort catalog import DIR`";
        let catalog = Catalog::open(&self.catalog_path(settings)?.context(missing)?)?;
        let smallest = economics.smallest_set;
        let any_sought = catalog.sets().iter().any(|set| set.size() >= smallest.max(1));
        ensure!(any_sought, "no set in the catalogue has {smallest} pieces; lower controller.economics.smallest_set");
        let prices = load_prices(&catalog, self.prices_path(settings)?.as_deref())?;
        Ok(Knowledge::new(catalog, prices, economics))
    }
}

pub fn economics(settings: &Settings) -> Result<Economics> {
    let Section { economics, .. } = settings.section("controller")?;
    economics.check().context("bad setting in [controller.economics]")?;
    Ok(economics)
}

/// With no file, every price is an estimate.
pub fn load_prices(catalog: &Catalog, file: Option<&Path>) -> Result<Prices> {
    let Some(file) = file else { return Ok(Prices::new(catalog, [])) };
    let (prices, report) = Prices::read(catalog, file)?;
    if let Some(example) = report.unknown_sets.first() {
        let count = report.unknown_sets.len();
        tracing::warn!("{}: the catalogue lacks {count} of its sets, such as {example:?}", file.display());
    }
    Ok(prices)
}
