//! OWL/XML to triples, by the W3C's mapping of OWL 2 to RDF.

use std::sync::Arc;

use itertools::Itertools;
use roxmltree::{Node, ParsingOptions};

use super::rdf::{Term, TripleReader};
use super::terms::XSD;
use crate::diagnostic::{Diagnostic, Result};
use crate::model::HashMap;

const ENTITIES: [(&str, &str); 6] = [
    ("Class", "owl:Class"),
    ("ObjectProperty", "owl:ObjectProperty"),
    ("DataProperty", "owl:DatatypeProperty"),
    ("AnnotationProperty", "owl:AnnotationProperty"),
    ("NamedIndividual", "owl:NamedIndividual"),
    ("Datatype", "rdfs:Datatype"),
];

pub fn read(text: &str, origin: &str, base: &str, triples: &mut TripleReader) -> Result<()> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = roxmltree::Document::parse_with_options(text, options).map_err(|error| {
        let line = if error == roxmltree::Error::UnclosedRootNode {
            text.lines().count() as u64
        } else {
            error.pos().row.into()
        };
        Diagnostic::new(format!("invalid OWL/XML: {error}")).on_line(origin, line)
    })?;
    let root = document.root_element();
    let prefixes = elements(root)
        .filter(|node| node.has_tag_name("Prefix"))
        .filter_map(|node| node.attribute("name").zip(node.attribute("IRI")));
    let base =
        root.attribute((roxmltree::NS_XML_URI, "base")).or(root.attribute("ontologyIRI")).unwrap_or(base);
    let mut mapper = Mapper { triples, prefixes: prefixes.collect(), base };
    let ontology = mapper.iri(root.attribute("ontologyIRI").unwrap_or(base));
    mapper.add(&ontology, "rdf:type", reserved("owl:Ontology"));
    if let Some(version) = root.attribute("versionIRI").map(|version| mapper.iri(version)) {
        mapper.add(&ontology, "owl:versionIRI", version);
    }
    elements(root).try_for_each(|axiom| {
        mapper
            .axiom(axiom, &ontology)
            .map_err(|cause| cause.on_line(origin, document.text_pos_at(axiom.range().start).row.into()))
    })
}

struct Mapper<'m> {
    triples: &'m mut TripleReader,
    prefixes: HashMap<&'m str, &'m str>,
    base: &'m str,
}

