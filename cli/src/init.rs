//! `setsort init`

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use setsort_proto::node::{Settings, system};
use setsort_sim::BoardKind;

use crate::{chute::board_kinds, text};

const SHARED: &str = include_str!("../../deploy/rigs/shared.toml");
const BRICKOGNIZE: &str = "\
# What names the pieces. This one sends each piece's photo to Brickognize, a service on the internet.
# For one of your own, change the address, or give classifier.command.
classifier.url = \"https://api.brickognize.com/predict/?predict_color=true\"";

/// Write a commented setsort.toml for a board and a camera
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The chute's board: setsort's own on a Raspberry Pi Pico, Sorter V2's, or any with Grbl
    #[arg(long, value_parser = board_kinds())]
    board: BoardKind,
    /// Where pieces come from
    #[arg(long, value_enum, ignore_case = true)]
    camera: Camera,
    /// The board's serial port [default: its stable name under /dev/setsort, if installed from packages]
    #[arg(long, value_name = "DEVICE")]
    port: Option<String>,
    /// Open the page to phones on the network; it then takes a token
    #[arg(long)]
    phone: bool,
    /// The file to write; it must not exist [default: setsort.toml here, or in /etc/setsort if installed from packages]
    #[arg(long, value_name = "FILE", env = "SETSORT_CONFIG")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Camera {
    /// A Raspberry Pi camera
    Rpicam,
    /// A USB camera
    Usb,
    /// A program of yours that prints JSON lines
    Command,
    /// The same lines, on the broker
    Mqtt,
    /// The same lines, piped in
    Stdin,
}

pub fn run(args: &Args) -> Result<()> {
    let usual = if system::is_packaged() { system::SETTINGS } else { "setsort.toml" };
    let (file, text) = (std::path::absolute(args.config.clone().unwrap_or(usual.into()))?, args.to_settings()?);
    Settings::parse(&text, &file)?;
    // It may come to hold passwords.
    let mut new = match File::options().write(true).create_new(true).mode(0o600).open(&file) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            bail!("{} exists already; edit it, or move it away", file.display())
        }
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && file == *system::SETTINGS => {
            bail!(system::JOIN_GROUP)
        }
        opened => opened.with_context(|| format!("cannot write {}", file.display()))?,
    };
    if file.parent().is_some_and(system::is_shared) {
        new.set_permissions(fs::Permissions::from_mode(0o660))?;
    }
    new.write_all(text.as_bytes())?;
    // A service has no standard input.
    let start = if file == *system::SETTINGS && !matches!(args.camera, Camera::Stdin) {
        "sudo systemctl start setsort-controller setsort-actuator setsort-vision-bridge"
    } else {
        "setsort up"
    };
    let steps = ["setsort catalog fetch", "setsort chute calibrate", start, "setsort doctor"];
    Ok(text::print(format!(
        "Wrote {}. Fit it to your chute, and then run:\n\n    {}",
        file.display(),
        steps.join("\n    ")
    ))?)
}

impl Args {
    fn to_settings(&self) -> Result<String> {
        let (name, board) = match self.board {
            BoardKind::Native => ("native", include_str!("../../deploy/rigs/native.toml")),
            BoardKind::SorterV2 => ("sorter-v2", include_str!("../../deploy/rigs/sorter-v2.toml")),
            BoardKind::Grbl => ("grbl", include_str!("../../deploy/rigs/grbl.toml")),
        };
        let of_camera = "# How much of the belt the picture's width covers. Keep it under 160.\ncamera.width_mm = 120";
        let vision = match self.camera {
            Camera::Rpicam => format!("source = \"rpicam\"\n{of_camera}\n{BRICKOGNIZE}"),
            Camera::Usb => format!("source = \"usb\"\npath = \"/dev/video0\"\n{of_camera}\n{BRICKOGNIZE}"),
            Camera::Command => "source = \"command\"\n# It runs in this file's folder, and prints one JSON line for each piece.\ncommand = [\"./classifier\"]".to_owned(),
            Camera::Mqtt => "source = \"mqtt\"\n# Each message is one piece, as a JSON line.\ntopic = \"classifier/pieces\"".to_owned(),
            Camera::Stdin => "# Pipe one JSON line for each piece into `setsort up` or `setsort vision-bridge`.\nsource = \"stdin\"".to_owned(),
        };
        let mut document: toml_edit::DocumentMut = format!("{SHARED}\n[vision]\n{vision}\n\n{board}").parse()?;
        let port = self.port.clone().or(system::is_packaged().then(|| format!("/dev/setsort/{name}")));
        for (key, value) in
            [(["actuator", "port"], port), (["controller", "page"], self.phone.then(|| "0.0.0.0:8420".to_owned()))]
        {
            value.into_iter().try_for_each(|value| crate::settings_file::put(&mut document, &key, value.into()))?;
        }
        Ok(document.to_string())
    }
}
