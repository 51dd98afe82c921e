//! A node's state file, on a disk that is slow, fills up and gets damaged.

use std::time::Duration;

use setsort_proto::node::stash::{Backlog, Loss, Medium};

const WRITE_TAKES: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct StateFile<T> {
    backlog: Backlog<T>,
    /// When the write under way ends.
    writing_until: Option<Duration>,
    pub disk: Disk<T>,
}

#[derive(Default)]
pub struct Disk<T> {
    pub is_full: bool,
    pub is_damaged: bool,
    held: T,
    is_marked: bool,
}

impl<T: Clone> Medium<T> for Disk<T> {
    fn replace(&mut self, value: &T) -> bool {
        if !self.is_full {
            (self.held, self.is_damaged) = (value.clone(), false);
        }
        !self.is_full
    }

    fn mark_out_of_date(&mut self, is_out_of_date: bool) {
        self.is_marked = is_out_of_date;
    }
}

impl<T: Clone + Default> StateFile<T> {
    pub fn read(&self) -> (T, Option<Loss>) {
        match self.disk.is_damaged {
            true => (T::default(), Some(Loss::Damaged)),
            false => (self.disk.held.clone(), self.disk.is_marked.then_some(Loss::OutOfDate)),
        }
    }

    pub fn write(&mut self, value: T) {
        self.backlog.put(value);
    }

    /// As a node does when it starts. Returns the value if the disk took it.
    pub fn write_at_once(&mut self, now: Duration, value: T) -> Option<T> {
        self.backlog.put(value);
        self.backlog.write(now, &mut self.disk)
    }

    /// Returns a value that has just reached the disk.
    pub fn advance(&mut self, now: Duration) -> Option<T> {
        self.backlog.due_at().filter(|at| now >= *at)?;
        if now < *self.writing_until.get_or_insert(now + WRITE_TAKES) {
            return None;
        }
        self.writing_until = None;
        self.backlog.write(now, &mut self.disk)
    }

    /// Its process has died.
    pub fn lose_backlog(&mut self) {
        (self.backlog, self.writing_until) = Default::default();
    }
}
