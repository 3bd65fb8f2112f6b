//! A plan as text: the rewriting, the hypertrees, and what is read.

use std::fmt::Write;

use itertools::Itertools;

use super::{
    Atom, Members, Node, NodeSource, Plan, Relation, Rule, Source, Step, Variables, Wording, explain_timed,
};
use crate::diagnostic::counted;
use crate::model::{Duration, HashMap, Interval, Kind, Names, Predicate, Side, Time};
use crate::ontology::{Ontology, Role};
use crate::snapshot::{Need, Part};

/// For each node, the rows that it started with and those left after its steps, over all its runs.
pub type RowCounts = HashMap<usize, (usize, usize)>;

const MEMBERS_SHOWN: usize = 12;

struct Explainer<'a> {
    words: Wording<'a>,
    rows: &'a RowCounts,
    text: String,
}

pub fn explain(plan: &Plan, needs: &[Need], rows: &RowCounts, ontology: &Ontology, names: &Names) -> String {
    let mut explainer = Explainer { words: Wording { plan, ontology, names }, rows, text: String::new() };
    let rules = || {
        plan.relations
            .iter()
            .flat_map(|relation| relation.rules.iter().map(move |(rule, tree)| (relation, rule, tree)))
    };
    if let Some(solutions) = &plan.solutions {
        explainer.line(0, "Rules");
        solutions.rules.lines().for_each(|rule| explainer.line(1, rule));
        explainer.line(0, "");
    }
    explainer.line(0, "Rewriting");
    for (relation, rule, _) in rules() {
        explainer.rewriting(relation, rule);
    }
    explainer.unions(plan.relations.iter().flat_map(Relation::atoms));
    let at_instants = plan.goal_reads(Interval::instant(Time(0)), Duration::ZERO).asked;
    let is_at_instants = |relation: &Relation| {
        plan.timed.is_empty() || at_instants.iter().any(|(id, _)| std::ptr::eq(plan.relation(*id), relation))
    };
    if !plan.is_timed(plan.goal) {
        explainer.line(0, "\nHypertree decomposition and plan");
        explainer.line(
            1,
            "Atoms are read cheapest first, each for the subjects still in play. Nodes are then reduced",
        );
        explainer.line(1, "from the leaves up, and joined for the head.");
    }
    for (relation, rule, tree) in rules().filter(|(relation, ..)| is_at_instants(relation)) {
        let recursion =
            if relation.cycle.is_empty() { "" } else { ", repeated on new rows until there are none" };
        let width = tree.descendants().into_iter().map(|node| width(node, rule)).max().unwrap_or(1);
        explainer.line(0, "");
        explainer.line(1, &format!("{}: width {width}{recursion}", explainer.words.head(relation, rule)));
        explainer.node(tree, rule, 2, "");
    }
    explainer.text += &explain_timed::describe(&explainer.words);
    explainer.line(0, "\nReads");
    explainer.needs(needs);
    explainer.text
}

/// How many atoms it takes to cover the node's variables, chosen greedily.
fn width(node: &Node, rule: &Rule) -> usize {
    let (mut open, mut count) = (node.variables.clone(), 0);
    while let Some(best) = rule
        .atoms
        .iter()
        .map(|atom| &atom.variables() & &open)
        .filter(|part| !part.is_empty())
        .max_by_key(Variables::len)
    {
        open = &open - &best;
        count += 1;
    }
    count.max(1)
}

