//! Names, values, time and facts: the terms that every other module speaks.

mod batch;
mod bounds;
mod column;
mod crs;
mod fact;
mod finding;
mod name;
mod partition;
mod period;
mod prefetch;
mod segment;
mod shape;
mod sum;
mod texts;
mod time;
mod track;
mod value;
mod wire;
mod wkt;

pub use self::wkt::parse_wkt;
pub use batch::{Batch, Revision};
pub use bounds::Bounds;
pub use column::{Column, Samples};
pub use crs::Crs;
pub use fact::{Fact, Kind, Predicate, Side, Validity};
pub use finding::{Finding, Findings};
pub use name::{HoldsNames, Name, Names, local_name};
pub use partition::Partition;
pub use period::{longest_period, period_of};
pub use prefetch::{prefetch, prefetch_all};
pub use segment::{Run, SEGMENT_LENGTH, Segment};
pub use shape::{Piece, Shape};
pub use sum::Sum;
pub use texts::Texts;
pub use time::{Duration, Interval, Time, zone_name};
pub use track::{Stream, Track};
pub use value::{Value, number_text, rounded, with_number_text};

pub use foldhash::{HashMap, HashSet};
