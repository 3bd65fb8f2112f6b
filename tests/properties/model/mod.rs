//! Scenes and queries as data, and the text that the engine gets for them.

mod expression;
mod ontology;
mod query;
mod scene;
mod shape;
mod value;

pub use expression::*;
pub use ontology::*;
pub use query::*;
pub use scene::*;
pub use shape::*;
pub use value::*;
