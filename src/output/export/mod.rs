//! Facts as `.facts`, CSV, Parquet, GeoJSON and Turtle.

pub mod facts;
mod features;
mod table;
mod turtle;

use std::io::{self, Write};

use super::Format;
use crate::inspect::Export;

pub fn write(export: &Export, format: Format, out: &mut impl Write) -> io::Result<()> {
    match format {
        Format::Csv => table::write(export, out),
        Format::Parquet => table::write_parquet(export, out),
        Format::Geojson => features::write(export, out),
        Format::Turtle => turtle::write(export, out),
        _ => facts::write(export, out),
    }
}
