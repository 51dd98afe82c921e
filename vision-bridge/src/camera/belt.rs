//! Where the belt is in the picture, and what it would look like with nothing on it.

use image::{GrayImage, Luma};
use imageproc::{
    distance_transform::Norm,
    drawing::draw_polygon_mut,
    geometry::convex_hull,
    morphology::erode_mut,
    point::Point,
    region_labelling::{Connectivity, connected_components},
};
use nalgebra::{SMatrix, SVector};

use super::{blobs::strength, grid::Grid};

/// Added to every brightness before dividing, so that noise in the dark does not look like a piece.
pub const FLOOR: f32 = 24.0;
/// The lighting is a polynomial of this degree over the picture, which is enough for a lens's vignetting.
const DEGREE: usize = 4;
const TERMS: usize = (DEGREE + 1) * (DEGREE + 2) / 2;
const SAMPLE_EVERY: usize = 4;
const SMOOTH_STEP: f32 = 0.05;
/// A seam may cut the belt in two. The other side is about as bright, of its colour, and this large beside it.
const SAME_BRIGHTNESS: f32 = 0.18;
const SAME_COLOR: f32 = 0.12;
const LEAST_SIDE: f32 = 0.08;
/// Cells along the rails, where the belt's own edge would look like a piece's.
const EDGE: u8 = 2;
/// Each round fits the samples that the last came this near to.
const TOLERANCES: [f32; 3] = [0.2, 0.1, 0.06];

pub struct Belt {
    /// Non-zero on the belt.
    pub mask: GrayImage,
    /// For each cell and channel.
    pub bare: [Vec<f32>; 3],
}

impl Belt {
    /// It is the largest smooth area, with whatever lies on it or cuts into its edge.
    pub fn find(grid: &Grid) -> Self {
        let (width, height) = (grid.width as u32, grid.height as u32);
        let brightness: Vec<_> = (0..grid.len()).map(|cell| brightness(grid, cell)).collect();
        let steps = grid.steps(&brightness);
        let smooth = (0..grid.len()).map(|cell| u8::from(steps[cell] < SMOOTH_STEP * brightness[cell])).collect();
        let smooth = GrayImage::from_raw(width, height, smooth).expect("it has a value for each cell");
        let areas = connected_components(&smooth, Connectivity::Four, Luma([0])).into_raw();

        let mut sums = vec![(0.0, [0.0; 3]); areas.iter().max().map_or(0, |last| *last as usize + 1)];
        for (cell, &area) in areas.iter().enumerate().filter(|(_, area)| **area > 0) {
            let (cells, sum) = &mut sums[area as usize];
            (*cells, *sum) = (*cells + 1.0, [0, 1, 2].map(|c| sum[c] + f32::from(grid.planes[c][cell]) + FLOOR));
        }
        let (most, total) = sums.iter().copied().fold((1.0_f32, [0.0; 3]), |a, b| if b.0 > a.0 { b } else { a });
        let is_belt = |&(cells, sum): &(f32, [f32; 3])| {
            let ratios = [0, 1, 2].map(|c| sum[c] / cells * most / total[c]);
            let lightness = ratios.iter().sum::<f32>() / 3.0;
            cells >= LEAST_SIDE * most && (lightness - 1.0).abs() < SAME_BRIGHTNESS && strength(&ratios) < SAME_COLOR
        };
        let is_belt: Vec<_> = sums.iter().map(is_belt).collect();
        let is_clear = |cell: usize| is_belt[areas[cell] as usize];

        let ends_of_row = |y: usize| {
            let mut clear = (0..grid.width).filter(|x| is_clear(y * grid.width + x));
            [clear.next(), clear.next_back()].into_iter().flatten().map(move |x| Point::new(x as i32, y as i32))
        };
        let hull = convex_hull(Vec::from_iter((0..grid.height).flat_map(ends_of_row)));
        let mut belt = Self { mask: GrayImage::new(width, height), bare: [(); 3].map(|()| vec![0.0; grid.len()]) };
        if hull.len() >= 3 {
            draw_polygon_mut(&mut belt.mask, &hull, Luma([255]));
            erode_mut(&mut belt.mask, Norm::LInf, EDGE);
        }
        belt.fit(grid, samples(grid).filter(|&cell| is_clear(cell)));
        for tolerance in TOLERANCES {
            let near =
                Vec::from_iter(samples(grid).filter(|&cell| is_clear(cell) && belt.is_near(grid, cell, tolerance)));
            belt.fit(grid, near.into_iter());
        }
        belt
    }

