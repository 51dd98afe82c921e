//! `setsort history`, `setsort sheet` and `setsort export`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use setsort_catalog::export::Format;
use setsort_controller::{
    ledger::{Entry, History},
    selling::{self, Sheet},
    settings::{self, CatalogArgs},
    typed, words,
};
use setsort_proto::{
    Act, Answer, Inventory, Pack, Place,
    node::{Operator, RigArgs, Settings, process},
};

use crate::text::{self, count, money, table};

/// List the finished tubs, with their sets, gain, hours and errors
#[derive(Debug, clap::Args)]
pub struct HistoryArgs {
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Debug, clap::Args)]
struct Source {
    /// A finished tub, by its number in the history [default: the running controller's latest]
    #[arg(long, value_name = "N")]
    tub: Option<u32>,
    /// A folder of Rebrickable's tables, or a stored catalog.bin [default: the imported catalogue]
    #[arg(long, value_name = "PATH")]
    catalog: Option<PathBuf>,
    #[command(flatten)]
    rig: RigArgs,
}

/// Show what to take out of each packed set, what to check by eye, and what is missing
#[derive(Debug, clap::Args)]
pub struct SheetArgs {
    /// Only this set
    set: Option<String>,
    /// Print a page for a browser, with a label
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    source: Source,
}

/// Write pieces as a list for BrickLink, BrickStore or Rebrickable
#[derive(Debug, clap::Args)]
pub struct ExportArgs {
    /// `missing` for what the packed sets lack, `tub` for all of it, a bucket's number, a box's letter, or bag:RULE
    what: String,
    /// With `missing`: only of this set
    set: Option<String>,
    /// A BrickLink wanted list, a BrickStore file, or a Rebrickable parts list
    #[arg(long, default_value = "csv", ignore_case = true, value_parser = PossibleValuesParser::new(Format::ALL.map(Format::extension))
        .map(|name| Format::ALL.into_iter().find(|format| name.eq_ignore_ascii_case(format.extension())).expect("it is one of them")))]
    format: Format,
    #[command(flatten)]
    source: Source,
}

fn open_history(settings: &Settings) -> Result<History> {
    History::open(&settings::ledger_path(settings)?)
}

pub fn history(args: &HistoryArgs) -> Result<()> {
    let entries = open_history(&args.rig.load()?)?.entries(u32::MAX, u32::MAX)?;
    let row = |Entry { number, finished, summary }: &Entry| {
        let (sets, gain) = (summary.sets.len().to_string(), money(summary.gain(), summary.gain_is_estimate()));
        let cost = summary.cost.map(|cost| money(cost, false)).unwrap_or_default();
        [
            number.to_string(),
            summary.name.clone(),
            finished.clone(),
            sets,
            gain,
            cost,
            format!("{:.1}", summary.hours),
            words::errors(summary),
        ]
    };
    Ok(match (args.json, args.csv) {
        (true, _) => text::print_json(&entries),
        (_, true) => text::print(selling::history_csv(&entries).trim_end()),
        _ if entries.is_empty() => text::print("No tub has been finished yet."),
        _ => text::print(table(
            [">Tub", "Name", "Finished", ">Sets", ">Gain", ">Cost", ">Hours", "Errors"],
            entries.iter().map(row),
        )),
    }?)
}

impl Source {
    fn open(&self) -> Result<(Settings, setsort_catalog::Catalog)> {
        let settings = self.rig.load()?;
        let catalog =
            CatalogArgs { catalog: self.catalog.clone(), ..CatalogArgs::default() }.open_catalog(&settings)?;
        Ok((settings, catalog))
    }

    /// With the tub's name.
    fn packs(&self, settings: &Settings) -> Result<(String, Vec<Pack>)> {
        if let Some(tub) = self.tub {
            return open_history(settings)?.packs(tub);
        }
        let Answer::Packs(name, packs) = ask(settings, Act::Packs)? else { bail!("the controller sent no packs") };
        Ok((name, packs))
    }

    fn inventory(&self, settings: &Settings, place: Option<Place>) -> Result<(String, Inventory)> {
        if let Some(tub) = self.tub {
            return open_history(settings)?.inventory(tub, place.as_ref());
        }
        let Answer::Inventory(name, lots) = ask(settings, Act::Inventory(place))? else {
            bail!("the controller sent no list")
        };
        Ok((name, lots))
    }
}

fn ask(settings: &Settings, act: Act) -> Result<Answer> {
    let answer = process::block_on(async { Operator::connect(&settings.broker, &settings.rig).await?.ask(act).await });
    answer.context("cannot get the latest tub; --tub N takes one from the history")
}

pub fn sheet(args: &SheetArgs) -> Result<()> {
    let (settings, catalog) = args.source.open()?;
    let (name, packs) = args.source.packs(&settings)?;
    let sheets = Vec::from_iter(
        selling::choose(packs, args.set.as_deref())?
            .into_iter()
            .map(|(number, pack)| Sheet::new(&catalog, number, pack)),
    );
    let in_words = |sheet: &Sheet| {
        let lists = sheet.lists.iter().map(|(heading, lots)| {
            format!(
                "{heading}:{}\n",
                String::from_iter(lots.iter().map(|lot| format!("\n{:>4}  {} ({})", lot.quantity, lot.name, lot.part)))
            )
        });
        let (title, from) = (words::title(&sheet.pack.set), words::list(&sheet.pack.from));
        format!(
            "#{} {title}, from {from}\n{}\n{}{}",
            sheet.number,
            sheet.completeness,
            String::from_iter(lists),
            sheet.notes.join(" ")
        )
    };
    Ok(text::print(if args.html {
        selling::sheets_html(&name, &sheets)?
    } else {
        Vec::from_iter(sheets.iter().map(in_words)).join("\n\n")
    })?)
}

pub fn export(args: &ExportArgs) -> Result<()> {
    let ((settings, catalog), what) = (args.source.open()?, args.what.to_lowercase());
    ensure!(args.set.is_none() || what == "missing", "only `missing` takes a set");
    let (name, inventory) = match &what[..] {
        "missing" => args
            .source
            .packs(&settings)
            .and_then(|(name, packs)| Ok((name, selling::missing(selling::choose(packs, args.set.as_deref())?)))),
        "tub" => args.source.inventory(&settings, None),
        _ => {
            let place = typed::place(&args.what)
                .ok()
                .context("export `missing`, `tub`, a bucket's number, a box's letter, or bag:RULE")?;
            let (name, inventory) = args.source.inventory(&settings, Some(place.clone()))?;
            ensure!(inventory != Inventory::default(), "this tub has no {place} with pieces in it");
            Ok((name, inventory))
        }
    }?;
    let export = args.format.export(&catalog, &inventory, &name);
    if !export.left_out.is_empty() {
        let pieces = count(export.left_out.iter().map(|(_, pieces)| pieces).sum::<u32>(), "piece");
        let lines = export.left_out.iter().map(|(what, pieces)| format!("\n{pieces:>4}  {what}"));
        eprintln!(
            "{}",
            text::printable(format!("This leaves out {pieces} with no known id:{}", String::from_iter(lines)))
        );
    }
    let lacks_ids = args.format != Format::Csv && !inventory.lots.is_empty() && export.pieces == 0;
    ensure!(
        !lacks_ids,
        "none has a known BrickLink id; run `setsort catalog import` on BrickLink's codes.txt and colors.txt"
    );
    ensure!(export.pieces > 0, "there is no piece to export");
    Ok(text::print(export.text.trim_end())?)
}
