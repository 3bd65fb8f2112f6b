//! What is asked, and how the work on it is cancelled.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::diagnostic::Result;
use crate::kb::Sources;
use crate::model::{Duration, Interval, Time};
use crate::query::{Query, Settings};

/// A query, its parameters, and the instant to answer it at.
#[derive(Clone, Debug, Default)]
pub struct Question {
    text: String,
    file: Option<PathBuf>,
    head: Option<String>,
    parameters: Vec<(String, String)>,
    at: Option<f64>,
    starts: [Option<f64>; 2],
    as_known: bool,
    lists_events: bool,
    canceller: Canceller,
}

/// Stops work from another thread. Its clones are one switch, which stays cancelled.
///
/// ```
/// use wayside::{Canceller, DiagnosticKind, Engine, Question, Sources};
///
/// let (mut engine, canceller) = (Engine::open(&Sources::new().data("demo"))?, Canceller::default());
/// let question = Question::named("conflicts").events().cancelled_by(&canceller);
/// std::thread::spawn(move || canceller.cancel()).join().unwrap();
/// assert_eq!(engine.ask(&question).unwrap_err().kind(), DiagnosticKind::Cancelled);
/// # Ok::<(), wayside::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Canceller(pub(super) Arc<AtomicBool>);

impl Canceller {
    /// Makes the work that has this canceller fail soon, with [`Cancelled`](crate::DiagnosticKind::Cancelled).
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Sources {
    /// Lets a [`Canceller`] stop the reading, between two files or within a table.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// let canceller = wayside::Canceller::default();
    /// canceller.cancel();
    /// assert!(Engine::open(&Sources::new().bytes("a.facts", "Car(c1)").cancelled_by(&canceller)).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancelled_by(mut self, canceller: &Canceller) -> Self {
        self.options.cancelled = canceller.0.clone();
        self
    }
}

impl Question {
    /// Asked at the latest instant at which a recorded fact starts, with hindsight.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// As [`new`](Self::new), for a query file or the name of a bundled pattern.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// assert_eq!(engine.ask(&Question::named("speeding").at(30.0))?.rows().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn named(file: impl Into<PathBuf>) -> Self {
        Self { file: Some(file.into()), ..Self::default() }
    }

    /// Sets `now`, in seconds since the Unix epoch.
    pub fn at(self, seconds: f64) -> Self {
        Self { at: Some(seconds), ..self }
    }

    /// Hides whatever was recorded after `now`.
    pub fn as_known(self) -> Self {
        Self { as_known: true, ..self }
    }

    /// Asks for the events of the whole recording: the items of the last timed head, each after its start and its end.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let events = engine.ask(&Question::named("red-light-violation").events())?;
    /// assert_eq!(events.columns()[..3], ["start", "end", "vehicle"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn events(self) -> Self {
        Self { lists_events: true, ..self }
    }

    /// Keeps to the events that start, or the ticks of a [`Watch`](crate::Watch) that lie, between two instants.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let later = Question::named("red-light-violation").events().between(Some(40.0), None);
    /// assert_eq!(engine.ask(&later)?.rows().len(), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn between(self, from: Option<f64>, to: Option<f64>) -> Self {
        Self { starts: [from, to], ..self }
    }

    /// Gives a parameter another value, written as in a query.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let lenient = Question::named("speeding").events().set("tolerance", "20km/h");
    /// assert_eq!(engine.ask(&lenient)?.rows().len(), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.parameters.push((name.into(), value.to_string()));
        self
    }

    /// Answers another head than the last.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// assert_eq!(engine.ask(&Question::new("a(x) : Bus(x)  b(y) : Car(y)").head("a"))?.columns(), ["x"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn head(self, name: &str) -> Self {
        Self { head: Some(name.into()), ..self }
    }

    /// Lets a [`Canceller`] stop the work on this question.
    pub fn cancelled_by(self, canceller: &Canceller) -> Self {
        Self { canceller: canceller.clone(), ..self }
    }

    pub(super) fn read(&self, mut empty: Query, limits: &Settings) -> Result<(Query, Settings)> {
        self.parameters.iter().try_for_each(|(name, value)| empty.set(name, value))?;
        let mut query =
            self.file.as_ref().map_or_else(|| empty.with_text(&self.text), |file| empty.with_file(file))?;
        Query::check_overrides(&[&query])?;
        query.choose_goal(self.head.as_deref(), self.lists_events)?;
        let time =
            |seconds: Option<f64>| seconds.map(|seconds| Time::parse(&seconds.to_string())).transpose();
        let settings = Settings {
            at: time(self.at)?,
            starts: Interval::new(
                time(self.starts[0])?.unwrap_or(Time::MIN),
                time(self.starts[1])?.unwrap_or(Time::MAX),
            ),
            delay: if self.as_known { Duration::ZERO } else { Duration::FOREVER },
            cancelled: self.canceller.0.clone(),
            ..limits.clone()
        };
        Ok((query, settings))
    }
}
