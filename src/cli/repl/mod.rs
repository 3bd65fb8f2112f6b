//! The REPL, on a terminal or fed from a pipe.

mod command;
mod editor;
mod standing;

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use miette::Severity;

use self::command::{Command, HELP};
use self::standing::Background;
use super::args::Shared;
use super::console::{self, note, open, print, print_lines, warned};
use super::interrupt;
use super::live::{Feeds, LiveOptions};
use super::why;
use crate::diagnostic::{Diagnostic, Result};
use crate::explain::{self, Explain, RowPattern};
use crate::inspect;
use crate::live::{Endpoint, Process, SharedProcess};
use crate::output::{Format, write_error};
use crate::query::{self, Answer, Query, Settings};
use crate::source::is_ontology;
use crate::sparql;
use crate::syntax::is_incomplete;

struct Repl<'s> {
    shared: &'s Shared,
    live: &'s LiveOptions,
    feeds: Feeds,
    process: SharedProcess,
    background: Option<Background>,
    is_leaving: Arc<AtomicBool>,
    /// The rules so far; its goal is the last head that was answered.
    query: Query,
    last: Option<Answer>,
    settings: Settings,
    is_interactive: bool,
    is_busy: Arc<AtomicBool>,
}

pub fn run(shared: &Shared, live: &LiveOptions) -> Result<()> {
    let (feeds, is_interactive) = (Feeds::of(shared.sources())?, io::stdin().is_terminal());
    if feeds.live.iter().any(|source| matches!(source, Endpoint::Standard)) {
        return Err(Diagnostic::new(
            "the REPL reads its entries from standard input, so that cannot bring facts",
        ));
    }
    let mut repl = Repl {
        shared,
        live,
        process: SharedProcess::new(feeds.open(!feeds.live.is_empty())?),
        feeds,
        background: None,
        is_leaving: Arc::default(),
        query: shared.empty_query()?,
        last: None,
        settings: shared.settings(),
        is_interactive,
        is_busy: Arc::default(),
    };
    let (cancelled, is_busy) = (repl.settings.cancelled.clone(), repl.is_busy.clone());
    let on_interrupt = move || {
        if !is_interactive && !is_busy.load(Ordering::Relaxed) {
            interrupt::exit();
        }
        cancelled.store(true, Ordering::Relaxed);
    };
    interrupt::handle(on_interrupt)?;
    if !repl.feeds.live.is_empty() {
        repl.go_live()?;
    }
    let outcome = if is_interactive { editor::converse(&mut repl) } else { follow_pipe(&mut repl) };
    outcome.and(repl.leave())
}

fn follow_pipe(repl: &mut Repl) -> Result<()> {
    let mut entry = String::new();
    for line in io::stdin().lock().split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if !entry.is_empty() && command::is_known(&line) {
            repl.enter(&std::mem::take(&mut entry))?;
        }
        entry += line.trim_start_matches('\u{feff}');
        entry.push('\n');
        if !needs_more(&entry) && !repl.enter(&std::mem::take(&mut entry))? {
            return Ok(());
        }
    }
    repl.enter(&entry).map(drop)
}

fn needs_more(entry: &str) -> bool {
    !entry.trim_start().starts_with(':')
        && if sparql::is_sparql(entry) { sparql::is_incomplete(entry) } else { is_incomplete(entry) }
}

