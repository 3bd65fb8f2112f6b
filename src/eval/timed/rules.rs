//! The items of a timed head's rules: their instants are cut into batches for the threads, and the bindings of
//! each become items.

use itertools::Itertools;

use super::batch::Batch;
use super::items::Items;
use super::step::Step;
use crate::diagnostic::Result;
use crate::eval::bindings::Bindings;
use crate::eval::scan::tables;
use crate::eval::{Evaluator, Moment, Rows, blame, head, parallel};
use crate::model::{Duration, Interval, SEGMENT_LENGTH, Time, Value, period_of};
use crate::plan::{Extent, Matching, Pipeline, RelationId, Rule, Source, Term, Timing, Variable, Variables};

/// Rows of an open atom in one batch. More would not fit into the processor's cache.
const BATCH_ROWS: usize = 16_000;
/// Rows that are not worth waking a thread for.
const FEW_ROWS: usize = 400;
/// Each batch looks up every subject anew, so it should read at least so many samples of each.
const SAMPLES_A_SUBJECT: usize = 32;
const MAX_BATCHES: usize = 4096;
/// The rows that a rule without a time is taken to have at each pulse.
const ROWS_A_PULSE: u64 = 200;

impl Step<'_, '_> {
    /// The items of a timed head that end in `ends`. Those at most `join_gap` apart may be joined into one.
    pub fn rule_items(&self, id: RelationId, ends: Interval, join_gap: Option<Duration>) -> Result<Items> {
        let (relation, pipelines) = (self.plan.relation(id), self.plan.pipelines_of(&(id, Vec::new())));
        let mut all = Items::new(relation.arity);
        for ((rule, _), pipeline) in relation.rules.iter().zip(&*pipelines) {
            let Some(timing) = &rule.timing else { continue };
            let items = self.items_of(rule, timing, pipeline, self.context.key_of(id, rule), ends, join_gap);
            all.append(items.map_err(|cause| blame(cause, relation, &rule.place))?);
        }
        Ok(if relation.rules.len() > 1 { all.distinct() } else { all })
    }

    fn items_of(
        &self,
        rule: &Rule,
        timing: &Timing,
        pipeline: &Pipeline,
        key: Option<Variable>,
        ends: Interval,
        join_gap: Option<Duration>,
    ) -> Result<Items> {
        let batches = self.batches(rule, self.driven(timing, ends));
        let bindings = |batch: usize| {
            Batch { join_gap, ..Batch::new(self, batches[batch]) }.run(
                rule,
                pipeline,
                key,
                Bindings::default(),
            )
        };
        // A period outlasts a batch, so its bindings must meet before they become items.
        if matches!(timing.extent, Extent::Period(_)) {
            let read = if rule.is_aggregating() { rule.outputs() } else { head_variables(rule) };
            let kept = &read | &Variables::from([rule.now()]);
            let parts = parallel::map(batches.len(), 1, |batch| {
                bindings(batch).map(|all| all.ordered(&kept).distinct())
            });
            let rows = Rows::concatenate(kept.len(), parts.into_iter().try_collect()?);
            self.context.guard.check(rows.len())?;
            return Ok(self.head_items(
                rule,
                timing,
                Bindings { variables: kept.into_iter().collect(), rows },
                None,
            ));
        }
        let parts = parallel::map(batches.len(), 1, |batch| {
            bindings(batch).map(|all| self.head_items(rule, timing, all, join_gap))
        });
        let parts: Vec<Items> = parts.into_iter().try_collect()?;
        let times = parts.iter().flat_map(|part| &part.times).copied().collect();
        Ok(Items::of(
            Rows::concatenate(rule.head.len(), parts.into_iter().map(|part| part.arguments).collect()),
            times,
        ))
    }

    /// The instants at which the open atoms are, for the items that end in `ends`.
    pub fn driven(&self, timing: &Timing, ends: Interval) -> Interval {
        let Extent::Period(length) = timing.extent else { return ends };
        let start_of =
            |time: Time| if time.is_finite() { period_of(time, length, &self.plan.zone).start } else { time };
        Interval::new(
            start_of(ends.start - Duration::MICROSECOND),
            start_of(ends.end) - Duration::MICROSECOND,
        )
    }

