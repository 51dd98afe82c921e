//! `setsort catalog`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use setsort_catalog::{
    Catalog, SetId,
    bricklink::{self, Api, Downloads},
    rebrickable::{self, DOWNLOADS_URL, Import, TABLES},
};
use setsort_controller::settings::{CatalogArgs, bricklink_keys};
use setsort_engine::Knowledge;
use setsort_proto::node::{RigArgs, Secret, Settings, log};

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
    /// Import Rebrickable's tables, or BrickLink's downloads, plain or gzipped
    Import {
        /// A folder of Rebrickable's tables; or BrickLink's codes.txt, colors.txt and inventories, or their folder
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        rig: RigArgs,
    },
    /// Get BrickLink's ids from Rebrickable's API, with the setting rebrickable_key
    FetchIds {
        #[arg(long, default_value = rebrickable::API_URL)]
        url: String,
        #[command(flatten)]
        rig: RigArgs,
    },
    /// Add a set's inventory from BrickLink's API, with the keys in [bricklink]
    Add {
        /// Its number, such as 10350-1
        set: String,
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
                let tables = fetch(&settings, &url, force)?;
                update(&settings, Some(tables), |_| Ok(()))
            }
            Self::Import { paths, rig } => import(&rig.load()?, &paths),
            Self::FetchIds { url, rig } => fetch_ids(&rig.load()?, &url),
            Self::Add { set, rig } => {
                let settings = rig.load()?;
                let keys = bricklink_keys(&settings)?
                    .context("put your BrickLink API keys under [bricklink] in the settings")?;
                update(&settings, None, |downloads| Ok(Api::new(keys).add_set(&set, downloads).map(drop)?))
            }
            Self::Info(source) => Ok(text::print(info(&source.load()?))?),
            Self::Show { set, source } => {
                let knowledge = source.load()?;
                let id =
                    knowledge.catalog.find_set(&set).with_context(|| format!("the catalogue has no set {set:?}"))?;
                let versions = knowledge.catalog.versions(id).map(|version| show(&knowledge, version));
                Ok(text::print(Vec::from_iter(versions).join("\n\n"))?)
            }
        }
    }
}

