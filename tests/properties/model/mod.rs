//! Scenes and queries as data, and the text that the engine gets for them.

mod ontology;
mod query;
mod scene;
mod value;

pub use ontology::*;
pub use query::*;
pub use scene::*;
pub use value::*;
