//! Downloads the tables.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use setsort_proto::node::http;
use ureq::Agent;

use super::{Import, import};
use crate::table::{MAX_TABLE_BYTES, TableError};

pub const DOWNLOADS_URL: &str = "https://cdn.rebrickable.com/media/downloads";
pub const TABLES: [&str; 12] = [
    "colors",
    "elements",
    "inventories",
    "inventory_minifigs",
    "inventory_parts",
    "inventory_sets",
    "minifigs",
    "part_categories",
    "part_relationships",
    "parts",
    "sets",
    "themes",
];
/// Rebrickable allows automated downloads once a day.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("cannot download {url}: {cause}")]
    Download { url: String, cause: ureq::Error },
    #[error("cannot write to {}: {cause}", folder.display())]
    Disk { folder: PathBuf, cause: io::Error },
    #[error("the download cannot be used: {0}")]
    Tables(TableError),
}

/// Whether `folder` holds a whole download made within the last day.
pub fn fetched_recently(folder: &Path) -> bool {
    let age = |table| fs::metadata(folder.join(file_name(table))).ok()?.modified().ok()?.elapsed().ok();
    TABLES.into_iter().all(|table| age(table).is_some_and(|age| age < FRESH_FOR))
}

/// Downloads and imports every table, calling `starting` before each. `folder` gets them only if they import.
pub fn fetch(base_url: &str, folder: &Path, mut starting: impl FnMut(&str)) -> Result<Import, FetchError> {
    let disk = |cause| FetchError::Disk { folder: folder.to_owned(), cause };
    fs::create_dir_all(folder).map_err(disk)?;
    let staging = tempfile::Builder::new().prefix("download").tempdir_in(folder).map_err(disk)?;
    let agent = agent();
    for table in TABLES {
        starting(table);
        let url = format!("{}/{}", base_url.trim_end_matches('/'), file_name(table));
        let mut file = File::create(staging.path().join(file_name(table))).map_err(disk)?;
        download(&agent, &url, &mut file).map_err(|cause| FetchError::Download { url, cause })?;
    }
    let imported = import(staging.path()).map_err(|error| {
        FetchError::Tables(TableError { path: error.path.file_name().unwrap_or_default().into(), ..error })
    })?;
    for name in TABLES.map(file_name) {
        fs::rename(staging.path().join(&name), folder.join(&name)).map_err(disk)?;
    }
    Ok(imported)
}

fn file_name(table: &str) -> String {
    format!("{table}.csv.gz")
}

fn agent() -> Agent {
    http::client()
        .timeout_recv_response(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(15 * 60)))
        .build()
        .into()
}

fn download(agent: &Agent, url: &str, file: &mut File) -> Result<(), ureq::Error> {
    let mut response = agent.get(url).call()?;
    io::copy(&mut response.body_mut().with_config().limit(MAX_TABLE_BYTES).reader(), file)?;
    Ok(file.sync_all()?)
}
