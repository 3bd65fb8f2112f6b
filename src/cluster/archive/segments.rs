//! Which process has read which segments of a recording, and how they get to the processes whose shares need them.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::cluster::Peers;
use crate::cluster::network::Plain;
use crate::diagnostic::Result;
use crate::kb::{Knowledge, KnowledgeBase};
use crate::model::{Duration, HashSet, Interval, Partition, Predicate, SEGMENT_LENGTH, Time};
use crate::snapshot::{Need, Part};

/// The items that a process sends at once, which is about 30 MB.
const ITEMS_AT_ONCE: usize = 2_000_000;

/// The number of items in each segment, by its table and its start.
pub type Sizes = BTreeMap<(Predicate, Time), usize>;

pub struct Segments {
    /// Those that only this process has read. `None` if every process has all, or can fetch them from a database.
    own: Option<Sizes>,
    /// Each that has been sent, with its receiver.
    sent: HashSet<((Predicate, Time), usize)>,
    /// The items of all processes in the segments with each start. It is empty for a database.
    density: BTreeMap<Time, usize>,
}

impl Segments {
    pub fn new(own: Option<Sizes>, kb: &KnowledgeBase, peers: &Peers) -> Result<Self> {
        let sizes = own.clone().or_else(|| kb.remote.is_none().then(|| kb.knowledge.store.segment_sizes()));
        let by_start = sizes.into_iter().flatten().map(|((_, start), items)| (start, items)).collect_vec();
        let all = peers.all_gather_plain(by_start)?.into_iter().flatten();
        Ok(Self {
            own,
            sent: HashSet::default(),
            density: all.into_grouping_map().sum().into_iter().collect(),
        })
    }

    /// This process's share of all time. The shares have equally many items of `span`, or else equal parts of its length.
    pub fn share_of(&self, span: Option<Interval>, Partition { rank, count }: Partition) -> Interval {
        let span = span.unwrap_or(Interval::instant(Time(0)));
        let parts = self.density.iter().filter_map(|(start, items)| {
            Some((Interval::new(*start, *start + SEGMENT_LENGTH).overlap(span)?, *items as f64))
        });
        let parts =
            Some(parts.collect_vec()).filter(|parts| !parts.is_empty()).unwrap_or_else(|| vec![(span, 1.0)]);
        let seam = |process: usize| {
            let mut before =
                parts.iter().map(|(_, items)| items).sum::<f64>() * process as f64 / count as f64;
            for (part, items) in &parts {
                if before < *items {
                    return part.start + Duration(((part.end - part.start).0 as f64 * before / items) as i64);
                }
                before -= items;
            }
            span.end
        };
        let last = if rank + 1 == count { Time::MAX } else { seam(rank + 1) - Duration::MICROSECOND };
        Interval::new(if rank == 0 { Time::MIN } else { seam(rank) }, last)
    }

    /// Gets the segments in `needs` from the processes that have read them, and sends those the ones that they need.
    pub fn fetch(
        &mut self,
        needs: &[Need],
        Knowledge { store, names, .. }: &mut Knowledge,
        peers: &Peers,
    ) -> Result<()> {
        store.rewind();
        let Some(own) = &self.own else { return Ok(()) };
        let spans = needs.iter().filter_map(|need| match need.part {
            Part::Instants(span) | Part::LastIn(_, span) if !span.is_empty() => {
                Some((need.predicate, Plain(span)))
            }
            _ => None,
        });
        let mut due = Vec::new();
        for (process, spans) in peers.all_gather(spans.collect_vec(), names)?.into_iter().enumerate() {
            for (predicate, Plain(span)) in spans.into_iter().filter(|_| process != peers.partition.rank) {
                let keys = own.range((predicate, span.start - SEGMENT_LENGTH)..=(predicate, span.end));
                due.extend(
                    keys.map(|(key, _)| (*key, process)).filter(|delivery| self.sent.insert(*delivery)),
                );
            }
        }
        due.sort_unstable_by_key(|((_, start), _)| std::cmp::Reverse(*start));
        loop {
            let (mut parts, mut items) = (vec![Vec::new(); peers.partition.count], 0);
            while let Some((key, process)) = due.pop_if(|_| items < ITEMS_AT_ONCE) {
                parts[process].extend(store.copy_segments(key)?.into_iter().map(|segment| (key.0, segment)));
                items += own[&key];
            }
            let parts = parts.into_iter().map(|part| (part, Plain(due.is_empty()))).collect();
            let (received, are_done): (Vec<_>, Vec<_>) = peers.all_to_all(parts, names)?.into_iter().unzip();
            let is_last = are_done.into_iter().all(|Plain(is_done)| is_done);
            store.stage_parts(received.into_iter().flatten().collect());
            store.settle(names);
            store.swap_out(is_last)?;
            if is_last {
                return Ok(());
            }
        }
    }
}
