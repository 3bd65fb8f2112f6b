//! Stores take facts and hand out snapshots.

mod memory;
mod postgis;
mod share;

pub use self::share::Share;
pub use memory::{Kept, MemoryStore};
pub use postgis::{
    Aside, Cache, Canceller, Catalog, Checkpoint, Database, Delivery, Ingested, Ingestion, OwnCommits,
    Owners, State, StoredFeed, WriterCache, recording_owner,
};
