//! Line editing: history, entries of several lines, and completion.

use std::path::PathBuf;

use itertools::Itertools;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Editor, Helper};

use super::command::NAMES;
use super::{Repl, needs_more};
use crate::cli::console::note;
use crate::diagnostic::{Diagnostic, Result};
use crate::inspect;
use crate::plan::builtin_names;
use crate::query::library;

const HISTORY_ENTRIES: usize = 1000;

struct Assistant {
    words: Vec<String>,
    files: FilenameCompleter,
}

pub fn converse(repl: &mut Repl) -> Result<()> {
    let failed = |error: ReadlineError| Diagnostic::new(format!("the terminal cannot be read: {error}"));
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .auto_add_history(true)
        .max_history_size(HISTORY_ENTRIES)
        .map_err(failed)?;
    let mut editor: Editor<Assistant, FileHistory> = Editor::with_config(config.build()).map_err(failed)?;
    // The REPL works without a history, so a file that is missing or cannot be written is no error.
    let history = history_file();
    history.iter().for_each(|file| _ = editor.load_history(file));
    note(format_args!(
        "Wayside {}. {}.\nType a rule, or :help.",
        env!("CARGO_PKG_VERSION"),
        inspect::overview(&repl.process.lock().kb.knowledge)[0]
    ));
    loop {
        let heads = repl.query.rules().iter().map(|rule| rule.name.clone());
        let known = inspect::words(&repl.process.lock().kb.knowledge);
        let words = known.into_iter().chain(heads).chain(builtin_names().map(Into::into)).collect();
        editor.set_helper(Some(Assistant { words, files: FilenameCompleter::new() }));
        match editor.readline("wayside> ") {
            Ok(entry) => {
                history.iter().for_each(|file| _ = editor.append_history(file));
                if !repl.enter(&entry)? {
                    return Ok(());
                }
            }
            Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(failed(error)),
        }
    }
}

fn history_file() -> Option<PathBuf> {
    std::env::var_os("WAYSIDE_HISTORY")
        .map(Into::into)
        .or_else(|| Some(std::env::home_dir()?.join(".wayside_history")))
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..position];
        let starting = |start: usize, words: &mut dyn Iterator<Item = &str>| {
            let fitting = words.filter(|word| word.starts_with(&typed[start..])).sorted().dedup();
            fitting.map(|word| Pair { display: word.into(), replacement: word.into() }).collect_vec()
        };
        Ok(match typed.split_once(' ') {
            None if typed.starts_with(':') => (0, starting(0, &mut NAMES.into_iter())),
            Some((command @ (":load" | ":run"), _)) => {
                let (start, mut files) = self.files.complete_path(line, position)?;
                let patterns = library::entries()
                    .into_iter()
                    .map(|(name, _)| -> &str { name })
                    .filter(|_| command == ":run");
                files.extend(starting(start, &mut patterns.into_iter()));
                (start, files)
            }
            _ => {
                let start = typed.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
                (start, starting(start, &mut self.words.iter().map(String::as_str)))
            }
        })
    }
}

impl Validator for Assistant {
    /// An empty line ends an entry even if it is incomplete.
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let entry = context.input();
        Ok(if needs_more(entry) && !entry.ends_with('\n') {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Valid(None)
        })
    }
}

impl Hinter for Assistant {
    type Hint = String;
}

impl Highlighter for Assistant {}

impl Helper for Assistant {}
