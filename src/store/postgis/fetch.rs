//! Fetches what a plan needs and has not been fetched, at one commit.

use std::ops::RangeInclusive;

use itertools::Itertools;
use postgres::Client;

use super::catalog::StoredPredicate;
use super::dictionary::Dictionary;
use super::read::{Reader, second_of};
use super::{Catalog, Database, State};
use crate::diagnostic::Result;
use crate::model::{Duration, HashMap, Interval, Names, Predicate, Side, Time};
use crate::ontology::Vocabulary;
use crate::snapshot::{Need, Part, Snapshot};
use crate::store::MemoryStore;

/// Which parts of a database a memory store holds.
#[derive(Default)]
pub struct Cache {
    /// That of the commit which it is at.
    pub state: State,
    /// Counts the changes after which what has been asked for must be asked for again.
    pub edition: usize,
    /// What the store held from files.
    pub(super) overlay: Snapshot,
    pub(super) dictionary: Dictionary,
    pub(super) predicates: HashMap<i32, Predicate>,
    pub(super) tables: HashMap<Predicate, Held>,
}

#[derive(Default)]
pub(super) struct Held {
    /// A word and an IRI that were stored apart may mean the same now.
    pub ids: Vec<i32>,
    is_timed: bool,
    has_instants: bool,
    pub statics: bool,
    pub presence: bool,
    pub intervals: Option<Interval>,
    pub forecasts: Option<Interval>,
    /// Sorted, and apart from each other.
    pub seconds: Vec<RangeInclusive<i64>>,
}

struct Fetcher<'f> {
    reader: Reader<'f, Client>,
    predicates: &'f HashMap<i32, Predicate>,
    tables: &'f mut HashMap<Predicate, Held>,
    store: &'f mut MemoryStore,
}

impl Cache {
    /// Makes the database's predicates and extent known to `store`.
    pub fn new(
        catalog: &Catalog,
        vocabulary: &mut Vocabulary,
        names: &mut Names,
        store: &mut MemoryStore,
    ) -> Self {
        let mut cache = Self { state: catalog.state, overlay: store.snapshot().clone(), ..Self::default() };
        store.widen_extent(catalog.state.extent);
        cache.declare(&catalog.predicates, vocabulary, names, store);
        cache
    }

    pub(super) fn declare(
        &mut self,
        all: &[StoredPredicate],
        vocabulary: &mut Vocabulary,
        names: &mut Names,
        store: &mut MemoryStore,
    ) {
        for stored in all {
            let predicate = stored.meaning(vocabulary, names);
            vocabulary.notes(predicate.name).is_recorded |= stored.is_recorded;
            let held = self.tables.entry(predicate).or_default();
            if self.predicates.insert(stored.id, predicate).is_none() {
                // What was fetched under the other ids lacks this one's facts.
                *held = Held {
                    ids: [&held.ids[..], &[stored.id]].concat(),
                    is_timed: held.is_timed,
                    has_instants: held.has_instants,
                    ..Held::default()
                };
            } else if held.is_timed >= stored.is_timed && held.has_instants >= stored.has_instants {
                continue;
            }
            held.is_timed |= stored.is_timed;
            held.has_instants |= stored.has_instants;
            store.declare(predicate, stored.is_timed, stored.has_instants);
            self.edition += 1;
        }
    }

    /// The ids of the stored predicates that `is_wanted`.
    pub fn ids(&self, is_wanted: impl Fn(Predicate) -> bool) -> Vec<i32> {
        self.predicates.iter().filter(|(_, predicate)| is_wanted(**predicate)).map(|(id, _)| *id).collect()
    }

