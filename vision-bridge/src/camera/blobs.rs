//! Finds what lies on the belt. A piece has sharp edges or a colour of its own; a shadow has neither.

use image::{GrayImage, Luma};
use imageproc::{
    distance_transform::Norm,
    morphology::{close, close_mut, dilate, open_mut},
    region_labelling::{Connectivity, connected_components},
};

use super::{
    belt::{Belt, FLOOR},
    grid::{Bounds, Grid},
    touching,
};

/// As shares of the bare belt's brightness.
const SHARP_BEND: f32 = 0.07;
const DARKER_THAN_BELT: f32 = 0.86;
const DEEP_SHADOW: f32 = 0.8;
const OWN_COLOR: f32 = 0.1;
const DARKER_THAN_SHADOW: f32 = 0.45;
const LIGHTER_THAN_BELT: f32 = 1.25;
/// Gaps of twice this many cells in an outline are bridged.
const BRIDGED: u8 = 2;
/// The same for a gap that is dark, such as a flat face between two edges.
const BRIDGED_IF_DARK: u8 = 6;
const LEAST_CELLS: usize = 30;
const LEAST_COMPANION_CELLS: u32 = 120;
/// A pale streak thinner than this is a seam if it sticks out from a rail, and one of half that a rail's shadow.
const STREAK_CELLS: f32 = 7.0;
const STREAK_ASPECT: f32 = 2.5;
const PALE: f32 = 0.6;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Blob {
    pub bounds: Bounds,
    /// In pixels.
    pub area: u32,
    /// Whether the picture's edge cuts it: on the left, top, right and bottom.
    pub cut: [bool; 4],
    /// Its colour, as a share of the bare belt's in each channel.
    pub tint: [f32; 3],
    pub is_several: bool,
}

impl Blob {
    pub fn centre(&self) -> [f32; 2] {
        [0, 1].map(|axis| (self.bounds[axis] + self.bounds[axis + 2]) as f32 / 2.0)
    }

    pub fn holds(&self, point: [f32; 2]) -> bool {
        (0..2).all(|axis| (self.bounds[axis] as f32..self.bounds[axis + 2] as f32).contains(&point[axis]))
    }

    pub fn size(&self) -> [f32; 2] {
        [0, 1].map(|axis| (self.bounds[axis + 2] - self.bounds[axis]) as f32)
    }
}

/// Largest first.
pub fn find(grid: &Grid, belt: &Belt) -> Vec<Blob> {
    let ratios = [0, 1, 2].map(|c| {
        Vec::from_iter(grid.planes[c].iter().zip(&belt.bare[c]).map(|(&value, bare)| (f32::from(value) + FLOOR) / bare))
    });
    let [red, green, blue] = ratios.each_ref().map(|plane| &plane[..grid.len()]);
    let lightness: Vec<_> = (0..grid.len()).map(|cell| (red[cell] + green[cell] + blue[cell]) / 3.0).collect();
    let (bends, on_belt) = (grid.bends(&lightness), belt.mask.as_raw());
    let is_piece = |cell: usize| {
        let color = red[cell].max(green[cell]).max(blue[cell]) - red[cell].min(green[cell]).min(blue[cell]);
        let stands_out = (lightness[cell] < DARKER_THAN_SHADOW) | (lightness[cell] > LIGHTER_THAN_BELT);
        (on_belt[cell] > 0)
            & (stands_out
                | (color > OWN_COLOR * lightness[cell].max(1.0))
                | (bends[cell] > SHARP_BEND * lightness[cell].max(1.0)))
    };
    let marks: Vec<_> = (0..grid.len()).map(|cell| u8::from(is_piece(cell))).collect();
    if marks.iter().map(|&mark| usize::from(mark)).sum::<usize>() < LEAST_CELLS / 2 {
        return Vec::new();
    }
    let mut marks = GrayImage::from_raw(grid.width as u32, grid.height as u32, marks).expect("each cell has one");
    let (between, near) = (close(&marks, Norm::LInf, BRIDGED_IF_DARK), dilate(&marks, Norm::LInf, BRIDGED_IF_DARK));
    for (cell, mark) in marks.iter_mut().enumerate() {
        let darker_than = |lightness_of: f32| u8::from(lightness[cell] < lightness_of);
        let is_face =
            (between.as_raw()[cell] & darker_than(DARKER_THAN_BELT)) | (near.as_raw()[cell] & darker_than(DEEP_SHADOW));
        *mark |= is_face & on_belt[cell];
    }
    close_mut(&mut marks, Norm::LInf, BRIDGED);
    fill_holes(&mut marks);
    open_mut(&mut marks, Norm::LInf, 1);

    let mut groups = Vec::<Vec<[u32; 2]>>::new();
    for (x, y, &Luma([label])) in connected_components(&marks, Connectivity::Eight, Luma([0])).enumerate_pixels() {
        if let Some(group) = (label as usize).checked_sub(1) {
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push([x, y]);
        }
    }
    let mut blobs: Vec<_> = groups.iter().filter_map(|cells| describe(grid, belt, cells)).collect();
    blobs.sort_by_key(|blob| std::cmp::Reverse(blob.area));
    blobs.into_iter().fold(Vec::new(), |mut larger: Vec<Blob>, blob| {
        // Within another's box, it is a scrap of that piece's outline, or a piece that would be in its picture.
        match larger.iter_mut().find(|other| other.holds(blob.centre())) {
            Some(other) => other.is_several |= blob.area >= LEAST_COMPANION_CELLS * grid.cell * grid.cell,
            None => larger.push(blob),
        }
        larger
    })
}

