//! The ledger's file: its tables, its versions, and whether it is whole.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::Fact;

/// "SSRT"
const APPLICATION_ID: i32 = 0x5353_5254;
/// The format's version is the number of these that a ledger has been through.
const MIGRATIONS: [&str; 2] = ["
    CREATE TABLE facts (id INTEGER PRIMARY KEY, unix_millis INTEGER NOT NULL, fact TEXT NOT NULL) STRICT;
    CREATE TABLE tubs (first_fact INTEGER PRIMARY KEY REFERENCES facts) STRICT;
    -- Has a row while a controller runs. If that is from another boot, the power failed.
    CREATE TABLE running (boot TEXT NOT NULL) STRICT;
", "
    -- The facts that close each tub. Tubs count from 1.
    CREATE TABLE closings (kind TEXT, tub INTEGER, fact INTEGER NOT NULL REFERENCES facts, PRIMARY KEY (kind, tub)) STRICT;
"];
/// Another program's hold on the file is a stall like any other.
const BUSY_FOR_AT_MOST: Duration = Duration::from_secs(30);
const EMPTY: &str = "it is empty, so all that it held is lost; restore a backup, or delete it to start afresh, and remove any -wal file beside it";

/// SQLite's write-ahead log, which holds the latest facts.
fn journal_of(ledger: &Path) -> PathBuf {
    let mut name = ledger.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

pub(super) fn has_journal(ledger: &Path) -> bool {
    journal_of(ledger).metadata().is_ok_and(|about| about.len() > 0)
}

/// A new ledger gets its name only once it has its tables, so an empty one is always a damaged one.
pub(super) fn create(ledger: &Path) -> Result<()> {
    let journal = journal_of(ledger);
    ensure!(!has_journal(ledger), "it is gone, but {} is here; put it back, or move that file too", journal.display());
    let new = ledger.with_extension("new");
    // SQLite would make it, and the files beside it, for one user to write, whatever the umask.
    File::create(&new)?;
    migrate(&mut Connection::open(&new)?, 0)?;
    Ok(fs::rename(new, ledger)?)
}

/// Brings its format up to date.
pub(super) fn open_to_write(ledger: &Path) -> Result<Connection> {
    let (mut connection, version) = open(ledger, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    migrate(&mut connection, version)?;
    Ok(connection)
}

pub(super) fn open_to_read(ledger: &Path, must_be_current: bool) -> Result<Connection> {
    ensure!(ledger.try_exists().unwrap_or(true), "there is no ledger at {}", ledger.display());
    let cannot_read = || format!("cannot read the ledger {}", ledger.display());
    let (connection, version) = open(ledger, OpenFlags::SQLITE_OPEN_READ_ONLY).with_context(cannot_read)?;
    if must_be_current && version < MIGRATIONS.len() {
        bail!("{}: it has format {version}; run this setsort's controller on it first", cannot_read());
    }
    Ok(connection)
}

/// Returns it with its version.
fn open(ledger: &Path, flags: OpenFlags) -> Result<(Connection, usize)> {
    // SQLite would take an empty file for a new one, and delete its journal.
    ensure!(ledger.metadata()?.len() > 0, EMPTY);
    let connection = Connection::open_with_flags(ledger, flags)?;
    connection.busy_timeout(BUSY_FOR_AT_MOST)?;
    let number = |query| connection.query_row(query, [], |row| row.get::<_, i64>(0));
    ensure!(number("SELECT count(*) FROM sqlite_schema")? > 0, EMPTY);
    ensure!(number("PRAGMA application_id")? == i64::from(APPLICATION_ID), "it is some other program's database");
    let (version, latest) = (number("PRAGMA user_version")?.try_into()?, MIGRATIONS.len());
    ensure!(version <= latest, "it has format {version}, and this setsort reads up to {latest}; upgrade setsort");
    Ok((connection, version))
}

fn migrate(connection: &mut Connection, version: usize) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (migration, number) in MIGRATIONS.iter().zip(1..).skip(version) {
        transaction.execute_batch(&format!(
            "{migration} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
        ))?;
    }
    Ok(transaction.commit()?)
}

/// Returns them with the id of the last.
pub(super) fn facts_of_last_tub(connection: &Connection) -> Result<(Vec<Fact>, i64)> {
    let (mut facts, mut last_id) = (Vec::new(), 0);
    let mut query =
        connection.prepare("SELECT id, fact FROM facts WHERE id >= (SELECT max(first_fact) FROM tubs) ORDER BY id")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        last_id = row.get(0)?;
        facts.push(serde_json::from_str(row.get_ref(1)?.as_str()?).with_context(|| {
            format!("fact {last_id} is damaged; restore a backup, or move the ledger away and start the tub again")
        })?);
    }
    Ok((facts, last_id))
}

pub(super) fn count_tubs(connection: &Connection) -> Result<u32> {
    Ok(connection.query_row("SELECT count(*) FROM tubs", [], |row| row.get(0))?)
}

/// Reads the whole ledger and changes nothing. Returns the number of its tubs.
pub fn check(ledger: &Path) -> Result<u32> {
    let connection = open_to_read(ledger, false)?;
    let checked = || {
        let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "its pages do not fit together");
        facts_of_last_tub(&connection)?;
        count_tubs(&connection)
    };
    checked().with_context(|| format!("the ledger {} is damaged", ledger.display()))
}
