//! The routes that `openapi.json` describes, and those of them that feed, follow or describe the data.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use itertools::Itertools;
use serde_json::json;

use super::reply::{Refusal, Reply, as_json};
use super::request::{Asked, Options, Parameters, SCOPE_OPTIONS, read};
use super::{
    Access, Service, Shared, answers, assets, datasets, guard, linger, lock, monitoring, study, subscriptions,
};
use crate::diagnostic::counted;
use crate::model::{Duration, Time};
use crate::query::library;
use crate::source::{Decoder, MAX_PAYLOAD, Payload, column_meanings};
use crate::{explain, inspect};

const SHORTEST_PERIOD: Duration = Duration(100_000);

pub fn router(service: Service, access: Access) -> Router {
    Router::new()
        .route("/api/query", post(answers::query))
        .route("/api/events", post(answers::events))
        .route("/api/check", post(answers::check))
        .route(
            "/api/why",
            post(|service, parameters, body| answers::explain(service, parameters, body, explain::why)),
        )
        .route(
            "/api/why-not",
            post(|service, parameters, body| answers::explain(service, parameters, body, explain::why_not)),
        )
        .route("/api/study", post(study::study))
        .route("/api/watch", get(watch).post(watch))
        .route("/api/facts", post(facts))
        .route(
            "/api/datasets",
            post(datasets::create).layer(DefaultBodyLimit::max(datasets::MAX_BYTES as usize)),
        )
        .route("/api/datasets/{id}", get(datasets::show).delete(datasets::delete))
        .route("/api/vocabulary", get(vocabulary))
        .route("/api/status", get(monitoring::status))
        .route("/sparql", get(super::sparql::query).post(super::sparql::query))
        .route("/health", get(monitoring::health))
        .route("/metrics", get(monitoring::metrics))
        .fallback(get(assets::get))
        .layer(axum::middleware::from_fn_with_state(Arc::new(access), guard::check))
        .layer(axum::middleware::from_fn(linger::linger))
        .with_state(Arc::new(service))
}

async fn watch(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let asked = Asked::new(&service, parameters, body, &[&["every"]]).await?;
    let every = asked.options.period("every", SHORTEST_PERIOD)?.unwrap_or(Duration::SECOND);
    subscriptions::subscribe(service, (asked.text, every), asked.query).await
}

/// All or nothing. It replies once they can be queried, and with a database once they are committed.
async fn facts(State(service): Shared, body: Body) -> Reply {
    let intake = service.intake()?;
    let (bytes, options) = (read(body, MAX_PAYLOAD).await?, intake.options.clone());
    let (payload, mut crs) = (
        Payload { bytes: bytes.to_vec(), arrival: Time::now(), drained: Time::MAX },
        lock(&service.counts).crs,
    );
    // It takes no turn, so that slow queries do not hold it up.
    let check = service.pulls.at_once(move |_| {
        let is_lines = str::from_utf8(&payload.bytes).is_ok_and(|text| {
            !text.trim_start().starts_with(['{', '[']) && crate::source::rdf_syntax(text).is_none()
        });
        let decoded = Decoder::new(&options, is_lines)?.decode(&[payload], &mut crs);
        match decoded.faults.first() {
            Some((_, cause)) => Err(cause
                .clone()
                .within(format_args!("nothing was added, for {}", counted(decoded.faults.len(), "fault")))),
            None => Ok(decoded.batch.len()),
        }
    });
    let count = check.await?;
    let (done, receipt) = tokio::sync::oneshot::channel();
    intake.inlet.deliver(intake.source, bytes.into(), Some(Box::new(|| _ = done.send(())))).await;
    receipt.await.map_err(|_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"))?;
    Ok(as_json(format!("{{\"facts\": {count}}}\n")))
}

/// Released clients may add parameters of their own to the routes that had none, such as one against caches.
pub fn scope_of(service: &Service, mut parameters: Parameters) -> Result<super::pulls::Scope, Refusal> {
    parameters.retain(|(name, _)| SCOPE_OPTIONS.contains(&name.as_str()));
    Ok(Options::new(service, parameters, &[&SCOPE_OPTIONS])?.scope)
}

async fn vocabulary(State(service): Shared, parameters: Parameters) -> Reply {
    let [classes, properties] =
        service.pulls.run_in(scope_of(&service, parameters)?, |kb, _| inspect::vocabulary(kb)).await?;
    let pattern =
        |(name, summary)| json!({"name": name, "summary": summary, "text": library::for_page(name).ok()});
    let vocabulary = json!({
        "classes": classes,
        "properties": properties,
        "built_ins": crate::plan::builtin_names().collect_vec(),
        "patterns": library::entries().into_iter().map(pattern).collect_vec(),
        "columns": column_meanings(),
    });
    Ok(as_json(vocabulary.to_string()))
}
