//! Data frames in Arrow's columns, as blocks of rows. Nested columns are left out.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch, RecordBatchReader, new_empty_array};
use arrow_schema::{DataType, Field, SchemaRef, TimeUnit};
use serde_json::Value as Json;

use super::cell::{Cell, Cells, micros, widened};
use super::header::{Header, SAMPLE_ROWS};
use super::parquet::epsg_code;
use super::parts::Visit;
use crate::diagnostic::{Diagnostic, Result};

/// What pandas calls an index that has no name.
const UNNAMED_INDEX: &str = "__index_level_";

pub struct Frame {
    /// They have only the columns that are read.
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    /// The titles of the others.
    pub nested: Vec<String>,
}

/// Rows of a frame, with the number of those before them.
pub struct Slice(RecordBatch, u64);

type Column<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

impl Frame {
    /// It shares the reader's buffers.
    pub fn collect(reader: impl RecordBatchReader) -> Result<Self> {
        let broken = |error| Diagnostic::new(format!("the frame cannot be read: {error}"));
        let (schema, mut kept, mut nested) = (reader.schema(), Vec::new(), Vec::new());
        for (index, field) in schema.fields().iter().enumerate() {
            match column(&new_empty_array(field.data_type())) {
                Some(_) if field.name().starts_with(UNNAMED_INDEX) => {}
                Some(_) => kept.push(index),
                None => nested.push(field.name().clone()),
            }
        }
        let batches = reader.map(|batch| batch?.project(&kept)).collect::<Result<_, _>>().map_err(broken)?;
        Ok(Self { schema: schema.project(&kept).map_err(broken)?.into(), batches, nested })
    }

    pub fn header(&self) -> Result<Header> {
        let titles = self.schema.fields().iter().map(|field| field.name().trim().to_owned()).collect();
        let geometry = self.schema.fields().iter().find_map(|field| geometry_column(field)).transpose()?;
        let mut header = Header { titles, geometry, ..Header::default() };
        while header.sample.len() < SAMPLE_ROWS
            && let Some(slice) = self.slice(header.sample.len() as u64, SAMPLE_ROWS - header.sample.len())
        {
            slice.each_row(&mut |cells, _| {
                header.sample.push(cells.iter().map(|cell| cell.text().into()).collect());
                Ok(())
            })?;
        }
        Ok(header)
    }

    /// At most `size` rows from row `first` on; `None` at the end.
    pub fn slice(&self, first: u64, size: usize) -> Option<Slice> {
        let mut offset = first as usize;
        for batch in &self.batches {
            match offset.checked_sub(batch.num_rows()) {
                Some(rest) => offset = rest,
                None => return Some(Slice(batch.slice(offset, size.min(batch.num_rows() - offset)), first)),
            }
        }
        None
    }
}

impl Slice {
    pub fn len(&self) -> u64 {
        self.0.num_rows() as u64
    }

    pub fn each_row(&self, visit: Visit) -> Result<()> {
        let columns: Vec<Column> = self.0.columns().iter().filter_map(|array| column(array)).collect();
        let mut cells = Cells::new();
        for row in 0..self.0.num_rows() {
            cells.clear();
            cells.extend(columns.iter().map(|cell| cell(row)));
            visit(&cells, self.1 + row as u64 + 1)?;
        }
        Ok(())
    }
}

/// The title and the EPSG code of a GeoArrow column in WKB.
fn geometry_column(field: &Field) -> Option<Result<(String, Option<String>)>> {
    field.extension_type_name().filter(|name| *name == "geoarrow.wkb")?;
    let described: Json =
        serde_json::from_str(field.extension_type_metadata().unwrap_or_default()).unwrap_or_default();
    Some(epsg_code(&described["crs"]).map(|code| (field.name().clone(), code)))
}

