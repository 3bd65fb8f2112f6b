//! What the engine hands back.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use wayside::Cell;

use crate::errors::exception;

#[pyclass(frozen, module = "wayside._native")]
pub struct Answer(pub wayside::Answer);

#[pyclass(frozen, module = "wayside._native")]
pub struct Report(pub wayside::Report);

#[pyclass(frozen, module = "wayside._native")]
pub struct Watch(pub Arc<Mutex<wayside::Watch>>);

#[pymethods]
impl Answer {
    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.columns().into()
    }

    #[getter]
    fn at(&self) -> f64 {
        self.0.at()
    }

    fn __len__(&self) -> usize {
        self.0.rows().len()
    }

    /// The first `limit` rows. `instant` turns seconds into a time.
    fn rows<'py>(&self, limit: usize, instant: &Bound<'py, PyAny>) -> PyResult<Vec<Vec<Bound<'py, PyAny>>>> {
        let py = instant.py();
        let value = |cell| match cell {
            Cell::Name(name) if name == "None" => Ok(py.None().into_bound(py)),
            Cell::Name(text) | Cell::Geometry(text) => text.into_bound_py_any(py),
            Cell::Number(number) => number.into_bound_py_any(py),
            Cell::Bool(flag) => flag.into_bound_py_any(py),
            Cell::Instant(seconds) => instant.call1((seconds,)),
            Cell::Interval(start, end) => {
                (instant.call1((start,))?, instant.call1((end,))?).into_bound_py_any(py)
            }
            other => format!("{other:?}").into_bound_py_any(py),
        };
        self.0.rows().take(limit).map(|row| row.into_iter().map(value).collect()).collect()
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        crate::frames::export(py, py.detach(|| self.0.to_arrow()))
    }
}

#[pymethods]
impl Report {
    fn html(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.html()).map_err(|cause| exception(py, &cause))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(|cause| exception(py, &cause))
    }
}

/// As a `wayside.Proof`.
pub fn proof(py: Python<'_>, step: wayside::Proof) -> PyResult<Bound<'_, PyAny>> {
    let steps: Vec<_> = step.steps.into_iter().map(|own| proof(py, own)).collect::<PyResult<_>>()?;
    let fields = (step.text, step.sentence, step.axioms, step.facts, PyList::new(py, steps)?);
    py.import("wayside._proof")?.call_method1("Proof", fields)
}
