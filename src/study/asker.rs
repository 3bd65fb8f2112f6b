//! Answers the patterns that a study is made of, and keeps their definitions.

use itertools::Itertools;
use serde::Serialize;

use super::Request;
use super::table::Table;
use crate::diagnostic::Result;
use crate::kb::KnowledgeBase;
use crate::model::{Batch, Crs, Interval};
use crate::ontology::Usage;
use crate::query::{Answer, Query, Settings, library};
use crate::source::read_text;

/// All that a study may ask, so that a wrong `--set` is refused before any work.
const PATTERNS: [&str; 18] = [
    "coverage",
    "gate-counts",
    "gate-speeds",
    "gate-travel-times",
    "gate-movements",
    "zone-counts",
    "movements",
    "approach-queues",
    "approach-delay",
    "conflicts",
    "red-light-violation",
    "speeding",
    "wrong-way",
    "actuations",
    "detector-arrivals",
    "terminations",
    "split-failures",
    "pedestrian-delay",
];

pub type Answerer<'a> = &'a mut dyn FnMut(&mut KnowledgeBase, &Query, &Settings) -> Result<Answer>;

pub struct Asker<'a> {
    answer: Answerer<'a>,
    kb: &'a mut KnowledgeBase,
    request: &'a Request,
    definitions: Vec<Definition>,
}

#[derive(Serialize)]
pub struct Definition {
    pub name: &'static str,
    /// The paragraphs of its opening comment.
    pub text: Vec<String>,
    /// Each with its value.
    pub parameters: Vec<(String, String)>,
    /// The file that took the bundled pattern's place.
    pub changed_in: Option<String>,
}

impl<'a> Asker<'a> {
    pub fn new(kb: &'a mut KnowledgeBase, request: &'a Request, answer: Answerer<'a>) -> Result<Self> {
        let asker = Self { answer, kb, request, definitions: Vec::new() };
        let all: Vec<Query> = PATTERNS.iter().map(|name| asker.read(name)).try_collect()?;
        Query::check_overrides(&all.iter().collect_vec()).map(|()| asker)
    }

    fn own_file(&self, name: &str) -> Option<std::path::PathBuf> {
        self.request
            .patterns
            .as_ref()
            .map(|folder| folder.join(format!("{name}.cq")))
            .filter(|file| file.is_file())
    }

    fn read(&self, name: &str) -> Result<Query> {
        let mut empty = self.request.query.clone();
        empty.set("period", &super::page::length_in_words(self.request.period).replace(' ', ""))?;
        self.own_file(name).map_or_else(|| empty.with_pattern(name), |file| empty.with_file(&file))
    }

    /// The items of the pattern's last timed head.
    pub fn events(&mut self, name: &'static str) -> Result<Table> {
        let mut query = self.read(name)?;
        query.aim_at_events()?;
        self.define(name, &query)?;
        self.answer(name, &query, Interval::ALL)
    }

    /// One head of a pattern, over the whole recording. Of a timed one it gives the items that start within `starts`.
    pub fn head(&mut self, name: &'static str, head: &str, starts: Interval) -> Result<Table> {
        let mut query = self.read(name)?;
        query.goal = Some(head.into());
        self.define(name, &query)?;
        self.answer(name, &query, starts)
    }

    /// For what a study draws, or needs to know of its data. A word that neither it nor the ontology has gives no rows.
    pub fn look(&mut self, words: &[&str], text: &str, starts: Interval) -> Result<Table> {
        let knowledge = &self.kb.knowledge;
        let is_known = |word: &&str| {
            [Usage::Class, Usage::Property].into_iter().any(|usage| {
                !knowledge.ontology.vocabulary.meanings(word, usage, &knowledge.names).is_empty()
            })
        };
        if !words.iter().all(is_known) {
            return Ok(Table::new("", &[]));
        }
        let known = self.kb.warnings.len();
        let table = self.answer("", &Query::default().with_text(text)?, starts);
        self.kb.warnings.truncate(known);
        table
    }

    pub fn has_facts(&self, property: &str) -> bool {
        let (vocabulary, names) = (&self.kb.knowledge.ontology.vocabulary, &self.kb.knowledge.names);
        vocabulary
            .meanings(property, Usage::Property, names)
            .iter()
            .any(|name| vocabulary.notes_on(*name).has_facts)
    }

    pub fn crs(&self) -> Crs {
        self.kb.knowledge.crs.unwrap_or_default()
    }

    pub fn add(&mut self, batch: Batch) -> Result<()> {
        self.kb.add_over(batch)
    }

    fn answer(&mut self, name: &'static str, query: &Query, starts: Interval) -> Result<Table> {
        let answer = (self.answer)(self.kb, query, &Settings { starts, ..self.request.settings.clone() })?;
        Ok(Table::of_answer(name, &answer))
    }

    fn define(&mut self, name: &'static str, query: &Query) -> Result<()> {
        if self.definitions.iter().all(|known| known.name != name) {
            let file = self.own_file(name);
            let text = file.as_deref().map_or_else(|| library::named(name).map(str::to_owned), read_text)?;
            let comment = text.lines().map_while(|line| line.strip_prefix('#')).map(str::trim).collect_vec();
            let text = comment.split(|line| line.is_empty()).map(|lines| lines.join(" ")).collect();
            self.definitions.push(Definition {
                name,
                text,
                parameters: query.parameter_values(),
                changed_in: file.map(|file| file.display().to_string()),
            });
        }
        Ok(())
    }

    pub fn into_definitions(self) -> Vec<Definition> {
        self.definitions
    }
}
