//! `setsort backup`

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::{Fact, schema, store};

/// Copies a ledger as it stands at one moment, even while a controller writes to it. Returns the number of its tubs.
pub fn back_up(ledger: &Path, copy: &Path) -> Result<u32> {
    let source = schema::open_to_read(ledger, false)?;
    ensure!(!copy.exists(), "{} exists already", copy.display());

    let folder = std::path::absolute(copy)?.with_file_name("");
    let partial =
        tempfile::NamedTempFile::new_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    source
        .execute("VACUUM INTO ?", [partial.path().to_str().context("the copy's folder must have a UTF-8 name")?])
        .map_err(|error| anyhow!("cannot write {}: {error}", copy.display()))?;
    let mut copied = schema::open_to_write(partial.path())?;
    let (facts, mut last_id) = schema::facts_of_last_tub(&copied).context("a controller could not use the copy")?;
    if !facts.is_empty() {
        store::append(&mut copied, &mut last_id, &[Fact::BackedUp])?;
    }
    copied.execute_batch("DELETE FROM running; PRAGMA journal_mode = DELETE")?;
    drop(copied);
    let tubs = schema::check(partial.path())?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(copy)?;
    Ok(tubs)
}
