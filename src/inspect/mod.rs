//! What the data holds: summaries, descriptions, and selections for export.

mod contents;
mod describe;
mod export;
mod graph;
mod places;

pub use self::contents::{Contents, contents};
pub use self::describe::{describe, overview, profile, vocabulary, words};
pub use self::export::{Export, Selection, export};
pub use self::graph::{LabelledGraph, event_graph};
pub use self::places::places;
