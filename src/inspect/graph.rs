//! The event graph of one window, for export.

use itertools::Itertools;

use crate::diagnostic::Result;
use crate::eval::{Context, EventGraph, GraphWindow, Guard};
use crate::graph::Operator;
use crate::kb::{KnowledgeBase, View};
use crate::model::{Duration, Interval};
use crate::ontology::Usage;
use crate::plan::BuiltinSources;
use crate::query::{Settings, Watchdog};

/// An event graph with the relations of all operators, and a label for each node.
pub struct LabelledGraph {
    pub events: EventGraph,
    /// The label of each node, by node index.
    pub labels: Vec<String>,
}

pub fn event_graph(
    kb: &mut KnowledgeBase,
    length: Duration,
    period: Duration,
    settings: &Settings,
) -> Result<LabelledGraph> {
    let watchdog = Watchdog::new(settings);
    let (span, sources) = kb.provide(&|| watchdog.check(), |knowledge, _| {
        let now =
            settings.at.or(knowledge.store.snapshot().extent.map(|extent| extent.end)).unwrap_or_default();
        let (span, sources) =
            (Interval::new(now - length, now), BuiltinSources::new(&knowledge.ontology, &knowledge.names));
        let mut needs = sources.graph_needs(span);
        needs.extend(settings.repair.then(|| knowledge.constrained_facts()).into_iter().flatten());
        Ok(((span, sources), needs))
    })?;
    let (knowledge, view) = (&kb.knowledge, View::new(&kb.knowledge, settings.repair, None));
    let snapshot = view.snapshot(view.stage(span.end, span.end + settings.delay), knowledge);
    let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
    let context = Context::new(&snapshot, &knowledge.names, guard);
    let events = EventGraph::new(GraphWindow { span, period }, &Operator::ALL, &sources, &context)?;
    let label = |(name, _): &(_, _)| {
        knowledge.ontology.vocabulary.label(*name, Usage::Individual, &knowledge.names).to_owned()
    };
    Ok(LabelledGraph { labels: events.nodes.iter().map(label).collect_vec(), events })
}
