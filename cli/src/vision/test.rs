//! `setsort vision test`

use std::{
    io::BufReader,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use image::{Rgb, RgbImage};
use imageproc::{drawing::draw_hollow_rect_mut, rect::Rect};
use serde::Serialize;
use setsort_proto::{Reading, Thing, node::RigArgs};
use setsort_vision_bridge::{
    camera::{self, Bounds, View, Watcher},
    classifier::Classifier,
    settings::Section,
    source::{self, mjpeg},
};

use crate::text::{self, count, percent};

/// Show what is seen in a photo or a video, and write the picture with its boxes
///
/// If the settings name a classifier, each piece is sent to it.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A JPEG or PNG, or any video that ffmpeg reads
    file: PathBuf,
    /// Where to write the picture; of a video, that of its first piece [default: NAME-boxes.png, here]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigArgs,
}

#[derive(Serialize)]
struct Piece {
    /// Left, top, right and bottom, in pixels.
    #[serde(rename = "box")]
    bounds: Bounds,
    rgb: [u8; 3],
    touching: bool,
    /// When it passed the middle of a video.
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reading: Option<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    answer: String,
}

impl Piece {
    fn new(
        views: &[View],
        rgb: [u8; 3],
        touching: bool,
        seconds: Option<f64>,
        classifier: Option<&Classifier>,
    ) -> Self {
        let answer = if touching { "pieces that touch" } else { "" }.to_owned();
        let mut piece =
            Self { bounds: views[0].blob.bounds, rgb, touching, seconds, reading: None, error: None, answer };
        match classifier.filter(|_| !touching).map(|classifier| classifier.read(views, Some(rgb), Instant::now())) {
            Some(Ok((reading, reply))) => {
                let name =
                    |id: &str| reply.items.iter().find(|item| item.id.0 == id).and_then(|item| item.name.clone());
                let guess = |(id, chance): &(String, f32)| {
                    format!("{id} {:.40} ({})", name(id).unwrap_or_default(), percent(*chance))
                };
                let kind = match reading.thing {
                    Thing::Figure => "a whole minifigure: ",
                    Thing::Other => "not a part: ",
                    _ if reading.parts.is_empty() => "not recognised",
                    _ => "",
                };
                let color = reading.top_color_name().map(|name| format!(", in {name}")).unwrap_or_default();
                piece.answer = format!("{kind}{}{color}", text::list(reading.parts.iter().take(2).map(guess)));
                piece.reading = Some(reading);
            }
            Some(Err(error)) => (piece.answer, piece.error) = (format!("{error:#}"), Some(format!("{error:#}"))),
            None => {}
        }
        piece
    }
}

pub fn run(args: &Args) -> Result<()> {
    let section = Section::load(&args.rig.load()?)?;
    let classifier = Classifier::new(&section.classifier);
    let (mut picture, pieces, shown) = if source::is_photo(&args.file) {
        let picture = Arc::new(super::open_photo(&args.file)?);
        let piece = |(blob, color): (camera::Blob, _)| {
            let is_several = blob.is_several;
            Piece::new(&[View { picture: picture.clone(), blob }], color, is_several, None, classifier.as_ref())
        };
        let pieces: Vec<_> = section.camera.optics().look(&picture)?.into_iter().map(piece).collect();
        (Arc::unwrap_or_clone(picture), pieces, usize::MAX)
    } else {
        let (picture, pieces) = watch(&args.file, &section, classifier.as_ref())?;
        (picture, pieces, 1)
    };
    pieces.iter().take(shown).for_each(|piece| draw(&mut picture, piece));
    let name = args.file.file_stem().unwrap_or_default().display();
    let out = args.out.clone().unwrap_or(format!("{name}-boxes.png").into());
    ensure!(out.canonicalize().ok() != args.file.canonicalize().ok(), "--out would overwrite the photo");
    picture.save(&out).with_context(|| format!("cannot write {}", out.display()))?;

    if args.json {
        return Ok(text::print_json(
            &serde_json::json!({ "pieces": setsort_controller::pipe::to_json(&pieces), "picture": out }),
        )?);
    }
    let rows =
        pieces.iter().map(|Piece { bounds: [left, top, right, bottom], rgb: [r, g, b], seconds, answer, .. }| {
            let place = seconds.map_or(format!("{left},{top}"), |seconds| format!("{seconds:.2} s"));
            [place, format!("{}×{}", right - left, bottom - top), format!("#{r:02X}{g:02X}{b:02X}"), answer.clone()]
        });
    if !pieces.is_empty() {
        text::print(format!("{}\n", text::table(["At", "Pixels", "Colour", "Taken for"], rows)))?;
    }
    let advice = if classifier.is_none() { " To have them named, set up [vision.classifier]." } else { "" };
    Ok(text::print(format!("Saw {}, and wrote {}.{advice}", count(pieces.len(), "piece"), out.display()))?)
}

fn watch(file: &Path, section: &Section, classifier: Option<&Classifier>) -> Result<(RgbImage, Vec<Piece>)> {
    ensure!(file.is_file(), "{} is not a file", file.display());
    let words = source::video_command(&section.camera, file, false);
    let mut ffmpeg =
        Command::new(&words[0]).args(&words[1..]).stdout(Stdio::piped()).spawn().context("cannot run ffmpeg")?;
    let (mut frames, mut watcher) =
        (BufReader::new(ffmpeg.stdout.take().expect("it is piped")), Watcher::new(section.camera.optics()));
    let (mut pieces, mut shown) = (Vec::new(), None);
    for (jpeg, frame) in std::iter::from_fn(|| mjpeg::next_frame(&mut frames).transpose()).zip(0..) {
        let picture = camera::decode(&jpeg?)?;
        shown.get_or_insert_with(|| picture.clone());
        for (passage, color) in watcher.watch(frame, picture)? {
            if pieces.is_empty() {
                shown = Some((*passage.views[0].picture).clone());
            }
            let seconds = (1000.0 * passage.frame / f64::from(section.camera.fps)).round() / 1000.0;
            pieces.push(Piece::new(&passage.views, color, passage.is_several, Some(seconds), classifier));
        }
    }
    let is_read = ffmpeg.wait()?.success();
    Ok((
        shown.filter(|_| is_read).with_context(|| format!("ffmpeg cannot read {} as a video", file.display()))?,
        pieces,
    ))
}

/// Green for one piece, red for several.
fn draw(picture: &mut RgbImage, &Piece { bounds: [left, top, right, bottom], touching, .. }: &Piece) {
    for outset in 0..(picture.width() / 300).max(1) {
        let outline = Rect::at(left as i32 - outset as i32, top as i32 - outset as i32);
        let color = Rgb(if touching { [230, 0, 0] } else { [0, 200, 0] });
        draw_hollow_rect_mut(picture, outline.of_size(right - left + 2 * outset, bottom - top + 2 * outset), color);
    }
}
