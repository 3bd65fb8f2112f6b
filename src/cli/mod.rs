//! The command line.

#[cfg(feature = "video")]
mod annotation;
mod args;
mod ask;
mod camera;
mod cluster;
mod console;
mod demo;
mod interrupt;
mod live;
mod repl;
mod report;
mod serve;
mod sinks;
mod watch;
mod why;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use miette::Severity;

use self::args::{Arguments, Command, Shared};
use self::console::{note, open, print, print_lines, warn, warned};
use self::live::{Feeds, LiveOptions};
use crate::camera::Feed;
use crate::diagnostic::{Diagnostic, Result, counted, without_passwords};
use crate::explain;
use crate::inspect::{self, Selection};
use crate::kb::{self, KnowledgeBase, Sources};
use crate::model::{Interval, Time};
use crate::output::{Format, write_dot, write_export, write_graph_json};
use crate::query::{self, Answer, Watchdog, library};
use crate::source::is_ontology;

pub fn main() -> ExitCode {
    run_program(std::env::args_os()).into()
}

/// Runs the `wayside` program with these arguments, the first of which is its name. Its status is 0, or 1 for a failure.
/// Wrong usage and `--help` end the process, the first with status 2.
///
/// ```
/// assert_eq!(wayside::run_program(["wayside", "patterns", "speeding"]), 0);
/// ```
pub fn run_program(arguments: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>) -> u8 {
    let Arguments { command, shared } = Arguments::try_parse_from(arguments).unwrap_or_else(|error| {
        // It quotes the argument that it stumbles over.
        let (text, hidden) = (error.to_string(), without_passwords(error.to_string()));
        if hidden == text || !error.use_stderr() {
            error.exit();
        }
        note(hidden.trim_end());
        std::process::exit(error.exit_code())
    });
    let (format, (formats, listed)) = (shared.printer().format, formats_of(&command));
    if format != Format::Table && !formats.contains(&format) {
        wrong_usage(ErrorKind::InvalidValue, &format!("the formats of this command are {listed}"));
    }
    if std::io::stdout().is_terminal() {
        match format {
            Format::Parquet => wrong_usage(
                ErrorKind::InvalidValue,
                "Parquet is no text: send it to a file, as in > answer.parquet",
            ),
            Format::Xlsx => wrong_usage(
                ErrorKind::InvalidValue,
                "a workbook is no text: send it to a file, as in > answer.xlsx",
            ),
            _ => {}
        }
    }
    match run(command, &shared) {
        Ok(()) => 0,
        Err(error) => {
            console::report(&error, Severity::Error);
            1
        }
    }
}

/// Besides the default.
fn formats_of(command: &Command) -> (&'static [Format], &'static str) {
    match command {
        Command::Graph { .. } => (&[Format::Dot, Format::Json], "dot and json"),
        Command::Report(_) => (&[], "chosen by the name of --out"),
        Command::Why(_) => (&[Format::Json, Format::Facts], "table, json and facts"),
        Command::WhyNot(_) | Command::Inspect { .. } => (&[Format::Json], "table and json"),
        Command::Export { .. } => (
            &[Format::Facts, Format::Csv, Format::Geojson, Format::Turtle, Format::Parquet],
            "facts, csv, geojson, turtle and parquet",
        ),
        Command::Query(_) | Command::Events { .. } => (
            &[
                Format::Csv,
                Format::Json,
                Format::Geojson,
                Format::Parquet,
                Format::Xlsx,
                Format::SparqlJson,
                Format::SparqlXml,
            ],
            "table, csv, json, geojson, parquet, xlsx, sparql-json and sparql-xml",
        ),
        _ => (&[Format::Csv, Format::Json, Format::Geojson], "table, csv, json and geojson"),
    }
}

fn wrong_usage(kind: ErrorKind, message: &str) -> ! {
    Arguments::command().error(kind, message).exit()
}

