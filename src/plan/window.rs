//! Windows, and how their options combine.

use super::Term;
use super::builtin::find;
use crate::diagnostic::{Diagnostic, Place, Result, closest};
use crate::model::{Duration, Interval, Time, Value};

#[derive(Clone)]
pub struct Window {
    pub range: Range,
    /// The instant that the range is measured from, where that is not `now`; or the interval of `[in i]`.
    pub anchor: Option<Term>,
    pub hold: Option<Duration>,
    pub every: Option<Duration>,
    /// How far apart two items of one run may be.
    pub gap: Option<Duration>,
    pub summary: Summary,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    /// From the first recorded fact of all.
    All,
    /// The offsets of its start and its end.
    Between(Duration, Duration),
    /// From the start of the anchor to its end.
    Within,
    /// The whole recording. Only a timed rule has it.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summary {
    Items,
    Aggregate(Aggregate),
    Always,
    Spans,
    /// The window's items are what the model is fitted to.
    Predict {
        model: Model,
        ahead: Duration,
        then: Option<Aggregate>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Count,
    CountDistinct,
    Min,
    Max,
    Sum,
    Average,
    Median,
    Deviation,
    First,
    Last,
    Line,
    Hull,
    Tree,
    Angle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    Linear,
    LogLinear,
    Parabola,
    Trajectory,
    Route,
}

const AGGREGATES: [(&str, Aggregate); 18] = [
    ("count", Aggregate::Count),
    ("count_distinct", Aggregate::CountDistinct),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
    ("sum", Aggregate::Sum),
    ("avg", Aggregate::Average),
    ("mean", Aggregate::Average),
    ("median", Aggregate::Median),
    ("sd", Aggregate::Deviation),
    ("first", Aggregate::First),
    ("last", Aggregate::Last),
    ("point", Aggregate::Last),
    ("line", Aggregate::Line),
    ("area", Aggregate::Hull),
    ("hull", Aggregate::Hull),
    ("tree", Aggregate::Tree),
    ("angle", Aggregate::Angle),
    ("line_angle", Aggregate::Angle),
];
const MODELS: [(&str, Model); 5] = [
    ("linreg", Model::Linear),
    ("loglinreg", Model::LogLinear),
    ("polyreg", Model::Parabola),
    ("traject", Model::Trajectory),
    ("route", Model::Route),
];
const RUNS: [(&str, Summary); 2] = [("always", Summary::Always), ("spans", Summary::Spans)];
const PATH_FIT: Duration = Duration::of_seconds(2);

pub fn option_names() -> impl Iterator<Item = &'static str> {
    let summaries = AGGREGATES.iter().map(|entry| entry.0).chain(MODELS.iter().map(|entry| entry.0));
    summaries.chain(RUNS.iter().map(|entry| entry.0)).chain([
        "all",
        "at",
        "in",
        "hold",
        "every",
        "gap",
        "fit",
        "half_open",
    ])
}

impl Aggregate {
    /// Whether it reads only the ends of a run, and what its segment has summed up.
    pub fn is_summarised(self) -> bool {
        matches!(
            self,
            Self::Count | Self::Min | Self::Max | Self::Sum | Self::Average | Self::First | Self::Last
        )
    }
}

impl Summary {
    pub fn is_about_runs(self) -> bool {
        matches!(self, Self::Always | Self::Spans)
    }
}

impl Window {
    /// The items in `range`, with no other option.
    pub fn over(range: Range) -> Self {
        Self { range, anchor: None, hold: None, every: None, gap: None, summary: Summary::Items }
    }

    /// `[0s, hold 2s]`: the value in force now, if it is fresh.
    pub fn latest() -> Self {
        Self {
            hold: Some(Duration::of_seconds(2)),
            ..Self::over(Range::Between(Duration::ZERO, Duration::ZERO))
        }
    }

