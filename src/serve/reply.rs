//! Replies in JSON, and errors as such replies.

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value as Json, json};

use crate::diagnostic::Diagnostic;

pub type Reply = Result<Response, Refusal>;

#[derive(Clone)]
pub struct Refusal {
    status: StatusCode,
    pub body: Json,
}

pub const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

pub fn as_json(text: impl Into<Body>) -> Response {
    as_type("application/json", text)
}

pub fn as_type(media_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], body.into())
        .into_response()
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
