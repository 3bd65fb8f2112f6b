//! An event graph as DOT or JSON. A series is a character a frame: 1 true, 0 false, X don't care.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::json;

use crate::graph::operator::Event;
use crate::graph::{Edge, Operator, Relation};
use crate::inspect::LabelledGraph;

pub fn write_graph_json(drawing: &LabelledGraph, out: &mut impl Write) -> io::Result<()> {
    let (graph, label) = (&drawing.events.graph, |node: u32| &drawing.labels[node as usize]);
    let seconds = |frame| drawing.events.time_of(frame).seconds();
    let node = |node: u32| {
        let path = &drawing.events.nodes[node as usize].1;
        json!({"name": label(node), "seen": graph.frames.range.clone().map(|frame| digit(Some(path.is_seen(frame)))).collect::<String>()})
    };
    let edge = |edge: &Edge| {
        let all = |subject| {
            graph
                .relations
                .iter()
                .map(|&relation| {
                    (
                        relation.name().to_owned(),
                        json!(series(drawing, edge, subject, relation).collect::<String>()),
                    )
                })
                .collect::<serde_json::Map<_, _>>()
        };
        json!({"source": label(edge.nodes[0]), "target": label(edge.nodes[1]), "forward": all(0), "backward": all(1)})
    };
    let event = |(operator, Event { nodes, frames }): (Operator, Event)| json!({"operator": operator.name(), "subject": label(nodes[0]), "object": label(nodes[1]), "start": seconds(frames[0]), "end": seconds(frames[1])});
    let whole = json!({
        "start": seconds(graph.frames.range.start),
        "period": graph.frames.period,
        "frames": graph.frames.range.len(),
        "nodes": nodes(drawing).map(node).collect_vec(),
        "edges": graph.edges.iter().map(edge).collect_vec(),
        "events": events(drawing).map(event).collect_vec(),
    });
    writeln!(out, "{whole}")
}

/// An edge with an event is red, and lists it. Its tooltip has the series.
pub fn write_dot(drawing: &LabelledGraph, out: &mut impl Write) -> io::Result<()> {
    let label = |node: u32| {
        drawing.labels[node as usize]
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace(char::is_control, " ")
    };
    writeln!(out, "graph events {{\n  node [shape=box, style=rounded];")?;
    nodes(drawing).try_for_each(|node| writeln!(out, "  n{node} [label=\"{}\"];", label(node)))?;
    let by_pair =
        events(drawing).into_group_map_by(|(_, Event { nodes: [a, b], .. })| [*a.min(b), *a.max(b)]);
    for edge in &drawing.events.graph.edges {
        let found = by_pair.get(&edge.nodes).map_or(&[][..], Vec::as_slice);
        let mut lines = found.iter().map(|(operator, Event { nodes: [a, b], frames })| {
            let times = frames.iter().dedup().map(|frame| drawing.events.time_of(*frame)).join(" to ");
            format!("{}({}, {}) @ {times}", operator.name(), label(*a), label(*b))
        });
        let mut all_series = (0..2).cartesian_product(Relation::ALL).map(|(subject, relation)| {
            let runs = series(drawing, edge, subject, relation)
                .dedup_with_count()
                .map(|(count, digit)| format!("{digit}×{count}"))
                .join(" ");
            format!(
                "{}({}, {}): {runs}",
                relation.name(),
                label(edge.nodes[subject]),
                label(edge.nodes[1 - subject])
            )
        });
        let ([a, b], colour) = (edge.nodes, if found.is_empty() { "grey" } else { "red" });
        writeln!(
            out,
            "  n{a} -- n{b} [color={colour}, label=\"{}\", tooltip=\"{}\"];",
            lines.join("\\n"),
            all_series.join("\\n")
        )?;
    }
    writeln!(out, "}}")
}

/// Those in the window, and those that left just before it on a path that others still follow.
fn nodes(drawing: &LabelledGraph) -> impl Iterator<Item = u32> {
    let graph = &drawing.events.graph;
    let present = drawing.events.nodes.iter().positions(|(_, path)| path.end() > graph.frames.range.start);
    present.map(|node| node as u32).chain(graph.edges.iter().flat_map(|edge| edge.nodes)).sorted().dedup()
}

fn events(drawing: &LabelledGraph) -> impl Iterator<Item = (Operator, Event)> {
    Operator::ALL.into_iter().flat_map(|operator| {
        drawing.events.graph.search(operator, |_| true).into_iter().map(move |event| (operator, event))
    })
}

fn series(
    drawing: &LabelledGraph,
    edge: &Edge,
    subject: usize,
    relation: Relation,
) -> impl Iterator<Item = char> {
    let (graph, series) = (&drawing.events.graph, drawing.events.graph.series(edge, subject, relation));
    graph.frames.range.clone().map(move |frame| digit(series.at(frame)))
}

fn digit(value: Option<bool>) -> char {
    value.map_or('X', |truth| if truth { '1' } else { '0' })
}
