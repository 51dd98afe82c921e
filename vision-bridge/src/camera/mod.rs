//! Pictures in, pieces out. There is no I/O or clock here.

mod belt;
mod blobs;
mod grid;
mod touching;
mod track;

use std::{io::Cursor, sync::Arc};

use anyhow::{Result, ensure};
use image::{ImageReader, Limits, RgbImage, codecs::jpeg::JpegEncoder, imageops};

use self::{belt::Belt, grid::Grid, track::Tracker};
pub use self::{blobs::Blob, grid::Bounds, track::Passage};

const SIDES: std::ops::RangeInclusive<u32> = 48..=16_384;
const MOST_DECODED_BYTES: u64 = 400 << 20;
const MOST_ASPECT: u32 = 10;
/// An empty frame is used to find the belt afresh, but not more often than this.
const FIND_BELT_EVERY: u64 = 30;
const LEAST_KEPT: f32 = 0.99;
/// A classifier wants some belt around the piece: this share of its longer side.
const CROP_MARGIN: f32 = 0.25;
const LONGEST_CROP: u32 = 1024;
const CROP_QUALITY: u8 = 92;
/// LEGO's white, in sRGB.
const WHITE: f32 = 244.0;

/// JPEG or PNG.
pub fn decode(bytes: &[u8]) -> Result<RgbImage> {
    let (mut reader, mut limits) = (ImageReader::new(Cursor::new(bytes)).with_guessed_format()?, Limits::default());
    limits.max_alloc = Some(MOST_DECODED_BYTES);
    (limits.max_image_width, limits.max_image_height) = (Some(*SIDES.end()), Some(*SIDES.end()));
    reader.limits(limits);
    Ok(reader.decode()?.into_rgb8())
}

/// One sight of a piece.
#[derive(Clone)]
pub struct View {
    pub picture: Arc<RgbImage>,
    pub blob: Blob,
}

impl View {
    /// As JPEG.
    pub fn crop(&self) -> Vec<u8> {
        let ([left, top, right, bottom], [width, height]) = (self.blob.bounds, self.blob.size());
        let margin = (CROP_MARGIN * width.max(height)) as u32;
        let (left, top) = (left.saturating_sub(margin), top.saturating_sub(margin));
        let mut crop =
            imageops::crop_imm(&*self.picture, left, top, right + margin - left, bottom + margin - top).to_image();
        let shrink = crop.width().max(crop.height()).div_ceil(LONGEST_CROP);
        if shrink > 1 {
            crop = imageops::thumbnail(&crop, crop.width() / shrink, crop.height() / shrink);
        }
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, CROP_QUALITY).encode_image(&crop).expect("memory takes any picture");
        jpeg
    }
}

/// How a camera is set up, as far as it bears on its pictures.
#[derive(Clone, Copy, Debug, Default)]
pub struct Optics {
    /// The part to look at, as shares of the picture's width and height.
    pub region: Option<[f32; 4]>,
    /// The belt's true colour. Without it, the belt is taken for a grey as light as it looks.
    pub belt_color: Option<[f32; 3]>,
}

impl Optics {
    fn region_of(&self, picture: &RgbImage) -> Result<Bounds> {
        let sides = [picture.width(), picture.height()];
        let shares = self.region.unwrap_or([0.0, 0.0, 1.0, 1.0]);
        let bounds: Bounds = std::array::from_fn(|i| (shares[i].clamp(0.0, 1.0) * sides[i % 2] as f32) as u32);
        let [width, height] = [0, 1].map(|axis| bounds[axis + 2].saturating_sub(bounds[axis]));
        ensure!(
            SIDES.contains(&width.min(height)) && width.max(height) <= MOST_ASPECT * width.min(height),
            "{width} by {height} pixels is too small or too narrow to find pieces in"
        );
        Ok(bounds)
    }

    /// What lies on the belt in one photo, largest first, each with its colour.
    pub fn look(&self, photo: &RgbImage) -> Result<Vec<(Blob, [u8; 3])>> {
        let grid = Grid::new(photo, self.region_of(photo)?);
        let belt = Belt::find(&grid);
        Ok(blobs::find(&grid, &belt).into_iter().map(|blob| (blob.clone(), self.color(&belt, &blob))).collect())
    }

    fn color(&self, belt: &Belt, blob: &Blob) -> [u8; 3] {
        let of_belt = self.belt_color.unwrap_or_else(|| belt.apparent_color());
        [0, 1, 2].map(|c| (blob.tint[c] * of_belt[c]).round() as u8)
    }
}

/// The belt's colour that makes this piece come out white.
pub fn belt_color_from(white_piece: &Blob) -> [f32; 3] {
    white_piece.tint.map(|share| (WHITE / share.max(0.1)).round())
}

/// Watches a belt go by.
pub struct Watcher {
    optics: Optics,
    scene: Option<Scene>,
}

struct Scene {
    region: Bounds,
    belt: Belt,
    belt_found_in: u64,
    tracker: Tracker,
}

impl Watcher {
    pub fn new(optics: Optics) -> Self {
        Self { optics, scene: None }
    }

    /// Returns the pieces that have now passed the middle of the picture, each with its colour.
    pub fn watch(&mut self, frame: u64, picture: RgbImage) -> Result<Vec<(Passage, [u8; 3])>> {
        let region = self.optics.region_of(&picture)?;
        let grid = Grid::new(&picture, region);
        self.scene.take_if(|scene| scene.region != region);
        let scene = self.scene.get_or_insert_with(|| Scene {
            region,
            belt: Belt::find(&grid),
            belt_found_in: frame,
            tracker: Tracker::new(region),
        });
        let is_plain = scene.belt.follow(&grid);
        let blobs = blobs::find(&grid, &scene.belt);
        // In the end it is done anyway, since a belt that was found wrongly never looks empty.
        let wait = if blobs.is_empty() || !is_plain { FIND_BELT_EVERY } else { 10 * FIND_BELT_EVERY };
        if frame >= scene.belt_found_in + wait {
            let found = Belt::find(&grid);
            // A piece or a seam may hide a corner of it.
            if !is_plain || found.area() as f32 >= LEAST_KEPT * scene.belt.area() as f32 {
                scene.belt = found;
            }
            scene.belt_found_in = frame;
        }
        let mut passages = scene.tracker.step(frame, &Arc::new(picture), &blobs);
        passages.sort_by(|a, b| a.frame.total_cmp(&b.frame));
        let with_color = |passage: Passage| {
            let color = self.optics.color(&scene.belt, &passage.views[0].blob);
            (passage, color)
        };
        Ok(passages.into_iter().map(with_color).collect())
    }
}
