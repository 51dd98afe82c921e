//! BrickLink's ids, inventories and prices.

mod added_sets;
mod api;
mod downloads;
mod ids;
mod join;
mod link;
mod price_book;
mod same_set;
mod votes;

pub use api::{API_URL, Api, ApiError, Keys};
pub use downloads::{Downloads, Inventory};
pub use ids::{Ids, Lookup};
pub use link::link;
pub use price_book::PriceBook;
pub use same_set::SetTitle;
