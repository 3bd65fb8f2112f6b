//! Restates each bounded distance between variables, the one form that a spatial join takes.

use super::{Condition, ConditionKind, Expr, Function, NodeSource, Rule, Term, Test, decompose};
use crate::syntax::Comparison;

/// Adds such conditions where they spare the rule a product.
pub fn imply(rule: &mut Rule) {
    let mut known = None;
    for index in 0..rule.conditions.len() {
        let Some((test, operands)) = bound_of(&rule.conditions[index], rule) else { continue };
        let before = *known.get_or_insert_with(|| products(rule));
        if before == 0 {
            return;
        }
        let (mut extended, place) = (rule.clone(), rule.conditions[index].place.clone());
        let add = |rule: &mut Rule, kind| {
            rule.conditions.push(Condition { kind, place: place.clone(), is_implied: true })
        };
        let named = |operand: Expr| {
            if operand.term().is_some() || operand.number().is_some() {
                return operand;
            }
            let variable = extended.fresh();
            add(&mut extended, ConditionKind::Bind(variable, operand));
            Expr::Term(Term::Variable(variable))
        };
        let mut operands: Vec<Expr> = operands.into_iter().map(named).collect();
        if matches!(test, Test::Compare(_)) {
            let limit = operands.split_off(2);
            operands = [Expr::Call(Function::Distance, operands)].into_iter().chain(limit).collect();
        }
        add(&mut extended, ConditionKind::Test { test, operands, negated: false });
        if products(&extended) < before {
            (*rule, known) = (extended, None);
        }
    }
}

/// The test that keeps two geometries close, with those and any limit. A comparison is that of their distance with the limit.
fn bound_of(condition: &Condition, rule: &Rule) -> Option<(Test, Vec<Expr>)> {
    let ConditionKind::Test { test, operands, negated: false } = &condition.kind else { return None };
    let (distance, limit) = match (test, &operands[..]) {
        (Test::Near, _) => return Some((*test, operands.clone())),
        (Test::Relate(Some(topology), _), [_, _]) if topology.needs_contact() => {
            return Some((*test, operands.clone()));
        }
        (Test::Compare(Comparison::Less | Comparison::LessOrEqual), [distance, limit])
        | (Test::Compare(Comparison::Greater | Comparison::GreaterOrEqual), [limit, distance]) => {
            (distance, limit)
        }
        _ => return None,
    };
    let variable = distance.term().and_then(Term::variable);
    let values = rule.conditions.iter().filter_map(|other| match &other.kind {
        ConditionKind::Bind(own, value) if Some(*own) == variable => Some(value),
        _ => None,
    });
    values.chain([distance]).find_map(|value| match value {
        Expr::Call(Function::Distance, pair) => {
            Some((Test::Compare(Comparison::LessOrEqual), [&pair[..], std::slice::from_ref(limit)].concat()))
        }
        _ => None,
    })
}

fn products(rule: &Rule) -> usize {
    let tree = decompose(rule, &mut 0);
    let nodes = tree.descendants().into_iter();
    nodes.filter(|node| matches!(&node.source, NodeSource::Join(pair, None) if pair[0].shared.is_disjoint(&pair[1].shared))).count()
}
