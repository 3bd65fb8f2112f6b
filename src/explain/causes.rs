//! The likely cause of one literal's failure, with the values that it met.

use itertools::Itertools;

use super::explainer::{Binding, Explainer, Literal, flat, restricted, value_of};
use super::failure::Prefix;
use crate::diagnostic::{Result, closest};
use crate::eval::Rows;
use crate::model::{Bounds, Kind, Name, Predicate, Side, Time, Value, rounded};
use crate::plan::{Atom, Condition, ConditionKind, Expr, Rule, Source, Term, Test, Variable, Variables};
use crate::spatial::distance;
use crate::syntax::Comparison;

const LISTED: usize = 6;
/// The distance in metres from which two geometries are more likely misplaced than just apart.
const FAR: f64 = 20_000.0;

pub fn listed(texts: impl ExactSizeIterator<Item = String>) -> String {
    let more = texts.len().checked_sub(LISTED + 1).map(|more| format!("{} more", more + 1));
    texts.take(LISTED).chain(more).join(", ")
}

impl Explainer<'_> {
    /// The likely cause of an atom's failure. `known` is `atom` with each variable that has one value left filled in.
    pub fn atom_cause(&mut self, atom: &Atom, known: &Atom, prefix: &Prefix) -> Result<String> {
        let cause = self.cause_in_facts(atom, known, prefix)?;
        let tables = atom.source.members().map_or(&[][..], |members| &members.tables);
        let is_about = |name: &Name| tables.iter().any(|(predicate, _)| predicate.name == *name);
        let left_out = self.words.ontology.profiles.iter().flat_map(|profile| &profile.left_out);
        let axioms = left_out
            .filter(|own| own.names.iter().any(is_about))
            .map(|own| format!("`{}`", own.axiom))
            .take(3)
            .join(" and ");
        Ok(if axioms.is_empty() {
            cause
        } else {
            format!("{cause}; it may depend on {axioms}, which goes beyond OWL 2 QL and is not used in full")
        })
    }

    fn cause_in_facts(&mut self, atom: &Atom, known: &Atom, prefix: &Prefix) -> Result<String> {
        if let (Source::Constant(wanted), Some(variable)) = (&atom.source, atom.variables().first()) {
            let values = self.sorted_values(&prefix.body(), *variable, prefix)?;
            return Ok(format!(
                "it is {}, not {}",
                listed(values.iter().map(|value| self.text(value))),
                self.text(wanted)
            ));
        }
        let (name, moment) = (self.words.source(&atom.source), prefix.moment);
        let tables = atom.source.members().map_or(&[][..], |members| &members.tables);
        let vocabulary = &self.words.ontology.vocabulary;
        if atom.source.members().is_some()
            && !tables.iter().any(|(predicate, _)| vocabulary.notes_on(predicate.name).has_facts)
        {
            return Ok(match atom.source {
                Source::Concepts(..) => format!("the class {name} has no members"),
                Source::Role(..) => format!("the data has no facts of {name}"),
                _ => "the data has no positions".into(),
            });
        }
        let span = self.span(known, moment);
        let is_timed =
            atom.source.members().is_none() || self.tables(tables).any(|(.., table)| table.is_timed);
        match (self.snapshot.extent.filter(|_| is_timed), span) {
            (Some(data), Some(span)) if span.overlap(data).is_none() => {
                return Ok(format!(
                    "its window, {}, is outside the data, which runs from {}",
                    self.stretch(span),
                    self.stretch(data)
                ));
            }
            (Some(data), None) if moment.now < data.start => {
                return Ok(format!("now is before the data, which runs from {}", self.stretch(data)));
            }
            _ => {}
        }
        if let Some(cause) = self.unknown_constant(atom, prefix)? {
            return Ok(cause);
        } else if let Some(cause) = self.other_value(atom, known, prefix)? {
            return Ok(cause);
        }
        let subject = known.subject().and_then(|term| value_of(term, &Binding::new())?.name());
        let seen = subject.and_then(|subject| {
            self.tables(tables)
                .filter_map(|(_, side, table)| table.seen(side).get(&subject).copied())
                .reduce(|a, b| a.hull(b))
        });
        Ok(match (subject.map(|name| (name, self.text(&Value::Name(name)))), seen, span) {
            (Some((_, subject)), Some(seen), Some(span)) if seen.overlap(span).is_none() => {
                format!(
                    "its window is {}, and {subject} has such facts from {}",
                    self.stretch(span),
                    self.stretch(seen)
                )
            }
            (Some((subject, text)), ..)
                if matches!(atom.source, Source::Concepts(..))
                    && let Some(classes) = self.classes_of(subject, prefix) =>
            {
                format!("{text} is known only as {classes}")
            }
            (Some((_, subject)), _, Some(span)) => {
                format!("{subject} has nothing that gives it from {}", self.stretch(span))
            }
            (Some((_, subject)), ..) => format!("no fact about {subject} gives it"),
            _ if self.rows_alone(atom, prefix)? => {
                "it holds for none of those that the atoms before it leave".into()
            }
            (.., Some(span)) => format!("nothing gives it from {}", self.stretch(span)),
            _ => match self.first_fact(tables).filter(|first| *first > moment.past()) {
                Some(first) => format!("its first fact comes at {}", self.time(first)),
                None => "nothing gives it".into(),
            },
        })
    }

    fn first_fact(&self, tables: &[(Predicate, Side)]) -> Option<Time> {
        let starts = self.tables(tables).flat_map(|(_, side, table)| {
            table.lasting.iter().map(|fact| fact.validity.span()).chain(table.seen(side).values().copied())
        });
        starts.map(|span| span.start).min()
    }

    fn rows_alone(&mut self, atom: &Atom, prefix: &Prefix) -> Result<bool> {
        let alone = restricted(prefix.rule, &[Literal::of(atom.clone())], &Binding::new());
        Ok(!atom.inputs().is_empty() || !self.rows(&alone, &[], prefix.moment)?.is_empty())
    }

    fn classes_of(&self, subject: Name, prefix: &Prefix) -> Option<String> {
        let past = prefix.moment.past();
        let classes = self.snapshot.tables.iter().filter(|(predicate, table)| {
            let has_started = table
                .lasting
                .iter()
                .any(|fact| fact.subject == subject && fact.validity.span().start <= past);
            predicate.kind == Kind::Class
                && (has_started
                    || table.seen(Side::Subject).get(&subject).is_some_and(|seen| seen.start <= past))
        });
        let classes = classes.map(|(predicate, _)| self.words.predicate(*predicate)).sorted();
        (self.is_whole && classes.len() > 0).then(|| listed(classes))
    }

    /// Reports a name in the atom that its class or property never has in that place, whatever the other arguments.
    fn unknown_constant(&mut self, atom: &Atom, prefix: &Prefix) -> Result<Option<String>> {
        for (index, term) in atom.arguments.iter().enumerate().rev().filter(|_| atom.inputs().is_empty()) {
            let Term::Constant(constant @ Value::Name(_)) = term else { continue };
            if matches!(atom.source, Source::Passes(_)) && index == 1 {
                continue;
            }
            let (mut rule, mut open) = (prefix.rule.clone(), atom.clone());
            let variable = rule.fresh();
            for (other, term) in
                open.arguments.iter_mut().enumerate().filter(|_| !matches!(atom.source, Source::Passes(_)))
            {
                *term = if other == index { Term::Variable(variable) } else { Term::Variable(rule.fresh()) };
            }
            open.arguments[index] = Term::Variable(variable);
            let body = restricted(&rule, &[Literal::Atom(open)], &Binding::new());
            let values = self.sorted_values(&body, variable, prefix)?;
            if !values.is_empty() && !values.contains(constant) {
                let (typed, texts) =
                    (self.text(constant), values.iter().map(|value| self.text(value)).collect_vec());
                let hint = closest(&typed, texts.iter().map(String::as_str))
                    .map(|likely| format!("; perhaps {likely} is meant"));
                return Ok(Some(format!(
                    "{typed} does not occur there, only {}{}",
                    listed(texts.iter().cloned()),
                    hint.unwrap_or_default()
                )));
            }
        }
        Ok(None)
    }

    /// Reports the values that the atom's last argument has instead of the wanted one, for the subjects in play.
    fn other_value(&mut self, atom: &Atom, known: &Atom, prefix: &Prefix) -> Result<Option<String>> {
        let Some(last @ (Term::Constant(_) | Term::Variable(_))) = known.arguments.last() else {
            return Ok(None);
        };
        let is_open = last.variable().is_some_and(|variable| !prefix.bound().contains(&variable));
        if is_open || atom.arguments.len() < 2 || matches!(atom.source, Source::Passes(_)) {
            return Ok(None);
        }
        let (mut rule, mut open) = (prefix.rule.clone(), atom.clone());
        let variable = rule.fresh();
        open.arguments[atom.arguments.len() - 1] = Term::Variable(variable);
        let body = restricted(&rule, &[prefix.literals, &[Literal::of(open)]].concat(), prefix.fixed);
        let values = self.sorted_values(&body, variable, prefix)?;
        let wanted = value_of(last, &Binding::new()).map_or_else(
            || format!("any {} in play", self.words.term(last, &rule)),
            |value| self.text(value),
        );
        Ok((!values.is_empty()).then(|| {
            format!("the value is {}, not {wanted}", listed(values.iter().map(|value| self.text(value))))
        }))
    }

    fn sorted_values(&mut self, body: &Rule, variable: Variable, prefix: &Prefix) -> Result<Vec<Value>> {
        let rows = self.rows(body, &[variable], prefix.moment)?;
        Ok(rows.values().iter().cloned().sorted_by(|a, b| a.total_order(b, self.words.names)).collect())
    }

    pub fn test_cause(&mut self, condition: &Condition, prefix: &Prefix) -> Result<String> {
        let variables = &condition.variables() & &prefix.bound();
        let is_spatial = matches!(
            condition.kind,
            ConditionKind::Test { test: Test::Relate(Some(_), _) | Test::Near, negated: false, .. }
        );
        let Some(bindings) = self.candidates(&variables, prefix)? else {
            let apart = if is_spatial { self.bounds_apart(condition, prefix)? } else { None };
            return Ok(apart.unwrap_or_else(|| "it holds for none of the many pairs that are left".into()));
        };
        let (columns, mut rows) = (variables.iter().copied().collect_vec(), Rows::new(variables.len()));
        bindings.iter().for_each(|binding| rows.push(binding.iter().map(|(_, value)| value.clone())));
        let is_timed = bindings.iter().flatten().any(|(_, value)| matches!(value, Value::Interval(_)));
        let is_spatial = is_spatial && !is_timed;
        let operands = condition.expressions().iter().take(2);
        let sides = operands
            .map(|side| self.evaluator.values_of(side, (&columns, &rows), is_spatial, prefix.moment))
            .collect_vec();
        let with = |index: usize| self.binding_text(prefix.rule, &bindings[index], &variables);
        let as_with = |index: usize| {
            if variables.is_empty() { String::new() } else { format!(", as with {}", with(index)) }
        };
        let at_best = if bindings.len() > 1 { "at best " } else { "" };
        if sides.iter().any(|values| values.iter().all(Option::is_none)) {
            return Ok(format!(
                "an argument has no {}{}",
                if is_spatial { "geometry" } else { "value" },
                as_with(0)
            ));
        }
        let pairs = sides.iter().collect_tuple().into_iter().flat_map(|(a, b)| a.iter().zip(b)).enumerate();
        let pairs = pairs.filter_map(|(index, (a, b))| Some((index, a.as_ref()?, b.as_ref()?)));
        let gap = |a: &Value, b: &Value| {
            if is_spatial {
                Some(distance(self.snapshot.crs, a, b))
            } else {
                Some((a.number()? - b.number()?).abs())
            }
        };
        let nearest = pairs
            .filter_map(|(index, a, b)| Some((gap(a, b)?, index, a, b)))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        Ok(match (&condition.kind, nearest) {
            (_, Some((metres @ f64::MIN_POSITIVE.., ..))) if is_spatial => {
                format!("they are {at_best}{}", apart(metres))
            }
            (_, Some((_, index, ..))) if is_spatial => {
                format!("they meet, but not in that way{}", as_with(index))
            }
            (
                ConditionKind::Test { test: Test::Compare(comparison), operands, negated: false },
                Some((_, index, a, b)),
            ) => {
                let source =
                    self.origin_of(&operands[0], prefix).map(|source| format!("{source} is {at_best}"));
                let context = source
                    .is_none()
                    .then(|| format!(", with {}", with(index)))
                    .filter(|_| !variables.is_empty());
                let lead = source.unwrap_or_else(|| format!("it is {at_best}"));
                format!(
                    "{lead}{}, not {} {}{}",
                    self.text(a),
                    sign(*comparison),
                    self.text(b),
                    context.unwrap_or_default()
                )
            }
            _ if variables.is_empty() => "it is false whatever the data".into(),
            _ => format!(
                "it is false {} {}",
                if bindings.len() > 1 { "for all, such as" } else { "with" },
                with(0)
            ),
        })
    }

    /// Names the atom that binds an operand's variable, as in `kmh from speed(v, kmh)[avg, 4s]`.
    fn origin_of(&self, operand: &Expr, prefix: &Prefix) -> Option<String> {
        let variable = operand.term()?.variable()?;
        let name = &prefix.rule.variables[variable.0].0;
        let atom =
            prefix.literals.iter().find(|literal| literal.variables().contains(&variable))?.positive()?;
        Some(format!("{name} from {}", flat(&self.words.atom(atom, prefix.rule)))).filter(|_| name != "_")
    }

    /// Reports the distance between the bounding boxes of the two sides, for when there are too many pairs to measure.
    fn bounds_apart(&mut self, condition: &Condition, prefix: &Prefix) -> Result<Option<String>> {
        let mut boxes = Vec::new();
        for side in condition.expressions().iter().take(2) {
            let variables: Variables = side.variables();
            let columns = variables.into_iter().collect_vec();
            let rows = self.rows(&prefix.body(), &columns, prefix.moment)?;
            let geometries = self.evaluator.values_of(side, (&columns, &rows), true, prefix.moment);
            let Some(bounds) = geometries.iter().flatten().filter_map(Value::bounds).reduce(Bounds::join)
            else {
                return Ok(Some("an argument has no geometry".into()));
            };
            boxes.extend(Value::from_geometry(
                geo_types::Rect::new(bounds.min, bounds.max).to_polygon().into(),
            ));
        }
        let metres = boxes.iter().collect_tuple().map(|(a, b)| distance(self.snapshot.crs, a, b));
        Ok(metres.filter(|metres| *metres > 0.0).map(|metres| format!("they are at least {}", apart(metres))))
    }
}

fn apart(metres: f64) -> String {
    if metres < FAR {
        return format!("{} m apart", rounded(metres));
    }
    format!("{:.0} km apart; check --crs, and that longitude comes first", metres / 1000.0)
}

fn sign(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Equal => "=",
        Comparison::NotEqual => "!=",
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterOrEqual => ">=",
    }
}
