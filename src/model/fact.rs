//! Class and property assertions, and when they hold.

use super::{Interval, Name, Time, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    pub predicate: Predicate,
    pub subject: Name,
    /// [`Value::MEMBER`] for a class.
    pub value: Value,
    pub validity: Validity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Predicate {
    pub name: Name,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Class,
    Property,
}

/// The argument of a fact by which it is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Side {
    Subject,
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Validity {
    Always,
    /// Static from a road user's first sample on. Of several, the earliest counts.
    Since(Time),
    At(Time),
    During(Interval),
    Forecast {
        issued: Time,
        at: Time,
    },
}

impl Predicate {
    pub fn class(name: Name) -> Self {
        Self { name, kind: Kind::Class }
    }

    pub fn property(name: Name) -> Self {
        Self { name, kind: Kind::Property }
    }
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Property => "property",
        }
    }
}

impl Side {
    pub fn opposite(self) -> Self {
        match self {
            Self::Subject => Self::Object,
            Self::Object => Self::Subject,
        }
    }
}

impl Validity {
    /// When a recorded fact starts. Static facts and forecasts are not recorded.
    pub fn recorded_start(self) -> Option<Time> {
        match self {
            Self::Since(start) | Self::At(start) | Self::During(Interval { start, .. }) => Some(start),
            Self::Always | Self::Forecast { .. } => None,
        }
    }

    pub fn issued(self) -> Option<Time> {
        if let Self::Forecast { issued, .. } = self { Some(issued) } else { None }
    }

    /// The instants at which the fact holds, or is forecast to.
    #[inline]
    pub fn span(self) -> Interval {
        match self {
            Self::Always => Interval::ALL,
            Self::Since(start) => Interval::new(start, Time::MAX),
            Self::At(at) | Self::Forecast { at, .. } => Interval::instant(at),
            Self::During(interval) => interval,
        }
    }
}

impl Fact {
    /// The fact behind an item that `name` has on that side.
    pub fn of_item(
        predicate: Predicate,
        side: Side,
        name: Name,
        (time, other): (Time, Value),
    ) -> Option<Self> {
        let (subject, value) =
            if side == Side::Subject { (name, other) } else { (other.name()?, Value::Name(name)) };
        Some(Self { predicate, subject, value, validity: Validity::At(time) })
    }

    #[inline]
    pub fn name_on(&self, side: Side) -> Option<Name> {
        if side == Side::Subject { Some(self.subject) } else { self.value.name() }
    }

    /// The name on `side` and the value opposite it; `None` if there is no name on that side.
    #[inline]
    pub fn seen_from(&self, side: Side) -> Option<(Name, Value)> {
        match side {
            Side::Subject => Some((self.subject, self.value.clone())),
            Side::Object => Some((self.value.name()?, Value::Name(self.subject))),
        }
    }
}
