//! The routes that `openapi.json` describes, and those of them that feed, follow or describe the data.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use itertools::Itertools;
use jiff::tz::TimeZone;
use serde_json::json;

use super::reply::{Refusal, Reply, as_json};
use super::request::{Asked, Options, Parameters, SCOPE_OPTIONS, read};
use super::{Access, Service, Shared, answers, assets, datasets, guard, lock, study, subscriptions};
use crate::diagnostic::counted;
use crate::live::{Counts, MAX_PAYLOAD};
use crate::model::{Duration, Time, zone_name};
use crate::query::library;
use crate::source::{Decoder, Payload, column_meanings};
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
        .route("/api/status", get(status))
        .route("/sparql", get(super::sparql::query).post(super::sparql::query))
        .route("/health", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .fallback(get(assets::get))
        .layer(axum::middleware::from_fn_with_state(Arc::new(access), guard::check))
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
    let payload = Payload { bytes: bytes.to_vec(), arrival: Time(jiff::Timestamp::now().as_microsecond()) };
    let count = service
        .pulls
        .run(move |kb, _| {
            let is_lines = str::from_utf8(&payload.bytes).is_ok_and(|text| {
                !text.trim_start().starts_with(['{', '[']) && crate::source::rdf_syntax(text).is_none()
            });
            let decoded = Decoder::new(&options, is_lines)?.decode(&[payload], &mut kb.crs());
            match decoded.faults.first() {
                Some((_, cause)) => Err(cause.clone().within(format_args!(
                    "nothing was added, for {}",
                    counted(decoded.faults.len(), "fault")
                ))),
                None => Ok(decoded.batch.len()),
            }
        })
        .await?;
    let (done, receipt) = tokio::sync::oneshot::channel();
    intake.inlet.deliver(intake.source, bytes.into(), Some(Box::new(|| _ = done.send(())))).await;
    receipt.await.map_err(|_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"))?;
    Ok(as_json(format!("{{\"facts\": {count}}}\n")))
}

/// Released clients may add parameters of their own to the routes that had none, such as one against caches.
fn scope_of(service: &Service, mut parameters: Parameters) -> Result<super::pulls::Scope, Refusal> {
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

async fn status(State(service): Shared, parameters: Parameters) -> Reply {
    let scope = scope_of(&service, parameters)?;
    let (is_own, sources) = (scope.dataset.is_none(), service.pulls.sources(&scope));
    let zone = sources.options.zone.clone().unwrap_or(TimeZone::UTC);
    let names = sources.names();
    let (crs, extent, findings) = service
        .pulls
        .run_in(scope, |kb, _| {
            kb.follow()?;
            let findings = kb
                .knowledge
                .findings
                .iter()
                .map(|finding| finding.without_folders().to_string())
                .collect_vec();
            Ok((kb.crs(), kb.extent(), findings))
        })
        .await?;
    let (first, last) = extent.map(|extent| (extent.start.seconds(), extent.end.seconds())).unzip();
    let Counts { watermark, heard, .. } =
        if is_own { lock(&service.counts).clone() } else { Counts::default() };
    let status = json!({
        "crs": crs.unwrap_or_default().to_string(),
        "first": first,
        "last": last,
        "live": watermark.is_some(),
        "watermark": watermark.map(Time::seconds),
        "silence": heard.map(|heard| heard.elapsed().as_secs_f64()),
        "has_feeds": is_own && service.has_feeds,
        "zone": zone_name(&zone),
        "sources": names,
        "findings": findings,
        "upload_limit": if service.intake.is_some() { datasets::MAX_BYTES } else { 0 },
    });
    Ok(as_json(status.to_string()))
}

async fn metrics(State(service): Shared) -> String {
    let Counts { messages, facts, late, ahead, unreadable, ticks, watermark, .. } =
        lock(&service.counts).clone();
    let [answered, failed] = service.pulls.outcomes();
    let counters = [
        ("messages", "Messages from live sources", messages),
        ("facts", "Live facts taken in", facts),
        ("late_facts", "Facts that came after their tick", late),
        ("ahead_facts", "Facts set aside as far ahead", ahead),
        ("unreadable_messages", "Messages set aside as unreadable", unreadable),
        ("ticks", "Ticks of the queries on the command line", ticks),
        ("answers", "Requests and subscribed ticks that were answered", answered),
        ("failures", "Requests and subscribed ticks that failed", failed),
    ];
    let counters =
        counters.map(|(name, help, count)| (format!("{name}_total"), "counter", help, Some(count as f64)));
    let gauges = [
        (
            "subscribers".into(),
            "gauge",
            "Clients with a standing query",
            Some(service.subscriptions.clients() as f64),
        ),
        ("ripe_seconds".into(), "gauge", "The stream's time less the lateness", watermark.map(Time::seconds)),
    ];
    let lines = |(name, kind, help, value): (String, _, _, Option<f64>)| {
        Some(format!(
            "# HELP wayside_{name} {help}.\n# TYPE wayside_{name} {kind}\nwayside_{name} {}\n",
            value?
        ))
    };
    counters.into_iter().chain(gauges).filter_map(lines).collect()
}
