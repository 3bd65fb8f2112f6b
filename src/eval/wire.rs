//! Rows as they travel between processes. Names and numbers, which most cells hold, go as plain bytes.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::Bytes;

use crate::eval::Rows;
use crate::model::{Name, Value};

const NAME: u8 = 0;
const NUMBER: u8 = 1;
const OTHER: u8 = 2;

/// The width, the count of rows, each cell's kind and bytes, and the cells of other kinds.
type Wire<'r, V> = (usize, usize, &'r Bytes, Vec<V>);

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut cells, mut others) = (Vec::with_capacity(9 * self.values().len()), Vec::new());
        for value in self.values() {
            match value {
                Value::Name(name) => cells.extend([NAME].into_iter().chain(name.0.to_le_bytes())),
                Value::Number(number) => cells.extend([NUMBER].into_iter().chain(number.to_le_bytes())),
                _ => {
                    cells.push(OTHER);
                    others.push(value);
                }
            }
        }
        Wire::serialize(&(self.width(), self.len(), Bytes::new(&cells), others), serializer)
    }
}

impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (width, count, cells, others) = Wire::<Value>::deserialize(deserializer)?;
        let (mut cells, mut others, mut values) =
            (&**cells, others.into_iter(), Vec::with_capacity(width * count));
        while let Some((kind, rest)) = cells.split_first() {
            let cell = match *kind {
                NAME => rest
                    .split_first_chunk()
                    .map(|(own, rest)| (Value::Name(Name(u32::from_le_bytes(*own))), rest)),
                NUMBER => rest
                    .split_first_chunk()
                    .map(|(own, rest)| (Value::Number(f64::from_le_bytes(*own)), rest)),
                _ => others.next().map(|value| (value, rest)),
            };
            let (value, rest) = cell.ok_or_else(|| D::Error::custom("a cell is cut short"))?;
            values.push(value);
            cells = rest;
        }
        Self::of_values(width, count, values).ok_or_else(|| D::Error::custom("cells are missing"))
    }
}
