//! A segment as it travels between processes, with its columns as plain bytes.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::{cast_slice, pod_collect_to_vec, pod_read_unaligned};
use geo_types::Coord;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::Bytes;

use super::{Layout, Segment};
use crate::model::{Column, Name, Time};

#[derive(Serialize, Deserialize)]
struct Wire<'s> {
    start: Time,
    subjects: Cow<'s, [Name]>,
    limits: Cow<'s, [u32]>,
    #[serde(borrow)]
    offsets: &'s Bytes,
    values: Values<'s>,
}

#[derive(Serialize, Deserialize)]
enum Values<'s> {
    Numbers(#[serde(borrow)] &'s Bytes),
    Points(#[serde(borrow)] &'s Bytes),
    Others(Cow<'s, Column>),
}

impl Segment {
    /// Its subjects may then be out of order, and it serves only as a part for `merged`.
    pub fn rename(&mut self, mut new: impl FnMut(Name) -> Name) {
        self.rename_subjects(&mut new);
        self.values.rename(new);
    }

    /// As `rename`, but its values stay.
    pub fn rename_subjects(&mut self, mut new: impl FnMut(Name) -> Name) {
        Arc::make_mut(&mut self.layout).subjects.iter_mut().for_each(|subject| *subject = new(*subject));
    }
}

impl Clone for Segment {
    fn clone(&self) -> Self {
        Self::assembled(self.start, (*self.layout).clone(), self.values.clone())
    }
}

impl Serialize for Segment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pairs: Vec<[f64; 2]>;
        let values = match &self.values {
            Column::Numbers(numbers) => Values::Numbers(Bytes::new(cast_slice(numbers))),
            Column::Points(points) => {
                pairs = points.iter().map(|point| [point.x, point.y]).collect();
                Values::Points(Bytes::new(cast_slice(&pairs)))
            }
            others => Values::Others(Cow::Borrowed(others)),
        };
        let Layout { subjects, limits, offsets } = &*self.layout;
        let offsets = Bytes::new(cast_slice(offsets));
        Wire { start: self.start, subjects: subjects.into(), limits: limits.into(), offsets, values }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Segment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Wire { start, subjects, limits, offsets, values } = Wire::deserialize(deserializer)?;
        let point = |bytes: &[u8; 16]| Coord::from(pod_read_unaligned::<[f64; 2]>(bytes));
        let values = match values {
            Values::Numbers(bytes) => Column::Numbers(pod_collect_to_vec(bytes)),
            Values::Points(bytes) => Column::Points(bytes.as_chunks().0.iter().map(point).collect()),
            Values::Others(others) => others.into_owned(),
        };
        let layout =
            Layout { subjects: subjects.into(), limits: limits.into(), offsets: pod_collect_to_vec(offsets) };
        Ok(Self::assembled(start, layout, values))
    }
}
