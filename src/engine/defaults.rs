//! Values of parameters that are allowed, but probably not what their author meant.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Place};
use crate::syntax::{Constant, Dimension, ExprKind, Parameter};

/// The parameters that one file would run with, by name.
#[derive(Clone, Default)]
pub struct Defaults(BTreeMap<String, Entry>);

#[derive(Clone)]
struct Entry {
    parameter: Parameter,
    /// Set where two used files differ on it, until a `param` line decides.
    dispute: Option<Diagnostic>,
}

impl Defaults {
    /// Takes over those of a file that is used at `place`.
    pub fn inherit(&mut self, used: &Self, place: &Place) {
        for (name, later) in &used.0 {
            let dispute = self.0.get(name).and_then(|earlier| {
                dispute(&earlier.parameter, &later.parameter, place).or_else(|| earlier.dispute.clone())
            });
            let dispute = dispute.or_else(|| later.dispute.clone());
            self.0.insert(name.clone(), Entry { parameter: later.parameter.clone(), dispute });
        }
    }

    pub fn declare(&mut self, parameters: &[Parameter]) {
        let entry = |parameter: &Parameter| Entry { parameter: parameter.clone(), dispute: None };
        self.0.extend(parameters.iter().map(|parameter| (parameter.name.clone(), entry(parameter))));
    }

    /// Lets all of `later` win, without dispute.
    pub fn extend(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    /// The disputes that `overrides` leave open, and the overrides of another kind than their default.
    pub fn warnings(&self, overrides: &[Parameter]) -> Vec<Diagnostic> {
        let warning = |(name, entry): (&String, &Entry)| match overrides.iter().rfind(|set| set.name == *name)
        {
            Some(set) => mismatch(&entry.parameter, set),
            None => entry.dispute.clone(),
        };
        self.0.iter().filter_map(warning).collect()
    }
}

fn written(parameter: &Parameter) -> String {
    parameter.scope.place(parameter.value.span).quote()
}

fn dispute(earlier: &Parameter, later: &Parameter, place: &Place) -> Option<Diagnostic> {
    let told = |parameter: &Parameter| format!("{} in {}", written(parameter), parameter.scope.source.name);
    let name = &later.name;
    (written(earlier) != written(later)).then(|| {
        place
            .error(format!(
                "`{name}` is {} and {}, but a query has one value for it",
                told(earlier),
                told(later)
            ))
            .hint(format!("choose it with `param {name} = …`, or run the two as separate queries"))
    })
}

fn mismatch(default: &Parameter, set: &Parameter) -> Option<Diagnostic> {
    use Constant::{Bool, Number};
    let (ExprKind::Constant(usual), ExprKind::Constant(given)) = (&default.value.kind, &set.value.kind)
    else {
        return None;
    };
    let wanted = match (usual, given) {
        (Number(_, Some(unit)), Number(_, Some(other))) if unit != other => match unit {
            Dimension::Time => "a time",
            Dimension::Length => "a length",
            Dimension::Speed => "a speed",
            Dimension::Angle => "an angle",
        },
        (Bool(_), Bool(_)) | (Number(..), Number(..)) => return None,
        (Bool(_), _) => "true or false",
        (Number(..), _) => "a number",
        _ => return None,
    };
    let cause = format!("--set {}: this is not {wanted}", set.scope.source.text);
    Some(Diagnostic::new(cause).hint(format!("the default is {}", written(default))))
}
