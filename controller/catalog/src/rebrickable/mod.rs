//! Rebrickable's downloadable tables.

mod fetch;
mod import;

pub use fetch::{DOWNLOADS_URL, FetchError, TABLES, fetch, fetched_recently};
pub use import::{Import, import};
