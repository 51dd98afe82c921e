//! `setsort vision`

mod calibrate;
mod test;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::RgbImage;
use setsort_proto::node::RigArgs;
use setsort_vision_bridge::{camera, settings::Section};
use toml_edit::Array;

use crate::{settings_file, text};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Test(test::Args),
    Calibrate(calibrate::Args),
    /// Calibrate colours from a photo of one white piece on the belt, and write that into the settings
    White {
        photo: PathBuf,
        #[command(flatten)]
        rig: RigArgs,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Test(args) => test::run(&args),
            Self::Calibrate(args) => calibrate::run(&args),
            Self::White { photo, rig } => white(&photo, &rig),
        }
    }
}

pub fn open_photo(path: &Path) -> Result<RgbImage> {
    let picture = std::fs::read(path).map_err(Into::into).and_then(|bytes| camera::decode(&bytes));
    picture.with_context(|| format!("cannot read {} as a JPEG or PNG", path.display()))
}

fn white(photo: &Path, rig: &RigArgs) -> Result<()> {
    let settings = rig.load()?;
    let found = Section::load(&settings)?.camera.optics().look(&open_photo(photo)?)?;
    ensure!(found.len() == 1, "the photo shows {}; it needs one, and that white", text::count(found.len(), "piece"));
    let color = Array::from_iter(camera::belt_color_from(&found[0].0).map(|channel| channel as i64));
    settings_file::set(settings.file(), &["vision", "camera", "belt_color"], color.clone().into())?;
    Ok(text::print(format!("Wrote belt_color = {color} into {}.", settings.file().display()))?)
}
