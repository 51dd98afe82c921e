//! Average precision against each factor, with the others averaged out.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use plotters::{prelude::*, series::DashedLineSeries};

use super::{FACTORS, Trial, Variant, milliseconds, name, precision};
use crate::picture::{self, BLUE, GREEN, GREY, ORANGE, PINK};

/// In the order of the methods.
const COLORS: [RGBColor; 5] = [BLUE, ORANGE, GREY, PINK, GREEN];
const FONT: (&str, u32) = ("sans-serif", 15);

pub(super) fn draw(trials: &[Trial], variants: &[Variant], path: &Path) -> Result<()> {
    picture::save(path, (960, 780), |area| {
        let area = area.titled("Average precision at 10, with its standard error", ("sans-serif", 21))?;
        let (panels, legend) = area.split_vertically(670);
        for (factor, panel) in panels.split_evenly((2, 2)).iter().enumerate() {
            let levels = Vec::from_iter(BTreeSet::from_iter(trials.iter().map(|trial| trial.levels[factor])));
            let mut chart = ChartBuilder::on(panel)
                .margin(12)
                .x_label_area_size(44)
                .y_label_area_size(36)
                .build_cartesian_2d(-0.3..levels.len() as f64 - 0.7, 0.0..1.0)?;
            let label = |x: &f64| {
                levels.get(x.round() as usize).filter(|_| x.fract() == 0.0).map(usize::to_string).unwrap_or_default()
            };
            let mut mesh = chart.configure_mesh();
            mesh.disable_x_mesh().light_line_style(TRANSPARENT).label_style(FONT).x_desc(FACTORS[factor]);
            mesh.x_labels(levels.len()).x_label_formatter(&label).y_labels(6).draw()?;
            for (order, &variant) in variants.iter().enumerate() {
                let point = |(x, level): (usize, &usize)| {
                    let own = trials.iter().filter(|trial| trial.variant == variant && trial.levels[factor] == *level);
                    // Side by side, so that the error bars do not hide each other.
                    (x as f64 + 0.02 * (order as f64 - variants.len() as f64 / 2.0), precision(&Vec::from_iter(own)))
                };
                let (points, style) =
                    (Vec::from_iter(levels.iter().enumerate().map(point)), COLORS[variant.0 as usize].stroke_width(2));
                let line = points.iter().map(|&(x, (mean, _))| (x, mean));
                match variant.1 {
                    true => chart.draw_series(DashedLineSeries::new(line, 6, 5, style))?,
                    false => chart.draw_series(LineSeries::new(line, style))?,
                };
                chart.draw_series(points.iter().map(|&(x, (mean, error))| {
                    ErrorBar::new_vertical(x, mean - error, mean, mean + error, style, 5)
                }))?;
            }
        }
        for (order, &variant) in (0..).zip(variants) {
            let (x, y, color) = (50 + 300 * (order / 3), 12 + 22 * (order % 3), COLORS[variant.0 as usize]);
            for (from, to) in if variant.1 { [(0, 9), (15, 24)] } else { [(0, 12), (12, 24)] } {
                legend.draw(&PathElement::new([(x + from, y), (x + to, y)], color.stroke_width(3)))?;
            }
            let time = milliseconds(&Vec::from_iter(trials.iter().filter(|trial| trial.variant == variant)));
            legend.draw(&Text::new(format!("{}: {time:.1} ms a fit", name(variant)), (x + 32, y - 7), FONT))?;
        }
        Ok(())
    })
}