fn run(command: Command, shared: &Shared) -> Result<()> {
    let settings = shared.settings();
    match command {
        Command::Demo { serve: false, .. } => demo::run(shared),
        Command::Demo { listen, .. } => demo::serve(&listen),
        Command::Serve(serve) => serve.run(shared, ""),
        Command::Repl { live } => repl::run(shared, &live),
        Command::Watch { watch, cluster } => watch.run(shared, &cluster),
        Command::Replay { files, to, speed } => live::replay(files, &to, speed, shared),
        Command::Why(inquiry) => why::run(&inquiry, shared, explain::why),
        Command::WhyNot(inquiry) => why::run(&inquiry, shared, explain::why_not),
        Command::Report(report) => report.run(shared),
        Command::Check => check(shared),
        Command::Ingest { files, live } => ingest(shared, files, &live),
        Command::Patterns { name } => patterns(name),
        Command::Explain { query, cluster } => {
            let (query, on_cluster) = (query.read(shared)?, cluster.is_given()?);
            let mut kb = open(&shared.sources())?;
            let (plan, mut text) = warned(&mut kb, |kb| query::describe_plan(kb, &query, &settings))?;
            if on_cluster {
                text += &crate::cluster::describe_exchanges(&plan, &kb.knowledge);
            }
            print(|out| out.write_all(text.as_bytes()))
        }
        Command::Inspect { files } => inspect(shared, files),
        Command::Export { only, select, from, to } => {
            let query = select.map(|text| shared.empty_query()?.with_text(&text)).transpose()?;
            let selection = Selection {
                span: Interval::new(from.unwrap_or(Time::MIN), to.unwrap_or(Time::MAX)),
                predicates: only,
                query,
            };
            warned(&mut open_with_facts(&shared.sources())?, |kb| {
                let export = inspect::export(kb, &selection, &settings)?;
                print(|out| write_export(&export, shared.printer().format, out))
            })
        }
        Command::Track { detections } => camera::track(&detections, shared),
        Command::Graph { window, every } => {
            let drawing = warned(&mut open_with_facts(&shared.sources())?, |kb| {
                inspect::event_graph(kb, window, every, &settings)
            })?;
            print(|out| {
                if shared.printer().format == Format::Json {
                    write_graph_json(&drawing, out)
                } else {
                    write_dot(&drawing, out)
                }
            })
        }
        Command::Query(command) => command.run(shared),
        Command::Events { query, range, cluster } => ask::events(&query, &range, shared, &cluster),
    }
}

fn note_if_no_data(sources: &Sources) {
    if sources.data.is_empty() && sources.ontologies.is_empty() && sources.database.is_none() {
        note("No data is loaded: add --data FILE, --data demo or --db URL.");
    }
}

fn open_with_facts(sources: &Sources) -> Result<KnowledgeBase> {
    note_if_no_data(sources);
    open(sources)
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

fn check(shared: &Shared) -> Result<()> {
    let mut kb = open(&shared.sources())?;
    let settings = shared.settings();
    let watchdog = Watchdog::new(&settings);
    let (report, clashes) = kb::consistency(&mut kb, &|| watchdog.check())?;
    print_lines(
        inspect::profile(&kb.knowledge).into_iter().chain(inspect::overview(&kb.knowledge)).chain(report),
    )?;
    match clashes {
        0 => Ok(()),
        _ => Err(Diagnostic::new("the data contradicts the ontology")
            .hint("--repair answers from the facts that are in no clash")),
    }
}

/// A file that cannot be read does not keep the others from being told.
fn inspect(shared: &Shared, mut files: Vec<PathBuf>) -> Result<()> {
    let (sources, mut failures) = (shared.sources(), 0);
    files.extend(sources.data.clone());
    if files.is_empty() {
        wrong_usage(ErrorKind::MissingRequiredArgument, "inspect needs a file");
    }
    for file in &files {
        let mut warnings = Vec::new();
        let outcome = inspect::contents(file, &sources, &console::reading_progress(), &mut warnings);
        warn(warnings);
        match outcome {
            Ok(contents) => print(|out| {
                shared.printer().contents(
                    &Feed::live(file).map_or(file.display().to_string(), |feed| feed.origin()),
                    &contents,
                    out,
                )
            })?,
            Err(cause) if files.len() == 1 => return Err(cause),
            Err(cause) => {
                console::report(&cause, Severity::Error);
                failures += 1;
            }
        }
    }
    if failures == 0 {
        Ok(())
    } else {
        Err(Diagnostic::new(format!("{} cannot be read", counted(failures, "file"))))
    }
}

fn ingest(shared: &Shared, files: Vec<PathBuf>, options: &LiveOptions) -> Result<()> {
    let mut sources = shared.sources();
    let (ontologies, data): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_ontology(file));
    sources.ontologies.extend(ontologies);
    sources.data.extend(data);
    let feeds = Feeds::with_cameras(sources)?;
    let sources = &feeds.stored;
    let Some(url) = &sources.database else {
        wrong_usage(ErrorKind::MissingRequiredArgument, "ingest needs --db URL, or the variable WAYSIDE_DB")
    };
    let mut warnings = Vec::new();
    let progress =
        [console::reading_progress(), console::progress("Writing", "{human_pos} of {human_len} facts")];
    let outcome = camera::while_reading(sources, || kb::ingest(url, sources, &progress, &mut warnings));
    warn(warnings);
    let report = outcome?;
    report.replaced.iter().for_each(|origin| note(format_args!("Replaced the earlier version of {origin}.")));
    let mut counts = report.counts;
    if !feeds.live.is_empty() {
        let streamed = feeds
            .session("ingest", None, true, options, live::hub()?)?
            .run(None, &mut |_| Ok(()))?
            .unwrap_or_default();
        counts.new_facts += streamed.new_facts;
        counts.known_facts += streamed.known_facts;
    }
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
    note(
        "\nRun one with `wayside events NAME --data …` or `wayside query NAME --data …`, or read it with `wayside patterns NAME`.",
    );
    Ok(())
}
