//! Rows that stand on their own, with names as users write them.

use std::cmp::Ordering;

use itertools::Itertools;

use super::knowledge::Knowledge;
use crate::diagnostic::{Diagnostic, Result};
use crate::eval::Rows;
use crate::model::{HashMap, Name, Time, Value};
use crate::ontology::Usage;
use crate::plan::Plan;

/// The rows of a query, sorted from the first column on.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(crate) query: String,
    pub(crate) at: Time,
    /// Whether it covers many instants, of which `at` is the last.
    pub(crate) is_series: bool,
    columns: Vec<String>,
    /// A name here is an index into `labels`, which are in alphabetical order.
    rows: Rows,
    labels: Vec<Box<str>>,
    order: Vec<u32>,
}

/// One value of an [`Answer`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell {
    /// A text, or an individual by its local name where that is unambiguous, else by its IRI.
    Name(String),
    /// In metres, seconds, km/h or degrees.
    Number(f64),
    /// `true` or `false`.
    Bool(bool),
    /// Seconds since the Unix epoch.
    Instant(f64),
    /// From one instant to another.
    Interval(f64, f64),
    /// Well-known text.
    Geometry(String),
}

#[derive(Default)]
pub struct Arrangement {
    /// Columns, each descending after a `-`.
    pub sort: Vec<String>,
    pub limit: Option<usize>,
}

impl Arrangement {
    /// Without the sort keys that are not among `columns`.
    pub fn for_columns(mut self, columns: &[String]) -> Self {
        self.sort.retain(|key| column_named(columns, key.trim_start_matches('-')).is_ok());
        self
    }
}

impl Knowledge {
    pub fn answer(&self, plan: &Plan, at: Time, columns: Vec<String>, found: &Rows) -> Answer {
        let mut ranks: HashMap<Name, u32> =
            found.iter().flatten().filter_map(Value::name).map(|name| (name, 0)).collect();
        let names = ranks.keys().copied().sorted_unstable_by(|a, b| self.names.compare(*a, *b)).collect_vec();
        ranks.extend(names.iter().copied().zip(0..));
        let mut rows = Rows::new(found.width());
        for row in found.iter() {
            rows.push(row.iter().map(|value| {
                value.name().map_or_else(|| value.clone(), |name| Value::Name(Name(ranks[&name])))
            }));
        }
        let mut order = (0..rows.len() as u32).collect_vec();
        order.sort_unstable_by(|&a, &b| {
            let orders = rows.row(a as usize).iter().zip(rows.row(b as usize)).map(|(a, b)| compare(a, b));
            orders.into_iter().find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        let labels = names
            .into_iter()
            .map(|name| self.ontology.vocabulary.label(name, Usage::Individual, &self.names).into())
            .collect();
        Answer {
            query: plan.relation(plan.goal).name.clone(),
            at,
            is_series: columns.len() > plan.columns.len(),
            columns,
            rows,
            labels,
            order,
        }
    }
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

    /// Each row, with one cell for each column.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Vec<Cell>> {
        self.values().map(|row| row.iter().map(|value| self.cell(value)).collect())
    }

    pub(crate) fn values(&self) -> impl ExactSizeIterator<Item = &[Value]> {
        self.order.iter().map(|&index| self.rows.row(index as usize))
    }

    pub(crate) fn label(&self, name: Name) -> &str {
        &self.labels[name.index()]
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

    /// The rows of `found`, which this answer was made from, that it still has.
    pub(super) fn kept_of(&self, found: &Rows) -> Rows {
        let mut kept = Rows::new(found.width());
        self.order.iter().for_each(|&index| kept.push(found.row(index as usize).iter().cloned()));
        kept
    }

    pub(crate) fn arrange(&mut self, Arrangement { sort, limit }: &Arrangement) -> Result<()> {
        for key in sort.iter().rev() {
            let column = column_named(&self.columns, key.trim_start_matches('-'))
                .map_err(|cause| cause.within("--sort"))?;
            let value = |index: &u32| &self.rows.row(*index as usize)[column];
            self.order.sort_by(|a, b| {
                if key.starts_with('-') { compare(value(b), value(a)) } else { compare(value(a), value(b)) }
            });
        }
        self.order.truncate(limit.unwrap_or(usize::MAX));
        Ok(())
    }
}

pub(super) fn column_named(columns: &[String], name: &str) -> Result<usize> {
    let plain = |text: &str| text.trim_start_matches('?').replace(' ', "");
    let found = columns.iter().position(|column| plain(column) == plain(name));
    found.ok_or_else(|| {
        Diagnostic::new(format!("the answer has no column `{name}`"))
            .hint(format!("its columns are {}", columns.join(", ")))
    })
}