    /// Follows the light into the next frame. Returns false if too little of that looks like this belt.
    pub fn follow(&mut self, grid: &Grid) -> bool {
        let on_belt: Vec<_> = samples(grid).filter(|&cell| self.mask.as_raw()[cell] > 0).collect();
        if on_belt.len() < 4 * TERMS {
            return false;
        }
        for (bare, plane) in self.bare.iter_mut().zip(&grid.planes) {
            let mut gains: Vec<_> = on_belt.iter().map(|&cell| (f32::from(plane[cell]) + FLOOR) / bare[cell]).collect();
            let gain = *gains.select_nth_unstable_by(on_belt.len() / 2, f32::total_cmp).1;
            bare.iter_mut().for_each(|value| *value *= gain);
        }
        let near: Vec<_> = on_belt.iter().copied().filter(|&cell| self.is_near(grid, cell, TOLERANCES[1])).collect();
        let is_plain = 3 * near.len() > on_belt.len();
        // With much of it covered, the rest says too little about the light there.
        if 10 * near.len() > 8 * on_belt.len() {
            self.fit(grid, near.into_iter());
        }
        is_plain
    }

    fn is_near(&self, grid: &Grid, cell: usize, tolerance: f32) -> bool {
        (0..3).all(|c| ((f32::from(grid.planes[c][cell]) + FLOOR) / self.bare[c][cell] - 1.0).abs() < tolerance)
    }

    fn fit(&mut self, grid: &Grid, cells: impl Iterator<Item = usize>) {
        let [across, down] =
            [grid.width, grid.height].map(|cells| Vec::from_iter((0..cells).map(|at| powers(at, cells))));
        let exponents = || (0..=DEGREE).flat_map(|of_y| (0..=DEGREE - of_y).map(move |of_x| (of_x, of_y)));
        // A slight pull towards flat keeps it tame where there are no samples.
        let mut normal =
            SMatrix::<f32, TERMS, TERMS>::from_diagonal(&SVector::from_fn(
                |term, _| if term == 0 { 1e-3 } else { 0.02 },
            ));
        let mut sides = SMatrix::<f32, TERMS, 3>::zeros();
        for cell in cells {
            let (x, y) = (&across[cell % grid.width], &down[cell / grid.width]);
            let terms = SVector::<f32, TERMS>::from_iterator(exponents().map(|(of_x, of_y)| x[of_x] * y[of_y]));
            normal += terms * terms.transpose();
            sides += terms * SVector::from([0, 1, 2].map(|c| f32::from(grid.planes[c][cell]) + FLOOR)).transpose();
        }
        let weights = normal.cholesky().map_or(SMatrix::zeros(), |normal| normal.solve(&sides));
        for (bare, weights) in self.bare.iter_mut().zip(weights.column_iter()) {
            for (row, y) in bare.chunks_exact_mut(grid.width).zip(&down) {
                let mut of_row = [0.0; DEGREE + 1];
                exponents().zip(&weights).for_each(|((of_x, of_y), weight)| of_row[of_x] += weight * y[of_y]);
                for (value, x) in row.iter_mut().zip(&across) {
                    *value =
                        of_row.iter().rev().fold(0.0, |sum, weight| sum * x[1] + weight).clamp(FLOOR, 255.0 + FLOOR);
                }
            }
        }
    }

    /// In cells.
    pub fn area(&self) -> usize {
        self.mask.iter().filter(|mark| **mark > 0).count()
    }

    /// A neutral grey as light as the belt's brightest cell.
    pub fn apparent_color(&self) -> [f32; 3] {
        let on_belt = self.bare[1].iter().zip(self.mask.as_raw()).filter(|(_, mask)| **mask > 0);
        [on_belt.map(|(green, _)| green - FLOOR).fold(0.0, f32::max); 3]
    }
}

fn brightness(grid: &Grid, cell: usize) -> f32 {
    grid.planes.iter().map(|plane| f32::from(plane[cell])).sum::<f32>() / 3.0 + FLOOR
}

fn samples(grid: &Grid) -> impl Iterator<Item = usize> {
    let every = |cells: usize| (SAMPLE_EVERY / 2..cells).step_by(SAMPLE_EVERY);
    every(grid.height).flat_map(move |y| every(grid.width).map(move |x| y * grid.width + x))
}

/// Of a position that runs from -1 to 1.
fn powers(at: usize, cells: usize) -> [f32; DEGREE + 1] {
    std::array::from_fn(|exponent| ((2 * at + 1) as f32 / cells as f32 - 1.0).powi(exponent as i32))
}
