//! Moves the segments of a long recording to a temporary file while it is loaded. One pass over the recording then
//! takes them back as it gets to them, so its memory does not grow with the recording's length.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use super::MemoryStore;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Names, Predicate, SEGMENT_LENGTH, Segment, Time};
use crate::snapshot::{Need, Part};

/// Up to this many items stay in memory, which is about 70 MB.
const RESIDENT_ITEMS: usize = 4_000_000;

pub struct SwapFile {
    /// It has no name, so it goes with the process.
    file: File,
    /// The offset and length in bytes of each part of a segment, by its predicate and its start.
    parts: BTreeMap<(Predicate, Time), Vec<(u64, usize)>>,
}

fn failure(cause: io::Error) -> Diagnostic {
    let folder = std::env::temp_dir();
    Diagnostic::new(format!("cannot keep the recording in a temporary file in {}: {cause}", folder.display()))
        .hint("set TMPDIR to a folder with enough free space")
}

impl SwapFile {
    fn write(&mut self, predicate: Predicate, segment: &Segment) -> io::Result<()> {
        let (offset, bytes) =
            (self.file.seek(SeekFrom::End(0))?, postcard::to_stdvec(segment).map_err(io::Error::other)?);
        self.parts.entry((predicate, segment.span().start)).or_default().push((offset, bytes.len()));
        self.file.write_all(&bytes)
    }

    fn read(&mut self, (offset, length): (u64, usize)) -> io::Result<Segment> {
        let mut bytes = vec![0; length];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}

impl MemoryStore {
    /// Whether any segment has been swapped out. What `evict` drops of such a store cannot be had again.
    pub fn is_swapped(&self) -> bool {
        self.swap.is_some()
    }

    /// Swaps out all segments, if they are many.
    pub fn swap_out(&mut self) -> Result<()> {
        let segments = self.current.tables.values().flat_map(|table| &table.segments);
        if segments.map(|segment| segment.len()).sum::<usize>() <= RESIDENT_ITEMS {
            return Ok(());
        }
        let swap = match &mut self.swap {
            Some(swap) => swap,
            none => {
                none.insert(SwapFile { file: tempfile::tempfile().map_err(failure)?, parts: BTreeMap::new() })
            }
        };
        for (&predicate, table) in self.current.tables.iter_mut().filter(|(_, table)| table.has_instants) {
            let segments = std::mem::take(&mut Arc::make_mut(table).segments);
            segments.iter().try_for_each(|segment| swap.write(predicate, segment)).map_err(failure)?;
        }
        Ok(())
    }

    /// Takes back the segments that `needs` may read.
    pub fn swap_in(&mut self, needs: &[Need], names: &Names) -> Result<()> {
        let Some(swap) = &mut self.swap else { return Ok(()) };
        let mut parts = Vec::new();
        for &Need { predicate, part } in needs {
            let (Part::Instants(span) | Part::LastIn(_, span)) = part else { continue };
            let first = span.start - SEGMENT_LENGTH;
            let keys = (predicate, first.min(span.end))..=(predicate, span.end);
            let found: Vec<_> = swap.parts.extract_if(keys, |_, _| true).collect();
            for place in found.into_iter().flat_map(|(_, places)| places) {
                parts.push((predicate, swap.read(place).map_err(failure)?));
            }
        }
        self.stage_parts(parts);
        self.settle(names);
        Ok(())
    }
}
