//! A `.facts` file that reads back as the same facts.

use std::io::{self, Write};

use crate::inspect::Export;
use crate::kb::write_fact;
use crate::model::Batch;

pub fn write(export: &Export, out: &mut impl Write) -> io::Result<()> {
    if export.has_geometry() {
        writeln!(out, "crs {}", export.crs)?;
    }
    export.facts().try_for_each(|fact| write_fact(&fact, &|name, usage| export.label(name, usage), out))
}

pub fn batch_text(mut batch: Batch) -> String {
    batch.unpack_streams();
    let (label, mut text) = (|name, _| (batch.names.text(name), batch.names.is_iri(name)), Vec::new());
    // Writing to memory cannot fail.
    let _ = batch.facts.iter().try_for_each(|fact| write_fact(fact, &label, &mut text));
    String::from_utf8_lossy(&text).into()
}
