//! Stores take facts and hand out snapshots.

mod memory;
mod postgis;
mod share;

pub use self::share::Share;
pub use memory::{Kept, MemoryStore};
pub use postgis::{
    Acquaintance, Aside, Cache, Catalog, Database, Delivery, Ingested, Ingestion, OwnCommits, Owners,
    Progress, State, recording_owner,
};
