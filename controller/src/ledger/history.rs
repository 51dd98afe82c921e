//! The finished tubs. They can be read while a controller writes the ledger.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use setsort_proto::{Inventory, Leftover, Pack, Place, SetProgress};

use super::{Fact, schema};

/// What is stored when a tub ends. It is in three parts, so that a page reads no more than it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    Summary(Summary),
    Packs(Vec<Pack>),
    Stock(Stock),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub name: String,
    pub cost: Option<f32>,
    pub sets: Vec<SetProgress>,
    pub leftovers: Vec<Leftover>,
    /// Those that held pieces before the last orders.
    pub places: Vec<Place>,
    pub pieces: u32,
    pub feeds: u32,
    pub passes: u32,
    /// While pieces were landing.
    pub hours: f32,
    pub in_doubt: u32,
    /// Of those, how many the camera never reported.
    #[serde(default)]
    pub unseen: u32,
    /// By the first pass.
    pub unnamed: u32,
    /// They fell elsewhere than they were sent.
    pub misrouted: u32,
    pub corrected: u32,
    /// Each with how often it happened.
    pub faults: Vec<(String, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stock {
    pub tub: Inventory,
    pub places: Vec<(Place, Inventory)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// Counts the ledger's tubs from 1.
    pub number: u32,
    /// In local time.
    pub finished: String,
    #[serde(flatten)]
    pub summary: Summary,
}

impl Closing {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Summary(_) => "summary",
            Self::Packs(_) => "packs",
            Self::Stock(_) => "stock",
        }
    }
}

impl Summary {
    /// Over selling the same pieces as bulk.
    pub fn gain(&self) -> f32 {
        self.sets.iter().fold(0.0, |sum, set| sum + set.gain)
    }

    pub fn gain_is_estimate(&self) -> bool {
        self.sets.iter().any(|set| set.price_is_estimate)
    }
}

pub struct History(Connection);

impl History {
    pub fn open(ledger: &Path) -> Result<Self> {
        schema::open_to_read(ledger, true).map(Self)
    }

    /// The latest first, from tub `newest` back.
    pub fn entries(&self, newest: u32, most: u32) -> Result<Vec<Entry>> {
        let mut query = self.0.prepare(
            // A summary is written again when its tub is edited, so the time is that of the packs.
            "SELECT summary.tub, strftime('%Y-%m-%d %H:%M', ending.unix_millis / 1000, 'unixepoch', 'localtime'), latest.fact
             FROM closings AS summary JOIN facts AS latest ON latest.id = summary.fact
             JOIN closings AS packs ON packs.tub = summary.tub AND packs.kind = 'packs' JOIN facts AS ending ON ending.id = packs.fact
             WHERE summary.kind = 'summary' AND summary.tub <= ? ORDER BY summary.tub DESC LIMIT ?",
        )?;
        let entry = |row: &rusqlite::Row| match parse(row.get_ref(2)?.as_str()?)? {
            Closing::Summary(summary) => Ok(Entry { number: row.get(0)?, finished: row.get(1)?, summary }),
            _ => bail!(DAMAGED),
        };
        query.query_and_then([newest, most], entry)?.collect()
    }

    /// `None` if that tub has not been finished.
    pub fn find(&self, tub: u32) -> Result<Option<Entry>> {
        Ok(self.entries(tub, 1)?.pop().filter(|entry| entry.number == tub))
    }

    fn entry(&self, tub: u32) -> Result<Entry> {
        self.find(tub)?.with_context(|| no_such(tub))
    }

    /// With the tub's name.
    pub fn packs(&self, tub: u32) -> Result<(String, Vec<Pack>)> {
        let Closing::Packs(packs) = self.closing(tub, "packs")? else { bail!(DAMAGED) };
        Ok((self.entry(tub)?.summary.name, packs))
    }

    /// Of a place before the last orders, or of the whole tub.
    pub fn inventory(&self, tub: u32, place: Option<&Place>) -> Result<(String, Inventory)> {
        let Closing::Stock(stock) = self.closing(tub, "stock")? else { bail!(DAMAGED) };
        let of_place =
            |place| stock.places.into_iter().find(|(own, _)| own == place).map(|(_, lots)| lots).unwrap_or_default();
        Ok((self.entry(tub)?.summary.name, place.map_or(stock.tub, of_place)))
    }

    fn closing(&self, tub: u32, kind: &str) -> Result<Closing> {
        let query = "SELECT facts.fact FROM closings JOIN facts ON id = closings.fact WHERE kind = ? AND tub = ?";
        let json: Option<String> = self.0.query_row(query, params![kind, tub], |row| row.get(0)).optional()?;
        parse(&json.with_context(|| no_such(tub))?)
    }
}

const DAMAGED: &str = "a tub's history in the ledger is damaged";

fn no_such(tub: u32) -> String {
    format!("the history has no finished tub {tub}")
}

fn parse(json: &str) -> Result<Closing> {
    if let Fact::Closed(closing) = serde_json::from_str(json).context(DAMAGED)? { Ok(*closing) } else { bail!(DAMAGED) }
}
