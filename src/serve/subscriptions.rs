//! Standing queries over server-sent events. Clients with the same query share one standing query. The changes
//! that a slow client has yet to get are merged into one, so it costs no queue.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use itertools::Itertools;
use tokio::sync::{Notify, watch};

use super::reply::{Refusal, Reply};
use super::{Service, lock};
use crate::diagnostic::Result;
use crate::live::{Process, SharedProcess};
use crate::model::{Duration, HashMap, Time};
use crate::output::{json_rows, write_json_change};
use crate::query::{Answer, Query, Settings};
use crate::standing::{Change, QuerySpec};

const MAX_QUERIES: usize = 256;
const MAX_CLIENTS: usize = 4096;
const POLL: std::time::Duration = std::time::Duration::from_millis(20);

/// What tells one standing query from another: its text with its options, and its period.
pub type Key = (String, Duration);
/// A row as JSON.
type Row = Arc<str>;

#[derive(Default)]
pub struct Subscriptions(Mutex<HashMap<Key, Topic>>);

/// One standing query and its clients.
#[derive(Default)]
struct Topic {
    clients: Vec<Weak<Client>>,
    /// Each client holds a receiver of it, so it closes when the last one leaves.
    presence: watch::Sender<()>,
    /// The last tick's query, instant and columns; `None` before the first.
    heading: Option<Answer>,
    /// The whole answer, for clients that come later.
    rows: BTreeSet<Row>,
    /// Whether the rows are items of a timed head. A client gets only those that settle after it has come.
    has_items: bool,
}

struct Client {
    unsent: Mutex<Unsent>,
    has_news: Notify,
    _presence: watch::Receiver<()>,
}

/// What a client has yet to be sent.
#[derive(Default)]
struct Unsent {
    heading: Option<Answer>,
    /// Each row that has changed, with whether it was added.
    rows: BTreeMap<Row, bool>,
    failure: Option<Refusal>,
    /// Whether the client has had its first answer, which is sent even without rows.
    has_started: bool,
}

impl Subscriptions {
    pub fn clients(&self) -> usize {
        lock(&self.0).values().map(|topic| topic.presence.receiver_count()).sum()
    }
}

