//! A node's small memory on disk, written behind so that a slow disk delays nothing.
//!
//! While the file cannot be written, an empty file beside it says that it is out of date. An empty file needs no
//! room, so even a full disk takes it.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Serialize, de::DeserializeOwned};

use super::files;

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Why a node cannot trust what it remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Loss {
    #[error("its state file is damaged")]
    Damaged,
    #[error("its state file could not be written before it last ended")]
    OutOfDate,
}

/// Where a memory is kept. The fault simulation has its own.
pub trait Medium<T> {
    /// Returns whether the value is safe.
    fn replace(&mut self, value: &T) -> bool;
    fn mark_out_of_date(&mut self, is_out_of_date: bool);
}

/// The latest value that its medium has yet to take.
#[derive(Debug)]
pub struct Backlog<T> {
    latest: Option<T>,
    retry_at: Duration,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { latest: None, retry_at: Duration::ZERO }
    }
}

impl<T> Backlog<T> {
    pub fn put(&mut self, value: T) {
        (self.latest, self.retry_at) = (Some(value), Duration::ZERO);
    }

    pub fn due_at(&self) -> Option<Duration> {
        self.latest.as_ref().map(|_| self.retry_at)
    }

    /// Returns the value, once it is safe.
    pub fn write(&mut self, now: Duration, medium: &mut impl Medium<T>) -> Option<T> {
        let is_safe = medium.replace(self.latest.as_ref()?);
        medium.mark_out_of_date(!is_safe);
        self.retry_at = now + RETRY_AFTER;
        self.latest.take_if(|_| is_safe)
    }
}

/// While it is open, no other process can open it.
pub struct Stash {
    path: PathBuf,
    is_failing: bool,
    _lock: File,
}

impl Stash {
    /// Returns what was last written. A damaged file is kept under another name.
    pub fn open<T: DeserializeOwned + Default>(path: PathBuf) -> Result<(Self, T, Option<Loss>)> {
        let lock = lock_beside(&path)?;
        let (earlier, loss) = Self::inspect(&path)?;
        if loss == Some(Loss::Damaged) {
            fs::copy(&path, path.with_extension("damaged")).ok();
        }
        Ok((Self { path, is_failing: false, _lock: lock }, earlier, loss))
    }

    /// Changes nothing, so it is safe while the node runs.
    pub fn inspect<T: DeserializeOwned + Default>(path: &Path) -> Result<(T, Option<Loss>)> {
        match files::read_json(path) {
            Ok(value) => Ok((value, marker_of(path).exists().then_some(Loss::OutOfDate))),
            Err(error) if error.raw_os_error().is_none() => Ok((T::default(), Some(Loss::Damaged))),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Waits for the disk only with the `first` value. `saved` hears of each value that has reached it.
    pub fn write_behind<T: Serialize + Send + 'static>(
        mut self,
        first: T,
        saved: impl Fn(T) + Send + 'static,
    ) -> StashWriter<T> {
        let (started, mut backlog) = (Instant::now(), Backlog::default());
        let path = self.path.clone();
        let mut write = move |backlog: &mut Backlog<T>| {
            if let Some(value) = backlog.write(started.elapsed(), &mut self) {
                saved(value);
            }
        };
        backlog.put(first);
        write(&mut backlog);

        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            loop {
                let patience = backlog.due_at().map_or(Duration::MAX, |at| at.saturating_sub(started.elapsed()));
                match receiver.recv_timeout(patience) {
                    Ok(value) => backlog.put(receiver.try_iter().last().unwrap_or(value)),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return backlog.due_at().is_none(),
                }
                write(&mut backlog);
            }
        });
        StashWriter { path, sender, thread }
    }
}

impl<T: Serialize> Medium<T> for Stash {
    fn replace(&mut self, value: &T) -> bool {
        let json = serde_json::to_vec(value).map_err(io::Error::from);
        let outcome = json.and_then(|json| files::replace(&self.path, &json, 0o666));
        if let Err(error) = &outcome
            && !self.is_failing
        {
            tracing::error!("cannot write {}: {error}; trying again", self.path.display());
        }
        self.is_failing = outcome.is_err();
        outcome.is_ok()
    }

    fn mark_out_of_date(&mut self, is_out_of_date: bool) {
        let marker = marker_of(&self.path);
        if is_out_of_date {
            File::create(marker).and_then(|file| file.sync_all()).ok();
        } else {
            fs::remove_file(marker).ok();
        }
    }
}

fn marker_of(path: &Path) -> PathBuf {
    path.with_extension("out-of-date")
}

pub struct StashWriter<T> {
    path: PathBuf,
    sender: Sender<T>,
    thread: JoinHandle<bool>,
}

impl<T> StashWriter<T> {
    pub fn write(&self, value: T) {
        self.sender.send(value).ok();
    }

    /// Returns once `value` is on disk.
    pub fn close(self, value: T) -> Result<()> {
        self.write(value);
        drop(self.sender);
        ensure!(self.thread.join().is_ok_and(|is_safe| is_safe), "cannot write {}", self.path.display());
        Ok(())
    }
}

/// Makes the file's folder, and keeps every other process from the file for as long as the result is held.
pub fn lock_beside(path: &Path) -> Result<File> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let opened = fs::create_dir_all(folder).and_then(|()| File::create(path.with_extension("lock")));
    let lock =
        opened.with_context(|| format!("cannot write in {}; set `data_dir` to another folder", folder.display()))?;
    lock.try_lock().map_err(|_| anyhow!("{} is in use by another process; stop that first", path.display()))?;
    Ok(lock)
}
