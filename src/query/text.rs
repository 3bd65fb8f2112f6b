//! The rules and parameters of a query, with all that it `use`s.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use jiff::tz::TimeZone;

use super::library;
use super::parameters::{ParameterLine, Parameters, QueryText};
use crate::diagnostic::{Diagnostic, Result, SourceText};
use crate::kb::Knowledge;
use crate::model::Duration;
use crate::plan::{self, Plan, Request};
use crate::snapshot::Snapshot;
use crate::source::read_text;
use crate::sparql::{self, Sparql};
use crate::syntax::{Expr, ExprKind, Parameter, Prefixes, Rule, Symbol, parse_constant, parse_program};

/// How deeply `use` lines may nest.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Default)]
pub struct Query {
    rules: Vec<Rule>,
    parameters: Parameters,
    /// Whether any rule is not the library's.
    has_own_rules: bool,
    prefixes: Prefixes,
    /// The heads of the newest entry itself, in order.
    own_heads: Vec<String>,
    /// The newest entry, if that is SPARQL. It then is all that is answered.
    sparql: Option<Arc<Sparql>>,
    pub goal: Option<String>,
    /// The zone by whose clock periods start; UTC without one.
    pub zone: Option<TimeZone>,
}

/// Where a text came from, which is where its `use` lines look first.
#[derive(Clone, PartialEq)]
enum Origin {
    Typed,
    /// A text from a client that may not read this machine's files.
    Foreign,
    File(PathBuf),
    Library(String),
}

/// The state of reading one entry, with the files that it uses.
#[derive(Default)]
struct Reading {
    /// The texts whose reading has begun. A text's index here is its number.
    begun: Vec<Origin>,
    read: Vec<QueryText>,
}

impl Query {
    /// This query's rules, with those of `text` in place of all that have the same heads.
    pub fn with_text(&self, text: &str) -> Result<Self> {
        self.with_entry(Origin::Typed, text.into())
    }

    /// As `with_text`, but it can use only the library.
    pub fn with_foreign_text(&self, text: &str) -> Result<Self> {
        self.with_entry(Origin::Foreign, text.into())
    }

    /// As `with_text`, for a name from the library, whatever files there are.
    pub fn with_pattern(&self, name: &str) -> Result<Self> {
        self.with_entry(
            Origin::Library(format!("{}.cq", name.trim_end_matches(".cq"))),
            library::named(name)?.into(),
        )
    }

    /// As `with_text`, for a file or a name from the library.
    pub fn with_file(&self, path: &Path) -> Result<Self> {
        let (origin, text) = find(path, &Origin::Typed)?;
        self.with_entry(origin, text)
    }

    /// As `with_foreign_text`, for a text that must be SPARQL.
    pub fn with_sparql(&self, text: &str) -> Result<Self> {
        self.with_sparql_entry(&Origin::Foreign, text.into())
    }

    fn with_sparql_entry(&self, origin: &Origin, text: String) -> Result<Self> {
        let base = if let Origin::File(path) = origin.canonical() {
            url::Url::from_file_path(path).ok()
        } else {
            None
        };
        let sparql = Sparql::parse(
            SourceText { name: origin.name(), text },
            &self.prefixes,
            base.as_ref().map(url::Url::as_str),
        )?;
        Ok(Self {
            goal: Some(sparql.goal.clone()),
            own_heads: vec![sparql.goal.clone()],
            sparql: Some(sparql.into()),
            ..self.clone()
        })
    }

    /// The period of its ticks, if it has windows with a `STEP`.
    pub fn step(&self) -> Option<Duration> {
        self.sparql.as_ref()?.step()
    }

    pub fn is_sparql(&self) -> bool {
        self.sparql.is_some()
    }

