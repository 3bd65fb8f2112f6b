//! Parquet and GeoParquet files, as blocks of rows. Nested columns are left out.

use std::fs::File;

use indicatif::ProgressBar;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use serde_json::Value as Json;

use super::cell::{Cell, Cells, micros, widened};
use super::header::{Header, SAMPLE_ROWS};
use super::parts::Visit;
use crate::diagnostic::{Diagnostic, Result};
use crate::source::file::{SourceFile, unreadable};
use crate::source::panics::without_panic;

pub const MAGIC: &[u8] = b"PAR1";

pub struct ParquetFile {
    file: Box<dyn FileReader>,
    /// Each column that is read, by its index among the file's leaves.
    columns: Vec<(usize, Meaning)>,
    /// The titles of the others.
    pub nested: Vec<String>,
    /// For each of `columns`, in the current row group. One that is passed over has none.
    readers: Vec<Option<ColumnReader>>,
    pub is_wanted: Vec<bool>,
    next_group: usize,
    rows_before: u64,
    pub progress: ProgressBar,
}

/// What a column's stored values stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    /// With the number of its decimals.
    Decimal(i32),
    Date,
    /// Each with the steps in a second.
    Instant(i64),
    Clock(i64),
    TimeOfDay(i64),
    Binary,
}

enum Values {
    Flags(Vec<bool>),
    Wholes(Vec<i64>),
    Numbers(Vec<f64>),
    Bytes(Vec<ByteArray>),
}

struct Column {
    meaning: Meaning,
    /// By row, 1 where it has a value. Empty if every row has.
    levels: Vec<i16>,
    values: Values,
}

pub struct Block {
    columns: Vec<Option<Column>>,
    rows: usize,
    rows_before: u64,
}

impl ParquetFile {
    pub fn open(source: &SourceFile) -> Result<Self> {
        if !source.is_plain_file() {
            return Err(Diagnostic::new("Parquet cannot be read from a pipe or a gzipped file")
                .hint("give the file itself"));
        }
        let file = match source.memory.clone() {
            Some(bytes) => read_footer(bytes),
            None => read_footer(File::open(&source.path).map_err(|error| unreadable(&error))?),
        }?;
        let (mut columns, mut nested) = (Vec::new(), Vec::<String>::new());
        for (index, leaf) in file.metadata().file_metadata().schema_descr().columns().iter().enumerate() {
            match leaf.path().parts() {
                [_] if leaf.max_rep_level() == 0 => columns.push((index, meaning(leaf))),
                // GeoParquet's index.
                [title, _] if title == "bbox" => {}
                path => nested.extend(path.first().filter(|title| nested.last() != Some(*title)).cloned()),
            }
        }
        let (is_wanted, progress) = (vec![true; columns.len()], ProgressBar::hidden());
        Ok(Self {
            file,
            columns,
            nested,
            readers: Vec::new(),
            is_wanted,
            next_group: 0,
            rows_before: 0,
            progress,
        })
    }

