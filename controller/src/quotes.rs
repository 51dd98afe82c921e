//! Gets prices from BrickLink on a thread of its own, so that an outage delays nothing.

use std::{
    sync::mpsc::{self, SyncSender},
    thread,
    time::SystemTime,
};

use anyhow::Result;
use setsort_catalog::bricklink::{Api, PriceBook, SetTitle};
use setsort_proto::node::Settings;

use crate::settings;

/// Between these, the controller says again which sets matter most.
const MOST_CALLS_AT_ONCE: usize = 10;

pub struct Quoter(SyncSender<Vec<SetTitle>>);

impl Quoter {
    /// `None` if the settings have no keys.
    pub fn start(settings: &Settings, tell: impl Fn(Vec<(String, f32)>) + Send + 'static) -> Result<Option<Self>> {
        let Some(keys) = settings::bricklink_keys(settings)? else { return Ok(None) };
        let (data_dir, (sender, receiver)) = (settings.data_dir()?, mpsc::sync_channel::<Vec<SetTitle>>(0));
        thread::spawn(move || {
            let mut book = PriceBook::open(Api::new(keys), &data_dir);
            for sets in receiver {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
                let due =
                    Vec::from_iter(sets.iter().filter(|set| book.is_due(now, &set.number)).take(MOST_CALLS_AT_ONCE));
                if let Err(trouble) = due.into_iter().try_for_each(|set| book.refresh(now, set)) {
                    tracing::warn!("{trouble}; sorting goes on with estimated prices");
                }
                let prices: Vec<_> = sets
                    .into_iter()
                    .filter_map(|set| book.price(&set.number).map(|price| (set.number, price)))
                    .collect();
                if !prices.is_empty() {
                    tell(prices);
                }
            }
        });
        Ok(Some(Self(sender)))
    }

    /// Does nothing while it is busy.
    pub fn ask(&self, sets: Vec<SetTitle>) {
        self.0.try_send(sets).ok();
    }
}
