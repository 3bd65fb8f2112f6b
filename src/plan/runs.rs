//! Makes each open atom that gives runs, by `spans` or `passes`, a stream of its own. A run can outlast any slice
//! of a recording, so that stream carries its unfinished runs from one slice to the next.

use itertools::Itertools;

use super::{
    Atom, Condition, ConditionKind, Definition, Edge, Expr, Extent, Function, Output, Plan, Range,
    RelationId, Rule, Source, Summary, Term, Timing, Uses, Variable, Variables, Window,
};
use crate::diagnostic::Result;
use crate::model::Duration;
use crate::spatial::MAX_GAP;

/// A stream whose items are the runs of one open atom.
#[derive(Clone)]
pub struct Runs {
    /// The atom as it was written. Each of its arguments is a column of the stream.
    pub atom: Atom,
    /// The part of each run that its rule reads. An item is at that part, so a start need not wait for its end.
    pub edge: Edge,
    /// For `passes`, the relation that has the geometries.
    pub places: Option<RelationId>,
    /// Whether the atom was on a rule without a time, and now reads a stream of that rule's pulses.
    pub is_pulsed: bool,
}

impl Runs {
    pub fn window(&self) -> &Window {
        self.atom.window.as_ref().expect("an open atom has a window")
    }

    /// How long after its last item a run may still go on.
    pub fn slack(&self) -> Duration {
        let window = self.window();
        let pulse = if self.is_pulsed { Some(window.rule_pulse()) } else { window.sampling() };
        let sample = self.places.map(|_| MAX_GAP);
        [window.gap, pulse, sample].into_iter().flatten().fold(Duration::MICROSECOND, |a, b| a + b)
    }
}

impl Plan {
    /// If a timed head is read only as runs, the shortest of their gaps. Its items may then be joined as they are made.
    /// A window must not end inside a joined item, so `[all]` counts only if `now` is fixed, and no item is later.
    pub fn join_gap(&self, id: RelationId, ends_at_fixed_now: bool) -> Option<Duration> {
        let is_asked_now = |reader: RelationId| {
            !self.pulsed().contains(&reader) && self.pipelines.keys().all(|(called, _)| *called != reader)
        };
        let reads = self.relations.iter().enumerate().flat_map(|(reader, relation)| {
            let own = relation.atoms().filter(|atom| atom.source.relation() == Some(id));
            own.map(move |atom| (RelationId(reader), atom))
        });
        let gaps = reads.map(|(reader, atom)| {
            let window = atom.window.as_ref().filter(|window| window.force().is_none())?;
            let is_uncut = window.range == Range::Open
                || window.range == Range::All
                    && window.anchor.is_none()
                    && ends_at_fixed_now
                    && is_asked_now(reader);
            // A rule's pulses are read as instants.
            let is_pulsed = self.relation(reader).runs.as_ref().is_some_and(|runs| runs.is_pulsed);
            window.gap.filter(|_| is_uncut && !is_pulsed && window.summary == Summary::Spans)
        });
        gaps.min().flatten().filter(|_| id != self.goal)
    }
}

pub fn extract(definitions: &mut Vec<Definition>) -> Result<()> {
    for index in 0..definitions.len() {
        for number in 0..definitions[index].rules.len() {
            let written = definitions[index].rules[number].clone();
            let Some(timing) = &written.timing else { continue };
            let (edge, mut rule) = (edge_read(&written, timing), written.clone());
            let mut replace = |atom: &mut Atom| -> Result<()> {
                let gives_runs = matches!(atom.source, Source::Passes(_))
                    || atom.window.as_ref().is_some_and(|window| window.summary == Summary::Spans);
                if atom.is_open() && gives_runs {
                    let id = define_runs(atom.clone(), edge, &written, index, definitions)?;
                    (atom.source, atom.window) = (Source::Timed(id), Some(Window::over(Range::Open)));
                }
                Ok(())
            };
            rule.atoms.iter_mut().try_for_each(&mut replace)?;
            for mut condition in std::mem::take(&mut rule.conditions) {
                if let ConditionKind::Lookup(atom) | ConditionKind::Absent(atom) = &mut condition.kind {
                    replace(atom)?;
                }
                match condition.kind {
                    ConditionKind::Lookup(atom) if atom.inputs().is_empty() => rule.atoms.push(atom),
                    _ => rule.conditions.push(condition),
                }
            }
            definitions[index].rules[number] = rule;
        }
    }
    Ok(())
}

/// `Edge::Whole` unless the rule reads nothing of its time but the edge that its items are at.
fn edge_read(rule: &Rule, timing: &Timing) -> Edge {
    fn reads_more(expression: &Expr, time: Variable, edge: Option<Function>) -> bool {
        match expression {
            Expr::Term(term) => term.variable() == Some(time),
            Expr::Call(function, inner) if Some(*function) == edge && inner[0].term().is_some() => false,
            _ => expression.parts().iter().any(|part| reads_more(part, time, edge)),
        }
    }
    let time = timing.variable;
    let in_atoms = rule.all_atoms().flat_map(Atom::terms).filter_map(Term::variable);
    let in_head =
        rule.head.iter().filter_map(|output| output.term.variable()).chain(timing.variables().skip(1));
    // Under `_`, runs that share their named arguments and that edge are still counted one by one.
    let mut open_arguments = rule.all_atoms().filter(|atom| atom.is_open()).flat_map(|atom| &atom.arguments);
    let is_counted_whole = rule.counted.contains(&time)
        && open_arguments.any(|term| match term {
            Term::Variable(variable) => !rule.counted.contains(variable),
            other => *other == Term::Ignored,
        });
    let is_read_whole = is_counted_whole
        || in_atoms.chain(in_head).filter(|variable| *variable == time).count() > 1
        || rule.conditions.iter().any(|condition| {
            matches!(condition.kind, ConditionKind::Bind(bound, _) if bound == time)
                || condition.expressions().iter().any(|part| reads_more(part, time, timing.edge.function()))
        });
    if is_read_whole { Edge::Whole } else { timing.edge }
}

