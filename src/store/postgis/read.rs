//! Rows and blocks back into facts.

use std::ops::RangeInclusive;

use geo_types::Coord;
use itertools::Itertools;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{GenericClient, Row};

use super::arrays::Array;
use super::dictionary::Dictionary;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{
    Column, Duration, Fact, Interval, Name, Names, Predicate, Samples, Time, Validity, Value, parse_wkt,
};
use crate::ontology::Vocabulary;

pub struct Reader<'r, C> {
    pub client: &'r mut C,
    pub dictionary: &'r mut Dictionary,
    pub vocabulary: &'r Vocabulary,
    pub names: &'r mut Names,
    /// Gives an error once the work is to stop.
    pub interrupt: &'r dyn Fn() -> Result<()>,
}

const BLOCKS: &str =
    "SELECT second, subjects, micros, objects, numbers, xs, ys, flags, wkts FROM wayside.block";

/// Items whose names are still ids.
#[derive(Default)]
struct Blocks {
    /// Each with how many items in a row it has.
    subjects: Vec<(i32, usize)>,
    times: Vec<Time>,
    /// A name here is an id.
    values: Column,
    objects: Vec<i32>,
}

/// The second that an instant lies in.
pub fn second_of(time: Time) -> i64 {
    time.0.div_euclid(Duration::SECOND.0)
}

impl<C: GenericClient> Reader<'_, C> {
    pub fn learn(&mut self, ids: impl Iterator<Item = i32>) -> Result<()> {
        self.dictionary.learn(self.client, ids, self.vocabulary, self.names)
    }

    /// The rows of `wayside.fact` that meet `filter`, with each one's predicate from `predicate_of`.
    pub fn facts(
        &mut self,
        filter: &str,
        parameters: &[&(dyn ToSql + Sync)],
        predicate_of: impl Fn(i32) -> Predicate,
    ) -> Result<Vec<Fact>> {
        const COLUMNS: &str = "predicate, subject, object, number, flag, instant_us, wkt, validity, start_us, end_us, issued_us";
        let rows =
            self.client.query(&format!("SELECT {COLUMNS} FROM wayside.fact WHERE {filter}"), parameters)?;
        self.learn(rows.iter().flat_map(|row| [row.get::<_, Option<i32>>(1), row.get(2)]).flatten())?;
        let fact = |row: &Row| {
            let time = |column: usize| Time(row.get::<_, Option<i64>>(column).unwrap_or_default());
            let value = match (row.get(2), row.get(3), row.get(4), row.get(6)) {
                (Some(object), ..) => Value::Name(self.dictionary.name(object)),
                (_, Some(number), ..) => Value::Number(number),
                (_, _, Some(flag), _) => Value::Bool(flag),
                (.., Some(wkt)) => parse_wkt(wkt)?,
                _ => Value::Instant(time(5)),
            };
            let validity = match row.get(7) {
                "since" => Validity::Since(time(8)),
                "during" => Validity::During(Interval::new(time(8), time(9))),
                "forecast" => Validity::Forecast { issued: time(10), at: time(8) },
                _ => Validity::Always,
            };
            Ok(Fact {
                predicate: predicate_of(row.get(0)),
                subject: self.dictionary.name(row.get(1)),
                value,
                validity,
            })
        };
        rows.iter().map(fact).collect()
    }

    /// The items of these predicates in these stretches of seconds, which do not overlap.
    pub fn samples(&mut self, predicates: &[i32], seconds: &[RangeInclusive<i64>]) -> Result<Samples> {
        // The outer bounds let the planner skip partitions.
        let select = format!(
            "{BLOCKS} JOIN unnest($2::bigint[], $3::bigint[]) wanted (first, last) ON second BETWEEN first AND last
             WHERE predicate = ANY($1) AND second BETWEEN $4 AND $5"
        );
        let (firsts, lasts): (Vec<i64>, Vec<i64>) =
            seconds.iter().map(|range| (*range.start(), *range.end())).unzip();
        self.blocks(&select, &[&predicates, &firsts, &lasts, &firsts.iter().min(), &lasts.iter().max()])
    }

    /// The items of these predicates from the commits after `commit`, but for the `skipped` ones.
    pub fn samples_after(&mut self, predicates: &[i32], commit: i64, skipped: &[i64]) -> Result<Samples> {
        let select = format!("{BLOCKS} WHERE commit > $2 AND predicate = ANY($1) AND commit <> ALL($3)");
        self.blocks(&select, &[&predicates, &commit, &skipped])
    }

    /// Each is decoded while the server sends the next.
    fn blocks(&mut self, select: &str, parameters: &[&dyn ToSql]) -> Result<Samples> {
        let (mut blocks, mut rows) =
            (Blocks::default(), self.client.query_raw(select, parameters.iter().copied())?);
        while let Some(row) = rows.next()? {
            (self.interrupt)()?;
            blocks.add(&row)?;
        }
        drop(rows);
        let Blocks { subjects, times, values, objects } = blocks;
        self.learn(subjects.iter().map(|(id, _)| *id).chain(objects))?;
        let mut samples = Samples { subjects: Vec::new(), times, values };
        samples.rename(|id| self.dictionary.name(id.0 as i32));
        samples.subjects.reserve(samples.times.len());
        for (id, count) in subjects {
            samples.subjects.extend(std::iter::repeat_n(self.dictionary.name(id), count));
        }
        Ok(samples)
    }
}

impl Blocks {
    fn add(&mut self, row: &Row) -> Result<()> {
        let ids = |column: usize| row.try_get::<_, Array<i32>>(column).map(|array| array.0);
        let numbers = |column: usize| row.try_get::<_, Array<f64>>(column).map(|array| array.0);
        let (objects, plain, xs) = (ids(3)?, numbers(4)?, numbers(5)?);
        let values = if !objects.is_empty() {
            Column::Names(objects.iter().map(|&id| Name(id as u32)).collect())
        } else if !plain.is_empty() {
            Column::Numbers(plain)
        } else if !xs.is_empty() {
            Column::Points(xs.into_iter().zip(numbers(6)?).map(Coord::from).collect())
        } else {
            let flags = row
                .try_get::<_, Option<Vec<bool>>>(7)?
                .into_iter()
                .flatten()
                .map(|flag| Ok(Value::Bool(flag)));
            flags
                .chain(row.try_get::<_, Option<Vec<&str>>>(8)?.into_iter().flatten().map(parse_wkt))
                .collect::<Result<_>>()?
        };
        let (start, subjects, micros) = (row.get::<_, i64>(0) * Duration::SECOND.0, ids(1)?, ids(2)?);
        if subjects.len() != values.len() || micros.len() != values.len() {
            return Err(Diagnostic::new("the database is damaged: the arrays of a block differ in length"));
        }
        self.subjects.extend(subjects.chunk_by(|a, b| a == b).map(|own| (own[0], own.len())));
        self.times.extend(micros.into_iter().map(|micro| Time(start + i64::from(micro))));
        self.objects.extend(objects.into_iter().dedup());
        self.values.extend_from(&values, 0..values.len());
        Ok(())
    }
}
