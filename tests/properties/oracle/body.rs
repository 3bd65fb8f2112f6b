//! A rule's body, by nested loops.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::window::TimedRow;
use super::{Moment, Oracle, condition, figure, head, lanes};
use crate::model::{Literal, Name, Range, Row, Rule, Summary, Term, Value, Window};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    pub values: BTreeMap<Name, Value>,
    /// The times of the windowed items that matched, which sums and averages tell apart.
    item_times: Vec<Value>,
}

impl Binding {
    pub fn value(&self, term: &Term) -> Option<Value> {
        match term {
            Term::Variable(name) => self.values.get(name).cloned(),
            Term::Constant(value) => Some(value.clone()),
            Term::Blank => None,
        }
    }

    pub fn bind(mut self, variable: Name, value: &Value) -> Option<Self> {
        (self.values.entry(variable).or_insert_with(|| value.clone()) == value).then_some(self)
    }

    fn matching(&self, terms: &[Term], row: &Row) -> Option<Self> {
        terms.iter().zip_eq(row).try_fold(self.clone(), |binding, (term, value)| match term {
            Term::Variable(name) => binding.bind(name, value),
            Term::Constant(constant) => (constant == value).then_some(binding),
            Term::Blank => Some(binding),
        })
    }
}

impl Oracle<'_> {
    /// Those that extend `given`.
    pub fn bindings(&self, rule: &Rule, given: Binding, moment: Moment) -> BTreeSet<Binding> {
        let body = rule.ordered_body().expect("generated rules are safe");
        let keeps_all = head::runs_over_bindings(&rule.head);
        let in_head = rule.outputs();
        let may_be_implied =
            |literal: &Literal| matches!(literal, Literal::Atom(name, _, None) if !self.is_rule(name));
        let known = body.iter().filter(|literal| keeps_all || !may_be_implied(literal));
        let known = known.flat_map(|literal| literal.variables()).chain(in_head.clone()).collect_vec();

        let mut bindings = BTreeSet::from([given]);
        for (index, literal) in body.iter().enumerate() {
            let mut extended = self.extend(&bindings, literal, moment);
            extended.retain(|binding| {
                known.iter().filter_map(|name| binding.values.get(name)).all(Value::is_known)
            });
            if !keeps_all {
                // Forgetting what nothing reads again keeps the loops over implied individuals short.
                let later = body[index + 1..].iter().flat_map(|literal| literal.variables()).collect_vec();
                for binding in &mut extended {
                    binding.values.retain(|name, _| later.contains(name) || in_head.contains(name));
                    binding.item_times.clear();
                }
            }
            bindings = extended.into_iter().collect();
        }
        bindings
    }

    fn extend(&self, bindings: &BTreeSet<Binding>, literal: &Literal, moment: Moment) -> Vec<Binding> {
        let keep = |test: &dyn Fn(&Binding) -> bool| bindings.iter().filter(|b| test(b)).cloned().collect();
        let keep_pairs = |a: &Term, b: &Term, test: &dyn Fn(&Value, &Value) -> bool| {
            keep(&|binding| test(&binding.value(a).unwrap(), &binding.value(b).unwrap()))
        };
        match literal {
            Literal::Atom("onLane", terms, window) => {
                self.join_window(bindings, "onLane", terms, &lanes::lane_window(window.as_ref()), moment)
            }
            Literal::Atom(name, terms, Some(window)) => {
                self.join_window(bindings, name, terms, window, moment)
            }
            Literal::Atom(name, terms, None) if self.is_rule(name) || self.is_timed(name) => {
                let rows =
                    if self.is_rule(name) { self.relation(name, moment) } else { self.started(name, moment) };
                let pairs = bindings.iter().cartesian_product(&rows);
                pairs.filter_map(|(binding, row)| binding.matching(terms, row)).collect()
            }
            Literal::Atom(name, terms, None) => self.join_model(bindings, name, terms, moment),
            Literal::Not(literal) => {
                keep(&|binding| self.extend(&BTreeSet::from([binding.clone()]), literal, moment).is_empty())
            }
            Literal::Let(result, expression) => {
                let bind = |binding: &Binding| {
                    binding.clone().bind(result, &self.evaluate(expression, binding, moment)?)
                };
                bindings.iter().filter_map(bind).collect()
            }
            Literal::Compare(a, operator, b) => keep(&|binding| {
                let sides = self.evaluate(a, binding, moment).zip(self.evaluate(b, binding, moment));
                sides.is_some_and(|(a, b)| condition::compare(&a, operator, &b))
            }),
            Literal::Match(path, name) => {
                let bind = |binding: &Binding| {
                    let Value::Shape(path) = &binding.values[path] else { return None };
                    binding.matching(std::slice::from_ref(name), &vec![Value::Name(figure::manoeuvre(path)?)])
                };
                bindings.iter().filter_map(bind).collect()
            }
            Literal::Direction(quarter, a, b) => keep_pairs(a, b, &|a, b| {
                self.seen_from(a, b, moment).is_some_and(|offset| offset.quarter() == Some(quarter))
            }),
            Literal::Allen(relation, a, b) => {
                keep_pairs(a, b, &|a, b| condition::allen(a, b) == Some(relation))
            }
            Literal::Topology(relation, a, b) => {
                keep_pairs(a, b, &|a, b| self.relate(relation, a, b, moment))
            }
            Literal::Near(a, b, distance) => keep_pairs(a, b, &|a, b| self.near(a, b, *distance, moment)),
        }
    }

    fn join_model(
        &self,
        bindings: &BTreeSet<Binding>,
        name: Name,
        terms: &[Term],
        moment: Moment,
    ) -> Vec<Binding> {
        let model = self.model(moment);
        let extend = |binding: &Binding| {
            let bound =
                terms.iter().enumerate().find_map(|(index, term)| Some((index, binding.value(term)?)));
            let rows = match bound {
                Some((position, value)) => model.rows_with(name, position, value).collect_vec(),
                None => model.rows(name).collect(),
            };
            rows.into_iter().filter_map(|row| binding.matching(terms, row)).collect_vec()
        };
        bindings.iter().flat_map(extend).collect()
    }

    fn join_window(
        &self,
        bindings: &BTreeSet<Binding>,
        name: Name,
        terms: &[Term],
        window: &Window,
        moment: Moment,
    ) -> Vec<Binding> {
        let mut rows_by_input = BTreeMap::new();
        let mut extended = Vec::new();
        for binding in bindings {
            let place = (name == "passes").then(|| binding.value(&terms[1])).flatten();
            let anchor = window.range.anchor().map(|variable| binding.values[variable].clone());
            let rows = rows_by_input.entry((place, anchor)).or_insert_with_key(|(place, anchor)| {
                self.atom_rows(name, window, place.as_ref(), anchor.as_ref(), moment)
            });
            extended.extend(rows.iter().filter_map(|(row, time)| {
                let mut binding = binding.matching(terms, row)?;
                binding.item_times.extend((window.summary == Summary::Items).then(|| time.clone()));
                window.time.into_iter().try_fold(binding, |binding, variable| binding.bind(variable, time))
            }));
        }
        extended
    }

    /// `place` is the geometry of `passes`, and `anchor` the time after `at` or `in`.
    pub fn atom_rows(
        &self,
        name: Name,
        window: &Window,
        place: Option<&Value>,
        anchor: Option<&Value>,
        moment: Moment,
    ) -> Vec<TimedRow> {
        match (window.range, place, anchor) {
            (Range::Open, ..) if moment.is_timed => self.open_rows(name, window, place, moment),
            (Range::In(_), _, Some(time)) => {
                let Some((start, end)) = time.as_interval() else { return Vec::new() };
                let range = Range::Between(moment.now - start, moment.now - end);
                self.atom_rows(name, &Window { range, ..window.clone() }, place, None, moment)
            }
            (_, Some(place), _) => self.visits(place, window, moment),
            (.., Some(time)) => self.rows_at(name, time, moment),
            _ => self.window_rows(name, window, moment),
        }
    }
}
