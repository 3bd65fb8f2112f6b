//! Why a row is in an answer, and why one is not. Both put side questions to the one evaluator.

mod causes;
mod evidence;
mod explainer;
mod failure;
mod items;
mod pattern;
mod proof;
mod sentence;

use itertools::Itertools;

use self::explainer::Explainer;
pub use self::pattern::RowPattern;
use crate::diagnostic::{Diagnostic, Result, printable};
use crate::eval::{Context, Evaluator, Guard, Moment, PlanCache, SharedCache};
use crate::kb::{KnowledgeBase, View, retention};
use crate::model::{Crs, Duration, Interval, Time, Value};
use crate::plan::Wording;
use crate::query::{self, Answer, Prepared, Query, Settings, Watchdog};

/// The limits of the search for the line about an empty answer. They are tight, since nobody asked for that line.
const UNASKED_TIME: Duration = Duration::of_seconds(2);
const UNASKED_RECORDING: Duration = Duration::of_seconds(600);
const UNASKED_ROWS: usize = 1_000_000;

/// [`why`] or [`why_not`].
pub type Explain = fn(&mut KnowledgeBase, &Query, &Settings, &RowPattern) -> Result<Explanation>;

pub struct Explanation {
    pub query: String,
    pub at: Time,
    pub crs: Crs,
    pub reason: Reason,
}

/// One step of a proof, or of a failure to find one.
#[derive(Default)]
pub struct Reason {
    pub text: String,
    /// What the step's rule says, if it has a sentence.
    pub sentence: Option<String>,
    pub axioms: Vec<String>,
    /// The facts that the step rests on, as lines of `.facts`.
    pub facts: Vec<String>,
    /// The geometries that the step is about, for drawing on a map.
    pub geometries: Vec<Value>,
    pub steps: Vec<Self>,
    /// Whether its steps are many of one kind: pulses, or what an aggregate ran over.
    pub has_cases: bool,
}

impl Reason {
    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The sentences of this step and of all below it, each once.
    pub fn sentences(&self) -> Vec<&str> {
        self.all().into_iter().filter_map(|step| step.sentence.as_deref()).unique().collect()
    }

    /// This step and all steps below it, depth first.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.steps.iter().flat_map(Self::all)).collect()
    }
}

/// Proves the first row that fits.
pub fn why(
    kb: &mut KnowledgeBase,
    query: &Query,
    settings: &Settings,
    pattern: &RowPattern,
) -> Result<Explanation> {
    let mut fitting = 0;
    let explanation = explain(kb, query, settings, |explainer, moment| {
        let plan = explainer.words.plan;
        if plan.solutions.is_some() && plan.relation(plan.goal).arity > plan.columns.len() {
            return Err(Diagnostic::new(
                "a row has no proof if the query is sorted by what it does not select",
            )
            .hint("leave out ORDER BY"));
        }
        let rows = explainer.fitting(pattern, moment)?;
        let Some(row) = rows.first() else {
            let cause =
                Diagnostic::new(format!("the answer at {} has no such row", explainer.time(moment.now)));
            return Err(cause.hint("why-not says what keeps it out"));
        };
        fitting = rows.len();
        explainer.proof(row, moment)
    })?;
    kb.warnings.extend(
        (fitting > 1).then(|| Diagnostic::note(format!("this is the first of {fitting} rows that fit"))),
    );
    Ok(explanation)
}

pub fn why_not(
    kb: &mut KnowledgeBase,
    query: &Query,
    settings: &Settings,
    pattern: &RowPattern,
) -> Result<Explanation> {
    explain(kb, query, settings, |explainer, moment| {
        let goal = explainer.words.plan.goal;
        if let Some(row) = explainer.fitting(pattern, moment)?.first() {
            let row = explainer.row_text(goal, row.iter().map(Some));
            return Ok(Reason::new(format!(
                "{row} is in the answer at {}; why shows its proof",
                explainer.time(moment.now)
            )));
        }
        let wanted = match pattern.names(explainer)? {
            Ok(wanted) => wanted,
            Err(unknown) => return Ok(Reason::new(unknown)),
        };
        let wanted =
            wanted.into_iter().pad_using(explainer.words.plan.relation(goal).arity, |_| None).collect_vec();
        let failures = explainer.goal_failures(&wanted, moment)?.into_iter().map(|failure| failure.reason);
        let row = explainer.row_text(goal, wanted.iter().map(Option::as_ref));
        Ok(Reason {
            steps: failures.collect(),
            ..Reason::new(format!("{row} is not in the answer at {}", explainer.time(moment.now)))
        })
    })
}

