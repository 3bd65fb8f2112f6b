//! The examples in the README and the manual.

use std::path::{Path, PathBuf};

use crate::common::{Database, Folder};

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([root.join("README.md")])
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let texts = pages().into_iter().map(|page| std::fs::read_to_string(page).unwrap());
    let opening = format!("```{language}\n");
    let found: Vec<String> = texts
        .flat_map(|text| {
            text.split(&opening)
                .skip(1)
                .map(|rest| rest.split("```").next().unwrap().to_owned())
                .collect::<Vec<_>>()
        })
        .collect();
    assert!(!found.is_empty(), "no {language} block");
    found
}

/// `TRYCMD=overwrite` rewrites the pages with today's output.
#[test]
fn console_examples_print_what_the_pages_show() {
    let cases = trycmd::TestCases::new();
    cases.env("WAYSIDE_DB", "");
    for page in pages() {
        cases.case(page);
    }
}

#[test]
fn query_examples_have_answers_in_the_demo_scene() {
    for query in blocks("cq") {
        let rows = Folder::new().query(&query, "--data demo --at 40").rows();
        assert!(!rows.as_array().unwrap().is_empty(), "no rows for:\n{query}");
    }
}

/// A block that opens with `file=PATH` after its language shows that file, or its first lines.
#[test]
fn listings_show_what_their_files_hold() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut listings = 0;
    for page in pages() {
        let text = std::fs::read_to_string(page).unwrap();
        for block in text.split("```").skip(1).step_by(2) {
            let (opening, shown) = block.split_once('\n').unwrap();
            if let Some((_, path)) = opening.split_once(" file=") {
                let file = std::fs::read_to_string(root.join(path)).unwrap();
                assert!(file.starts_with(shown), "{path} does not start with:\n{shown}");
                listings += 1;
            }
        }
    }
    assert!(listings > 0, "no listing");
}

#[test]
fn sql_examples_have_rows() {
    let database = Database::new();
    Folder::new().run(&format!("ingest --db {} demo", database.url)).succeeded();
    for sql in blocks("sql") {
        assert!(!database.client().query(&sql, &[]).unwrap().is_empty(), "no rows for:\n{sql}");
    }
}

#[test]
fn the_demo_catches_the_runner_and_its_suggestions_run() {
    let demo = Folder::new().run("demo").succeeded();
    assert!(demo.stdout.contains("runner"));
    let suggestions: Vec<&str> =
        demo.stderr.lines().filter_map(|line| line.strip_prefix("  wayside ")).collect();
    assert_eq!(suggestions.len(), 7);
    // That one never ends. The browser tests run it.
    for suggestion in suggestions.into_iter().filter(|suggestion| *suggestion != "demo --serve") {
        let quoted_or_split = suggestion.split('\'').enumerate().flat_map(|(index, part)| {
            if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }
        });
        Folder::new().feed(&quoted_or_split.collect::<Vec<_>>(), "").succeeded();
    }
}

#[test]
fn each_of_the_papers_queries_finds_something_in_the_demo_scene() {
    for name in ["example-1", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8", "q9"] {
        let rows =
            Folder::new().run(&format!("query papers/{name} --data demo --every 1s --format json")).rows();
        assert!(!rows.as_array().unwrap().is_empty(), "{name}");
    }
}

#[test]
fn each_pattern_settles_as_soon_as_the_manual_says() {
    let page =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/patterns.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("How soon")).unwrap();
    let rows: Vec<&str> = section.lines().filter(|line| line.starts_with("| `")).collect();
    assert_eq!(rows.len(), 28);
    for row in rows {
        let cells: Vec<&str> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let (pattern, head, delay) = (cells[1], cells[2], cells[3].replace(' ', ""));
        let listed = Folder::new().run(&format!("events {pattern} --data demo --to 0 --format json")).lines();
        assert_eq!(listed[0]["query"], head);
        let plan = Folder::new()
            .run(&format!("explain {pattern} --name {head} --data demo --at 1"))
            .succeeded()
            .stdout;
        let line = plan.lines().find(|line| line.starts_with(&format!("  {head}: reads"))).unwrap();
        assert!(line.contains(&format!("settles {delay} ")), "{pattern}: {line}");
    }
}
