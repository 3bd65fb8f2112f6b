//! One reader a format. A reader knows nothing of ontologies, queries or stores.

mod audit;
mod calibration;
mod cameras;
mod cells;
mod demo;
mod directions;
mod facts;
mod features;
mod file;
mod folder;
mod geojson;
mod gpx;
mod imports;
mod intake;
mod kind;
mod kml;
mod live;
mod memory;
mod mot;
mod options;
mod osm;
mod panics;
mod placement;
mod signal_links;
mod signals;
mod sumo;
mod table;
mod v2x;
mod xml;

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use itertools::{Either, Itertools};

pub use self::audit::{Reference, RoadUsers};
use self::cameras::CameraInput;
#[cfg(not(feature = "video"))]
pub use self::cameras::no_video;
#[cfg(feature = "video")]
pub use self::cameras::{CameraSource, take_live_cameras};
pub use self::cameras::{Recording, track};
pub use self::demo::demo_scene;
use self::file::SourceFile;
pub use self::file::read_text;
pub use self::imports::add_imports;
use self::intake::Intake;
pub use self::intake::{Spill, needs_whole_files};
use self::kind::FileKind;
pub use self::kind::rdf_syntax;
pub use self::live::{Decoded, Decoder, MAX_PAYLOAD, Payload, Unit};
pub use self::memory::{MemoryFiles, unpacked_size};
pub use self::mot::write as write_mot;
pub use self::options::{ReadOptions, SubjectFilter, parse_system, parse_zone};
pub use self::placement::Placement;
use self::sumo::{Simulation, SumoPart};
pub use self::table::{ColumnChoice, Frame, Preview, column_meanings};
use self::table::{Content, TableKind};
use crate::camera::Feed;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Findings};
use crate::ontology::{Document, Syntax};

/// Data files whose kinds are known.
pub struct DataFiles {
    files: Vec<(SourceFile, FileKind)>,
    live: Vec<Feed>,
    kinds: Vec<String>,
    options: ReadOptions,
    /// The number of files with tracks, those that `keep_part` has dropped included.
    track_files: usize,
    /// After `keep_part`, the names of the divisible files that are left.
    part: Option<Vec<String>>,
}

pub struct Data {
    pub batches: Vec<Batch>,
    /// Their facts are among the batches.
    pub recordings: Vec<Recording>,
    pub findings: Findings,
    /// After `keep_part`, the road users, whose classes and sizes are then not among the facts yet.
    pub road_users: Option<RoadUsers>,
}

