//! `setsort backup`

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::Connection;

use super::{
    Fact,
    store::{Store, open_to_read, prepare},
};

/// Copies a ledger as it stands at one moment, even while a controller writes to it. Returns the number of its tubs.
pub fn back_up(ledger: &Path, copy: &Path) -> Result<u32> {
    let source = open_to_read(ledger, false)?;
    ensure!(!copy.exists(), "{} exists already", copy.display());

    let folder = std::path::absolute(copy)?.with_file_name("");
    let partial =
        tempfile::NamedTempFile::new_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    source
        .execute("VACUUM INTO ?", [partial.path().to_str().context("the copy's folder must have a UTF-8 name")?])
        .map_err(|error| anyhow!("cannot write {}: {error}", copy.display()))?;
    let mut connection = Connection::open(partial.path())?;
    let (last_id, last_tub) = prepare(&mut connection).context("a controller could not use the copy")?;
    let mut store = Store { connection, path: copy.to_owned(), last_id, _lock: None };
    if !last_tub.facts.is_empty() {
        store.append(&[Fact::BackedUp])?;
    }
    let copied = store.connection;
    copied.execute_batch("DELETE FROM running; PRAGMA journal_mode = DELETE")?;
    let verdict: String = copied.query_row("PRAGMA integrity_check", [], |row| row.get(0))?;
    ensure!(verdict == "ok", "the copy is damaged: {verdict}");
    let tubs = copied.query_row("SELECT count(*) FROM tubs", [], |row| row.get(0))?;
    drop(copied);
    partial.as_file().sync_all()?;
    partial.persist_noclobber(copy)?;
    Ok(tubs)
}