    pub fn header(mut self) -> Result<Header> {
        let metadata = self.file.metadata().file_metadata();
        let titles = self
            .columns
            .iter()
            .map(|(leaf, _)| metadata.schema_descr().column(*leaf).name().trim().to_owned())
            .collect();
        let described = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "geo");
        let geo = described.and_then(|entry| serde_json::from_str::<Json>(entry.value.as_ref()?).ok());
        let mut header =
            Header { titles, geometry: geo.as_ref().map(geometry_column).transpose()?, ..Header::default() };
        if let Some(block) = self.next(SAMPLE_ROWS)? {
            block.each_row(&mut |cells, _| {
                header.sample.push(cells.iter().map(|cell| cell.text().into()).collect());
                Ok(())
            })?;
        }
        Ok(header)
    }

    /// At most `size` rows; `None` at the end.
    pub fn next(&mut self, size: usize) -> Result<Option<Block>> {
        loop {
            let read = |(reader, (_, meaning)): (&mut Option<ColumnReader>, &(usize, Meaning))| {
                reader.as_mut().map(|reader| Column::read(reader, *meaning, size)).transpose()
            };
            // The library panics on some damaged pages.
            let outcome = without_panic(|| {
                self.readers.iter_mut().zip(&self.columns).map(read).collect::<Result<Vec<_>, _>>()
            });
            let columns = outcome
                .unwrap_or_else(|| Err(ParquetError::General("a page cannot be decoded".into())))
                .map_err(damaged)?;
            let counts = || columns.iter().flatten().map(|(rows, _)| *rows);
            let rows = counts().max().unwrap_or(0);
            if counts().any(|count| count != rows) {
                return Err(damaged("its columns differ in length"));
            } else if rows > 0 {
                let columns = columns.into_iter().map(|column| column.map(|(_, column)| column)).collect();
                let block = Block { columns, rows, rows_before: self.rows_before };
                self.rows_before += rows as u64;
                return Ok(Some(block));
            } else if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let open = || {
                let group = self.file.get_row_group(self.next_group)?;
                self.progress.inc(group.metadata().compressed_size().max(0) as u64);
                self.columns
                    .iter()
                    .zip(&self.is_wanted)
                    .map(|((leaf, _), is_wanted)| {
                        is_wanted.then(|| group.get_column_reader(*leaf)).transpose()
                    })
                    .collect()
            };
            let readers: Result<_, ParquetError> =
                without_panic(open).ok_or_else(|| damaged("a row group cannot be found"))?;
            (self.readers, self.next_group) = (readers.map_err(damaged)?, self.next_group + 1);
        }
    }
}

fn read_footer(input: impl ChunkReader + 'static) -> Result<Box<dyn FileReader>> {
    let outcome = without_panic(|| SerializedFileReader::new(input));
    Ok(Box::new(outcome.ok_or_else(|| damaged("its footer is broken"))?.map_err(damaged)?))
}

fn damaged(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("this Parquet file cannot be read: {error}"))
        .hint("is it truncated, or still being written?")
}

/// The title of GeoParquet's main geometry, and its EPSG code: 4326 unless it says otherwise, and none if it is unknown.
fn geometry_column(geo: &Json) -> Result<(String, Option<String>)> {
    let title = geo["primary_column"].as_str().unwrap_or("geometry");
    let column = &geo["columns"][title];
    if column["encoding"].as_str().is_some_and(|encoding| encoding != "WKB") {
        return Err(
            Diagnostic::new("its geometries are not in WKB").hint("save it with the geometry encoding WKB")
        );
    }
    Ok((title.into(), column.get("crs").map_or(Ok(Some("4326".into())), epsg_code)?))
}

/// Of a coordinate system in PROJJSON or as `AUTHORITY:CODE`. Null is one that is unknown.
pub fn epsg_code(crs: &Json) -> Result<Option<String>> {
    let code = match (crs, &crs["id"]["code"]) {
        (Json::Null, _) => return Ok(None),
        (Json::String(name), _) if let Some(("EPSG" | "OGC", code)) = name.split_once(':') => code.into(),
        (_, Json::String(code)) => code.clone(),
        (_, Json::Number(code)) => code.to_string(),
        _ => {
            return Err(
                Diagnostic::new("its coordinate system has no EPSG code").hint("convert it to one that has")
            );
        }
    };
    Ok(Some(code.replace("CRS84", "4326")))
}

fn meaning(leaf: &ColumnDescriptor) -> Meaning {
    let steps = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1000,
        TimeUnit::MICROS => 1_000_000,
        TimeUnit::NANOS => 1_000_000_000,
    };
    match (leaf.logical_type_ref(), leaf.converted_type()) {
        (Some(LogicalType::Timestamp(stamp)), _) if stamp.is_adjusted_to_u_t_c => {
            Meaning::Instant(steps(&stamp.unit))
        }
        (Some(LogicalType::Timestamp(stamp)), _) => Meaning::Clock(steps(&stamp.unit)),
        (Some(LogicalType::Time(time)), _) => Meaning::TimeOfDay(steps(&time.unit)),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Meaning::Instant(1000),
        (_, ConvertedType::TIMESTAMP_MICROS) => Meaning::Instant(1_000_000),
        (_, ConvertedType::DATE) => Meaning::Date,
        (_, ConvertedType::DECIMAL) => Meaning::Decimal(leaf.type_scale()),
        (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Meaning::Unsigned,
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON) => Meaning::Plain,
        _ if leaf.physical_type() == Type::INT96 => Meaning::Instant(1_000_000),
        _ if matches!(leaf.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Meaning::Binary,
        _ => Meaning::Plain,
    }
}

