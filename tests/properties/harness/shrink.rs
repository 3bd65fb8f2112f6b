//! Shrinks a case by leaving out its parts, which keeps it valid where shrinking each draw would not.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use super::{Failure, Verdict};
use crate::model::{CLASSES, Case, Literal, MEASURES, Query, ROLES, Rule};

/// Each try of a database property ingests anew, so shrinking may have to stop early.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn shrink(mut case: Case, mut failure: Failure, test: &impl Fn(&Case) -> Verdict) -> (Case, Failure) {
    let started = Instant::now();
    let (mut next, mut tries_in_vain) = (0, 0);
    loop {
        let mut candidates = smaller_cases(&case);
        if tries_in_vain >= candidates.len() || started.elapsed() > PATIENCE {
            return (case, failure);
        }
        next %= candidates.len();
        let candidate = candidates.swap_remove(next);
        match test(&candidate) {
            Err(new) if discriminant(&new) == discriminant(&failure) => {
                (case, failure, tries_in_vain) = (candidate, new, 0);
            }
            _ => (next, tries_in_vain) = (next + 1, tries_in_vain + 1),
        }
    }
}

fn smaller_cases(case: &Case) -> Vec<Case> {
    let mut cases = without_one(case, |case| &mut case.queries);
    cases.extend(without_one(case, |case| &mut case.scene.axioms));
    // With fewer facts, what they were made from would no longer follow from them.
    if case.scene.truth.is_empty() {
        cases.extend(without_one(case, |case| &mut case.scene.facts));
    }
    if let [query] = &case.queries[..] {
        let queries = smaller_queries(query).into_iter().filter(is_valid);
        cases.extend(queries.map(|query| Case { scene: case.scene.clone(), queries: vec![query] }));
    }
    cases
}

fn smaller_queries(query: &Query) -> Vec<Query> {
    let mut queries = without_one(query, |query| &mut query.rules);
    for index in 0..query.rules.len() {
        queries.extend(without_one(query, |query| &mut query.rules[index].body));
    }
    queries.extend(
        query
            .at
            .map(|_| Query { at: None, ..query.clone() })
            .filter(|_| query.rules.iter().any(|rule| rule.time.is_some())),
    );
    queries.extend(query.as_known.then(|| Query { as_known: false, ..query.clone() }));
    queries
}

fn without_one<W: Clone, P>(whole: &W, parts: impl Fn(&mut W) -> &mut Vec<P>) -> Vec<W> {
    let without = |index| {
        let mut smaller = whole.clone();
        parts(&mut smaller).remove(index);
        smaller
    };
    (0..parts(&mut whole.clone()).len()).map(without).collect()
}

fn is_valid(query: &Query) -> bool {
    let vocabulary = [&CLASSES[..], &ROLES, &MEASURES, &["pos", "hasGeo", "passes", "onLane"]].concat();
    let is_defined = |name| vocabulary.contains(&name) || query.rules.iter().any(|rule| rule.name == name);
    let is_valid = |rule: &Rule| {
        !rule.body.is_empty()
            && rule.ordered_body().is_some()
            && (rule.time.is_none() || rule.body.iter().any(Literal::is_open))
            && rule.body.iter().filter_map(Literal::predicate).all(is_defined)
    };
    !query.rules.is_empty() && query.rules.iter().all(is_valid)
}
