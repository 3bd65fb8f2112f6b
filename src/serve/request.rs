//! What a request asks: its parameters, its query, and the data that it is about.

use std::collections::BTreeMap;

use axum::body::{Body, Bytes};
use axum::extract;
use axum::http::StatusCode;
use itertools::Itertools;

use super::Service;
use super::pulls::Scope;
use super::reply::Refusal;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Duration, Interval, Time};
use crate::query::{Query, Settings};
use crate::syntax::parse_duration;

pub const MAX_QUERY: usize = 256 << 10;
const BODY_TIME: std::time::Duration = std::time::Duration::from_secs(30);
const QUERY_OPTIONS: [&str; 4] = ["query", "pattern", "name", "set"];
/// The parameters that choose the data.
pub const SCOPE_OPTIONS: [&str; 2] = ["dataset", "gates"];

pub type Parameters = extract::Query<Vec<(String, String)>>;

pub struct Options {
    all: Vec<(String, String)>,
    last: BTreeMap<String, String>,
    pub scope: Scope,
}

pub struct Asked {
    pub query: Query,
    /// What tells it from other requests.
    pub text: String,
    pub options: Options,
}

pub async fn read(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    match tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, limit)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("the body is cut off, or past its limit of {} KiB", limit >> 10),
        )),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body takes too long to arrive")),
    }
}

impl Options {
    /// Refuses a parameter that is in none of the `known` lists.
    pub fn new(
        service: &Service,
        extract::Query(all): Parameters,
        known: &[&[&str]],
    ) -> Result<Self, Refusal> {
        let known = known.concat();
        if let Some((stray, _)) = all.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            let cause = Diagnostic::new(format!("`{stray}` is no parameter"));
            return Err(cause.hint(format!("there are {}", known.iter().join(", "))).into());
        }
        let last = BTreeMap::from_iter(all.clone());
        let dataset = last.get("dataset").map(|id| service.datasets.get(id)).transpose()?;
        Ok(Self { scope: Scope { dataset, gates: last.get("gates").cloned() }, all, last })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.last.get(name).map(String::as_str)
    }

    pub fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.text(name).map(|text| parse(text).map_err(|cause| cause.within(name))).transpose()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| value != "false")
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.text(name).into_iter().flat_map(|list| list.split(',')).map(String::from).collect()
    }

    /// The name and the value of each `set`.
    pub fn assignments(&self) -> impl Iterator<Item = Result<(&str, &str)>> {
        let texts = self.all.iter().filter(|(name, _)| name == "set").map(|(_, text)| text);
        texts.map(|text| text.split_once('=').ok_or_else(|| Diagnostic::new("write set=NAME=VALUE")))
    }

    pub fn period(&self, name: &str, shortest: Duration) -> Result<Option<Duration>> {
        self.get(name, |text| {
            Some(parse_duration(text)?)
                .filter(|period| *period >= shortest)
                .ok_or_else(|| Diagnostic::new(format!("it must be at least {shortest}")))
        })
    }

    pub fn settings(&self, own: Settings) -> Result<Settings> {
        let (from, to) = (self.get("from", Time::parse)?, self.get("to", Time::parse)?);
        Ok(Settings {
            at: self.get("at", Time::parse)?.or(own.at),
            starts: Interval::new(from.unwrap_or(Time::MIN), to.unwrap_or(Time::MAX)),
            delay: if self.is_on("as_known") { Duration::ZERO } else { own.delay },
            shows_clock_times: self.is_on("clock"),
            ..own
        })
    }
}

impl Asked {
    pub async fn new(
        service: &Service,
        parameters: Parameters,
        body: Body,
        own: &[&[&str]],
    ) -> Result<Self, Refusal> {
        let options = Options::new(service, parameters, &[&own.concat(), &QUERY_OPTIONS])?;
        let body = read(body, MAX_QUERY).await?;
        let body = str::from_utf8(&body).map_err(|_| Diagnostic::new("the query is not UTF-8 text"))?;
        let text = options.text("query").unwrap_or(body).trim_start_matches('\u{feff}');
        let read = |query: &Query| match options.text("pattern") {
            Some(name) => query.with_pattern(name),
            None => query.with_foreign_text(text),
        };
        let mut query = read(&service.pulls.empty_query(&options.scope))?;
        query.goal = options.text("name").map(String::from).or(query.goal);
        for assignment in options.assignments() {
            let ((name, value), mut alone) = (assignment?, read(&Query::default())?);
            alone.set(name, value).and_then(|()| Query::check_overrides(&[&alone]))?;
            query.set(name, value)?;
        }
        Ok(Self { query, text: format!("{text}{:?}", options.all), options })
    }

    /// Makes the last timed head the goal, unless `name` has picked one.
    pub fn for_events(mut self) -> Result<Self> {
        if self.options.text("name").is_none() {
            self.query.aim_at_events()?;
        }
        Ok(self)
    }
}
