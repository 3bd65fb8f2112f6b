//! Puts documents and batches together: one ontology, one coordinate system, one meaning for each name.

use std::sync::Arc;

use itertools::Itertools;

use super::inputs::{Inputs, bundled, succeeds};
use crate::diagnostic::{Diagnostic, Result};
use crate::model::{Batch, Crs, Findings, HoldsNames, Kind, Name, Names, Value};
use crate::ontology::{BUNDLED_IRI, Document, Ontology, Usage};
use crate::plan::{BuiltinSources, MAP_WORDS, Uses};
use crate::store::{Cache, Catalog, MemoryStore, Owners, Share};

#[derive(Default)]
pub struct Knowledge {
    pub names: Names,
    pub ontology: Arc<Ontology>,
    pub store: MemoryStore,
    pub owners: Owners,
    /// The coordinate system, or `None` while nothing declares or needs one.
    pub crs: Option<Crs>,
    /// The names that were in use before the last reload from the database. They are kept until standing queries have
    /// translated their rows to the new names.
    pub replaced_names: Option<Names>,
    /// What the audit found in the files.
    pub findings: Findings,
    /// The number of tables, plus the number with instants, when `settle` last updated the vocabulary.
    noted: usize,
}

/// A `Knowledge` with no facts yet, and the documents and batches that are to be added to it.
pub struct Assembly {
    pub knowledge: Knowledge,
    pub parts: Vec<LoadedDocument>,
    pub batches: Vec<Batch>,
    /// The stored ontologies that have a newer version among the parts.
    pub replaced: Vec<(i32, String)>,
}

pub struct LoadedDocument {
    pub document: Document,
    pub assertions: Batch,
    pub is_data: bool,
    pub is_stored: bool,
}

impl Knowledge {
    /// Loads the input files together with the catalog's ontologies, but none of the database's facts.
    pub fn of_files(mut inputs: Inputs, catalog: &Catalog, warnings: &mut Vec<Diagnostic>) -> Result<Self> {
        let findings = std::mem::take(&mut inputs.findings);
        let mut knowledge = Assembly::new(inputs, catalog)?.load_all()?;
        knowledge.note_findings(findings, warnings);
        knowledge.note_tables(warnings);
        Ok(knowledge)
    }

    /// Adds those of the data files, whose warnings have been given, to those of the RDF documents, and gives theirs.
    pub fn note_findings(&mut self, of_data: Findings, warnings: &mut Vec<Diagnostic>) {
        warnings.extend(self.findings.warnings());
        self.findings.append(of_data);
    }

