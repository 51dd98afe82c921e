//! The controller: infers which sets the tub holds, chooses each piece's bucket, and keeps the ledger.

pub mod pipe;
pub mod settings;
