//! `setsort.toml`, with `SETSORT_*` overrides. Each node reads the shared keys and its own section.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use config::{Config, ConfigBuilder, ConfigError, Environment, File, FileFormat, builder::DefaultState};
use etcetera::BaseStrategy;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tracing::level_filters::LevelFilter;

use super::{Broker, Session, Who, system};
use crate::{RigName, RunId, Topic};

const DEFAULT_FILE: &str = "setsort.toml";
const FILE_VARIABLE: &str = "SETSORT_CONFIG";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct RigArgs {
    /// The rig's settings [default: setsort.toml here, or else the installed rig's in /etc/setsort]
    #[arg(long, value_name = "FILE", env = FILE_VARIABLE)]
    pub config: Option<PathBuf>,
}

impl RigArgs {
    pub fn load(&self) -> Result<Settings> {
        let falls_back = self.config.is_none() && !Path::new(DEFAULT_FILE).exists();
        if falls_back && system::is_shut_out() {
            super::log::STDERR.print(format_args!(
                "Note: {}. Until then, setsort goes by settings and a catalogue of your own.",
                system::JOIN_GROUP
            ));
        }
        let installed = Some(Path::new(system::SETTINGS))
            .filter(|file| falls_back && system::is_packaged() && file.exists() && !system::is_shut_out());
        let settings = Settings::load(
            self.config.as_deref().or(installed),
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))),
        )?;
        if settings.data_dir().is_ok_and(|folder| system::is_shared(&folder)) {
            system::share_new_files();
        }
        Ok(settings)
    }
}

pub struct Settings {
    pub rig: RigName,
    pub broker: Broker,
    pub log: String,
    data_dir: Option<PathBuf>,
    /// Where relative paths start.
    base_dir: PathBuf,
    file: PathBuf,
    all: Config,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopLevel {
    rig: RigName,
    log: String,
    data_dir: Option<PathBuf>,
    base_dir: Option<PathBuf>,
    broker: Broker,
    #[serde(default, rename = "controller")]
    _controller: IgnoredAny,
    #[serde(default, rename = "actuator")]
    _actuator: IgnoredAny,
    #[serde(default, rename = "vision")]
    _vision: IgnoredAny,
    #[serde(default, rename = "bricklink")]
    _bricklink: IgnoredAny,
    #[serde(default, rename = "rebrickable_key")]
    _rebrickable_key: IgnoredAny,
}

/// Without the sections, which hold the password too.
impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Settings").field("file", &self.file).finish_non_exhaustive()
    }
}

impl Settings {
    pub fn load(named_file: Option<&Path>, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let file = named_file.unwrap_or(Path::new(DEFAULT_FILE)).to_owned();
        let variables = variables.into_iter().filter(|(name, _)| name != FILE_VARIABLE).collect();
        let overrides = Environment::with_prefix("SETSORT").prefix_separator("_").separator("__");
        let source = File::from(file.as_path()).format(FileFormat::Toml).required(named_file.is_some());
        Self::from_sources(Config::builder().add_source(source).add_source(overrides.source(Some(variables))), file)
    }

    /// From this text alone. `name` stands for the file in errors.
    pub fn parse(text: &str, name: &Path) -> Result<Self> {
        Self::from_sources(Config::builder().add_source(File::from_str(text, FileFormat::Toml)), name.to_owned())
    }

    fn from_sources(sources: ConfigBuilder<DefaultState>, file: PathBuf) -> Result<Self> {
        let all = sources
            .set_default("rig", "main")?
            .set_default("log", "info")?
            .set_default("broker.address", "127.0.0.1")?
            .build()
            .map_err(without_quoted_line)
            .with_context(|| format!("cannot read {}", file.display()))?;
        let top: TopLevel = all.clone().try_deserialize().with_context(|| bad_setting(&file))?;
        // The logger would take a mistyped level for the name of a module, and fall silent.
        let mut levels = top.log.split(',').filter_map(|directive| directive.rsplit('=').next());
        if let Some(level) = levels.find(|level| level.trim().parse::<LevelFilter>().is_err()) {
            return Err(anyhow!("`log` has {level:?}, which is not off, error, warn, info, debug or trace")
                .context(bad_setting(&file)));
        }
        top.broker.check().with_context(|| bad_setting(&file))?;
        let TopLevel { rig, broker, log, data_dir, base_dir, .. } = top;
        let folder = file.parent().unwrap_or(Path::new("")).to_owned();
        let mut settings = Self { rig, broker, log, data_dir, base_dir: folder, file, all };
        if let Some(folder) = base_dir {
            settings.base_dir = settings.resolve(&folder);
        }
        let files = [&settings.broker.password_file, &settings.broker.ca_file];
        [settings.broker.password_file, settings.broker.ca_file] =
            files.map(|path| path.as_ref().map(|path| settings.resolve(path)));
        Ok(settings)
    }

    /// Whether the key or section is given at all.
    pub fn has(&self, key: &str) -> bool {
        self.all.get::<config::Value>(key).is_ok()
    }

    pub fn section<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        // In two steps, or an error would name the section in place of the key.
        let Ok(section) = self.all.get::<config::Value>(name) else { return Ok(T::default()) };
        section.try_deserialize().with_context(|| format!("{}, under [{name}]", bad_setting(&self.file)))
    }

    /// From a section that was kept as JSON. Overrides are text there, which JSON's own reader would not take for numbers.
    pub fn section_from<T: DeserializeOwned>(section: serde_json::Value) -> Result<T> {
        Ok(serde_json::from_value::<config::Value>(section)?.try_deserialize()?)
    }

    /// A relative path in the settings starts at the file's folder or at `base_dir`, wherever the node was started.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.base_dir.join(path),
        }
    }

    /// Where the catalogue is kept.
    pub fn data_dir(&self) -> Result<PathBuf> {
        Ok(match &self.data_dir {
            Some(folder) => self.resolve(folder),
            None if self.is_installed_rig() => system::DATA_DIR.into(),
            None => etcetera::choose_base_strategy().context("set `data_dir`")?.data_dir().join("setsort"),
        })
    }

    /// Also before it has any settings, so that a catalogue fetched early is not in the wrong place.
    fn is_installed_rig(&self) -> bool {
        match self.file.canonicalize() {
            Ok(file) => file == Path::new(system::SETTINGS),
            Err(_) => {
                system::is_packaged() && nix::unistd::access(system::DATA_DIR, nix::unistd::AccessFlags::W_OK).is_ok()
            }
        }
    }

    /// Where this rig's nodes keep what must outlast them.
    pub fn rig_dir(&self) -> Result<PathBuf> {
        Ok(self.data_dir()?.join("rigs").join(self.rig.to_string()))
    }

    /// The file that the settings came from, which need not exist.
    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn connect(&self, who: Who, run: RunId, topics: &[Topic]) -> Result<Session> {
        Session::open(&self.broker, &self.rig, who, run, topics)
    }
}

fn bad_setting(file: &Path) -> String {
    format!("bad setting in {} or a SETSORT_* variable", file.display())
}

/// The parser quotes the line that it stumbled on, which may hold a password.
fn without_quoted_line(error: ConfigError) -> anyhow::Error {
    let text = error.to_string();
    let is_quotation =
        |line: &&str| line.trim_start_matches([' ', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9']).starts_with('|');
    anyhow!(Vec::from_iter(text.lines().filter(|line| !is_quotation(line) && !line.trim().is_empty())).join(": "))
}
