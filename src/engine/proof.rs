//! Why a row is in an answer, and why one is not.

use super::{Engine, Question};
use crate::diagnostic::Diagnostic;
use crate::explain::{self, Explain, Reason, RowPattern};
use crate::model::{Interval, Value};
use crate::query::{Answer, Settings};

/// One step of a proof, or of the search for one. Its times are clock times.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proof {
    /// What holds or fails, as an atom or a condition with its values.
    pub text: String,
    /// What the step's rule `says`, with its values.
    pub sentence: Option<String>,
    /// The ontology's axioms that the step uses.
    pub axioms: Vec<String>,
    /// The facts that it rests on.
    pub facts: Vec<String>,
    /// The steps that it rests on.
    pub steps: Vec<Self>,
}

impl Proof {
    fn of(Reason { text, sentence, axioms, facts, steps, .. }: Reason) -> Self {
        Self { text, sentence, axioms, facts, steps: steps.into_iter().map(Self::of).collect() }
    }
}

impl Engine {
    /// Proves the row with this index in the answer to a question.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let question = Question::named("red-light-violation").events();
    /// let answer = engine.ask(&question)?;
    /// let proof = engine.why(&question, &answer, 0)?;
    /// assert!(proof.sentence.unwrap().ends_with("at 59 km/h, 1.3 s into red"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn why(&mut self, question: &Question, answer: &Answer, row: usize) -> Result<Proof, Diagnostic> {
        let start = answer
            .values()
            .nth(row)
            .and_then(|row| row.first())
            .and_then(Value::instant)
            .filter(|_| answer.is_series);
        self.explain(question, explain::why, RowPattern::of(answer, row.saturating_add(1)), |settings| {
            Settings {
                at: Some(answer.at),
                starts: start.map_or(settings.starts, Interval::instant),
                ..settings
            }
        })
    }

    /// Finds what keeps a row out of the answer. The row is written as for `--row`; an empty text stands for any row.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let failure = engine.why_not(&Question::named("papers/q1").at(60.0), "car=car1")?;
    /// assert!(failure.steps[0].text.starts_with("`speed(car1, kmh)[avg, 10s]` fails"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn why_not(&mut self, question: &Question, row: &str) -> Result<Proof, Diagnostic> {
        self.explain(question, explain::why_not, RowPattern::parse(row), |settings| settings)
    }

    fn explain(
        &mut self,
        question: &Question,
        inquire: Explain,
        row: Result<RowPattern, Diagnostic>,
        adjust: impl FnOnce(Settings) -> Settings,
    ) -> Result<Proof, Diagnostic> {
        self.with(question, |kb, query, settings| {
            let settings = adjust(Settings { shows_clock_times: true, ..settings.clone() });
            inquire(kb, query, &settings, &row?).map(|explanation| Proof::of(explanation.reason))
        })
    }
}
