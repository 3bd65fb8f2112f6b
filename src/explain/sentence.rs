//! A rule's sentence, with the values of one proof in it.

use super::explainer::{Binding, Explainer, value_of};
use crate::model::{Duration, Time, Value, number_text};
use crate::ontology::Usage;
use crate::plan::{Rule, SentencePart, Term};

const TENTH: Duration = Duration(100_000);

impl Explainer<'_> {
    /// `None` if the rule has no sentence. A clause after a comma is left out if one of its values is `None`.
    pub fn sentence(&self, rule: &Rule, row: &[Value], binding: &Binding, now: Time) -> Option<String> {
        // Each clause with whether it stays.
        let (mut clauses, mut is_one) = (vec![(String::new(), true)], false);
        for part in &rule.sentence {
            let value = match part {
                SentencePart::Text(text) => {
                    let text = text.replace("(s)", if is_one { "" } else { "s" });
                    let mut pieces = text.split(',');
                    clauses.last_mut()?.0 += pieces.next()?;
                    clauses.extend(pieces.map(|piece| (format!(",{piece}"), true)));
                    continue;
                }
                SentencePart::Column(column) => Some(row[*column].clone()),
                SentencePart::Variable(variable) => value_of(&Term::Variable(*variable), binding).cloned(),
                SentencePart::Now => Some(Value::Instant(now)),
            };
            // An implied individual has no name.
            let words = value.map_or_else(|| "something".into(), |value| self.in_words(&value));
            let (is_first, (clause, stays)) = (clauses.len() == 1, clauses.last_mut()?);
            *clause += &words;
            (*stays, is_one) = (*stays && (is_first || words != "None"), words == "1");
        }
        let kept = clauses.into_iter().filter_map(|(clause, stays)| stays.then_some(clause));
        Some(kept.collect::<String>()).filter(|sentence| !sentence.is_empty())
    }

    /// Times are on the clock to a tenth of a second. Numbers have two significant digits, or all before the point.
    fn in_words(&self, value: &Value) -> String {
        let clock = |time: Time| (time + Duration(TENTH.0 / 2)).floor(TENTH).clock(&self.words.plan.zone);
        match value {
            Value::Name(name) => {
                self.words.ontology.vocabulary.label(*name, Usage::Individual, self.words.names).into()
            }
            Value::Number(number) if number.abs() >= 10.0 => number_text(number.round()),
            Value::Number(number) => number_text(format!("{number:.1e}").parse().unwrap_or(*number)),
            Value::Instant(time) => clock(*time),
            Value::Interval(interval) => format!("{} to {}", clock(interval.start), clock(interval.end)),
            other => self.text(other),
        }
    }
}
