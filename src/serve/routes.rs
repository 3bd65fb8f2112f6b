//! The routes that `openapi.json` describes.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{self, State};
use axum::http::{HeaderValue, StatusCode};
use axum::routing::{get, post};
use itertools::Itertools;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::json;

use super::reply::{Refusal, Reply, as_json};
use super::{Access, Service, assets, guard, subscriptions};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::explain::{self, Explain, RowPattern};
use crate::inspect;
use crate::live::{Counts, MAX_PAYLOAD};
use crate::model::{Duration, Interval, Time};
use crate::output::{Format, write_explanation, write_json};
use crate::query::{self, Arrangement, Query, Settings, Ticks, library};
use crate::source::{Decoder, Payload};
use crate::syntax::parse_duration;

const MAX_QUERY: usize = 256 << 10;
const BODY_TIME: std::time::Duration = std::time::Duration::from_secs(30);
const SHORTEST_PERIOD: Duration = Duration(100_000);
/// Characters of a note in a header.
const NOTE_LENGTH: usize = 600;
const SHARED_OPTIONS: [&str; 4] = ["query", "pattern", "name", "set"];

type Shared = State<Arc<Service>>;
type Parameters = extract::Query<Vec<(String, String)>>;

/// A request's query, and its other options.
struct Asked {
    query: Query,
    text: String,
    options: BTreeMap<String, String>,
}

pub fn router(service: Service, access: Access) -> Router {
    Router::new()
        .route("/api/query", post(query))
        .route("/api/events", post(events))
        .route("/api/why", post(|service, parameters, body| explain(service, parameters, body, explain::why)))
        .route(
            "/api/why-not",
            post(|service, parameters, body| explain(service, parameters, body, explain::why_not)),
        )
        .route("/api/watch", get(watch).post(watch))
        .route("/api/facts", post(facts))
        .route("/api/vocabulary", get(vocabulary))
        .route("/api/status", get(status))
        .route("/health", get(async || "ok\n"))
        .route("/metrics", get(metrics))
        .fallback(get(assets::get))
        .layer(axum::middleware::from_fn_with_state(Arc::new(access), guard::check))
        .with_state(Arc::new(service))
}

async fn read(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    match tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, limit)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("the body is cut off, or past its limit of {} KiB", limit >> 10),
        )),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body takes too long to arrive")),
    }
}

impl Asked {
    async fn new(
        service: &Service,
        extract::Query(parameters): Parameters,
        body: Body,
        own: &[&str],
    ) -> Result<Self, Refusal> {
        let known = || own.iter().chain(&SHARED_OPTIONS);
        if let Some((stray, _)) = parameters.iter().find(|(name, _)| !known().contains(&name.as_str())) {
            return Err(Diagnostic::new(format!("`{stray}` is no parameter"))
                .hint(format!("there are {}", known().join(", ")))
                .into());
        }
        let (body, options) = (read(body, MAX_QUERY).await?, BTreeMap::from_iter(parameters.clone()));
        let body = str::from_utf8(&body).map_err(|_| Diagnostic::new("the query is not UTF-8 text"))?;
        let text = options.get("query").map_or(body, String::as_str).trim_start_matches('\u{feff}');
        let read = |query: &Query| match options.get("pattern") {
            Some(name) => query.with_pattern(name),
            None => query.with_foreign_text(text),
        };
        let mut query = read(service.pulls.empty_query())?;
        query.goal = options.get("name").cloned().or(query.goal);
        for (_, assignment) in parameters.iter().filter(|(name, _)| name == "set") {
            let (name, value) =
                assignment.split_once('=').ok_or_else(|| Diagnostic::new("write set=NAME=VALUE"))?;
            let mut alone = read(&Query::default())?;
            alone.set(name, value).and_then(|()| Query::check_overrides(&[&alone]))?;
            query.set(name, value)?;
        }
        Ok(Self { query, text: format!("{text}{parameters:?}"), options })
    }

    fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.options.get(name).map(|text| parse(text).map_err(|cause| cause.within(name))).transpose()
    }

    fn is_on(&self, name: &str) -> bool {
        self.options.get(name).is_some_and(|value| value != "false")
    }

    fn list(&self, name: &str) -> Vec<String> {
        self.options.get(name).into_iter().flat_map(|list| list.split(',')).map(String::from).collect()
    }

    fn period(&self, shortest: Duration) -> Result<Option<Duration>> {
        self.get("every", |text| {
            Some(parse_duration(text)?)
                .filter(|every| *every >= shortest)
                .ok_or_else(|| Diagnostic::new(format!("it must be at least {shortest}")))
        })
    }

    fn settings(&self, own: Settings) -> Result<Settings> {
        let delay = if self.is_on("as_known") { Duration::ZERO } else { own.delay };
        Ok(Settings { at: self.get("at", Time::parse)?.or(own.at), delay, ..own })
    }
}

async fn query(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let own = ["at", "as_known", "every", "from", "to", "events", "key", "sort", "limit"];
    answer(&service, Asked::new(&service, parameters, body, &own).await?).await
}

