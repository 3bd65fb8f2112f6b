//! The first step of a session's round: takes what waits in the hub's queue, and decodes it.

use std::time::Instant;

use super::Session;
use super::hub::Event;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Time};
use crate::source::{Decoded, Payload};
use crate::store::Aside;

/// How long a round waits for its first event.
const WAIT: std::time::Duration = std::time::Duration::from_millis(20);
const ROUND_BYTES: usize = 1 << 20;

impl Session {
    /// Gives whether nothing more is waiting, and the failure of a source.
    pub(super) fn take_in(&mut self) -> Result<(bool, Option<Diagnostic>)> {
        let mut payloads: Vec<Vec<Payload>> = self.decoders.iter().map(|_| Vec::new()).collect();
        let (mut receipts, mut bytes, mut has_commit, mut failure) = (Vec::new(), 0, false, None);
        // On a cluster, the processes with sources set the pace.
        let is_led = self.is_in_cluster && self.has_sources && self.open_sources == 0;
        let mut next = self.hub.events.recv_timeout(if is_led { Default::default() } else { WAIT }).ok();
        while let Some(event) = next {
            match event {
                Event::Message { source, payload, receipt, .. } => {
                    bytes += payload.bytes.len();
                    payloads[source].push(payload);
                    receipts.extend(receipt);
                }
                Event::Seen { source, batch, until, dropped, .. } => {
                    self.take_seen(source, *batch, until, dropped)?
                }
                Event::Ended => self.open_sources -= 1,
                Event::Failed(cause) => failure = Some(cause),
                Event::Stored => has_commit = true,
                Event::Stop => {}
            }
            next = (bytes < ROUND_BYTES).then(|| self.hub.events.try_recv().ok()).flatten();
        }
        for (source, payloads) in payloads.iter().enumerate().filter(|(_, payloads)| !payloads.is_empty()) {
            let decoded = self.decoders[source].decode(payloads, &mut self.crs);
            self.take_decoded(source, decoded, payloads.len())?;
        }
        let now = Instant::now();
        receipts.into_iter().for_each(|receipt| self.timestamp_filter.add_receipt(receipt, now));
        if has_commit {
            self.follow()?;
        }
        Ok((bytes < ROUND_BYTES, failure))
    }

    /// A camera's facts come late by design, so ticks wait for them.
    fn take_seen(&mut self, source: usize, batch: Batch, until: Time, dropped: usize) -> Result<()> {
        let origin = self.hub.sources[source].to_string();
        let decoded = self.decoders[source]
            .take_station(batch, &origin, until, &mut self.crs)
            .map_err(|cause| cause.within(&origin))?;
        for feed in self.feeds.iter_mut().filter(|feed| feed.source == origin) {
            feed.complete = Some(until);
        }
        self.metrics.count(|counts| counts.dropped_frames += dropped);
        self.take_decoded(source, decoded, 1)
    }

    fn take_decoded(&mut self, source: usize, mut decoded: Decoded, messages: usize) -> Result<()> {
        let (origin, faults) = (self.hub.sources[source].to_string(), std::mem::take(&mut decoded.faults));
        let found = std::mem::take(&mut decoded.batch.findings).within(&origin);
        self.findings.news(found).into_iter().for_each(self.hub.inlet.tell);
        if let Some((_, cause)) = faults.first().filter(|_| self.is_strict) {
            return Err(cause.clone().within(origin));
        }
        self.metrics.count(|counts| {
            (counts.messages, counts.unreadable) =
                (counts.messages + messages, counts.unreadable + faults.len());
            std::mem::take(&mut decoded.batch.skipped)
                .into_iter()
                .for_each(|(kind, more)| *counts.skipped.entry(kind).or_default() += more);
        });
        let aside = |(content, cause): (String, Diagnostic)| Aside {
            source: origin.clone(),
            reason: cause.to_string(),
            content,
        };
        self.set_aside(faults.into_iter().map(aside).collect())?;
        decoded.batch.origin = origin;
        self.timestamp_filter.add(decoded, Instant::now());
        Ok(())
    }
}
