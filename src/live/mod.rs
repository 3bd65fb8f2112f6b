//! Live operation: transports, event time, durable writing, and the loop that fires ticks.

mod backoff;
#[cfg(feature = "video")]
mod camera;
mod clock;
mod endpoint;
mod hub;
mod inlets;
mod intake;
mod link;
mod metrics;
mod mqtt;
mod outages;
mod process;
mod progress;
mod publish;
mod replay;
mod session;
mod timestamp_filter;
mod writer;

pub use self::clock::Timing;
pub use self::endpoint::Endpoint;
pub use self::hub::{Hub, Inlet};
pub use self::link::Condition;
pub use self::metrics::{Counts, IngestMetrics};
pub use self::outages::FeedState;
pub use self::process::{Process, Report, SharedProcess, Update};
pub use self::publish::Publisher;
pub use self::replay::replay;
pub use self::session::Session;
pub use self::writer::Writer;
use crate::diagnostic::Diagnostic;

/// Shows a warning or a note, from any thread.
pub type Tell = fn(Diagnostic);
