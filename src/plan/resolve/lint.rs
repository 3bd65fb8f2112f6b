//! Warnings about rules that are valid, and seldom mean what they say.

use itertools::Itertools;

use super::RuleResolver;
use crate::diagnostic::Diagnostic;
use crate::model::Duration;
use crate::plan::{Aggregate, Atom, HeadAggregate, Output, Range, Source, Summary, Term};

impl RuleResolver<'_, '_> {
    /// The whole rule must have been read.
    pub(super) fn lint(&mut self, head: &[Output]) {
        if self.rule.bundled_in.is_some() || self.rule.is_generated {
            return;
        }
        let atoms = self.atoms.iter().chain(self.conditions.iter().filter_map(|condition| condition.atom()));
        let of_atoms = atoms.flat_map(|atom| {
            [short_always(atom), self.mean_of_angles(atom, head), self.merged_subjects(atom, head)]
        });
        let found = self.misspellings().chain(of_atoms.flatten()).collect_vec();
        self.program.warnings.extend(found);
    }

    /// A variable that occurs once, one slip of the finger away from another that occurs more often.
    fn misspellings(&self) -> impl Iterator<Item = Diagnostic> {
        let counts = self.occurrences.iter().unique().map(|(variable, _)| variable).counts();
        let (lone, others): (Vec<_>, Vec<_>) =
            counts.into_iter().sorted_by_key(|(variable, _)| variable.0).partition(|(_, count)| *count == 1);
        lone.into_iter().filter_map(move |(variable, _)| {
            let (name, place) = &self.variables[variable.0];
            // `lane2` beside `lane` or `lane1`, and `kmh_a` beside `kmh_b`, are series.
            let stem = |name: &str| {
                name.trim_end_matches(|c: char| c.is_ascii_digit())
                    .rsplit_once('_')
                    .map_or(name.trim_end_matches(|c: char| c.is_ascii_digit()), |(stem, _)| stem)
                    .to_lowercase()
            };
            let is_near = |other: &&String| {
                name.len().min(other.len()) >= 3
                    && strsim::damerau_levenshtein(name, other) == 1
                    && (stem(name) != stem(other) || name.eq_ignore_ascii_case(other))
            };
            let likely = others.iter().map(|(other, _)| &self.variables[other.0].0).find(is_near)?;
            Some(
                place
                    .error(format!("`{name}` occurs only here, so it joins nothing"))
                    .hint(format!("did you mean `{likely}`? Write `_` for any value")),
            )
        })
    }

    fn mean_of_angles(&self, atom: &Atom, head: &[Output]) -> Option<Diagnostic> {
        let Source::Role(role, _) = &atom.source else { return None };
        let by_window = matches!(
            atom.window.as_ref()?.summary,
            Summary::Aggregate(Aggregate::Average | Aggregate::Median | Aggregate::Deviation)
        );
        let by_head =
            head.iter().any(|output| is_statistic(output) && Some(&output.term) == atom.arguments.last());
        (self.program.names.local(role.property) == "heading" && (by_window || by_head)).then(|| {
            atom.place.error("headings are averaged as plain numbers, so the mean of 359° and 1° is 180°").hint("take the direction of the motion instead, as in `bearing(path, 0)` of `pos(v, path)[line, 10s]`")
        })
    }

    /// With `_` as the subject, two subjects with the same value at the same time are one match.
    fn merged_subjects(&self, atom: &Atom, head: &[Output]) -> Option<Diagnostic> {
        let [Term::Variable(subject), value] = &atom.arguments[..] else { return None };
        let is_summed = head.iter().any(|output| {
            (is_statistic(output) || output.aggregate == Some(HeadAggregate::Sum)) && output.term == *value
        });
        (is_summed && !self.named.values().contains(subject)).then(|| {
            atom.place
                .error("with `_` here, equal values of different subjects count once in the aggregate")
                .hint("name the subject, as in `speed(v, s)`")
        })
    }
}

fn is_statistic(output: &Output) -> bool {
    matches!(
        output.aggregate,
        Some(HeadAggregate::Average | HeadAggregate::Deviation | HeadAggregate::Percentile(_))
    )
}

fn short_always(atom: &Atom) -> Option<Diagnostic> {
    let window = atom.window.as_ref().filter(|window| window.summary == Summary::Always)?;
    let (Range::Between(start, end), pulse) = (window.range, window.every.unwrap_or(Duration::SECOND)) else {
        return None;
    };
    (end.0.saturating_sub(start.0) < pulse.0).then(|| {
        atom.place
            .error(format!(
                "this window is shorter than its pulse of {pulse}, so `always` tests one instant at most"
            ))
            .hint("add a shorter pulse, such as `every 100ms`")
    })
}
