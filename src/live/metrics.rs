//! Ingest metrics: counts live input, and reports input that was late, far ahead or unreadable.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{FeedState, Tell};
use crate::diagnostic::{Diagnostic, Result, counted, excerpt};
use crate::model::{Crs, Time};
use crate::store::Aside;

/// How many inputs that are set aside get a warning each. Later ones are only counted.
const TOLD: usize = 10;
const SUMMARY_PERIOD: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Counts {
    pub messages: usize,
    pub facts: usize,
    pub late: usize,
    /// Facts that were set aside as far ahead of event time.
    pub ahead: usize,
    pub unreadable: usize,
    pub ticks: usize,
    /// Frames of live cameras that the detector had no time for.
    pub dropped_frames: usize,
    pub feeds: Vec<FeedState>,
    pub crs: Option<Crs>,
    /// The event time up to which ticks may fire.
    pub watermark: Option<Time>,
    /// When facts last came, from a source or through the database.
    pub heard: Option<Instant>,
    /// How many of each kind of thing were left out, as in `Batch::skipped`.
    pub skipped: BTreeMap<String, usize>,
}

pub struct IngestMetrics {
    pub counts: Arc<Mutex<Counts>>,
    file: Option<File>,
    /// The hint that tells users where to find input that was set aside.
    hint: String,
    told: usize,
    /// When the last summary was shown, and how many late, far-ahead and unreadable inputs it counted.
    summed_up: Option<(Instant, usize)>,
    tell: Tell,
}

impl IngestMetrics {
    pub fn new(file: Option<&Path>, has_database: bool, tell: Tell) -> Result<Self> {
        let hint = match file {
            Some(path) => format!("it is kept in {}", path.display()),
            None if has_database => "it is kept in the table wayside.set_aside".into(),
            None => "--set-aside FILE keeps all such input".into(),
        };
        let open = |path: &Path| {
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .map_err(|error| Diagnostic::from(error).within(path.display()))
        };
        Ok(Self {
            counts: Arc::default(),
            file: file.map(open).transpose()?,
            hint,
            told: 0,
            summed_up: None,
            tell,
        })
    }

    pub(super) fn count<T>(&self, change: impl FnOnce(&mut Counts) -> T) -> T {
        change(&mut self.counts.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn set_aside(&mut self, Aside { source, reason, content }: &Aside) -> Result<()> {
        self.told += 1;
        if self.told <= TOLD {
            (self.tell)(
                Diagnostic::new(format!(
                    "{source}: {reason}; set aside: {}",
                    excerpt(content).escape_debug()
                ))
                .hint(&self.hint),
            );
        }
        let entry = format!("# {source}: {}\n{}\n", reason.replace(['\n', '\r'], " "), content.trim_end());
        let written = self.file.iter_mut().try_for_each(|file| file.write_all(entry.as_bytes()));
        written.map_err(|error| Diagnostic::from(error).within("--set-aside"))
    }

    /// Shows a summary of late and set-aside input: at the first late fact, then at most once a minute if the counts
    /// have grown, and at the end.
    pub(super) fn sum_up(&mut self, is_last: bool) {
        let (late, ahead, unreadable) = self.count(|counts| (counts.late, counts.ahead, counts.unreadable));
        let (trouble, is_untold) = (late + ahead + unreadable, late > 0 || self.told > TOLD);
        let has_grown = self.summed_up.is_none_or(|(_, known)| known < trouble);
        let is_due = is_untold && self.summed_up.is_none_or(|(last, _)| last.elapsed() > SUMMARY_PERIOD);
        if trouble > 0 && has_grown && (is_last || is_due) {
            let parts = [
                (late, format!("{} stored after their tick", counted(late, "late fact"))),
                (ahead, format!("{} far ahead set aside", counted(ahead, "fact"))),
                (unreadable, format!("{} set aside", counted(unreadable, "unreadable message"))),
            ];
            let text = parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text).join(", ");
            let warning = Diagnostic::new(format!("{}: {text}", if is_last { "in all" } else { "so far" }));
            (self.tell)(warning.hint(if late > 0 {
                "a longer --lateness lets ticks wait for them"
            } else {
                &self.hint
            }));
            self.summed_up = Some((Instant::now(), trouble));
        }
        let skipped = if is_last { self.count(|counts| counts.skipped.clone()) } else { BTreeMap::new() };
        if !skipped.is_empty() {
            let kinds = skipped.iter().map(|(kind, count)| format!("{kind}: {count}")).join(", ");
            (self.tell)(Diagnostic::note(format!("skipped {kinds}")));
        }
    }
}
