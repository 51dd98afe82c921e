//! A picture reduced to coarse cells, with thin lines such as a belt's seam taken out.

use image::RgbImage;

/// Along the longer side. A piece must be three cells thick to be seen.
const CELLS: u32 = 160;

/// In pixels: left, top, right and bottom, the last two just outside.
pub type Bounds = [u32; 4];

pub struct Grid {
    pub width: usize,
    pub height: usize,
    /// Red, green and blue, row by row.
    pub planes: [Vec<u8>; 3],
    /// Pixels along a cell's side.
    pub cell: u32,
    origin: [u32; 2],
}

impl Grid {
    pub fn new(picture: &RgbImage, [left, top, right, bottom]: Bounds) -> Self {
        let cell = ((right - left).max(bottom - top) + CELLS / 2).div_euclid(CELLS).clamp(1, 255);
        let [width, height] = [right - left, bottom - top].map(|side| (side / cell) as usize);
        let (side, stride) = (cell as usize, 3 * picture.width() as usize);
        let mut planes = [(); 3].map(|()| Vec::with_capacity(width * height));
        let (mut sums, scale) = (vec![0_u16; 3 * width * side], 1.0 / (cell * cell) as f32);
        for rows in picture.as_raw()[top as usize * stride..].chunks_exact(stride * side).take(height) {
            sums.fill(0);
            for row in rows.chunks_exact(stride) {
                sums.iter_mut().zip(&row[3 * left as usize..]).for_each(|(sum, &value)| *sum += u16::from(value));
            }
            for columns in sums.chunks_exact(3 * side) {
                let add = |total: [u32; 3], column: &[u16; 3]| [0, 1, 2].map(|c| total[c] + u32::from(column[c]));
                let totals = columns.as_chunks().0.iter().fold([0; 3], add);
                planes.iter_mut().zip(totals).for_each(|(plane, total)| plane.push((total as f32 * scale + 0.5) as u8));
            }
        }
        Self { width, height, planes: planes.map(|plane| without_lines(&plane, width)), cell, origin: [left, top] }
    }

    pub fn len(&self) -> usize {
        self.width * self.height
    }

    pub fn to_pixels(&self, [left, top, right, bottom]: Bounds) -> Bounds {
        let [x, y] = self.origin;
        [x + left * self.cell, y + top * self.cell, x + right * self.cell, y + bottom * self.cell]
    }

    /// How much a value changes across each cell, along or down, whichever is more.
    pub fn steps(&self, values: &[f32]) -> Vec<f32> {
        let (mut steps, width) = (vec![0.0; values.len()], self.width);
        for y in 0..self.height {
            let row = |y: usize| &values[y * width..][..width];
            let (above, here, below) = (row(y.saturating_sub(1)), row(y), row((y + 1).min(self.height - 1)));
            let steps = &mut steps[y * width..][..width];
            steps.iter_mut().zip(above.iter().zip(below)).for_each(|(step, (a, b))| *step = (a - b).abs());
            steps[1..]
                .iter_mut()
                .zip(here.iter().zip(&here[2..]))
                .for_each(|(step, (a, b))| *step = step.max((a - b).abs()));
        }
        steps
    }

    /// How far each value is from those two cells to either side, along or down. A shadow's even slope has no bend.
    pub fn bends(&self, values: &[f32]) -> Vec<f32> {
        let mut bends = vec![0.0_f32; values.len()];
        let mark = |bends: &mut [f32], values: &[f32], reach: usize| {
            let around = values.iter().zip(&values[reach..]).zip(&values[2 * reach..]);
            bends[reach..]
                .iter_mut()
                .zip(around)
                .for_each(|(bend, ((a, b), c))| *bend = bend.max((a + c - 2.0 * b).abs()));
        };
        mark(&mut bends, values, 2 * self.width);
        bends
            .chunks_exact_mut(self.width)
            .zip(values.chunks_exact(self.width))
            .for_each(|(bends, row)| mark(bends, row, 2));
        bends
    }
}

fn without_lines(plane: &[u8], width: usize) -> Vec<u8> {
    let mut along = plane.to_vec();
    along.chunks_exact_mut(width).zip(plane.chunks_exact(width)).for_each(|(out, row)| median_of_five(row, 1, out));
    let mut down = along.clone();
    median_of_five(&along, width, &mut down);
    down
}

/// Of values `stride` apart. The first and last two strides of `out` are left alone.
fn median_of_five(values: &[u8], stride: usize, out: &mut [u8]) {
    let count = values.len() - 4 * stride;
    let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|shift| &values[shift * stride..][..count]);
    for (i, out) in out[2 * stride..][..count].iter_mut().enumerate() {
        let (low, high) = (a[i].min(b[i]).max(c[i].min(d[i])), a[i].max(b[i]).min(c[i].max(d[i])));
        *out = e[i].min(low.max(high)).max(low.min(high));
    }
}
