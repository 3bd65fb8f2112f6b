//! The route that makes a traffic study.

use axum::extract::State;

use super::Shared;
use super::reply::{Reply, XLSX, as_type};
use super::request::{Options, Parameters, SCOPE_OPTIONS};
use crate::diagnostic::Diagnostic;
use crate::model::Duration;
use crate::study::{Request, Study};

pub async fn study(State(service): Shared, parameters: Parameters) -> Reply {
    let options =
        Options::new(&service, parameters, &[&["format", "period", "title", "set"], &SCOPE_OPTIONS])?;
    let is_page = match options.text("format").unwrap_or("html") {
        "html" => true,
        "xlsx" => false,
        _ => return Err(Diagnostic::new("format: the formats are html, xlsx").into()),
    };
    let (mut query, sources) =
        (service.pulls.empty_query(&options.scope), service.pulls.sources(&options.scope));
    for assignment in options.assignments() {
        assignment.and_then(|(name, value)| query.set(name, value))?;
    }
    let usual = Request::new(query, sources);
    let request = Request {
        period: options.period("period", Duration::SECOND)?.unwrap_or(usual.period),
        title: options.text("title").unwrap_or(&usual.title).into(),
        ..usual
    };
    let bytes = service.pulls.run_in(options.scope, move |kb, settings| {
        let study = Study::compile(kb, Request { settings, ..request })?;
        if is_page { study.page().map(String::into_bytes) } else { study.workbook() }
    });
    Ok(as_type(if is_page { "text/html; charset=utf-8" } else { XLSX }, bytes.await?))
}
