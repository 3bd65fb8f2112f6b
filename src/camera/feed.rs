//! The sources of a camera's frames: clips, network streams and devices.

use std::path::{Path, PathBuf};

use super::Footage;
use crate::model::Time;

/// Where frames come from.
#[derive(Clone, Debug)]
pub enum Feed {
    Clip(PathBuf),
    Stream(url::Url),
    Device(PathBuf),
}

/// The result of reading a feed: its footage and, for a live feed, the time at which it began.
pub type Filmed = (Footage, Option<Time>);

impl Feed {
    pub fn live(path: &Path) -> Option<Self> {
        let text = path.to_str()?;
        let stream = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "rtsp" | "rtsps"));
        let is_device = text.starts_with("/dev/video") || text.starts_with("/dev/v4l/");
        stream.map(Self::Stream).or(is_device.then(|| Self::Device(path.into())))
    }

    /// The feed's name in messages. A URL loses its password and its query, which may hold a token.
    pub fn origin(&self) -> String {
        match self {
            Self::Clip(path) | Self::Device(path) => path.display().to_string(),
            Self::Stream(url) => {
                format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
        }
    }
}
