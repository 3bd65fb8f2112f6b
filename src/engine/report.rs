//! The traffic study of a recording.

use std::path::Path;

use super::{Canceller, Engine, about_query};
use crate::diagnostic::Diagnostic;
use crate::query::Settings;
use crate::study::{Request, Study, Target};

/// The choices of `wayside report`. Start from the default, and set its fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// The heading, if it is not "Traffic study".
    pub title: Option<String>,
    /// The seconds of each period that is counted, if those are not 15 minutes.
    pub period: Option<f64>,
    /// Other values for parameters of the study's patterns, each after its name.
    pub parameters: Vec<(String, String)>,
    /// What can stop the work.
    pub canceller: Canceller,
}

/// A finished traffic study.
pub struct Report {
    study: Study,
    /// The files that it is made from, which it must not overwrite.
    inputs: Vec<std::path::PathBuf>,
}

impl Engine {
    /// Makes the study of the whole recording. The gates that it finds are its own, and no query sees them.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// # let mut engine = Engine::open(&Sources::new().data("demo"))?;
    /// let mut options = wayside::ReportOptions::default();
    /// options.period = Some(60.0);
    /// let report = engine.report(&options)?;
    /// assert!(report.html()?.contains("Periods of 1 min"));
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("study.xlsx");
    /// report.save(&path)?;
    /// assert!(path.is_file());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&mut self, options: &ReportOptions) -> Result<Report, Diagnostic> {
        let Self { sources, .. } = self;
        let inputs = [&sources.data[..], &sources.options.gates, &sources.ontologies].concat();
        self.study(options).map(|study| Report { study, inputs }).map_err(about_query)
    }

    fn study(
        &mut self,
        ReportOptions { title, period, parameters, canceller }: &ReportOptions,
    ) -> Result<Study, Diagnostic> {
        let mut request = Request::new(self.empty_query(), &self.sources);
        parameters.iter().try_for_each(|(name, value)| request.query.set(name, value))?;
        request.title = title.clone().unwrap_or(request.title);
        request.period = period.map_or(Ok(request.period), super::watch::period)?;
        request.settings = Settings { cancelled: canceller.0.clone(), ..self.settings.clone() };
        let mut own = self.kb.fork_with(self.sources.database.as_deref())?;
        let study = Study::compile(&mut own, request);
        self.kb.warnings.append(&mut own.warnings);
        study
    }
}

impl Report {
    /// The study as one page that needs nothing else.
    pub fn html(&self) -> Result<String, Diagnostic> {
        self.study.page()
    }

    /// Writes a page for `.html`, a workbook for `.xlsx`, and else a folder of CSV files, as `--out` does.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Diagnostic> {
        Target::new(path.as_ref(), &self.inputs)?.write(&self.study).map(drop)
    }
}
