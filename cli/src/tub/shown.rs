//! Which orders the terminal last showed, so that `setsort tub confirm` confirms no others.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use setsort_proto::{
    TubStatus,
    node::{Settings, files},
};

fn path(settings: &Settings) -> Result<PathBuf> {
    Ok(settings.rig_dir()?.join("orders-shown"))
}

pub fn note(settings: &Settings, status: &TubStatus) {
    if status.orders.is_none() || last(settings) == Some(status.moment) {
        return;
    }
    let moment = status.moment.to_string();
    if let Err(error) = path(settings).and_then(|path| Ok(files::replace(&path, moment.as_bytes(), 0o666)?)) {
        tracing::warn!("cannot note that these orders were shown ({error}); confirm them with --moment {moment}");
    }
}

fn last(settings: &Settings) -> Option<u64> {
    fs::read_to_string(path(settings).ok()?).ok()?.parse().ok()
}

/// The moment at which to confirm.
pub fn check(settings: &Settings, status: &TubStatus) -> Result<u64> {
    ensure!(
        status.orders.is_none() || last(settings) == Some(status.moment),
        "these orders have not been shown here, so nothing was confirmed; `setsort tub status` shows them"
    );
    Ok(status.moment)
}
