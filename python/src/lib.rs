//! `wayside._native`: Wayside's public Rust API, as the Python package beside it calls it.

mod engine;
mod errors;
mod frames;
mod interrupt;
mod results;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyfunction]
fn run_program(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| wayside::run_program(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<results::Answer>()?;
    module.add_class::<results::Report>()?;
    module.add_class::<results::Watch>()?;
    module.add_function(wrap_pyfunction!(run_program, module)?)
}
