//! V2X as gateways write it in JSON.

mod ode;
mod orange;
mod vanetza;
mod vanetza_junction;

use serde_json::Value;

use super::message::{Message, Skip};
use crate::model::Time;

pub fn is_v2x(start: &str) -> bool {
    [
        "\"camParameters\"",
        "\"stationID\"",
        "\"source_uuid\"",
        "\"coreData\"",
        "\"odeReceivedAt\"",
        "\"eventPosition\"",
        "\"cpmContainers\"",
        "\"vamParameters\"",
        "\"state-time-speed\"",
        "\"msgIssueRevision\"",
    ]
    .iter()
    .any(|key| start.contains(key))
}

/// With the time of its reception, if the gateway noted that.
pub fn decode(record: &Value) -> Result<(Message, Option<Time>), Skip> {
    let record = Field(record);
    if record.has("source_uuid") {
        Ok((orange::decode(record)?, reception(record)))
    } else if record.has("metadata") {
        ode::decode(record)
    } else {
        Ok((vanetza::decode(record)?, reception(record)))
    }
}

/// Gateways count seconds, milliseconds or less, whatever their schemas say. The size tells which, from 1973 on.
fn reception(record: Field) -> Option<Time> {
    const SECONDS_BELOW: f64 = 1e11;
    let count = record.number("timestamp")?;
    Time::from_seconds(
        [1.0, 1e3, 1e6, 1e9].map(|unit| count / unit).into_iter().find(|seconds| *seconds < SECONDS_BELOW)?,
    )
}

/// A part of a record, or nothing. A path is keys between slashes, and `a|b` is whichever of two spellings is there.
#[derive(Clone, Copy)]
struct Field<'j>(&'j Value);

impl<'j> Field<'j> {
    fn at(self, path: &str) -> Self {
        let step = |value: &'j Value, keys: &str| keys.split('|').find_map(|key| value.get(key));
        Self(path.split('/').try_fold(self.0, step).unwrap_or(&Value::Null))
    }

    fn has(self, path: &str) -> bool {
        !self.at(path).0.is_null()
    }

    fn is(self, path: &str) -> bool {
        self.at(path).0 == &Value::Bool(true)
    }

    fn number(self, path: &str) -> Option<f64> {
        let value = self.at(path).0;
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number: &f64| number.abs() < 1e15)
    }

    fn whole<T: TryFrom<i64>>(self, path: &str) -> Option<T> {
        T::try_from(self.number(path).filter(|number| number.fract() == 0.0)? as i64).ok()
    }

    fn required<T: TryFrom<i64>>(self, path: &str) -> Result<T, Skip> {
        self.whole(path).ok_or_else(|| lacks(path))
    }

    fn items(self, path: &str) -> impl Iterator<Item = Self> + use<'j> {
        self.at(path).0.as_array().into_iter().flatten().map(Self)
    }
}

fn lacks(path: &str) -> Skip {
    Skip::Damaged(format!("it has no valid `{}`", path.rsplit(['/', '|']).next().unwrap_or(path)))
}
