//! Which `param` line holds for which file, and values that are probably not what their author meant.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Place, SourceText};
use crate::syntax::{Constant, Dimension, ExprKind, Parameter};

/// One text of a query.
pub struct QueryText {
    pub number: usize,
    /// The numbers of this text and of all texts that it uses, however indirectly.
    pub reach: BTreeSet<usize>,
    /// The source, or `None` if the text has no rules, and so is only there to set parameters.
    pub source: Option<Arc<SourceText>>,
    pub parameters: Vec<Parameter>,
}

/// The `param` line that holds for a name.
#[derive(serde::Serialize)]
pub struct ParameterLine {
    pub name: String,
    pub default: String,
    pub comment: String,
    /// Whether it stands in the query's own text, and not in a file that it uses.
    pub own: bool,
}

#[derive(Clone, Default)]
pub struct Parameters {
    /// The `param` lines. When two have the same name the later holds, except for the files in `exceptions`.
    declared: Vec<Parameter>,
    /// The values of `--set`, which beat every `param` line.
    overrides: Vec<Parameter>,
    /// Files that keep their value, since the last line with that name is an unrelated file's.
    exceptions: Vec<(Arc<SourceText>, Parameter)>,
    /// Warnings, by parameter name, that one file changes another's value through rules that both use.
    disputes: Vec<(String, Diagnostic)>,
}

impl Parameters {
    /// Returns a copy with the parameters of an entry added. Each of `parts` must come after all the texts it uses.
    pub fn with(&self, parts: &[QueryText]) -> Self {
        let lines = || parts.iter().flat_map(|part| part.parameters.iter().map(move |line| (part, line)));
        let by_name = lines().into_group_map_by(|(_, line)| &line.name);
        let mut all = Self { disputes: Vec::new(), ..self.clone() };
        all.exceptions.retain(|(_, kept)| !by_name.contains_key(&kept.name));
        all.declared.extend(lines().map(|(_, line)| line.clone()));
        for (_, namesakes) in by_name.into_iter().sorted_by_key(|(name, _)| *name) {
            // The outermost text is settled first, so that a dispute names a file that the user knows.
            parts.iter().rev().for_each(|part| all.settle(part, &namesakes));
        }
        all
    }

    /// Finds which of the lines with one name holds for `part`.
    fn settle(&mut self, part: &QueryText, namesakes: &[(&QueryText, &Parameter)]) {
        let visible = namesakes.iter().filter(|(owner, _)| part.uses(owner)).collect_vec();
        let (Some(source), Some((_, usual))) = (&part.source, visible.last()) else { return };
        let applies =
            |owner: &QueryText| owner.source.is_none() || visible.iter().any(|(seen, _)| owner.uses(seen));
        let Some(index) = namesakes.iter().rposition(|(owner, _)| applies(owner)) else { return };
        let (owner, line) = namesakes[index];
        if index + 1 < namesakes.len() {
            self.exceptions.push((source.clone(), line.clone()));
        }
        let is_bystander = owner.source.is_some() && !owner.uses(part) && !part.uses(owner);
        let is_new = self.disputes.last().is_none_or(|(name, _)| *name != line.name);
        if is_bystander && is_new && written(usual) != written(line) {
            let (name, place) = (&line.name, line.scope.place(line.value.span));
            let cause =
                format!("this changes `{name}` for {} too, where it is {}", source.name, written(usual));
            let hint =
                format!("they share rules: choose with `param {name} = …`, or run them as two queries");
            self.disputes.push((name.clone(), place.error(cause).hint(hint)));
        }
    }

    pub fn set(&mut self, value: Parameter) {
        self.overrides.push(value);
    }

    pub fn declared(&self) -> &[Parameter] {
        &self.declared
    }

    pub fn lines(&self, own: Option<&Arc<SourceText>>) -> Vec<ParameterLine> {
        let line = |parameter: &Parameter| {
            let Place { source, range } = parameter.scope.place(parameter.value.span);
            let above = source.text[..range.start]
                .rsplit('\n')
                .skip(1)
                .map_while(|line| line.strip_prefix("# "))
                .collect_vec();
            // A comment that opens the text is about all of it.
            let is_heading = above.len() == source.text[..range.start].matches('\n').count();
            ParameterLine {
                name: parameter.name.clone(),
                default: written(parameter),
                comment: above.iter().rev().filter(|_| !is_heading).join(" "),
                own: own.is_some_and(|own| Arc::ptr_eq(own, &source)),
            }
        };
        let latest = self.declared.iter().rev().unique_by(|parameter| &parameter.name).collect_vec();
        latest.into_iter().rev().map(line).collect()
    }

    pub fn overrides(&self) -> &[Parameter] {
        &self.overrides
    }

    pub fn all(&self) -> impl Iterator<Item = &Parameter> {
        self.declared.iter().chain(&self.overrides)
    }

    pub fn exceptions(&self) -> Vec<&(Arc<SourceText>, Parameter)> {
        self.exceptions.iter().filter(|(_, kept)| !self.is_set(&kept.name)).collect()
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        let open =
            self.disputes.iter().filter(|(name, _)| !self.is_set(name)).map(|(_, dispute)| dispute.clone());
        let misfit =
            |set: &Parameter| mismatch(self.declared.iter().rfind(|line| line.name == set.name)?, set);
        open.chain(self.overrides.iter().filter_map(misfit)).collect()
    }

    fn is_set(&self, name: &str) -> bool {
        self.overrides.iter().any(|set| set.name == name)
    }
}

impl QueryText {
    fn uses(&self, other: &Self) -> bool {
        self.reach.contains(&other.number)
    }
}

fn written(parameter: &Parameter) -> String {
    parameter.scope.place(parameter.value.span).quote()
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
