//! The `[controller]` section of `setsort.toml`, and the catalogue and prices that it leads to.

mod rules;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use setsort_catalog::{Catalog, Listing, PartPrices, Popularity, Prices, SetId, bricklink::Keys, table::TableError};
use setsort_engine::{Economics, Inference, Knowledge, Rule};
use setsort_proto::node::{Settings, recording::Destination};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    prices: Option<PathBuf>,
    part_prices: Option<PathBuf>,
    popularity: Option<PathBuf>,
    economics: Economics,
    method: Inference,
    largest_piece_mm: Option<f32>,
    leftovers: Option<Vec<rules::Written>>,
    page: Option<String>,
    discovery_prefix: Option<String>,
    ledger: Option<PathBuf>,
    recordings_mb: Option<u32>,
}

const USUAL_PAGE: &str = "127.0.0.1:8420";
const USUAL_DISCOVERY_PREFIX: &str = "homeassistant";
const USUAL_RECORDINGS_MB: u32 = 500;
/// The length of a 2 x 4 brick. A lower figure was probably meant in studs or centimetres.
const LEAST_LARGEST_PIECE_MM: f32 = 32.0;

pub fn bricklink_keys(settings: &Settings) -> Result<Option<Keys>> {
    settings.section("bricklink")
}

pub fn ledger_path(settings: &Settings) -> Result<PathBuf> {
    let Section { ledger, .. } = settings.section("controller")?;
    ledger.map_or_else(|| Ok(settings.rig_dir()?.join("ledger.sqlite")), |path| Ok(settings.resolve(&path)))
}

/// `None` if the page is off.
pub fn page_address(settings: &Settings) -> Result<Option<SocketAddr>> {
    match settings.section::<Section>("controller")?.page.as_deref().unwrap_or(USUAL_PAGE).trim() {
        off if is_off(off) => Ok(None),
        text => text.replace("localhost", "127.0.0.1").parse().map(Some).ok().with_context(|| {
            format!("`page` in [controller] is {text:?}; give an IP address and a port, such as \"0.0.0.0:8420\", or \"off\"")
        }),
    }
}

