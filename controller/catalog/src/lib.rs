//! LEGO sets, the elements they need, and what they sell for.

mod assemblies;
pub mod bricklink;
mod builder;
mod catalog;
mod contents;
mod estimate;
pub mod export;
mod length;
mod listing;
pub mod lots;
mod meaning;
mod part_prices;
mod popularity;
mod prices;
pub mod rebrickable;
mod store;
pub mod table;
mod text;

pub use assemblies::Half;
pub use builder::{CatalogBuilder, Entry, Role, TooMany};
pub use catalog::Catalog;
pub use contents::{Color, ColorId, Element, ElementId, Figure, FigureId, Line, Part, PartId, Set, SetId, Theme};
pub use listing::Listing;
pub use meaning::{ColorKey, Shares};
pub use part_prices::PartPrices;
pub use popularity::Popularity;
pub use prices::{Price, Prices};
pub use store::{OpenError, StoreError, fingerprint, stored_path};
