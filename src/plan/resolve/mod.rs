//! Gives every name its meaning, and turns each rule that matters into atoms and conditions.

mod atom;
mod head;
mod heads;
mod lint;
mod sentence;
mod term;

use std::sync::Arc;

use itertools::Itertools;
use jiff::tz::TimeZone;

use self::heads::{HeadKey, Heads};
pub use self::term::fresh;
use super::builtin::BuiltinAtom;
use super::{Atom, Condition, Definition, RelationId, Rule, Source, Variable};
use crate::diagnostic::{Diagnostic, Place, Result, SourceText, closest, counted};
use crate::model::{Crs, Duration, HashMap, HashSet, Names, Predicate};
use crate::ontology::{Ontology, Usage};
use crate::syntax::{self, Parameter, Scope};

/// Later passes take time in the cube of a body's length.
const MAX_BODY: usize = 200;

pub struct Request<'a> {
    pub rules: &'a [syntax::Rule],
    /// The head to answer.
    pub goal: &'a str,
    /// Heads to check for mistakes even if the goal does not use them.
    pub also_check: &'a [String],
    /// Of two with one name, the later counts.
    pub parameters: Vec<&'a Parameter>,
    /// Texts for which another parameter of that name counts.
    pub exceptions: Vec<&'a (Arc<SourceText>, Parameter)>,
    /// False for a bundled query alone, which means its rules even where the data has their names.
    pub has_own_rules: bool,
    /// Those that reading the query gave.
    pub warnings: Vec<Diagnostic>,
    pub crs: Crs,
    /// The zone by whose clock periods start.
    pub zone: TimeZone,
    /// How far back an open atom reads in a rule without a time; `None` for all of the recording.
    pub retention: Option<Duration>,
    /// The classes and properties that may have facts over intervals.
    pub interval_tables: HashSet<Predicate>,
}

/// The goal is the first definition.
pub struct Resolved {
    pub definitions: Vec<Definition>,
    pub columns: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

struct Resolver<'a> {
    request: &'a Request<'a>,
    ontology: &'a Ontology,
    names: &'a mut Names,
    written: Heads<'a>,
    /// The heads met so far; the position is the id.
    heads: Vec<HeadKey<'a>>,
    warnings: Vec<Diagnostic>,
}

/// The state of one rule while it is read.
struct RuleResolver<'r, 'a> {
    program: &'r mut Resolver<'a>,
    rule: &'a syntax::Rule,
    scope: &'a Scope,
    variables: Vec<(String, Place)>,
    named: HashMap<String, Variable>,
    /// Each named variable with an offset in the text at which it stands.
    occurrences: Vec<(Variable, usize)>,
    atoms: Vec<Atom>,
    conditions: Vec<Condition>,
    /// The indices of the atoms on timed heads that are written with neither a window nor `@`.
    unwindowed: Vec<usize>,
}

pub fn resolve(request: &Request, ontology: &Ontology, names: &mut Names) -> Result<Resolved> {
    let written = Heads::new(request.rules);
    let Some(goal) = written.named(request.goal) else {
        let heads = || request.rules.iter().map(|rule| rule.name.as_str()).unique();
        let hint = closest(request.goal, heads()).map_or_else(
            || format!("the heads are {}", heads().join(", ")),
            |head| format!("did you mean `{head}`?"),
        );
        return Err(Diagnostic::new(format!("no rule has the head `{}`", request.goal)).hint(hint));
    };
    let mut resolver =
        Resolver { request, ontology, names, written, heads: Vec::new(), warnings: request.warnings.clone() };
    let columns = resolver.written.rules(goal).last().map_or_else(Vec::new, |answered| answered.columns());
    let checked = request.also_check.iter().filter_map(|head| resolver.written.named(head)).collect_vec();
    for head in [goal].into_iter().chain(checked) {
        resolver.relation(head);
    }
    let mut definitions = Vec::new();
    while let Some(&head) = resolver.heads.get(definitions.len()) {
        definitions.push(resolver.define(head)?);
    }
    Ok(Resolved { definitions, columns, warnings: resolver.warnings })
}

