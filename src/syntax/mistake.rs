//! The parsers' error type.

use nom::error::{ErrorKind, ParseError};
use nom::{Err, IResult, Parser};

use super::Span;
use crate::diagnostic::{Diagnostic, excerpt};

pub type Parsed<'a, T> = IResult<&'a str, T, Mistake>;

#[derive(Debug)]
pub struct Mistake {
    pub span: Span,
    /// `None` while another alternative may still match.
    cause: Option<Diagnostic>,
}

impl Mistake {
    pub fn from_nom(error: Err<Self>) -> Self {
        match error {
            Err::Error(mistake) | Err::Failure(mistake) => mistake,
            Err::Incomplete(_) => Self::from_error_kind("", ErrorKind::Eof),
        }
    }

    /// Whether more text could still mend it.
    pub fn is_at_end(&self) -> bool {
        self.span.left_at_start == 0
    }

    pub fn into_cause(self) -> Diagnostic {
        self.cause.unwrap_or_else(|| Diagnostic::new("this cannot be read"))
    }
}

impl ParseError<&str> for Mistake {
    fn from_error_kind(input: &str, _: ErrorKind) -> Self {
        Self { span: Span::between(input, input), cause: None }
    }

    fn append(_: &str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

/// A mistake that ends the parse.
pub fn failure(span: Span, cause: Diagnostic) -> Err<Mistake> {
    Err::Failure(Mistake { span, cause: Some(cause) })
}

/// Says what should have stood at the start of `input`, and what does.
pub fn unexpected(input: &str, wanted: &str, hint: &str) -> Err<Mistake> {
    let word = input.find(|c: char| !c.is_alphanumeric()).unwrap_or(input.len());
    let (token, rest) = input.split_at(word.max(input.chars().next().map_or(0, char::len_utf8)));
    let found = if token.is_empty() { "the text ends".into() } else { format!("found `{}`", excerpt(token)) };
    let cause = Diagnostic::new(format!("expected {wanted}, but {found}"));
    failure(Span::between(input, rest), if hint.is_empty() { cause } else { cause.hint(hint) })
}

/// Runs `parser` after any blanks, and ends the parse if it does not match.
pub fn expect<'a, T>(
    wanted: &'static str,
    hint: &'static str,
    mut parser: impl Parser<&'a str, Output = T, Error = Mistake>,
) -> impl FnMut(&'a str) -> Parsed<'a, T> {
    move |input| {
        let input = super::token::skip_blanks(input);
        match parser.parse(input) {
            Err(Err::Error(_)) => Err(unexpected(input, wanted, hint)),
            outcome => outcome,
        }
    }
}
