//! Hands the latest snapshot from the controller's loop to the page. None is taken while nobody looks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

use crate::Snapshot;

/// However many browsers watch, a snapshot is taken no more often than this, unless one of them has acted.
const RENEWED_AFTER: Duration = Duration::from_millis(300);
/// An older one is marked as out of date.
const STALE_AFTER: Duration = Duration::from_secs(2);
/// How long a page waits for a new one, if the last will do and if it will not.
const SHORT_WAIT: Duration = Duration::from_millis(30);
const LONG_WAIT: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct Snapshots {
    wanted: Notify,
    latest: watch::Sender<Posted>,
}

#[derive(Clone, Default)]
pub struct Posted {
    pub snapshot: Arc<Snapshot>,
    /// `None` until there has been one.
    at: Option<Instant>,
}

impl Posted {
    pub fn is_stale(&self) -> bool {
        !self.is_younger_than(STALE_AFTER)
    }

    pub fn is_blank(&self) -> bool {
        self.at.is_none()
    }

    fn is_younger_than(&self, age: Duration) -> bool {
        self.at.is_some_and(|at| at.elapsed() < age)
    }
}

impl Snapshots {
    /// Returns once a page would like a newer one.
    pub async fn wanted(&self) {
        self.wanted.notified().await;
    }

    pub fn post(&self, snapshot: Snapshot) {
        self.latest.send_replace(Posted { snapshot: snapshot.into(), at: Some(Instant::now()) });
    }

    pub(super) async fn latest(&self) -> Posted {
        let last = self.latest.borrow().clone();
        if !last.is_younger_than(RENEWED_AFTER) {
            self.await_next(if last.is_stale() { LONG_WAIT } else { SHORT_WAIT }).await;
        }
        self.latest.borrow().clone()
    }

    /// So that the page that follows an act shows its effect.
    pub(super) async fn renew(&self) {
        self.await_next(LONG_WAIT).await;
    }

    async fn await_next(&self, patience: Duration) {
        let mut latest = self.latest.subscribe();
        self.wanted.notify_one();
        timeout(patience, latest.changed()).await.ok();
    }
}