async fn events(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let mut asked =
        Asked::new(&service, parameters, body, &["at", "as_known", "from", "to", "sort", "limit"]).await?;
    if !asked.options.contains_key("name") {
        asked.query.aim_at_events()?;
    }
    answer(&service, asked).await
}

async fn answer(service: &Service, asked: Asked) -> Reply {
    let (text, notes) = service
        .pulls
        .run(move |kb, settings| {
            let (query, settings) = (&asked.query, asked.settings(settings)?);
            let (from, to) = (asked.get("from", Time::parse)?, asked.get("to", Time::parse)?);
            let limit = asked.get("limit", |text| {
                text.parse().map_err(|_| Diagnostic::new("it must be a whole number"))
            })?;
            let ticks = asked.period(Duration::MICROSECOND)?.map(|every| Ticks {
                every,
                from,
                to,
                progress: indicatif::ProgressBar::hidden(),
            });
            // The time limit is for the request, not for each of its ticks.
            let starts = Interval::new(from.unwrap_or(Time::MIN), to.unwrap_or(Time::MAX));
            let settings = Settings { starts, is_timed_whole: true, ..settings };
            let mut answer = match ticks {
                None => query::answer(kb, query, &settings),
                Some(ticks) if asked.is_on("events") => {
                    query::runs(kb, query, &settings, &ticks, &asked.list("key"))
                }
                Some(ticks) => query::series(kb, query, &settings, &ticks),
            }?;
            let mut notes = kb.take_warnings().iter().map(ToString::to_string).collect_vec();
            notes.extend(
                (answer.values().len() == 0).then(|| explain::why_empty(kb, query, &settings, answer.at)),
            );
            answer.arrange(&Arrangement { sort: asked.list("sort"), limit })?;
            let mut text = Vec::new();
            write_json(&answer, &mut text)?;
            Ok((text, notes))
        })
        .await?;
    let mut reply = as_json(text);
    for note in notes.iter().rev().take(4) {
        let note: String = note.chars().take(NOTE_LENGTH).collect();
        let escaped = utf8_percent_encode(&note, const { &CONTROLS.add(b'%').add(b',') }).to_string();
        reply.headers_mut().extend(
            HeaderValue::from_str(&escaped)
                .map(|value| (axum::http::HeaderName::from_static("wayside-note"), value)),
        );
    }
    Ok(reply)
}

async fn explain(State(service): Shared, parameters: Parameters, body: Body, inquire: Explain) -> Reply {
    let asked = Asked::new(&service, parameters, body, &["at", "as_known", "row"]).await?;
    let text = service.pulls.run(move |kb, settings| {
        let row = RowPattern::parse(asked.options.get("row").map_or("", String::as_str))?;
        let (explanation, mut text) =
            (inquire(kb, &asked.query, &asked.settings(settings)?, &row)?, Vec::new());
        write_explanation(&explanation, Format::Json, usize::MAX, &mut text)?;
        Ok(text)
    });
    Ok(as_json(text.await?))
}

async fn watch(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let asked = Asked::new(&service, parameters, body, &["every"]).await?;
    let every = asked.period(SHORTEST_PERIOD)?.unwrap_or(Duration::SECOND);
    subscriptions::subscribe(service, (asked.text, every), asked.query).await
}

/// All or nothing. It replies once they can be queried, and with a database once they are committed.
async fn facts(State(service): Shared, body: Body) -> Reply {
    let intake = service
        .intake
        .as_ref()
        .ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "this server is read-only"))?;
    let (bytes, options) = (read(body, MAX_PAYLOAD).await?, intake.options.clone());
    let payload = Payload { bytes: bytes.to_vec(), arrival: Time(jiff::Timestamp::now().as_microsecond()) };
    let count = service
        .pulls
        .run(move |kb, _| {
            let is_lines =
                str::from_utf8(&payload.bytes).is_ok_and(|text| !text.trim_start().starts_with(['{', '[']));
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

async fn vocabulary(State(service): Shared) -> Reply {
    let [classes, properties] = service.pulls.run(|kb, _| inspect::vocabulary(kb)).await?;
    let pattern =
        |(name, summary)| json!({"name": name, "summary": summary, "text": library::for_page(name).ok()});
    let patterns = library::entries().into_iter().map(pattern).collect_vec();
    let built_ins = crate::plan::builtin_names().collect_vec();
    Ok(as_json(
        json!({"classes": classes, "properties": properties, "built_ins": built_ins, "patterns": patterns})
            .to_string(),
    ))
}

async fn status(State(service): Shared) -> Reply {
    let (crs, extent) = service.pulls.run(|kb, _| kb.follow().map(|_| (kb.crs(), kb.extent()))).await?;
    let (first, last) = extent.map(|extent| (extent.start.seconds(), extent.end.seconds())).unzip();
    let is_live = service.counts.lock().unwrap_or_else(PoisonError::into_inner).watermark.is_some();
    let status =
        json!({"crs": crs.unwrap_or_default().to_string(), "first": first, "last": last, "live": is_live});
    Ok(as_json(status.to_string()))
}

async fn metrics(State(service): Shared) -> String {
    let Counts { messages, facts, late, ahead, unreadable, ticks, watermark, .. } =
        service.counts.lock().unwrap_or_else(PoisonError::into_inner).clone();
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