    pub fn over_database(
        inputs: Inputs,
        catalog: &Catalog,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(Self, Cache)> {
        let share = inputs.share.clone();
        let mut knowledge = Self::of_files(inputs, catalog, warnings)?;
        share.into_iter().for_each(|share| knowledge.keep_share(share));
        let cache = Cache::new(
            catalog,
            &mut Arc::make_mut(&mut knowledge.ontology).vocabulary,
            &mut knowledge.names,
            &mut knowledge.store,
        );
        knowledge.note_tables(&mut Vec::new());
        Ok((knowledge, cache))
    }

    pub fn fork(&mut self) -> Self {
        self.settle();
        let (names, ontology) = (self.names.clone(), self.ontology.clone());
        Self {
            names,
            ontology,
            store: MemoryStore::of(self.store.snapshot().clone()),
            owners: Owners::default(),
            replaced_names: None,
            findings: self.findings.clone(),
            ..*self
        }
    }

    /// Makes the store accept only this process's share of the facts from now on. The map is replicated too.
    pub fn keep_share(&mut self, mut share: Share) {
        let sources = BuiltinSources::new(&self.ontology, &self.names);
        let members = [Uses::Geometries, Uses::Lanes].into_iter().flat_map(|uses| sources.of(uses));
        let below = members
            .flat_map(|members| &*members.tables)
            .map(|(predicate, _)| self.names.local(predicate.name));
        share.replicated.extend(below.chain(MAP_WORDS).map(str::to_owned));
        self.store.share = Some(share);
    }

    pub fn declare_iris(&mut self, batch: &Batch) {
        iris_of(batch).for_each(|(iri, usage)| self.declare_iri(iri, usage));
    }

    pub fn declare_iri(&mut self, iri: &str, usage: Usage) {
        Arc::make_mut(&mut self.ontology).vocabulary.declare(self.names.iri(iri), usage, &self.names);
    }

    pub fn set_crs(&mut self, crs: Option<Crs>) {
        self.crs = crs;
        self.store.set_crs(crs.unwrap_or_default());
    }

    /// Resolves the text of a stored name against the current vocabulary.
    pub fn meaning(&mut self, text: &str, is_iri: bool, usage: Usage) -> Name {
        self.ontology.vocabulary.stored_meaning(text, is_iri, usage, &mut self.names)
    }

    /// Renumbers the names in `values` from the name table `old` to the current one.
    pub fn translate(&mut self, values: &mut [Value], old: &Names) {
        for value in values {
            value.rename(|name| self.meaning(old.text(name), old.is_iri(name), Usage::Individual));
        }
    }

    /// Makes all that has been added visible to queries.
    pub fn settle(&mut self) {
        self.store.settle(&self.names);
        let noted =
            self.store.snapshot().tables.values().map(|table| 1 + usize::from(table.has_instants)).sum();
        if std::mem::replace(&mut self.noted, noted) != noted {
            self.note_tables(&mut Vec::new());
        }
    }

    /// Tells the vocabulary which predicates have facts, and warns of likely misspellings among them.
    pub fn note_tables(&mut self, warnings: &mut Vec<Diagnostic>) {
        let (vocabulary, names) = (&mut Arc::make_mut(&mut self.ontology).vocabulary, &self.names);
        for (predicate, table) in &self.store.snapshot().tables {
            vocabulary.declare(predicate.name, predicate.kind.into(), names);
            vocabulary.notes(predicate.name).has_facts = true;
            vocabulary.notes(predicate.name).has_instants |= table.has_instants;
        }
        let unmatched = self.store.snapshot().tables.keys().filter(|predicate| !names.is_iri(predicate.name));
        for predicate in unmatched.sorted_by_key(|predicate| names.text(predicate.name)) {
            let word = names.text(predicate.name);
            let mut known = vocabulary
                .all(predicate.kind.into())
                // A class `car` is no misspelling of `Car` if `Car` has facts too: data sets give both.
                .filter(|&name| {
                    names.is_iri(name)
                        && !(predicate.kind == Kind::Class && vocabulary.notes_on(name).has_facts)
                })
                .map(|name| names.local(name));
            if let Some(likely) = known.find(|known| known.eq_ignore_ascii_case(word)) {
                let cause = format!(
                    "the data has the {} `{word}`, which is not the ontology's `{likely}`",
                    predicate.kind.noun()
                );
                warnings.push(Diagnostic::new(cause).hint("names are case-sensitive"));
            }
        }
    }
}

impl Assembly {
    pub fn new(inputs: Inputs, catalog: &Catalog) -> Result<Self> {
        let flag = inputs.crs;
        let mut assembly = Self::without_crs(inputs, catalog)?;
        let batches = assembly.parts.iter().map(|part| &part.assertions).chain(&assembly.batches);
        assembly.knowledge.set_crs(settle_crs(flag, catalog.state.crs, batches)?);
        Ok(assembly)
    }

    /// Assembles without settling the coordinate system, for when files that may declare it are yet to be read.
    pub fn without_crs(inputs: Inputs, catalog: &Catalog) -> Result<Self> {
        let Inputs { ontologies, documents, batches, iris, .. } = inputs;
        let part = |is_data, is_stored| {
            move |document| LoadedDocument { document, assertions: Batch::default(), is_data, is_stored }
        };
        let mut parts = ontologies
            .into_iter()
            .map(part(false, false))
            .chain(documents.into_iter().map(part(true, false)))
            .collect_vec();
        let (given, mut replaced) = (parts.len(), Vec::new());
        for stored in &catalog.ontologies {
            let old = &stored.document;
            if let Some(same) = parts[..given].iter_mut().find(|part| part.document.text == old.text) {
                // Relative IRIs keep the base that they were stored with.
                (same.document, same.is_stored) = (old.clone(), true);
            } else if parts[..given]
                .iter()
                .any(|part| (!part.is_data || part.document.has_schema()) && succeeds(&part.document, old))
            {
                replaced.push((stored.id, old.origin.clone()));
            } else {
                // The bundled ontology is always this binary's, so that new vocabulary needs no ingest.
                parts.push(part(false, true)(if old.base == BUNDLED_IRI { bundled()? } else { old.clone() }));
            }
        }
        let mut names = Names::default();
        let (mut ontology, assertions) =
            Ontology::build(&parts.iter().map(|part| &part.document).collect_vec(), &mut names)?;
        parts.iter_mut().zip(assertions).for_each(|(part, assertions)| part.assertions = assertions);

        let read = parts.iter().map(|part| &part.assertions).chain(&batches).flat_map(iris_of);
        for (iri, usage) in read.chain(iris.iter().map(|(iri, usage)| (iri.as_str(), *usage))) {
            ontology.vocabulary.declare(names.iri(iri), usage, &names);
        }
        let stored_predicates = catalog
            .predicates
            .iter()
            .filter(|stored| stored.is_iri)
            .map(|stored| (&stored.text, stored.kind.into()));
        for (iri, usage) in
            stored_predicates.chain(catalog.individuals.iter().map(|iri| (iri, Usage::Individual)))
        {
            ontology.vocabulary.declare(names.iri(iri), usage, &names);
        }
        let mut findings = Findings::default();
        for part in parts.iter_mut().filter(|part| !part.is_stored) {
            findings.append(std::mem::take(&mut part.assertions.findings).within(&part.document.origin));
        }
        Ok(Self {
            knowledge: Knowledge { names, findings, ontology: Arc::new(ontology), ..Knowledge::default() },
            parts,
            batches,
            replaced,
        })
    }

