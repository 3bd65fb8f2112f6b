//! Replies in JSON, and errors as such replies.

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

pub fn as_json(text: impl Into<axum::body::Body>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], text.into()).into_response()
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
        let mut refusal = Self::new(status, &cause.to_string());
        if let Some(place) = cause.place().filter(|place| place.source.name == "query") {
            // In UTF-16 units, as a browser counts.
            let offset = |byte: usize| place.source.text[..byte].encode_utf16().count();
            refusal.body["range"] = json!([offset(place.range.start), offset(place.range.end)]);
        }
        refusal
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, as_json(format!("{}\n", self.body))).into_response()
    }
}
