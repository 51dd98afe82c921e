//! Which colours a piece may have, from the one that a camera measured.

use libm::{cbrtf, powf};
use setsort_catalog::{Catalog, Color, ColorId, PartId};

/// How far a measured colour usually lies from the catalogue's, in CIELAB. Shading spoils lightness most, then strength.
const LIGHTNESS_ERROR: f32 = 9.0;
const HUE_ERROR: f32 = 6.0;
const ERROR_PER_CHROMA: f32 = 0.12;
/// Student's t: a reflection can put a measurement far off.
const DEGREES_OF_FREEDOM: f32 = 5.0;
/// What is left for a colour that is not listed weighs as much as one that is this many errors away.
const NONE_AT: f32 = 3.0;
const MOST_LISTED: usize = 6;
/// How much of a light belt shows through a transparent piece.
const SHOWS_THROUGH: f32 = 0.3;
const BELT: f32 = 210.0;

/// Among the colours that these parts come in, likeliest first.
pub(crate) fn colors_like(catalog: &Catalog, parts: &[(PartId, f32)], measured: [u8; 3]) -> Vec<(ColorId, f32)> {
    let seen = lab(measured.map(f32::from));
    let hue_error = HUE_ERROR + ERROR_PER_CHROMA * (seen[1] * seen[1] + seen[2] * seen[2]).sqrt();
    let weight = |color: &Color| {
        let through = if color.transparent { SHOWS_THROUGH } else { 0.0 };
        let usual = lab(color.rgb.map(|channel| (1.0 - through) * f32::from(channel) + through * BELT));
        let errors = [LIGHTNESS_ERROR, hue_error, hue_error];
        (color.id, density((0..3).map(|axis| (seen[axis] - usual[axis]) / errors[axis]).map(|off| off * off).sum()))
    };
    let exists = |color: &&Color| parts.iter().any(|&(part, _)| catalog.find_element(part, color.id).is_some());
    let mut colors: Vec<_> = catalog.colors().iter().filter(exists).map(weight).collect();
    let total = colors.iter().map(|color| color.1).sum::<f32>() + density(NONE_AT * NONE_AT);
    colors.sort_by(|a, b| b.1.total_cmp(&a.1));
    colors.into_iter().take(MOST_LISTED).map(|(color, weight)| (color, weight / total)).collect()
}

fn density(squared_distance: f32) -> f32 {
    powf(1.0 + squared_distance / DEGREES_OF_FREEDOM, -(DEGREES_OF_FREEDOM + 3.0) / 2.0)
}

/// From sRGB, under daylight.
fn lab(rgb: [f32; 3]) -> [f32; 3] {
    let [r, g, b] =
        rgb.map(|c| c / 255.0).map(|c| if c <= 0.04045 { c / 12.92 } else { powf((c + 0.055) / 1.055, 2.4) });
    let white_is_one = [
        0.4339 * r + 0.3762 * g + 0.1899 * b,
        0.2126 * r + 0.7152 * g + 0.0722 * b,
        0.0177 * r + 0.1095 * g + 0.8728 * b,
    ];
    let [x, y, z] = white_is_one.map(|c| if c > 0.008856 { cbrtf(c) } else { 7.787 * c + 16.0 / 116.0 });
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}
