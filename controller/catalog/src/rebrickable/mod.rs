//! Rebrickable's downloadable tables.

mod api;
mod fetch;
mod folder;
mod import;
mod inventories;
mod parts;

pub use api::{API_URL, IdsError, fetch_ids};
pub use fetch::{DOWNLOADS_URL, FetchError, TABLES, fetch, fetched_recently};
pub use folder::holds_tables;
pub use import::{Import, import};