/// One line on why the answer `at` that instant has no rows.
pub fn why_empty(kb: &mut KnowledgeBase, query: &Query, settings: &Settings, at: Time) -> String {
    // The search goes through the whole recording again, and a swapped one has been dropped on the way.
    let (store, is_long) =
        (&kb.knowledge.store, |extent: Interval| extent.end - extent.start > UNASKED_RECORDING);
    if query.is_timed() && (store.is_swapped() || store.snapshot().extent.is_some_and(is_long)) {
        return "No items. why-not, with the same arguments, says why.".into();
    }
    let (timeout, max_rows) = (settings.timeout.min(UNASKED_TIME), settings.max_rows.min(UNASKED_ROWS));
    let found = explain(
        kb,
        query,
        &Settings { at: Some(at), timeout, max_rows, ..settings.clone() },
        |explainer, moment| {
            let plan = explainer.words.plan;
            let width = plan.columns.len().max(plan.relation(plan.goal).arity);
            let failures = explainer.goal_failures(&vec![None; width], moment)?;
            Ok(Reason::new(failure::furthest(&failures)))
        },
    );
    // These warnings were already given with the answer.
    kb.warnings.clear();
    let lead = if query.is_timed() {
        "No items".into()
    } else {
        format!("No rows at {}", settings.time_text(at, query.zone.as_ref()))
    };
    match found {
        Ok(found) => format!("{lead}: {}.", printable(&found.reason.text)),
        Err(_) => format!("{lead}, for no reason that is quick to find; why-not looks for longer."),
    }
}

fn explain(
    kb: &mut KnowledgeBase,
    query: &Query,
    settings: &Settings,
    work: impl FnOnce(&mut Explainer, Moment) -> Result<Reason>,
) -> Result<Explanation> {
    let watchdog = Watchdog::new(settings);
    let prepared @ Prepared { plan, nows, .. } = &query::prepare_once(kb, query, &watchdog)?;
    let (knowledge, moment) = (&kb.knowledge, Moment::new(nows.start, settings.delay));
    let view = View::new(knowledge, settings.repair, retention::in_force(settings.retain, None));
    let snapshot = view.snapshot(view.stage(moment.now, moment.known), knowledge);
    let (mut cache, mut shared) = (PlanCache::new(plan, &snapshot, false), SharedCache::new([]));
    let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
    let mut explainer = Explainer {
        evaluator: Evaluator::new(
            plan,
            Context::new(&snapshot, &knowledge.names, guard),
            &mut cache,
            &mut shared,
        ),
        words: Wording { plan, ontology: &knowledge.ontology, names: &knowledge.names },
        knowledge,
        snapshot: &snapshot,
        prepared,
        settings,
        is_whole: kb.remote.is_none(),
        path: Vec::new(),
        proved: Vec::new(),
        refuted: Vec::new(),
        has_map: false,
    };
    explainer.evaluator.start_timeline(moment.delay);
    let reason = work(&mut explainer, moment)?;
    Ok(Explanation {
        query: plan.relation(plan.goal).name.clone(),
        at: moment.now,
        crs: snapshot.crs,
        reason,
    })
}

impl Explainer<'_> {
    /// The goal's rows that fit `pattern`, in the answer's order.
    fn fitting(&mut self, pattern: &RowPattern, moment: Moment) -> Result<Vec<Vec<Value>>> {
        let plan = self.words.plan;
        let (texts, rows) = (
            pattern.by_column(&plan.columns)?,
            self.prepared.rows(&mut self.evaluator, moment, self.settings)?,
        );
        let answer = Answer::new(self.knowledge, plan, moment.now, plan.columns.clone(), (*rows).clone());
        let closeness = |row: &[Value]| {
            let cells = texts.iter().zip(row).filter_map(|(text, value)| Some((text.as_ref()?, value)));
            cells.map(|(text, value)| pattern::fits(text, value, self)).collect::<Option<Vec<_>>>()
        };
        let sorted = answer.kept_of(&rows);
        let fitting = sorted.iter().filter_map(|row| Some((closeness(row)?, row.to_vec())));
        Ok(fitting
            .min_set_by_key(|(fits, _)| fits.iter().copied().max())
            .into_iter()
            .map(|(_, row)| row)
            .collect())
    }
}
