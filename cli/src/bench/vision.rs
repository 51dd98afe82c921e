//! `setsort bench vision`

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;
use rayon::prelude::*;
use setsort_catalog::table;
use setsort_sim::film::{Film, Script};
use setsort_vision_bridge::camera::{self, Bounds, Optics, Watcher};

use crate::{text, vision::open_photo};

const FRAMES_AT_ONCE: u64 = 256;
const FOUND_FROM: f32 = 0.4;

/// Count the pieces on made-up belt video, and time that on one core
#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pieces: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The share of pieces that lie against another
    #[arg(long, default_value_t = 0, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    touching: u8,
    /// Use a dark green belt, not a white one
    #[arg(long)]
    dark: bool,
    /// In place of video: a folder of photos, with boxes.csv of photo, left, upper, right and lower
    #[arg(long, value_name = "DIR", conflicts_with_all = ["pieces", "seed", "touching", "dark"])]
    photos: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let figures = args.photos.as_deref().map_or_else(|| video(args), photos)?;
    let rounded = figures.into_iter().map(|(name, value)| (name, (100.0 * value).round() / 100.0));
    if args.json {
        return Ok(text::print_json(&std::collections::BTreeMap::from_iter(rounded))?);
    }
    Ok(text::print(text::table(
        ["Measure", ">Result"],
        rounded.map(|(name, value)| [name.replace('_', " "), value.to_string()]),
    ))?)
}

fn video(args: &Args) -> Result<Vec<(&'static str, f64)>> {
    let usual = Script { touching: f64::from(args.touching) / 100.0, ..Script::usual(args.pieces as usize, args.seed) };
    let film = Film::new(if args.dark { Script { belt: [40, 75, 60], ..usual } } else { usual });
    let (mut watcher, mut passages, mut spent) = (Watcher::new(Optics::default()), Vec::new(), Duration::ZERO);
    for first in (0..film.frames).step_by(FRAMES_AT_ONCE as usize) {
        let frames = first..film.frames.min(first + FRAMES_AT_ONCE);
        let jpegs: Vec<_> = frames.clone().into_par_iter().map(|frame| film.jpeg(frame)).collect();
        let started = Instant::now();
        for (frame, jpeg) in frames.zip(&jpegs) {
            for (passage, _) in watcher.watch(frame, camera::decode(jpeg)?)? {
                passage.views.iter().take(2).for_each(|view| drop(std::hint::black_box(view.crop())));
                passages.push((passage.frame, passage.speed, passage.is_several));
            }
        }
        spent += started.elapsed();
    }
    let actors = film.identify(passages.iter().map(|passage| passage.0));
    let found: Vec<_> =
        actors.iter().zip(&passages).filter_map(|(actor, passage)| Some((&film.actors[(*actor)?], passage))).collect();
    let mean = |errors: &dyn Fn(usize) -> f64| (0..found.len()).map(errors).sum::<f64>() / found.len().max(1) as f64;
    let flagged = |is_several| {
        found.iter().filter(|(actor, passage)| actor.is_several() == is_several && passage.2).count() as f64
    };
    Ok(vec![
        ("pieces", film.actors.len() as f64),
        ("missed", (film.actors.len() - found.len()) as f64),
        ("doubled", (passages.len() - found.len()) as f64),
        ("touching", film.actors.iter().filter(|actor| actor.is_several()).count() as f64),
        ("touching_flagged", flagged(true)),
        ("single_flagged", flagged(false)),
        ("time_error_ms", mean(&|i| (f64::from(found[i].0.frame) - found[i].1.0).abs() * 1000.0 / 30.0)),
        ("speed_error_percent", mean(&|i| f64::from((found[i].1.1 / usual.speed - 1.0).abs()) * 100.0)),
        ("frames_per_s", film.frames as f64 / spent.as_secs_f64()),
    ])
}

fn photos(folder: &Path) -> Result<Vec<(&'static str, f64)>> {
    let mut boxed = Vec::new();
    table::read(
        &folder.join("boxes.csv"),
        [&["photo"], &["left"], &["upper"], &["right"], &["lower"]],
        |[photo, a, b, c, d]| {
            boxed.push((folder.join(photo.id()?), [a.integer()?, b.integer()?, c.integer()?, d.integer()?]));
            Ok(())
        },
    )?;
    let (mut overlaps, mut others, mut flagged) = (Vec::new(), 0, 0);
    for (path, truth) in &boxed {
        let found = Optics::default().look(&open_photo(path)?)?;
        overlaps.push(found.first().map_or(0.0, |(blob, _)| overlap(blob.bounds, *truth)));
        others += found.len().saturating_sub(1);
        flagged += found.iter().filter(|(blob, _)| blob.is_several).count();
    }
    Ok(vec![
        ("photos", boxed.len() as f64),
        ("found", overlaps.iter().filter(|overlap| **overlap >= FOUND_FROM).count() as f64),
        ("mean_overlap", f64::from(overlaps.iter().sum::<f32>()) / overlaps.len().max(1) as f64),
        ("other_boxes", others as f64),
        ("single_flagged", flagged as f64),
    ])
}

/// Over their union.
fn overlap(a: Bounds, b: Bounds) -> f32 {
    let area =
        |[left, top, right, bottom]: Bounds| right.saturating_sub(left) as f32 * bottom.saturating_sub(top) as f32;
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    shared / (area(a) + area(b) - shared)
}
