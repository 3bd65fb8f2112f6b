//! The periods of a study, and how much of each was recorded.

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::asker::Asker;
use super::table::{Field, Table, clock, is_one_day};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::model::{Duration, Interval, Time, period_of};

/// The share of a period from which it counts as whole, since first and last samples never fall on its very ends.
const WHOLE: f64 = 0.99;
const MAX_PERIODS: usize = 1_000_000;

pub struct Coverage {
    pub span: Interval,
    /// Each period that was recorded at all, with the time that was.
    pub periods: Vec<(Interval, Duration)>,
    /// The seconds within those in which nothing was heard.
    quiet: f64,
}

impl Coverage {
    pub fn of(asker: &mut Asker, length: Duration, zone: &TimeZone) -> Result<Self> {
        let table = asker.events("coverage")?;
        let quiet = table.total(table.places(["quiet_seconds"])?[0]);
        let stretches =
            table.rows.iter().map(|row| Interval::new(row[0].time(), row[1].time())).collect_vec();
        let span = stretches.iter().copied().reduce(Interval::hull).ok_or_else(|| {
            Diagnostic::new(
                "there is nothing to study: the data has no positions, signal states or detector events",
            )
            .hint("give a recording with --data; `wayside inspect` says what a file holds")
        })?;
        let mut parts = Vec::new();
        for stretch in stretches {
            let periods = std::iter::successors(Some(period_of(stretch.start, length, zone)), |last| {
                (last.end < stretch.end).then(|| period_of(last.end, length, zone))
            });
            parts.extend(
                periods
                    .take(MAX_PERIODS + 1)
                    .map(|period| (period, period.end.min(stretch.end) - period.start.max(stretch.start))),
            );
            if parts.len() > MAX_PERIODS {
                return Err(Diagnostic::new(format!(
                    "the recording has more than {MAX_PERIODS} periods, which is the limit"
                ))
                .hint("give a longer --period"));
            }
        }
        let periods = parts
            .into_iter()
            .coalesce(|a, b| if a.0 == b.0 { Ok((a.0, Duration(a.1.0 + b.1.0))) } else { Err((a, b)) })
            .collect();
        Ok(Self { span, periods, quiet })
    }

    pub fn is_whole((period, recorded): (Interval, Duration)) -> bool {
        recorded.seconds() >= WHOLE * (period.end - period.start).seconds()
    }

    /// How the page writes the start of a period. One that is only partly recorded has a star.
    pub fn label(&self, start: Time, zone: &TimeZone) -> String {
        let found = self.periods.binary_search_by_key(&start, |(period, _)| period.start);
        let is_partial = found.is_ok_and(|index| !Self::is_whole(self.periods[index]));
        let has_seconds = self.periods.iter().take(2).any(|(period, _)| period.start.0 % 60_000_000 != 0);
        clock(
            start,
            zone,
            &[
                if is_one_day(self.span, zone) { "" } else { "%F " },
                if has_seconds { "%T" } else { "%R" },
                if is_partial { " *" } else { "" },
            ]
            .concat(),
        )
    }

    /// For the page: the first column, which has the starts of periods, as labels.
    pub fn labelled(&self, mut table: Table, zone: &TimeZone) -> Table {
        for first in
            table.rows.iter_mut().map(|row| &mut row[0]).filter(|first| matches!(first, Field::Time(_)))
        {
            *first = Field::Text(self.label(first.time(), zone));
        }
        table
    }

    pub fn table(&self) -> Table {
        let rows = self
            .periods
            .iter()
            .map(|(period, recorded)| vec![Field::Time(period.start), Field::Number(recorded.seconds())])
            .collect();
        Table { rows, ..Table::new("coverage", &["period", "seconds"]) }
    }

    pub fn remark(&self, zone: &TimeZone) -> String {
        let partial = self.periods.iter().filter(|period| !Self::is_whole(**period)).collect_vec();
        let listed = partial
            .iter()
            .take(6)
            .map(|(period, recorded)| {
                format!(
                    "{} with {:.0} s",
                    self.label(period.start, zone).trim_end_matches(" *"),
                    recorded.seconds()
                )
            })
            .join(", ");
        let rest = match partial.len() {
            0 => String::new(),
            count => format!(
                " A star marks the {} only partly recorded, whose counts are not scaled up: {listed}{}.",
                if count == 1 { "one that is".into() } else { format!("{count} that are") },
                if count > 6 { " and others" } else { "" }
            ),
        };
        let quiet = if self.quiet < 1.0 {
            String::new()
        } else {
            format!(
                " For {:.0} minutes in all nothing was seen: the road was empty, or the recording paused.",
                self.quiet / 60.0
            )
        };
        format!("The recording covers {}.{rest}{quiet}", counted(self.periods.len(), "period"))
    }
}
