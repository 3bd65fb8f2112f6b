//! Reads past the rest of a refused request. A connection that closes on unread bytes is reset, and a client
//! that is still sending would see only that, and not the reason.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{StreamExt, stream};

use super::lock;

const LINGER_TIME: Duration = Duration::from_secs(5);

pub async fn linger(request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let body = Arc::new(Mutex::new(body.into_data_stream()));
    let chunks = || {
        let body = body.clone();
        stream::poll_fn(move |context| lock(&body).poll_next_unpin(context))
    };
    let response = next.run(Request::from_parts(parts, Body::from_stream(chunks()))).await;
    if !response.status().is_success() {
        let mut rest = chunks();
        tokio::spawn(tokio::time::timeout(LINGER_TIME, async move {
            while let Some(Ok(_)) = rest.next().await {}
        }));
    }
    response
}
