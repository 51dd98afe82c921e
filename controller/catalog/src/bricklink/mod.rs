//! BrickLink's ids, inventories and prices.

mod api;
mod downloads;
mod ids;
mod link;
mod price_book;

pub use api::{API_URL, Api, ApiError, Keys};
pub use downloads::{Downloads, Inventory};
pub use ids::{Ids, Lookup};
pub use link::link;
pub use price_book::PriceBook;
