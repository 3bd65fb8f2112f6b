//! Rows and blocks back into facts.

use std::ops::RangeInclusive;

use geo_types::Coord;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{GenericClient, Row};

use super::dictionary::Dictionary;
use crate::diagnostic::Result;
use crate::model::{Duration, Fact, Interval, Names, Predicate, Samples, Time, Validity, Value, parse_wkt};
use crate::ontology::Vocabulary;

pub struct Reader<'r, C> {
    pub client: &'r mut C,
    pub dictionary: &'r mut Dictionary,
    pub vocabulary: &'r Vocabulary,
    pub names: &'r mut Names,
    /// Gives an error once the work is to stop.
    pub interrupt: &'r dyn Fn() -> Result<()>,
}

struct Block {
    second: i64,
    subjects: Vec<i32>,
    micros: Vec<i32>,
    objects: Vec<i32>,
    /// Empty where `objects` is not.
    values: crate::model::Column,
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
        const SELECT: &str = "
            SELECT second, subjects, micros, objects, numbers, xs, ys, flags, wkts
            FROM unnest($2::bigint[], $3::bigint[]) wanted (first, last)
            JOIN wayside.block ON predicate = ANY($1) AND second BETWEEN first AND last
            WHERE second BETWEEN $4 AND $5";
        let (firsts, lasts): (Vec<i64>, Vec<i64>) =
            seconds.iter().map(|range| (*range.start(), *range.end())).unzip();
        let parameters: [&dyn ToSql; 5] =
            [&predicates, &firsts, &lasts, &firsts.iter().min(), &lasts.iter().max()];
        let mut blocks = Vec::new();
        let mut rows = self.client.query_raw(SELECT, parameters)?;
        while let Some(row) = rows.next()? {
            (self.interrupt)()?;
            blocks.push(Block::from_row(&row)?);
        }
        drop(rows);
        self.learn(blocks.iter().flat_map(|block| block.subjects.iter().chain(&block.objects)).copied())?;
        let mut samples = Samples::default();
        for block in blocks {
            let value = |index: usize| {
                block
                    .objects
                    .get(index)
                    .map_or_else(|| block.values.get(index), |&id| Value::Name(self.dictionary.name(id)))
            };
            for (index, (&subject, &micro)) in block.subjects.iter().zip(&block.micros).enumerate() {
                samples.push(
                    self.dictionary.name(subject),
                    Time(block.second * Duration::SECOND.0 + i64::from(micro)),
                    value(index),
                );
            }
        }
        Ok(samples)
    }
}

impl Block {
    fn from_row(row: &Row) -> Result<Self> {
        use crate::model::Column;
        fn array<'a, T: postgres::types::FromSql<'a>>(row: &'a Row, column: usize) -> Result<Vec<T>> {
            Ok(row.try_get::<_, Option<Vec<T>>>(column)?.unwrap_or_default())
        }
        let (numbers, xs) = (array(row, 4)?, array::<f64>(row, 5)?);
        let values = if !numbers.is_empty() {
            Column::Numbers(numbers)
        } else if !xs.is_empty() {
            Column::Points(xs.into_iter().zip(array(row, 6)?).map(Coord::from).collect())
        } else {
            let flags = array(row, 7)?.into_iter().map(|flag| Ok(Value::Bool(flag)));
            flags.chain(array(row, 8)?.into_iter().map(parse_wkt)).collect::<Result<_>>()?
        };
        Ok(Self {
            second: row.get(0),
            subjects: array(row, 1)?,
            micros: array(row, 2)?,
            objects: array(row, 3)?,
            values,
        })
    }
}
