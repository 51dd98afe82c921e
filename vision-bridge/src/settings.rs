//! The `[vision]` section of `setsort.toml`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use setsort_proto::{IdSpace, node::Settings};

use crate::{camera::Optics, classifier::Calibration};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    Stdin,
    /// Prints JSON lines.
    Command,
    Mqtt,
    Rpicam,
    Usb,
    Video,
    /// A command that prints one JPEG after another.
    Frames,
    Photos,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    pub source: Source,
    pub command: Vec<String>,
    pub ready_after_ms: u32,
    pub topic: String,
    /// A device, a video or a folder.
    pub path: Option<PathBuf>,
    pub watch: bool,
    /// Of lines that do not say.
    pub ids: IdSpace,
    pub camera: CameraSettings,
    pub classifier: ClassifierSettings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CameraSettings {
    pub width: u16,
    pub height: u16,
    pub fps: f32,
    pub options: Vec<String>,
    pub latency_ms: u16,
    /// How much of the belt the picture's width covers.
    pub width_mm: Option<f32>,
    pub region: Option<[f32; 4]>,
    pub belt_color: Option<[f32; 3]>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierSettings {
    pub url: Option<String>,
    pub command: Vec<String>,
    pub ids: IdSpace,
    pub per_second: f32,
    pub at_once: u8,
    pub timeout_ms: u32,
    pub views: u8,
    pub calibration: Calibration,
    /// That of the settings, where commands are run.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Default for Section {
    fn default() -> Self {
        let (source, command, topic, ids, camera, classifier) = Default::default();
        Self { source, command, ready_after_ms: 3000, topic, path: None, watch: false, ids, camera, classifier }
    }
}

impl Default for CameraSettings {
    fn default() -> Self {
        let (options, width_mm, region, belt_color) = Default::default();
        Self { width: 640, height: 480, fps: 30.0, options, latency_ms: 0, width_mm, region, belt_color }
    }
}

impl Default for ClassifierSettings {
    fn default() -> Self {
        let (url, command, calibration, folder) = Default::default();
        // Brickognize allows five a second, and the network may bunch them.
        Self {
            url,
            command,
            ids: IdSpace::BrickLink,
            per_second: 4.0,
            at_once: 4,
            timeout_ms: 5000,
            views: 2,
            calibration,
            folder,
        }
    }
}

impl Section {
    pub fn load(settings: &Settings) -> Result<Self> {
        let mut section: Self = settings.section("vision")?;
        section.check().context("bad setting in [vision]")?;
        section.path = section.path.map(|path| settings.resolve(&path));
        section.classifier.folder = settings.resolve(".".as_ref());
        Ok(section)
    }

    fn check(&self) -> Result<()> {
        use Source::*;
        let Self { source, command, topic, path, camera, classifier, .. } = self;
        ensure!(
            matches!(source, Command | Frames) != command.is_empty(),
            "`command` is needed by the sources command and frames, and by no other"
        );
        ensure!((*source == Mqtt) != topic.is_empty(), "`topic` is needed by the source mqtt, and by no other");
        ensure!(*source != Mqtt || rumqttc::valid_filter(topic), "`topic` is not an MQTT topic");
        ensure!(path.is_some() || !matches!(source, Video | Photos), "this source needs a `path`");
        ensure!(
            path.is_none() || matches!(source, Video | Photos | Usb),
            "`path` is only for the sources usb, video and photos"
        );
        ensure!((1.0..=1000.0).contains(&camera.fps), "`camera.fps` must lie between 1 and 1000");
        ensure!(camera.width_mm.is_none_or(|width| width >= 1.0), "`camera.width_mm` must be at least 1");
        ensure!(
            camera.belt_color.iter().flatten().all(|c| (0.0..=2550.0).contains(c)),
            "`camera.belt_color` is out of range"
        );
        let is_region = |[left, top, right, bottom]: [f32; 4]| {
            0.0 <= left.min(top) && left < right && top < bottom && right.max(bottom) <= 1.0
        };
        ensure!(
            camera.region.is_none_or(is_region),
            "`camera.region` is left, top, right and bottom, each from 0 to 1"
        );

        let ClassifierSettings { url, command, per_second, at_once, timeout_ms, views, calibration, .. } = classifier;
        ensure!(url.is_none() || command.is_empty(), "give `classifier.url` or `classifier.command`, not both");
        let is_web = |url: &String| url.starts_with("http://") || url.starts_with("https://");
        ensure!(url.as_ref().is_none_or(is_web), "`classifier.url` must start with http:// or https://");
        ensure!((0.01..=10_000.0).contains(per_second), "`classifier.per_second` must lie between 0.01 and 10000");
        ensure!((1..=64).contains(at_once), "`classifier.at_once` must lie between 1 and 64");
        ensure!((1..=8).contains(views), "`classifier.views` must lie between 1 and 8");
        ensure!(*timeout_ms > 0, "`classifier.timeout_ms` may not be 0");
        let Calibration { slope, offset, runner_up } = calibration;
        ensure!(
            (slope + offset).is_finite() && (0.0..=1.0).contains(runner_up),
            "`classifier.calibration` is out of range"
        );
        Ok(())
    }
}

impl CameraSettings {
    pub fn optics(&self) -> Optics {
        Optics { region: self.region, belt_color: self.belt_color }
    }
}

impl ClassifierSettings {
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.into())
    }
}