    /// To be called while `database` is reading at this cache's commit.
    pub fn fill(
        &mut self,
        store: &mut MemoryStore,
        database: &mut Database,
        needs: &[Need],
        (vocabulary, names): (&Vocabulary, &mut Names),
        interrupt: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let needs = needs.iter().filter(|need| self.tables.contains_key(&need.predicate)).collect_vec();
        let reader = Reader {
            client: &mut database.client,
            dictionary: &mut self.dictionary,
            vocabulary,
            names,
            interrupt,
        };
        let mut fetcher = Fetcher { reader, predicates: &self.predicates, tables: &mut self.tables, store };
        fetcher.statics(needs.iter().map(|need| need.predicate).unique().collect())?;
        // Looking back for what is in force comes last, when the windows themselves are there.
        for &&Need { predicate, part } in
            needs.iter().sorted_by_key(|need| matches!(need.part, Part::LastIn(..)))
        {
            match part {
                Part::Presence => fetcher.presence(predicate)?,
                Part::Instants(span) => fetcher.instants(predicate, &[span])?,
                Part::Intervals(span) => fetcher.intervals(predicate, span)?,
                Part::Forecasts(nows) => fetcher.forecasts(predicate, nows)?,
                Part::LastIn(side, span) => fetcher.last_items(predicate, side, span)?,
            }
        }
        Ok(())
    }
}

