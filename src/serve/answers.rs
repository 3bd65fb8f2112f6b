//! The routes that answer, check or explain a query.

use axum::body::Body;
use axum::extract::State;
use itertools::Itertools;
use serde_json::json;

use super::reply::{Reply, XLSX, as_json, as_type, described, with_headers};
use super::request::{Asked, Parameters, SCOPE_OPTIONS};
use super::{Service, Shared};
use crate::diagnostic::{Diagnostic, Result};
use crate::explain::{self, Explain, RowPattern};
use crate::inspect;
use crate::kb::KnowledgeBase;
use crate::model::{Duration, Time};
use crate::output::{Format, Kind, Printer, kinds, write_explanation, write_placed_geojson};
use crate::query::{self, Answer, Arrangement, Settings, Ticks};

const TIME_OPTIONS: [&str; 5] = ["at", "as_known", "from", "to", "clock"];
const OUTPUT_OPTIONS: [&str; 3] = ["sort", "limit", "format"];
/// Each with its media type.
const FORMATS: [(&str, Format, &str); 5] = [
    ("json", Format::Json, "application/json"),
    ("csv", Format::Csv, "text/csv; charset=utf-8"),
    ("xlsx", Format::Xlsx, XLSX),
    ("geojson", Format::Geojson, "application/geo+json"),
    ("parquet", Format::Parquet, "application/vnd.apache.parquet"),
];

pub async fn query(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let own = [&TIME_OPTIONS[..], &["every", "events", "key"], &OUTPUT_OPTIONS, &SCOPE_OPTIONS];
    answer(&service, Asked::new(&service, parameters, body, &own).await?).await
}

pub async fn events(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let asked =
        Asked::new(&service, parameters, body, &[&TIME_OPTIONS, &OUTPUT_OPTIONS, &SCOPE_OPTIONS]).await?;
    answer(&service, asked.for_events()?).await
}

async fn answer(service: &Service, asked: Asked) -> Reply {
    let format = asked.options.get("format", |text| {
        let found = FORMATS.into_iter().find(|(name, ..)| name.eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            Diagnostic::new(format!("the formats are {}", FORMATS.map(|(name, ..)| name).join(", ")))
        })
    })?;
    let (_, format, media_type) = format.unwrap_or(FORMATS[0]);
    let limit = asked
        .options
        .get("limit", |text| text.parse().map_err(|_| Diagnostic::new("it must be a whole number")))?;
    let work = service.pulls.run_in(asked.options.scope.clone(), move |kb, settings| {
        // The time limit is for the request, not for each of its ticks.
        let settings = Settings { is_timed_whole: true, ..asked.options.settings(settings)? };
        let mut answer = find_rows(kb, &asked, &settings)?;
        let (total, mut notes) =
            (answer.values().len(), kb.take_warnings().iter().map(ToString::to_string).collect_vec());
        notes.extend((total == 0).then(|| explain::why_empty(kb, &asked.query, &settings, answer.at)));
        answer.arrange(&Arrangement { sort: asked.options.list("sort"), limit })?;
        let mut bytes = Vec::new();
        match format {
            Format::Geojson => {
                write_placed_geojson(&answer, &inspect::places(kb, &answer, &settings)?, &mut bytes)
            }
            _ => Printer { format, zone: answer.zone.clone() }.answer(&answer, &mut bytes),
        }?;
        let kinds = kinds(&answer).into_iter().map(|kind| ("wayside-kind", kind_name(kind).into()));
        Ok((bytes, notes, kinds.chain([("wayside-rows", total.to_string())]).collect_vec()))
    });
    let (bytes, notes, headers) = work.await?;
    Ok(with_headers(as_type(media_type, bytes), &notes, headers))
}

fn find_rows(
    kb: &mut KnowledgeBase,
    Asked { query, options, .. }: &Asked,
    settings: &Settings,
) -> Result<Answer> {
    let (from, to) = (options.get("from", Time::parse)?, options.get("to", Time::parse)?);
    let progress = indicatif::ProgressBar::hidden();
    match options.period("every", Duration::MICROSECOND)?.map(|every| Ticks { every, from, to, progress }) {
        None => query::answer(kb, query, settings),
        Some(ticks) if options.is_on("events") => {
            query::runs(kb, query, settings, &ticks, &options.list("key"))
        }
        Some(ticks) => query::series(kb, query, settings, &ticks),
    }
}

fn kind_name(kind: Option<Kind>) -> &'static str {
    match kind {
        Some(Kind::Text) => "text",
        Some(Kind::Number) => "number",
        Some(Kind::Flag) => "boolean",
        Some(Kind::Instant) => "instant",
        Some(Kind::Geometry) => "geometry",
        None => "interval",
    }
}

pub async fn explain(State(service): Shared, parameters: Parameters, body: Body, inquire: Explain) -> Reply {
    let asked =
        Asked::new(&service, parameters, body, &[&TIME_OPTIONS, &["row", "events"], &SCOPE_OPTIONS]).await?;
    let Asked { query, options, .. } =
        if asked.options.is_on("events") { asked.for_events()? } else { asked };
    let text = service.pulls.run_in(options.scope.clone(), move |kb, settings| {
        let row = RowPattern::parse(options.text("row").unwrap_or_default())?;
        let (explanation, mut text) = (inquire(kb, &query, &options.settings(settings)?, &row)?, Vec::new());
        write_explanation(&explanation, Format::Json, usize::MAX, &mut text)?;
        Ok(text)
    });
    Ok(as_json(text.await?))
}

/// Plans a query without answering it.
pub async fn check(State(service): Shared, parameters: Parameters, body: Body) -> Reply {
    let Asked { query, options, .. } = Asked::new(&service, parameters, body, &[&SCOPE_OPTIONS]).await?;
    let outline = service.pulls.run_in(options.scope, move |kb, _| {
        kb.follow()?;
        let (plan, mut for_events) = (query.plan(&mut kb.knowledge, None)?, query.clone());
        let has_events = for_events.aim_at_events().is_ok();
        Ok(json!({
            "timed": query.is_timed(),
            "events": for_events.goal.as_ref().filter(|_| has_events),
            "parameters": query.parameter_lines(),
            "values": serde_json::Map::from_iter(for_events.parameter_values().into_iter().map(|(name, value)| (name, value.into()))),
            "read_by_answer": query.read_parameters(),
            "read_by_events": for_events.read_parameters(),
            "warnings": plan.warnings.iter().map(described).collect_vec(),
        }))
    });
    Ok(as_json(outline.await?.to_string()))
}
