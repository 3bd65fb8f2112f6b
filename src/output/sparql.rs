//! The standard result formats of SPARQL.

use std::io::{self, Write};

use itertools::Itertools;
use sparesults::{QueryResultsFormat, QueryResultsSerializer};
use spargebra::term::{BlankNode, Literal, NamedNode, Term, Variable};

use crate::model::{Value, local_name};
use crate::ontology::{UNBOUND, iri_of_word, lexical_form};
use crate::plan::TermKind;
use crate::query::Answer;

pub fn write(answer: &Answer, format: QueryResultsFormat, out: &mut impl Write) -> io::Result<()> {
    let solutions = answer
        .solutions
        .as_ref()
        .ok_or_else(|| io::Error::other("this format is only for SPARQL queries"))?;
    let serializer = QueryResultsSerializer::from_format(format);
    if solutions.is_ask {
        return serializer
            .serialize_boolean_to_writer(
                out,
                answer.values().flatten().any(|value| *value == Value::Bool(true)),
            )
            .map(drop);
    }
    let variables = answer.columns().iter().map(Variable::new_unchecked).collect_vec();
    // A series has its times before the query's own columns.
    let kinds = vec![None; variables.len() - solutions.variables.len()]
        .into_iter()
        .chain(solutions.kinds.clone())
        .collect_vec();
    let mut writer = serializer.serialize_solutions_to_writer(out, variables.clone())?;
    for row in answer.values() {
        let terms = row.iter().zip(&kinds).map(|(value, kind)| term(value, *kind, answer)).collect_vec();
        writer.serialize(
            variables.iter().zip(&terms).filter_map(|(variable, term)| Some((variable, term.as_ref()?))),
        )?;
    }
    writer.finish().map(drop)
}

/// `None` for an unbound variable.
fn term(value: &Value, kind: Option<TermKind>, answer: &Answer) -> Option<Term> {
    let Value::Name(name) = *value else {
        let (text, datatype) = lexical_form(value);
        return Some(Literal::new_typed_literal(text, NamedNode::new_unchecked(datatype)).into());
    };
    Some(match (answer.iri(name), answer.label(name), kind) {
        (Some(UNBOUND), ..) => return None,
        (Some(iri), _, Some(TermKind::Literal)) => Literal::from(local_name(iri)).into(),
        (Some(iri), ..) => NamedNode::new_unchecked(iri).into(),
        (None, word, _) if let Some(Ok(node)) = word.strip_prefix("_:").map(BlankNode::new) => node.into(),
        (None, word, Some(TermKind::Resource)) => NamedNode::new_unchecked(iri_of_word(word)).into(),
        (None, word, _) => Literal::from(word).into(),
    })
}
