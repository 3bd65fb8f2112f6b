//! Runs a property over generated cases, and reports the smallest case that breaks it.

mod answers;
mod program;
mod shrink;
mod tolerance;

pub use answers::{Rows, ask, ask_text, cells, expect_close, expect_same, files, open_files, open_files_in};
pub use program::{ask_repl, json_rows, run};
pub use tolerance::Tolerance;

use crate::generate::{Dice, Generator};
use crate::model::{Case, Time, seconds};

const SEED: u64 = 2016;

pub enum Failure {
    /// The engine gave an error for valid input.
    Refused(String),
    Differs(String),
}

/// For each answer that was compared, whether it had rows.
pub type Verdict = Result<Vec<bool>, Failure>;

pub struct Property<'a> {
    /// They take turns.
    pub generators: &'a [Generator],
    pub cases: u64,
    /// Two empty answers agree whatever the engine does, so this percentage must have rows.
    pub least_with_rows: usize,
}

impl Property<'_> {
    pub fn check(&self, test: impl Fn(&Case) -> Verdict) {
        let seed = setting("PROPTEST_RNG_SEED").unwrap_or(SEED);
        let mut had_rows = Vec::new();
        for (number, generate) in
            (0..setting("PROPTEST_CASES").unwrap_or(self.cases)).zip(self.generators.iter().cycle())
        {
            let case = generate(&mut Dice::new(seed, number));
            match test(&case) {
                Ok(answers) => had_rows.extend(answers),
                Err(failure) => {
                    let (case, Failure::Refused(text) | Failure::Differs(text)) =
                        shrink::shrink(case, failure, &test);
                    panic!("case {number} of PROPTEST_RNG_SEED={seed} fails, and shrinks to\n{case}{text}");
                }
            }
        }
        let (with_rows, all) = (had_rows.iter().filter(|had| **had).count(), had_rows.len());
        println!("{with_rows} of {all} answers had rows");
        assert!(with_rows > 0 && with_rows * 100 >= all * self.least_with_rows, "too few answers had rows");
    }
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

impl Failure {
    /// For properties that ask a query at other instants than its own.
    pub fn at(self, now: Option<Time>) -> Self {
        match now {
            Some(now) => self.noting(&format!("when asked at {}", seconds(now))),
            None => self,
        }
    }

    pub fn noting(self, note: &str) -> Self {
        match self {
            Self::Refused(text) => Self::Refused(format!("{text}\n{note}")),
            Self::Differs(text) => Self::Differs(format!("{text}\n{note}")),
        }
    }
}
