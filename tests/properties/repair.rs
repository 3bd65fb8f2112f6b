//! `--repair` answers from the facts that are in no clash.

use itertools::{Itertools, izip};

use crate::harness::{Property, ask_repl, cells, expect_same, files};
use crate::model::Query;
use crate::{generate, oracle};

#[test]
fn a_repair_leaves_out_exactly_the_facts_in_a_clash() {
    Property { generators: &[generate::clashes], cases: 20, least_with_rows: 15 }.check(|case| {
        let unrepaired = case.queries.iter().map(|query| Query { repair: false, ..query.clone() });
        let answers =
            oracle::answers(&case.scene, &case.queries.iter().cloned().chain(unrepaired).collect_vec());
        let (expected, unrepaired) = answers.split_at(case.queries.len());
        izip!(ask_repl(&files(&case.scene), &case.queries)?, expected, unrepaired)
            .map(|(got, expected, unrepaired)| {
                let had_rows = expect_same(&got, &expected.iter().map(cells).collect())?;
                // Only an answer that the repair changes, and does not empty, says much about it.
                Ok(had_rows && expected != unrepaired)
            })
            .collect()
    });
}
