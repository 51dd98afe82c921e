//! `setsort identify`

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use setsort_catalog::{
    Catalog,
    lots::{Lots, NO_COLOR_NUMBER},
    table::to_csv,
};
use setsort_controller::{settings::CatalogArgs, words::likelihood};
use setsort_engine::{
    Knowledge,
    mixture::Run,
    pile::{Estimator, Holding, Method, Pile},
};
use setsort_proto::{
    NamedElement,
    node::{RigArgs, log},
};

use crate::{
    text::{self, ESTIMATE_NOTE, count, list, money, percent, table},
    tub::HintArgs,
};

const MOST_PIECES: u64 = 2_000_000;
const ROWS_IN_NOTES: usize = 8;

/// Say which sets a list of pieces holds
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A parts list from Rebrickable, BrickLink, BrickStore, Stud.io, Pick a Brick or Brickset
    file: PathBuf,
    #[arg(long, default_value = "finite", value_parser = super::methods(), ignore_case = true)]
    method: Method,
    /// The length of a chain, or the most for EM [default: 1000 for gibbs, 100000 for the others]
    #[arg(long, value_name = "N", value_parser = super::iterations())]
    iterations: Option<u32>,
    /// Start the chain from EM's answer
    #[arg(long)]
    from_em: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Leave out sets that are less likely than this, unless they are hinted or nearly complete
    #[arg(long, value_name = "PERCENT", default_value_t = 10, value_parser = clap::value_parser!(u8).range(..=100))]
    least: u8,
    /// In the table, list every missing piece and every unknown part
    #[arg(long)]
    all: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hints: HintArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Serialize)]
struct Report {
    method: Method,
    pieces: u32,
    unknown_pieces: u32,
    /// Of the sets that are counted.
    worth: f32,
    sets: Vec<Row>,
    unknown: Vec<Unknown>,
    notes: Vec<String>,
    run: Option<Run>,
}

#[derive(Serialize)]
struct Row {
    set: String,
    name: String,
    version: u16,
    year: u16,
    copy: u32,
    probability: f32,
    share: f32,
    counted: bool,
    always_listed: bool,
    completeness: f32,
    needs: u32,
    price: f32,
    price_is_estimate: bool,
    worth: f32,
    one_of: Vec<String>,
    same_contents: Vec<String>,
    missing_pieces: u32,
    missing: Vec<Missing>,
}

#[derive(Serialize)]
struct Missing {
    #[serde(flatten)]
    element: NamedElement,
    quantity: u16,
}

#[derive(Serialize)]
struct Unknown {
    part: String,
    color: String,
    quantity: u32,
    cause: String,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(!args.from_em || args.method.is_chain(), "--from-em needs --method mh, mh-adaptive or gibbs");
    let settings = args.rig.load()?;
    log::start(&settings.log)?;
    let lots = Lots::read(&args.file)?;
    let notes = Vec::from_iter(lots.note());
    for note in &notes {
        eprintln!("Note: {}.", text::printable(note));
    }
    let knowledge = Arc::new(args.catalog.load(&settings)?);
    let (pile, unknown) = count_pieces(&knowledge.catalog, &lots).with_context(|| args.file.display().to_string())?;

    let Args { method, iterations, from_em, seed, .. } = *args;
    let estimate =
        Estimator { method, iterations, from_em, seed, hints: args.hints.to_hints() }.estimate(&knowledge, &pile)?;
    let least = f32::from(args.least) / 100.0;
    // A likely set takes its pieces even if it is not shown.
    let listed = estimate.findings.iter();
    let listed = Vec::from_iter(
        listed.filter(|finding| finding.probability_of_any >= least.min(0.5) || finding.is_always_listed),
    );
    let holdings = pile.holdings(&knowledge, &listed).into_iter();
    let shown = holdings.filter(|Holding { finding, has_claimed, .. }| {
        finding.probability >= least || finding.is_always_listed || (*has_claimed && least <= 0.5)
    });
    let sets = Vec::from_iter(shown.map(|holding| Row::new(&knowledge, &holding)));
    let worth = sets.iter().filter(|row| row.counted).fold(0.0, |sum, row| sum + row.worth);
    let (pieces, unknown_pieces) = (pile.pieces(), unknown.iter().map(|unknown| unknown.quantity).sum());
    let report = Report { method, pieces, unknown_pieces, worth, sets, unknown, notes, run: estimate.run };
    if args.json {
        return Ok(text::print_json(&report)?);
    }
    let most = if args.all { usize::MAX } else { ROWS_IN_NOTES };
    if args.csv {
        report.unknown_text(most).into_iter().for_each(|unknown| eprintln!("{}", text::printable(unknown)));
        return Ok(text::print(report.to_csv().trim_end())?);
    }
    Ok(text::print(report.to_text(most))?)
}

