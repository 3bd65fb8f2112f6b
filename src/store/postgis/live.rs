//! What only live operation stores or waits for.

use std::time::Duration;

use itertools::Itertools;
use postgres::Client;
use postgres::fallible_iterator::FallibleIterator;

use super::Database;
use crate::diagnostic::Result;
use crate::model::Time;

/// Live input that became no fact.
#[derive(Clone)]
pub struct Aside {
    pub source: String,
    pub reason: String,
    pub content: String,
}

/// How far a standing query has been recorded.
#[derive(Clone)]
pub struct Checkpoint {
    pub query: String,
    pub tick: Time,
    /// The rows that held then, each with its first tick.
    pub open: Vec<(String, Time)>,
}

/// What a writer has reported of one of its live sources.
pub struct StoredFeed {
    /// JSON.
    pub state: String,
    /// By the server's clock.
    pub age: crate::model::Duration,
}

impl Database {
    /// A reader may not migrate, so the column can be missing.
    pub fn feeds(&mut self) -> Result<Vec<StoredFeed>> {
        const SELECT: &str = "
            SELECT value->>'state', ((extract(epoch FROM clock_timestamp()) - (value->>'at')::numeric) * 1e6)::bigint
            FROM wayside.state, jsonb_each(to_jsonb(state)->'feeds')";
        let feed = |row: &postgres::Row| {
            Some(StoredFeed {
                state: row.try_get(0).ok()?,
                age: crate::model::Duration(row.try_get(1).ok()?),
            })
        };
        Ok(self.client.query_typed(SELECT, &[])?.iter().filter_map(feed).collect())
    }

    pub fn progress(&mut self, query: &str) -> Result<Option<Checkpoint>> {
        let row = self.client.query_opt(
            "SELECT tick_us, rows, starts_us FROM wayside.recording WHERE query = $1",
            &[&query],
        )?;
        Ok(row.map(|row| {
            let starts = row.get::<_, Vec<i64>>(2).into_iter().map(Time);
            Checkpoint {
                query: query.into(),
                tick: Time(row.get(0)),
                open: row.get::<_, Vec<String>>(1).into_iter().zip(starts).collect(),
            }
        }))
    }

    pub fn listen(&mut self) -> Result<()> {
        Ok(self.client.batch_execute("LISTEN wayside")?)
    }

    /// Returns at the next commit, or after `patience`.
    pub fn await_commit(&mut self, patience: Duration) -> Result<()> {
        self.client.notifications().timeout_iter(patience).next()?;
        self.client.notifications().iter().count()?;
        Ok(self.client.check_connection()?)
    }
}

/// Each feed is its source's name and its state.
pub(super) fn note_feeds(client: &mut Client, feeds: &[(String, String)]) -> Result<()> {
    const NOTE: &str = "
        UPDATE wayside.state SET feeds = feeds || jsonb_build_object(
            $1::text, jsonb_build_object('state', $2::text::jsonb, 'at', extract(epoch FROM clock_timestamp())))";
    feeds.iter().try_for_each(|(source, state)| Ok(client.execute(NOTE, &[source, state]).map(drop)?))
}

pub(super) fn set_aside(client: &mut Client, input: &[Aside]) -> Result<()> {
    // PostgreSQL's text has no NUL.
    let text = |text: &str| text.replace('\0', "\\0");
    let (sources, reasons, contents): (Vec<_>, Vec<_>, Vec<_>) =
        input.iter().map(|aside| (&aside.source, text(&aside.reason), text(&aside.content))).multiunzip();
    let insert = "INSERT INTO wayside.set_aside (source, reason, content) SELECT * FROM unnest($1::text[], $2::text[], $3::text[])";
    client.execute(insert, &[&sources, &reasons, &contents])?;
    Ok(())
}

/// Also takes back the intervals of the rows that were open, which are written anew with `owner` as theirs.
pub(super) fn note_progress(
    client: &mut Client,
    progress: &Checkpoint,
    owner: &str,
    commit: i64,
) -> Result<()> {
    const REOPEN: &str = "
        WITH gone AS (DELETE FROM wayside.fact WHERE owner = (SELECT id FROM wayside.name WHERE text = $1 AND NOT is_iri) RETURNING predicate)
        UPDATE wayside.predicate SET revised = $2 WHERE id IN (SELECT predicate FROM gone)";
    const NOTE: &str = "
        INSERT INTO wayside.recording VALUES ($1, $2, $3, $4)
        ON CONFLICT (query) DO UPDATE SET tick_us = $2, rows = $3, starts_us = $4";
    client.execute(REOPEN, &[&owner, &commit])?;
    let (rows, starts): (Vec<&str>, Vec<i64>) =
        progress.open.iter().map(|(row, start)| (row.as_str(), start.0)).unzip();
    client.execute(NOTE, &[&progress.query, &progress.tick.0, &rows, &starts])?;
    Ok(())
}
