//! Scenes and queries as data, and the text that the engine gets for them.

mod expression;
mod ontology;
mod query;
mod scene;
mod shape;
mod timing;
mod value;

pub use expression::*;
pub use ontology::*;
pub use query::*;
pub use scene::*;
pub use shape::*;
pub use timing::*;
pub use value::*;
