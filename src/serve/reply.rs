//! Replies in JSON, and errors as such replies.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::{Value as Json, json};

use crate::diagnostic::Diagnostic;

pub type Reply = Result<Response, Refusal>;

#[derive(Clone)]
pub struct Refusal {
    status: StatusCode,
    pub body: Json,
}

/// Characters of a note in a header.
const NOTE_LENGTH: usize = 600;
pub const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

pub fn as_json(text: impl Into<Body>) -> Response {
    as_type("application/json", text)
}

pub fn as_type(media_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], body.into())
        .into_response()
}

/// Adds the last few notes and other headers, all percent-encoded.
pub fn with_headers(
    mut reply: Response,
    notes: &[String],
    others: impl IntoIterator<Item = (&'static str, String)>,
) -> Response {
    let notes =
        notes.iter().rev().take(4).map(|note| ("wayside-note", note.chars().take(NOTE_LENGTH).collect()));
    for (name, text) in notes.chain(others) {
        let escaped = utf8_percent_encode(&text, const { &CONTROLS.add(b'%').add(b',') }).to_string();
        reply
            .headers_mut()
            .extend(HeaderValue::from_str(&escaped).map(|value| (HeaderName::from_static(name), value)));
    }
    reply
}

/// An error or a warning, with its range if it is about a place in the client's query.
pub fn described(cause: &Diagnostic) -> Json {
    let mut body = json!({"error": cause.to_string()});
    if let Some(place) = cause.place().filter(|place| place.source.name == "query") {
        // In UTF-16 units, as a browser counts.
        let offset = |byte: usize| place.source.text[..byte].encode_utf16().count();
        body["range"] = json!([offset(place.range.start), offset(place.range.end)]);
    }
    body
}

impl Refusal {
    pub fn new(status: StatusCode, message: &str) -> Self {
        Self { status, body: json!({"error": message}) }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(cause: Diagnostic) -> Self {
        let is_outage = cause.is_transient() && cause.place().is_none();
        let status = if is_outage { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::BAD_REQUEST };
        Self { status, body: described(&cause) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, as_json(format!("{}\n", self.body))).into_response()
    }
}
