//! A query's answer: rows that are independent of the knowledge base, with names as users write them.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Result};
use crate::eval::Rows;
use crate::kb::Knowledge;
use crate::model::{Crs, Name, Texts, Time, Value, prefetch};
use crate::ontology::Usage;
use crate::plan::{Plan, Solutions};

/// How many rows ahead to prefetch, since rows in sorted order are scattered in memory.
const PREFETCHED: usize = 8;

/// The rows of a query, sorted from the first column on.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(crate) query: String,
    pub(crate) at: Time,
    /// Whether the answer covers many instants, of which `at` is the last.
    pub(crate) is_series: bool,
    pub(crate) crs: Crs,
    pub(crate) zone: jiff::tz::TimeZone,
    /// Where the query is SPARQL.
    pub(crate) solutions: Option<Arc<Solutions>>,
    columns: Vec<String>,
    body: Arc<Body>,
    /// The indices of the body's rows that this answer has, in its order.
    order: Vec<u32>,
}

#[derive(Debug)]
struct Body {
    /// A name here is an index into the labels, which are in alphabetical order.
    rows: Rows,
    /// All labels concatenated. `label_limits` has the offsets at which each starts and ends.
    labels: String,
    label_limits: Vec<usize>,
    /// For each label, its name in the knowledge base when the answer was made.
    names: Vec<Name>,
    /// For SPARQL, the whole IRI of each label that has one.
    iris: Vec<Option<Box<str>>>,
    json: OnceLock<Texts>,
}

/// One value of an [`Answer`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell {
    /// A text, or an individual by its local name where that is unambiguous, else by its IRI.
    Name(String),
    /// A number. Quantities are in metres, seconds, km/h or degrees.
    Number(f64),
    /// `true` or `false`.
    Bool(bool),
    /// Seconds since the Unix epoch.
    Instant(f64),
    /// A start and an end, in seconds since the Unix epoch.
    Interval(f64, f64),
    /// A geometry as well-known text (WKT).
    Geometry(String),
}

#[derive(Default)]
pub struct Arrangement {
    /// The columns to sort by. A leading `-` sorts a column in descending order.
    pub sort: Vec<String>,
    pub limit: Option<usize>,
}

impl Arrangement {
    pub fn check(&self, columns: &[String]) -> Result<()> {
        let mut keys = self.sort.iter().map(|key| column_named(columns, key.trim_start_matches('-')));
        keys.try_for_each(|column| column.map(drop).map_err(|cause| cause.within("--sort")))
    }

    /// Drops the sort keys that are not among `columns`.
    pub fn for_columns(mut self, columns: &[String]) -> Self {
        self.sort.retain(|key| column_named(columns, key.trim_start_matches('-')).is_ok());
        self
    }
}

impl Answer {
    pub(crate) fn new(
        knowledge: &Knowledge,
        plan: &Plan,
        at: Time,
        columns: Vec<String>,
        mut rows: Rows,
    ) -> Answer {
        let (mut ranks, mut names) = (vec![0; knowledge.names.len()], Vec::new());
        for name in rows.values().iter().filter_map(Value::name) {
            if std::mem::replace(&mut ranks[name.index()], 1) == 0 {
                names.push(name);
            }
        }
        knowledge.names.sort(&mut names);
        let (mut labels, mut label_limits) = (String::with_capacity(8 * names.len()), vec![0]);
        for (rank, &name) in (0..).zip(&names) {
            ranks[name.index()] = rank;
            labels += knowledge.ontology.vocabulary.label(name, Usage::Individual, &knowledge.names);
            label_limits.push(labels.len());
        }
        rows.values_mut().iter_mut().for_each(|value| value.rename(|name| Name(ranks[name.index()])));
        let is_sorted = plan
            .solutions
            .as_ref()
            .is_some_and(|own| !own.order.is_empty() && own.variables.len() == columns.len());
        let order = if is_sorted {
            (0..rows.len() as u32).collect()
        } else {
            sorted_order(&rows, label_limits.len())
        };
        let iri = |name: &Name| knowledge.names.is_iri(*name).then(|| knowledge.names.text(*name).into());
        let iris = plan.solutions.iter().flat_map(|_| names.iter().map(iri)).collect();
        Self {
            query: plan.relation(plan.goal).name.clone(),
            at,
            is_series: columns.len() > plan.columns.len(),
            crs: knowledge.crs.unwrap_or_default(),
            zone: plan.zone.clone(),
            solutions: plan.solutions.clone(),
            columns,
            body: Arc::new(Body { rows, labels, label_limits, names, iris, json: OnceLock::new() }),
            order,
        }
    }
}

