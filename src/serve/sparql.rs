//! The query operation of the SPARQL protocol.

use axum::body::Body;
use axum::extract::{self, State};
use axum::http::{HeaderMap, StatusCode, header};
use itertools::Itertools;
use sparesults::QueryResultsFormat;

use super::Shared;
use super::reply::{Refusal, Reply, as_type, with_headers};
use super::request::{MAX_QUERY, Options, Parameters, SCOPE_OPTIONS, read};
use crate::diagnostic::Diagnostic;
use crate::output::write_sparql_results;
use crate::query;

const OWN_OPTIONS: [&str; 3] = ["query", "at", "as_known"];
/// rdflib sends this name when it means no particular graph.
const RDFLIB_DEFAULT_GRAPH: &str = "urn:x-rdflib:default";

pub async fn query(
    State(service): Shared,
    headers: HeaderMap,
    extract::Query(mut all): Parameters,
    body: Body,
) -> Reply {
    let text_of = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let format = preferred(text_of(header::ACCEPT)).ok_or_else(|| {
        Refusal::new(StatusCode::NOT_ACCEPTABLE, "results come as SPARQL's JSON or XML, or as CSV or TSV")
    })?;
    let body = read(body, MAX_QUERY).await?;
    if text_of(header::CONTENT_TYPE).starts_with("application/x-www-form-urlencoded") {
        all.extend(url::form_urlencoded::parse(&body).into_owned());
    } else if !body.is_empty() {
        all.push((
            "query".into(),
            String::from_utf8(body.into()).map_err(|_| Diagnostic::new("the query is not UTF-8 text"))?,
        ));
    }
    all.retain(|(name, value)| name != "default-graph-uri" || value != RDFLIB_DEFAULT_GRAPH);
    if let Some((name, _)) = all.iter().find(|(name, _)| name.ends_with("graph-uri") || name == "update") {
        return Err(Diagnostic::new(format!("`{name}` is not supported"))
            .hint("all data is one graph, which only queries read")
            .into());
    } else if all.iter().filter(|(name, _)| name == "query").count() != 1 {
        return Err(Diagnostic::new("give one query, in the parameter `query` or as the body").into());
    }
    // Clients add parameters for other servers, such as `format`.
    all.retain(|(name, _)| OWN_OPTIONS.iter().chain(&SCOPE_OPTIONS).contains(&name.as_str()));
    let options = Options::new(&service, extract::Query(all), &[&OWN_OPTIONS, &SCOPE_OPTIONS])?;
    let query =
        service.pulls.empty_query(&options.scope).with_sparql(options.text("query").unwrap_or_default())?;
    let work = service.pulls.run_in(options.scope.clone(), move |kb, settings| {
        let (answer, mut bytes) = (query::answer(kb, &query, &options.settings(settings)?)?, Vec::new());
        write_sparql_results(&answer, format, &mut bytes)?;
        Ok((bytes, kb.take_warnings().iter().map(ToString::to_string).collect_vec()))
    });
    let (bytes, notes) = work.await?;
    Ok(with_headers(as_type(format.media_type(), bytes), &notes, []))
}

/// Of the formats in an `Accept` header, the first with the highest weight. JSON stands for any.
fn preferred(accepted: &str) -> Option<QueryResultsFormat> {
    let weighted = accepted.split(',').filter_map(|entry| {
        let mut parts = entry.split(';').map(str::trim);
        let format = match parts.next()? {
            "" | "*/*" | "application/*" => QueryResultsFormat::Json,
            media_type => QueryResultsFormat::from_media_type(media_type)?,
        };
        let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok()).unwrap_or(1.0);
        (weight > 0.0).then_some((format, weight))
    });
    weighted.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(format, _)| format)
}
