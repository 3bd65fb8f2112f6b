//! What a reader noticed about its data, and what it did about that.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, counted, excerpt};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// `{}` stands for the count with its noun.
    text: String,
    noun: Cow<'static, str>,
    count: usize,
    example: Option<String>,
    hint: Option<String>,
    /// That of the first case.
    line: Option<u64>,
    /// The files that it is about.
    origins: Vec<String>,
    /// A warning is printed whenever the data is loaded. The rest is shown only on request.
    pub is_warning: bool,
}

/// Findings with the same text are one, with the sum of their counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings(Vec<Finding>);

impl Finding {
    pub fn warning(text: impl Into<String>) -> Self {
        let (example, hint, line, origins) = Default::default();
        Self { text: text.into(), noun: "".into(), count: 1, example, hint, line, origins, is_warning: true }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self { is_warning: false, ..Self::warning(text) }
    }

    pub fn counting(self, count: usize, noun: &'static str) -> Self {
        Self { count, noun: noun.into(), ..self }
    }

    pub fn example(self, name: &str) -> Self {
        Self { example: Some(excerpt(name)), ..self }
    }

    pub fn on_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    /// For a study, which is handed on.
    pub fn without_folders(&self) -> Self {
        let name = |origin: &String| {
            std::path::Path::new(origin)
                .file_name()
                .map_or(origin.clone(), |name| name.to_string_lossy().into())
        };
        Self { origins: self.origins.iter().map(name).collect(), ..self.clone() }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let text = match &*self.noun {
            "" => self.text.clone(),
            noun => self.text.replacen("{}", &counted(self.count, noun), 1),
        };
        let lead = if self.count == 1 { ":" } else { ", such as" };
        let example = self.example.as_ref().map(|name| format!("{lead} `{name}`")).unwrap_or_default();
        let cause = Diagnostic::new(text + &example);
        let cause = self.hint.iter().fold(cause, Diagnostic::hint);
        match &self.origins[..] {
            [] => cause,
            [only] if let Some(line) = self.line => cause.on_line(only, line),
            [only] => cause.within(only),
            [first, others @ ..] => {
                cause.within(format_args!("{first} and {}", counted(others.len(), "other file")))
            }
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic().fmt(f)
    }
}

impl Findings {
    /// A finding that counts nothing is dropped.
    pub fn add(&mut self, finding: Finding) {
        match self.0.iter_mut().find(|known| known.text == finding.text) {
            _ if finding.count == 0 => {}
            Some(known) => {
                known.count += finding.count;
                let new: Vec<_> =
                    finding.origins.into_iter().filter(|origin| !known.origins.contains(origin)).collect();
                known.origins.extend(new);
            }
            None => self.0.push(finding),
        }
    }

    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|finding| self.add(finding));
    }

    /// The same findings, as those of one file.
    pub fn within(mut self, origin: &str) -> Self {
        self.0.iter_mut().for_each(|finding| finding.origins = vec![origin.into()]);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }

    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.iter().filter(|finding| finding.is_warning).map(Finding::diagnostic)
    }

    /// Adds `other`, and returns those of its warnings that are of a new kind.
    pub fn news(&mut self, other: Self) -> Vec<Diagnostic> {
        let known = self.0.len();
        self.append(other);
        self.0[known..].iter().filter(|finding| finding.is_warning).map(Finding::diagnostic).collect()
    }
}
