//! `setsort catalog`

use std::path::PathBuf;

use anyhow::{Context, Result};
use setsort_catalog::{
    Catalog, SetId,
    rebrickable::{self, DOWNLOADS_URL, Import, TABLES},
};
use setsort_controller::settings::CatalogArgs;
use setsort_engine::Knowledge;
use setsort_proto::node::{RigArgs, Settings, process};

use crate::text::{self, count, list, money};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Download Rebrickable's tables and import them
    Fetch {
        /// Where the tables are served
        #[arg(long, default_value = DOWNLOADS_URL)]
        url: String,
        /// Download even if the last download is less than a day old
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        rig: RigArgs,
    },
    /// Import Rebrickable's tables from a folder, plain or gzipped
    Import {
        /// The folder with sets.csv, inventory_parts.csv and the other tables
        dir: PathBuf,
        #[command(flatten)]
        rig: RigArgs,
    },
    /// Say what the catalogue holds, and how many of its sets have a price
    Info(Source),
    /// Show a set's price and pieces
    Show {
        /// Its number, such as 7140-1
        set: String,
        #[command(flatten)]
        source: Source,
    },
}

#[derive(Debug, clap::Args)]
pub struct Source {
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    rig: RigArgs,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Fetch { url, force, rig } => {
                let settings = rig.load()?;
                store(&settings, fetch(&settings, &url, force)?)
            }
            Self::Import { dir, rig } => store(&rig.load()?, rebrickable::import(&dir)?),
            Self::Info(source) => Ok(text::print(info(&source.load()?))?),
            Self::Show { set, source } => {
                let knowledge = source.load()?;
                let id =
                    knowledge.catalog.find_set(&set).with_context(|| format!("the catalogue has no set {set:?}"))?;
                Ok(text::print(show(&knowledge, id))?)
            }
        }
    }
}

impl Source {
    fn load(&self) -> Result<Knowledge> {
        let settings = self.rig.load()?;
        process::start_logging(&settings.log)?;
        self.catalog.load(&settings)
    }
}

fn fetch(settings: &Settings, url: &str, force: bool) -> Result<Import> {
    let folder = settings.data_dir()?.join("rebrickable");
    if !force && url == DOWNLOADS_URL && rebrickable::fetched_recently(&folder) {
        eprintln!("Using today's download: Rebrickable asks for at most one a day. --force downloads again.");
        return Ok(rebrickable::import(&folder)?);
    }
    let mut done = 0;
    Ok(rebrickable::fetch(url, &folder, |table| {
        done += 1;
        eprintln!("Downloading {table} ({done} of {})", TABLES.len());
    })?)
}

fn store(settings: &Settings, Import { catalog, notes }: Import) -> Result<()> {
    let path = setsort_catalog::stored_path(&settings.data_dir()?);
    catalog.save(&path)?;
    notes.iter().for_each(|note| eprintln!("Note: {note}."));
    text::print(format_args!("Imported {} into {}.", summary(&catalog), path.display()))?;
    Ok(text::print("Catalogue data by Rebrickable, https://rebrickable.com")?)
}

fn summary(catalog: &Catalog) -> String {
    let lines = catalog.line_count();
    format!(
        "{} with {} in {}",
        count(catalog.sets().len(), "set"),
        count(catalog.elements().len(), "element"),
        count(lines, "line")
    )
}

fn info(Knowledge { catalog, prices, economics, .. }: &Knowledge) -> String {
    let sought: Vec<_> =
        catalog.set_ids().filter(|&set| catalog.set(set).size() >= economics.smallest_set.max(1)).collect();
    let identical = sought.iter().filter(|&&set| catalog.identical_to(set).next().is_some()).count();
    let estimated = sought.iter().filter(|&&set| prices.of(set).is_estimate).count();
    let years = || catalog.sets().iter().map(|set| set.year);
    [
        format!("{}, from {} to {}.", summary(catalog), years().min().unwrap_or(0), years().max().unwrap_or(0)),
        format!("{} have {} pieces or more and are looked for.", count(sought.len(), "set"), economics.smallest_set),
        format!("Of those, {identical} have the same contents as another."),
        format!("{} have a price, and {estimated} an estimate.", sought.len() - estimated),
    ]
    .join("\n")
}

fn show(Knowledge { catalog, prices, .. }: &Knowledge, id: SetId) -> String {
    let (set, price) = (catalog.set(id), prices.of(id));
    let total =
        |quantity: fn(&setsort_catalog::Line) -> u16| set.lines.iter().map(|l| u32::from(quantity(l))).sum::<u32>();
    let mut lines = vec![
        format!("{} {} ({})", set.number, set.name, set.year),
        format!("Price: {}{}", money(price.amount, false), if price.is_estimate { " (estimated)" } else { "" }),
        format!(
            "Needs {}, {} of them in minifigures. Spares: {}.",
            count(set.size(), "piece"),
            total(|l| l.in_figures),
            total(|l| l.spares)
        ),
    ];
    if catalog.identical_to(id).next().is_some() {
        lines.push(format!(
            "Same contents as {}.",
            list(catalog.identical_to(id).map(|other| &catalog.set(other).number))
        ));
    }
    if set.bundle {
        lines.push("It also contains other sets, which are sorted as themselves.".to_owned());
    }
    let mut rows: Vec<_> = (set.lines.iter())
        .map(|line| {
            let element = catalog.element(line.element);
            let (part, color) = (catalog.part(element.part), catalog.color(element.color));
            let color = color.map_or_else(|| element.color.0.to_string(), |color| color.name.clone());
            [line.needs.to_string(), line.spares.to_string(), color, part.number.clone(), part.name.clone()]
        })
        .collect();
    rows.sort_by(|a, b| a[2..].cmp(&b[2..]));
    lines.extend([String::new(), text::table([">Needs", ">Spares", "Colour", "Part", "Name"], rows)]);
    lines.join("\n")
}
