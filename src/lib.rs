//! Wayside answers questions about traffic that mix an ontology, time windows and geometry.
//!
//! ```
//! use wayside::{Cell, Engine, Question, Sources};
//!
//! let mut engine = Engine::open(&Sources::new().data("demo"))?;
//! let answer = engine.ask(&Question::new("q(x) : Bus(x), speed(x, s)[max, 10s], s > 20").at(30.0))?;
//! assert_eq!(answer.columns(), ["x"]);
//! assert_eq!(answer.rows().collect::<Vec<_>>(), [[Cell::Name("bus1".into())]]);
//! # Ok::<(), wayside::Diagnostic>(())
//! ```

#[cfg_attr(not(feature = "video"), allow(dead_code))]
mod camera;
mod cli;
mod cluster;
mod diagnostic;
mod engine;
mod eval;
mod explain;
mod graph;
mod inspect;
mod kb;
mod live;
mod model;
mod ontology;
mod output;
mod plan;
mod query;
mod serve;
mod snapshot;
mod source;
mod sparql;
mod spatial;
mod standing;
mod store;
mod study;
mod syntax;
#[cfg(feature = "video")]
mod video;

/// The version of Arrow that frames and answers are in.
pub use arrow_array;
#[doc(hidden)]
pub use cli::main;
pub use cli::run_program;
pub use diagnostic::{Diagnostic, DiagnosticKind, Location};
pub use engine::{Canceller, Change, Engine, Proof, Question, Report, ReportOptions, Watch};
pub use kb::Sources;
pub use model::Crs;
pub use query::{Answer, Cell};