/// A hole is a gap that does not reach the picture's edge.
pub(super) fn fill_holes(marks: &mut GrayImage) {
    let (gaps, (width, height)) = (connected_components(marks, Connectivity::Four, Luma([255])), marks.dimensions());
    let edge =
        (0..width).flat_map(|x| [(x, 0), (x, height - 1)]).chain((0..height).flat_map(|y| [(0, y), (width - 1, y)]));
    let mut is_open = vec![false; gaps.iter().max().map_or(0, |last| *last as usize + 1)];
    edge.for_each(|(x, y)| is_open[gaps[(x, y)].0[0] as usize] = true);
    marks.iter_mut().zip(gaps.iter()).filter(|(_, gap)| !is_open[**gap as usize]).for_each(|(mark, _)| *mark = 255);
}

fn describe(grid: &Grid, belt: &Belt, cells: &[[u32; 2]]) -> Option<Blob> {
    let widen = |[left, top, right, bottom]: Bounds, &[x, y]: &[u32; 2]| {
        [left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1)]
    };
    let bounds @ [left, top, right, bottom] = cells.iter().fold([u32::MAX, u32::MAX, 0, 0], widen);
    let length = (right - left).max(bottom - top) as f32;
    let thickness = cells.len() as f32 / length;
    let is_off_belt = |x: u32, y: u32| belt.mask.get_pixel_checked(x, y).is_some_and(|mask| mask.0[0] == 0);
    let is_at_rail = |&[x, y]: &[u32; 2]| {
        is_off_belt(x + 1, y)
            || is_off_belt(x, y + 1)
            || is_off_belt(x.wrapping_sub(1), y)
            || is_off_belt(x, y.wrapping_sub(1))
    };
    let share = |[x, y]: [u32; 2], c: usize| {
        let cell = y as usize * grid.width + x as usize;
        f32::from(grid.planes[c][cell]) / (belt.bare[c][cell] - FLOOR).max(1.0)
    };
    let tints: Vec<_> = cells.iter().map(|&cell| [0, 1, 2].map(|c| share(cell, c))).collect();
    let tint = (cells.len() >= LEAST_CELLS).then(|| main_tint(tints.clone()))?;
    let is_streak = thickness < STREAK_CELLS && length > STREAK_ASPECT * thickness && strength(&tint) < OWN_COLOR;
    let at_rail = || cells.iter().filter(|cell| is_at_rail(cell)).count() as f32;
    if is_streak && tint[1] > PALE && at_rail() > 0.0 && (at_rail() < 2.0 * thickness || thickness < STREAK_CELLS / 2.0)
    {
        return None;
    }
    Some(Blob {
        bounds: grid.to_pixels(bounds),
        area: cells.len() as u32 * grid.cell * grid.cell,
        cut: [left == 0, top == 0, right as usize == grid.width, bottom as usize == grid.height],
        tint,
        is_several: touching::is_several(grid, bounds, cells, &tints),
    })
}

pub(super) fn strength(tint: &[f32; 3]) -> f32 {
    tint[0].max(tint[1]).max(tint[2]) - tint[0].min(tint[1]).min(tint[2])
}

/// Shadows, holes and glints are paler than the plastic, so of a coloured piece only the stronger half counts.
fn main_tint(mut tints: Vec<[f32; 3]>) -> [f32; 3] {
    tints.sort_unstable_by(|a, b| strength(b).total_cmp(&strength(a)));
    if strength(&tints[tints.len() / 4]) > OWN_COLOR {
        tints.truncate(tints.len() / 2);
    }
    let middle = tints.len() / 2;
    [0, 1, 2].map(|c| tints.select_nth_unstable_by(middle, |a, b| a[c].total_cmp(&b[c])).1[c])
}
