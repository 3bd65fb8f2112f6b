//! Who may ask: the token, and the headers by which another site's page gives itself away.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};

use super::reply::Refusal;

pub struct Access {
    pub token: Option<String>,
    /// Names that this server goes by, besides `localhost` and addresses.
    pub hosts: Vec<String>,
    /// Whether it listens on loopback only.
    pub is_local: bool,
}

pub async fn check(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    admit(&access, request.headers(), request.uri().path())?;
    Ok(next.run(request).await)
}

fn admit(access: &Access, headers: &HeaderMap, path: &str) -> Result<(), Refusal> {
    let text = |name| header_text(headers, name);
    let host = text("host").unwrap_or_default();
    if !access.goes_by(host) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "the Host header is foreign; --host NAME allows a name",
        ));
    }
    // The page and its scripts hold no data, and must load for the token to be sent.
    let holds_data = path.starts_with("/api/") || ["/metrics", "/sparql"].contains(&path);
    let is_own =
        |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
    let has_foreign_origin = headers.contains_key("origin") && !text("origin").is_some_and(is_own);
    // A foreign page's plain GET has no Origin.
    if has_foreign_origin || holds_data && text("sec-fetch-site") == Some("cross-site") {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "the Origin is foreign"));
    }
    let given = text("authorization").and_then(|value| value.strip_prefix("Bearer "));
    // Comparing digests takes a time that says nothing about the token.
    let digest = |token: &str| Sha256::digest(token);
    if holds_data && access.token.as_deref().is_some_and(|token| given.map(digest) != Some(digest(token))) {
        return Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "this needs the header `Authorization: Bearer TOKEN`",
        ));
    }
    Ok(())
}

fn header_text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

impl Access {
    /// Any other name could be a foreign one that has been pointed at this machine.
    fn goes_by(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host().trim_matches(['[', ']']);
        let mut known = self.hosts.iter().map(String::as_str).chain(["localhost"]);
        known.any(|known| known.eq_ignore_ascii_case(name))
            || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback() || !self.is_local)
    }
}