impl Mapper<'_> {
    fn axiom(&mut self, node: Node, ontology: &Term) -> Result<()> {
        let name = node.tag_name().name();
        // What the engine leaves out anyway needs only its mark, which the profile reports.
        if name == "DLSafeRule" {
            let rule = self.triples.blank(None);
            self.add(&rule, "rdf:type", reserved("swrl:Imp"));
            return Ok(());
        }
        let parts = self.operands(node)?;
        let first_tag = operands(node).next().map_or("", |first| first.tag_name().name());
        // Object and data properties have the same triples.
        match (&*name.replace("Object", "").replace("Data", ""), &parts[..]) {
            (
                "Prefix"
                | "Annotation"
                | "AnnotationPropertyDomain"
                | "AnnotationPropertyRange"
                | "SubAnnotationPropertyOf",
                _,
            ) => {}
            ("Import", _) => {
                let imported = self.iri(node.text().unwrap_or_default().trim());
                self.add(ontology, "owl:imports", imported);
            }
            ("Declaration", [entity])
                if let Some((_, kind)) = ENTITIES.iter().find(|(tag, _)| *tag == first_tag) =>
            {
                self.add(entity, "rdf:type", reserved(kind))
            }
            ("SubClassOf", [sub, sup]) => self.add(sub, "rdfs:subClassOf", sup.clone()),
            ("SubPropertyOf", [chain, sup]) if first_tag == "ObjectPropertyChain" => {
                self.add(sup, "owl:propertyChainAxiom", chain.clone())
            }
            ("SubPropertyOf", [sub, sup]) => self.add(sub, "rdfs:subPropertyOf", sup.clone()),
            ("PropertyDomain", [property, class]) => self.add(property, "rdfs:domain", class.clone()),
            ("PropertyRange", [property, range]) => self.add(property, "rdfs:range", range.clone()),
            ("InverseProperties", [one, other]) => self.add(one, "owl:inverseOf", other.clone()),
            ("EquivalentClasses" | "typeDefinition", [_, _, ..]) => self.chain(&parts, "owl:equivalentClass"),
            ("EquivalentProperties", [_, _, ..]) => self.chain(&parts, "owl:equivalentProperty"),
            ("SameIndividual", [_, _, ..]) => self.chain(&parts, "owl:sameAs"),
            ("DisjointClasses", [_, _]) => self.chain(&parts, "owl:disjointWith"),
            ("DisjointProperties", [_, _]) => self.chain(&parts, "owl:propertyDisjointWith"),
            ("DifferentIndividuals", [_, _]) => self.chain(&parts, "owl:differentFrom"),
            (kind @ ("DisjointClasses" | "DisjointProperties" | "DifferentIndividuals"), _) => {
                let members = self.list(&parts);
                self.described(
                    &format!("owl:All{}", kind.trim_end_matches("Individuals")),
                    [("owl:members", members)],
                );
            }
            (kind @ ("DisjointUnion" | "HasKey"), [class, rest @ ..]) => {
                let list = self.list(rest);
                self.add(class, if kind == "HasKey" { "owl:hasKey" } else { "owl:disjointUnionOf" }, list);
            }
            (kind, [property]) if kind.ends_with("Property") => {
                self.add(property, "rdf:type", reserved(&format!("owl:{kind}")))
            }
            ("ClassAssertion", [class, individual]) => self.add(individual, "rdf:type", class.clone()),
            ("PropertyAssertion", [_, subject, object]) if first_tag == "ObjectInverseOf" => {
                let named = operands(node).next().map_or(Ok(Vec::new()), |inverse| self.operands(inverse))?;
                self.triples
                    .triples
                    .extend(named.into_iter().map(|property| [object.clone(), property, subject.clone()]));
            }
            (kind @ ("PropertyAssertion" | "AnnotationAssertion"), [property, subject, value]) => {
                if kind == "AnnotationAssertion" {
                    self.add(property, "rdf:type", reserved("owl:AnnotationProperty"));
                }
                self.triples.triples.push([subject.clone(), property.clone(), value.clone()]);
            }
            ("NegativePropertyAssertion", [property, subject, value]) => {
                let target =
                    if value.literal().is_some() { "owl:targetValue" } else { "owl:targetIndividual" };
                let parts =
                    [("owl:assertionProperty", property), ("owl:sourceIndividual", subject), (target, value)];
                self.described("owl:NegativePropertyAssertion", parts.map(|(key, term)| (key, term.clone())));
            }
            _ => return Err(malformed(node)),
        }
        Ok(())
    }

    fn term(&mut self, node: Node) -> Result<Term> {
        let (name, text) = (node.tag_name().name(), node.text().unwrap_or_default());
        match (name, node.attribute("IRI"), node.attribute("abbreviatedIRI")) {
            (_, Some(iri), _) => return Ok(self.iri(iri)),
            (_, _, Some(short)) => return self.abbreviated(short),
            ("IRI", ..) => return Ok(self.iri(text.trim())),
            ("AbbreviatedIRI", ..) => return self.abbreviated(text.trim()),
            ("AnonymousIndividual", ..) => return Ok(self.triples.blank(node.attribute("nodeID"))),
            ("Literal", ..) => {
                return Ok(literal(text, node.attribute("datatypeIRI").unwrap_or(&format!("{XSD}string"))));
            }
            _ => {}
        }
        let (parts, class) =
            (self.operands(node)?, if name.starts_with("Data") { "rdfs:Datatype" } else { "owl:Class" });
        let kind = name.trim_start_matches("Object").trim_start_matches("Data");
        let keyword = |word: &str| format!("owl:{}{}", word[..1].to_lowercase(), &word[1..]);
        let restriction = |mapper: &mut Self, rest: Vec<(&str, Term)>| {
            mapper
                .described("owl:Restriction", [("owl:onProperty", parts[0].clone())].into_iter().chain(rest))
        };
        Ok(match (kind, &parts[..]) {
            ("PropertyChain", _) => self.list(&parts),
            ("IntersectionOf" | "UnionOf" | "OneOf", _) => {
                let list = self.list(&parts);
                self.described(class, [(&*keyword(kind), list)])
            }
            ("ComplementOf", [inner]) => self.described(
                class,
                [(
                    if class == "owl:Class" { "owl:complementOf" } else { "owl:datatypeComplementOf" },
                    inner.clone(),
                )],
            ),
            ("InverseOf", [property]) => self.described("", [("owl:inverseOf", property.clone())]),
            ("SomeValuesFrom" | "AllValuesFrom" | "HasValue", [_, .., filler]) => {
                restriction(self, vec![(&*keyword(kind), filler.clone())])
            }
            ("HasSelf", [_]) => {
                restriction(self, vec![("owl:hasSelf", literal("true", &format!("{XSD}boolean")))])
            }
            ("MinCardinality" | "MaxCardinality" | "ExactCardinality", [_, filler @ ..]) => {
                let count = literal(
                    node.attribute("cardinality").ok_or_else(|| malformed(node))?,
                    &format!("{XSD}nonNegativeInteger"),
                );
                let word = kind.replace("Exact", "").replace(
                    "Cardinality",
                    if filler.is_empty() { "Cardinality" } else { "QualifiedCardinality" },
                );
                let on = filler.first().map(|filler| {
                    (if class == "owl:Class" { "owl:onClass" } else { "owl:onDataRange" }, filler.clone())
                });
                restriction(self, [(&*keyword(&word), count)].into_iter().chain(on).collect())
            }
            ("typeRestriction", [datatype, facets @ ..]) => {
                let facets = self.list(facets);
                self.described(
                    class,
                    [("owl:onDatatype", datatype.clone()), ("owl:withRestrictions", facets)],
                )
            }
            ("FacetRestriction", [bound]) => {
                let (restriction, facet) =
                    (self.triples.blank(None), self.iri(node.attribute("facet").unwrap_or_default()));
                self.triples.triples.push([restriction.clone(), facet, bound.clone()]);
                restriction
            }
            _ => return Err(malformed(node)),
        })
    }

    fn operands(&mut self, node: Node) -> Result<Vec<Term>> {
        operands(node).map(|operand| self.term(operand)).collect()
    }

    /// As Protégé does, a relative IRI is appended to the base.
    fn iri(&mut self, written: &str) -> Term {
        let is_absolute = written.split_once(':').is_some_and(|(scheme, _)| !scheme.contains(['#', '/']));
        let base = if written.starts_with('#') { self.base.trim_end_matches('#') } else { self.base };
        if is_absolute { self.triples.iri(written) } else { self.triples.iri(&format!("{base}{written}")) }
    }

    fn abbreviated(&mut self, short: &str) -> Result<Term> {
        let (prefix, local) = short.split_once(':').unwrap_or(("", short));
        match self.prefixes.get(prefix) {
            Some(namespace) => Ok(self.triples.iri(&format!("{namespace}{local}"))),
            None if ["owl", "rdf", "rdfs", "xsd"].contains(&prefix) => Ok(reserved(short)),
            None => Err(Diagnostic::new(format!("the prefix `{prefix}:` is not declared"))),
        }
    }

    fn add(&mut self, subject: &Term, keyword: &str, object: Term) {
        self.triples.triples.push([subject.clone(), reserved(keyword), object]);
    }

    fn chain(&mut self, terms: &[Term], keyword: &str) {
        terms.iter().tuple_windows().for_each(|(one, next)| self.add(one, keyword, next.clone()));
    }

    /// A new blank node, of this type unless that is empty.
    fn described<'k>(&mut self, kind: &str, parts: impl IntoIterator<Item = (&'k str, Term)>) -> Term {
        let node = self.triples.blank(None);
        let typed = (!kind.is_empty()).then(|| ("rdf:type", reserved(kind)));
        typed.into_iter().chain(parts).for_each(|(keyword, object)| self.add(&node, keyword, object));
        node
    }

    fn list(&mut self, items: &[Term]) -> Term {
        items.iter().rev().fold(reserved("rdf:nil"), |rest, item| {
            self.described("", [("rdf:first", item.clone()), ("rdf:rest", rest)])
        })
    }
}

fn elements<'a, 'i>(node: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(Node::is_element)
}

fn operands<'a, 'i>(node: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    elements(node).filter(|child| !child.has_tag_name("Annotation"))
}

fn reserved(keyword: &str) -> Term {
    Term::Reserved(Arc::from(keyword))
}

fn literal(text: &str, datatype: &str) -> Term {
    Term::Literal { text: text.into(), datatype: datatype.into(), line: 0 }
}

fn malformed(node: Node) -> Diagnostic {
    Diagnostic::new(format!(
        "invalid OWL/XML: <{}> is unknown, or has the wrong parts",
        node.tag_name().name()
    ))
}
