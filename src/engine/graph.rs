//! The event graph of one window, for export.

use itertools::Itertools;

use super::ask::Watchdog;
use super::view::View;
use super::{Engine, Settings};
use crate::diagnostic::Result;
use crate::eval::{Context, EventGraph, GraphWindow, Guard, Moment};
use crate::graph::Operator;
use crate::model::{Duration, Interval};
use crate::ontology::Usage;
use crate::plan::BuiltinSources;

/// With the relations of all operators.
pub struct Drawing {
    pub events: EventGraph,
    /// By node.
    pub labels: Vec<String>,
}

impl Engine {
    pub(crate) fn event_graph(
        &mut self,
        length: Duration,
        period: Duration,
        settings: &Settings,
    ) -> Result<Drawing> {
        let watchdog = Watchdog::new(settings);
        let (span, sources) = self.provide(&|| watchdog.check(), |knowledge| {
            let now = settings
                .at
                .or(knowledge.store.snapshot().extent.map(|extent| extent.end))
                .unwrap_or_default();
            let (span, sources) = (
                Interval::new(now - length, now),
                BuiltinSources::new(&knowledge.ontology, &knowledge.names),
            );
            let mut needs = sources.graph_needs(span);
            needs.extend(settings.repair.then(|| knowledge.constrained_facts()).into_iter().flatten());
            Ok(((span, sources), needs))
        })?;
        let (knowledge, view) = (&self.knowledge, View::new(&self.knowledge, settings.repair, None));
        let snapshot = view.snapshot(view.stage(Moment::new(span.end, settings.delay)), knowledge);
        let guard = Guard { max_rows: settings.max_rows, interrupt: &|| watchdog.check() };
        let context = Context::new(&snapshot, &knowledge.names, guard);
        let events = EventGraph::new(GraphWindow { span, period }, &Operator::ALL, &sources, &context)?;
        let label = |(name, _): &(_, _)| {
            knowledge.ontology.vocabulary.label(*name, Usage::Individual, &knowledge.names).to_owned()
        };
        Ok(Drawing { labels: events.nodes.iter().map(label).collect_vec(), events })
    }
}
