//! Turns equalities into joins, and forgets variables that nothing reads.

use itertools::Itertools;

use super::{Atom, Condition, ConditionKind, Expr, Rule, SentencePart, Source, Term, Variable};

pub fn simplify(rule: &mut Rule) {
    let is_equality = |condition: &Condition| matches!(condition.kind, ConditionKind::Bind(_, Expr::Term(_)));
    while let Some(index) = rule.conditions.iter().position(is_equality) {
        let Condition { kind, place, .. } = rule.conditions.remove(index);
        match kind {
            ConditionKind::Bind(variable, Expr::Term(Term::Variable(other))) => rename(rule, variable, other),
            ConditionKind::Bind(variable, Expr::Term(Term::Constant(value))) => {
                rule.atoms.push(Atom::plain(Source::Constant(value), vec![Term::Variable(variable)], &place));
            }
            _ => {}
        }
    }
    let in_atoms = rule.all_atoms().flat_map(Atom::terms).filter_map(Term::variable);
    let elsewhere =
        rule.conditions.iter().filter(|condition| condition.atom().is_none()).flat_map(Condition::variables);
    let in_sentence = rule
        .sentence
        .iter()
        .filter_map(|part| if let SentencePart::Variable(variable) = part { Some(*variable) } else { None });
    let uses = in_atoms.chain(elsewhere).chain(in_sentence).chain(rule.outputs()).counts();
    let lookups = rule.conditions.iter_mut().filter_map(|condition| match &mut condition.kind {
        ConditionKind::Lookup(atom) => Some(atom),
        _ => None,
    });
    for atom in rule.atoms.iter_mut().chain(lookups) {
        atom.each_term(&mut |term| {
            if term.variable().is_some_and(|variable| uses[&variable] == 1) {
                *term = Term::Ignored;
            }
        });
    }
}

fn rename(rule: &mut Rule, old: Variable, new: Variable) {
    let mut replace = |term: &mut Term| {
        if *term == Term::Variable(old) {
            *term = Term::Variable(new);
        }
    };
    rule.head.iter_mut().for_each(|output| replace(&mut output.term));
    rule.timing.iter_mut().for_each(|timing| timing.rename(old, new));
    rule.atoms.iter_mut().for_each(|atom| atom.each_term(&mut replace));
    for condition in &mut rule.conditions {
        match &mut condition.kind {
            ConditionKind::Test { operands, .. } => {
                operands.iter_mut().for_each(|operand| operand.each_term(&mut replace))
            }
            ConditionKind::Lookup(atom) | ConditionKind::Absent(atom) => atom.each_term(&mut replace),
            ConditionKind::Bind(variable, value) => {
                *variable = if *variable == old { new } else { *variable };
                value.each_term(&mut replace);
            }
        }
    }
    for part in
        rule.sentence.iter_mut().filter(|part| matches!(part, SentencePart::Variable(own) if *own == old))
    {
        *part = SentencePart::Variable(new);
    }
    if rule.counted.remove(&old) {
        rule.counted.insert(new);
    }
}
