//! The standard streams: results on output, all else on error.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use miette::Severity;

use crate::diagnostic::{Diagnostic, Result};
use crate::kb::{KnowledgeBase, Sources};
use crate::live::Endpoint;

/// Whether the program has work besides printing, which goes on when the reader has gone.
pub static OUTLIVES_READER: AtomicBool = AtomicBool::new(false);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Gives `write` the standard output. A reader that has gone, as `head` does, ends the program quietly.
pub fn print(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    static TOLD: Once = Once::new();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            if !OUTLIVES_READER.load(Ordering::Relaxed) {
                std::process::exit(0)
            }
            TOLD.call_once(|| note("Nobody reads the standard output any more. All else goes on."));
            Ok(())
        }
        outcome => outcome.map_err(|error| {
            HAS_FAILED.store(error.raw_os_error().is_some(), Ordering::Relaxed);
            Diagnostic::from(error).within("the answer cannot be written")
        }),
    }
}

/// Whether the system has refused to take output, as on a full disk.
pub fn has_output_failed() -> bool {
    HAS_FAILED.load(Ordering::Relaxed)
}

pub fn print_lines(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> Result<()> {
    print(|out| lines.into_iter().try_for_each(|line| writeln!(out, "{line}")))
}

/// Unlike `eprintln!`, it does not panic when nobody listens.
pub fn note(text: impl std::fmt::Display) {
    // In one piece, since the processes of a cluster may share a terminal.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn report(diagnostic: &Diagnostic, severity: Severity) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    note(diagnostic.render(severity, colour));
}

pub fn warn(warnings: Vec<Diagnostic>) {
    warnings.iter().for_each(|warning| report(warning, Severity::Warning));
}

/// A bar on a terminal, and nothing elsewhere. It clears itself when dropped.
pub fn progress(verb: &str, counter: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{verb} {{bar:30}} {counter}, {{eta}} left"));
    ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

pub fn reading_progress() -> ProgressBar {
    progress("Reading", "{bytes} of {total_bytes}")
}

pub fn open(sources: &Sources) -> Result<KnowledgeBase> {
    let mut sources = sources.clone();
    for path in &mut sources.data {
        match Endpoint::parse(path).transpose()? {
            Some(Endpoint::Standard) => *path = "/dev/stdin".into(),
            Some(live) => {
                let cause = Diagnostic::new(format!("{live} has no end, so this command cannot read it"));
                return Err(cause.hint("`watch`, `ingest`, `serve` and `repl` take live sources"));
            }
            None => {}
        }
    }
    let mut kb =
        super::camera::while_reading(&sources, || KnowledgeBase::open(&sources, &reading_progress()))?;
    after_loading(&mut kb);
    Ok(kb)
}

pub fn after_loading(kb: &mut KnowledgeBase) {
    warn(kb.take_warnings());
    crate::query::memory::release();
}

/// Prints the warnings that `work` raises, whether or not it succeeds.
pub fn warned<T>(kb: &mut KnowledgeBase, work: impl FnOnce(&mut KnowledgeBase) -> Result<T>) -> Result<T> {
    let outcome = work(kb);
    warn(kb.take_warnings());
    outcome
}
