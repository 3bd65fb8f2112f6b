//! A traffic study of a recording. Every figure is the answer of a bundled pattern, which this folder only lays out.

mod approaches;
mod arms;
mod asker;
mod charts;
mod conflicts;
mod controller;
mod coverage;
mod files;
mod gates;
mod junctions;
mod movements;
mod page;
mod plan;
mod site;
mod table;
mod turning_diagram;
mod violations;
mod workbook;

use std::path::PathBuf;

use indicatif::ProgressBar;
use jiff::tz::TimeZone;

use self::asker::{Answerer, Asker, Definition};
use self::coverage::Coverage;
pub use self::files::Target;
use self::site::Site;
use self::table::{Table, clock};
use crate::diagnostic::Result;
use crate::kb::{KnowledgeBase, Sources};
use crate::model::{Duration, Interval};
use crate::query::{self, Query, Settings};

pub struct Request {
    /// It has the values of `--set`, and no rules.
    pub query: Query,
    pub settings: Settings,
    pub period: Duration,
    /// A folder whose patterns take the place of the bundled ones of their names.
    pub patterns: Option<PathBuf>,
    pub title: String,
    /// The files and the database, as they were given.
    pub sources: Vec<String>,
    pub drives_left: bool,
    /// Counts the sections that are done.
    pub progress: ProgressBar,
}

pub struct Study {
    title: String,
    zone: TimeZone,
    period: Duration,
    span: Interval,
    sources: Vec<String>,
    audit: Vec<String>,
    sections: Vec<Section>,
    definitions: Vec<Definition>,
    /// The arms that were found in the tracks, as GeoJSON.
    found_gates: Option<String>,
}

#[derive(Default)]
struct Section {
    title: &'static str,
    /// What data it would need, if it has none.
    needs: Option<&'static str>,
    /// A few figures for the first page, each with its label.
    headlines: Vec<(String, String)>,
    /// What the page shows, in order.
    blocks: Vec<Block>,
    /// What the workbook and the CSV files hold.
    tables: Vec<Table>,
}

enum Block {
    Heading(String),
    Text(String),
    /// An SVG picture, with its caption.
    Figure(String, String),
    Table(Table),
}

/// What every section works from.
struct Context<'c> {
    asker: Asker<'c>,
    site: Site,
    coverage: Coverage,
    zone: TimeZone,
    drives_left: bool,
}

type Compile = fn(&mut Context) -> Result<Section>;
const SECTIONS: [Compile; 7] = [
    site::section,
    movements::section,
    gates::section,
    approaches::section,
    conflicts::section,
    violations::section,
    controller::section,
];

impl Request {
    pub const TITLE: &str = "Traffic study";

    /// A study of these sources in quarters of an hour, by the bundled patterns.
    pub fn new(query: Query, sources: &Sources) -> Self {
        Self {
            query,
            settings: Settings::default(),
            period: Duration::of_seconds(900),
            patterns: None,
            title: Self::TITLE.into(),
            sources: sources.names(),
            drives_left: sources.options.drives_left,
            progress: ProgressBar::hidden(),
        }
    }
}

impl Section {
    fn new(title: &'static str) -> Self {
        Self { title, ..Self::default() }
    }

    fn lacking(title: &'static str, needs: &'static str) -> Self {
        Self { title, needs: Some(needs), ..Self::default() }
    }

    fn say(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    /// A table that is both shown and filed.
    fn add(&mut self, table: Table) {
        self.blocks.push(Block::Table(table.clone()));
        self.tables.push(table);
    }
}

impl Study {
    pub fn compile(kb: &mut KnowledgeBase, request: Request) -> Result<Self> {
        Self::compile_with(kb, request, &mut query::answer)
    }

    /// As `compile`, with `answer` for each query.
    pub(crate) fn compile_with(kb: &mut KnowledgeBase, request: Request, answer: Answerer) -> Result<Self> {
        let Request { progress, period, .. } = &request;
        let zone = request.query.zone.clone().unwrap_or(TimeZone::UTC);
        let audit =
            kb.knowledge.findings.iter().map(|finding| finding.without_folders().to_string()).collect();
        let mut asker = Asker::new(kb, &request, answer)?;
        progress.set_length(SECTIONS.len() as u64 + 1);
        let coverage = Coverage::of(&mut asker, *period, &zone)?;
        let site = Site::survey(&mut asker, coverage.span)?;
        let mut context = Context { asker, site, coverage, zone, drives_left: request.drives_left };
        let mut sections = Vec::new();
        for compile in SECTIONS {
            progress.inc(1);
            sections.push(compile(&mut context)?);
        }
        progress.finish_and_clear();
        let Context { asker, site, coverage, zone, .. } = context;
        let (definitions, found_gates) = (asker.into_definitions(), site.found_gates());
        Ok(Self {
            title: request.title.clone(),
            zone,
            period: *period,
            span: coverage.span,
            sources: request.sources.clone(),
            audit,
            sections,
            definitions,
            found_gates,
        })
    }

    /// One HTML file that needs nothing else.
    pub fn page(&self) -> Result<String> {
        page::write(self)
    }

    /// An XLSX file, with a sheet for each table.
    pub fn workbook(&self) -> Result<Vec<u8>> {
        workbook::write(self)
    }

    /// Or its offset at the start, if it has no name.
    fn zone_name(&self) -> String {
        self.zone.iana_name().map_or_else(|| clock(self.span.start, &self.zone, "UTC%:z"), str::to_owned)
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.sections.iter().flat_map(|section| &section.tables)
    }
}
