//! Numbers in cells, with a decimal point or a decimal comma.

use super::cell::Cell;
use crate::diagnostic::{Diagnostic, Result, excerpt};

/// What programs write for a missing number, besides NaN and the infinities.
const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "<na>", "null", "none", "\\n", "-"];

#[derive(Clone, Copy)]
pub struct Numbers {
    /// Where commas do not separate cells.
    may_have_commas: bool,
    /// Whether decimals have a comma, once a number has shown it.
    decimal_comma: Option<bool>,
}

impl Numbers {
    pub fn new(separator: u8) -> Self {
        Self { may_have_commas: ![0, b','].contains(&separator), decimal_comma: None }
    }

    /// Takes over what a later part of the file has shown. False if that contradicts this part.
    pub fn absorb(&mut self, later: Self) -> bool {
        later.decimal_comma.is_none_or(|shown| *self.decimal_comma.get_or_insert(shown) == shown)
    }

    /// `None` for a cell that says that it has no number.
    #[inline]
    pub fn optional(&mut self, cell: Cell) -> Result<Option<f64>> {
        match self.read(cell)? {
            Some(number) => Ok(Some(number).filter(|number| number.is_finite())),
            None if cell.is_empty() || MISSING.contains(&&*cell.text().to_lowercase()) => Ok(None),
            None => Err(Diagnostic::new(format!("`{}` is not a number", excerpt(&cell.text())))
                .hint("write plain digits, without a unit or a thousands separator; leave a cell empty for no value")),
        }
    }

    /// `None` for other cells than numbers. `NaN` and `inf` are numbers that are not finite.
    #[inline]
    pub fn read(&mut self, cell: Cell) -> Result<Option<f64>> {
        match cell {
            Cell::Text(text) => self.parse(text),
            Cell::Number(number) => Ok(Some(number)),
            Cell::Whole(number) => Ok(Some(number as f64)),
            _ => Ok(None),
        }
    }

    #[inline]
    fn parse(&mut self, text: &str) -> Result<Option<f64>> {
        let (number, has_comma) = match fast_float2::parse::<f64, _>(text) {
            Ok(number) => (number, false),
            Err(_) => {
                match text.replace('−', "-").replacen(',', ".", usize::from(self.may_have_commas)).parse() {
                    Ok(number) => (number, text.contains(',')),
                    Err(_) => return Ok(None),
                }
            }
        };
        if !number.is_finite() && text.contains(|c: char| c.is_ascii_digit()) {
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
