//! What flows from one stage of the dataflow to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::formatted::Share;
use super::tiles::{Boxes, Shipment};
use super::tiling::Probe;
use crate::cluster::network::Packed;
use crate::diagnostic::Diagnostic;
use crate::eval::{RowSet, Rows};
use crate::kb::recorded::Recorded;
use crate::model::{HashMap, Time};
use crate::plan::RelationId;
use crate::standing::Change;

/// Each message, with its receiver.
pub type Outbox = Vec<(usize, Message)>;

/// A query is given by its place among all, and a spatial join by the relations that its sides arrive as.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Rows {
        query: usize,
        relation: RelationId,
        rows: Packed<Rows>,
    },
    /// Where the sender's rows of a spatial join lie.
    Sample {
        query: usize,
        join: [RelationId; 2],
        probes: Vec<Probe>,
    },
    Shipment {
        query: usize,
        join: [RelationId; 2],
        rows: Box<Packed<Shipment>>,
    },
    /// The sender has found new rows in this round of a recursion.
    Grown,
    Failure {
        query: usize,
        cause: String,
    },
    Change {
        query: usize,
        share: Box<Share>,
    },
    /// It stays in its process. As the last variant, it leaves the numbers of the others alone.
    #[serde(skip)]
    Tick(Box<Tick>),
}

/// What one process has of a tick so far.
#[derive(Default)]
pub struct Tick {
    pub time: Time,
    /// The queries that are due.
    pub queries: BTreeMap<usize, Answering>,
    /// Whether any process has found new rows in the current round of a recursion.
    pub has_grown: bool,
    pub recorded: Vec<Recorded>,
}

#[derive(Default)]
pub struct Answering {
    /// The error of this process or of another. No more operations run after one.
    pub failure: Option<Diagnostic>,
    pub relations: HashMap<RelationId, Arc<Rows>>,
    /// The rows that have arrived for a relation that nothing has read yet, and whether they may have repeats.
    pub arrived: HashMap<RelationId, (Vec<Arc<Rows>>, bool)>,
    /// The rows so far of the relations of a recursion.
    pub totals: HashMap<RelationId, RowSet>,
    /// For each spatial join, the boxes of this process's rows.
    pub boxes: HashMap<[RelationId; 2], Boxes>,
    /// The change of the answer here, and on the first process that of all as text.
    pub change: Option<Change>,
    pub shares: Vec<Share>,
}

impl Answering {
    pub fn add(&mut self, relation: RelationId, rows: Arc<Rows>, may_repeat: bool) {
        let (parts, repeats) = self.arrived.entry(relation).or_default();
        parts.push(rows);
        *repeats |= may_repeat;
    }

    /// Makes what has arrived for a relation its rows.
    pub fn complete(&mut self, relation: RelationId) {
        let Some((mut parts, may_repeat)) = self.arrived.remove(&relation) else { return };
        let width = parts[0].width();
        parts.retain(|part| !part.is_empty());
        let rows = match parts.len() {
            1 => parts.remove(0),
            _ => {
                let all = Rows::concatenate(width, parts.into_iter().map(Arc::unwrap_or_clone).collect());
                Arc::new(if may_repeat { all.distinct() } else { all })
            }
        };
        self.relations.insert(relation, rows);
    }
}
