//! ONNX Runtime, loaded when the first model needs it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ort::environment::Environment;
use ort::ep::{self, ExecutionProvider};
use ort::logging::LogLevel;
use ort::session::Session;

use crate::diagnostic::{Diagnostic, Result};

/// Gives the session, and what it runs on.
pub fn open_session(model: &Path) -> Result<(Session, &'static str)> {
    static ENVIRONMENT: OnceLock<Result<Environment>> = OnceLock::new();
    let environment = ENVIRONMENT.get_or_init(load).as_ref().map_err(Diagnostic::clone)?;
    let failed = |error: &dyn std::fmt::Display| {
        let cause = Diagnostic::new(format!("this is no ONNX model that can be run: {error}"));
        cause.hint("export PyTorch weights first, as with `yolo export format=onnx`").within(model.display())
    };
    // Threads that spin between frames would take the cores from the decoder.
    let builder = Session::builder(environment).map_err(|error| failed(&error))?;
    let mut builder = builder.with_intra_op_spinning(false).map_err(|error| failed(&error))?;
    let providers = [
        ("CUDA", ep::CUDA::is_available(), ep::CUDA::default().build()),
        ("MIGraphX", ep::MIGraphX::is_available(), ep::MIGraphX::default().build()),
        ("Core ML", ep::CoreML::is_available(), ep::CoreML::default().build()),
        ("DirectML", ep::DirectML::is_available(), ep::DirectML::default().build()),
    ];
    let chosen = providers.into_iter().find(|(_, built_in, provider)| {
        matches!(built_in, Ok(true)) && provider.register(&mut builder).is_ok()
    });
    let session = builder.commit_from_file(model).map_err(|error| failed(&error))?;
    Ok((session, chosen.map_or("the CPU", |(name, ..)| name)))
}

fn load() -> Result<Environment> {
    let path = library();
    let failed = |error: &dyn std::fmt::Display| {
        Diagnostic::new(format!("ONNX Runtime cannot be loaded from {}: {error}", path.display()))
            .hint("run scripts/setup-video, or set ORT_DYLIB_PATH to the library, version 1.22 or later")
    };
    let builder = ort::init_from(&path).map_err(|error| failed(&error))?;
    let environment = builder.with_telemetry(false).build().map_err(|error| failed(&error))?;
    environment.set_log_level(LogLevel::Fatal);
    Ok(environment)
}

/// `ORT_DYLIB_PATH`, or where `scripts/setup-video` puts it.
fn library() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("ORT_DYLIB_PATH").unwrap_or_else(|| {
        let data = variable("XDG_DATA_HOME")
            .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".local/share"));
        data.join("wayside/onnxruntime").join(format!("libonnxruntime{}", std::env::consts::DLL_SUFFIX))
    })
}