impl DataFiles {
    /// Looks at files and folders. RDF is read at once, since it may bring vocabulary.
    pub fn open(
        paths: &[PathBuf],
        options: ReadOptions,
        progress: &ProgressBar,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(Self, Vec<Document>)> {
        let (mut found, mut live) = (Vec::new(), Vec::new());
        for path in paths {
            match Feed::live(path) {
                Some(feed) => live.push(feed),
                None if path.is_dir() => found.extend(folder::list(path, &options, progress, warnings)?),
                None => found.push(identify(path, &options, progress)?),
            }
        }
        for path in &options.gates {
            let (file, kind) = identify(path, &options, progress)?;
            if !matches!(kind, FileKind::Unknown(_)) && (!kind.is_map() || matches!(kind, FileKind::Osm)) {
                return Err(Diagnostic::new(
                    "gates are the lines of a GeoJSON, KML or GeoParquet file, and this is none",
                )
                .within(&file.name));
            }
            let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
            found.retain(|(other, _)| real(&other.path) != real(path));
            found.push((file, kind));
        }
        // Sorted, so that not even a message depends on the order of the flags.
        found.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        found.dedup_by(|a, b| a.0.name == b.0.name);
        progress.set_length(found.iter().map(|(file, _)| file.size).sum());
        let kinds = found
            .iter()
            .map(|(_, kind)| kind.name())
            .chain(live.iter().map(|_| "live camera".into()))
            .unique()
            .collect();
        let (mut files, mut documents) = (Vec::new(), Vec::new());
        for (file, kind) in found {
            match kind {
                FileKind::Rdf(syntax) => documents.push(file.into_document(syntax)?),
                FileKind::Empty => warnings.push(Diagnostic::new("it holds no facts").within(&file.name)),
                FileKind::Unknown(cause) => return Err(cause.within(&file.name)),
                FileKind::Video if file.memory.is_some() => {
                    return Err(Diagnostic::new("a video is read only from disk")
                        .hint("give it with --data")
                        .within(&file.name));
                }
                _ => files.push((file, kind)),
            }
        }
        let has_tracks = |(_, kind): &&(SourceFile, FileKind)| {
            matches!(
                kind,
                FileKind::Table(TableKind { has_positions: true, .. })
                    | FileKind::Gpx
                    | FileKind::Sumo(SumoPart::Tracks)
            )
        };
        let track_files = files.iter().filter(has_tracks).count();
        Ok((Self { files, live, kinds, options, track_files, part: None }, documents))
    }

    /// The tables of tracks that can be read without each other, in the order in which they are read.
    pub fn divisible(&self) -> impl Iterator<Item = &SourceFile> {
        let is_divisible = |kind: &FileKind| {
            matches!(
                kind,
                FileKind::Table(TableKind {
                    content: Content::Samples,
                    has_positions: true,
                    recording: None,
                    ..
                })
            )
        };
        self.files.iter().filter(move |(_, kind)| is_divisible(kind)).map(|(file, _)| file)
    }

    /// Cuts the divisible files into `count` consecutive parts of about equal size, drops all but that with the number
    /// `index`, and gives the names of its files.
    pub fn keep_part(&mut self, index: usize, count: usize, progress: &ProgressBar) -> Vec<String> {
        let (total, mut before) =
            (self.divisible().map(|file| u128::from(file.size)).sum::<u128>().max(1), 0);
        let (own, others): (Vec<_>, Vec<_>) = self.divisible().partition_map(|file| {
            let middle = before + u128::from(file.size) / 2;
            before += u128::from(file.size);
            let is_own = middle * count as u128 / total == index as u128;
            if is_own { Either::Left(file.name.clone()) } else { Either::Right(file.name.clone()) }
        });
        self.files.retain(|(file, _)| others.binary_search(&file.name).is_err());
        progress.set_length(self.files.iter().map(|(file, _)| file.size).sum());
        self.part.insert(own).clone()
    }

    /// `None` if one is a pipe or a camera, which cannot be read twice, or a clip, whose tracks may differ each time.
    pub fn paths(&self) -> Option<Vec<&Path>> {
        let is_fixed =
            |(file, kind): &(SourceFile, FileKind)| file.path.is_file() && !matches!(kind, FileKind::Video);
        (self.live.is_empty() && self.files.iter().all(is_fixed))
            .then(|| self.files.iter().map(|(file, _)| &*file.path).collect())
    }

    pub fn options(&self) -> &ReadOptions {
        &self.options
    }

    pub fn keep_only(&mut self, subjects: SubjectFilter) {
        self.options.subjects = Some(subjects);
    }

    pub fn kinds(&self) -> String {
        self.kinds.join(", ")
    }

    /// `spill` takes facts as they pile up, and then they are not in the result.
    pub fn read(
        mut self,
        progress: &ProgressBar,
        warnings: &mut Vec<Diagnostic>,
        spill: Option<Spill>,
    ) -> Result<Data> {
        let options = &self.options;
        let mut intake = Intake::new(options, warnings, self.track_files, self.part);
        // Messages are read last, but they tell the tables before them that the data is on the globe.
        let has_messages = self.files.iter().any(|(_, kind)| matches!(kind, FileKind::V2x(_)));
        intake.declared = intake.declared.or(has_messages.then_some((Crs::Wgs84, None)));
        let mut spill = spill.map(|Spill { take, is_for_memory }| Spill { take, is_for_memory });
        let (mut simulation, mut messages, mut cameras) =
            (Simulation::default(), Vec::new(), self.live.into_iter().map(CameraInput::Video).collect_vec());
        self.files.sort_by_cached_key(|(_, kind)| turn_of(kind));
        for (file, kind) in self.files {
            options.check_cancelled()?;
            // Only `.facts` hold IRIs.
            let may_spill =
                |spill: &mut Spill| !spill.is_for_memory || turn_of(&kind) > turn_of(&FileKind::Facts);
            intake.spill = intake.spill.take().or(spill.take_if(may_spill));
            match kind {
                FileKind::Facts => facts::read(file, &mut intake)?,
                FileKind::Table(table) => table::read(file, table.content, &mut intake)?,
                FileKind::GeoJson => geojson::read(file, &mut intake)?,
                FileKind::Kml => kml::read(file, &mut intake)?,
                FileKind::Osm => intake.accept(osm::read(file, options)?)?,
                FileKind::Gpx => gpx::read(file, &mut intake)?,
                FileKind::Sumo(part) => simulation.read(part, file, &mut intake)?,
                FileKind::V2x(encoding) => messages.push((encoding, file)),
                FileKind::Video => cameras.push(CameraInput::Video(Feed::Clip(file.path))),
                FileKind::Mot => cameras.push(CameraInput::Boxes(file)),
                FileKind::Rdf(_) | FileKind::Empty | FileKind::Unknown(_) => {
                    unreachable!("`open` took these")
                }
            }
        }
        v2x::read(messages, &mut intake)?;
        let recordings = cameras::read(cameras, &options.cameras, options.crs, progress, intake.warnings)?;
        recordings
            .iter()
            .try_for_each(|recording| intake.accept(recording.camera.facts(&recording.origin)))?;
        let (batches, findings, road_users) = intake.finish();
        Ok(Data { batches, recordings, findings, road_users })
    }
}

/// Files are read in the order of this: signal links before the maps that they change, and maps before the tracks that
/// are lined up with them. A recording's speeds in a file of their own come before its tracks, or they would be derived too.
fn turn_of(kind: &FileKind) -> (u8, Option<SumoPart>, Option<PathBuf>, bool) {
    match kind {
        FileKind::Table(TableKind { content: Content::SignalLinks, .. }) => (0, None, None, false),
        FileKind::Facts => (1, None, None, false),
        _ if kind.is_map() || matches!(kind, FileKind::Sumo(SumoPart::Network)) => (2, None, None, false),
        FileKind::Table(table) => (3, None, table.recording.clone(), table.has_positions),
        FileKind::Sumo(part) => (4, Some(*part), None, false),
        _ => (3, None, None, true),
    }
}

/// How a file would be read if it is a table of samples, or may be one once its columns are named.
pub fn preview(path: &Path, options: &ReadOptions) -> Option<Preview> {
    let (file, kind) = identify(path, options, &ProgressBar::hidden()).ok()?;
    matches!(kind, FileKind::Table(TableKind { content: Content::Samples, .. }) | FileKind::Unknown(_))
        .then(|| Preview::of(&file, options))?
}

pub fn read_ontology(path: &Path) -> Result<Document> {
    let (file, kind) = identify(path, &ReadOptions::default(), &ProgressBar::hidden())?;
    match kind {
        FileKind::Rdf(syntax) => file.into_document(syntax),
        FileKind::Unknown(cause) => Err(cause.within(&file.name)),
        FileKind::Empty => file.into_document(Syntax::Turtle),
        _ => Err(Diagnostic::new("this is data, not an ontology")
            .hint("give it with --data")
            .within(&file.name)),
    }
}

/// Whether a file is RDF that says something about classes and properties.
pub fn is_ontology(path: &Path) -> bool {
    path.is_file() && read_ontology(path).is_ok_and(|document| document.has_schema())
}

fn identify(path: &Path, options: &ReadOptions, progress: &ProgressBar) -> Result<(SourceFile, FileKind)> {
    let file = SourceFile::find(path, &options.memory, progress)?;
    let kind = kind::tell(&file, &options.columns);
    Ok((file, kind))
}

/// Rounded, so that the conversion does not add a tail of digits.
fn kilometres_per_hour(metres_per_second: f64) -> f64 {
    (metres_per_second.clamp(-1e12, 1e12) * 3.6e9).round() / 1e9
}
