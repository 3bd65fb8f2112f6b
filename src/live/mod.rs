//! Live operation: transports, the stream's time, durable writing, and the loop that fires ticks.

mod backoff;
mod clock;
mod endpoint;
mod hub;
mod inlets;
mod ledger;
mod mqtt;
mod publish;
mod replay;
mod screen;
mod session;
mod stance;
mod writer;

pub use self::clock::Timing;
pub use self::endpoint::Endpoint;
pub use self::hub::{Hub, Inlet, MAX_PAYLOAD};
pub use self::ledger::{Counts, Ledger};
pub use self::publish::Publisher;
pub use self::replay::replay;
pub use self::session::{Session, SharedEngine};
pub use self::writer::Writer;
use crate::diagnostic::Diagnostic;

/// Shows a warning or a note, from any thread.
pub type Tell = fn(Diagnostic);
