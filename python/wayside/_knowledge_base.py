"""Opening data, and asking it."""

import dataclasses
import itertools
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from html import escape
from typing import Literal

from . import _inputs, _native
from ._answer import Answer, Change
from ._inputs import Data, Instant, Parameter, Question, Seconds, Sources, StrPath
from ._proof import Proof

#: Seconds between two looks for new facts.
_POLL = 0.05


def open(
    *data: Data,
    db: str | None = None,
    ontology: StrPath | Sequence[StrPath] = (),
    gates: Data | Sequence[Data] | None = None,
    crs: str | int | None = None,
    origin: tuple[float, float] | None = None,
    columns: Mapping[str, str] | None = None,
    tz: str | None = None,
    position: Literal["front", "centre"] | None = None,
    driving_side: Literal["left", "right"] | None = None,
    fps: float | None = None,
    timeout: Seconds = 120,
    max_rows: int = 10_000_000,
) -> "KnowledgeBase":
    """Reads data frames, files and folders, as `--data` does. "demo" is the generated scene.

    Args:
        db: The URL of a PostGIS database that Wayside has written. The data is laid over it, and never stored.
        ontology: RDF files, which replace the bundled ontology unless "builtin" is among them.
        gates: Files or frames whose lines are gates to count at, and whose polygons are zones.
        crs: "wgs84", "local" or an EPSG code, for coordinates that state no system.
        origin: The longitude and latitude that x and y are metres from.
        columns: What columns mean, each as TITLE or TITLE:UNIT, as in {"time": "Zeit:ms", "speed": "v:m/s"}.
        tz: The zone of answers, of periods, and of times that name none, such as "Europe/Rome" or "+01:00".
        position: The point of a road user that a position gives.
        driving_side: The side that traffic keeps to, where a map does not say.
        fps: The frames in a second, where times are frame numbers.
        timeout: How long one answer may take.
        max_rows: How many rows one rule may need.

    Raises:
        DataError: A file or a frame cannot be read.
        DatabaseError: The database cannot be reached.
    """
    given = {
        "crs": f"EPSG:{crs}" if isinstance(crs, int) else crs,
        "origin": origin and f"{origin[0]},{origin[1]}",
        "tz": tz,
        "position": position,
        "driving_side": driving_side,
        "fps": fps,
    }
    options = [(name, str(value)) for name, value in given.items() if value is not None]
    options += [("columns", f"{meaning}={title}") for meaning, title in (columns or {}).items()]
    numbers = itertools.count(1)
    sources = _sources(data, gates, options, numbers)
    files = [ontology] if isinstance(ontology, str | os.PathLike) else ontology
    sources.ontologies, sources.database = [os.fspath(file) for file in files], db
    engine = _native.Engine(sources, timedelta(seconds=_inputs.seconds(timeout)), max_rows)
    return KnowledgeBase(engine, options, numbers)


def _sources(
    data: Sequence[Data], gates: Data | Sequence[Data] | None, options: list[tuple[str, str]], numbers: Iterator[int]
) -> Sources:
    plain = [_inputs.source(one, numbers) for one in data]
    return Sources(plain, [_inputs.source(one, numbers) for one in _inputs.listed(gates)], options)


