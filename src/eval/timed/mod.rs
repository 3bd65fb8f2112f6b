//! Timed rules. Time is a column here: a rule runs once over the rows of many instants, and never instant by instant.
//!
//! The [`Timeline`] says which items have yet to be worked out. A `Step` holds all that those read, and threads
//! share it. Each thread runs the rule's pipeline on one batch of instants after another.

mod batch;
mod calls;
mod candidates;
mod columns;
mod item_window;
mod items;
mod lookup;
mod matched;
mod number_scan;
mod rules;
mod runs;
mod scan;
mod spatial_join;
mod step;
mod stored;
mod streams;
mod timeline;

pub use self::items::Items;
pub use self::matched::MatchedTracks;
pub use self::timeline::Timeline;