impl Column {
    /// With the number of its rows.
    fn read(reader: &mut ColumnReader, meaning: Meaning, size: usize) -> Result<(usize, Self), ParquetError> {
        fn take<T: DataType, V>(
            reader: &mut ColumnReaderImpl<T>,
            (size, levels): (&mut usize, &mut Vec<i16>),
            convert: impl Fn(T::T) -> V,
        ) -> Result<Vec<V>, ParquetError> {
            let mut values = Vec::new();
            *size = reader.read_records(*size, Some(levels), None, &mut values)?.0;
            Ok(values.into_iter().map(convert).collect())
        }
        let (mut rows, mut levels) = (size, Vec::new());
        let into = (&mut rows, &mut levels);
        let widen = |number: i32| {
            if matches!(meaning, Meaning::Unsigned) { i64::from(number as u32) } else { number.into() }
        };
        let values = match reader {
            ColumnReader::BoolColumnReader(own) => Values::Flags(take(own, into, |flag| flag)?),
            ColumnReader::Int32ColumnReader(own) => Values::Wholes(take(own, into, widen)?),
            ColumnReader::Int64ColumnReader(own) => Values::Wholes(take(own, into, |number| number)?),
            ColumnReader::Int96ColumnReader(own) => {
                Values::Wholes(take(own, into, |stamp| stamp.to_micros())?)
            }
            ColumnReader::FloatColumnReader(own) => Values::Numbers(take(own, into, widened)?),
            ColumnReader::DoubleColumnReader(own) => Values::Numbers(take(own, into, |number| number)?),
            ColumnReader::ByteArrayColumnReader(own) => Values::Bytes(take(own, into, |bytes| bytes)?),
            ColumnReader::FixedLenByteArrayColumnReader(own) => {
                Values::Bytes(take(own, into, ByteArray::from)?)
            }
        };
        Ok((rows, Self { meaning, levels, values }))
    }

    #[inline]
    fn cell(&self, index: usize) -> Option<Cell<'_>> {
        Some(match &self.values {
            Values::Flags(flags) => Cell::Flag(*flags.get(index)?),
            Values::Numbers(numbers) => Cell::of_number(*numbers.get(index)?),
            Values::Wholes(numbers) => match (*numbers.get(index)?, self.meaning) {
                (count, Meaning::Instant(steps)) => Cell::Instant(micros(count, steps)),
                (count, Meaning::Clock(steps)) => Cell::Clock(micros(count, steps)),
                (count, Meaning::TimeOfDay(steps)) => Cell::Number(count as f64 / steps as f64),
                (days, Meaning::Date) => Cell::Date(days as i32),
                (digits, Meaning::Decimal(decimals @ 1..)) => {
                    Cell::Number(digits as f64 / 10_f64.powi(decimals))
                }
                (number, _) => Cell::Whole(number),
            },
            Values::Bytes(all) => match (all.get(index)?.data(), self.meaning) {
                (bytes, Meaning::Decimal(decimals)) => {
                    let sign = -i128::from(bytes.first().is_some_and(|first| *first > 127));
                    Cell::Number(
                        bytes.iter().fold(sign, |digits, byte| digits << 8 | i128::from(*byte)) as f64
                            / 10_f64.powi(decimals),
                    )
                }
                (bytes, _) => Cell::of_bytes(bytes),
            },
        })
    }
}

impl Block {
    pub fn each_row(&self, visit: Visit) -> Result<()> {
        let (mut taken, mut cells) = (vec![0; self.columns.len()], Cells::new());
        for row in 0..self.rows {
            cells.clear();
            for (column, taken) in self.columns.iter().zip(&mut taken) {
                let filled = column.as_ref().filter(|column| column.levels.get(row) != Some(&0));
                cells.push(
                    filled
                        .map_or(Some(Cell::Empty), |column| column.cell(*taken))
                        .ok_or_else(|| damaged("a column lacks values"))?,
                );
                *taken += usize::from(filled.is_some());
            }
            visit(&cells, self.rows_before + row as u64 + 1)?;
        }
        Ok(())
    }
}