    /// Consecutive parts of `driven`, with about as many rows each as a batch should have.
    fn batches(&self, rule: &Rule, driven: Interval) -> Vec<Interval> {
        let Some(filled) = self.recording().and_then(|recording| recording.overlap(driven)) else {
            return Vec::from_iter(driven.overlap(Interval::ALL));
        };
        let (rows, subjects) = self.driver_size(rule, filled);
        let by_threads = (rows / FEW_ROWS).min(2 * parallel::threads());
        // Each batch answers anew the rules under its windows, so it should be much longer than those.
        let asked = self.plan.rule_reads(rule, Interval::instant(Time(0)), Matching::LIVE).asked;
        let lookback = asked.iter().map(|(_, nows)| Time(0) - nows.start).max().unwrap_or_default();
        let length = (filled.end - filled.start).0;
        let most = (length / lookback.0.saturating_mul(4).max(1)).clamp(1, MAX_BATCHES as i64);
        let by_subjects = (rows / (SAMPLES_A_SUBJECT * subjects).max(1)).max(parallel::threads());
        let count = ((rows / BATCH_ROWS).max(by_threads).min(by_subjects) as i64).clamp(1, most);
        let each = Duration(length / count);
        // Batches of whole segments read memory in order, and need not search within them.
        let unit = if 2 * each.0 >= SEGMENT_LENGTH.0 { SEGMENT_LENGTH } else { Duration::MICROSECOND };
        let cuts = (1..count).map(|part| (filled.start + Duration(each.0 * part)).floor(unit));
        let inner = cuts.filter(|cut| *cut > filled.start).dedup().collect_vec();
        let ends = inner.iter().map(|cut| *cut - Duration::MICROSECOND).chain([driven.end]);
        [driven.start].iter().chain(&inner).zip(ends).map(|(start, end)| Interval::new(*start, end)).collect()
    }

    /// Roughly how many rows a rule's first open atom has in `span`, and of how many subjects it reads every sample.
    fn driver_size(&self, rule: &Rule, span: Interval) -> (usize, usize) {
        let Some((driver, window)) = rule.driver().and_then(|(_, atom)| Some((atom, atom.window.as_ref()?)))
        else {
            return (0, 0);
        };
        let stored = driver
            .source
            .members()
            .into_iter()
            .flat_map(|members| tables(&members.tables, self.context.snapshot));
        let segments = stored.flat_map(|(table, _)| table.segments_in(span));
        let rows = match (&driver.source, window.sampling()) {
            (Source::Timed(id), None) => self.streams.get(id).map_or(0, |items| items.touching(span).count()),
            // Files that lie years apart have very many pulses between them, at which nothing is in force.
            (Source::Timed(id), _)
                if self.streams.get(id).is_none_or(|items| {
                    items
                        .touching(span.widened(window.force().unwrap_or_default(), Duration::ZERO))
                        .next()
                        .is_none()
                }) =>
            {
                0
            }
            (Source::Timed(_) | Source::Derived(_), _) => {
                span.pulse_count(window.rule_pulse()).saturating_mul(ROWS_A_PULSE) as usize
            }
            (_, Some(period)) => segments
                .map(|segment| {
                    segment.subjects().len() * segment.span().clipped(span).pulse_count(period) as usize
                })
                .sum(),
            (_, None) => {
                return segments.fold((0, 0), |(rows, subjects), segment| {
                    let part = segment.span().clipped(span);
                    let share = (part.end - part.start).0 as f64 / SEGMENT_LENGTH.0 as f64;
                    (rows + (segment.len() as f64 * share) as usize, subjects.max(segment.subjects().len()))
                });
            }
        };
        (rows, 0)
    }

