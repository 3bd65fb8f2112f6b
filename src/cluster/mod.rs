//! Runs queries on several processes, which Timely Dataflow connects. Standing queries are divided by subject, and
//! those over an archive by time.

mod archive;
mod dataflow;
mod load;
mod network;
mod plan;
mod shuffle;
mod tables;

pub use self::archive::Archive;
pub use self::dataflow::{Dataflow, Formatted};
pub use self::load::{compare_ontologies, load, require_equal_query};
pub use self::network::{Hosts, Peers, run};
pub use self::plan::describe_exchanges;
pub use self::shuffle::{InputState, shuffle};
