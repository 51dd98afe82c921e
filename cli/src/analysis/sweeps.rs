//! `setsort sweeps`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use plotters::prelude::*;
use serde_json::json;
use setsort_engine::{
    Economics,
    sweeps::{Distribution, Model, Remaining},
};

use crate::{
    picture,
    text::{self, count},
};

const BARS_IN_TERMINAL: u64 = 20;
const BARS_IN_PICTURE: u64 = 100;
const LONGEST_BAR: f64 = 44.0;

/// Estimate how many pieces are left after sweeping for them again and again
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What each sweep found and took away, in order
    #[arg(required = true, value_name = "FOUND", allow_negative_numbers = true, value_parser = whole)]
    counts: Vec<u64>,
    /// Whether some pieces are harder to find than others, or all are as easy
    #[arg(long, default_value = "varied", ignore_case = true, value_parser = PossibleValuesParser::new(["varied", "constant"])
        .map(|name| if name.eq_ignore_ascii_case("varied") { Model::Varied } else { Model::Constant }))]
    model: Model,
    /// The most pieces that there can have been [default: 1000 times those found, and at least 3000]
    #[arg(long, value_name = "PIECES", alias = "maximum")]
    max: Option<u64>,
    /// What finding one piece is worth
    #[arg(long, value_name = "AMOUNT", default_value_t = 0.13, value_parser = text::amount)]
    piece_value: f32,
    /// What one more sweep costs
    #[arg(long, value_name = "AMOUNT", default_value_t = Economics::default().cost_per_sweep, value_parser = text::amount)]
    sweep_cost: f32,
    /// Draw the distribution into this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn whole(text: &str) -> Result<u64, &'static str> {
    text.trim_end_matches([',', ';'])
        .parse()
        .map_err(|_| "expected a whole number of pieces, of zero or more; put spaces between sweeps")
}

pub fn run(args: &Args) -> Result<()> {
    let Remaining { found, maximum, distribution, rests_on_maximum } = args.model.remaining(&args.counts, args.max)?;
    let (mean, (low, high), p_any, next) =
        (distribution.mean(), distribution.interval(), distribution.chance_of_any(), distribution.next_sweep());
    let brings = next * f64::from(args.piece_value);
    let is_worth_it = brings > f64::from(args.sweep_cost);
    let warning = rests_on_maximum.then(|| match args.counts[..] {
        [_] => format!("One sweep cannot show how many are left, so this rests on the prior and on the maximum of {maximum}. Sweep again."),
        _ => format!("These counts do not rule out more than the maximum of {maximum}, so the answer rests on it. Sweep until they fall, or set --max."),
    });
    args.svg.as_deref().map(|path| draw(&distribution, path)).transpose()?;
    if args.json {
        return Ok(text::print_json(&json!({
            "model": args.model,
            "sweeps": args.counts,
            "found": found,
            "total": { "mean": found as f64 + mean, "low": found + low, "high": found + high },
            "remaining": { "mean": mean, "low": low, "high": high, "p_any": p_any },
            "next_sweep": { "expected": next, "value": brings, "worth_it": is_worth_it },
            "maximum": maximum,
            "rests_on_maximum": rests_on_maximum,
            "warning": warning,
        }))?);
    }
    let decimals = if mean < 1.0 { 2 } else { usize::from(mean < 1000.0) };
    let verdict = if is_worth_it { "Sweep again" } else { "Stop" };
    let lines = [
        format!("Found       {found} in {}", count(args.counts.len(), "sweep")),
        format!("Total       {:.decimals$} (95%: {} to {})", found as f64 + mean, found + low, found + high),
        format!("Remaining   {mean:.decimals$} (95%: {low} to {high})"),
        format!("Any left    {:.1}%", 100.0 * p_any),
        format!(
            "Next sweep  should find {next:.2}, worth {brings:.2} against a cost of {:.2}. {verdict}.",
            args.sweep_cost
        ),
    ];
    let chart = args.svg.is_none().then(|| chart(&distribution));
    Ok(text::print(Vec::from_iter([lines.join("\n")].into_iter().chain(chart).chain(warning)).join("\n\n"))?)
}

/// The first and last number of each, and its probability. They reach a little beyond the interval.
fn bars(distribution: &Distribution, most: u64) -> Vec<(u64, u64, f64)> {
    let (low, high) = distribution.interval();
    let margin = (high - low) / 4 + 2;
    let (first, last) = (low.saturating_sub(margin), high + margin);
    let width = (last - first + 1).div_ceil(most);
    (first..=last)
        .step_by(width as usize)
        .map(|from| (from, from + width - 1, distribution.between(from, from + width - 1)))
        .collect()
}

fn chart(distribution: &Distribution) -> String {
    let bars = bars(distribution, BARS_IN_TERMINAL);
    let top = bars.iter().map(|bar| bar.2).fold(f64::MIN_POSITIVE, f64::max);
    let row = |&(first, last, chance): &(u64, u64, f64)| {
        let numbers = if first == last { first.to_string() } else { format!("{first} to {last}") };
        [numbers, format!("{:.1}%", 100.0 * chance), "█".repeat((LONGEST_BAR * chance / top).round() as usize)]
    };
    text::table([">Remaining", ">Chance", ""], bars.iter().map(row))
}

fn draw(distribution: &Distribution, path: &Path) -> Result<()> {
    let (bars, (low, high)) = (bars(distribution, BARS_IN_PICTURE), distribution.interval());
    let top = bars.iter().map(|bar| bar.2).fold(f64::MIN_POSITIVE, f64::max);
    picture::save(path, (760, 400), |area| {
        let mut chart = ChartBuilder::on(area)
            .caption(format!("Pieces remaining: 95% from {low} to {high}"), ("sans-serif", 20))
            .margin(14)
            .x_label_area_size(28)
            .y_label_area_size(60)
            .build_cartesian_2d(bars[0].0 as f64 - 0.5..bars[bars.len() - 1].1 as f64 + 0.5, 0.0..105.0 * top)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().light_line_style(TRANSPARENT).label_style(("sans-serif", 15)).x_labels(bars.len().min(8));
        mesh.x_label_formatter(&|x| format!("{x:.0}")).y_label_formatter(&|y| format!("{y:.1}%")).y_labels(6).draw()?;
        chart.draw_series(bars.iter().map(|&(first, last, chance)| {
            let color = if last >= low && first <= high { picture::BLUE } else { picture::GREY };
            Rectangle::new([(first as f64 - 0.45, 0.0), (last as f64 + 0.45, 100.0 * chance)], color.filled())
        }))?;
        Ok(())
    })
}
