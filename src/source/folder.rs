//! The files of a folder that hold facts.

use std::path::Path;

use indicatif::ProgressBar;
use itertools::Itertools;

use super::file::{SourceFile, entries};
use super::kind::{FileKind, READABLE};
use super::sumo::SumoPart;
use super::{ReadOptions, identify};
use crate::diagnostic::{Diagnostic, Result, counted};

/// Folders within it are not entered: they may be other runs.
pub fn list(
    folder: &Path,
    options: &ReadOptions,
    progress: &ProgressBar,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<(SourceFile, FileKind)>> {
    let (mut files, mut skipped) = (Vec::new(), Vec::new());
    for path in entries(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match path.is_file().then(|| identify(&path, options, progress)).transpose()? {
            Some((_, FileKind::Empty)) => {}
            None | Some((_, FileKind::Unknown(_))) => skipped.push(name),
            Some(found) => files.push(found),
        }
    }
    if files.is_empty() {
        return Err(Diagnostic::new("no file in this folder holds facts")
            .hint(READABLE)
            .within(folder.display()));
    }
    if !skipped.is_empty() {
        let cause = format!(
            "skipped {} of no known kind: {}",
            counted(skipped.len(), "entry"),
            skipped.iter().take(8).join(", ")
        );
        warnings.push(Diagnostic::new(cause).within(folder.display()));
    }
    // A simulation's folder often holds a film of it and the map that it was made from, which are no second source.
    let is_camera = |kind: &FileKind| matches!(kind, FileKind::Video | FileKind::Mot);
    let has_network = files.iter().any(|(_, kind)| matches!(kind, FileKind::Sumo(SumoPart::Network)));
    let has_other_data = !files.iter().all(|(_, kind)| is_camera(kind));
    let left_out =
        files.extract_if(.., |(_, kind)| has_other_data && is_camera(kind) || has_network && kind.is_map());
    warnings.extend(left_out.map(|(file, _)| {
        Diagnostic::new("skipped: beside this folder's other data, it must be named itself").within(file.name)
    }));
    Ok(files)
}