/// The rows' indices in sorted order. The leading columns of names are packed into one number with the row's index, and
/// that number alone sorts most rows.
fn sorted_order(rows: &Rows, label_count: usize) -> Vec<u32> {
    let [name_bits, index_bits] = [label_count, rows.len()].map(|count| count.max(1).ilog2() + 1);
    let has_names = |column: &usize| rows.iter().all(|row| row[*column].name().is_some());
    let packed =
        (0..rows.width()).take(((u64::BITS - index_bits) / name_bits) as usize).take_while(has_names).count();
    let key = |(index, row): (u64, &[Value])| {
        let names = row[..packed].iter().filter_map(Value::name);
        names.fold(0, |key, name| key << name_bits | u64::from(name.0)) << index_bits | index
    };
    let mut keys = (0..).zip(rows.iter()).map(key).collect_vec();
    keys.sort_unstable();
    let index = |key: &u64| (key & ((1 << index_bits) - 1)) as u32;
    for ties in keys.chunk_by_mut(|a, b| a >> index_bits == b >> index_bits).filter(|ties| ties.len() > 1) {
        let rest = |key: &u64| &rows.row(index(key) as usize)[packed..];
        ties.sort_unstable_by(|a, b| {
            let mut orders = rest(a).iter().zip(rest(b)).map(|(a, b)| compare(a, b));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
    }
    keys.iter().map(index).collect()
}

#[inline]
fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Name(a), Value::Name(b)) => a.cmp(b),
        _ => a.sort_order(b, |a, b| a.cmp(&b)),
    }
}

impl Answer {
    /// The head's arguments, as they are written.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The instant that was answered, in seconds since the Unix epoch.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// assert_eq!(engine.ask(&Question::new("q(x) : Bus(x)"))?.at(), 120.0);
    /// # Ok::<(), wayside::Diagnostic>(())
    /// ```
    pub fn at(&self) -> f64 {
        self.at.seconds()
    }

    /// Each row, with one cell for each column.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Vec<Cell>> {
        self.values().map(|row| row.iter().map(|value| self.cell(value)).collect())
    }

    pub(crate) fn values(&self) -> impl ExactSizeIterator<Item = &[Value]> {
        let rows = &self.body.rows;
        self.order.iter().enumerate().map(move |(place, &index)| {
            let later = self.order.get(place + PREFETCHED).map_or(0, |&later| later as usize);
            prefetch(rows.values(), later * rows.width());
            rows.row(index as usize)
        })
    }

    #[inline]
    pub(crate) fn label(&self, name: Name) -> &str {
        let Body { labels, label_limits, .. } = &*self.body;
        &labels[label_limits[name.index()]..label_limits[name.index() + 1]]
    }

    /// `None` for a plain word, and in an answer to anything but SPARQL.
    pub(crate) fn iri(&self, name: Name) -> Option<&str> {
        self.body.iris.get(name.index())?.as_deref()
    }

    /// The labels of all names in the answer, concatenated.
    pub(crate) fn all_labels(&self) -> &str {
        &self.body.labels
    }

    /// Each row as `write` formats it. Answers made by [`Self::only`] share the formatted texts.
    pub(crate) fn json_texts(&self, write: impl Fn(&[Value], &mut Vec<u8>)) -> impl Iterator<Item = &[u8]> {
        let texts = self.body.json.get_or_init(|| {
            let mut texts = Texts::default();
            self.body.rows.iter().for_each(|row| texts.push_with(|out| write(row, out)));
            texts
        });
        self.order.iter().map(|&index| texts.get(index as usize))
    }

    /// A copy of the answer for the instant `at`, with only the rows at these indices of the rows it was made from.
    pub(crate) fn only(&self, indices: &[u32], at: Time) -> Self {
        let mut is_kept = vec![false; self.body.rows.len()];
        indices.iter().for_each(|&index| is_kept[index as usize] = true);
        let mut kept = Self { at, ..self.clone() };
        kept.order.retain(|&index| is_kept[index as usize]);
        kept
    }

    pub(crate) fn cell(&self, value: &Value) -> Cell {
        match value {
            Value::Name(name) => Cell::Name(self.label(*name).into()),
            Value::Number(number) => Cell::Number(*number),
            Value::Bool(flag) => Cell::Bool(*flag),
            Value::Instant(time) => Cell::Instant(time.seconds()),
            Value::Interval(interval) => Cell::Interval(interval.start.seconds(), interval.end.seconds()),
            Value::Point(_) | Value::Shape(_) => Cell::Geometry(value.wkt().unwrap_or_default()),
        }
    }

    /// Maps a name in this answer to the name that it had in the knowledge base.
    pub(crate) fn original(&self, name: Name) -> Name {
        self.body.names[name.index()]
    }

    /// Picks the rows that this answer still has, in its order, from `found`, the rows it was made from.
    pub(crate) fn kept_of(&self, found: &Rows) -> Rows {
        found.pick(&self.order)
    }

    pub(crate) fn arrange(&mut self, Arrangement { sort, limit }: &Arrangement) -> Result<()> {
        for key in sort.iter().rev() {
            let column = column_named(&self.columns, key.trim_start_matches('-'))
                .map_err(|cause| cause.within("--sort"))?;
            let value = |index: &u32| &self.body.rows.row(*index as usize)[column];
            self.order.sort_by(|a, b| {
                if key.starts_with('-') { compare(value(b), value(a)) } else { compare(value(a), value(b)) }
            });
        }
        self.order.truncate(limit.unwrap_or(usize::MAX));
        Ok(())
    }
}

pub fn column_named(columns: &[String], name: &str) -> Result<usize> {
    let plain = |text: &str| text.trim_start_matches('?').replace(' ', "");
    let found = columns.iter().position(|column| plain(column) == plain(name));
    found.ok_or_else(|| {
        Diagnostic::new(format!("the answer has no column `{name}`"))
            .hint(format!("its columns are {}", columns.join(", ")))
    })
}
