//! Opens a file, gzipped or not, as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;

use super::{Frame, MemoryFiles};
use crate::diagnostic::{Diagnostic, Result, line_at};
use crate::ontology::{Document, Syntax};

/// Bytes from which the kind of a file is told.
const START_BYTES: u64 = 64 * 1024;
/// Bytes to which that grows for a table whose first lines are longer.
pub const LONG_START_BYTES: usize = 4 << 20;
/// Bytes in a line, or in an XML tag or text.
pub const MAX_LINE: usize = 64 << 20;
pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct SourceFile {
    pub name: String,
    /// On disk.
    pub size: u64,
    pub path: PathBuf,
    pub progress: ProgressBar,
    /// All its bytes, if it is not on disk.
    pub memory: Option<Bytes>,
    pub frame: Option<Arc<Frame>>,
    start: Vec<u8>,
    /// What follows `start` in a pipe. A file is opened again, so that a folder of thousands
    /// does not hold them all open.
    pipe: Option<Box<dyn Read>>,
}

impl SourceFile {
    pub fn open(path: &Path, progress: &ProgressBar) -> Result<Self> {
        Self::find(path, &MemoryFiles::default(), progress)
    }

    /// Opens one of the files in memory, or else one on disk.
    pub fn find(path: &Path, in_memory: &MemoryFiles, progress: &ProgressBar) -> Result<Self> {
        let memory = in_memory.get(path).cloned();
        let name =
            path.file_name().filter(|_| memory.is_some()).unwrap_or(path.as_os_str()).display().to_string();
        let failed = |error| unreadable(&error).within(&name);
        let (size, is_pipe) = match &memory {
            Some(bytes) => (bytes.len() as u64, false),
            None => path.metadata().map(|metadata| (metadata.len(), !metadata.is_file())).map_err(failed)?,
        };
        let mut content = content(path, memory.clone(), &ProgressBar::hidden()).map_err(failed)?;
        let mut start = Vec::new();
        let is_cut = |start: &[u8]| {
            let is_document = matches!(start.trim_ascii_start().first(), Some(b'{' | b'[' | b'<'));
            !is_document
                && start.len() < LONG_START_BYTES
                && memchr::memchr2_iter(b'\n', b'\r', start).nth(4).is_none()
        };
        while is_cut(&start) {
            match content.by_ref().take(START_BYTES).read_to_end(&mut start) {
                Ok(0) => break,
                Ok(_) => {}
                Err(error) => return Err(unreadable(&error).on_line(&name, last_line(&start))),
            }
        }
        let pipe = is_pipe.then_some(content);
        Ok(Self {
            name,
            size,
            path: path.into(),
            progress: progress.clone(),
            memory,
            frame: in_memory.frame(path),
            start,
            pipe,
        })
    }

    pub fn start(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.start)
    }

    pub fn start_bytes(&self) -> &[u8] {
        &self.start
    }

    /// Whether its bytes on disk are its content, so that a reader may seek in it.
    pub fn is_plain_file(&self) -> bool {
        let mut first = [0; 2];
        self.pipe.is_none()
            && raw(&self.path, self.memory.clone()).and_then(|mut file| file.read_exact(&mut first)).is_ok()
            && first != GZIP_MAGIC
    }

    /// Its name without folders and endings.
    pub fn stem(&self) -> String {
        Path::new(self.name.trim_end_matches(".gz"))
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// For text that is read line by line.
    pub fn into_reader(self) -> Result<impl BufRead + use<>> {
        Ok(BufReader::with_capacity(1 << 16, LineLimit { inner: self.into_bytes()?, length: 0 }))
    }

    pub fn into_bytes(self) -> Result<Box<dyn Read>> {
        Ok(match self.pipe {
            Some(rest) => Box::new(Cursor::new(self.start).chain(rest)),
            None => content(&self.path, self.memory, &self.progress)
                .map_err(|error| unreadable(&error).within(&self.name))?,
        })
    }

    pub fn into_text(self) -> Result<String> {
        let (name, mut bytes) = (self.name.clone(), Vec::new());
        self.into_bytes()?
            .read_to_end(&mut bytes)
            .map_err(|error| unreadable(&error).on_line(&name, last_line(&bytes)))?;
        String::from_utf8(bytes).map_err(|error| {
            not_utf8().on_line(&name, last_line(&error.as_bytes()[..error.utf8_error().valid_up_to()]))
        })
    }

    pub fn into_document(self, syntax: Syntax) -> Result<Document> {
        let base = self.path.canonicalize().ok().and_then(|path| url::Url::from_file_path(path).ok());
        // What a file in memory imports is not looked for on this machine.
        let (name, unplaced) =
            (self.name.clone(), if self.memory.is_some() { "urn:wayside:memory/" } else { "file:///" });
        Document::parse(&name, base.as_ref().map_or(unplaced, url::Url::as_str), syntax, self.into_text()?)
    }
}

struct LineLimit<R> {
    inner: R,
    /// Of the line so far.
    length: usize,
}

impl<R: Read> Read for LineLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.length = buffer[..count]
            .iter()
            .rev()
            .position(|byte| matches!(byte, b'\n' | b'\r'))
            .unwrap_or(self.length + count);
        if self.length > MAX_LINE { Err(too_long("line")) } else { Ok(count) }
    }
}

pub fn too_long(what: &str) -> io::Error {
    io::Error::other(format!("a {what} is longer than {} MiB, which is the limit", MAX_LINE >> 20))
}

fn raw(path: &Path, memory: Option<Bytes>) -> io::Result<Box<dyn Read>> {
    Ok(match memory {
        Some(bytes) => Box::new(Cursor::new(bytes)),
        None => Box::new(File::open(path)?),
    })
}

fn content(path: &Path, memory: Option<Bytes>, progress: &ProgressBar) -> io::Result<Box<dyn Read>> {
    let mut raw = BufReader::with_capacity(1 << 18, progress.wrap_read(raw(path, memory)?));
    let is_gzipped = raw.fill_buf()?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

fn last_line(bytes: &[u8]) -> u64 {
    let text = String::from_utf8_lossy(bytes);
    line_at(&text, text.len())
}

pub fn read_text(path: &Path) -> Result<String> {
    SourceFile::open(path, &ProgressBar::hidden())?.into_text()
}

/// What a folder holds, sorted, without hidden entries.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = listed.map_err(|error| unreadable(&error).within(folder.display()))?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}

pub fn unreadable(error: &io::Error) -> Diagnostic {
    match error.kind() {
        io::ErrorKind::NotFound => Diagnostic::new("there is no such file or folder"),
        io::ErrorKind::UnexpectedEof => {
            Diagnostic::new("the file is truncated: its compressed data ends early")
        }
        io::ErrorKind::IsADirectory => Diagnostic::new("this is a folder, and a file is needed here"),
        _ => Diagnostic::new(format!("it cannot be read: {error}")),
    }
}

pub fn not_utf8() -> Diagnostic {
    Diagnostic::new("the text is not UTF-8").hint("save the file as UTF-8")
}
