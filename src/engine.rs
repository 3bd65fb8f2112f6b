//! The public front of the library.

use indicatif::ProgressBar;

use crate::diagnostic::Diagnostic;
use crate::kb::{KnowledgeBase, Sources};
use crate::model::{Duration, Time};
use crate::query::{self, Answer, Query, Settings};

/// A loaded ontology and its facts, in memory or in PostGIS.
pub struct Engine {
    kb: KnowledgeBase,
}

/// The text of a query, and the instant to answer it at.
#[derive(Clone, Debug)]
pub struct Question {
    text: String,
    at: Option<f64>,
    as_known: bool,
}

impl Question {
    /// Asked at the latest instant at which a recorded fact starts, with hindsight.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), at: None, as_known: false }
    }

    /// Sets `now`, in seconds since the Unix epoch.
    pub fn at(self, seconds: f64) -> Self {
        Self { at: Some(seconds), ..self }
    }

    /// Hides whatever was recorded after `now`.
    pub fn as_known(self) -> Self {
        Self { as_known: true, ..self }
    }
}

impl Engine {
    /// Reads the files, and connects to the database if there is one.
    pub fn open(sources: &Sources) -> Result<Self, Diagnostic> {
        KnowledgeBase::open(sources, &ProgressBar::hidden()).map(|kb| Self { kb })
    }

    /// Answers the last rule of the question.
    pub fn ask(&mut self, question: &Question) -> Result<Answer, Diagnostic> {
        let at = question.at.map(|seconds| Time::parse(&seconds.to_string())).transpose()?;
        let delay = if question.as_known { Duration::ZERO } else { Duration::FOREVER };
        let settings = Settings { at, delay, ..Settings::default() };
        query::answer(&mut self.kb, &Query::default().with_text(&question.text)?, &settings)
    }

    /// The warnings of loading and asking since the last call.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.kb.take_warnings()
    }
}
