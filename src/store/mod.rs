//! Stores take facts and hand out snapshots.

mod memory;
mod postgis;

pub use memory::MemoryStore;
pub use postgis::{Cache, Catalog, Database, Delivery, Ingested, Ingestion, Owners};
