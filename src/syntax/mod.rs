//! Text to syntax tree: queries, and the lines of `.facts` files.

mod ast;
mod expression;
mod fact;
mod mistake;
mod program;
mod token;

pub use ast::*;
pub use fact::{FactLine, WrittenFact, in_quotes, parse_fact_line, spelt};
pub use program::{is_incomplete, parse_program};
pub use token::{looks_like_wkt, parse_constant, parse_duration};
