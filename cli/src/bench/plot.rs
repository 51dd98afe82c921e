//! The picture for `bench value`.

use std::path::Path;

use anyhow::Result;
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::value::{METHODS, Row};
use crate::picture;

const COLORS: [RGBColor; 3] = [picture::GREY, picture::ORANGE, picture::BLUE];
const BAR_WIDTH: f32 = 0.27;

pub fn yields(rows: &[Row], path: &Path) -> Result<()> {
    let scenarios: Vec<_> = rows.chunks(METHODS.len()).collect();
    let top = rows.iter().map(|row| row.totals.r#yield).fold(1.0, f32::max) * 1.1;
    picture::save(path, (880, 400), |area| {
        let mut chart = ChartBuilder::on(area)
            .caption("Money per machine hour (1 is every set whole in one pass)", ("sans-serif", 20))
            .margin(12)
            .x_label_area_size(28)
            .y_label_area_size(40)
            .build_cartesian_2d(-0.5..scenarios.len() as f32 - 0.5, 0.0..top)?;
        let name = |x: &f32| scenarios.get(x.round() as usize).map_or("", |methods| methods[0].scenario).to_owned();
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().light_line_style(TRANSPARENT).label_style(("sans-serif", 15));
        mesh.x_labels(scenarios.len()).x_label_formatter(&name).y_labels(6).draw()?;

        let above = TextStyle::from(("sans-serif", 13)).pos(Pos::new(HPos::Center, VPos::Bottom));
        for (method, ((label, _), color)) in METHODS.into_iter().zip(COLORS).enumerate() {
            let middle = |scenario: usize| scenario as f32 + (method as f32 - 1.0) * BAR_WIDTH;
            let tops =
                scenarios.iter().enumerate().map(|(i, methods)| (middle(i), methods[method].totals.r#yield.max(0.0)));
            let bar = |(x, y): (f32, f32)| {
                Rectangle::new([(x - BAR_WIDTH / 2.0, 0.0), (x + BAR_WIDTH / 2.0, y)], color.filled())
            };
            let key = move |(x, y)| Rectangle::new([(x, y - 6), (x + 12, y + 6)], color.filled());
            chart.draw_series(tops.clone().map(bar))?.label(label).legend(key);
            chart.draw_series(tops.map(|(x, y)| Text::new(format!("{y:.2}"), (x, y + 0.01), above.clone())))?;
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::UpperRight)
            .background_style(WHITE)
            .label_font(("sans-serif", 15))
            .draw()?;
        Ok(())
    })
}