/// The cells of an array; `None` for a type that has none.
fn column<'a>(array: &'a dyn Array) -> Option<Column<'a>> {
    fn of<'a, T: ArrowPrimitiveType>(
        array: &'a dyn Array,
        cell: impl Fn(T::Native) -> Cell<'a> + 'a,
    ) -> Column<'a> {
        let values = array.as_primitive::<T>().values();
        Box::new(move |row| cell(values[row]))
    }
    fn whole<'a>(number: impl Into<i64>) -> Cell<'a> {
        Cell::Whole(number.into())
    }
    let seconds = |steps: f64| move |count: i64| Cell::Number(count as f64 / steps);
    let filled: Column = match array.data_type() {
        DataType::Null => return Some(Box::new(|_| Cell::Empty)),
        DataType::Boolean => Box::new(|row| Cell::Flag(array.as_boolean().value(row))),
        DataType::Int8 => of::<Int8Type>(array, whole),
        DataType::Int16 => of::<Int16Type>(array, whole),
        DataType::Int32 => of::<Int32Type>(array, whole),
        DataType::Int64 => of::<Int64Type>(array, whole),
        DataType::UInt8 => of::<UInt8Type>(array, whole),
        DataType::UInt16 => of::<UInt16Type>(array, whole),
        DataType::UInt32 => of::<UInt32Type>(array, whole),
        // As in Parquet, an id past 63 bits stays distinct.
        DataType::UInt64 => of::<UInt64Type>(array, |number| Cell::Whole(number as i64)),
        DataType::Float16 => of::<Float16Type>(array, |number| Cell::of_number(number.to_f64())),
        DataType::Float32 => of::<Float32Type>(array, |number| Cell::of_number(widened(number))),
        DataType::Float64 => of::<Float64Type>(array, Cell::of_number),
        DataType::Decimal128(_, 0) => of::<Decimal128Type>(array, |digits| {
            i64::try_from(digits).map_or(Cell::Number(digits as f64), Cell::Whole)
        }),
        &DataType::Decimal128(_, decimals) => of::<Decimal128Type>(array, move |digits| {
            Cell::Number(digits as f64 / 10_f64.powi(decimals.into()))
        }),
        DataType::Timestamp(unit, zone) => {
            let cell = if zone.is_some() { Cell::Instant } else { Cell::Clock };
            let at = |steps| move |count| cell(micros(count, steps));
            match unit {
                TimeUnit::Second => of::<TimestampSecondType>(array, at(1)),
                TimeUnit::Millisecond => of::<TimestampMillisecondType>(array, at(1000)),
                TimeUnit::Microsecond => of::<TimestampMicrosecondType>(array, at(1_000_000)),
                TimeUnit::Nanosecond => of::<TimestampNanosecondType>(array, at(1_000_000_000)),
            }
        }
        DataType::Date32 => of::<Date32Type>(array, Cell::Date),
        DataType::Date64 => of::<Date64Type>(array, |count| Cell::Date(count.div_euclid(86_400_000) as i32)),
        DataType::Time32(TimeUnit::Second) => of::<Time32SecondType>(array, whole),
        DataType::Time32(_) => {
            of::<Time32MillisecondType>(array, |count| Cell::Number(f64::from(count) / 1e3))
        }
        DataType::Time64(TimeUnit::Microsecond) => of::<Time64MicrosecondType>(array, seconds(1e6)),
        DataType::Time64(_) => of::<Time64NanosecondType>(array, seconds(1e9)),
        DataType::Duration(TimeUnit::Second) => of::<DurationSecondType>(array, seconds(1.0)),
        DataType::Duration(TimeUnit::Millisecond) => of::<DurationMillisecondType>(array, seconds(1e3)),
        DataType::Duration(TimeUnit::Microsecond) => of::<DurationMicrosecondType>(array, seconds(1e6)),
        DataType::Duration(TimeUnit::Nanosecond) => of::<DurationNanosecondType>(array, seconds(1e9)),
        DataType::Utf8 => cells_of(array.as_string::<i32>(), |texts, row| Cell::of_text(texts.value(row))),
        DataType::LargeUtf8 => {
            cells_of(array.as_string::<i64>(), |texts, row| Cell::of_text(texts.value(row)))
        }
        DataType::Utf8View => cells_of(array.as_string_view(), |texts, row| Cell::of_text(texts.value(row))),
        DataType::Binary => cells_of(array.as_binary::<i32>(), |all, row| Cell::of_bytes(all.value(row))),
        DataType::LargeBinary => {
            cells_of(array.as_binary::<i64>(), |all, row| Cell::of_bytes(all.value(row)))
        }
        DataType::BinaryView => cells_of(array.as_binary_view(), |all, row| Cell::of_bytes(all.value(row))),
        DataType::FixedSizeBinary(_) => {
            cells_of(array.as_fixed_size_binary(), |all, row| Cell::Binary(all.value(row)))
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (column(dictionary.keys())?, column(dictionary.values())?);
            Box::new(
                move |row| if let Cell::Whole(key) = keys(row) { values(key as usize) } else { Cell::Empty },
            )
        }
        _ => return None,
    };
    Some(match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => Box::new(move |row| if nulls.is_null(row) { Cell::Empty } else { filled(row) }),
        None => filled,
    })
}

fn cells_of<'a, A>(array: &'a A, cell: impl Fn(&'a A, usize) -> Cell<'a> + 'a) -> Column<'a> {
    Box::new(move |row| cell(array, row))
}
