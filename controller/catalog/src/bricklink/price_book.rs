//! Used prices from BrickLink, remembered on disk and asked for within a daily allowance.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Api, ApiError, SetTitle};
use crate::store::{self, StoreError};

const HOUR: u64 = 60 * 60;
const DAY: u64 = 24 * HOUR;
const FRESH_FOR: u64 = 30 * DAY;
const FIRST_PAUSE: u64 = 10;
/// How many numbers are tried for a set whose own number is another set's on BrickLink.
const MAX_VARIANTS: u32 = 6;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Pages {
    currency: Option<String>,
    /// When each set was asked about, and its price if it had one.
    prices: BTreeMap<String, (u64, Option<f32>)>,
    /// By the hour. BrickLink's day may begin at any time, so no 24 hours may hold too many.
    calls: BTreeMap<u64, u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Disk(#[from] StoreError),
    #[error("the day's {0} calls to BrickLink are used up")]
    Spent(u32),
}

pub struct PriceBook {
    api: Api,
    path: PathBuf,
    pages: Pages,
    /// After a failure: until when nothing is asked, and for how long that was.
    pause: (u64, u64),
}

impl PriceBook {
    pub fn open(api: Api, data_dir: &Path) -> Self {
        let path = data_dir.join("bricklink-prices.json");
        // It is only a cache.
        let mut pages: Pages = store::read_json(&path).unwrap_or_default();
        if pages.currency != api.keys().currency {
            pages = Pages { currency: api.keys().currency.clone(), prices: BTreeMap::new(), ..pages };
        }
        Self { api, path, pages, pause: (0, 0) }
    }

    /// The best that is known, however old.
    pub fn price(&self, set: &str) -> Option<f32> {
        self.pages.prices.get(set)?.1
    }

    /// Whether its price is missing or old, and no recent failure says to wait. `now` is in seconds since 1970.
    pub fn is_due(&self, now: u64, set: &str) -> bool {
        now >= self.pause.0 && self.pages.prices.get(set).is_none_or(|(at, _)| now.abs_diff(*at) >= FRESH_FOR)
    }

    pub fn refresh(&mut self, now: u64, set: &SetTitle) -> Result<(), Trouble> {
        let outcome = self.ask(now, set);
        let length = if outcome.is_ok() { 0 } else { (2 * self.pause.1).clamp(FIRST_PAUSE, HOUR) };
        self.pause = (now + length, length);
        outcome
    }

    fn ask(&mut self, now: u64, set: &SetTitle) -> Result<(), Trouble> {
        let price = self.used_price(now, set);
        if let Ok(price) = price {
            self.pages.prices.insert(set.number.clone(), (now, price));
        }
        store::write_json(&self.path, &self.pages)?;
        price.map(drop)
    }

    /// Sets that share a number have a suffix, and the two sites do not always give them the same one.
    fn used_price(&mut self, now: u64, set: &SetTitle) -> Result<Option<f32>, Trouble> {
        let number = set.on_bricklink();
        let price = self.call(now, |api| api.used_price(number))?;
        if self.title(now, number)?.is_none_or(|theirs| set.may_be(&theirs)) {
            return Ok(price);
        }
        let base = number.rsplit_once('-').map_or(number, |(base, _)| base);
        for other in (1..=MAX_VARIANTS).map(|variant| format!("{base}-{variant}")).filter(|other| other != number) {
            match self.title(now, &other)? {
                Some(theirs) if set.may_be(&theirs) => return self.call(now, |api| api.used_price(&other)),
                Some(_) => {}
                None => break,
            }
        }
        Ok(None)
    }

    fn title(&mut self, now: u64, number: &str) -> Result<Option<SetTitle>, Trouble> {
        match self.call(now, |api| api.title(number)) {
            Err(Trouble::Api(ApiError::NotFound(_))) => Ok(None),
            title => title.map(Some),
        }
    }

    fn call<T>(&mut self, now: u64, call: impl FnOnce(&Api) -> Result<T, ApiError>) -> Result<T, Trouble> {
        let allowance = self.api.keys().calls_per_day;
        self.pages.calls.retain(|hour, _| hour.abs_diff(now / HOUR) <= 24);
        if self.pages.calls.values().sum::<u32>() >= allowance {
            return Err(Trouble::Spent(allowance));
        }
        *self.pages.calls.entry(now / HOUR).or_default() += 1;
        Ok(call(&self.api)?)
    }
}