impl<'a> Resolver<'a> {
    /// The source and the arity of the rules with this head, which are queued for reading.
    fn relation(&mut self, head: HeadKey<'a>) -> (Source, usize) {
        let index = self.heads.iter().position(|known| *known == head).unwrap_or_else(|| {
            self.heads.push(head);
            self.heads.len() - 1
        });
        let (first, id) = (self.written.rules(head)[0], RelationId(index));
        (if first.time.is_some() { Source::Timed(id) } else { Source::Derived(id) }, first.head.len())
    }

    fn define(&mut self, key @ (file, head): HeadKey<'a>) -> Result<Definition> {
        let written = self.written.rules(key).to_vec();
        if let Some(odd) = written.iter().find(|rule| rule.time.is_some() != written[0].time.is_some()) {
            let cause =
                odd.scope.place(odd.head_span).error(format!("`{head}` has `@` in only some of its rules"));
            return Err(cause.hint("a head is timed in all of its rules, or in none"));
        }
        // A head that is its file's own hides nothing from other files.
        if file.is_empty() {
            self.check_name(head, written[0])?;
        }
        let arity = written[0].head.len();
        let rules = written.into_iter().map(|rule| self.rule(rule, arity)).collect::<Result<_>>()?;
        Ok(Definition { name: head.into(), arity, rules, runs: None })
    }

    /// Refuses a head that is named like a class, and warns of one that hides something.
    fn check_name(&mut self, head: &str, first: &syntax::Rule) -> Result<()> {
        let (arity, place) = (first.head.len(), first.scope.place(first.head_span));
        let vocabulary = &self.ontology.vocabulary;
        // A rule stands in for its own recorded answers.
        let namesakes = |usage| {
            let notes = vocabulary
                .meanings(head, usage, self.names)
                .into_iter()
                .map(|name| vocabulary.notes_on(name));
            notes.filter(|notes| !notes.is_recorded)
        };
        let is_a = |usage| namesakes(usage).next().is_some();
        if namesakes(Usage::Class).any(|notes| !notes.yields || notes.has_facts) {
            return Err(place
                .error(format!("`{head}` is a class, so no rule can have that name"))
                .hint("rename the head, or state the inclusion in the ontology"));
        }
        // A head of another arity cannot be mistaken for an operator.
        let is_builtin = BuiltinAtom::named(head).is_some_and(|(builtin, form)| {
            !matches!(builtin, BuiltinAtom::Operator(_)) || form.len() == arity
        });
        if is_a(Usage::Property) && self.request.has_own_rules || is_builtin {
            let hidden = if is_a(Usage::Property) { "property" } else { "built-in" };
            self.warnings.push(place.error(format!("this rule hides the {hidden} `{head}`")));
        }
        Ok(())
    }

    fn rule(&mut self, rule: &'a syntax::Rule, arity: usize) -> Result<Rule> {
        let place = rule.scope.place(rule.head_span);
        if rule.head.len() != arity {
            let message = format!("`{}` has {} in an earlier rule", rule.name, counted(arity, "argument"));
            return Err(place
                .error(message)
                .hint("rules with one head are a union, and need the same number"));
        }
        if rule.body.len() > MAX_BODY {
            return Err(place
                .error(format!("this rule has more than {MAX_BODY} atoms"))
                .hint("split it into several rules"));
        }
        let mut resolver = RuleResolver {
            program: self,
            rule,
            scope: &rule.scope,
            variables: Vec::new(),
            named: HashMap::default(),
            occurrences: Vec::new(),
            atoms: Vec::new(),
            conditions: Vec::new(),
            unwindowed: Vec::new(),
        };
        let head = rule.head.iter().map(|output| resolver.output(output)).collect::<Result<Vec<_>>>()?;
        rule.body.iter().try_for_each(|literal| resolver.literal(literal))?;
        let timing = rule.time.as_ref().map(|time| resolver.timing(time)).transpose()?;
        resolver.lint(&head);
        let counted = resolver.counted_variables(&head);
        let sentence = resolver.sentence(&head)?;
        let RuleResolver { atoms, conditions, variables, .. } = resolver;
        Ok(Rule { head, timing, counted, atoms, conditions, sentence, variables, place })
    }
}

fn check_arity(name: &str, form: &[&str], found: usize, place: &Place) -> Result<()> {
    if form.len() == found {
        return Ok(());
    }
    let message = format!("`{name}` takes {}, not {found}", counted(form.len(), "argument"));
    Err(place.error(message).hint(format!("write `{name}({})`", form.join(", "))))
}