/// The unknown ones come commonest first.
fn count_pieces(catalog: &Catalog, lots: &Lots) -> Result<(Pile, Vec<Unknown>)> {
    let pieces: u64 = lots.lots.iter().map(|lot| u64::from(lot.quantity)).sum();
    ensure!((1..=MOST_PIECES).contains(&pieces), "it lists {pieces} pieces, and may list 1 to {MOST_PIECES}");
    let ((pile, unknown_lots), mut unknown) = (Pile::count(catalog, lots), BTreeMap::<_, u32>::new());
    for (lot, cause) in unknown_lots {
        let number = (lot.color != NO_COLOR_NUMBER).then(|| lot.color.to_string());
        let color = lot.color_name.clone().or(number).unwrap_or_default();
        *unknown.entry((lot.label(), color, cause.to_string())).or_default() += lot.quantity;
    }
    let mut unknown = Vec::from_iter(unknown.into_iter().map(|((part, color, cause), quantity)| Unknown {
        part,
        color,
        quantity,
        cause,
    }));
    unknown.sort_by_key(|unknown| std::cmp::Reverse(unknown.quantity));
    if unknown.iter().map(|unknown| unknown.quantity).sum::<u32>() == pile.pieces() {
        let mut causes = BTreeMap::<_, u32>::new();
        unknown.iter().for_each(|unknown| *causes.entry(&unknown.cause).or_default() += unknown.quantity);
        let (cause, _) = causes.into_iter().max_by_key(|(_, pieces)| *pieces).expect("it lists some");
        bail!("none of its pieces is known; for one, {cause}");
    }
    Ok((pile, unknown))
}

impl Row {
    fn new(knowledge: &Knowledge, holding: &Holding) -> Self {
        let (catalog, finding) = (&knowledge.catalog, holding.finding);
        let (set, price, number) =
            (catalog.set(holding.set), knowledge.prices.of(holding.set), |set| catalog.set(set).number.clone());
        Self {
            set: set.number.clone(),
            name: set.title(),
            version: set.version.max(1),
            year: set.year,
            copy: holding.copy,
            probability: finding.probability,
            share: finding.share,
            counted: holding.has_claimed,
            always_listed: finding.is_always_listed,
            completeness: holding.completeness,
            needs: set.size(),
            price: price.amount,
            price_is_estimate: price.is_estimate,
            worth: holding.worth,
            one_of: finding.one_of.iter().copied().map(number).collect(),
            same_contents: catalog.same_contents(holding.set),
            missing_pieces: holding.missing.iter().map(|(_, quantity)| u32::from(*quantity)).sum(),
            missing: Vec::from_iter(
                holding
                    .missing
                    .iter()
                    .map(|&(element, quantity)| Missing { element: knowledge.name(element), quantity }),
            ),
        }
    }

    fn title(&self) -> String {
        let others = Vec::from_iter(self.one_of.iter().chain(&self.same_contents).filter(|other| **other != self.set));
        let copy = if self.copy > 1 { format!(", copy {}", self.copy) } else { String::new() };
        let others = if others.is_empty() { String::new() } else { format!(" (or {})", list(others.iter().take(3))) };
        format!("{} {:.60}{copy}{others}", self.set, self.name)
    }

