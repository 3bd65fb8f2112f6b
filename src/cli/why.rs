//! `wayside why` and `wayside why-not`.

use super::args::{Inquiry, Shared};
use super::console::{print, warned};
use crate::diagnostic::Result;
use crate::explain::{Explain, Explanation, RowPattern};
use crate::output::write_explanation;

/// Of one step's facts or cases in the table format, unless `--limit` says otherwise.
const SHOWN: usize = 4;

pub fn run(inquiry: &Inquiry, shared: &Shared, inquire: Explain) -> Result<()> {
    let query = if inquiry.events { inquiry.query.read_events(shared) } else { inquiry.query.read(shared) }?;
    let pattern = RowPattern::parse(&inquiry.row)?;
    let mut kb = super::open_with_facts(&shared.sources())?;
    show(&warned(&mut kb, |kb| inquire(kb, &query, &shared.settings(), &pattern))?, shared)
}

pub fn show(explanation: &Explanation, shared: &Shared) -> Result<()> {
    let shown = shared.arrangement().limit.unwrap_or(SHOWN);
    print(|out| write_explanation(explanation, shared.printer().format, shown, out))
}