/// Refuses a query with a mistake that no later fact can mend.
pub async fn subscribe(service: Arc<Service>, key: Key, query: Query) -> Reply {
    let checked = query.clone();
    let planning = service.pulls.run(move |kb, _| {
        checked.plan(&mut kb.knowledge, None).err().filter(|cause| !cause.is_transient()).map_or(Ok(()), Err)
    });
    planning.await?;
    let is_crowded = service.subscriptions.clients() >= MAX_CLIENTS;
    let mut all = lock(&service.subscriptions.0);
    if is_crowded || all.len() >= MAX_QUERIES && !all.contains_key(&key) {
        let message =
            format!("the limits are {MAX_QUERIES} different standing queries and {MAX_CLIENTS} subscribers");
        return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, &message));
    }
    let topic = all.entry(key.clone()).or_insert_with(|| {
        let topic = Topic { has_items: query.is_timed(), ..Topic::default() };
        tokio::spawn(keep_answering(service.clone(), key, query, topic.presence.clone()));
        topic
    });
    let events = futures_util::stream::unfold(topic.join(), |client| async move {
        loop {
            let event = lock(&client.unsent).take_event();
            match event {
                Some(event) => return Some((Ok::<_, Infallible>(event), client)),
                None => client.has_news.notified().await,
            }
        }
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

impl Topic {
    fn join(&mut self) -> Arc<Client> {
        let rows = self.rows.iter().map(|row| (row.clone(), true)).collect();
        let unsent = Mutex::new(Unsent { heading: self.heading.clone(), rows, ..Unsent::default() });
        let client =
            Arc::new(Client { unsent, has_news: Notify::new(), _presence: self.presence.subscribe() });
        self.clients.push(Arc::downgrade(&client));
        client
    }

    fn publish(&mut self, outcome: Result<(Answer, Vec<(Row, bool)>), Refusal>) {
        if let Ok((heading, changed)) = &outcome {
            self.heading = Some(heading.clone());
            for (row, is_added) in changed.iter().filter(|_| !self.has_items) {
                _ = if *is_added { self.rows.insert(row.clone()) } else { self.rows.remove(row) };
            }
        }
        self.clients.retain(|client| client.strong_count() > 0);
        for client in self.clients.iter().filter_map(Weak::upgrade) {
            let mut unsent = lock(&client.unsent);
            unsent.failure = outcome.as_ref().err().cloned();
            outcome.iter().for_each(|(heading, changed)| unsent.merge(heading, changed));
            client.has_news.notify_one();
        }
    }
}

impl Unsent {
    /// A row that came and went again, or went and came again, has not changed.
    fn merge(&mut self, heading: &Answer, changed: &[(Row, bool)]) {
        self.heading = Some(heading.clone());
        for (row, is_added) in changed {
            if self.rows.remove(row).is_none() {
                self.rows.insert(row.clone(), *is_added);
            }
        }
    }

    fn take_event(&mut self) -> Option<Event> {
        let Some(heading) = self.heading.take().filter(|_| !self.rows.is_empty() || !self.has_started) else {
            return self
                .failure
                .take()
                .map(|refusal| Event::default().event("error").data(refusal.body.to_string()));
        };
        let (rows, mut line) = (std::mem::take(&mut self.rows), Vec::new());
        let [added, removed] = [true, false].map(|wanted| {
            rows.iter()
                .filter(|(_, is_added)| **is_added == wanted)
                .map(|(row, _)| row.as_bytes())
                .collect_vec()
        });
        write_json_change(&heading, &added, &removed, &mut line).ok()?;
        self.has_started = true;
        Some(Event::default().data(String::from_utf8_lossy(&line).trim_end()))
    }
}

/// A subscription's standing query. Dropping it ends the query.
struct Registration {
    process: SharedProcess,
    spec: (Query, Duration),
    /// `None` until its first tick.
    id: Mutex<Option<usize>>,
}

impl Registration {
    /// The process is locked only before and after the answer is worked out.
    fn tick(&self, time: Time, settings: &Settings) -> Result<Change> {
        let mut tick = {
            let (Process { kb, watcher }, mut known) = (&mut *self.process.lock(), lock(&self.id));
            let spec = || QuerySpec { is_detached: true, ..QuerySpec::new(self.spec.0.clone(), self.spec.1) };
            let id = known.map_or_else(|| watcher.watch(kb, spec()), Ok)?;
            watcher.begin_detached(kb, *known.insert(id), time)?
        };
        let rows = tick.answer(settings)?;
        let Process { kb, watcher } = &mut *self.process.lock();
        watcher.finish_detached(&mut kb.knowledge, tick, rows)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(own) = *lock(&self.id) {
            let process = self.process.clone();
            // The lock may be long in coming, and this may be a thread that serves.
            std::thread::spawn(move || process.lock().unwatch(|id, _| id == own));
        }
    }
}

/// Answers at the newest tick that the watermark has passed, for as long as anyone listens.
async fn keep_answering(service: Arc<Service>, key: Key, query: Query, presence: watch::Sender<()>) {
    let (every, mut last) = (key.1, None::<Time>);
    let process = service.pulls.process().clone();
    let registration = Arc::new(Registration { process, spec: (query, every), id: Mutex::default() });
    let answer_each_tick = async {
        loop {
            let watermark = lock(&service.counts).watermark;
            let Some(at) = watermark.map(|watermark| watermark.floor(every)).filter(|at| Some(*at) > last)
            else {
                tokio::time::sleep(POLL).await;
                continue;
            };
            let own = registration.clone();
            let answering = service.pulls.tick(move |settings| {
                let Change { added, removed } = own.tick(at, &settings)?;
                let rows = |side, is_added| {
                    json_rows(side).map(|rows| rows.into_iter().map(move |row| (row.into(), is_added)))
                };
                Ok((added.only(&[], at), rows(&removed, false)?.chain(rows(&added, true)?).collect()))
            });
            let outcome = answering.await.map_err(Refusal::from);
            lock(&service.subscriptions.0).entry(key.clone()).and_modify(|topic| topic.publish(outcome));
            last = Some(at);
        }
    };
    let await_last_client = async {
        loop {
            presence.closed().await;
            // Another client may have come since.
            let mut all = lock(&service.subscriptions.0);
            if presence.receiver_count() == 0 {
                all.remove(&key);
                return;
            }
        }
    };
    tokio::select! {
        () = answer_each_tick => {}
        () = await_last_client => {}
    }
}
