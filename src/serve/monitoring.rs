//! The routes that tell of the data's span, of the feeds, and of the server's work.

use axum::extract::State;
use itertools::Itertools;
use jiff::tz::TimeZone;
use serde_json::json;

use super::reply::{Reply, as_json};
use super::request::Parameters;
use super::routes::scope_of;
use super::{Shared, datasets, lock};
use crate::diagnostic::counted;
use crate::live::{Condition, Counts, FeedState};
use crate::model::{Time, zone_name};
use crate::query::memory;

fn count(feeds: &[FeedState], condition: Condition) -> usize {
    feeds.iter().filter(|feed| feed.condition == condition).count()
}

/// It needs no token, so it names no source. Its status stays 200, since restarting this server would mend no feed.
pub async fn health(State(service): Shared) -> String {
    let feeds = lock(&service.counts).feeds.clone();
    let states = [(Condition::Down, "down"), (Condition::CatchingUp, "catching up")]
        .map(|(condition, words)| (count(&feeds, condition), words));
    let troubles = states
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, words)| format!("{} {words}", counted(*count, "source")))
        .join(", ");
    if troubles.is_empty() { "ok\n".into() } else { format!("degraded: {troubles}\n") }
}

pub async fn status(State(service): Shared, parameters: Parameters) -> Reply {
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
    let Counts { watermark, heard, feeds, .. } =
        if is_own { lock(&service.counts).clone() } else { Counts::default() };
    let status = json!({
        "crs": crs.unwrap_or_default().to_string(),
        "first": first,
        "last": last,
        "live": watermark.is_some(),
        "watermark": watermark.map(Time::seconds),
        "silence": heard.map(|heard| heard.elapsed().as_secs_f64()),
        "has_feeds": is_own && service.has_feeds,
        "feeds": feeds.iter().map(|feed| json!({"source": feed.source, "condition": feed.condition, "holds_time": feed.has_backlog && feed.complete.is_some()})).collect_vec(),
        "zone": zone_name(&zone),
        "sources": names,
        "findings": findings,
        "upload_limit": if service.intake.is_some() { datasets::MAX_BYTES } else { 0 },
    });
    Ok(as_json(status.to_string()))
}

pub async fn metrics(State(service): Shared) -> String {
    let Counts { messages, facts, late, ahead, unreadable, ticks, dropped_frames, feeds, watermark, .. } =
        lock(&service.counts).clone();
    let [answered, failed] = service.pulls.outcomes();
    let counters = [
        ("messages", "Messages from live sources", messages),
        ("facts", "Live facts taken in", facts),
        ("late_facts", "Facts that came after their tick", late),
        ("ahead_facts", "Facts set aside as far ahead", ahead),
        ("unreadable_messages", "Messages set aside as unreadable", unreadable),
        ("ticks", "Ticks of the queries on the command line", ticks),
        ("dropped_frames", "Frames of live cameras that the detector had no time for", dropped_frames),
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
        (
            "sources_down".into(),
            "gauge",
            "Live sources that are down",
            Some(count(&feeds, Condition::Down) as f64),
        ),
        (
            "sources_catching_up".into(),
            "gauge",
            "Live sources that are catching up",
            Some(count(&feeds, Condition::CatchingUp) as f64),
        ),
        ("resident_bytes".into(), "gauge", "The memory of this process", Some(memory::resident() as f64)),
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
