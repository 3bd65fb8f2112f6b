//! Finds a model's file, and downloads it from Hugging Face once if it has a name there.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::ProgressBar;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::diagnostic::{Diagnostic, Result};

/// YOLOX-s under Apache-2.0, from the OpenCV model zoo.
const DEFAULT: (&str, &str) = ("opencv/object_detection_yolox", "object_detection_yolox_2022nov.onnx");
/// The default model's revision, and the SHA-256 of its file.
const DEFAULT_REVISION: &str = "78c368f74ce73ee28fc7a1be418a598c71b58b52";
const DEFAULT_DIGEST: &str = "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063";
const USUAL_FILES: [&str; 3] = ["onnx/model.onnx", "model.onnx", DEFAULT.1];
const PATIENCE: Duration = Duration::from_secs(60);

pub fn locate(model: Option<&Path>) -> Result<PathBuf> {
    let Some(model) = model else { return download(DEFAULT.0, Some(DEFAULT.1)) };
    if model.is_file() {
        return Ok(model.into());
    }
    let text = model.to_string_lossy();
    let parts = text.trim_start_matches("https://huggingface.co/").split('/').collect_vec();
    match parts[..] {
        [owner, name, ref file @ ..]
            if parts.iter().copied().all(is_name)
                && !name.ends_with(".onnx")
                && !Path::new(owner).is_dir() =>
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

/// Whether this file is the default model, under whatever name.
pub fn is_default(path: &Path) -> Result<bool> {
    Ok(hex::encode(Sha256::digest(std::fs::read(path)?)) == DEFAULT_DIGEST)
}

/// As one part of a path, which cannot lead out of the cache.
fn is_name(part: &str) -> bool {
    part.starts_with(char::is_alphanumeric)
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn download(name: &str, file: Option<&str>) -> Result<PathBuf> {
    let home = std::env::var_os("HF_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache/huggingface")));
    let folder = home
        .ok_or_else(|| Diagnostic::new("there is no folder for models").hint("set HF_HOME"))?
        .join("wayside")
        .join(name);
    // A file that was not named is kept under a name that none can have, so that later runs need no network.
    let path = folder.join(file.unwrap_or("_chosen.onnx"));
    if path.is_file() {
        return Ok(path);
    }
    let file = file.map_or_else(|| choose(name), |file| Ok(file.into()))?;
    let revision = if name == DEFAULT.0 { DEFAULT_REVISION } else { "main" };
    let response = get(name, &format!("{name}/resolve/{revision}/{file}"))?;
    let progress = response
        .header("Content-Length")
        .and_then(|length| length.parse().ok())
        .map_or_else(ProgressBar::no_length, ProgressBar::new);
    let save = || {
        std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        let mut partial = tempfile::NamedTempFile::new_in(&folder)?;
        std::io::copy(&mut progress.wrap_read(response.into_reader()), &mut partial)?;
        partial.persist(&path).map_err(std::io::Error::from)
    };
    let outcome = save();
    progress.finish_and_clear();
    outcome.map(|_| path).map_err(|error| failed(name, &error))
}

fn choose(name: &str) -> Result<String> {
    let listing = get(name, &format!("api/models/{name}/revision/main"))?.into_reader();
    let listing: serde_json::Value =
        serde_json::from_reader(listing).map_err(|error| failed(name, &error))?;
    let files = listing["siblings"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|sibling| sibling["rfilename"].as_str());
    let models = files.filter(|file| file.ends_with(".onnx") && file.split('/').all(is_name)).collect_vec();
    match (USUAL_FILES.iter().find(|usual| models.contains(usual)), &models[..]) {
        (Some(file), _) | (None, [file]) => Ok((*file).into()),
        (None, []) => Err(Diagnostic::new(format!("the model {name} has no ONNX file"))
            .hint("export it to ONNX, and give that file")),
        (None, several) => {
            let cause =
                Diagnostic::new(format!("the model {name} has several ONNX files: {}", several.join(", ")));
            Err(cause.hint(format!("choose one, as in --model {name}/{}", several[0])))
        }
    }
}

/// Plain requests, since the hub's own client asks for headers that mirrors do not send.
fn get(name: &str, route: &str) -> Result<ureq::Response> {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let agent = ureq::builder().try_proxy_from_env(true).timeout_read(PATIENCE).build();
    let mut request = agent.get(&format!("{}/{route}", hub.trim_end_matches('/')));
    if let Ok(token) = std::env::var("HF_TOKEN") {
        request = request.set("Authorization", &format!("Bearer {token}"));
    }
    request.call().map_err(|error| failed(name, &error))
}

fn failed(name: &str, error: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the model {name} cannot be downloaded: {error}")).hint(
        "check the name and the network, set HF_TOKEN for a private one, or give an ONNX file with --model",
    )
}
