//! Files that clients have sent. Each set is read into a knowledge base of its own, which is only ever in memory.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{Multipart, Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::pulls::Scope;
use super::reply::{Refusal, Reply, as_json};
use super::{Service, Shared, lock};
use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{KnowledgeBase, Sources};
use crate::source::{self, MemoryFiles, ReadOptions, unpacked_size};

/// The bytes of the files of all datasets together, once they are gunzipped.
pub const MAX_BYTES: u64 = 512 << 20;
const MAX_DATASETS: usize = 16;
const MAX_FILES: usize = 1000;
/// Bytes in a field that is no file.
const MAX_OPTION: usize = 4096;
const UPLOAD_TIME: std::time::Duration = std::time::Duration::from_secs(600);

pub struct Dataset {
    id: String,
    size: u64,
    pub kb: Mutex<KnowledgeBase>,
    /// It names the files, whose bytes are gone.
    pub sources: Sources,
    /// What reading the files has shown.
    report: Json,
}

#[derive(Default)]
pub struct Datasets {
    /// The one that was used last comes last.
    kept: Mutex<Vec<Arc<Dataset>>>,
    /// One upload is taken at a time, which bounds the memory of those under way.
    turn: tokio::sync::Mutex<()>,
}

impl Datasets {
    pub fn get(&self, id: &str) -> Result<Arc<Dataset>, Refusal> {
        let (mut kept, gone) = (lock(&self.kept), "this server no longer has those files: open them again");
        let index = kept
            .iter()
            .position(|dataset| dataset.id == id)
            .ok_or_else(|| Refusal::new(StatusCode::GONE, gone))?;
        kept[index..].rotate_left(1);
        Ok(kept[kept.len() - 1].clone())
    }

    /// Those that have been unused for longest make room.
    fn keep(&self, dataset: Dataset) {
        let mut kept = lock(&self.kept);
        kept.push(Arc::new(dataset));
        while kept.len() > MAX_DATASETS || kept.iter().map(|dataset| dataset.size).sum::<u64>() > MAX_BYTES {
            kept.remove(0);
        }
    }
}

fn too_large() -> Refusal {
    let message = format!(
        "the limits are {MAX_FILES} files and {} MiB, unpacked; give larger ones with --data",
        MAX_BYTES >> 20
    );
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, &message)
}

pub async fn create(
    State(service): Shared,
    headers: HeaderMap,
    form: Result<Multipart, MultipartRejection>,
) -> Reply {
    service.intake()?;
    let length =
        headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length > Some(MAX_BYTES) {
        return Err(too_large());
    }
    let form = form.map_err(|_| Diagnostic::new("the files must come as multipart/form-data"))?;
    let _turn = service.datasets.turn.lock().await;
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the files take too long to arrive");
    let sources = tokio::time::timeout(UPLOAD_TIME, receive(&service, form)).await.map_err(late)??;
    let dataset = service.pulls.in_turn(move |_| Ok(read(sources))).await??;
    let reply = as_json(dataset.report.to_string());
    service.datasets.keep(dataset);
    Ok(reply)
}

/// The server's ontologies and flags apply, as far as the form's fields leave them. Its data and its database do not.
async fn receive(service: &Service, mut form: Multipart) -> Result<Sources, Refusal> {
    let scope = Scope::default();
    let own = service.pulls.sources(&scope);
    let options = ReadOptions { gates: Vec::new(), ..own.options.clone() };
    let mut sources = Sources { ontologies: own.ontologies.clone(), options, ..Sources::default() };
    let broken = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        status => Refusal::new(status, &format!("the upload is broken: {}", error.body_text())),
    };
    while let Some(field) = form.next_field().await.map_err(broken)? {
        let (name, file_name) =
            (field.name().unwrap_or_default().to_owned(), field.file_name().map(str::to_owned));
        let bytes = field.bytes().await.map_err(broken)?;
        let Some(file_name) = file_name else {
            let text = str::from_utf8(&bytes).ok().filter(|text| text.len() <= MAX_OPTION);
            sources
                .options
                .set(&name, text.ok_or_else(|| Diagnostic::new("it is not a short text").within(&name))?)?;
            continue;
        };
        let path = sources.options.memory.add(&file_name, bytes);
        if sources.data.contains(&path) {
            return Err(Diagnostic::new("two files have this name").within(file_name).into());
        } else if sources.data.len() == MAX_FILES {
            return Err(too_large());
        }
        sources.data.push(path);
    }
    if sources.data.is_empty() { Err(Diagnostic::new("the form has no file").into()) } else { Ok(sources) }
}

/// A refusal has the tables' columns too, since naming those mends most.
fn read(mut sources: Sources) -> Result<Dataset, Refusal> {
    let mut size = 0;
    for (path, name) in sources.data.iter().zip(sources.names()) {
        let bytes = sources.options.memory.get(path).map_or(&[][..], |bytes| bytes);
        size += unpacked_size(bytes, MAX_BYTES + 1 - size).map_err(|cause| cause.within(name))?;
        if size > MAX_BYTES {
            return Err(too_large());
        }
    }
    let tables =
        json!(sources.data.iter().filter_map(|path| source::preview(path, &sources.options)).collect_vec());
    let mut kb = KnowledgeBase::open(&sources, &indicatif::ProgressBar::hidden()).map_err(|cause| {
        let mut refusal = Refusal::from(cause);
        refusal.body["tables"] = tables.clone();
        refusal
    })?;
    sources.options.memory = MemoryFiles::default();
    // Whoever knows the id can read the data, so it cannot be guessed.
    let id = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
    let warnings = kb.take_warnings().iter().map(ToString::to_string).collect_vec();
    let notes = kb
        .knowledge
        .findings
        .iter()
        .filter(|finding| !finding.is_warning)
        .map(ToString::to_string)
        .collect_vec();
    let files = &sources.names()[..sources.data.len()];
    let report = json!({"id": id, "files": files, "warnings": warnings, "notes": notes, "tables": tables});
    Ok(Dataset { id, size, kb: Mutex::new(kb), sources, report })
}

pub async fn show(State(service): Shared, Path(id): Path<String>) -> Reply {
    Ok(as_json(service.datasets.get(&id)?.report.to_string()))
}

pub async fn delete(State(service): Shared, Path(id): Path<String>) -> Reply {
    service.datasets.get(&id)?;
    lock(&service.datasets.kept).retain(|dataset| dataset.id != id);
    Ok(as_json("{}\n"))
}
