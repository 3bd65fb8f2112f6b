//! Diagnostics as the exceptions and warnings of `wayside._errors`.

use pyo3::prelude::*;
use wayside::Diagnostic;

fn call<'py>(py: Python<'py>, function: &str, cause: &Diagnostic) -> PyResult<Bound<'py, PyAny>> {
    let place = cause.location().map(|place| (place.source, place.line, place.column));
    py.import("wayside._errors")?
        .call_method1(function, (format!("{:?}", cause.kind()), cause.to_string(), place))
}

pub fn exception(py: Python, cause: &Diagnostic) -> PyErr {
    call(py, "exception", cause).map_or_else(|error| error, PyErr::from_value)
}

/// It fails where warnings are set to be errors.
pub fn warn(py: Python, warnings: &[Diagnostic]) -> PyResult<()> {
    warnings.iter().try_for_each(|warning| call(py, "warn", warning).map(drop))
}
