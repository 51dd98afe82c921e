//! `setsort chute emulate`

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use setsort_proto::{
    Layout,
    node::{RigArgs, Settings, process},
};
use setsort_sim::{Blueprint, BoardKind, PtyRig};
use toml_edit::DocumentMut;

use crate::{settings_file, text};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write the settings for it, which are yours with another [actuator]; removed again at the end
    #[arg(default_value = "emulated.toml")]
    settings: PathBuf,
    #[arg(long, default_value = "native", value_parser = super::board_kinds())]
    board: BoardKind,
    #[arg(long, default_value_t = 16)]
    buckets: u16,
    /// Give it a belt in place of a gate
    #[arg(long)]
    belt: bool,
    #[command(flatten)]
    rig: RigArgs,
}

pub fn run(args: &Args) -> Result<()> {
    Layout::plain(args.buckets).check()?;
    let own = args.rig.load()?;
    // No piece ever falls here, which a drop sensor would take for a jam.
    let blueprint = Blueprint { has_belt: args.belt, has_sensor: false, ..Blueprint::usual(args.board, args.buckets) };
    process::block_on(async {
        let (interrupted, folder) = (process::stop_signal()?, tempfile::tempdir()?);
        let port = folder.path().join("port");
        let _rig = PtyRig::start(blueprint, None, &port, io::sink())?;
        let name = args.settings.display();
        let text = emulated_settings(&own, &port, blueprint)?;
        // They may hold a password.
        let created = File::options().write(true).create_new(true).mode(0o600).open(&args.settings);
        created.with_context(|| format!("cannot create {name}"))?.write_all(text.as_bytes())?;
        text::print(format!("In another terminal, try `setsort chute test --config {name}`. Ctrl-C ends this."))?;
        interrupted.await;
        Ok(fs::remove_file(&args.settings)?)
    })
}

/// Its rig has a name and a ledger of its own, so that it cannot disturb the real one.
fn emulated_settings(own: &Settings, port: &Path, blueprint: Blueprint) -> Result<String> {
    let text = if own.file().exists() { fs::read_to_string(own.file())? } else { String::new() };
    let mut document: DocumentMut = text.parse()?;
    document.remove("actuator");
    if let Some(controller) = document.get_mut("controller").and_then(|section| section.as_table_like_mut()) {
        controller.remove("ledger");
    }
    settings_file::put(&mut document, &["rig"], "emulated".into())?;
    for (key, folder) in [("base_dir", own.resolve(Path::new("."))), ("data_dir", own.data_dir()?)] {
        settings_file::put(&mut document, &[key], std::path::absolute(folder)?.display().to_string().into())?;
    }
    Ok(format!("{document}\n[actuator]\nport = {}\n{blueprint}", toml_edit::value(port.display().to_string())))
}