impl Fetcher<'_> {
    fn held(&mut self, predicate: Predicate) -> &mut Held {
        self.tables.entry(predicate).or_default()
    }

    /// `filter` sees the ids of the predicates as `$1`, and the ends of `span` as `$2` and `$3`.
    fn rows(&mut self, ids: &[i32], filter: &str, span: Interval) -> Result<()> {
        let filter = format!("predicate = ANY($1) AND $2::bigint <= $3::bigint AND {filter}");
        let facts =
            self.reader.facts(&filter, &[&ids, &span.start.0, &span.end.0], |id| self.predicates[&id])?;
        self.store.add_facts(facts, self.reader.names);
        Ok(())
    }

    fn statics(&mut self, mut predicates: Vec<Predicate>) -> Result<()> {
        predicates.retain(|predicate| !self.tables[predicate].statics);
        if !predicates.is_empty() {
            let ids =
                predicates.iter().flat_map(|predicate| self.tables[predicate].ids.clone()).collect_vec();
            self.rows(&ids, "validity IN ('always', 'since')", Interval::ALL)?;
            predicates.into_iter().for_each(|predicate| self.held(predicate).statics = true);
        }
        Ok(())
    }

    fn intervals(&mut self, predicate: Predicate, span: Interval) -> Result<()> {
        let held = self.held(predicate);
        if held.is_timed && !covers(held.intervals, span) {
            let ids = held.ids.clone();
            self.rows(&ids, "validity = 'during' AND end_us >= $2 AND start_us <= $3", span)?;
            let held = &mut self.held(predicate).intervals;
            *held = held
                .filter(|known| known.overlap(span).is_some())
                .map(|known| known.hull(span))
                .or(Some(span));
        }
        Ok(())
    }

    fn forecasts(&mut self, predicate: Predicate, nows: Interval) -> Result<()> {
        const NEWEST: &str =
            "validity = 'forecast' AND (issued_us BETWEEN $2 AND $3 OR (subject, issued_us) IN (
            SELECT subject, max(issued_us) FROM wayside.fact
            WHERE predicate = ANY($1) AND validity = 'forecast' AND issued_us < $2 GROUP BY subject))";
        let held = self.held(predicate);
        if held.is_timed && !covers(held.forecasts, nows) {
            let ids = held.ids.clone();
            self.rows(&ids, NEWEST, nows)?;
            self.held(predicate).forecasts = Some(nows);
        }
        // A forecast counts only beyond the subject's last item, in whichever table that is.
        if self.store.snapshot().tables.values().any(|table| !table.forecasts.is_empty()) {
            self.presence(predicate)
        } else {
            Ok(())
        }
    }

    fn presence(&mut self, predicate: Predicate) -> Result<()> {
        let held = &self.tables[&predicate];
        if held.presence || !held.has_instants {
            return Ok(());
        }
        let rows = self.reader.client.query(
            "SELECT name, is_object, first_us, last_us FROM wayside.presence WHERE predicate = ANY($1)",
            &[&held.ids],
        )?;
        self.reader.learn(rows.iter().map(|row| row.get(0)))?;
        for row in rows {
            let (side, seen) = (
                if row.get(1) { Side::Object } else { Side::Subject },
                Interval::new(Time(row.get(2)), Time(row.get(3))),
            );
            let name = self.reader.dictionary.name(row.get(0));
            if self
                .store
                .share
                .as_ref()
                .is_none_or(|share| share.holds_presence(predicate, name, self.reader.names))
            {
                self.store.add_presence(predicate, side, name, seen);
            }
        }
        self.held(predicate).presence = true;
        Ok(())
    }

    fn instants(&mut self, predicate: Predicate, spans: &[Interval]) -> Result<()> {
        let held = &self.tables[&predicate];
        let wanted = merge(spans.iter().map(|span| second_of(span.start)..=second_of(span.end)));
        let missing = wanted.iter().flat_map(|range| subtract(range, &held.seconds)).collect_vec();
        if missing.is_empty() || !held.has_instants {
            return Ok(());
        }
        let samples = self.reader.samples(&held.ids, &missing)?;
        let samples = self.store.share_of(predicate, samples, self.reader.names);
        self.store.add_samples(predicate, &samples, self.reader.names);
        self.held(predicate).seconds = merge(self.tables[&predicate].seconds.iter().cloned().chain(missing));
        Ok(())
    }

    /// Each name's last item in `span`. Presence gives it for the names that have left; for the
    /// others it looks back in growing steps.
    fn last_items(&mut self, predicate: Predicate, side: Side, span: Interval) -> Result<()> {
        self.presence(predicate)?;
        let mut step = Duration::SECOND;
        loop {
            let Some(table) = self.store.snapshot().table(predicate) else { return Ok(()) };
            let present = table
                .seen(side)
                .iter()
                .filter_map(|(&name, seen)| Some((name, seen.overlap(span)?, seen.end <= span.end)));
            let recent =
                |within: Interval, step| Interval::new(within.start.max(within.end - step), within.end);
            let is_first_step = step == Duration::SECOND;
            let open = present.filter_map(|(name, within, has_left)| {
                let searched = recent(within, Duration(step.0 / 4));
                match has_left {
                    true => is_first_step.then_some(Interval::instant(within.end)),
                    false => (is_first_step
                        || searched != within && table.last_in(side, name, searched).is_none())
                    .then_some(recent(within, step)),
                }
            });
            let spans = open.collect_vec();
            if spans.is_empty() {
                return Ok(());
            }
            self.instants(predicate, &spans)?;
            step = Duration(step.0.saturating_mul(4));
        }
    }
}

fn covers(held: Option<Interval>, wanted: Interval) -> bool {
    held.is_some_and(|held| held.hull(wanted) == held)
}

fn merge(ranges: impl Iterator<Item = RangeInclusive<i64>>) -> Vec<RangeInclusive<i64>> {
    let join = |a: RangeInclusive<i64>, b: RangeInclusive<i64>| {
        if *b.start() <= a.end() + 1 { Ok(*a.start()..=*a.end().max(b.end())) } else { Err((a, b)) }
    };
    ranges.filter(|range| !range.is_empty()).sorted_by_key(|range| *range.start()).coalesce(join).collect()
}

fn subtract(wanted: &RangeInclusive<i64>, held: &[RangeInclusive<i64>]) -> Vec<RangeInclusive<i64>> {
    let starts = [*wanted.start()].into_iter().chain(held.iter().map(|range| range.end() + 1));
    let ends = held.iter().map(|range| range.start() - 1).chain([*wanted.end()]);
    starts
        .zip(ends)
        .map(|(start, end)| start.max(*wanted.start())..=end.min(*wanted.end()))
        .filter(|gap| !gap.is_empty())
        .collect()
}
