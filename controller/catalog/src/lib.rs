//! LEGO sets, the elements they need, and what they sell for.

pub mod bricklink;
mod builder;
mod catalog;
mod estimate;
pub mod export;
mod listing;
pub mod lots;
mod part_prices;
mod popularity;
mod prices;
pub mod rebrickable;
mod store;
pub mod table;

pub use builder::{CatalogBuilder, Entry, Role, TooMany};
pub use catalog::{Catalog, Color, ColorId, Element, ElementId, Line, Part, PartId, Set, SetId, Theme};
pub use listing::Listing;
pub use part_prices::PartPrices;
pub use popularity::Popularity;
pub use prices::{Price, Prices};
pub use store::{OpenError, StoreError, fingerprint, stored_path};
