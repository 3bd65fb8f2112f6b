//! An answer as an Arrow record batch. Geometries are GeoArrow's WKB.

use std::sync::Arc;

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, Float64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field as Column, Schema};
use itertools::Itertools;

use super::columns::{Field, Kind, typed};
use crate::model::{Crs, Value, zone_name};
use crate::query::Answer;

enum Builder {
    Text(StringBuilder),
    Number(Float64Builder),
    Flag(BooleanBuilder),
    Instant(TimestampMicrosecondBuilder),
    Geometry(BinaryBuilder),
}

impl Answer {
    /// The rows in typed columns: text, numbers, truth values, timestamps in the engine's zone, and geometries as
    /// GeoArrow's WKB. An interval takes two columns, `NAME_start` and `NAME_end`, and the name `None` is null.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let batch = engine.ask(&Question::named("red-light-violation").events())?.to_arrow();
    /// assert_eq!(batch.num_rows(), 1);
    /// assert!(batch["start"].data_type().is_temporal());
    /// # Ok::<(), wayside::Diagnostic>(())
    /// ```
    pub fn to_arrow(&self) -> RecordBatch {
        let (columns, rows) = typed(self);
        let mut builders = columns.iter().map(|(_, kind)| Builder::new(*kind, self)).collect_vec();
        for row in rows {
            builders.iter_mut().zip(&row).for_each(|(builder, field)| builder.push(field));
        }
        let arrays = builders.into_iter().map(Builder::finish).collect_vec();
        let column = |((title, kind), array): ((String, Kind), &ArrayRef)| {
            let system = if self.crs == Crs::Local { "{}" } else { r#"{"crs": "OGC:CRS84"}"# };
            let described = [("ARROW:extension:name", "geoarrow.wkb"), ("ARROW:extension:metadata", system)];
            let described = described
                .into_iter()
                .filter(|_| kind == Kind::Geometry)
                .map(|(key, value)| (key.to_owned(), value.to_owned()));
            Column::new(title, array.data_type().clone(), true)
                .with_metadata(described.collect::<std::collections::HashMap<_, _>>())
        };
        let schema = Schema::new(columns.into_iter().zip(&arrays).map(column).collect_vec());
        RecordBatch::try_new(schema.into(), arrays)
            .expect("each row has a field for each column, and there is one at least")
    }
}

impl Builder {
    fn new(kind: Kind, answer: &Answer) -> Self {
        match kind {
            Kind::Text => Self::Text(StringBuilder::new()),
            Kind::Number => Self::Number(Float64Builder::new()),
            Kind::Flag => Self::Flag(BooleanBuilder::new()),
            Kind::Instant => {
                Self::Instant(TimestampMicrosecondBuilder::new().with_timezone(zone_name(&answer.zone)))
            }
            Kind::Geometry => Self::Geometry(BinaryBuilder::new()),
        }
    }

    fn push(&mut self, field: &Field) {
        let value = if let Field::Value(value) = field { Some(value) } else { None };
        match self {
            Self::Text(texts) => {
                texts.append_option(if let Field::Text(text) = field { Some(text) } else { None })
            }
            Self::Number(numbers) => numbers.append_option(value.and_then(Value::number)),
            Self::Flag(flags) => flags.append_option(value.map(|flag| *flag == Value::Bool(true))),
            Self::Instant(times) => times.append_option(value.and_then(Value::instant).map(|time| time.0)),
            Self::Geometry(shapes) => shapes.append_option(value.and_then(super::columns::wkb)),
        }
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Text(mut own) => Arc::new(own.finish()),
            Self::Number(mut own) => Arc::new(own.finish()),
            Self::Flag(mut own) => Arc::new(own.finish()),
            Self::Instant(mut own) => Arc::new(own.finish()),
            Self::Geometry(mut own) => Arc::new(own.finish()),
        }
    }
}