    /// The instants that it covers when measured from `origin`. `first` is the first recorded one.
    pub fn span(&self, origin: Time, first: Option<Time>) -> Interval {
        match self.range {
            Range::All | Range::Open => {
                Interval::new(first.map_or(origin, |first| first.min(origin)), origin)
            }
            Range::Between(start, end) => Interval::new(origin + start, origin + end),
            Range::Within => Interval::instant(origin),
        }
    }

    /// Its origin and its instants, given the value of its anchor if it has one. `None` if that is no time.
    #[inline]
    pub fn placed(&self, anchor: Option<&Value>, now: Time, first: Option<Time>) -> Option<(Time, Interval)> {
        if self.range == Range::Within {
            return anchor?.interval().map(|span| (span.end, span));
        }
        let origin = anchor.map_or(Some(now), Value::instant)?;
        Some((origin, self.span(origin, first)))
    }

    /// The period at which a rule under this window is answered.
    pub fn rule_pulse(&self) -> Duration {
        self.every.unwrap_or(Duration::SECOND)
    }

    /// For a window on a rule that covers `span`: the instants at which the rule is answered, their
    /// period, and how long an answer is held. `first` is the first recorded instant.
    pub fn rule_pulses(&self, span: Interval, first: Option<Time>) -> (Interval, Duration, Option<Duration>) {
        // `[at t]` answers the rule at that very instant.
        let is_instant =
            self.anchor.is_some() && self.range == Range::Between(Duration::ZERO, Duration::ZERO);
        let (period, hold) =
            if is_instant { (Duration::MICROSECOND, None) } else { (self.rule_pulse(), self.hold) };
        let earliest = first.map_or(span.start, |first| first.min(span.start));
        (Interval::new((span.start - hold.unwrap_or_default()).max(earliest), span.end), period, hold)
    }

    /// The period at which what is in force is sampled, if it is.
    pub fn sampling(&self) -> Option<Duration> {
        let by_default = self.summary == Summary::Always
            || self.summary == Summary::Spans && self.hold.or(self.gap).is_none();
        self.every.or(by_default.then_some(Duration::SECOND))
    }

    /// For how long an item of a class or property stays in force, if at all.
    pub fn force(&self) -> Option<Duration> {
        self.hold.or(self.sampling())
    }

    /// Whether the last argument receives a result, and so does not select items.
    pub fn has_result(&self) -> bool {
        matches!(self.summary, Summary::Aggregate(_) | Summary::Predict { .. })
    }
}

/// Options as they are met, in any order.
#[derive(Default)]
pub struct Options {
    offsets: Vec<Duration>,
    all: bool,
    is_half_open: bool,
    pub anchor: Option<Term>,
    /// The interval of `[in i]`.
    pub within: Option<Term>,
    gap: Option<Duration>,
    hold: Option<Duration>,
    every: Option<Duration>,
    fit: Option<Duration>,
    model: Option<Model>,
    summary: Option<Summary>,
}

impl Options {
    pub fn add(&mut self, word: Option<&str>, amount: Option<Duration>) -> Result<()> {
        fn once<T>(slot: &mut Option<T>, value: T, what: &str) -> Result<()> {
            slot.replace(value)
                .map_or(Ok(()), |_| Err(Diagnostic::new(format!("a window takes {what} only once"))))
        }
        let Some(word) = word else {
            self.offsets.extend(amount.map(|back| -back));
            return Ok(());
        };
        let summary = find(&AGGREGATES, word).map(Summary::Aggregate).or(find(&RUNS, word));
        match (word, amount, summary, find(&MODELS, word)) {
            ("hold", None, ..) => once(&mut self.hold, Duration::FOREVER, "`hold`"),
            ("hold", Some(limit @ Duration(0..)), ..) => once(&mut self.hold, limit, "`hold`"),
            ("every", Some(period @ Duration(1..)), ..) => once(&mut self.every, period, "`every`"),
            ("fit", Some(length @ Duration(1..)), ..) => once(&mut self.fit, length, "`fit`"),
            ("gap", Some(gap @ Duration(0..)), ..) => once(&mut self.gap, gap, "`gap`"),
            ("hold" | "every" | "gap" | "fit", ..) => {
                Err(Diagnostic::new(format!("`{word}` needs a time above zero, as in `{word} 2s`")))
            }
            ("at", ..) => Err(Diagnostic::new("`at` needs an instant, as in `at t`")),
            ("in", ..) => Err(Diagnostic::new("`in` needs an interval, as in `in i`")),
            ("half_open", None, ..) => {
                self.is_half_open = true;
                Ok(())
            }
            ("all" | "O", None, ..) => {
                self.all = true;
                Ok(())
            }
            (_, None, Some(summary), _) => once(&mut self.summary, summary, "an aggregate"),
            (_, None, _, Some(model)) => once(&mut self.model, model, "a prediction"),
            _ if option_names().any(|known| known == word) => {
                Err(Diagnostic::new(format!("a comma is missing after `{word}`")))
            }
            _ => {
                let likely = if word == "average" { Some("avg") } else { closest(word, option_names()) };
                let listed = || format!("the options are {}", option_names().collect::<Vec<_>>().join(", "));
                let hint = likely.map_or_else(listed, |likely| format!("did you mean `{likely}`?"));
                Err(Diagnostic::new(format!("`{word}` is no aggregate or window option")).hint(hint))
            }
        }
    }

