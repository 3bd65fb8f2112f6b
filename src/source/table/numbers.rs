//! Numbers in cells, with a decimal point or a decimal comma.

use crate::diagnostic::{Diagnostic, Result, excerpt};

#[derive(Clone, Copy)]
pub struct Numbers {
    /// Where commas do not separate cells.
    may_have_commas: bool,
    /// Whether decimals have a comma, once a number has shown it.
    decimal_comma: Option<bool>,
}

impl Numbers {
    pub fn new(separator: u8) -> Self {
        Self { may_have_commas: separator != b',', decimal_comma: None }
    }

    /// Takes over what a later part of the file has shown. False if that contradicts this part.
    pub fn absorb(&mut self, later: Self) -> bool {
        later.decimal_comma.is_none_or(|shown| *self.decimal_comma.get_or_insert(shown) == shown)
    }

    #[inline]
    pub fn required(&mut self, text: &str) -> Result<f64> {
        self.read(text)?.ok_or_else(|| {
            let cause = if text.is_empty() { "the cell is empty".into() } else { format!("`{}` is not a number", excerpt(text)) };
            Diagnostic::new(cause).hint("write plain digits, without a unit or a thousands separator; leave a cell empty for no value")
        })
    }

    /// `None` for text.
    #[inline]
    pub fn read(&mut self, text: &str) -> Result<Option<f64>> {
        let (number, has_comma) = match fast_float2::parse::<f64, _>(text) {
            Ok(number) => (number, false),
            Err(_) => {
                match text.replace('−', "-").replacen(',', ".", usize::from(self.may_have_commas)).parse() {
                    Ok(number) => (number, text.contains(',')),
                    Err(_) => return Ok(None),
                }
            }
        };
        if !number.is_finite() {
            return Err(Diagnostic::new(format!("`{}` is not a finite number", excerpt(text)))
                .hint("leave a cell empty for no value"));
        }
        if self.may_have_commas
            && (has_comma || text.contains('.'))
            && *self.decimal_comma.get_or_insert(has_comma) != has_comma
        {
            let cause = format!(
                "`{}` is ambiguous, since this file has numbers with a point and numbers with a comma",
                excerpt(text)
            );
            return Err(Diagnostic::new(cause).hint("save it without thousands separators"));
        }
        Ok(Some(number))
    }
}
