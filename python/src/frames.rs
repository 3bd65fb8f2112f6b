//! Arrow's C stream, in the capsules of its Python interface.

use std::ffi::CStr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use wayside::arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use wayside::arrow_array::{RecordBatch, RecordBatchIterator};

const NAME: &CStr = c"arrow_array_stream";

pub fn import(capsule: &Bound<PyCapsule>) -> PyResult<RecordBatchStreamReader> {
    let stream = capsule.pointer_checked(Some(NAME))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: the interface promises that a capsule of this name holds a stream. Taking it leaves a released one there.
    unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) }
        .map_err(|error| PyValueError::new_err(format!("the frame cannot be read: {error}")))
}

pub fn export(py: Python<'_>, batch: RecordBatch) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = batch.schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    PyCapsule::new_with_value(py, stream, NAME)
}