    fn with_entry(&self, origin: Origin, text: String) -> Result<Self> {
        let is_named_sparql =
            matches!(&origin, Origin::File(path) if path.extension().is_some_and(|ending| ending == "rq"));
        if is_named_sparql || sparql::is_sparql(&text) {
            return self.with_sparql_entry(&origin, text);
        }
        let mut entry = Self { prefixes: self.prefixes.clone(), zone: self.zone.clone(), ..Self::default() };
        let mut reading = Reading::default();
        entry.read(origin, text, &mut reading, 0)?;
        let kept = self.rules.iter().filter(|old| entry.rules.iter().all(|new| new.key() != old.key()));
        let rules = kept.chain(&entry.rules).cloned().collect();
        let has_own_rules = self.has_own_rules || entry.has_own_rules;
        Ok(Self { rules, parameters: self.parameters.with(&reading.read), has_own_rules, ..entry })
    }

    fn read(&mut self, origin: Origin, text: String, reading: &mut Reading, depth: usize) -> Result<()> {
        let name = origin.name();
        let number = reading.begun.len();
        let mut reach = BTreeSet::from([number]);
        reading.begun.push(origin.canonical());
        // A lone carriage return ends a line too, and with it a comment.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut program = parse_program(
            SourceText { name, text },
            if depth == 0 { self.prefixes.clone() } else { Prefixes::default() },
        )?;
        if let Origin::Library(file) = &origin {
            library::mark_rules(file, &mut program.rules);
        }
        for (file, place) in &program.imports {
            let (used, text) = find(Path::new(file), &origin).map_err(|cause| cause.at(place))?;
            if depth == MAX_DEPTH {
                return Err(place.error(format!("files use each other more than {MAX_DEPTH} deep")));
            }
            let (canonical, next) = (used.canonical(), reading.begun.len());
            let theirs = reading.begun.iter().position(|known| *known == canonical).unwrap_or(next);
            if theirs == next {
                self.read(used, text, reading, depth + 1)?;
            }
            reach.extend(
                reading.read.iter().filter(|part| part.number == theirs).flat_map(|part| &part.reach),
            );
        }
        if depth == 0 {
            self.own_heads = program.rules.iter().map(|rule| rule.name.clone()).unique().collect();
            self.goal = program.rules.last().map(|rule| rule.name.clone());
            self.prefixes = program.prefixes;
        }
        let source = program.rules.first().map(|rule| rule.scope.source.clone());
        self.has_own_rules |= source.is_some() && !matches!(origin, Origin::Library(_));
        reading.read.push(QueryText { number, reach, source, parameters: program.parameters });
        self.rules.extend(program.rules);
        Ok(())
    }

    /// Gives a parameter another value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let constant = parse_constant(value).map_err(|cause| cause.within(format_args!("--set {name}")))?;
        let source = Arc::new(SourceText { name: "--set".into(), text: format!("{name}={value}") });
        self.parameters.set(Parameter::of_constant(name, constant, source, self.prefixes.clone()));
        Ok(())
    }

    /// The name and the value of each parameter that is declared, as they are written.
    pub fn parameter_values(&self) -> Vec<(String, String)> {
        let value = |name: &String| {
            let line = self.parameters.all().filter(|line| line.name == *name).last()?;
            let is_set = self.parameters.overrides().iter().any(|set| set.name == *name);
            Some(if is_set {
                line.scope.source.text.split_once('=')?.1.into()
            } else {
                line.scope.place(line.value.span).quote()
            })
        };
        let names = self.parameters.declared().iter().map(|line| &line.name).unique();
        names.filter_map(|name| Some((name.clone(), value(name)?))).collect()
    }

    /// Each parameter with its default as it is written, and the comment above it.
    pub fn parameter_lines(&self) -> Vec<ParameterLine> {
        self.parameters.lines(self.rules.last().map(|rule| &rule.scope.source))
    }

    /// Refuses a `--set` for which there is no `param` line in any of the queries.
    pub fn check_overrides(all: &[&Self]) -> Result<()> {
        let declared = || {
            all.iter()
                .flat_map(|query| query.parameters.declared())
                .map(|parameter| parameter.name.as_str())
                .unique()
        };
        let Some(stray) = all
            .iter()
            .flat_map(|query| query.parameters.overrides())
            .find(|set| !declared().contains(set.name.as_str()))
        else {
            return Ok(());
        };
        let hint = if declared().next().is_none() {
            "it has none".into()
        } else {
            format!("it has {}", declared().join(", "))
        };
        Err(Diagnostic::new(format!("the query has no parameter `{}`", stray.name)).hint(hint))
    }

    /// Makes `head` the goal. Without one, a query that is asked for its events is aimed at those.
    pub fn choose_goal(&mut self, head: Option<&str>, lists_events: bool) -> Result<()> {
        let Some(head) = head else { return if lists_events { self.aim_at_events() } else { Ok(()) } };
        self.goal = Some(head.into());
        if lists_events && !self.is_timed() && !self.columns().is_empty() {
            let cause = Diagnostic::new(format!("`{head}` is no timed head, and so has no events"));
            return Err(cause.hint("`wayside query` answers it at an instant"));
        }
        Ok(())
    }

    /// Makes the last timed head of the newest text the goal, or else the user's last one before that. A bundled head that
    /// the text only uses counts if the text has no rules.
    pub fn aim_at_events(&mut self) -> Result<()> {
        let timed = || self.rules.iter().rev().filter(|rule| rule.time.is_some());
        let own = timed().find(|rule| self.own_heads.contains(&rule.name));
        let Some(last) =
            own.or_else(|| timed().find(|rule| self.own_heads.is_empty() || rule.bundled_in.is_none()))
        else {
            let cause = Diagnostic::new("the query has no timed head, and so no events");
            return Err(cause.hint("give a head a time, as in `fast(v) @ t : speed(v, kmh) @ t, kmh > 50`"));
        };
        self.goal = Some(last.name.clone());
        let [file, name, _, quiet] = library::NOISY_DEFAULT;
        let line = self.parameters.all().filter(|line| line.name == name).last();
        if line.is_some_and(|line| line.scope.source.name.ends_with(file)) {
            self.set(name, quiet)
        } else {
            Ok(())
        }
    }

    /// The last rule of the goal.
    fn goal_rule(&self) -> Option<&Rule> {
        let named = || {
            self.rules.iter().rev().filter(|rule| !self.is_sparql() && Some(&rule.name) == self.goal.as_ref())
        };
        named().find(|rule| !rule.is_scoped).or_else(|| named().next())
    }

    /// The columns of the goal.
    pub fn columns(&self) -> Vec<String> {
        self.goal_rule().map_or_else(Vec::new, Rule::columns)
    }

    /// Whether the goal is a timed head.
    pub fn is_timed(&self) -> bool {
        self.goal_rule().is_some_and(|rule| rule.time.is_some())
    }

    /// Whether the goal may read a timed head, or is one.
    pub fn reads_timed_rules(&self) -> bool {
        self.reached_rules().iter().any(|rule| rule.time.is_some())
    }

    /// The parameters that the goal may depend on.
    pub fn read_parameters(&self) -> Vec<&str> {
        let all = self.reached_rules().into_iter().flat_map(Rule::expressions).flat_map(Expr::with_parts);
        all.filter_map(
            |part| if let ExprKind::Parameter(name) = &part.kind { Some(name.as_str()) } else { None },
        )
        .unique()
        .collect()
    }

    /// The rules that the goal may read, and its own. It goes by names alone.
    fn reached_rules(&self) -> Vec<&Rule> {
        let (mut heads, mut rules, mut next) = (Vec::from_iter(self.goal.as_deref()), Vec::new(), 0);
        while let Some(&head) = heads.get(next) {
            for rule in self.rules.iter().filter(|rule| rule.name == head) {
                let used = rule.body.iter().filter_map(|literal| match &literal.content.kind {
                    ExprKind::Call(Symbol::Bare(name), _) => Some(&**name),
                    _ => None,
                });
                heads = heads.iter().copied().chain(used).unique().collect();
                rules.push(rule);
            }
            next += 1;
        }
        rules
    }

    /// All texts that the query was made from.
    pub fn texts(&self) -> Vec<&str> {
        let parameters = self.parameters.all().map(|parameter| &parameter.scope);
        let scopes = self.rules.iter().map(|rule| &rule.scope).chain(parameters);
        scopes
            .map(|scope| scope.source.text.trim())
            .unique()
            .chain(self.sparql.iter().map(|sparql| &*sparql.source.text))
            .chain(self.goal.as_deref())
            .collect()
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Under a `retention`, an open atom of a rule without a time reads only that far back.
    pub fn plan(&self, knowledge: &mut Knowledge, retention: Option<Duration>) -> Result<Plan> {
        let Knowledge { names, ontology, store, .. } = knowledge;
        let request = self.request(store.snapshot(), retention)?;
        let Some(sparql) = &self.sparql else { return plan::plan(&request, ontology, names) };
        let sparql::Lowered { rules: text, mut solutions, warnings } =
            sparql.lower(ontology, names, self.zone.as_ref())?;
        solutions.rules.clone_from(&text.text);
        let mut rules = parse_program(text, Prefixes::default())?.rules;
        rules.iter_mut().for_each(|rule| rule.is_generated = true);
        let mut plan = plan::plan(
            &Request { rules: &rules, has_own_rules: false, warnings, ..request },
            ontology,
            names,
        )?;
        if request.goal == sparql.goal {
            (plan.columns, plan.solutions) = (solutions.variables.clone(), Some(solutions.into()));
        }
        Ok(plan)
    }

    fn request(&self, snapshot: &Snapshot, retention: Option<Duration>) -> Result<Request<'_>> {
        let goal = self.goal.as_deref().ok_or_else(|| {
            Diagnostic::new("there is no rule to answer")
                .hint("a rule is `head : body`, as in `q(x) : Car(x)`")
        })?;
        Ok(Request {
            rules: &self.rules,
            goal,
            also_check: &self.own_heads,
            parameters: self.parameters.all().collect(),
            exceptions: self.parameters.exceptions(),
            has_own_rules: self.has_own_rules,
            warnings: self.parameters.warnings(),
            crs: snapshot.crs,
            zone: self.zone.clone().unwrap_or(TimeZone::UTC),
            retention,
            interval_tables: snapshot
                .tables
                .iter()
                .filter(|(_, table)| table.may_have_intervals())
                .map(|(predicate, _)| *predicate)
                .collect(),
        })
    }
}

