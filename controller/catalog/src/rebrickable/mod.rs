//! Rebrickable's downloadable tables.

mod api;
mod fetch;
mod import;

pub use api::{API_URL, IdsError, fetch_ids};
pub use fetch::{DOWNLOADS_URL, FetchError, TABLES, fetch, fetched_recently};
pub use import::{Import, holds_tables, import};