class KnowledgeBase:
    """An ontology with its facts, as `wayside.open` makes it.

    A `query` is the text of one, the name of a bundled pattern, or the path of a file. Further keyword arguments set
    its parameters: numbers are in metres, seconds, km/h or degrees, and text may have a unit, as in "30mph".
    Ctrl-C cancels any call. Other threads run meanwhile, but calls on one knowledge base take turns.
    """

    def __init__(self, engine: _native.Engine, options: list[tuple[str, str]], numbers: Iterator[int]) -> None:
        self._engine, self._options, self._numbers = engine, options, numbers
        self._zone = next((_inputs.zone_of(value) for name, value in options if name == "tz"), None)

    def _question(
        self, query: StrPath, head: str | None, parameters: Mapping[str, Parameter], **times: Instant | None
    ) -> Question:
        at, start, end = (_inputs.epoch_seconds(times.get(name), self._zone) for name in ("at", "start", "end"))
        return Question(*_inputs.query_text(query), _inputs.parameters(parameters), head, at, start, end)

    def _answer(self, rows: _native.Answer, question: Question) -> Answer:
        return Answer(rows, self._engine, question, self._zone)

    def query(
        self,
        query: StrPath,
        /,
        *,
        at: Instant | None = None,
        as_known: bool = False,
        head: str | None = None,
        **parameters: Parameter,
    ) -> Answer:
        """Answers the last rule, or `head`, at an instant: by default the end of the recording.

        `as_known` hides whatever was recorded after that instant.
        """
        question = dataclasses.replace(self._question(query, head, parameters, at=at), as_known=as_known)
        return self._answer(self._engine.ask(question), question)

    def events(
        self,
        query: StrPath,
        /,
        *,
        start: Instant | None = None,
        end: Instant | None = None,
        head: str | None = None,
        **parameters: Parameter,
    ) -> Answer:
        """Lists the items of the last timed head, or of `head`, that begin from `start` to `end`: by default all."""
        question = dataclasses.replace(self._question(query, head, parameters, start=start, end=end), lists_events=True)
        return self._answer(self._engine.ask(question), question)

    def why_not(
        self,
        query: StrPath,
        /,
        row: Mapping[str, str] | None = None,
        *,
        at: Instant | None = None,
        events: bool = False,
        head: str | None = None,
        **parameters: Parameter,
    ) -> Proof:
        """Finds what keeps a row with these names, by column, out of the answer or out of the `events`."""
        question = dataclasses.replace(self._question(query, head, parameters, at=at), lists_events=events)
        cells = (f"{column}={json.dumps(str(name))}" for column, name in (row or {}).items())
        return self._engine.why_not(question, ",".join(cells))

    def watch(
        self,
        query: StrPath,
        /,
        *,
        every: Seconds = 1,
        start: Instant | None = None,
        end: Instant | None = None,
        events: bool = False,
        follow: bool = False,
        lateness: Seconds = 1,
        head: str | None = None,
        **parameters: Parameter,
    ) -> Iterator[Change]:
        """Answers at each multiple of `every`, and yields each change. With `events`, it yields each as it settles.

        It ends with the recording. With `follow` it waits for more facts instead, from the database or from `add` on
        another thread, and answers a tick once the facts have passed it by `lateness`.
        """
        question = self._question(query, head, parameters, start=start, end=end)
        question.lists_events = events
        watch = self._engine.watch(question, _inputs.seconds(every), _inputs.seconds(lateness) if follow else None)
        return self._changes(watch, question, follow)

    def _changes(self, watch: _native.Watch, question: Question, follow: bool) -> Iterator[Change]:
        while (sides := self._engine.next_change(watch)) or follow:
            if sides is None:
                time.sleep(_POLL)
                continue
            added, removed = (
                self._answer(side, dataclasses.replace(question, as_known=not question.lists_events)) for side in sides
            )
            yield Change(added.at, added, removed)

    def add(self, *data: Data, gates: Data | Sequence[Data] | None = None) -> None:
        """Adds the facts of more frames or files, read with the options of `open`. If one cannot be read, none is."""
        self._engine.add(_sources(data, gates, self._options, self._numbers))

    def report(self, *, period: Seconds = 900, title: str = "Traffic study", **parameters: Parameter) -> "Report":
        """Makes the traffic study of the whole recording, counted in periods of this length."""
        return Report(self._engine.report(title, _inputs.seconds(period), _inputs.parameters(parameters)))


class Report:
    """A finished traffic study, which a notebook shows as a page."""

    def __init__(self, report: _native.Report) -> None:
        self._report = report

    def save(self, path: StrPath) -> None:
        """Writes a page for `.html`, a workbook for `.xlsx`, and else a folder of CSV files."""
        self._report.save(path)

    def _repr_html_(self) -> str:
        page = escape(self._report.html())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0;background:white"></iframe>'
