//! Checks that every variable gets a value.

use super::{Atom, Condition, ConditionKind, Rule, Variables};
use crate::diagnostic::{Result, closest};

pub fn check(rule: &Rule) -> Result<()> {
    let mut bound: Variables = rule.atoms.iter().flat_map(Atom::variables).collect();
    let mut waiting: Vec<&Condition> = rule.conditions.iter().collect();
    while let Some(index) = waiting.iter().position(|condition| condition.inputs().is_subset(&bound)) {
        bound.extend(waiting.remove(index).variables());
    }
    // A variable that waits for another is not the cause, so those that nothing could bind come first.
    let bindable: Variables =
        waiting.iter().flat_map(|condition| &condition.variables() - &condition.inputs()).collect();
    let needed = waiting
        .iter()
        .flat_map(|condition| condition.inputs().into_iter().map(|variable| (variable, Some(*condition))));
    let needed = needed.chain(rule.outputs().into_iter().map(|variable| (variable, None)));
    let Some((variable, user)) = needed
        .filter(|(variable, _)| !bound.contains(variable))
        .min_by_key(|(variable, _)| bindable.contains(variable))
    else {
        return Ok(());
    };
    let place = &rule.variables[variable.0].1;
    let name = place.quote();
    let likely = closest(
        &name,
        bound.iter().map(|known| rule.variables[known.0].0.as_str()).filter(|known| !known.starts_with('_')),
    );
    let hint = match (likely, user.map(|condition| &condition.kind)) {
        (Some(likely), _) if name.len() > 2 => format!("did you mean `{likely}`?"),
        (_, Some(ConditionKind::Absent(_))) => {
            format!("`not` binds nothing: write `_` for any value, or \"{name}\" for the individual")
        }
        (_, Some(_)) => format!(
            "use it in an atom, or set it with `{name} = …`; for the individual of that name, write \"{name}\""
        ),
        (_, None) => "every variable of the head must occur in an atom of the body".into(),
    };
    Err(place.error(format!("nothing gives the variable `{name}` a value")).hint(hint))
}
