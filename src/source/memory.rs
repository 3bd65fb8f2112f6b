//! Files that are given as bytes or as frames, and never touch a disk.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;

use super::Frame;
use super::file::{GZIP_MAGIC, unreadable};
use crate::diagnostic::Result;

/// No folder can have this name, so a reader that looks beside such a file finds nothing of this machine.
const FOLDER: &str = "\0";

#[derive(Clone, Default)]
pub struct MemoryFiles(BTreeMap<PathBuf, (Bytes, Option<Arc<Frame>>)>);

impl MemoryFiles {
    /// Returns the path that stands for the file. It replaces an earlier file of that name.
    pub fn add(&mut self, name: &str, bytes: Bytes) -> PathBuf {
        self.insert(name, (bytes, None))
    }

    /// As `add`. A frame is a file without bytes.
    pub fn add_frame(&mut self, name: &str, frame: Frame) -> PathBuf {
        self.insert(name, (Bytes::new(), Some(frame.into())))
    }

    fn insert(&mut self, name: &str, content: (Bytes, Option<Arc<Frame>>)) -> PathBuf {
        let path = Path::new(FOLDER).join(Path::new(name).file_name().unwrap_or("file".as_ref()));
        self.0.insert(path.clone(), content);
        path
    }

    pub fn get(&self, path: &Path) -> Option<&Bytes> {
        self.0.get(path).map(|(bytes, _)| bytes)
    }

    pub fn frame(&self, path: &Path) -> Option<Arc<Frame>> {
        self.0.get(path)?.1.clone()
    }
}

/// The bytes of a file once it is gunzipped, or `limit` if they are more.
pub fn unpacked_size(bytes: &[u8], limit: u64) -> Result<u64> {
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(limit.min(bytes.len() as u64));
    }
    std::io::copy(&mut MultiGzDecoder::new(bytes).take(limit), &mut std::io::sink())
        .map_err(|error| unreadable(&error))
}
