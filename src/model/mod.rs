//! Names, values, time and facts: the terms that every other module speaks.

mod batch;
mod column;
mod fact;
mod name;
mod shape;
mod time;
mod value;

pub use batch::Batch;
pub use column::{Column, Samples};
pub use fact::{Fact, Kind, Predicate, Side, Validity};
pub use name::{Name, Names, local_name};
pub use shape::{Bounds, Crs, Shape, parse_wkt};
pub use time::{Duration, Interval, Time};
pub use value::{Value, number_text, with_number_text};

pub use foldhash::{HashMap, HashSet};
