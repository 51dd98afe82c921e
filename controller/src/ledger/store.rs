//! The ledger on disk, in SQLite. It is written on a thread of its own, so that a slow disk delays no piece.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, config::DbConfig, params};
use setsort_proto::node::stash::lock_beside;

use super::{Fact, schema};

/// Facts about pieces wait this long for company, to spare an SD card.
const GATHER_FOR: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// How many facts have reached the disk since the store was opened, or why no more can.
pub type Progress = Result<u64, String>;

pub struct Store {
    connection: Connection,
    path: PathBuf,
    last_id: i64,
    _lock: File,
}

#[derive(Debug, Default)]
pub struct LastTub {
    pub facts: Vec<Fact>,
    /// Tubs count from 1.
    pub number: u32,
}

impl Store {
    /// No other process can open it meanwhile, except to read.
    pub fn open(path: &Path) -> Result<(Self, LastTub)> {
        let lock = lock_beside(path)?;
        Self::take_over(path, lock).with_context(|| format!("cannot open the ledger {}", path.display()))
    }

    fn take_over(path: &Path, lock: File) -> Result<(Self, LastTub)> {
        if !path.try_exists()? {
            ensure!(!path.is_symlink(), "it is a link to a file that is not there; is that disk mounted?");
            schema::create(path)?;
        }
        // SQLite keeps the journal beside the file that a link leads to.
        let path = &path.canonicalize()?;
        let has_journal = schema::has_journal(path);
        let mut connection = schema::open_to_write(path)?;
        // Until the last run's ending is on record, its journal is the evidence that it is whole.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let (mut facts, mut last_id) = schema::facts_of_last_tub(&connection)?;
        let boot = fs::read_to_string(BOOT_ID).unwrap_or_default();
        let mishaps = mishaps(&connection, &boot, has_journal)?;
        if mishaps.contains(&Fact::JournalLost) {
            tracing::error!(
                "the ledger was found without its -wal file after a crash, so its last facts may be missing"
            );
        }
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000",
        )?;
        if !facts.is_empty() {
            append(&mut connection, &mut last_id, &mishaps)?;
            facts.extend(mishaps);
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute("DELETE FROM running", [])?;
        transaction.execute("INSERT INTO running VALUES (?)", [&boot])?;
        transaction.commit()?;

        let last_tub = LastTub { facts, number: schema::count_tubs(&connection)? };
        let store = Self { connection, path: path.to_owned(), last_id, _lock: lock };
        store.checkpoint();
        Ok((store, last_tub))
    }

    /// Copies the journal into the ledger's own file, so that the file alone is whole even after a crash.
    fn checkpoint(&self) {
        // If it fails the facts are still safe, and the next one copies them.
        self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)").ok();
    }

    pub fn write_behind(mut self, report: impl Fn(Progress) + Send + 'static) -> Scribe {
        let (sender, receiver) = mpsc::channel();
        Scribe { sender, thread: thread::spawn(move || self.write_all(&receiver, report)) }
    }

    fn write_all(&mut self, receiver: &Receiver<Vec<Fact>>, report: impl Fn(Progress)) -> Result<()> {
        let (mut waiting, mut written, mut is_closing) = (Vec::new(), 0, false);
        while !is_closing {
            let is_retry = !waiting.is_empty();
            let mut due_at = is_retry.then(|| Instant::now() + RETRY_AFTER);
            loop {
                match receiver
                    .recv_timeout(due_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now())))
                {
                    Ok(facts) if !is_retry && facts.iter().any(Fact::binds_the_operator) => {
                        break waiting.extend(facts);
                    }
                    Ok(facts) => waiting.extend(facts),
                    Err(end) => break is_closing = end == RecvTimeoutError::Disconnected,
                }
                due_at.get_or_insert(Instant::now() + GATHER_FOR);
            }
            let appended = append(&mut self.connection, &mut self.last_id, &waiting);
            match appended.with_context(|| format!("the ledger {} cannot be written", self.path.display())) {
                Ok(()) => {
                    self.checkpoint();
                    written += std::mem::take(&mut waiting).len() as u64;
                    report(Ok(written));
                }
                Err(error) if is_closing => return Err(error),
                Err(error) => report(Err(format!("{error}: {}", error.chain().nth(1).expect("it has a cause")))),
            }
        }
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // SQLite then removes the journal, whose absence would otherwise count as a loss.
        if self.connection.execute_batch("DELETE FROM running").is_ok() {
            self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).ok();
        }
    }
}

/// What has befallen the ledger since a controller last ran on it and did not close it.
fn mishaps(connection: &Connection, boot: &str, has_journal: bool) -> Result<Vec<Fact>> {
    let running = connection.query_row("SELECT boot FROM running", [], |row| row.get::<_, String>(0)).optional()?;
    let (Some(earlier_boot), mut mishaps) = (running, Vec::new()) else { return Ok(Vec::new()) };
    if earlier_boot != boot {
        mishaps.push(Fact::PowerFailed);
    }
    if !has_journal && connection.query_row("PRAGMA journal_mode", [], |row| row.get::<_, String>(0))? == "wal" {
        mishaps.push(Fact::JournalLost);
    }
    Ok(mishaps)
}

/// All or none. After a failure that came too late to undo, the same rows are written again.
pub(super) fn append(connection: &mut Connection, last_id: &mut i64, facts: &[Fact]) -> Result<()> {
    let unix_millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (fact, id) in facts.iter().zip(*last_id + 1..) {
        let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO facts VALUES (?, ?, ?)")?;
        insert.execute(params![id, unix_millis, serde_json::to_string(fact)?])?;
        if matches!(fact, Fact::TubStarted(_)) {
            transaction.execute("INSERT OR IGNORE INTO tubs VALUES (?)", [id])?;
        } else if let Fact::Closed(closing) = fact {
            let of_its_tub = "INSERT OR REPLACE INTO closings SELECT ?1, count(*), ?2 FROM tubs WHERE first_fact < ?2";
            transaction.execute(of_its_tub, params![closing.kind(), id])?;
        }
    }
    transaction.commit()?;
    *last_id += facts.len() as i64;
    Ok(())
}

pub struct Scribe {
    sender: Sender<Vec<Fact>>,
    thread: JoinHandle<Result<()>>,
}

impl Scribe {
    /// They reach the disk together or not at all.
    pub fn write(&self, facts: Vec<Fact>) {
        self.sender.send(facts).ok();
    }

    pub fn close(self) -> Result<()> {
        drop(self.sender);
        self.thread.join().expect("the ledger's thread does not panic")
    }
}
