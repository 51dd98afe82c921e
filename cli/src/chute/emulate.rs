//! `setsort chute emulate`

use std::{fs::File, io, io::Write, path::PathBuf};

use anyhow::{Context, Result};
use setsort_proto::{Layout, node::process};
use setsort_sim::{Blueprint, BoardKind, PtyRig};

use crate::text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write the settings for it; removed again at the end
    #[arg(default_value = "emulated.toml")]
    settings: PathBuf,
    #[arg(long, default_value = "native", value_parser = super::board_kinds())]
    board: BoardKind,
    #[arg(long, default_value_t = 16)]
    buckets: u16,
    /// Give it a belt in place of a gate
    #[arg(long)]
    belt: bool,
}

pub fn run(args: &Args) -> Result<()> {
    Layout::plain(args.buckets).check()?;
    // No piece ever falls here, which a drop sensor would take for a jam.
    let blueprint = Blueprint { has_belt: args.belt, has_sensor: false, ..Blueprint::usual(args.board, args.buckets) };
    process::block_on(async {
        let (interrupted, folder) = (process::stop_signal()?, tempfile::tempdir()?);
        let port = folder.path().join("port");
        let _rig = PtyRig::start(blueprint, None, &port, io::sink())?;
        let name = args.settings.display();
        let mut file = File::create_new(&args.settings).with_context(|| format!("cannot create {name}"))?;
        write!(
            file,
            "rig = \"emulated\"\n\n[actuator]\nport = {}\n{blueprint}",
            toml_edit::value(port.display().to_string())
        )?;
        text::print(format!("In another terminal, try `setsort chute test --config {name}`. Ctrl-C ends this."))?;
        interrupted.await;
        Ok(std::fs::remove_file(&args.settings)?)
    })
}
