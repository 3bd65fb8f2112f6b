//! The PostGIS store. Queries run in memory, on the parts that they have fetched from it.

mod arrays;
mod catalog;
mod catch_up;
mod connection;
mod dictionary;
mod expire;
mod fetch;
mod ingest;
mod live;
mod presence;
mod read;
mod revisions;
mod settings;
mod tls;
mod write_blocks;
mod write_ontology;
mod write_rows;
mod writer_cache;

use postgres::Client;

pub use self::catalog::{Catalog, State};
pub use self::catch_up::OwnCommits;
use self::connection::Server;
pub use self::fetch::Cache;
pub use self::ingest::{Delivery, Ingested, Ingestion, Owners, recording_owner};
pub use self::live::{Aside, Checkpoint, StoredFeed};
pub use self::writer_cache::WriterCache;
use crate::diagnostic::{Diagnostic, Result};

pub struct Database {
    server: Server,
    client: Client,
}

/// Cancels the statement that a connection runs, from any thread.
pub struct Canceller(Server, postgres::CancelToken);

impl Canceller {
    /// If the server cannot be reached, the statement fails anyway.
    pub fn cancel(&self) {
        let _ = self.0.cancel(&self.1);
    }
}

impl Database {
    pub fn canceller(&self) -> Canceller {
        Canceller(self.server.clone(), self.client.cancel_token())
    }

    pub fn connect(url: &str) -> Result<Self> {
        let server = Server::parse(url)?;
        Ok(Self { client: server.connect()?, server })
    }

    /// Host, port and database, without the password.
    pub fn name(&self) -> String {
        self.server.to_string()
    }

    /// Runs `work` in a transaction in which every read sees the same commit. Connects again if
    /// the server has gone away since the last one.
    pub fn reading<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off";
        self.begin(BEGIN)?;
        let outcome = work(self);
        // If this fails the connection is gone, and the transaction with it.
        let _ = self.client.batch_execute("ROLLBACK");
        outcome
    }

    fn begin(&mut self, statement: &str) -> Result<()> {
        if self.client.batch_execute(statement).is_err() {
            self.client = self.server.connect()?;
            self.client.batch_execute(statement)?;
        }
        Ok(())
    }
}

impl From<postgres::Error> for Diagnostic {
    fn from(error: postgres::Error) -> Self {
        let cause = Self::new(format!("PostgreSQL: {}", connection::cause_of(&error)));
        match error.code() {
            Some(&postgres::error::SqlState::INSUFFICIENT_PRIVILEGE) => {
                cause.hint("this role needs rights on the schema `wayside`; to ingest, connect as its owner")
            }
            Some(&postgres::error::SqlState::CHARACTER_NOT_IN_REPERTOIRE) => {
                cause.hint("a name holds a character that this database cannot store")
            }
            // By class: the connection, a deadlock, resources, a shutdown, and a server that is read-only for now.
            Some(code)
                if !["08", "40", "53", "57", "25006"].iter().any(|class| code.code().starts_with(class)) =>
            {
                cause
            }
            _ => cause.transient(),
        }
    }
}