fn define_runs(
    mut atom: Atom,
    edge: Edge,
    rule: &Rule,
    owner: usize,
    definitions: &mut Vec<Definition>,
) -> Result<RelationId> {
    let (owner, arity) = (definitions[owner].name.clone(), atom.arguments.len());
    let places = matches!(atom.source, Source::Passes(_))
        .then(|| places_rule(&atom, rule, definitions))
        .transpose()?;
    let mut define = |role: &str, arity, rules, runs| {
        definitions.push(Definition {
            name: format!("{owner}·{role}{}", definitions.len()),
            arity,
            rules,
            runs,
        });
        RelationId(definitions.len() - 1)
    };
    let places = places.map(|rule| define("places", 1, vec![rule], None));
    let is_pulsed = matches!(atom.source, Source::Derived(_));
    if is_pulsed {
        atom.source = Source::Timed(define("pulses", arity, vec![pulses_rule(&atom, rule)], None));
    }
    Ok(define("runs", arity, Vec::new(), Some(Runs { atom, edge, places, is_pulsed })))
}

/// `pulses(…) @ t : atom(…)[every P] @ t`
fn pulses_rule(atom: &Atom, owner: &Rule) -> Rule {
    let mut rule =
        Rule { counted: Variables::new(), conditions: Vec::new(), sentence: Vec::new(), ..owner.clone() };
    let (arguments, variable) =
        (atom.arguments.iter().map(|_| Term::Variable(rule.fresh())).collect_vec(), rule.fresh());
    let window =
        Window { every: atom.window.as_ref().and_then(|window| window.every), ..Window::over(Range::Open) };
    rule.head = arguments.iter().map(|term| Output { term: term.clone(), aggregate: None }).collect();
    rule.timing = Some(Timing { variable, edge: Edge::Whole, extent: Extent::Point });
    rule.atoms =
        vec![Atom { arguments, window: Some(window), time: Term::Variable(variable), ..atom.clone() }];
    rule
}

/// A rule for at least the geometries that `passes` is asked about: the parts of the body that lead to them, and
/// that do not depend on the instant.
fn places_rule(passes: &Atom, owner: &Rule, definitions: &[Definition]) -> Result<Rule> {
    let term = passes.arguments[1].clone();
    let (mut reached, mut bound) = (Variables::from_iter(term.variable()), Variables::new());
    let mut atoms =
        owner.atoms.iter().filter(|atom| is_lasting(atom, definitions, &mut Vec::new())).collect_vec();
    let mut conditions =
        owner.conditions.iter().filter(|one| one.atom().is_none() && !reads_instant(one)).collect_vec();
    let head = vec![Output { term: term.clone(), aggregate: None }];
    let mut rule = Rule {
        head,
        timing: None,
        counted: Variables::new(),
        atoms: Vec::new(),
        conditions: Vec::new(),
        sentence: Vec::new(),
        ..owner.clone()
    };
    let mut related = Vec::new();
    loop {
        let before = reached.len();
        rule.atoms.extend(atoms.extract_if(.., |atom| !atom.variables().is_disjoint(&reached)).cloned());
        let binds_reached =
            |one: &mut &Condition| matches!(one.kind, ConditionKind::Bind(own, _) if reached.contains(&own));
        related.extend(conditions.extract_if(.., binds_reached));
        reached.extend(
            rule.atoms.iter().flat_map(Atom::variables).chain(related.iter().flat_map(|one| one.variables())),
        );
        if reached.len() == before {
            break;
        }
    }
    bound.extend(rule.atoms.iter().flat_map(Atom::variables));
    related.append(&mut conditions);
    while let Some(ready) = related.iter().position(|condition| condition.inputs().is_subset(&bound)) {
        bound.extend(related[ready].variables());
        rule.conditions.push(related.remove(ready).clone());
    }
    if term.variable().is_some_and(|variable| !bound.contains(&variable)) {
        let cause = passes.place.error("an open `passes` needs a geometry that is the same at every instant");
        return Err(cause.hint("take it from the map, or give `passes` a window such as `[10s]`"));
    }
    Ok(rule)
}

/// Whether the atom has no window, and no rule below it has one or reads the instant.
fn is_lasting(atom: &Atom, definitions: &[Definition], seen: &mut Vec<RelationId>) -> bool {
    let Some(id) = atom.source.relation().filter(|id| !seen.contains(id)) else {
        return atom.window.is_none();
    };
    seen.push(id);
    atom.window.is_none()
        && definitions[id.0].rules.iter().all(|rule| {
            !rule.conditions.iter().any(reads_instant)
                && rule.all_atoms().all(|atom| is_lasting(atom, definitions, seen))
        })
}

fn reads_instant(condition: &Condition) -> bool {
    // `segment` reads a pose only where it is given a road user, and has the map's lines otherwise.
    condition.calls(&Function::reads_clock)
        || condition.uses(Uses::Poses) && !condition.calls(&|function| function == Function::Segment)
}
