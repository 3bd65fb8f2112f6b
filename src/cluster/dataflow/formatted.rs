//! Changes that each process has sorted and formatted its own rows of, so that the first only interleaves them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::eval::Rows;
use crate::model::{Name, Names, Texts, Value};
use crate::query::Answer;

/// The removed and the added rows of one process, each as text and with its key.
pub type Share = [(MergeKeys, Texts); 2];

/// The shares of all processes in one change.
pub struct Formatted(pub(super) Vec<Share>);

impl Formatted {
    /// The texts of the removed rows and of the added ones, in the order that they have on one machine.
    pub fn rows(&self) -> [Vec<&[u8]>; 2] {
        [0, 1].map(|side| {
            let order = MergeKeys::interleave(self.0.iter().map(|share| &share[side].0));
            order.map(|(process, row)| self.0[process][side].1.get(row)).collect()
        })
    }
}

/// The first value of each of one process's sorted rows. No other process has rows with the same first value, so the
/// keys tell how the rows of all processes interleave.
#[derive(Default, Serialize, Deserialize)]
pub struct MergeKeys {
    /// The first value of each row. A name is replaced by the length of its local part.
    values: Rows,
    /// For each name, its local part followed by its whole IRI, if it has one. The receiver need not intern these.
    texts: Texts,
}

impl MergeKeys {
    pub fn of(answer: &Answer, names: &Names) -> Self {
        let rows = answer.values();
        let (mut values, mut texts) = (Rows::with_capacity(1, rows.len()), Texts::default());
        for row in rows {
            let mut first = row.first().cloned().unwrap_or(Value::MEMBER);
            texts.push_with(|text| {
                first.rename(|name| {
                    let name = answer.original(name);
                    text.extend_from_slice(names.local(name).as_bytes());
                    if names.is_iri(name) {
                        text.extend_from_slice(names.text(name).as_bytes());
                    }
                    Name(names.local(name).len() as u32)
                })
            });
            values.push([first]);
        }
        Self { values, texts }
    }

    /// Yields each row's process and its index there, in the order that the answer has on one machine.
    fn interleave<'l>(all: impl Iterator<Item = &'l Self>) -> impl Iterator<Item = (usize, usize)> {
        let rows =
            all.enumerate().map(|(process, own)| (0..own.values.len()).map(move |row| (process, row, own)));
        let merged = rows.kmerge_by(|(_, a, left), (_, b, right)| {
            let by_name = |x, y| left.name_key(*a, x).cmp(&right.name_key(*b, y));
            left.values.row(*a)[0].sort_order(&right.values.row(*b)[0], by_name).is_lt()
        });
        merged.map(|(process, row, _)| (process, row))
    }

    /// A sort key that orders names as `Names::compare` does.
    fn name_key(&self, row: usize, length: Name) -> (&[u8], &[u8], bool) {
        let (local, iri) = self.texts.get(row).split_at(length.index());
        (local, if iri.is_empty() { local } else { iri }, !iri.is_empty())
    }
}
