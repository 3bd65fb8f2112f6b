//! Standing queries over server-sent events. Clients with the same query share its answers, and each
//! is sent the difference from what it has, so one that is slow costs no queue.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use itertools::Itertools;
use serde_json::json;
use tokio::sync::watch;

use super::Service;
use super::reply::{Refusal, Reply};
use crate::engine::{Query, Settings};
use crate::model::{Duration, HashMap, Time};
use crate::output::json_rows;

const MAX_QUERIES: usize = 256;
const MAX_CLIENTS: usize = 4096;
const POLL: std::time::Duration = std::time::Duration::from_millis(20);

/// What tells one standing query from another: its text with its options, and its period.
pub type Key = (String, Duration);
/// `None` before the first tick.
type Latest = Option<Result<Arc<Tick>, Refusal>>;

#[derive(Default)]
pub struct Subscriptions(Mutex<HashMap<Key, watch::Sender<Latest>>>);

struct Tick {
    /// The start of a line of JSON, up to the rows.
    head: String,
    rows: BTreeSet<String>,
}

impl Subscriptions {
    fn lock(&self) -> std::sync::MutexGuard<'_, HashMap<Key, watch::Sender<Latest>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn clients(&self) -> usize {
        self.lock().values().map(watch::Sender::receiver_count).sum()
    }
}

pub fn subscribe(service: Arc<Service>, key: Key, query: Query) -> Reply {
    let is_crowded = service.subscriptions.clients() >= MAX_CLIENTS;
    let mut all = service.subscriptions.lock();
    if is_crowded || all.len() >= MAX_QUERIES && !all.contains_key(&key) {
        let message =
            format!("the limits are {MAX_QUERIES} different standing queries and {MAX_CLIENTS} subscribers");
        return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, &message));
    }
    let sender = all.entry(key.clone()).or_insert_with(|| {
        let sender = watch::Sender::new(None);
        tokio::spawn(keep_answering(service.clone(), key, query, sender.clone()));
        sender
    });
    let mut receiver = sender.subscribe();
    receiver.mark_changed();
    let events = futures_util::stream::unfold(
        (receiver, None),
        |(mut receiver, mut sent): (_, Option<Arc<Tick>>)| async move {
            loop {
                receiver.changed().await.ok()?;
                let latest = receiver.borrow_and_update().clone();
                let event = match latest {
                    None => None,
                    Some(Err(refusal)) => {
                        Some(Event::default().event("error").data(refusal.body.to_string()))
                    }
                    Some(Ok(tick)) => change(sent.replace(tick.clone()).as_deref(), &tick)
                        .map(|line| Event::default().data(line)),
                };
                if let Some(event) = event {
                    return Some((Ok::<_, Infallible>(event), (receiver, sent)));
                }
            }
        },
    );
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

/// The first one is sent even without rows.
fn change(before: Option<&Tick>, tick: &Tick) -> Option<String> {
    let nothing = BTreeSet::new();
    let old = before.map_or(&nothing, |before| &before.rows);
    (before.is_none() || *old != tick.rows).then(|| {
        let [added, removed] =
            [(&tick.rows, old), (old, &tick.rows)].map(|(a, b)| a.difference(b).join(", "));
        format!("{}, \"added\": [{added}], \"removed\": [{removed}]}}", tick.head)
    })
}

/// At the newest tick that is ripe, for as long as anyone listens.
async fn keep_answering(service: Arc<Service>, key: Key, query: Query, sender: watch::Sender<Latest>) {
    let (every, mut last) = (key.1, None::<Time>);
    loop {
        {
            let mut all = service.subscriptions.lock();
            if sender.receiver_count() == 0 {
                all.remove(&key);
                return;
            }
        }
        let ripe = service.counts.lock().unwrap_or_else(PoisonError::into_inner).ripe;
        let Some(at) = ripe.map(|ripe| ripe.floor(every)).filter(|at| Some(*at) > last) else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        let query = query.clone();
        let answering = service.pulls.run(move |engine, settings| {
            let answer =
                engine.answer(&query, &Settings { at: Some(at), delay: Duration::ZERO, ..settings })?;
            let head = format!(
                "{{\"query\": {}, \"at\": {at}, \"columns\": {}",
                json!(answer.query),
                json!(answer.columns())
            );
            Ok(Arc::new(Tick { head, rows: json_rows(&answer)?.into_iter().collect() }))
        });
        tokio::select! {
            tick = answering => drop(sender.send_replace(Some(tick.map_err(Refusal::from)))),
            () = sender.closed() => continue,
        }
        last = Some(at);
    }
}
