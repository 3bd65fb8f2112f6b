//! The query files that are compiled in.

use include_dir::{Dir, include_dir};

use crate::diagnostic::{Diagnostic, Result, closest};
use crate::syntax::Rule;

static QUERIES: Dir = include_dir!("$CARGO_MANIFEST_DIR/queries");

/// The released files, whose heads a user's rules can add to. No head may be added to these, since it
/// could join a user's rule of that name.
const OPEN_FILES: [&str; 7] = [
    "lib/counting.cq",
    "lib/map.cq",
    "lib/pairing.cq",
    "lib/queues.cq",
    "lib/road-users.cq",
    "lib/trips.cq",
    "lib/turns.cq",
];

/// A pattern's released default that gives mostly false warnings: the file, the parameter, its default, and the value that
/// `events` and the page start from.
pub const NOISY_DEFAULT: [&str; 4] = ["red-light-risk.cq", "early", "true", "false"];

/// The text of a bundled query as the page offers it.
pub fn for_page(name: &str) -> Result<String> {
    let [_, parameter, default, quiet] = NOISY_DEFAULT;
    named(name).map(|text| {
        text.replace(&format!("param {parameter} = {default}"), &format!("param {parameter} = {quiet}"))
    })
}

/// Notes where the rules of a bundled file come from. Its heads are its own, but for the one that a pattern answers.
pub fn mark_rules(file: &str, rules: &mut [Rule]) {
    let answered = rules.last().map(|rule| rule.name.clone()).filter(|_| !file.starts_with("lib/"));
    let is_open = OPEN_FILES.contains(&file) || file.starts_with("papers/");
    for rule in rules {
        (rule.bundled_in, rule.is_scoped) =
            (Some(file.into()), !is_open && Some(&rule.name) != answered.as_ref());
    }
}

/// The text of the bundled query `name`, which may be given with or without `.cq`.
pub fn named(name: &str) -> Result<&'static str> {
    let file = QUERIES.get_file(format!("{}.cq", name.trim_end_matches(".cq")));
    file.and_then(include_dir::File::contents_utf8).ok_or_else(|| {
        let likely = closest(name, entries().into_iter().map(|(name, _)| name));
        let hint = likely.map_or_else(
            || "`wayside patterns` lists the bundled ones; -e takes the text of a query".into(),
            |likely| format!("did you mean `{likely}`?"),
        );
        Diagnostic::new("there is no such query file or pattern").hint(hint)
    })
}

/// Each name that can be run, with the first line of its comment. `lib/` holds only shared rules.
pub fn entries() -> Vec<(&'static str, &'static str)> {
    let folders = QUERIES.dirs().filter(|folder| folder.path() != "lib");
    let entry = |file: &'static include_dir::File| {
        let summary = file.contents_utf8()?.lines().next()?.trim_start_matches("# ");
        Some((file.path().to_str()?.strip_suffix(".cq")?, summary))
    };
    let mut entries: Vec<_> = QUERIES.files().chain(folders.flat_map(Dir::files)).filter_map(entry).collect();
    entries.sort_by_key(|(name, _)| (name.contains('/'), *name));
    entries
}