impl Repl<'_> {
    /// Handles one entry and reports its failure. False once the user has quit.
    fn enter(&mut self, entry: &str) -> Result<bool> {
        self.settings.cancelled.store(false, Ordering::Relaxed);
        self.is_busy.store(true, Ordering::Relaxed);
        let outcome = match Command::parse(entry.trim()) {
            Ok(Command::Quit) => return Ok(false),
            command => command.and_then(|command| self.obey(command)),
        };
        self.is_busy.store(false, Ordering::Relaxed);
        match outcome {
            Err(error) if console::has_output_failed() => return Err(error),
            Err(error) if !self.is_interactive && self.shared.printer().format == Format::Json => {
                print(|out| write_error(&error.to_string(), out))?
            }
            Err(error) => console::report(&error, Severity::Error),
            Ok(()) => {}
        }
        Ok(true)
    }

    fn obey(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Rules(text) => self.answer(self.query.with_text(text)?),
            Command::Run(file) => self.answer(self.query.with_file(&file)?),
            Command::At(time) => {
                self.settings.at = time;
                Ok(())
            }
            Command::Set(name, value) => self.query.set(name, value),
            Command::Load(file) => self.load(file),
            Command::Events(text) => {
                let mut query = self.query_of(text)?;
                query.aim_at_events()?;
                self.answer(query)
            }
            Command::Explain(text) => {
                let query = self.query_of(text)?;
                let (_, plan) = warned(&mut self.process.lock().kb, |kb| {
                    query::describe_plan(kb, &query, &self.settings)
                })?;
                self.tell(plan.lines())
            }
            Command::Why(row) => {
                let pattern = match (row.parse(), &self.last) {
                    (Ok(number), Some(last)) => RowPattern::of(last, number)?,
                    (_, Some(last)) if row.is_empty() => RowPattern::of(last, 1)?,
                    _ => RowPattern::parse(row)?,
                };
                self.inquire(&pattern, explain::why)
            }
            Command::WhyNot(row) => self.inquire(&RowPattern::parse(row)?, explain::why_not),
            Command::Describe("") => self.tell(inspect::overview(&self.process.lock().kb.knowledge)),
            Command::Describe(name) => {
                let rules: Vec<String> = self
                    .query
                    .rules()
                    .iter()
                    .filter(|rule| rule.name == name)
                    .map(|rule| rule.quote())
                    .collect();
                let lines = if rules.is_empty() {
                    inspect::describe(&mut self.process.lock().kb, name, &self.settings)?
                } else {
                    rules
                };
                self.tell(lines)
            }
            Command::Watch(every, text) => self.watch(every, self.query_of(text)?),
            Command::Unwatch(name) => self.unwatch(name),
            Command::Help => self.tell(HELP.lines()),
            Command::Quit => Ok(()),
        }
    }

    /// About the last answer, at its own instant.
    fn inquire(&self, pattern: &RowPattern, inquire: Explain) -> Result<()> {
        let last = self.last.as_ref().ok_or_else(|| Diagnostic::new("no query has been answered yet"))?;
        let settings = Settings { at: Some(last.at), ..self.settings.clone() };
        let found = warned(&mut self.process.lock().kb, |kb| inquire(kb, &self.query, &settings, pattern))?;
        why::show(&found, self.shared)
    }

    /// A rule, a file, or without either the last query.
    fn query_of(&self, text: &str) -> Result<Query> {
        match text {
            "" => Ok(self.query.clone()),
            _ if text.contains(['(', '{']) => self.query.with_text(text),
            _ => self.query.with_file(&command::path(text)),
        }
    }

    /// The entry's rules are kept only if it can be answered.
    fn answer(&mut self, mut query: Query) -> Result<()> {
        if query.goal.is_none() {
            query.goal = self.query.goal.take();
            self.query = query;
            return Ok(());
        }
        let started = Instant::now();
        let mut answer = warned(&mut self.process.lock().kb, |kb| query::answer(kb, &query, &self.settings))?;
        let (total, took) = (answer.values().len(), started.elapsed());
        self.query = query;
        answer.arrange(&self.shared.arrangement().for_columns(answer.columns()))?;
        print(|out| self.shared.printer().answer(&answer, out))?;
        if self.is_interactive {
            note(format_args!(
                "{}, in {:.1} ms",
                super::summary(&answer, total),
                took.as_secs_f64() * 1000.0
            ));
        }
        if total == 0 {
            note(explain::why_empty(&mut self.process.lock().kb, &self.query, &self.settings, answer.at));
        }
        self.last = Some(answer);
        Ok(())
    }

    /// Everything is read again, since a new ontology can change what earlier names mean.
    fn load(&mut self, file: std::path::PathBuf) -> Result<()> {
        if file.extension().is_some_and(|ending| ending == "cq") {
            self.query = self.query.with_file(&file)?;
            return Ok(());
        }
        if self.background.is_some() {
            return Err(Diagnostic::new("nothing can be loaded while facts come in")
                .hint("give the file with --data or --ontology"));
        }
        let sources = if is_ontology(&file) {
            self.feeds.stored.clone().ontology(file)
        } else {
            self.feeds.stored.clone().data(file)
        };
        // Data that was read with the bundled ontology keeps it.
        let keeps_bundled = self.feeds.stored.ontologies.is_empty()
            && !self.feeds.stored.data.is_empty()
            && sources.database.is_none();
        let sources = if keeps_bundled && !sources.ontologies.is_empty() {
            sources.ontology("builtin")
        } else {
            sources
        };
        (self.process, self.feeds.stored) = (SharedProcess::new(Process::new(open(&sources)?)), sources);
        if self.is_interactive {
            self.tell(inspect::overview(&self.process.lock().kb.knowledge))
        } else {
            Ok(())
        }
    }

    /// In a machine-readable format, standard output holds answers only.
    fn tell(&self, lines: impl IntoIterator<Item = impl std::fmt::Display>) -> Result<()> {
        if self.shared.printer().format == Format::Table {
            return print_lines(lines);
        }
        lines.into_iter().for_each(note);
        Ok(io::stderr().flush()?)
    }
}
