//! The sentence after `says`, with what each `{name}` in it stands for.

use itertools::Itertools;

use super::RuleResolver;
use crate::diagnostic::Result;
use crate::plan::{Output, SentencePart};

impl RuleResolver<'_, '_> {
    /// The whole rule must have been read.
    pub(super) fn sentence(&self, head: &[Output]) -> Result<Vec<SentencePart>> {
        let Some((text, span)) = &self.rule.sentence else { return Ok(Vec::new()) };
        let (place, columns) = (self.scope.place(*span), self.rule.columns());
        // An aggregate has merged the values of all other variables.
        let has_variables = head.iter().all(|output| output.aggregate.is_none());
        let variables = || self.named.iter().filter(|_| has_variables);
        let meaning = |written: &str| {
            let name = written.trim().trim_start_matches('?');
            let column = columns.iter().rposition(|column| column.replace(' ', "") == name.replace(' ', ""));
            let variable = || Some(SentencePart::Variable(*variables().find(|(own, _)| *own == name)?.1));
            let found = column.map(SentencePart::Column).or_else(variable);
            found.or((name == "now").then_some(SentencePart::Now)).ok_or_else(|| {
                let known =
                    columns.iter().chain(variables().map(|(name, _)| name).sorted()).unique().join(", ");
                place
                    .error(format!("`{{{name}}}` has no value in this sentence"))
                    .hint(format!("there are {known} and now"))
            })
        };
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, opened)) = rest.split_once('{') {
            let (name, after) = opened.split_once('}').ok_or_else(|| {
                place.error("a `{` in this sentence is not closed").hint("write a variable as in `{kmh}`")
            })?;
            parts.extend([SentencePart::Text(before.into()), meaning(name)?]);
            rest = after;
        }
        parts.push(SentencePart::Text(rest.into()));
        Ok(parts)
    }
}
