"""Runs the 206 tests of OpenLinkSoftware/GeoSPARQLBenchmark. Geometries are equal if they cover the same points."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import shapely
from rdflib import Literal
from rdflib.query import Result
from rdflib.term import Identifier
from suite import Refused, Tally, arguments, ask, by_value, rows_of

# The differences, each with a pattern for the tests that show it.
REASONS = {
    "the test expects only the stated relations, and Wayside adds those that the geometries show": r"r0[456]-\d|r28-3",
    "the test expects no answer that follows from the ontology": "r03|r08-1",
    "an empty geometry is skipped": r"r1[36]-\d|r2[89]-2",
    "a geometry is written as WKT, and the test expects GML": "r18|r19-7-4|r19-9-2",
    "a distance is the shortest on the ellipsoid, and the test expects a longer one": r"r19-1-\d",
    "the test expects a buffer of 10 metres to be 10 degrees wide": r"r19-2-\d",
    "the test's envelope is not valid WKT": r"r19-8-\d",
    "the test also expects equal or wholly inner geometries, against the standard's patterns": "r29-[56]|r30-[5-8]",
}


def spell(term: Identifier) -> str:
    if not isinstance(term, Literal) or not str(term.datatype).endswith("#wktLiteral"):
        return by_value(term)
    system, text = re.findall(r"\s*(<[^>]*>)?(.*)", term, re.DOTALL)[0]
    shape = shapely.from_wkt(text, on_invalid="ignore")
    if shape is None:
        return by_value(term)
    if system.endswith("/4326>"):
        shape = shapely.transform(shape, lambda points: points[:, ::-1])
    return str(shapely.normalize(shapely.simplify(shapely.normalize(shapely.set_precision(shape, 1e-9)), 1e-9)).wkt)


def expected_in(file: Path) -> Result | None:
    with file.open("rb") as source:
        try:
            return Result.parse(source, format="xml")
        except ElementTree.ParseError:
            return None


def main() -> None:
    wayside, suite = arguments(__doc__)
    files, tally = suite / "src/main/resources", Tally()
    for query in sorted(files.glob("gsb_queries/query-r*.rq")):
        name = query.stem.removeprefix("query-")
        try:
            found = ask(wayside, query, "--data", files / "gsb_dataset/dataset.rdf")
        except Refused as cause:
            tally.refused(name, cause)
            continue
        answers = [*files.glob(f"gsb_answers/{query.stem}.srx"), *files.glob(f"gsb_answers/{query.stem}-alternative-*")]
        allowed = [Counter(rows_of(answer, spell)) for answer in map(expected_in, answers) if answer is not None]
        if Counter(rows_of(found, spell)) in allowed:
            tally.right(name)
        else:
            tally.different(name, next((why for why, tests in REASONS.items() if re.fullmatch(tests, name)), None))
    tally.finish()


if __name__ == "__main__":
    main()
