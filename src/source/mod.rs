//! One reader a format. A reader knows nothing of ontologies, queries or stores.

mod calibration;
mod camera_options;
mod cameras;
mod cells;
mod demo;
mod facts;
mod file;
mod imports;
mod kind;
mod mot;
mod sumo;
mod table;
mod xml;

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use itertools::Itertools;

pub use self::camera_options::CameraOptions;
use self::cameras::CameraInput;
#[cfg(feature = "video")]
pub use self::cameras::Filmed;
#[cfg(not(feature = "video"))]
pub use self::cameras::no_video;
pub use self::cameras::{Feed, Recording, track};
pub use self::demo::demo_scene;
use self::file::SourceFile;
pub use self::file::read_text;
pub use self::imports::add_imports;
use self::kind::FileKind;
pub use self::mot::write as write_mot;
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::model::{Batch, Crs};
use crate::ontology::Document;

/// What the data files hold.
#[derive(Default)]
pub struct Data {
    pub documents: Vec<Document>,
    pub batches: Vec<Batch>,
    /// Their facts are among the batches.
    pub recordings: Vec<Recording>,
}

/// Reads files and folders. `crs` settles what a file leaves open; it is not checked here.
pub fn read_data(
    paths: &[PathBuf],
    crs: Option<Crs>,
    camera_options: &CameraOptions,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Data> {
    let (mut files, mut cameras) = (Vec::new(), Vec::new());
    for path in paths {
        if let Some(feed) = Feed::live(path) {
            cameras.push(CameraInput::Video(feed))
        } else if path.is_dir() {
            files.extend(list_folder(path, progress, warnings)?)
        } else {
            files.push(identify(path, progress)?)
        }
    }
    // Sorted, so that not even a message depends on the order of the flags.
    files.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    files.dedup_by(|a, b| a.0.name == b.0.name);
    progress.set_length(files.iter().map(|(file, _)| file.size).sum());
    let (mut data, mut simulation) = (Data::default(), Vec::new());
    for (file, kind) in files {
        match kind {
            FileKind::Facts => data.batches.push(facts::read(file)?),
            FileKind::Table => data.batches.push(table::read(file, crs)?),
            FileKind::Rdf(syntax) => data.documents.push(file.into_document(syntax)?),
            FileKind::Sumo(part) => simulation.push((part, file)),
            FileKind::Video => cameras.push(CameraInput::Video(Feed::Clip(file.path))),
            FileKind::Mot => cameras.push(CameraInput::Boxes(file)),
            FileKind::Empty => warnings.push(Diagnostic::new("it holds no facts").within(&file.name)),
            FileKind::Unknown(cause) => return Err(cause.within(&file.name)),
        }
    }
    data.batches.extend(sumo::read(simulation, crs, warnings)?);
    data.recordings = cameras::read(cameras, camera_options, crs, progress, warnings)?;
    data.batches.extend(data.recordings.iter().map(|recording| recording.camera.facts(&recording.origin)));
    Ok(data)
}

pub fn read_ontology(path: &Path) -> Result<Document> {
    let (file, kind) = identify(path, &ProgressBar::hidden())?;
    match kind {
        FileKind::Rdf(syntax) => file.into_document(syntax),
        FileKind::Unknown(cause) => Err(cause.within(&file.name)),
        FileKind::Empty => file.into_document(crate::ontology::Syntax::Turtle),
        _ => Err(Diagnostic::new("this is data, not an ontology")
            .hint("give it with --data")
            .within(&file.name)),
    }
}

/// Whether a file is RDF that says something about classes and properties.
pub fn is_ontology(path: &Path) -> bool {
    path.is_file() && read_ontology(path).is_ok_and(|document| document.has_schema())
}

fn identify(path: &Path, progress: &ProgressBar) -> Result<(SourceFile, FileKind)> {
    let file = SourceFile::open(path, progress)?;
    let kind = kind::tell(&file, path);
    Ok((file, kind))
}

/// The files of a folder that hold facts. Folders within it are not entered: they may be other runs.
fn list_folder(
    folder: &Path,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<(SourceFile, FileKind)>> {
    let (mut files, mut skipped) = (Vec::new(), Vec::new());
    for path in file::entries(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match path.is_file().then(|| identify(&path, progress)).transpose()? {
            Some((_, FileKind::Empty)) => {}
            None | Some((_, FileKind::Unknown(_))) => skipped.push(name),
            Some(found) => files.push(found),
        }
    }
    // A simulation's folder often holds a film of it, which is no second source.
    let is_camera = |(_, kind): &(SourceFile, FileKind)| matches!(kind, FileKind::Video | FileKind::Mot);
    if !files.iter().all(is_camera) {
        let left_out = files.extract_if(.., |found| is_camera(found));
        warnings.extend(left_out.map(|(file, _)| {
            Diagnostic::new("skipped: beside other data, a camera must be named itself").within(file.name)
        }));
    }
    if files.is_empty() {
        return Err(Diagnostic::new("no file in this folder holds facts")
            .hint(kind::READABLE)
            .within(folder.display()));
    }
    if !skipped.is_empty() {
        let listed = skipped.iter().take(8).join(", ");
        warnings.push(
            Diagnostic::new(format!(
                "skipped {} of no known kind: {listed}",
                counted(skipped.len(), "entry")
            ))
            .within(folder.display()),
        );
    }
    Ok(files)
}