    fn load_all(self) -> Result<Knowledge> {
        let Self { mut knowledge, parts, batches, .. } = self;
        parts
            .into_iter()
            .map(|part| part.assertions)
            .chain(batches)
            .try_for_each(|batch| knowledge.add(batch))?;
        Ok(knowledge)
    }
}

/// Decides the coordinate system, on which `--crs`, the database and the files must agree.
pub fn settle_crs<'b>(
    flag: Option<Crs>,
    stored: Option<Crs>,
    batches: impl Iterator<Item = &'b Batch> + Clone,
) -> Result<Option<Crs>> {
    let outside = [(stored, "the database has"), (flag, "--crs asks for")]
        .into_iter()
        .filter_map(|(crs, who)| Some((crs?, who.to_owned())));
    let declared = batches
        .clone()
        .filter_map(|batch| batch.crs.map(|(crs, line)| (crs, format!("{}:{line} has", batch.origin))));
    let claims = outside.chain(declared).collect_vec();
    if let Some((other, who)) = claims.iter().find(|(crs, _)| *crs != claims[0].0) {
        let cause = format!(
            "mixed coordinate systems: {who} {other} coordinates, but {} {}",
            claims[0].1, claims[0].0
        );
        return Err(Diagnostic::new(cause).hint("x,y columns and cameras without --calibration are local, and lon,lat are wgs84; --crs local reads GeoJSON as metres; --origin LON,LAT or --crs EPSG:n puts metres on the globe; SUMO tracks are placed on the globe by their network, so give it too"));
    }
    let crs = claims
        .first()
        .map(|(crs, _)| *crs)
        .or(batches.clone().any(|batch| batch.has_geometry).then_some(Crs::Wgs84));
    match batches.filter_map(|batch| batch.off_globe.clone()).next() {
        Some(cause) if crs == Some(Crs::Wgs84) => Err(cause),
        _ => Ok(crs),
    }
}

/// The IRIs that a batch uses. All IRIs are declared before any word is resolved, so that the order
/// of files does not matter.
pub fn iris_of(batch: &Batch) -> impl Iterator<Item = (&str, Usage)> {
    let individuals = batch
        .facts
        .iter()
        .flat_map(|fact| [Some(fact.subject), fact.value.name()])
        .flatten()
        .map(|name| (name, Usage::Individual));
    let used = batch.predicates().map(|predicate| (predicate.name, predicate.kind.into())).chain(individuals);
    let has_any = (0..batch.names.len() as u32).any(|name| batch.names.is_iri(Name(name)));
    let iris = used.take_while(move |_| has_any).filter(|(name, _)| batch.names.is_iri(*name));
    iris.unique().map(|(name, usage)| (batch.names.text(name), usage))
}

impl HoldsNames for Knowledge {
    fn each_name(&self, visit: &mut dyn FnMut(Name)) {
        // The ontology's words are among the first names, which are never freed.
        let Self { findings: _, names, store, owners, ontology: _, crs: _, replaced_names: _, noted: _ } =
            self;
        (0..names.len() as u32).map(Name).filter(|name| names.is_iri(*name)).for_each(&mut *visit);
        store.each_name(&mut *visit);
        let revised = owners
            .iter()
            .flat_map(|(fact, (owner, _))| fact.value.name().into_iter().chain([fact.subject, *owner]));
        revised.for_each(visit);
    }
}
