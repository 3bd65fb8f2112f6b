//! Stores take facts and hand out snapshots.

mod memory;
mod postgis;
mod share;

pub use self::share::Share;
pub use memory::{Kept, MemoryStore};
pub use postgis::{
    Aside, Cache, Catalog, Checkpoint, Database, Delivery, Ingested, Ingestion, OwnCommits, Owners, State,
    WriterCache, recording_owner,
};
