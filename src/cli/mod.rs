//! The command line.

#[cfg(feature = "video")]
mod annotation;
mod args;
mod camera;
mod console;
mod demo;
mod interrupt;
mod repl;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use miette::Severity;

use self::args::{Arguments, Command, Shared, TickRange};
use self::console::{note, open, print, print_lines, warn, warned};
use crate::diagnostic::{Diagnostic, Result, counted};
use crate::engine::{self, Answer, Engine, Query, Settings, Ticks, library};
use crate::model::Duration;
use crate::output::{Format, write_dot, write_graph_json};
use crate::source::is_ontology;

/// The `wayside` program. Its status is 0, 1 for a failure, or 2 for wrong usage.
pub fn main() -> ExitCode {
    let Arguments { command, shared } = Arguments::parse();
    let is_graph = matches!(command, Command::Graph { .. });
    match shared.printer().format {
        Format::Dot if !is_graph => {
            wrong_usage(ErrorKind::InvalidValue, "--format dot is for `wayside graph`")
        }
        Format::Csv | Format::Geojson if is_graph => {
            wrong_usage(ErrorKind::InvalidValue, "a graph prints as dot or json")
        }
        _ => {}
    }
    match run(command, &shared) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::report(&error, Severity::Error);
            ExitCode::FAILURE
        }
    }
}

fn wrong_usage(kind: ErrorKind, message: &str) -> ! {
    Arguments::command().error(kind, message).exit()
}

fn run(command: Command, shared: &Shared) -> Result<()> {
    let settings = shared.settings();
    match command {
        Command::Demo => demo::run(shared),
        Command::Repl => repl::run(shared),
        Command::Check => check(shared),
        Command::Ingest { files } => ingest(shared, files),
        Command::Patterns { name } => patterns(name),
        Command::Explain { query } => {
            let query = query.read(shared)?;
            let text = warned(&mut open(&shared.sources())?, |engine| engine.explain(&query, &settings))?;
            print(|out| out.write_all(text.as_bytes()))
        }
        Command::Track { detections } => camera::track(&detections, shared),
        Command::Graph { window, every } => {
            let drawing =
                warned(&mut open_with_facts(shared)?, |engine| engine.event_graph(window, every, &settings))?;
            print(|out| {
                if shared.printer().format == Format::Json {
                    write_graph_json(&drawing, out)
                } else {
                    write_dot(&drawing, out)
                }
            })
        }
        Command::Query { query, every, range, events, key, annotate } => {
            let query = query.read(shared)?;
            annotate.iter().try_for_each(|target| camera::check_annotation(target, shared))?;
            let mut engine = open_with_facts(shared)?;
            let answer = warned(&mut engine, |engine| match every.map(|every| ticks(every, &range)) {
                None => engine.answer(&query, &settings),
                Some(ticks) if events => engine.events(&query, &settings, &ticks, &key),
                Some(ticks) => engine.series(&query, &settings, &ticks),
            })?;
            show(answer, shared)?;
            #[cfg(feature = "video")]
            if let Some(target) = annotate {
                camera::annotate(&mut engine, &query, every, shared, &target)?;
            }
            Ok(())
        }
        Command::Watch { query, every, range, delay } => {
            let ticks = Ticks { progress: indicatif::ProgressBar::hidden(), ..ticks(every, &range) };
            watch(&query.read(shared)?, shared, &Settings { delay, ..settings }, &ticks)
        }
    }
}

fn open_with_facts(shared: &Shared) -> Result<Engine> {
    let sources = shared.sources();
    if sources.data.is_empty() && sources.ontologies.is_empty() && sources.database.is_none() {
        note("No data is loaded: add --data FILE, --data demo or --db URL.");
    }
    open(&sources)
}

fn ticks(every: Duration, range: &TickRange) -> Ticks {
    Ticks {
        every,
        from: range.from,
        to: range.to,
        progress: console::progress("Answering", "{human_pos} of {human_len} ticks"),
    }
}

fn show(mut answer: Answer, shared: &Shared) -> Result<()> {
    let (total, printer) = (answer.values().len(), shared.printer());
    answer.arrange(&shared.arrangement())?;
    print(|out| printer.answer(&answer, out))?;
    if printer.format == Format::Table {
        note(summary(&answer, total));
    } else if printer.format == Format::Geojson
        && total > 0
        && answer.values().flatten().all(|value| value.bounds().is_none())
    {
        note(
            "No column holds a geometry, so the features have none: add one, such as a position or a lane's hasGeo.",
        );
    }
    Ok(())
}

fn summary(answer: &Answer, total: usize) -> String {
    let shown = answer.values().len();
    let part = if shown < total { format!("{shown} of ") } else { String::new() };
    let when = if answer.is_series { String::new() } else { format!(" at {}", answer.at) };
    format!("{part}{}{when}", counted(total, "row"))
}

fn watch(query: &Query, shared: &Shared, settings: &Settings, ticks: &Ticks) -> Result<()> {
    let (printer, mut is_first) = (shared.printer(), true);
    warned(&mut open_with_facts(shared)?, |engine| {
        engine.watch(query, settings, ticks, &shared.arrangement(), |mut change| {
            warn(std::mem::take(&mut change.warnings));
            print(|out| printer.change(&change, std::mem::take(&mut is_first), out))
        })
    })
}

fn check(shared: &Shared) -> Result<()> {
    let mut engine = open(&shared.sources())?;
    let (report, clashes) = engine.consistency(&shared.settings())?;
    print_lines(engine.profile().into_iter().chain(engine.overview()).chain(report))?;
    match clashes {
        0 => Ok(()),
        _ => Err(Diagnostic::new("the data contradicts the ontology")
            .hint("--repair answers from the facts that are in no clash")),
    }
}

fn ingest(shared: &Shared, files: Vec<PathBuf>) -> Result<()> {
    let mut sources = shared.sources();
    let (ontologies, data): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_ontology(file));
    sources.ontologies.extend(ontologies);
    sources.data.extend(data);
    let Some(url) = &sources.database else {
        wrong_usage(ErrorKind::MissingRequiredArgument, "ingest needs --db URL, or the variable WAYSIDE_DB")
    };
    let mut warnings = Vec::new();
    let progress =
        [console::reading_progress(), console::progress("Writing", "{human_pos} of {human_len} facts")];
    let outcome = camera::while_reading(&sources, || engine::ingest(url, &sources, &progress, &mut warnings));
    warn(warnings);
    let report = outcome?;
    report.replaced.iter().for_each(|origin| note(format_args!("Replaced the earlier version of {origin}.")));
    let counts = report.counts;
    let (facts, ontologies) =
        (counted(counts.new_facts, "new fact"), counted(counts.new_ontologies, "new ontology"));
    note(format_args!(
        "Ingested {facts} and {ontologies} into {}; {} there already.",
        report.database, counts.known_facts
    ));
    Ok(())
}

fn patterns(name: Option<String>) -> Result<()> {
    if let Some(name) = name {
        return print_lines(library::named(&name)?.lines());
    }
    let entries = library::entries();
    let width = entries.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    print_lines(entries.iter().map(|(name, summary)| format!("{name:width$}  {summary}")))?;
    note("\nRun one with `wayside query NAME --data …`, or read it with `wayside patterns NAME`.");
    Ok(())
}