fn is_off(text: &str) -> bool {
    ["off", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Where Home Assistant looks for devices. `None` if it is not to be told.
pub fn discovery_prefix(settings: &Settings) -> Result<Option<String>> {
    let prefix = settings.section::<Section>("controller")?.discovery_prefix;
    let prefix = prefix.as_deref().unwrap_or(USUAL_DISCOVERY_PREFIX).trim().trim_end_matches('/');
    ensure!(
        !prefix.is_empty() && !prefix.contains(['#', '+']),
        "`discovery_prefix` in [controller] must be a topic with no # or +, or \"off\""
    );
    Ok((!is_off(prefix)).then(|| prefix.to_owned()))
}

/// `None` if the settings have none, and the usual ones hold.
pub fn rules(settings: &Settings, catalog: &Catalog) -> Result<Option<Vec<Rule>>> {
    let Section { leftovers, .. } = settings.section("controller")?;
    leftovers.map(|rules| rules.into_iter().map(|rule| rule.resolve(settings, catalog)).collect()).transpose()
}

pub fn recordings(settings: &Settings) -> Result<Option<Destination>> {
    let Section { recordings_mb, .. } = settings.section("controller")?;
    let (path, megabytes) = (settings.rig_dir()?.join("recordings"), recordings_mb.unwrap_or(USUAL_RECORDINGS_MB));
    Ok((megabytes > 0).then(|| Destination::Folder { path, budget: 1_000_000 * u64::from(megabytes) }))
}

/// Where to find sets and what is known of them, when not where the settings say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
pub struct CatalogArgs {
    /// A folder of Rebrickable's tables, or a stored catalog.bin [default: the imported catalogue]
    #[arg(long, value_name = "PATH")]
    pub catalog: Option<PathBuf>,
    /// A table with the columns set_num and price [default: the setting controller.prices]
    #[arg(long, value_name = "FILE")]
    pub prices: Option<PathBuf>,
    /// A table with the columns part_num, color_id and price [default: the setting controller.part_prices]
    #[arg(long, value_name = "FILE")]
    pub part_prices: Option<PathBuf>,
    /// A table with the columns set_num and owners [default: the setting controller.popularity]
    #[arg(long, value_name = "FILE")]
    pub popularity: Option<PathBuf>,
}

impl CatalogArgs {
    /// Fills in from the settings what was not given. The catalogue stays `None` if none has been imported.
    pub fn or_settings(&self, settings: &Settings) -> Result<Self> {
        let section: Section = settings.section("controller")?;
        let either =
            |given: &Option<PathBuf>, set: Option<PathBuf>| given.clone().or(set.map(|path| settings.resolve(&path)));
        Ok(Self {
            catalog: match &self.catalog {
                Some(path) => Some(path.clone()),
                None => Some(setsort_catalog::stored_path(&settings.data_dir()?)).filter(|path| path.exists()),
            },
            prices: either(&self.prices, section.prices),
            part_prices: either(&self.part_prices, section.part_prices),
            popularity: either(&self.popularity, section.popularity),
        })
    }

    /// So that they lead to the same files from any folder.
    pub fn absolute(self) -> Result<Self> {
        let absolute = |path: Option<PathBuf>| path.map(std::path::absolute).transpose();
        let Self { catalog, prices, part_prices, popularity } = self;
        Ok(Self {
            catalog: absolute(catalog)?,
            prices: absolute(prices)?,
            part_prices: absolute(part_prices)?,
            popularity: absolute(popularity)?,
        })
    }

    /// The same as command-line arguments.
    pub fn to_arguments(&self) -> Vec<&OsStr> {
        let Self { catalog, prices, part_prices, popularity } = self;
        let all = [
            ("--catalog", catalog),
            ("--prices", prices),
            ("--part-prices", part_prices),
            ("--popularity", popularity),
        ];
        all.into_iter().filter_map(|(flag, path)| Some([flag.as_ref(), path.as_ref()?.as_os_str()])).flatten().collect()
    }

    pub fn open_catalog(&self, settings: &Settings) -> Result<Catalog> {
        let missing = "no catalogue has been imported; run `setsort catalog fetch` or `setsort catalog import DIR`";
        Ok(Catalog::open(&self.or_settings(settings)?.catalog.context(missing)?)?)
    }

    pub fn load(&self, settings: &Settings) -> Result<Knowledge> {
        let (files, economics) = (self.or_settings(settings)?, economics(settings)?);
        let mut knowledge =
            files.knowledge(self.open_catalog(settings)?.into(), economics, largest_piece_mm(settings)?)?;
        knowledge.inference = inference(settings)?;
        knowledge.set_rules(rules(settings, &knowledge.catalog)?)?;
        Ok(knowledge)
    }

    /// Reads the other files for this catalogue. With no prices, every set's is an estimate.
    pub fn knowledge(
        &self,
        catalog: Arc<Catalog>,
        economics: Economics,
        largest_piece_mm: Option<f32>,
    ) -> Result<Knowledge> {
        let smallest = economics.smallest_set;
        let any_sought = catalog.sets().iter().any(|set| set.size() >= smallest.max(1));
        ensure!(any_sought, "no set in the catalogue has {smallest} pieces; lower controller.economics.smallest_set");
        if catalog.needs_new_import() {
            tracing::warn!(
                "the catalogue was imported by setsort 0.1.0; fetch or import it again to get later versions of sets, \
                 exact moulds, and BrickLink's ids by part and colour"
            );
        }
        let prices = Prices::new(&catalog, amounts(&catalog, &self.prices, Prices::read_listing)?);
        let part_prices = self.part_prices.as_ref().map(|file| PartPrices::read(&catalog, file)).transpose()?;
        let popularity = self.popularity(&catalog)?;
        let mut knowledge = Knowledge::for_rig(catalog, prices, economics, popularity.as_ref(), largest_piece_mm);
        knowledge.part_prices = part_prices.unwrap_or_default();
        Ok(knowledge)
    }

    pub fn popularity(&self, catalog: &Catalog) -> Result<Option<Popularity>> {
        let owners = amounts(catalog, &self.popularity, Popularity::read_listing)?;
        Ok(self.popularity.as_ref().map(|_| Popularity::new(catalog, &owners)))
    }
}

pub fn inference(settings: &Settings) -> Result<Inference> {
    Ok(settings.section::<Section>("controller")?.method)
}

pub fn largest_piece_mm(settings: &Settings) -> Result<Option<f32>> {
    let Section { largest_piece_mm, .. } = settings.section("controller")?;
    ensure!(
        largest_piece_mm.is_none_or(|length| (LEAST_LARGEST_PIECE_MM..f32::INFINITY).contains(&length)),
        "`largest_piece_mm` in [controller] must be {LEAST_LARGEST_PIECE_MM} or more; it is in millimetres, and a stud is 8"
    );
    Ok(largest_piece_mm)
}

pub fn economics(settings: &Settings) -> Result<Economics> {
    let Section { economics, .. } = settings.section("controller")?;
    economics.check().context("bad setting in [controller.economics]")?;
    Ok(economics)
}

fn amounts(
    catalog: &Catalog,
    file: &Option<PathBuf>,
    read: fn(&Catalog, &Path) -> Result<Listing<SetId>, TableError>,
) -> Result<BTreeMap<SetId, f32>> {
    let Some(file) = file else { return Ok(BTreeMap::new()) };
    let Listing { amounts, unknown } = read(catalog, file)?;
    if let Some(example) = unknown.first() {
        tracing::warn!("{}: the catalogue lacks {} of its sets, such as {example:?}", file.display(), unknown.len());
    }
    Ok(amounts)
}
