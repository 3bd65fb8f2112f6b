//! Finds a model's file, and downloads it from Hugging Face once if it has a name there.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use hf_hub::Cache;
use hf_hub::api::sync::{ApiBuilder, ApiError};
use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Result};

/// YOLOX-s under Apache-2.0, from the OpenCV model zoo.
const DEFAULT: (&str, &str) = ("opencv/object_detection_yolox", "object_detection_yolox_2022nov.onnx");
const USUAL_FILES: [&str; 3] = ["onnx/model.onnx", "model.onnx", DEFAULT.1];

pub fn locate(model: Option<&Path>) -> Result<PathBuf> {
    let Some(model) = model else { return download(DEFAULT.0, Some(DEFAULT.1)) };
    if model.is_file() {
        return Ok(model.into());
    }
    let text = model.to_string_lossy();
    let is_name = |part: &&str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let parts = text.trim_start_matches("https://huggingface.co/").split('/').collect_vec();
    match parts[..] {
        [owner, name, ref file @ ..]
            if parts.iter().all(is_name) && !name.ends_with(".onnx") && !Path::new(owner).is_dir() =>
        {
            download(
                &format!("{owner}/{name}"),
                Some(file.join("/")).filter(|file| !file.is_empty()).as_deref(),
            )
        }
        _ => Err(Diagnostic::new("there is no such model file")
            .hint("--model takes an ONNX file, or OWNER/MODEL on Hugging Face")
            .within(text)),
    }
}

fn download(name: &str, file: Option<&str>) -> Result<PathBuf> {
    let cache = Cache::from_env().model(name.into());
    // Where the file's name is not given, it is remembered beside the cache, so that later runs need no network.
    let note =
        Cache::from_env().path().join(format!("models--{}", name.replace('/', "--"))).join("wayside-file");
    let remembered = std::fs::read_to_string(&note).ok();
    if let Some(known) = file.or(remembered.as_deref()).and_then(|file| cache.get(file)) {
        return Ok(known);
    }
    let failed = |error: ApiError| {
        Diagnostic::new(format!("the model {name} cannot be downloaded: {error}"))
            .hint("check the name and the network, set HF_TOKEN for a private one, or give an ONNX file with --model")
    };
    let mut api = ApiBuilder::from_env().with_progress(std::io::stderr().is_terminal());
    if let Ok(token) = std::env::var("HF_TOKEN") {
        api = api.with_token(Some(token));
    }
    let repository = api.build().map_err(failed)?.model(name.into());
    if let Some(file) = file {
        return repository.get(file).map_err(failed);
    }
    let listed = repository.info().map_err(failed)?.siblings.into_iter().map(|sibling| sibling.rfilename);
    let models = listed
        .filter(|file| file.ends_with(".onnx") && !file.contains("..") && !file.starts_with('/'))
        .collect_vec();
    let chosen =
        match (USUAL_FILES.iter().find(|usual| models.iter().any(|file| file == *usual)), &models[..]) {
            (Some(usual), _) => *usual,
            (None, [only]) => only,
            (None, []) => {
                return Err(Diagnostic::new(format!("the model {name} has no ONNX file"))
                    .hint("export it to ONNX, and give that file"));
            }
            (None, several) => {
                let hint = format!("choose one, as in --model {name}/{}", several[0]);
                return Err(Diagnostic::new(format!(
                    "the model {name} has several ONNX files: {}",
                    several.join(", ")
                ))
                .hint(hint));
            }
        };
    let path = repository.get(chosen).map_err(failed)?;
    std::fs::write(note, chosen)?;
    Ok(path)
}
