//! What proofs and failures share: bindings, parts of a rule as rules of their own, and words for values.

use itertools::Itertools;

use crate::diagnostic::{Result, excerpt};
use crate::eval::{Evaluator, Moment, Rows};
use crate::kb::Knowledge;
use crate::model::{Interval, Time, Value, rounded};
use crate::ontology::Usage;
use crate::plan::{
    Atom, Condition, ConditionKind, Output, RelationId, Rule, Source, Term, Variable, Variables, Wording,
};
use crate::query::{Prepared, Settings};
use crate::snapshot::Snapshot;
use crate::syntax::spelt;

pub struct Explainer<'a> {
    pub evaluator: Evaluator<'a>,
    pub words: Wording<'a>,
    pub knowledge: &'a Knowledge,
    pub snapshot: &'a Snapshot,
    pub prepared: &'a Prepared,
    pub settings: &'a Settings,
    /// Whether the snapshot has all facts, and not only those that the query reads.
    pub is_whole: bool,
    /// The rows that are being explained, from the answer down to the current one.
    pub path: Vec<Goal>,
    pub proved: Vec<Goal>,
    /// Rows whose absence has been explained, each with its innermost cause.
    pub refuted: Vec<(Goal, String)>,
    /// Whether the proof has the lane map already.
    pub has_map: bool,
}

pub type Goal = (RelationId, Vec<Option<Value>>, Moment);
pub type Binding = Vec<(Variable, Value)>;

#[derive(Clone)]
pub enum Literal {
    Atom(Atom),
    /// A condition, with its index in the rule.
    Condition(usize, Condition),
}

impl Literal {
    /// A rule's literals in the order of writing, but each after those that bind its inputs.
    pub fn all_of(rule: &Rule, fixed: &Binding) -> Vec<Self> {
        let conditions = rule
            .conditions
            .iter()
            .cloned()
            .enumerate()
            .filter(|(_, one)| !one.is_implied)
            .map(|(index, one)| Self::Condition(index, one));
        let start = |literal: &Self| match literal {
            // Open atoms come first, since they give the others their instant.
            Self::Atom(atom) => (!atom.is_open(), atom.place.range.start),
            Self::Condition(_, condition) => (true, condition.place.range.start),
        };
        let mut waiting =
            rule.atoms.iter().cloned().map(Self::Atom).chain(conditions).sorted_by_key(start).collect_vec();
        let (mut bound, mut ordered) = (fixed.iter().map(|(variable, _)| *variable).collect(), Vec::new());
        while let Some(ready) = waiting.iter().position(|literal| literal.inputs().is_subset(&bound)) {
            bound = &bound | &waiting[ready].variables();
            ordered.push(waiting.remove(ready));
        }
        ordered
    }

    pub fn inputs(&self) -> Variables {
        if let Self::Condition(_, condition) = self { condition.inputs() } else { Variables::new() }
    }

    pub fn variables(&self) -> Variables {
        match self {
            Self::Atom(atom) => atom.variables(),
            Self::Condition(_, condition) => condition.variables(),
        }
    }

    /// The atom that must hold.
    pub fn positive(&self) -> Option<&Atom> {
        match self {
            Self::Atom(atom) | Self::Condition(_, Condition { kind: ConditionKind::Lookup(atom), .. }) => {
                Some(atom)
            }
            Self::Condition(..) => None,
        }
    }

    pub fn of(atom: Atom) -> Self {
        if atom.inputs().is_empty() {
            return Self::Atom(atom);
        }
        Self::Condition(0, Condition::new(ConditionKind::Lookup(atom.clone()), atom.place))
    }
}

/// The variables that the head's plain arguments fix for this row. `None` if the head cannot give it.
pub fn unify<'v>(rule: &Rule, row: impl Iterator<Item = Option<&'v Value>>) -> Option<Binding> {
    let mut binding = Binding::new();
    for (output, value) in rule.head.iter().zip(row).filter(|(output, _)| output.aggregate.is_none()) {
        match (value, value_of(&output.term, &binding)) {
            (Some(value), Some(known)) if value != known => return None,
            (Some(value), None) => {
                binding.extend(output.term.variable().map(|variable| (variable, value.clone())))
            }
            _ => {}
        }
    }
    Some(binding)
}

pub fn value_of<'v>(term: &'v Term, binding: &'v Binding) -> Option<&'v Value> {
    match term {
        Term::Constant(value) => Some(value),
        _ => binding.iter().find(|(variable, _)| Some(*variable) == term.variable()).map(|(_, value)| value),
    }
}

pub fn substituted(atom: &Atom, binding: &Binding) -> Atom {
    let mut atom = atom.clone();
    atom.each_term(&mut |term| {
        *term = value_of(term, binding).cloned().map_or_else(|| term.clone(), Term::Constant)
    });
    atom
}

