//! A table's header and rows, whether the file is text, Parquet or a frame.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::cell::Cell;
use super::chunks::{Chunk, Chunks};
use super::columns::ColumnChoice;
use super::frame::{Frame, Slice};
use super::header::Header;
use super::parquet::{self, Block, ParquetFile};
use crate::diagnostic::Result;
use crate::source::file::{SourceFile, unreadable};

/// The bytes of text that one row of a Parquet file is reckoned as.
const ROW_BYTES: usize = 64;

/// Takes the cells of a row, and its line or, in Parquet, its number.
pub type Visit<'v> = &'v mut dyn FnMut(&[Cell], u64) -> Result<()>;

pub enum Parts {
    Text(Chunks<Box<dyn Read>>),
    Parquet(Box<ParquetFile>, String),
    /// With the number of the rows that have been taken.
    Frame(Arc<Frame>, u64),
}

/// Rows that a thread can read on its own.
pub enum Part {
    Text(Chunk),
    Parquet(Block),
    Frame(Slice),
}

/// Whether it is Parquet or a frame, which can be nothing but a table.
pub fn is_typed(file: &SourceFile) -> bool {
    file.frame.is_some() || file.start_bytes().starts_with(parquet::MAGIC)
}

/// `None` for text in which no line is the header of a known kind of table.
pub fn header_of(file: &SourceFile, choices: &[ColumnChoice]) -> Result<Option<Header>> {
    if let Some(frame) = &file.frame {
        frame.header().map(Some)
    } else if is_typed(file) {
        ParquetFile::open(file)?.header().map(Some)
    } else {
        Ok(Header::find(&file.start(), choices))
    }
}

/// Visits every row in order.
pub fn each_row(file: SourceFile, header: &Header, visit: Visit) -> Result<()> {
    let origin = file.name.clone();
    let mut parts = Parts::open(file, header, |_| true)?;
    while let Some(part) = parts.next(1 << 20)? {
        part.each_row(header, &origin, visit)?;
    }
    Ok(())
}

impl Parts {
    /// The cells of a column that is not wanted may come empty.
    pub fn open(file: SourceFile, header: &Header, is_wanted: impl Fn(usize) -> bool) -> Result<Self> {
        let origin = file.name.clone();
        if let Some(frame) = file.frame {
            return Ok(Self::Frame(frame, 0));
        } else if is_typed(&file) {
            let mut parquet = ParquetFile::open(&file).map_err(|cause| cause.within(&origin))?;
            (parquet.is_wanted, parquet.progress) =
                ((0..header.titles.len()).map(is_wanted).collect(), file.progress);
            return Ok(Self::Parquet(Box::new(parquet), origin));
        }
        let line_end = if file.start().contains('\n') { b'\n' } else { b'\r' };
        let mut input = file.into_reader()?;
        for _ in 0..header.preamble {
            input.skip_until(line_end).map_err(|error| unreadable(&error).within(&origin))?;
        }
        Ok(Self::Text(Chunks::new(Box::new(input), origin, header)))
    }

    /// The titles of the columns that cannot be read.
    pub fn left_out(&self) -> &[String] {
        match self {
            Self::Text(_) => &[],
            Self::Parquet(file, _) => &file.nested,
            Self::Frame(frame, _) => &frame.nested,
        }
    }

    /// About `size` bytes; `None` at the end.
    pub fn next(&mut self, size: usize) -> Result<Option<Part>> {
        Ok(match self {
            Self::Text(chunks) => chunks.next(size)?.map(Part::Text),
            Self::Parquet(file, origin) => {
                file.next(size / ROW_BYTES).map_err(|cause| cause.within(origin))?.map(Part::Parquet)
            }
            Self::Frame(frame, taken) => {
                frame.slice(*taken, size / ROW_BYTES).inspect(|slice| *taken += slice.len()).map(Part::Frame)
            }
        })
    }
}

impl Part {
    /// An error gets the file, and the line or the row.
    pub fn each_row(&self, header: &Header, origin: &str, visit: Visit) -> Result<()> {
        let mut numbered =
            |cells: &[Cell], row| visit(cells, row).map_err(|cause| cause.within(format_args!("row {row}")));
        match self {
            Self::Text(chunk) => return chunk.each_row(header, origin, visit),
            Self::Parquet(block) => block.each_row(&mut numbered),
            Self::Frame(slice) => slice.each_row(&mut numbered),
        }
        .map_err(|cause| cause.within(origin))
    }
}
