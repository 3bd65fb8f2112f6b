//! What to load.

use std::path::PathBuf;

use arrow_array::RecordBatchReader;

use crate::diagnostic::{Diagnostic, DiagnosticKind, without_passwords};
use crate::model::{Crs, Duration};
use crate::source::{Frame, ReadOptions};

/// The ontologies, data files and database of an [`Engine`](crate::Engine), as the flags of the same names give them.
#[derive(Clone, Default)]
pub struct Sources {
    pub(crate) ontologies: Vec<PathBuf>,
    pub(crate) data: Vec<PathBuf>,
    pub(crate) database: Option<String>,
    pub(crate) options: ReadOptions,
    /// The retention that an ingest sets for the database.
    pub(crate) retention: Option<Duration>,
    /// Whether one pass of timed rules is all that will read the files, so that most facts can wait on disk.
    pub(crate) may_swap: bool,
}

impl Sources {
    /// Starts with the bundled ontology and no data.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an RDF file. The bundled ontology is then left out, unless `builtin` is added too.
    pub fn ontology(mut self, path: impl Into<PathBuf>) -> Self {
        self.ontologies.push(path.into());
        self
    }

    /// Adds a data file or a folder of them. `demo` is the generated scene.
    pub fn data(mut self, path: impl Into<PathBuf>) -> Self {
        self.data.push(path.into());
        self
    }

    /// Answers from the PostGIS database at this URL, with any files laid over it.
    pub fn database(mut self, url: impl Into<String>) -> Self {
        self.database = Some(url.into());
        self
    }

    /// Sets the coordinate system, for files that do not declare one.
    pub fn crs(mut self, crs: Crs) -> Self {
        self.options.crs = Some(crs);
        self
    }

    /// Adds a data file that is in memory. Messages call it by its `name`, and a later one of that name replaces it.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// let mut engine = Engine::open(&Sources::new().bytes("cars.facts", "Car(c1)\nCar(c2)"))?;
    /// assert_eq!(engine.ask(&Question::new("q(x) : Vehicle(x)"))?.rows().len(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn bytes(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.data.push(self.options.memory.add(name, content.into().into()));
        self
    }

    /// Adds a data frame, which is read as a table file with the same columns would be. Its buffers are not copied.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// use std::sync::Arc;
    /// use wayside::arrow_array::{ArrayRef, Float64Array, RecordBatch, RecordBatchIterator, StringArray};
    ///
    /// let numbers = |all: [f64; 2]| Arc::new(Float64Array::from(all.to_vec())) as ArrayRef;
    /// let ids = Arc::new(StringArray::from(vec!["c1", "c1"])) as ArrayRef;
    /// let batch = RecordBatch::try_from_iter([("time", numbers([0.0, 1.0])), ("id", ids), ("speed", numbers([30.0, 34.0]))])?;
    /// let frame = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    /// let mut engine = Engine::open(&Sources::new().frame("speeds", frame)?)?;
    /// assert_eq!(engine.ask(&Question::new("q(v) : speed(v, 32)[avg, 5s]"))?.rows().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn frame(mut self, name: &str, frame: impl RecordBatchReader) -> Result<Self, Diagnostic> {
        let frame =
            Frame::collect(frame).map_err(|cause| cause.within(name).of_kind(DiagnosticKind::Data))?;
        self.data.push(self.options.memory.add_frame(name, frame));
        Ok(self)
    }

    /// Takes the lines of the data that was added last as gates, and its polygons as zones, as `--gates` does.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// let line = r#"{"type": "LineString", "coordinates": [[-50, -20], [-50, 20]]}"#;
    /// let sources = Sources::new().data("demo").bytes("west.geojson", line).as_gates().option("crs", "local")?;
    /// assert!(Engine::open(&sources)?.ask(&Question::named("gate-counts").events())?.rows().len() > 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn as_gates(mut self) -> Self {
        self.options.gates.extend(self.data.pop());
        self
    }

    /// Sets how files are read, with the text of the flag of that name: `crs`, `origin`, `columns`, `position`,
    /// `driving_side`, `tz` or `fps`. `columns` takes one entry, and repeats. `tz` is the zone of answers too.
    ///
    /// ```
    /// # use wayside::{Engine, Question, Sources};
    /// let sources = Sources::new().bytes("a.csv", "time,id,v\n0,c1,10").option("columns", "speed=v:m/s")?;
    /// assert_eq!(Engine::open(&sources)?.ask(&Question::new("q(v) : speed(v, 36)[1s]"))?.rows().len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn option(mut self, name: &str, value: &str) -> Result<Self, Diagnostic> {
        self.options.set(name, value).map(|()| self).map_err(|cause| cause.of_kind(DiagnosticKind::Data))
    }

    /// The files and the database, without the folders of this machine or a password, since a study is handed on.
    pub(crate) fn names(&self) -> Vec<String> {
        let files = self.data.iter().chain(&self.options.gates).chain(&self.ontologies);
        let named =
            files.map(|file| file.file_name().unwrap_or(file.as_os_str()).to_string_lossy().into_owned());
        named.chain(self.database.clone().map(without_passwords)).collect()
    }

    /// Whether all data can be read a second time. Pipes and cameras cannot.
    pub(crate) fn can_be_read_again(&self) -> bool {
        self.data
            .iter()
            .all(|path| path.is_file() || path.is_dir() || self.options.memory.get(path).is_some())
    }
}
