//! The files that are compiled in: the page, its libraries, and the API's description.

use std::sync::LazyLock;

use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

use super::reply::{Refusal, Reply, as_type};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/web/page");
static LIBRARIES: Dir = include_dir!("$OUT_DIR/libraries");

/// Only this server's scripts run, and the page's import map. Background tiles may come from anywhere. The editor and
/// the study bring styles of their own.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let page = PAGE.get_file("index.html").and_then(|page| page.contents_utf8()).unwrap_or_default();
    let opened = page.split_once(r#"<script type="importmap">"#).unwrap_or_default().1;
    let hash = BASE64_STANDARD.encode(Sha256::digest(opened.split_once("</script>").unwrap_or_default().0));
    format!(
        "default-src 'self'; script-src 'self' 'sha256-{hash}'; style-src 'self' 'unsafe-inline'; img-src * data: blob:; \
         connect-src *; worker-src 'self' blob:; frame-src blob:; frame-ancestors 'none'"
    )
});

pub async fn get(uri: Uri) -> Reply {
    let path =
        Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let file = PAGE.get_file(path).or(LIBRARIES.get_file(path)).ok_or_else(|| {
        Refusal::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them")
    })?;
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js" | "mjs") => "text/javascript",
        Some("json") => "application/json",
        _ => "text/plain",
    };
    Ok(([(header::CONTENT_SECURITY_POLICY, POLICY.as_str())], as_type(media_type, file.contents()))
        .into_response())
}
