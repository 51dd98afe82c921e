//! A node's small memory on disk, written behind so that a slow disk delays nothing.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::mpsc::{self, Sender},
    thread::JoinHandle,
};

use anyhow::{Context, Result, anyhow};
use serde::{Serialize, de::DeserializeOwned};

use super::files;

pub struct Stash<T> {
    sender: Sender<T>,
    writer: JoinHandle<()>,
}

impl<T: Serialize + DeserializeOwned + Default + Send + 'static> Stash<T> {
    /// Returns what was last written. While it is open, no other process can open it.
    pub fn open(path: PathBuf) -> Result<(Self, T)> {
        let lock = lock_beside(&path)?;
        let earlier = files::read_json(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let (sender, receiver) = mpsc::channel();
        let writer = std::thread::spawn(move || {
            let (_lock, mut is_failing) = (lock, false);
            while let Ok(first) = receiver.recv() {
                let result = replace(&path, &receiver.try_iter().last().unwrap_or(first));
                if let (Err(error), false) = (&result, std::mem::replace(&mut is_failing, result.is_err())) {
                    tracing::error!("cannot write {}: {error}", path.display());
                }
            }
        });
        Ok((Self { sender, writer }, earlier))
    }

    pub fn write(&self, value: T) {
        self.sender.send(value).ok();
    }

    /// Returns once `value` is on disk.
    pub fn close(self, value: T) {
        self.write(value);
        drop(self.sender);
        self.writer.join().ok();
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

fn replace(path: &Path, value: &impl Serialize) -> io::Result<()> {
    files::replace(path, &serde_json::to_vec(value)?, 0o666)
}
