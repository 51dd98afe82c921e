//! The ledger on disk, in SQLite. It is written on a thread of its own, so that a slow disk delays no piece.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, params};
use setsort_proto::node::lock_beside;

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
/// Facts about pieces wait this long for company, to spare an SD card.
const GATHER_FOR: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Another program's hold on the file is a stall like any other.
const BUSY_FOR_AT_MOST: Duration = Duration::from_secs(30);
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// How many facts have reached the disk since the store was opened, or why no more can.
pub type Progress = Result<u64, String>;

pub struct Store {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    pub(super) last_id: i64,
    pub(super) _lock: Option<File>,
}

#[derive(Debug, Default)]
pub struct LastTub {
    pub facts: Vec<Fact>,
    /// The machine went down under the last controller.
    pub lost_power: bool,
}

impl Store {
    /// No other process can open it meanwhile, except to read.
    pub fn open(path: &Path) -> Result<(Self, LastTub)> {
        let lock = lock_beside(path)?;
        // SQLite would make it, and the files beside it, for one user to write, whatever the umask.
        File::options().write(true).create_new(true).open(path).ok();
        let opened = Connection::open(path).map_err(Into::into).and_then(|mut connection| {
            let (last_id, last_tub) = prepare(&mut connection)?;
            anyhow::Ok((Self { connection, path: path.to_owned(), last_id, _lock: Some(lock) }, last_tub))
        });
        opened.with_context(|| format!("cannot open the ledger {}", path.display()))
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
            match self.append(&waiting).with_context(|| format!("the ledger {} cannot be written", self.path.display()))
            {
                Ok(()) => {
                    written += std::mem::take(&mut waiting).len() as u64;
                    report(Ok(written));
                }
                Err(error) if is_closing => return Err(error),
                Err(error) => report(Err(format!("{error}: {}", error.chain().nth(1).expect("it has a cause")))),
            }
        }
        Ok(self.connection.execute_batch("DELETE FROM running")?)
    }

    /// All or none. After a failure that came too late to undo, the same rows are written again.
    pub fn append(&mut self, facts: &[Fact]) -> Result<()> {
        let unix_millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (fact, id) in facts.iter().zip(self.last_id + 1..) {
            let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO facts VALUES (?, ?, ?)")?;
            insert.execute(params![id, unix_millis, serde_json::to_string(fact)?])?;
            if matches!(fact, Fact::TubStarted(_)) {
                transaction.execute("INSERT OR IGNORE INTO tubs VALUES (?)", [id])?;
            } else if let Fact::Closed(closing) = fact {
                let of_its_tub =
                    "INSERT OR IGNORE INTO closings SELECT ?1, count(*), ?2 FROM tubs WHERE first_fact < ?2";
                transaction.execute(of_its_tub, params![closing.kind(), id])?;
            }
        }
        transaction.commit()?;
        self.last_id += facts.len() as i64;
        Ok(())
    }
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

/// `None` for a new, empty file.
fn version(connection: &Connection) -> Result<Option<usize>> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, i64>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        return Ok(None);
    }
    ensure!(number("PRAGMA application_id")? == i64::from(APPLICATION_ID), "it is some other program's database");
    Ok(Some(number("PRAGMA user_version")?.try_into()?))
}

pub(super) fn prepare(connection: &mut Connection) -> Result<(i64, LastTub)> {
    connection.busy_timeout(BUSY_FOR_AT_MOST)?;
    let version = version(connection)?.unwrap_or_default();
    if version > MIGRATIONS.len() {
        bail!("it has format {version}, and this setsort reads up to {}; upgrade setsort", MIGRATIONS.len());
    }
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000")?;

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (migration, number) in MIGRATIONS.iter().zip(1..).skip(version) {
        transaction.execute_batch(&format!(
            "{migration} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
        ))?;
    }
    let boot = fs::read_to_string(BOOT_ID).unwrap_or_default();
    let earlier_boot: Option<String> =
        transaction.query_row("SELECT boot FROM running", [], |row| row.get(0)).optional()?;
    transaction.execute("DELETE FROM running", [])?;
    transaction.execute("INSERT INTO running VALUES (?)", [&boot])?;

    let (mut last_id, mut facts) = (0, Vec::new());
    let mut query =
        transaction.prepare("SELECT id, fact FROM facts WHERE id >= (SELECT max(first_fact) FROM tubs) ORDER BY id")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        last_id = row.get(0)?;
        facts.push(serde_json::from_str(row.get_ref(1)?.as_str()?).with_context(|| {
            format!("fact {last_id} is damaged; restore a backup, or move the ledger away and start the tub again")
        })?);
    }
    drop(rows);
    drop(query);
    transaction.commit()?;
    Ok((last_id, LastTub { facts, lost_power: earlier_boot.is_some_and(|earlier| earlier != boot) }))
}

pub(super) fn open_to_read(ledger: &Path, must_be_current: bool) -> Result<Connection> {
    ensure!(ledger.try_exists().unwrap_or(true), "there is no ledger at {}", ledger.display());
    let opened = Connection::open_with_flags(ledger, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(Into::into).and_then(
        |connection| {
            connection.busy_timeout(BUSY_FOR_AT_MOST)?;
            let version = version(&connection)?.context("it is empty")?;
            ensure!(
                !must_be_current || version == MIGRATIONS.len(),
                "it has format {version}; run this setsort's controller on it first"
            );
            anyhow::Ok(connection)
        },
    );
    opened.with_context(|| format!("cannot read the ledger {}", ledger.display()))
}