    /// `has_time` says whether `@` follows, which makes a window without a range an open one.
    pub fn finish(self, has_time: bool, place: &Place) -> Result<Window> {
        let Self { offsets, all, is_half_open, anchor, within, gap, mut hold, every, fit, model, summary } =
            self;
        if gap.is_some() && summary != Some(Summary::Spans) {
            return Err(place.error("`gap` goes with `spans`").hint("write `[spans, gap 2s]`"));
        }
        let mut range = match (all, &offsets[..]) {
            (false, []) if within.is_some() && anchor.is_none() => Range::Within,
            _ if within.is_some() => return Err(place.error("this window has more than one range")),
            (true, []) => Range::All,
            (false, &[offset]) => Range::Between(offset.min(Duration::ZERO), offset.max(Duration::ZERO)),
            (false, &[a, b]) => Range::Between(a.min(b), a.max(b)),
            (false, []) if anchor.is_some() => {
                hold.get_or_insert(Duration::FOREVER);
                Range::Between(Duration::ZERO, Duration::ZERO)
            }
            (false, []) if has_time => Range::Open,
            (false, []) => {
                return Err(place
                    .error("this window has no range")
                    .hint("add one: `10s` back, `-4s` ahead, `30s, 15s` or `all`"));
            }
            _ => return Err(place.error("this window has more than one range")),
        };
        match &mut range {
            _ if !is_half_open => {}
            Range::Between(start, end) if *start < *end && model.is_none() => {
                *start = *start + Duration::MICROSECOND
            }
            _ => {
                return Err(place.error(
                    "`half_open` goes with a range of some length, such as `10s`, and with no prediction",
                ));
            }
        }
        let summary = match (model, summary, range) {
            (None, _, _) if fit.is_some() => {
                return Err(place.error("`fit` goes with a prediction, such as `linreg`"));
            }
            (None, summary, _) => summary.unwrap_or(Summary::Items),
            (Some(model), _, Range::Between(Duration::ZERO, ahead @ Duration(1..))) => {
                let is_path = matches!(model, Model::Trajectory | Model::Route);
                range =
                    Range::Between(-fit.unwrap_or(if is_path { PATH_FIT } else { ahead }), Duration::ZERO);
                let then = match summary {
                    None => None,
                    Some(Summary::Aggregate(then)) if !is_path => Some(then),
                    Some(_) => {
                        return Err(place.error("this prediction cannot be combined with that aggregate"));
                    }
                };
                Summary::Predict { model, ahead, then }
            }
            (Some(_), ..) => {
                return Err(place
                    .error("a prediction needs a range ahead of now")
                    .hint("write `-10s` for ten seconds ahead"));
            }
        };
        Ok(Window { range, anchor: anchor.or(within), hold, every, gap, summary })
    }
}
