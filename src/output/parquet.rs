//! Parquet with typed columns, which is GeoParquet if one of them holds geometries.

use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use serde_json::{Map, Value as Json, json};

use super::columns::{Field, Kind, typed};
use crate::model::{Crs, Value};
use crate::query::Answer;

/// The rows that are held before they are written.
const GROUP_ROWS: usize = 1 << 17;

pub fn write(answer: &Answer, out: &mut impl Write) -> io::Result<()> {
    let (columns, rows) = typed(answer);
    write_table(columns, rows, answer.crs, out)
}

pub fn write_table(
    columns: Vec<(String, Kind)>,
    rows: impl Iterator<Item = Vec<Field>>,
    crs: Crs,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut writer = open(&columns, crs).map_err(io::Error::other)?;
    for group in &rows.chunks(GROUP_ROWS) {
        write_group(&mut writer, &group.collect_vec()).map_err(io::Error::other)?;
        writer.flush()?;
        out.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    out.write_all(&writer.into_inner().map_err(io::Error::other)?)
}

fn open(columns: &[(String, Kind)], crs: Crs) -> Result<SerializedFileWriter<Vec<u8>>> {
    let field = |(title, kind): &(String, Kind)| {
        let (physical, logical) = match kind {
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Kind::Number => (Physical::DOUBLE, None),
            Kind::Flag => (Physical::BOOLEAN, None),
            Kind::Instant => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
            Kind::Geometry => (Physical::BYTE_ARRAY, None),
        };
        Type::primitive_type_builder(title, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
            .build()
            .map(Arc::new)
    };
    let schema =
        Type::group_type_builder("schema").with_fields(columns.iter().map(field).try_collect()?).build()?;
    // No `crs` means longitude and latitude, and null means a plane of no known place.
    let mut described = json!({"encoding": "WKB", "geometry_types": []});
    if crs == Crs::Local {
        described["crs"] = Json::Null;
    }
    let mut geometries =
        columns.iter().filter(|(_, kind)| *kind == Kind::Geometry).map(|(title, _)| title).peekable();
    let geo = geometries.peek().copied().map(|first| {
        let all: Map<_, _> = geometries.map(|title| (title.clone(), described.clone())).collect();
        vec![KeyValue::new(
            "geo".into(),
            json!({"version": "1.1.0", "primary_column": first, "columns": all}).to_string(),
        )]
    });
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_key_value_metadata(geo).build();
    SerializedFileWriter::new(Vec::new(), schema.into(), properties.into())
}

fn write_group(writer: &mut SerializedFileWriter<Vec<u8>>, rows: &[Vec<Field>]) -> Result<()> {
    let (mut group, mut index) = (writer.next_row_group()?, 0);
    while let Some(mut column) = group.next_column()? {
        let fields = || rows.iter().map(|row| &row[index]);
        let values =
            || fields().filter_map(|field| if let Field::Value(value) = field { Some(value) } else { None });
        let levels = fields().map(|field| i16::from(!matches!(field, Field::Null))).collect_vec();
        let levels = Some(&levels[..]);
        match column.untyped() {
            ColumnWriter::BoolColumnWriter(own) => {
                own.write_batch(&values().map(|flag| *flag == Value::Bool(true)).collect_vec(), levels, None)
            }
            ColumnWriter::DoubleColumnWriter(own) => {
                own.write_batch(&values().filter_map(Value::number).collect_vec(), levels, None)
            }
            ColumnWriter::Int64ColumnWriter(own) => own.write_batch(
                &values()
                    .filter_map(|value| if let Value::Instant(time) = value { Some(time.0) } else { None })
                    .collect_vec(),
                levels,
                None,
            ),
            ColumnWriter::ByteArrayColumnWriter(own) => {
                own.write_batch(&fields().filter_map(bytes_of).collect_vec(), levels, None)
            }
            _ => unreachable!("`open` gives no column another type"),
        }?;
        column.close()?;
        index += 1;
    }
    group.close().map(drop)
}

fn bytes_of(field: &Field) -> Option<ByteArray> {
    match field {
        Field::Null => None,
        Field::Text(text) => Some(text.as_str().into()),
        Field::Value(value) => super::columns::wkb(value).map(Into::into),
    }
}