    fn head_items(
        &self,
        rule: &Rule,
        timing: &Timing,
        bindings: Bindings,
        join_gap: Option<Duration>,
    ) -> Items {
        let column = |variable: Variable| bindings.column(variable).unwrap_or_default();
        let (now, bound) = (column(rule.now()), column(timing.variable));
        let time_of = |row: &[Value]| {
            if let (Extent::Point, Value::Instant(time)) = (&timing.extent, &row[bound]) {
                return Some(Interval::instant(*time));
            }
            let end = row[now].instant()?;
            let start = match &timing.extent {
                Extent::Point => timing.edge.of(row[bound].interval()?).start,
                Extent::From(Term::Constant(start)) => start.interval()?.start,
                Extent::From(start) => row[column(start.variable()?)].interval()?.start,
                Extent::Period(length) => {
                    period_of(end - Duration::MICROSECOND, *length, &self.plan.zone).start
                }
            };
            Interval::new(start, end).overlap(Interval::ALL)
        };
        let (mut arguments, mut times) = (Rows::new(rule.head.len()), Vec::<Interval>::new());
        if rule.is_aggregating() {
            // The column of `now` takes the item's whole time, by which the aggregates group.
            let (outputs, mut timed) =
                (rule.outputs().into_iter().collect_vec(), Rows::new(rule.outputs().len() + 1));
            let columns = outputs.iter().map(|variable| column(*variable)).collect_vec();
            for (row, time) in bindings.rows.iter().filter_map(|row| Some((row, time_of(row)?))) {
                timed.push(
                    [Value::Interval(time)]
                        .into_iter()
                        .chain(columns.iter().map(|&column| row[column].clone())),
                );
            }
            let variables = [rule.now()].into_iter().chain(outputs).collect();
            for row in head::rows(
                rule,
                Some(rule.now()),
                Bindings { variables, rows: timed.distinct() },
                self.context,
            )
            .iter()
            {
                times.extend(row[0].interval());
                arguments.push_after(&row[1..], []);
            }
            return Items::of(arguments, times);
        }
        let cells = rule
            .head
            .iter()
            .map(|output| (&output.term, output.term.variable().map_or(0, column)))
            .collect_vec();
        let mut last_row: &[Value] = &[];
        for row in bindings.rows.iter() {
            let Some(time) = time_of(row) else { continue };
            if let (Some(gap), Some(last)) = (join_gap, times.last_mut())
                && (last.start..=last.end + gap).contains(&time.start)
                && cells
                    .iter()
                    .all(|(term, column)| term.variable().is_none() || row[*column] == last_row[*column])
            {
                last.end = last.end.max(time.end);
                continue;
            }
            last_row = row;
            times.push(time);
            arguments.push(
                cells
                    .iter()
                    .map(
                        |(term, column)| if let Term::Constant(value) = term { value } else { &row[*column] },
                    )
                    .cloned(),
            );
        }
        Items::of(arguments, times).distinct()
    }
}

fn head_variables(rule: &Rule) -> Variables {
    rule.head.iter().filter_map(|output| output.term.variable()).collect()
}

impl Evaluator<'_> {
    /// The rows of a rule that need not be the plan's, as a timed rule would answer it with `now` in `nows`. Each
    /// begins with its `now`. A rule without an open atom is answered at the end of `nows`.
    pub fn solve_timed(&mut self, rule: &Rule, nows: Interval, known: Time) -> Result<Rows> {
        let reads = self.plan.rule_reads(rule, nows, self.cache.timeline.matching());
        let step = self.step(&reads, known)?;
        let mut batch =
            Batch::new(&step, rule.timing.as_ref().map_or(nows, |timing| step.driven(timing, nows)));
        let mut instants = Rows::new(1);
        instants.put([Value::Instant(nows.end)]);
        batch.answer(
            rule,
            &Pipeline::new(rule, Variables::new()),
            None,
            Bindings { variables: vec![rule.now()], rows: instants },
        )
    }

    /// The rows of a rule without a time, as a timed rule sees them at this moment.
    pub(in crate::eval) fn relation_in_timed_rule(&mut self, id: RelationId, moment: Moment) -> Result<Rows> {
        let reads =
            self.plan.relation_reads(id, Interval::instant(moment.now), self.cache.timeline.matching());
        let step = self.step(&reads, moment.known)?;
        Batch::new(&step, Interval::instant(moment.now)).rows_at(id, moment.now)
    }
}
