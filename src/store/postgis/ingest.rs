//! Writes ontologies and facts in one transaction.

use indicatif::ProgressBar;
use itertools::Itertools;

use super::dictionary::{Dictionary, store_names};
use super::presence::Presence;
use super::read::Reader;
use super::write_ontology::store_ontology;
use super::{
    Aside, Checkpoint, Database, OwnCommits, State, WriterCache, expire, live, write_blocks, write_rows,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Duration, Fact, HashMap, Interval, Kind, Name, Names, Side, Time};
use crate::ontology::{Document, Vocabulary};
use crate::snapshot::Snapshot;

/// The junction or event that each revisable fact belongs to, and the rank of its revision.
pub type Owners = HashMap<Fact, (Name, i64)>;

/// What an ingest writes besides facts.
#[derive(Default)]
pub struct Delivery<'d> {
    /// `None` if nothing declares or needs one.
    pub crs: Option<Crs>,
    /// Each with its assertions.
    pub ontologies: Vec<(&'d Document, &'d Batch)>,
    /// The ids of the stored ontologies that these replace.
    pub replaced: Vec<i32>,
    /// A live feed's event time. For files it is that of their last fact.
    pub reached: Option<Time>,
    /// Takes the place of the stored one; `Duration::FOREVER` for none.
    pub retention: Option<Duration>,
    /// Where this commit's number is noted.
    pub own: Option<&'d OwnCommits>,
    /// Each live source's name and state.
    pub feeds: &'d [(String, String)],
}

/// The owner of the facts that stand for a recorded query's open rows.
pub fn recording_owner(query: &str) -> String {
    format!("recording of {query}")
}

#[derive(Debug, Default, PartialEq)]
pub struct Ingested {
    pub new_facts: usize,
    pub known_facts: usize,
    pub new_ontologies: usize,
}

/// What the writers of rows and of blocks share.
pub(super) struct Writing<'w> {
    pub commit: i64,
    pub srid: i32,
    pub owners: &'w Owners,
    pub progress: &'w ProgressBar,
}

/// One transaction, which begins with the first write. Unless it is finished, it is rolled back.
pub struct Ingestion<'d> {
    database: &'d mut Database,
    known: &'d mut WriterCache,
    /// As it was before this commit, while it holds the lock.
    state: Option<State>,
    report: Ingested,
    extent: Option<Interval>,
    has_changed: bool,
    has_redefined: bool,
    has_pruned: bool,
    presence: Presence,
}

impl<'d> Ingestion<'d> {
    pub fn new(database: &'d mut Database, known: &'d mut WriterCache) -> Self {
        let (state, report, extent, has_changed, has_redefined, has_pruned, presence) = Default::default();
        Self { database, known, state, report, extent, has_changed, has_redefined, has_pruned, presence }
    }

    /// To be called before facts come with another set of names.
    pub fn forget_names(&mut self) {
        *self.known = WriterCache::default();
        if let Some(state) = self.state {
            self.known.catch_up(&State {
                extent: state.extent.into_iter().chain(self.extent).reduce(Interval::hull),
                ..state
            });
        }
    }

    pub fn write(
        &mut self,
        facts: &Snapshot,
        owners: &Owners,
        (vocabulary, names): (&Vocabulary, &mut Names),
        progress: &ProgressBar,
    ) -> Result<()> {
        let state = self.begin()?;
        let total = facts.tables.values().map(|table| table.len()).sum::<usize>();
        progress.set_length(total as u64);
        let individuals = individuals(facts).chain(owners.values().map(|(owner, _)| *owner));
        let unknown = individuals
            .filter(|name| !self.known.name_ids.contains_key(name))
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let (ids, has_new_iris) = store_names(&mut self.database.client, &unknown, true, names)?;
        self.known.name_ids.extend(ids);
        self.has_redefined |= has_new_iris;
        self.store_predicates(facts, vocabulary, names)?;

        let (writing, client) = (
            Writing { commit: state.commit + 1, srid: srid_of(state.crs), owners, progress },
            &mut self.database.client,
        );
        let (new_rows, has_changed) = write_rows::write(client, facts, &writing, self.known)?;
        let mut reader = Reader {
            client,
            dictionary: &mut Dictionary::default(),
            vocabulary,
            names,
            interrupt: &|| Ok(()),
        };
        let new =
            new_rows + write_blocks::write(&mut reader, facts, &writing, (self.known, &mut self.presence))?;
        self.report.new_facts += new;
        self.report.known_facts += total - new;
        self.has_changed |= has_changed || new > 0;
        self.extent = self.extent.into_iter().chain(facts.extent).reduce(Interval::hull);
        Ok(())
    }

    pub fn set_aside(&mut self, input: &[Aside]) -> Result<()> {
        self.begin()?;
        self.has_changed = true;
        live::set_aside(&mut self.database.client, input)
    }

    /// To be called before the facts of that tick are written.
    pub fn note_progress(&mut self, progress: &Checkpoint) -> Result<()> {
        let commit = self.begin()?.commit + 1;
        self.has_changed = true;
        live::note_progress(&mut self.database.client, progress, &recording_owner(&progress.query), commit)
    }

    /// Removes what lies before `cut`.
    pub fn expire(&mut self, cut: Time, road_user_predicates: &[i32]) -> Result<()> {
        self.begin()?;
        (self.has_changed, self.has_pruned) = (true, true);
        expire::expire(&mut self.database.client, cut, road_user_predicates)
    }

