//! The public front of the library.

mod proof;
mod question;
mod report;
mod watch;

use std::sync::Weak;

use indicatif::ProgressBar;

pub use self::proof::Proof;
pub use self::question::{Canceller, Question};
pub use self::report::{Report, ReportOptions};
pub use self::watch::{Change, Watch};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::inspect;
use crate::kb::{KnowledgeBase, Sources};
use crate::model::{Crs, Duration, Value};
use crate::query::{self, Answer, Query, Settings};
use crate::source::MemoryFiles;
use crate::standing::Watcher;

/// A loaded ontology and its facts, in memory or in PostGIS.
pub struct Engine {
    kb: KnowledgeBase,
    /// It names the files and frames, whose contents are not kept.
    sources: Sources,
    /// It holds the limits.
    settings: Settings,
    watcher: Watcher,
    /// The id of each standing query, with what tells whether its `Watch` has been dropped.
    watches: Vec<(usize, Weak<()>)>,
}

impl Engine {
    /// Reads the files, and connects to the database if there is one.
    pub fn open(sources: &Sources) -> Result<Self, Diagnostic> {
        let mut kb = KnowledgeBase::open(sources, &ProgressBar::hidden()).map_err(about_data)?;
        kb.warnings = kb.take_warnings().into_iter().map(about_data).collect();
        let (mut sources, mut watcher) = (sources.clone(), Watcher::default());
        sources.options.memory = MemoryFiles::default();
        (watcher.has_pulls, watcher.settings.delay) = (true, Duration::ZERO);
        Ok(Self { kb, sources, settings: Settings::default(), watcher, watches: Vec::new() })
    }

    /// Adds the facts of more files or frames, or none if one of them cannot be read. They are read by their own
    /// options, and are never written to the database.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// engine.add(&Sources::new().bytes("more.facts", "Tram(t1)"))?;
    /// assert_eq!(engine.ask(&Question::new("q(x) : Tram(x)"))?.rows().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add(&mut self, sources: &Sources) -> Result<(), Diagnostic> {
        if !sources.ontologies.is_empty() || sources.database.is_some() {
            return Err(about_data(Diagnostic::new(
                "an ontology or a database can only be given at the start",
            )));
        }
        let known = self.kb.warnings.len();
        self.kb.read_over(&sources.data, &sources.options).map_err(about_data)?;
        self.kb.warnings[known..].iter_mut().for_each(|warning| *warning = about_data(warning.clone()));
        let new = sources
            .data
            .iter()
            .chain(&sources.options.gates)
            .filter(|path| !self.sources.data.contains(path));
        self.sources.data.extend(new.cloned().collect::<Vec<_>>());
        Ok(())
    }

    /// Answers the last rule of the question.
    pub fn ask(&mut self, question: &Question) -> Result<Answer, Diagnostic> {
        self.with(question, query::answer)
    }

    /// A geometry in WKT for each row of the answer to a question: the row's first, or else the place of the first thing
    /// that it names, at the row's time. A row that names nothing with a place has none.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let question = Question::named("red-light-violation").events();
    /// let answer = engine.ask(&question)?;
    /// assert!(engine.places(&question, &answer)?[0].as_ref().unwrap().starts_with("POINT"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn places(
        &mut self,
        question: &Question,
        answer: &Answer,
    ) -> Result<Vec<Option<String>>, Diagnostic> {
        let found = self.with(question, |kb, _, settings| inspect::places(kb, answer, settings))?;
        let place = |(row, found): (&[Value], Option<Value>)| row.iter().chain(&found).find_map(Value::wkt);
        Ok(answer.values().zip(found).map(place).collect())
    }

    /// The coordinate system of the geometries in answers.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// assert_eq!(engine.crs(), wayside::Crs::Local);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn crs(&self) -> Crs {
        self.kb.crs().unwrap_or_default()
    }

    /// Sets how long an answer may take, and how many rows a rule may need. At first those are 120 s and ten million.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// engine.set_limits(std::time::Duration::from_secs(10), 100);
    /// let error = engine.ask(&Question::new("q(v, p) : pos(v, p)[all]")).unwrap_err();
    /// assert_eq!(error.kind(), wayside::DiagnosticKind::Limit);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn set_limits(&mut self, timeout: std::time::Duration, max_rows: usize) {
        self.settings.timeout = Duration::from_seconds(timeout.as_secs_f64()).unwrap_or(Duration::FOREVER);
        self.settings.max_rows = max_rows.min(u32::MAX as usize);
    }

    /// The warnings of loading and asking since the last call.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.kb.take_warnings().into_iter().map(about_query).collect()
    }

    fn empty_query(&self) -> Query {
        let mut query = Query::default();
        query.zone.clone_from(&self.sources.options.zone);
        query
    }

    fn with<T>(
        &mut self,
        question: &Question,
        work: impl FnOnce(&mut KnowledgeBase, &Query, &Settings) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        self.end_dropped_watches();
        let read = question.read(self.empty_query(), &self.settings);
        read.and_then(|(query, settings)| work(&mut self.kb, &query, &settings)).map_err(about_query)
    }
}

fn about_data(cause: Diagnostic) -> Diagnostic {
    cause.of_kind(DiagnosticKind::Data)
}

fn about_query(cause: Diagnostic) -> Diagnostic {
    let is_outage = cause.is_transient() && cause.place().is_none();
    cause.of_kind(if is_outage { DiagnosticKind::Database } else { DiagnosticKind::Query })
}