/// `rule` with these literals for its body, and some variables fixed.
pub fn restricted(rule: &Rule, literals: &[Literal], fixed: &Binding) -> Rule {
    let constant = |(variable, value): &(Variable, Value)| {
        Atom::plain(Source::Constant(value.clone()), vec![Term::Variable(*variable)], &rule.place)
    };
    let mut part =
        Rule { atoms: fixed.iter().map(constant).collect(), conditions: Vec::new(), ..rule.clone() };
    for literal in literals.iter().cloned() {
        match literal {
            Literal::Atom(atom) => part.atoms.push(atom),
            Literal::Condition(_, condition) => part.conditions.push(condition),
        }
    }
    part
}

/// `body` with these variables for its head.
pub fn showing(body: &Rule, shown: &[Variable]) -> Rule {
    let head =
        shown.iter().map(|&variable| Output { term: Term::Variable(variable), aggregate: None }).collect();
    Rule { head, counted: Variables::new(), ..body.clone() }
}

impl Explainer<'_> {
    /// The values that `shown` can take in `body`, in no order.
    pub fn rows(&mut self, body: &Rule, shown: &[Variable], moment: Moment) -> Result<Rows> {
        self.evaluator.solve(&showing(body, shown), moment)
    }

    /// As `rows`, sorted, so that an explanation does not depend on the order of loading.
    pub fn bindings(&mut self, body: &Rule, shown: &Variables, moment: Moment) -> Result<Vec<Binding>> {
        let shown = shown.iter().copied().collect_vec();
        let rows = self.rows(body, &shown, moment)?;
        let binding = |row: &[Value]| shown.iter().copied().zip(row.iter().cloned()).collect();
        Ok(rows.iter().sorted_by(|a, b| self.order(a, b)).map(binding).collect())
    }

    pub fn order(&self, a: &[Value], b: &[Value]) -> std::cmp::Ordering {
        Value::row_order(a, b, self.words.names)
    }

    /// The instants that a windowed atom covers, if its anchor has a value.
    pub fn span(&self, atom: &Atom, moment: Moment) -> Option<Interval> {
        let (window, unbound) = (atom.window.as_ref()?, Binding::new());
        if atom.is_open() {
            return value_of(&atom.time, &unbound)
                .map_or(Some(Interval::instant(moment.now)), Value::interval);
        }
        let anchor = atom
            .anchor()
            .map(|anchor| value_of(anchor, &unbound))
            .map_or(Some(None), |value| value.map(Some))?;
        window
            .placed(anchor, moment.now, self.snapshot.extent.map(|extent| extent.start))
            .map(|(_, span)| span)
    }

    pub fn time(&self, time: Time) -> String {
        self.settings.time_text(time, Some(&self.words.plan.zone))
    }

    pub fn stretch(&self, Interval { start, end }: Interval) -> String {
        format!("{} to {}", self.time(start), self.time(end))
    }

    pub fn text(&self, value: &Value) -> String {
        match value {
            Value::Name(name) => {
                spelt(self.words.ontology.vocabulary.label(*name, Usage::Individual, self.words.names))
            }
            Value::Number(number) => rounded(*number),
            Value::Bool(flag) => flag.to_string(),
            Value::Instant(time) => self.time(*time),
            Value::Interval(interval) => {
                format!("[{}, {}]", self.time(interval.start), self.time(interval.end))
            }
            Value::Point(_) | Value::Shape(_) => excerpt(&value.wkt().unwrap_or_default()),
        }
    }

    pub fn row_text<'v>(&self, id: RelationId, row: impl Iterator<Item = Option<&'v Value>>) -> String {
        let (relation, mut cells) = (
            self.words.plan.relation(id),
            row.map(|value| value.map(|value| self.text(value))).collect_vec(),
        );
        // A row of a timed head begins with its start and end.
        let time = match &cells.drain(..cells.len() - relation.arity).collect_vec()[..] {
            [Some(start), Some(end)] if start == end => format!(" @ {start}"),
            [Some(start), Some(end)] => format!(" @ [{start}, {end}]"),
            _ => String::new(),
        };
        format!(
            "{}({}){time}",
            relation.name,
            cells.iter().map(|cell| cell.as_deref().unwrap_or("_")).join(", ")
        )
    }

    pub fn atom_text(&self, atom: &Atom, rule: &Rule) -> String {
        self.words.atom_with(atom, &|term| match term {
            Term::Constant(value) => self.text(value),
            _ => self.words.term(term, rule),
        })
    }

    /// The values of `shown` as text, as in `kmh = 27.4, v = car1`.
    pub fn binding_text(&self, rule: &Rule, binding: &Binding, shown: &Variables) -> String {
        let own = binding.iter().filter(|(variable, _)| shown.contains(variable));
        own.map(|(variable, value)| format!("{} = {}", rule.variables[variable.0].0, self.text(value)))
            .join(", ")
    }
}

/// The text on one line.
pub fn flat(text: &str) -> String {
    text.split_whitespace().join(" ")
}
