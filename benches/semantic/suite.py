"""What the runners of others' test suites share: asking Wayside, comparing solutions, and the table of outcomes."""

import argparse
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

from rdflib import BNode, Literal
from rdflib.query import Result
from rdflib.term import Identifier

Row = tuple[tuple[str, str], ...]
Spelling = Callable[[Identifier], str]


class Refused(Exception):
    """Wayside has declined a query or its data, for the reason that this holds."""


def arguments(description: str | None) -> tuple[Path, Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("wayside", type=Path, help="the program")
    parser.add_argument("suite", type=Path, help="a checkout of the suite")
    given = parser.parse_args()
    return given.wayside, given.suite.resolve()


def run(wayside: Path, *words: str | Path) -> bytes:
    done = subprocess.run([wayside, *words], capture_output=True, check=False)
    error = re.search(r"^error: (.*)", done.stderr.decode(), re.MULTILINE)
    if done.returncode == 1 and error:
        cause = re.sub(r"^.*?\.(rq|rspql|ttl|rdf)(:\d+)*: ", "", error[1])
        raise Refused(re.sub(r"(invalid SPARQL).*", r"\1", cause))
    if done.returncode != 0:
        sys.exit(f"{words} ended with status {done.returncode}: {done.stderr.decode()}")
    return done.stdout


def ask(wayside: Path, query: Path, *flags: str | Path) -> Result:
    return Result.parse(BytesIO(run(wayside, "query", query, "--format", "sparql-xml", *flags)), format="xml")


def by_value(term: Identifier) -> str:
    """Numbers, truth values and instants compare by value, and any blank node equals any other."""
    if isinstance(term, BNode):
        return "_:"
    if isinstance(term, Literal) and term.value is not None and not isinstance(term.value, str):
        if isinstance(term.value, datetime):
            return str(term.value.replace(tzinfo=term.value.tzinfo or UTC).timestamp())
        if isinstance(term.value, bool):
            return str(term.value)
        if hasattr(term.value, "__float__"):
            return f"{float(term.value) + 0.0:.9g}"
    return term.n3().removesuffix("^^<http://www.w3.org/2001/XMLSchema#string>")


def rows(solutions: Iterable[Mapping[Any, Identifier | None]], spell: Spelling = by_value) -> list[Row]:
    return [
        tuple(sorted((str(name), spell(term)) for name, term in solution.items() if term is not None))
        for solution in solutions
    ]


def rows_of(result: Result, spell: Spelling = by_value) -> list[Row]:
    return [(("ask", str(result.askAnswer)),)] if result.type == "ASK" else rows(result.bindings, spell)


@dataclass
class Tally:
    tests: defaultdict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def right(self, test: str) -> None:
        self.tests["right", ""].append(test)

    def refused(self, test: str, cause: Refused) -> None:
        self.tests["refused", str(cause)].append(test)

    def different(self, test: str, reason: str | None) -> None:
        self.tests["different", reason or ""].append(test)

    def finish(self) -> None:
        """Prints the table. Fails if no test was right, or if a difference has no reason."""
        totals: Counter[str] = Counter()
        print("| outcome | tests | reason | which |\n| --- | --- | --- | --- |")
        for (outcome, reason), tests in sorted(self.tests.items(), key=lambda item: (item[0][0], -len(item[1]))):
            totals[outcome] += len(tests)
            print(f"| {outcome} | {len(tests)} | {reason} | {'' if outcome == 'right' else ' '.join(tests)} |")
        print("\n" + ", ".join(f"{totals[outcome]} {outcome}" for outcome in ["right", "refused", "different"]))
        if not totals["right"]:
            sys.exit("no test ran and was right")
        if ("different", "") in self.tests:
            sys.exit("some differences have no reason")
