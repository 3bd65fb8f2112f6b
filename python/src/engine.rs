//! The engine, and the arguments that Python gives it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use wayside::arrow_array::ffi_stream::RecordBatchStreamReader;
use wayside::{Canceller, Diagnostic, ReportOptions};

use crate::errors::{exception, warn};
use crate::interrupt::interruptible;
use crate::results::{self, Answer, Report, Watch};

#[pyclass(frozen, module = "wayside._native")]
pub struct Engine(Arc<Mutex<wayside::Engine>>);

/// The attributes of a `wayside._inputs.Sources`.
#[derive(FromPyObject)]
struct Sources {
    data: Vec<Source>,
    gates: Vec<Source>,
    ontologies: Vec<PathBuf>,
    database: Option<String>,
    options: Vec<(String, String)>,
}

/// Those in memory come after their names.
#[derive(FromPyObject)]
enum Source {
    Path(PathBuf),
    Frame(String, #[pyo3(from_py_with = stream_in)] RecordBatchStreamReader),
    Bytes(String, Vec<u8>),
}

/// The attributes of a `wayside._inputs.Question`.
#[derive(FromPyObject)]
struct Question {
    text: String,
    is_name: bool,
    head: Option<String>,
    parameters: Vec<(String, String)>,
    at: Option<f64>,
    start: Option<f64>,
    end: Option<f64>,
    as_known: bool,
    lists_events: bool,
}

fn stream_in(capsule: &Bound<PyAny>) -> PyResult<RecordBatchStreamReader> {
    crate::frames::import(capsule.cast::<PyCapsule>()?)
}

impl Sources {
    fn read(self, canceller: &Canceller) -> Result<wayside::Sources, Diagnostic> {
        let add = |all: wayside::Sources, source| match source {
            Source::Path(path) => Ok(all.data(path)),
            Source::Frame(name, reader) => all.frame(&name, reader),
            Source::Bytes(name, content) => Ok(all.bytes(&name, content)),
        };
        let mut all = self.ontologies.into_iter().fold(wayside::Sources::new(), wayside::Sources::ontology);
        all = self.database.into_iter().fold(all, wayside::Sources::database);
        all = self.options.iter().try_fold(all, |all, (name, value)| all.option(name, value))?;
        all = self.data.into_iter().try_fold(all, add)?;
        all = self
            .gates
            .into_iter()
            .try_fold(all, |all, source| add(all, source).map(wayside::Sources::as_gates))?;
        Ok(all.cancelled_by(canceller))
    }
}

impl Question {
    fn read(self, canceller: &Canceller) -> wayside::Question {
        let mut own = if self.is_name {
            wayside::Question::named(self.text)
        } else {
            wayside::Question::new(self.text)
        };
        own = self.head.iter().fold(own, |own, head| own.head(head));
        own = self.parameters.iter().fold(own, |own, (name, value)| own.set(name, value));
        own = self.at.into_iter().fold(own, wayside::Question::at);
        own = if self.as_known { own.as_known() } else { own };
        own = if self.lists_events { own.events() } else { own };
        own.between(self.start, self.end).cancelled_by(canceller)
    }
}

impl Engine {
    /// Calls from several threads take turns.
    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&mut wayside::Engine, &Canceller) -> Result<T, Diagnostic> + Send + 'static,
    ) -> PyResult<T> {
        let shared = self.0.clone();
        let (outcome, warnings) = interruptible(py, move |canceller| {
            let mut engine = shared.lock().unwrap_or_else(PoisonError::into_inner);
            (work(&mut engine, canceller), engine.take_warnings())
        })?;
        warn(py, &warnings)?;
        outcome.map_err(|cause| exception(py, &cause))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn open(py: Python, sources: Sources, timeout: Duration, max_rows: usize) -> PyResult<Self> {
        let opened = interruptible(py, |canceller| wayside::Engine::open(&sources.read(canceller)?))?;
        let mut engine = opened.map_err(|cause| exception(py, &cause))?;
        engine.set_limits(timeout, max_rows);
        warn(py, &engine.take_warnings())?;
        Ok(Self(Arc::new(Mutex::new(engine))))
    }

    fn is_local(&self, py: Python) -> PyResult<bool> {
        self.run(py, |engine, _| Ok(engine.crs() == wayside::Crs::Local))
    }

    fn add(&self, py: Python, sources: Sources) -> PyResult<()> {
        self.run(py, |engine, canceller| engine.add(&sources.read(canceller)?))
    }

    fn ask(&self, py: Python, question: Question) -> PyResult<Answer> {
        self.run(py, |engine, canceller| engine.ask(&question.read(canceller))).map(Answer)
    }

    fn places(&self, py: Python, question: Question, answer: Py<Answer>) -> PyResult<Vec<Option<String>>> {
        self.run(py, move |engine, canceller| engine.places(&question.read(canceller), &answer.get().0))
    }

    fn why<'py>(
        &self,
        py: Python<'py>,
        question: Question,
        answer: Py<Answer>,
        row: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        results::proof(
            py,
            self.run(py, move |engine, canceller| {
                engine.why(&question.read(canceller), &answer.get().0, row)
            })?,
        )
    }

    fn why_not<'py>(&self, py: Python<'py>, question: Question, row: String) -> PyResult<Bound<'py, PyAny>> {
        results::proof(
            py,
            self.run(py, move |engine, canceller| engine.why_not(&question.read(canceller), &row))?,
        )
    }

    fn watch(&self, py: Python, question: Question, every: f64, lateness: Option<f64>) -> PyResult<Watch> {
        let watch =
            self.run(py, move |engine, canceller| engine.watch(&question.read(canceller), every, lateness))?;
        Ok(Watch(Arc::new(Mutex::new(watch))))
    }

    fn next_change(&self, py: Python, watch: &Watch) -> PyResult<Option<(Answer, Answer)>> {
        let watch = watch.0.clone();
        let change = self.run(py, move |engine, canceller| {
            engine.next_change(&mut watch.lock().unwrap_or_else(PoisonError::into_inner), canceller)
        })?;
        Ok(change.map(|change| (Answer(change.added), Answer(change.removed))))
    }

    fn report(
        &self,
        py: Python,
        title: String,
        period: f64,
        parameters: Vec<(String, String)>,
    ) -> PyResult<Report> {
        let mut options = ReportOptions::default();
        (options.title, options.period, options.parameters) = (Some(title), Some(period), parameters);
        let report = self.run(py, move |engine, canceller| {
            options.canceller = canceller.clone();
            engine.report(&options)
        });
        report.map(Report)
    }
}
