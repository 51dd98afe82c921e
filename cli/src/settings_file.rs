//! Changes `setsort.toml`, and keeps its comments, its owner and its permissions.

use std::{fs, io::Write, os::unix::fs::MetadataExt, path::Path};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, Value};

/// `key` is the path of tables to it, and then its name. The file is made if there is none.
pub fn set(file: &Path, key: &[&str], value: Value) -> Result<()> {
    fs::File::options()
        .append(true)
        .create(true)
        .open(file)
        .with_context(|| format!("cannot write {}", file.display()))?;
    let mut document: DocumentMut = fs::read_to_string(file)?.parse()?;
    put(&mut document, key, value)?;
    replace(file, &document.to_string())
}

pub fn put(document: &mut DocumentMut, key: &[&str], mut value: Value) -> Result<()> {
    let mut item = document.as_item_mut();
    for name in key {
        let mut table = Table::new();
        table.set_implicit(true);
        item = item.as_table_like_mut().context("a section is not a table")?.entry(name).or_insert(Item::Table(table));
    }
    item.as_value().into_iter().for_each(|old| *value.decor_mut() = old.decor().clone());
    *item = Item::Value(value);
    Ok(())
}

pub fn replace(file: &Path, text: &str) -> Result<()> {
    let file = &file.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    let old = fs::metadata(file)?;
    new.as_file().set_permissions(old.permissions())?;
    // Only root can, and only root needs to.
    std::os::unix::fs::fchown(&new, Some(old.uid()), Some(old.gid())).ok();
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}
