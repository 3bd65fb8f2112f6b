//! What a plan asks a store to put into a snapshot.

use crate::model::{Interval, Predicate, Side};

/// A part of one table. Its static facts always come with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub predicate: Predicate,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// When each name was first and last seen.
    Presence,
    /// The facts at these instants.
    Instants(Interval),
    /// The interval facts that touch these instants.
    Intervals(Interval),
    /// The last item of each name on that side in these instants.
    LastIn(Side, Interval),
    /// Each forecast that is the newest at one of these instants.
    Forecasts(Interval),
}
