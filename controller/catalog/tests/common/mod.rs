//! `tests/tables` is a tiny made-up catalogue in Rebrickable's layout.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use setsort_catalog::{Catalog, rebrickable};
use tempfile::TempDir;

pub fn tables() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tables")
}

pub fn catalog() -> Catalog {
    rebrickable::import(&tables()).unwrap().catalog
}

pub fn table(name: &str) -> String {
    fs::read_to_string(tables().join(format!("{name}.csv"))).unwrap()
}

/// A copy of the tables, each passed through `change` with its name.
pub fn rewritten(change: impl Fn(&str, String) -> String) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in rebrickable::TABLES {
        fs::write(folder.path().join(format!("{name}.csv")), change(name, table(name))).unwrap();
    }
    folder
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}
