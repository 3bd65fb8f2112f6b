//! The files that are compiled in: the map's page, its library, and the API's description.

use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

use super::reply::{Refusal, Reply};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/web/page");
static LIBRARY: Dir = include_dir!("$OUT_DIR/maplibre");

/// Only this server's scripts run. Background tiles may come from anywhere.
const POLICY: &str = "default-src 'self'; img-src * data: blob:; connect-src *; worker-src 'self' blob:; frame-ancestors 'none'";

pub async fn get(uri: Uri) -> Reply {
    let path =
        Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let file =
        path.strip_prefix("maplibre/").map_or_else(|| PAGE.get_file(path), |name| LIBRARY.get_file(name));
    let file = file.ok_or_else(|| {
        Refusal::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them")
    })?;
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js" | "mjs") => "text/javascript",
        Some("json") => "application/json",
        _ => "text/plain",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, file.contents()).into_response())
}