    pub fn finish(
        mut self,
        Delivery { crs, ontologies, replaced, reached, retention, own, feeds }: Delivery,
    ) -> Result<Ingested> {
        let (state, client) = (self.begin()?, &mut self.database.client);
        let (commit, stored_crs) = (state.commit + 1, state.crs);
        self.presence.write(client)?;
        live::note_feeds(client, feeds)?;
        match (stored_crs, crs) {
            (Some(stored), Some(given)) if stored != given => {
                return Err(Diagnostic::new(format!(
                    "the database now has {stored} coordinates, and these facts have {given} ones"
                )));
            }
            (None, Some(given)) => {
                client.execute(
                    "UPDATE wayside.state SET crs = $1 FROM wayside.define_views($2)",
                    &[&given.to_string(), &srid_of(crs)],
                )?;
                // Geometries were written before the last file had its say on the coordinate system.
                client.execute("UPDATE wayside.fact SET geom = ST_SetSRID(geom, $1) WHERE commit = $2 AND ST_SRID(geom) <> $1", &[&srid_of(crs), &commit])?;
                self.has_redefined = true;
            }
            _ => {}
        }
        self.has_redefined |= !replaced.is_empty()
            && client.execute("DELETE FROM wayside.ontology WHERE id = ANY($1)", &[&replaced])? > 0;
        for (document, assertions) in ontologies {
            self.report.new_ontologies += usize::from(store_ontology(client, document, assertions)?);
        }
        self.has_redefined |= self.report.new_ontologies > 0;
        let retention = retention.or(state.retention).filter(|retention| *retention != Duration::FOREVER);
        let reached = reached.or(self.extent.map(|extent| extent.end));
        if self.has_changed || self.has_redefined || retention != state.retention || reached > state.reached {
            const ADVANCE: &str = "
                UPDATE wayside.state SET commit = $1, first_us = least(first_us, $2), last_us = greatest(last_us, $3),
                    reached_us = greatest(reached_us, $4), retention_us = $5,
                    redefined = CASE WHEN $6 THEN $1 ELSE redefined END, pruned = CASE WHEN $7 THEN $1 ELSE pruned END";
            let (first, last) = self.extent.map(|extent| (extent.start.0, extent.end.0)).unzip();
            let (reached, retention) = (reached.map(|time| time.0), retention.map(|length| length.0));
            client.execute(
                ADVANCE,
                &[&commit, &first, &last, &reached, &retention, &self.has_redefined, &self.has_pruned],
            )?;
            own.into_iter().for_each(|own| own.add(commit));
            client.batch_execute("NOTIFY wayside; COMMIT")?;
            self.state = None;
            self.known.commit = Some(commit).filter(|_| !self.has_pruned);
        } else if !feeds.is_empty() {
            client.batch_execute("NOTIFY wayside; COMMIT")?;
            self.state = None;
        }
        Ok(std::mem::take(&mut self.report))
    }

    fn begin(&mut self) -> Result<State> {
        if let Some(state) = self.state {
            return Ok(state);
        }
        if self.known.commit.is_none() {
            self.database.begin("SELECT")?;
            self.database.server.set_up(&mut self.database.client)?;
        }
        // Whatever the server's default, a commit must be on disk before its messages are acknowledged.
        self.database.begin(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; SET LOCAL synchronous_commit = on",
        )?;
        self.state = Some(State::default());
        self.database.client.batch_execute("SELECT FROM wayside.state FOR UPDATE")?;
        let state = self.database.state()?;
        self.known.catch_up(&state);
        Ok(*self.state.insert(state))
    }

    fn store_predicates(&mut self, facts: &Snapshot, vocabulary: &Vocabulary, names: &Names) -> Result<()> {
        const STORE: &str = "
            INSERT INTO wayside.predicate AS p (name, is_class, is_timed, has_instants, is_recorded) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (name, is_class) DO UPDATE SET is_timed = p.is_timed OR $3, has_instants = p.has_instants OR $4
            RETURNING id, is_timed, has_instants";
        let (client, ids) = (&mut self.database.client, &mut self.known.predicate_ids);
        let mut new = facts.tables.iter().collect_vec();
        new.retain(|(predicate, table)| {
            ids.get(predicate)
                .is_none_or(|known| (table.is_timed && !known.1) || (table.has_instants && !known.2))
        });
        let (name_ids, has_new_iris) = store_names(
            client,
            &new.iter().map(|(predicate, _)| predicate.name).unique().collect_vec(),
            false,
            names,
        )?;
        self.has_redefined |= has_new_iris;
        for (predicate, table) in new {
            let (is_class, is_recorded) =
                (predicate.kind == Kind::Class, vocabulary.notes_on(predicate.name).is_recorded);
            let row = client.query_one(
                STORE,
                &[&name_ids[&predicate.name], &is_class, &table.is_timed, &table.has_instants, &is_recorded],
            )?;
            ids.insert(*predicate, (row.get(0), row.get(1), row.get(2)));
        }
        Ok(())
    }
}

impl Drop for Ingestion<'_> {
    fn drop(&mut self) {
        if self.state.is_some() {
            // If this fails the connection is gone, and the transaction with it.
            let _ = self.database.client.batch_execute("ROLLBACK");
            *self.known = WriterCache::default();
        }
    }
}

fn srid_of(crs: Option<Crs>) -> i32 {
    if crs == Some(Crs::Wgs84) { 4326 } else { 0 }
}

/// With repeats.
fn individuals(facts: &Snapshot) -> impl Iterator<Item = Name> {
    facts.tables.values().flat_map(|table| {
        let in_rows = table.rows().flat_map(|fact| [Some(fact.subject), fact.value.name()]).flatten();
        in_rows.chain(
            [Side::Subject, Side::Object].into_iter().flat_map(|side| table.seen(side).keys().copied()),
        )
    })
}
