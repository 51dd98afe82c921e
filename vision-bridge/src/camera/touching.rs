//! Tells two pieces that touch from one, by a single picture. A part wrongly taken for two is never read, so it is cautious.

use image::{GrayImage, Luma, imageops};
use imageproc::{
    distance_transform::{Norm, euclidean_squared_distance_transform},
    geometry::{contour_area, convex_hull},
    morphology::erode,
    point::Point,
    region_labelling::{Connectivity, connected_components},
};

use super::{
    blobs::{fill_holes, strength},
    grid::{Bounds, Grid},
};

/// A neck is narrower than this share of the bodies on both its sides.
const NECK: f64 = 0.62;
/// In cells, from a body's middle to its edge.
const LEAST_BODY: f64 = 4.0;
/// A cell that is this unlike the belt is surely plastic, and the shape is judged only if this share of the cells are.
const DARKER_THAN_SHADOW: f32 = 0.66;
const LIGHTER_THAN_BELT: f32 = 1.3;
const STRONG_TINT: f32 = 0.15;
const LEAST_PLASTIC: f32 = 0.5;
/// Between the hues of one plastic and of two, and the share of the whole that each must cover.
const SAME_HUE: f32 = 0.05;
const OTHER_HUE: f32 = 0.13;
const LEAST_SHARE: f32 = 0.1;
/// A printed part has several hues too, but fills more of its hull than this.
const NOTCHED: f64 = 0.94;

/// `tints` are the cells' colours as shares of the belt's.
pub fn is_several(grid: &Grid, bounds: Bounds, cells: &[[u32; 2]], tints: &[[f32; 3]]) -> bool {
    let is_plastic =
        |tint: &[f32; 3]| strength(tint) > STRONG_TINT || !(DARKER_THAN_SHADOW..LIGHTER_THAN_BELT).contains(&tint[1]);
    let plastic: Vec<_> = cells.iter().zip(tints).filter(|(_, tint)| is_plastic(tint)).map(|(cell, _)| *cell).collect();
    if (plastic.len() as f32) < LEAST_PLASTIC * cells.len() as f32 {
        return false;
    }
    // Studs and holes are as light as the belt at times.
    let mut solid = GrayImage::new(bounds[2] - bounds[0] + 2, bounds[3] - bounds[1] + 2);
    plastic.iter().for_each(|[x, y]| solid[(x - bounds[0] + 1, y - bounds[1] + 1)] = Luma([255]));
    fill_holes(&mut solid);
    // The cells of the rim mix the piece's colour with the belt's.
    let inner = erode(&solid, Norm::LInf, 1);
    let is_inner = |[x, y]: &[u32; 2]| inner[(x - bounds[0] + 1, y - bounds[1] + 1)].0[0] > 0;
    let color =
        |[x, y]: [u32; 2]| grid.planes.each_ref().map(|plane| f32::from(plane[y as usize * grid.width + x as usize]));
    let colors: Vec<_> = plastic.into_iter().filter(is_inner).map(color).collect();
    (has_two_hues(&colors) && is_notched(&solid)) || has_neck(solid)
}

fn has_neck(mut outside: GrayImage) -> bool {
    imageops::invert(&mut outside);
    let depths: Vec<_> = euclidean_squared_distance_transform(&outside).iter().map(|squared| squared.sqrt()).collect();
    let deepest = depths.iter().copied().fold(0.0, f64::max);
    let bodies = std::iter::successors(Some(LEAST_BODY), |body| Some(1.2 * body));
    bodies.take_while(|body| *body <= deepest).any(|body| {
        outside.iter_mut().zip(&depths).for_each(|(mark, depth)| *mark = u8::from(*depth > NECK * body));
        let cores = connected_components(&outside, Connectivity::Eight, Luma([0]));
        let mut large = cores.iter().zip(&depths).filter(|(_, depth)| **depth >= body).map(|(core, _)| *core);
        large.next().is_some_and(|first| large.any(|core| core != first))
    })
}

fn has_two_hues(colors: &[[f32; 3]]) -> bool {
    // The addition keeps black from having a hue.
    let hue =
        |&[red, green, blue]: &[f32; 3]| [red - green, blue - green].map(|part| part / (red + green + blue + 100.0));
    let (hues, least): (Vec<_>, _) = (colors.iter().map(hue).collect(), LEAST_SHARE * colors.len() as f32);
    let distance = |a: &[f32; 2], b: &[f32; 2]| (a[0] - b[0]).abs().max((a[1] - b[1]).abs());
    let is_common =
        |one: &&[f32; 2]| hues.iter().filter(|other| distance(one, other) < SAME_HUE).count() as f32 >= least;
    let common: Vec<_> = hues.iter().step_by(hues.len() / 24 + 1).filter(is_common).collect();
    // A face that catches the light is paler, with the same hue.
    let is_paler = |a: &[f32; 2], b: &[f32; 2]| {
        let (of_a, of_b) = (a[0].hypot(a[1]), b[0].hypot(b[1]));
        of_a.min(of_b) > SAME_HUE && a[0] * b[0] + a[1] * b[1] > 0.9 * of_a * of_b
    };
    common.iter().any(|one| common.iter().any(|other| distance(one, other) > OTHER_HUE && !is_paler(one, other)))
}

fn is_notched(solid: &GrayImage) -> bool {
    let cells: Vec<_> = solid.enumerate_pixels().filter(|pixel| pixel.2.0[0] > 0).map(|(x, y, _)| [x, y]).collect();
    let rows = cells.chunk_by(|a, b| a[1] == b[1]).flat_map(|row| [row[0], row[row.len() - 1]]);
    let hull = convex_hull(Vec::from_iter(rows.map(|[x, y]| Point::new(x as i32, y as i32))));
    // The hull runs through the middles of the outer cells, and so lacks half of each.
    let rim = 2.0 * (cells.len() as f64).sqrt();
    (cells.len() as f64) < NOTCHED * (contour_area(&hull) + rim)
}
