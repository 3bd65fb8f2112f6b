//! What an entry of the REPL asks for.

use std::path::PathBuf;

use crate::diagnostic::{Diagnostic, Result, closest};
use crate::model::{Duration, Time};
use crate::syntax::parse_duration;

pub const NAMES: [&str; 13] = [
    ":at",
    ":describe",
    ":events",
    ":explain",
    ":help",
    ":load",
    ":quit",
    ":run",
    ":set",
    ":unwatch",
    ":watch",
    ":why",
    ":why-not",
];

pub const HELP: &str = "\
Type a rule to have it answered, for example
  fast(x, s) : Vehicle(x), speed(x, s)[avg, 10s], s > 30
An entry goes on over several lines while it is incomplete, as after a comma. Its rules are kept
for later entries, in place of all earlier ones with the same heads.

  :at TIME          set now, in seconds or RFC 3339; without TIME, the end of the recording
  :load FILE        add a data file, a folder, an ontology, or the rules of a .cq file
  :run FILE         answer a .cq file or a bundled pattern, and keep its rules
  :events [QUERY]   list the events of a rule, a file or a pattern, or of the last answer
  :explain [QUERY]  show the plan of a rule or a file, or of the last answer
  :why [N]          prove the Nth row of the last answer, by default the first
  :why-not [ROW]    say what keeps a row such as `car1, _` or `vehicle=car1` out of it
  :describe [NAME]  say what a class, property, individual or rule is, or what is loaded
  :set NAME=VALUE   give a parameter another value
  :watch [EVERY] [QUERY]  print the changes of a rule, a file or the last query, by default each second
  :unwatch [NAME]   end that, for one query or for all
  :help             show this
  :quit             leave, as Ctrl-D does

Tab completes names, the arrows and Ctrl-R go through the history, and Ctrl-C cancels a query.";

pub enum Command<'e> {
    Rules(&'e str),
    At(Option<Time>),
    Load(PathBuf),
    Run(PathBuf),
    Events(&'e str),
    Explain(&'e str),
    Why(&'e str),
    WhyNot(&'e str),
    Describe(&'e str),
    Set(&'e str, &'e str),
    Watch(Duration, &'e str),
    Unwatch(&'e str),
    Help,
    Quit,
}

impl<'e> Command<'e> {
    pub fn parse(entry: &'e str) -> Result<Self> {
        let (name, argument) =
            entry.split_once(char::is_whitespace).map_or((entry, ""), |(name, rest)| (name, rest.trim()));
        Ok(match (name, argument) {
            (":quit" | ":q" | ":exit" | "quit" | "exit", "") => Self::Quit,
            (":help" | ":h" | ":?", _) | ("help", "") => Self::Help,
            (":at", "") => Self::At(None),
            (":at", time) => Self::At(Some(Time::parse(time)?)),
            (":load" | ":run", "") => return Err(Diagnostic::new(format!("{name} needs a file"))),
            (":load", file) => Self::Load(path(file)),
            (":run", file) => Self::Run(path(file)),
            (":events", text) => Self::Events(text),
            (":explain", text) => Self::Explain(text),
            (":why", row) => Self::Why(row),
            (":why-not", row) => Self::WhyNot(row),
            (":describe", word) => Self::Describe(word),
            (":watch", text) => {
                let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
                match parse_duration(first) {
                    Ok(every) if every > Duration::ZERO => Self::Watch(every, rest.trim()),
                    Ok(_) => return Err(Diagnostic::new("the period must be above zero")),
                    Err(_) => Self::Watch(Duration::SECOND, text),
                }
            }
            (":unwatch", name) => Self::Unwatch(name),
            (":set", assignment) => {
                let (name, value) =
                    assignment.split_once('=').ok_or_else(|| Diagnostic::new("write `:set name=value`"))?;
                Self::Set(name.trim().trim_start_matches('$'), value.trim())
            }
            _ if name.starts_with(':') => {
                let hint = closest(name, NAMES)
                    .map_or(":help lists them".into(), |likely| format!("did you mean {likely}?"));
                return Err(Diagnostic::new(format!("`{name}` is no command")).hint(hint));
            }
            _ => Self::Rules(entry),
        })
    }
}

pub fn is_known(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|name| NAMES.contains(&name))
}

/// A path as it is typed at a prompt: perhaps in quotes, with escaped spaces, or from `~`.
pub fn path(typed: &str) -> PathBuf {
    let plain = typed.trim_matches(['"', '\'']).replace("\\ ", " ");
    match plain.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => plain.into(),
    }
}
