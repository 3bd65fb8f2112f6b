//! Where live facts come from, or go to.

use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::diagnostic::{Diagnostic, Result};

#[derive(Clone)]
pub enum Endpoint {
    Mqtt(Broker),
    /// A host and a port.
    Udp(String),
    /// Standard input or output.
    Standard,
    /// The bodies of HTTP requests.
    Posted,
    #[cfg(feature = "video")]
    Camera(Box<crate::source::CameraSource>),
}

#[derive(Clone)]
pub struct Broker {
    pub host: String,
    pub port: u16,
    pub is_encrypted: bool,
    pub credentials: Option<(String, String)>,
    /// The topic, which is empty if the URL names none.
    pub topic: String,
    pub client_id: Option<String>,
    /// This process's rank in a cluster whose processes share the messages. Each needs an MQTT session of its own.
    pub rank: usize,
}

impl Broker {
    /// Whether each message goes to only one of the subscribers.
    pub fn is_shared(&self) -> bool {
        self.topic.starts_with("$share/")
    }
}

impl Endpoint {
    pub fn can_end(&self) -> bool {
        match self {
            #[cfg(feature = "video")]
            Self::Camera(camera) => camera.options.duration.is_some(),
            other => matches!(other, Self::Standard),
        }
    }

    /// Parses a URL or `-`. Returns `None` for text that is not meant as an endpoint, such as a file's path.
    pub fn parse(text: &Path) -> Option<Result<Self>> {
        let text = text.to_str()?;
        let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme).to_ascii_lowercase();
        match &*scheme {
            "" if text == "-" => Some(Ok(Self::Standard)),
            "mqtt" | "mqtts" | "udp" => Some(Self::of_url(text, &scheme)),
            _ => None,
        }
    }

    /// The URL stays out of every message, since it may hold a password.
    fn of_url(text: &str, scheme: &str) -> Result<Self> {
        let form = if scheme == "udp" {
            "udp://host:port"
        } else {
            "mqtt://user:password@host:port/topic, with % escapes in the password"
        };
        let invalid = |cause: &dyn fmt::Display| {
            Diagnostic::new(format!("the {scheme} URL cannot be read: {cause}")).hint(format!("write {form}"))
        };
        // In a topic, `#` is a wildcard.
        let url = Url::parse(&text.replace('#', "%23")).map_err(|error| invalid(&error))?;
        let host =
            url.host_str().filter(|host| !host.is_empty()).ok_or_else(|| invalid(&"it has no host"))?;
        if url.path().contains('@') || url.query().is_some_and(|query| query.contains('@')) {
            return Err(invalid(&"it has an @ after its host"));
        }
        if scheme == "udp" {
            return Ok(Self::Udp(format!(
                "{host}:{}",
                url.port().ok_or_else(|| invalid(&"it has no port"))?
            )));
        }
        if url.query_pairs().any(|(key, _)| key != "client_id") {
            return Err(invalid(&"its only option is ?client_id="));
        }
        let plain = |escaped: &str| percent_decode_str(escaped).decode_utf8_lossy().into_owned();
        let password = url.password().map(plain).or_else(|| std::env::var("WAYSIDE_MQTT_PASSWORD").ok());
        let is_encrypted = scheme == "mqtts";
        Ok(Self::Mqtt(Broker {
            host: host.into(),
            port: url.port().unwrap_or(if is_encrypted { 8883 } else { 1883 }),
            is_encrypted,
            credentials: (!url.username().is_empty())
                .then(|| (plain(url.username()), password.unwrap_or_default())),
            topic: plain(url.path().strip_prefix('/').unwrap_or_default()),
            client_id: url.query_pairs().next().map(|(_, id)| id.into()).filter(|id: &String| !id.is_empty()),
            rank: 0,
        }))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mqtt(broker) => broker.fmt(f),
            Self::Udp(address) => write!(f, "udp://{address}"),
            Self::Standard => f.write_str("standard input"),
            #[cfg(feature = "video")]
            Self::Camera(camera) => f.write_str(&camera.feed.origin()),
            Self::Posted => f.write_str("/api/facts"),
        }
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "mqtt{}://{}:{}/{}",
            if self.is_encrypted { "s" } else { "" },
            self.host,
            self.port,
            self.topic
        )
    }
}