impl Explainer<'_> {
    fn line(&mut self, depth: usize, line: &str) {
        let _ = writeln!(self.text, "{}{line}", "  ".repeat(depth));
    }

    fn rewriting(&mut self, relation: &Relation, rule: &Rule) {
        self.line(1, &format!("{} : {}", self.words.head(relation, rule), self.words.body(rule)));
    }

    fn unions<'p>(&mut self, atoms: impl Iterator<Item = &'p Atom>) {
        let atoms = atoms.filter(|atom| matches!(atom.source, Source::Concepts(..) | Source::Role(..)));
        let unions = atoms.filter_map(|atom| {
            Some((
                self.words.source(&atom.source),
                self.members(atom.source.members()?, atom.arguments.len()),
            ))
        });
        for (name, members) in unions.filter(|(name, members)| name != members).unique().collect_vec() {
            self.line(1, &format!("{name} = {members}"));
        }
    }

    fn members(&self, members: &Members, arity: usize) -> String {
        let member = |&(predicate, side): &(Predicate, Side)| match predicate.kind {
            Kind::Class => self.words.predicate(predicate),
            Kind::Property => format!(
                "{}{}",
                if arity == 1 { "∃" } else { "" },
                self.words.role(Role { property: predicate.name, side })
            ),
        };
        let more =
            members.tables.len().checked_sub(MEMBERS_SHOWN + 1).map(|more| format!("{} more", more + 1));
        let loops = (!members.loops.is_empty()).then(|| "each individual to itself".to_owned());
        members.tables.iter().take(MEMBERS_SHOWN).map(member).chain(more).chain(loops).join(" ∪ ")
    }

    fn node(&mut self, node: &Node, rule: &Rule, depth: usize, role: &str) {
        let source = match &node.source {
            NodeSource::Unit => "one empty row".into(),
            NodeSource::Atom(index) => format!("read {}", self.words.atom(&rule.atoms[*index], rule)),
            NodeSource::Join(_, Some(index)) => {
                format!("R-tree join by {}", self.words.condition(rule, *index))
            }
            NodeSource::Join(pair, None) if pair[0].shared.is_disjoint(&pair[1].shared) => "product".into(),
            NodeSource::Join(pair, None) => {
                format!("hash join on {}", variables(&(&pair[0].shared & &pair[1].shared), rule))
            }
        };
        let rows = match self.rows.get(&node.id) {
            Some((read, left)) if read != left => format!("  ({}, {left} left)", counted(*read, "row")),
            Some((read, _)) => format!("  ({})", counted(*read, "row")),
            None => String::new(),
        };
        self.line(depth, &format!("{role}{{{}}} {source}{rows}", variables(&node.variables, rule)));
        if let NodeSource::Join(pair, _) = &node.source {
            pair.iter().for_each(|child| self.node(child, rule, depth + 1, "⋈ "));
        }
        for step in &node.steps {
            match step {
                Step::Ear(ear) => self.node(ear, rule, depth + 1, "⋉ "),
                Step::Condition(index) => {
                    self.line(depth + 1, &format!("then {}", self.words.condition(rule, *index)))
                }
            }
        }
    }

    fn needs(&mut self, needs: &[Need]) {
        let populated = needs
            .iter()
            .filter(|need| self.words.ontology.vocabulary.notes_on(need.predicate.name).has_facts);
        let by_table = populated.into_group_map_by(|need| self.words.predicate(need.predicate));
        for (table, needs) in by_table.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let is_stream = self.words.ontology.vocabulary.notes_on(needs[0].predicate.name).has_instants;
            let parts = needs.iter().filter(|_| is_stream).filter_map(|need| match need.part {
                Part::Presence => Some("when each name was first seen".into()),
                Part::Instants(span) => Some(format!("items {}", span_text(span))),
                Part::LastIn(_, span) => {
                    span.end.is_finite().then(|| format!("the items in force at {}", span.end))
                }
                Part::Forecasts(_) => Some("the newest forecasts".into()),
                Part::Intervals(_) => None,
            });
            let parts = parts.unique().collect_vec();
            self.line(
                1,
                &format!(
                    "{table}: {}",
                    if parts.is_empty() { "static and interval facts".into() } else { parts.join("; ") }
                ),
            );
        }
    }
}

fn variables(variables: &Variables, rule: &Rule) -> String {
    variables.iter().map(|variable| &rule.variables[variable.0].0).join(", ")
}

fn span_text(span: Interval) -> String {
    match (!span.start.is_finite(), !span.end.is_finite()) {
        (false, true) => format!("from {} on", span.start),
        (true, true) => "of all time".into(),
        (true, false) => format!("up to {}", span.end),
        _ => format!("from {} to {}", span.start, span.end),
    }
}
