//! Moves the segments of a long recording to a temporary file while it is loaded. Each pass over the recording then
//! takes them back as it gets to them, so its memory does not grow with the recording's length.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use rayon::prelude::*;

use super::MemoryStore;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{HashSet, Interval, Names, Predicate, SEGMENT_LENGTH, Segment, Time};
use crate::snapshot::{Need, Part, Snapshot};

/// Up to this many items stay in memory, which is about 70 MB.
const RESIDENT_ITEMS: usize = 4_000_000;

pub struct SwapFile {
    /// It has no name, so it goes with the process.
    file: File,
    /// The offset and length in bytes of each part of a segment, by its predicate and its start.
    parts: BTreeMap<(Predicate, Time), Vec<(u64, usize)>>,
    /// The number of items in those parts.
    sizes: BTreeMap<(Predicate, Time), usize>,
    pass: Option<Pass>,
}

struct Pass {
    /// What was in memory before it.
    start: Snapshot,
    /// The keys of the parts that it has taken back.
    taken: HashSet<(Predicate, Time)>,
}

fn failure(cause: io::Error) -> Diagnostic {
    let folder = std::env::temp_dir();
    Diagnostic::new(format!("cannot keep the recording in a temporary file in {}: {cause}", folder.display()))
        .hint("set TMPDIR to a folder with enough free space")
}

impl SwapFile {
    fn write(&mut self, predicate: Predicate, segments: &[Arc<Segment>]) -> io::Result<()> {
        let encoded: Vec<Vec<u8>> = segments
            .par_iter()
            .map(|segment| postcard::to_stdvec(&**segment))
            .collect::<Result<_, _>>()
            .map_err(io::Error::other)?;
        let mut offset = self.file.seek(SeekFrom::End(0))?;
        for (segment, bytes) in segments.iter().zip(&encoded) {
            self.parts.entry((predicate, segment.span().start)).or_default().push((offset, bytes.len()));
            *self.sizes.entry((predicate, segment.span().start)).or_default() += segment.len();
            offset += bytes.len() as u64;
        }
        self.file.write_all(&encoded.concat())
    }

    /// Parts that lie next to each other are read at once.
    fn read(&mut self, places: &[(u64, usize)]) -> io::Result<Vec<Segment>> {
        let mut segments = Vec::new();
        for run in places.chunk_by(|(offset, length), (next, _)| offset + *length as u64 == *next) {
            let (first, mut bytes) = (run[0].0, vec![0; run.iter().map(|(_, length)| length).sum()]);
            self.file.seek(SeekFrom::Start(first))?;
            self.file.read_exact(&mut bytes)?;
            let decoded = run
                .par_iter()
                .map(|(offset, length)| postcard::from_bytes(&bytes[(offset - first) as usize..][..*length]));
            segments.append(&mut decoded.collect::<Result<_, _>>().map_err(io::Error::other)?);
        }
        Ok(segments)
    }
}

impl MemoryStore {
    /// Whether any segment has been swapped out. What `evict` drops of such a store is back after `rewind`.
    pub fn is_swapped(&self) -> bool {
        self.swap.is_some()
    }

    /// Swaps out all segments, if they are many. With `is_last` it does so if any have been, since taking one back
    /// ahead of many others is slow.
    pub fn swap_out(&mut self, is_last: bool) -> Result<()> {
        if self.resident_items() <= RESIDENT_ITEMS && !(is_last && self.is_swapped()) {
            return Ok(());
        }
        let swap = match &mut self.swap {
            Some(swap) => swap,
            none => none.insert(SwapFile {
                file: tempfile::tempfile().map_err(failure)?,
                parts: BTreeMap::new(),
                sizes: BTreeMap::new(),
                pass: None,
            }),
        };
        for (&predicate, table) in self.current.tables.iter_mut().filter(|(_, table)| table.has_instants) {
            let segments = std::mem::take(&mut Arc::make_mut(table).segments);
            swap.write(predicate, &segments).map_err(failure)?;
        }
        Ok(())
    }

    /// The items at instants, in memory or swapped out. It is too high during a pass.
    pub fn item_count(&self) -> usize {
        self.resident_items() + self.swap.as_ref().map_or(0, |swap| swap.sizes.values().sum())
    }

    /// The number of items in each segment, by its predicate and its start. No pass may be under way.
    pub fn segment_sizes(&self) -> BTreeMap<(Predicate, Time), usize> {
        let mut sizes = self.swap.as_ref().map(|swap| swap.sizes.clone()).unwrap_or_default();
        for (predicate, table) in &self.current.tables {
            table
                .segments
                .iter()
                .for_each(|own| *sizes.entry((*predicate, own.span().start)).or_default() += own.len());
        }
        sizes
    }

    /// The parts of one segment, wherever they are. No pass may be under way.
    pub fn copy_segments(&mut self, key @ (predicate, start): (Predicate, Time)) -> Result<Vec<Segment>> {
        let resident = self
            .current
            .table(predicate)
            .into_iter()
            .flat_map(|table| table.segments_in(Interval::instant(start)));
        let mut parts: Vec<Segment> = resident.map(|segment| (**segment).clone()).collect();
        if let Some(swap) = &mut self.swap {
            parts.extend(swap.read(&swap.parts.get(&key).cloned().unwrap_or_default()).map_err(failure)?);
        }
        Ok(parts)
    }

    fn resident_items(&self) -> usize {
        self.current.tables.values().flat_map(|table| &table.segments).map(|segment| segment.len()).sum()
    }

    /// Ends a pass, so that the next finds the whole recording again.
    pub fn rewind(&mut self) {
        if let Some(pass) = self.swap.as_mut().and_then(|swap| swap.pass.take()) {
            self.current = pass.start;
        }
    }

    /// Takes back the segments that `needs` may read.
    pub fn swap_in(&mut self, needs: &[Need], names: &Names) -> Result<()> {
        let Some(swap) = &mut self.swap else { return Ok(()) };
        let mut pass = swap
            .pass
            .take()
            .unwrap_or_else(|| Pass { start: self.current.clone(), taken: HashSet::default() });
        let mut places: BTreeMap<Predicate, Vec<(u64, usize)>> = BTreeMap::new();
        for &Need { predicate, part } in needs {
            let (Part::Instants(span) | Part::LastIn(_, span)) = part else { continue };
            let first = span.start - SEGMENT_LENGTH;
            let keys = (predicate, first.min(span.end))..=(predicate, span.end);
            let new = swap.parts.range(keys).filter(|(key, _)| pass.taken.insert(**key));
            places.entry(predicate).or_default().extend(new.flat_map(|(_, own)| own));
        }
        swap.pass = Some(pass);
        let mut parts = Vec::new();
        for (predicate, own) in places {
            parts.extend(swap.read(&own).map_err(failure)?.into_iter().map(|segment| (predicate, segment)));
        }
        self.stage_parts(parts);
        self.settle(names);
        Ok(())
    }
}