impl Source {
    fn load(&self) -> Result<Knowledge> {
        let settings = self.rig.load()?;
        log::start(&settings.log)?;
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

fn import(settings: &Settings, paths: &[PathBuf]) -> Result<()> {
    let (mut tables, mut files) = (None, Vec::new());
    for path in paths {
        if path.is_file() {
            files.push(path.clone());
            continue;
        }
        let inside = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> = inside.with_context(|| format!("cannot read {}", path.display()))?;
        inside.sort();
        if rebrickable::holds_tables(&inside) || !inside.iter().any(|file| Downloads::is_download(file)) {
            ensure!(
                tables.replace(rebrickable::import(path)?).is_none(),
                "give only one folder of Rebrickable's tables"
            );
            // Both sites have tables of colours and parts.
            inside.retain(|file| !file.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(".csv"));
        }
        files.extend(inside.into_iter().filter(|file| Downloads::is_download(file)));
    }
    update(settings, tables, |downloads| Ok(files.iter().try_for_each(|file| downloads.read(file))?))
}

fn fetch_ids(settings: &Settings, url: &str) -> Result<()> {
    let key: Option<Secret> = settings.section("rebrickable_key")?;
    let key = key.context("set `rebrickable_key`; a key is free at https://rebrickable.com/api/")?;
    let progress = |done, all| eprintln!("Got {done} of {all} parts");
    update(settings, None, |downloads| Ok(rebrickable::fetch_ids(url, &key, downloads, progress)?))
}

/// Links new tables, or else the stored catalogue, to what has been got from BrickLink. A failure changes nothing.
fn update(settings: &Settings, tables: Option<Import>, add: impl FnOnce(&mut Downloads) -> Result<()>) -> Result<()> {
    let (data_dir, has_new_tables) = (settings.data_dir()?, tables.is_some());
    let path = setsort_catalog::stored_path(&data_dir);
    ensure!(has_new_tables || path.exists(), "there is no catalogue to add this to; run `setsort catalog fetch` first");
    let Import { catalog, notes } = match tables {
        Some(tables) => tables,
        None => Import { catalog: Catalog::open(&path)?, notes: Vec::new() },
    };
    let mut downloads = Downloads::open(&data_dir)?;
    add(&mut downloads)?;
    let (catalog, more_notes) = bricklink::link(catalog, &downloads)?;
    if downloads != Downloads::default() {
        downloads.save(&data_dir)?;
    }
    catalog.save(&path)?;
    notes.iter().chain(&more_notes).for_each(|note| eprintln!("Note: {}.", note.replace(char::is_control, "?")));
    text::print(format_args!("Imported {} into {}.", summary(&catalog), path.display()))?;
    if downloads != Downloads::default() {
        text::print(coverage(&catalog))?;
    }
    if has_new_tables {
        text::print("Catalogue data by Rebrickable, https://rebrickable.com")?;
    }
    Ok(())
}

fn coverage(catalog: &Catalog) -> String {
    let ids = catalog.bricklink();
    if ids.knows_parts() {
        format!(
            "BrickLink coverage: {:.1}% of all sets' pieces have a known BrickLink id.",
            (1000.0 * ids.coverage()).floor() / 10.0
        )
    } else {
        "BrickLink coverage: 0%. Until its downloads are imported, its ids work by equal part numbers and colour names."
            .to_owned()
    }
}

fn summary(catalog: &Catalog) -> String {
    let lines = catalog.line_count();
    format!(
        "{} with {} in {}",
        count(catalog.first_versions().count(), "set"),
        count(catalog.elements().len(), "element"),
        count(lines, "line")
    )
}

fn info(Knowledge { catalog, prices, economics, .. }: &Knowledge) -> String {
    let sought: Vec<_> =
        catalog.first_versions().filter(|&set| catalog.set(set).size() >= economics.smallest_set.max(1)).collect();
    let identical = sought.iter().filter(|&&set| !catalog.same_contents(set).is_empty()).count();
    let estimated = sought.iter().filter(|&&set| prices.of(set).is_estimate).count();
    let years = || catalog.sets().iter().map(|set| set.year);
    let with_versions = sought.iter().filter(|&&set| catalog.versions(set).len() > 1).count();
    let lines = [
        format!("{}, from {} to {}.", summary(catalog), years().min().unwrap_or(0), years().max().unwrap_or(0)),
        format!("{} have {} pieces or more and are looked for.", count(sought.len(), "set"), economics.smallest_set),
        format!("Of those, {identical} have the same contents as another, and {with_versions} have several versions."),
        format!("{} have a price, and {estimated} an estimate.", sought.len() - estimated),
        coverage(catalog),
    ];
    lines.join("\n")
}

fn show(Knowledge { catalog, prices, popularity, .. }: &Knowledge, id: SetId) -> String {
    let (set, price) = (catalog.set(id), prices.of(id));
    let total =
        |quantity: fn(&setsort_catalog::Line) -> u16| set.lines.iter().map(|l| u32::from(quantity(l))).sum::<u32>();
    let mut lines = vec![
        format!("{} {} ({})", set.number, set.title(), set.year),
        format!("Price: {}{}", money(price.amount, false), if price.is_estimate { " (estimated)" } else { "" }),
        format!(
            "Needs {}, {} of them in minifigures. Spares: {}.",
            count(set.size(), "piece"),
            total(|l| l.in_figures),
            total(|l| l.spares)
        ),
    ];
    let owners = popularity.as_ref().and_then(|popularity| popularity.owners(catalog.first_version(id)));
    lines.extend(owners.map(|owners| format!("It has {}.", count(owners as u32, "owner"))));
    for &(figure, copies) in &set.figures {
        let figure = catalog.figure(figure);
        let pieces = count(figure.parts.iter().map(|(_, pieces)| u32::from(*pieces)).sum::<u32>(), "piece");
        lines.push(format!(
            "Minifigure: {copies} x {} ({pieces})",
            format!("{} {}", figure.number, figure.name).trim_end()
        ));
    }
    if !catalog.same_contents(id).is_empty() {
        lines.push(format!("Same contents as {}.", list(catalog.same_contents(id))));
    }
    if set.bundle {
        lines.push("It also contains other sets, which are sorted as themselves.".to_owned());
    }
    let mut rows = Vec::new();
    for line in &set.lines {
        for (position, (element, needs)) in catalog.own_moulds(id, line).into_iter().enumerate() {
            let (part, color) = (catalog.part(element.part), catalog.color(element.color));
            let color = color.map_or_else(|| element.color.0.to_string(), |color| color.name.clone());
            let spares = if position == 0 { line.spares } else { 0 };
            let grams = part.grams.map(|grams| grams.to_string()).unwrap_or_default();
            rows.push([needs.to_string(), spares.to_string(), color, part.number.clone(), grams, part.name.clone()]);
        }
    }
    rows.sort_by(|a, b| a[2..].cmp(&b[2..]));
    lines.extend([String::new(), text::table([">Needs", ">Spares", "Colour", "Part", ">Grams", "Name"], rows)]);
    lines.join("\n")
}
