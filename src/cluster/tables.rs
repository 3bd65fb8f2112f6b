//! Copies tables, or what is known about them, from each process to all others.

use serde::{Deserialize, Serialize};

use super::Peers;
use super::network::{Plain, Portable};
use crate::diagnostic::Result;
use crate::kb::Knowledge;
use crate::model::{Fact, Interval, Name, Names, Predicate, Segment, Side};

/// How much of a table is copied.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// That it exists, and what kinds of facts it has.
    Schema,
    /// Also its facts that are not at instants, and when each name was first and last seen.
    Summary,
    Whole,
}

#[derive(Clone, Serialize, Deserialize)]
struct TableCopy {
    predicate: Predicate,
    is_timed: bool,
    has_instants: bool,
    facts: Vec<Fact>,
    seen: Vec<(Name, Plain<(Side, Interval)>)>,
    segments: Vec<Segment>,
}

impl Portable for TableCopy {
    fn rename(&mut self, new: &mut impl FnMut(Name) -> Name) {
        self.predicate.rename(new);
        self.facts.rename(new);
        self.seen.rename(new);
        self.segments.rename(new);
    }
}

/// All processes call it together. The span of the recording is copied too.
pub fn copy_tables(
    knowledge: &mut Knowledge,
    peers: &Peers,
    detail_of: impl Fn(Predicate, &Names) -> Detail,
) -> Result<()> {
    let (Knowledge { store, names, .. }, mut own) = (knowledge, Vec::new());
    store.settle(names);
    for (&predicate, table) in &store.snapshot().tables {
        let detail = detail_of(predicate, names);
        let [summarised, whole] =
            [Detail::Summary, Detail::Whole].map(|least| Some(table).filter(|_| detail >= least));
        let seen = summarised
            .into_iter()
            .flat_map(|table| [Side::Subject, Side::Object].map(|side| (side, table.seen(side))));
        own.push(TableCopy {
            predicate,
            is_timed: table.is_timed,
            has_instants: table.has_instants,
            facts: summarised.into_iter().flat_map(|table| table.rows().cloned()).collect(),
            seen: seen
                .flat_map(|(side, all)| all.iter().map(move |(name, span)| (*name, Plain((side, *span)))))
                .collect(),
            segments: whole
                .into_iter()
                .flat_map(|table| &table.segments)
                .map(|segment| (**segment).clone())
                .collect(),
        });
    }
    let mut all = peers.all_gather((own, Plain(store.snapshot().extent)), names)?;
    all.remove(peers.partition.rank);
    // These facts are not late, however old they are.
    let (answered, mut facts) = (store.log.answered.take(), Vec::new());
    for (copies, Plain(span)) in all {
        store.widen_extent(span);
        for mut copy in copies {
            store.declare(copy.predicate, copy.is_timed, copy.has_instants);
            facts.append(&mut copy.facts);
            copy.seen
                .into_iter()
                .for_each(|(name, Plain((side, span)))| store.add_presence(copy.predicate, side, name, span));
            store.stage_parts(copy.segments.into_iter().map(|segment| (copy.predicate, segment)).collect());
        }
    }
    store.add_facts(facts, names);
    store.settle(names);
    store.log.answered = answered;
    Ok(())
}
