"""Runs the query evaluation tests of SPARQL 1.0 and 1.1 in w3c/rdf-tests."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse

from rdflib import RDF, Graph, Literal, Namespace, URIRef
from rdflib.plugins.sparql.results.rdfresults import RDFResult
from rdflib.query import Result
from rdflib.term import Identifier, Node
from suite import Refused, Tally, arguments, ask, by_value, rows_of

MANIFEST = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
QUERY = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-query#")
MANIFESTS = ["sparql10/manifest-evaluation.ttl", "sparql11/manifest-sparql11-query.ttl"]
# The differences that no looser comparison explains, by the tests that show them.
REASONS = {
    "answers are sets": "solution-seq/offset-1 solution-seq/slice-1 solution-seq/slice-2 solution-seq/slice-4",
    "text keeps no language tag or datatype": """basic/quotes-3 basic/quotes-4 open-world/open-eq-02
        open-world/open-eq-04 open-world/open-eq-05 open-world/open-eq-06 boolean-effective-value/dawg-bev-5
        expr-builtin/dawg-lang-3 expr-equals/eq-4 expr-equals/eq-graph-4 regex/dawg-regex-003""",
    "text is a name": "open-world/open-cmp-01 open-world/open-cmp-02",
    "a number is its value, whatever its datatype and its spelling": """open-world/open-eq-01 expr-builtin/dawg-str-1
        expr-builtin/dawg-str-2 expr-builtin/sameTerm-simple expr-builtin/sameTerm-eq expr-builtin/sameTerm-not-eq
        expr-equals/eq-graph-1 expr-equals/eq-graph-2""",
    "a date is an instant": """open-world/date-1 open-world/date-2 open-world/date-3 grouping/group04
        negation/temporal-proximity-by-exclusion-nex-1""",
    "24:00:00 is not read as a time": "expr-equals/eq-dateTime",
    "a cast takes any spelling of a number": "cast/cast-bool cast/cast-int cast/cast-decimal",
    "an average skips what is no number, with a warning": "aggregates/agg-err-01",
    "declarations are no facts": "algebra/join-combo-1",
}


def path_of(node: Node | None) -> Path:
    return Path(unquote(urlparse(str(node)).path))


def tests_in(manifest: Path) -> Iterator[tuple[str, Path, list[Path], Path]]:
    """Each with its name, its query, its data and its expected result."""
    graph = Graph().parse(manifest)
    for included in graph.objects(None, MANIFEST.include):
        for other in graph.items(included):
            yield from tests_in(path_of(other))
    for entries in graph.objects(None, MANIFEST.entries):
        for test in graph.items(entries):
            if (test, RDF.type, MANIFEST.QueryEvaluationTest) in graph:
                action = graph.value(test, MANIFEST.action)
                data = [path_of(file) for file in graph.objects(action, QUERY.data)]
                name = f"{manifest.parent.name}/{re.split('[#/]', str(test))[-1]}"
                yield name, path_of(graph.value(action, QUERY.query)), data, path_of(graph.value(test, MANIFEST.result))


def expected_in(file: Path) -> Result:
    if file.suffix in (".ttl", ".rdf"):
        return RDFResult(Graph().parse(file))
    with file.open("rb") as source:
        return Result.parse(source, format={".srx": "xml", ".srj": "json"}[file.suffix])


def without_tags(term: Identifier) -> str:
    is_text = isinstance(term, Literal) and by_value(term).startswith('"')
    return by_value(Literal(str(term)) if is_text else term)


def as_name(term: Identifier) -> str:
    return without_tags(Literal(re.split("[#/]", term)[-1]) if isinstance(term, URIRef) else term)


def reason_for(name: str, found: Result, expected: Result) -> str | None:
    for reason, spell in [
        ("answers are sets", by_value),
        ("text keeps no language tag or datatype", without_tags),
        ("text is a name", as_name),
    ]:
        if set(rows_of(found, spell)) == set(rows_of(expected, spell)):
            return reason
    return next((reason for reason, names in REASONS.items() if name in names.split()), None)


def main() -> None:
    wayside, suite = arguments(__doc__)
    tally = Tally()
    with tempfile.NamedTemporaryFile("w", suffix=".ttl") as ontology:
        print("<urn:empty> a <http://www.w3.org/2002/07/owl#Ontology> .", file=ontology, flush=True)
        for manifest in MANIFESTS:
            for name, query, data, result in tests_in(suite / "sparql" / manifest):
                files = [f"--data={file}" for file in data if file.stat().st_size]
                try:
                    found = ask(wayside, query, "--ontology", ontology.name, "--tz", "UTC", *files)
                except Refused as cause:
                    tally.refused(name, cause)
                    continue
                expected = expected_in(result)
                ours, theirs = rows_of(found), rows_of(expected)
                # A result in RDF does not come in its order.
                is_ordered = result.suffix == ".srx" and re.search(
                    r"ORDER\s+BY[^}]*$", query.read_text(), re.IGNORECASE
                )
                if ours == theirs or not is_ordered and Counter(ours) == Counter(theirs):
                    tally.right(name)
                elif Counter(ours) == Counter(theirs):
                    tally.different(name, None)
                else:
                    tally.different(name, reason_for(name, found, expected))
    tally.finish()


if __name__ == "__main__":
    main()
