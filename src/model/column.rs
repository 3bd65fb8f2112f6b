//! Values side by side, as streams are read, stored and scanned.

use serde::{Deserialize, Serialize};
use std::ops::Range;

use geo_types::Coord;

use super::{Name, Time, Value};

/// A list of values that stays unboxed while they are all of one common kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Column {
    Numbers(Vec<f64>),
    Points(Vec<Coord>),
    Names(Vec<Name>),
    Mixed(Vec<Value>),
}

/// The facts at instants of one predicate, in any order.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub subjects: Vec<Name>,
    pub times: Vec<Time>,
    pub values: Column,
}

impl Default for Column {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

impl Column {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Points(points) => points.len(),
            Self::Names(names) => names.len(),
            Self::Mixed(values) => values.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Value {
        match self {
            Self::Numbers(numbers) => Value::Number(numbers[index]),
            Self::Points(points) => Value::Point(points[index]),
            Self::Names(names) => Value::Name(names[index]),
            Self::Mixed(values) => values[index].clone(),
        }
    }

    #[inline]
    pub fn name(&self, index: usize) -> Option<Name> {
        match self {
            Self::Names(names) => Some(names[index]),
            Self::Mixed(values) => values[index].name(),
            Self::Numbers(_) | Self::Points(_) => None,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        match (&mut *self, value) {
            (Self::Numbers(numbers), Value::Number(number)) => numbers.push(number),
            (Self::Points(points), Value::Point(point)) => points.push(point),
            (Self::Names(names), Value::Name(name)) => names.push(name),
            (Self::Mixed(values), value) => values.push(value),
            (_, value) => self.change_kind(value),
        }
    }

    #[cold]
    fn change_kind(&mut self, next: Value) {
        *self = match (self.len(), next) {
            (0, Value::Number(number)) => Self::Numbers(vec![number]),
            (0, Value::Point(point)) => Self::Points(vec![point]),
            (0, Value::Name(name)) => Self::Names(vec![name]),
            (length, next) => Self::Mixed((0..length).map(|index| self.get(index)).chain([next]).collect()),
        };
    }

    /// No values yet, and room for so many of this one's kind.
    pub fn empty_like(&self, capacity: usize) -> Self {
        match self {
            Self::Numbers(_) => Self::Numbers(Vec::with_capacity(capacity)),
            Self::Points(_) => Self::Points(Vec::with_capacity(capacity)),
            Self::Names(_) => Self::Names(Vec::with_capacity(capacity)),
            Self::Mixed(_) => Self::Mixed(Vec::with_capacity(capacity)),
        }
    }

    #[inline]
    pub fn extend_from(&mut self, other: &Self, range: Range<usize>) {
        if self.len() == 0 && std::mem::discriminant(self) != std::mem::discriminant(other) {
            *self = other.empty_like(range.len());
        }
        match (&mut *self, other) {
            (Self::Numbers(own), Self::Numbers(more)) => own.extend_from_slice(&more[range]),
            (Self::Points(own), Self::Points(more)) => own.extend_from_slice(&more[range]),
            (Self::Names(own), Self::Names(more)) => own.extend_from_slice(&more[range]),
            _ => range.for_each(|index| self.push(other.get(index))),
        }
    }

    pub fn truncate(&mut self, length: usize) {
        match self {
            Self::Numbers(numbers) => numbers.truncate(length),
            Self::Points(points) => points.truncate(length),
            Self::Names(names) => names.truncate(length),
            Self::Mixed(values) => values.truncate(length),
        }
    }

    pub fn rename(&mut self, mut new: impl FnMut(Name) -> Name) {
        match self {
            Self::Names(names) => names.iter_mut().for_each(|name| *name = new(*name)),
            Self::Mixed(values) => values.iter_mut().for_each(|value| value.rename(&mut new)),
            Self::Numbers(_) | Self::Points(_) => {}
        }
    }

    /// The values at these indices, in that order.
    pub fn pick(&self, indices: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(indices.map(|index| numbers[index]).collect()),
            Self::Points(points) => Self::Points(indices.map(|index| points[index]).collect()),
            Self::Names(names) => Self::Names(indices.map(|index| names[index]).collect()),
            Self::Mixed(values) => indices.map(|index| values[index].clone()).collect(),
        }
    }
}

impl FromIterator<Value> for Column {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let mut column = Self::default();
        values.into_iter().for_each(|value| column.push(value));
        column
    }
}

impl Samples {
    #[inline(always)]
    pub fn push(&mut self, subject: Name, time: Time, value: Value) {
        self.subjects.push(subject);
        self.times.push(time);
        self.values.push(value);
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn append(&mut self, mut other: Self) {
        if self.len() == 0 {
            *self = other;
        } else {
            self.values.extend_from(&other.values, 0..other.len());
            self.subjects.append(&mut other.subjects);
            self.times.append(&mut other.times);
        }
    }

    /// Replaces each name, as subject or as value.
    pub fn rename(&mut self, mut new: impl FnMut(Name) -> Name) {
        self.subjects.iter_mut().for_each(|name| *name = new(*name));
        self.values.rename(new);
    }

    /// Those whose index is kept; `None` if all are.
    pub fn filtered(&self, keep: impl Fn(usize) -> bool) -> Option<Self> {
        let kept: Vec<usize> = (0..self.len()).filter(|&index| keep(index)).collect();
        (kept.len() < self.len()).then(|| Self {
            subjects: kept.iter().map(|&index| self.subjects[index]).collect(),
            times: kept.iter().map(|&index| self.times[index]).collect(),
            values: self.values.pick(kept.iter().copied()),
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (Name, Time, Value)> {
        (0..self.len()).map(|index| (self.subjects[index], self.times[index], self.values.get(index)))
    }
}

impl Extend<(Name, Time, Value)> for Samples {
    fn extend<I: IntoIterator<Item = (Name, Time, Value)>>(&mut self, items: I) {
        items.into_iter().for_each(|(subject, time, value)| self.push(subject, time, value));
    }
}
