//! `setsort vision calibrate`

use std::{fs::File, io::BufReader, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use setsort_proto::node::{
    RigArgs,
    lines::{self, Id},
};
use setsort_vision_bridge::{
    classifier::{Calibration, Example, FOLDS, Reply, calibration_error},
    settings::Section,
};
use toml_edit::InlineTable;

use crate::{settings_file, text};

const LEAST_EXAMPLES: usize = 3 * FOLDS;

/// Fit the classifier's scores to probabilities, from replies whose true parts you know
#[derive(Debug, clap::Args)]
pub struct Args {
    /// One JSON object a line: {"label": "3001", "reply": {"items": [...]}}
    file: PathBuf,
    /// Write the fit into the settings
    #[arg(long)]
    save: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Deserialize)]
struct Labelled {
    label: Id,
    reply: Reply,
}

pub fn run(args: &Args) -> Result<()> {
    let (settings, name) = (args.rig.load()?, args.file.display());
    let mut input = BufReader::new(File::open(&args.file).with_context(|| format!("cannot open {name}"))?);
    let (mut examples, mut empty) = (Vec::new(), 0);
    for (line, number) in std::iter::from_fn(|| lines::read(&mut input).transpose()).zip(1..) {
        let line = line.with_context(|| format!("cannot read {name}"))?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let Labelled { label, reply } = lines::parse(&line).with_context(|| format!("{name}, line {number}"))?;
        let items = reply.ranked();
        let true_rank = items.iter().position(|item| item.id.0.eq_ignore_ascii_case(label.0.trim()));
        empty += usize::from(items.is_empty());
        examples.extend(
            (!items.is_empty()).then(|| Example { scores: items.iter().map(|item| item.score).collect(), true_rank }),
        );
    }
    ensure!(
        examples.len() >= LEAST_EXAMPLES,
        "a fit needs {LEAST_EXAMPLES} replies that name a part, and {name} has {}",
        examples.len()
    );
    let right = examples.iter().filter(|example| example.true_rank == Some(0)).count();
    ensure!(right > 0, "no reply in {name} starts with its label; are the labels in the classifier's ids?");

    let (fit, current) = (Calibration::fit(examples.iter()), Section::load(&settings)?.classifier.calibration);
    let [raw_error, current_error] =
        [Calibration::AS_GIVEN, current].map(|other| calibration_error(&other.claims(&examples)));
    let error = calibration_error(&Calibration::cross_validated_claims(&examples));
    let fields = [("slope", fit.slope), ("offset", fit.offset), ("runner_up", fit.runner_up)];
    let table = InlineTable::from_iter(fields.map(|(key, value)| (key, (100.0 * f64::from(value)).round() / 100.0)));
    if args.save {
        settings_file::set(settings.file(), &["vision", "classifier", "calibration"], table.clone().into())?;
    }
    if args.json {
        let report = serde_json::json!({
            "replies": examples.len() + empty, "empty": empty, "right": right, "calibration": fit,
            "calibration_error": error, "raw_error": raw_error, "current_error": current_error,
        });
        return Ok(text::print_json(&report)?);
    }
    text::print(format!(
        "{} replies: {empty} empty, and the first answer right in {right}.\n",
        examples.len() + empty
    ))?;
    let rows = [
        ("The scores as they come", raw_error),
        ("The present setting", current_error),
        ("This fit, cross-validated", error),
    ];
    text::print(text::table(
        ["Probabilities", ">Calibration error"],
        rows.map(|(what, error)| [what.to_owned(), format!("{error:.3}")]),
    ))?;
    let ending = if args.save {
        format!("It is written into {}.", settings.file().display())
    } else {
        "To use it, add --save.".to_owned()
    };
    Ok(text::print(format!("\ncalibration = {table}\n{ending}"))?)
}