    fn missing_text(&self, most: usize) -> Option<String> {
        let lines = self
            .missing
            .iter()
            .map(|Missing { element, quantity }| format!("{quantity:>4}  {} ({})", element.name, element.part));
        let is_of_note = self.always_listed || (self.counted && (self.worth > 0.0 || most == usize::MAX));
        (is_of_note && !self.missing.is_empty())
            .then(|| format!("Missing from {}:\n{}", self.title(), first_of(lines, most)))
    }
}

fn first_of(lines: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = (lines.len() > most).then(|| format!("      and {} more; --all lists them", lines.len() - most));
    Vec::from_iter(lines.take(most).chain(more)).join("\n")
}

impl Report {
    fn to_text(&self, most: usize) -> String {
        let row = |row: &Row| {
            let worth = money(row.worth, row.price_is_estimate);
            let worth = if row.counted { worth } else { format!("({worth})") };
            [
                row.title(),
                likelihood(row.probability).to_owned(),
                percent(row.completeness),
                row.missing_pieces.to_string(),
                worth,
            ]
        };
        let headings = ["Set", "In the pile", ">Complete", ">Missing", ">Worth"];
        let mut parts = Vec::from_iter((!self.sets.is_empty()).then(|| table(headings, self.sets.iter().map(row))));
        parts.extend(self.sets.iter().filter_map(|row| row.missing_text(most)));
        parts.extend(self.unknown_text(most));

        let counted = Vec::from_iter(self.sets.iter().filter(|row| row.counted));
        let worth = money(self.worth, counted.iter().any(|row| row.price_is_estimate));
        let mut notes = vec![format!(
            "{} among {}, worth {worth}.",
            count(counted.len(), "likely set"),
            count(self.pieces, "piece")
        )];
        notes.extend(
            (counted.len() < self.sets.len())
                .then(|| "A worth in brackets is not counted: that set is unlikely, or a twin of another.".to_owned()),
        );
        notes.extend(self.sets.iter().any(|row| row.price_is_estimate).then(|| ESTIMATE_NOTE.to_owned()));
        notes.extend(self.run.map(|run| match (run.acceptance_rate, run.effective_samples) {
            (Some(rate), Some(samples)) => {
                format!("{} iterations; acceptance rate {rate:.2}; effective sample size {samples:.0}.", run.iterations)
            }
            _ => format!(
                "EM {} after {} iterations.",
                if run.converged == Some(true) { "converged" } else { "had not converged" },
                run.iterations
            ),
        }));
        parts.push(notes.join("\n"));
        parts.join("\n\n")
    }

    fn unknown_text(&self, most: usize) -> Option<String> {
        let lines = self.unknown.iter().map(|Unknown { part, color, quantity, cause }| {
            let color = if color.is_empty() { String::new() } else { format!(" in colour {color}") };
            format!("{quantity:>4}  {}{color}: {cause}", if part.is_empty() { "a lot" } else { part })
        });
        (self.unknown_pieces > 0)
            .then(|| format!("{}:\n{}", count(self.unknown_pieces, "unknown piece"), first_of(lines, most)))
    }

    fn to_csv(&self) -> String {
        let row = |row: &Row| {
            let missing = row
                .missing
                .iter()
                .map(|Missing { element, quantity }| format!("{quantity} x {}/{}", element.part, element.color));
            [
                row.set.clone(),
                row.name.clone(),
                row.copy.to_string(),
                format!("{:.3}", row.probability),
                format!("{:.4}", row.completeness),
                format!("{:.2}", row.price),
                row.price_is_estimate.to_string(),
                format!("{:.2}", row.worth),
                row.counted.to_string(),
                row.missing_pieces.to_string(),
                list(missing),
            ]
        };
        let headings = [
            "set",
            "name",
            "copy",
            "probability",
            "completeness",
            "price",
            "price_is_estimate",
            "worth",
            "counted",
            "missing_pieces",
            "missing",
        ];
        to_csv(headings, self.sets.iter().map(row))
    }
}