impl Origin {
    /// As messages call it.
    fn name(&self) -> String {
        match self {
            Self::Typed | Self::Foreign => "query".into(),
            Self::File(path) => path.display().to_string(),
            Self::Library(name) => name.clone(),
        }
    }

    fn canonical(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            other => other.clone(),
        }
    }
}

/// Finds a used file beside the file that uses it, or else in the library. A library file uses only the library.
fn find(path: &Path, user: &Origin) -> Result<(Origin, String)> {
    let beside = |user: &Path| user.parent().unwrap_or(user).join(path);
    let (file, bundled) = match user {
        Origin::Typed => (Some(path.to_owned()), path.to_owned()),
        Origin::Foreign => (None, path.to_owned()),
        Origin::File(user) => (Some(beside(user)), path.to_owned()),
        Origin::Library(user) => (None, beside(Path::new(user))),
    };
    if let Some(file) = file.filter(|file| file.exists() && !file.is_dir()) {
        return read_text(&file).map(|text| (Origin::File(file), text));
    }
    let written = bundled.to_string_lossy().replace('\\', "/");
    let name = written.trim_start_matches("queries/").trim_end_matches(".cq");
    let text = library::named(name).map_err(|cause| cause.within(path.display()))?;
    Ok((Origin::Library(format!("{name}.cq")), text.into()))
}
