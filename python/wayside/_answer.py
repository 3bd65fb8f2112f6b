"""Answers: their rows, their frames, and how they show in a notebook."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from html import escape
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._inputs import Question
from ._proof import Proof

if TYPE_CHECKING:
    import geopandas
    import pandas
    import polars
    import pyarrow

#: A name or a geometry in WKT, a number, a truth value, an instant, an interval, or a missing value.
Value = str | float | bool | datetime | tuple[datetime, datetime] | None

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 60


def _library(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs {name}: pip install 'wayside[{extra}]'", name=name) from error


def _text(value: Value) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(_text, value))
    if isinstance(value, datetime):
        # Simulations start at the epoch, so its first day has no date.
        text = value.replace(tzinfo=None).isoformat(" ", "milliseconds").removesuffix(".000")
        return text[11:] if timedelta(0) <= value - _EPOCH < timedelta(days=1) else text
    text = f"{round(value, 3):.15g}" if isinstance(value, float) else "" if value is None else str(value)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


class Answer:
    """The rows of a query. Iterating gives tuples, and any library that reads Arrow's C stream takes it as it is."""

    def __init__(self, rows: _native.Answer, engine: _native.Engine, question: Question, zone: tzinfo | None) -> None:
        self._rows, self._engine, self._question, self._zone = rows, engine, question, zone or timezone.utc

    def _instant(self, seconds: float) -> datetime:
        return (_EPOCH + timedelta(seconds=seconds)).astimezone(self._zone)

    @property
    def columns(self) -> list[str]:
        """The head's arguments as they are written, after `start` and `end` for events."""
        return self._rows.columns

    @property
    def at(self) -> datetime:
        """The instant that was answered."""
        return self._instant(self._rows.at)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[tuple[Value, ...]]:
        return map(tuple, self._rows.rows(len(self), self._instant))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream()

    def why(self, row: int = 0) -> Proof:
        """Proves the row with this index, which is also its index in `to_pandas()`."""
        if not -len(self) <= row < len(self):
            raise IndexError(f"the answer has no row {row}; it has {len(self)}")
        return self._engine.why(self._question, self._rows, row % len(self))

    def to_arrow(self) -> "pyarrow.Table":
        """Times are timestamps with the zone, and geometries are GeoArrow's WKB. An interval takes two columns."""
        table: pyarrow.Table = _library("pyarrow", "pandas").table(self)
        return table

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns of `to_arrow()` as a data frame."""
        _library("pandas", "pandas")
        frame: pandas.DataFrame = self.to_arrow().to_pandas()
        return frame

    def to_polars(self) -> "polars.DataFrame":
        """The columns of `to_arrow()` as a data frame."""
        frame: polars.DataFrame = _library("polars", "polars").DataFrame(self)
        return frame

    def to_geopandas(self) -> "geopandas.GeoDataFrame":
        """In longitude and latitude or, for local metres, without a coordinate system.

        If the answer has no geometry, each row gets the place of the first thing that it names, at the row's time.
        """
        library, table = _library("geopandas", "geopandas"), self.to_arrow()
        crs = None if self._engine.is_local() else "EPSG:4326"
        frame = table.to_pandas()
        shapes = [field.name for field in table.schema if getattr(field.type, "storage_type", field.type) == "binary"]
        for name in shapes:
            frame[name] = library.GeoSeries.from_wkb(frame[name], crs=crs)
        if shapes:
            geometry = shapes[0]
        else:
            frame = frame.rename(columns={"geometry": "geometry_"})
            geometry = library.GeoSeries.from_wkt(self._engine.places(self._question, self._rows), crs=crs)
        placed: geopandas.GeoDataFrame = library.GeoDataFrame(frame, geometry=geometry)
        return placed

    def _shown(self) -> tuple[list[list[str]], str]:
        rows = [[_text(value) for value in row] for row in self._rows.rows(_SHOWN_ROWS, self._instant)]
        part = f"{len(rows)} of " if len(rows) < len(self) else ""
        return rows, f"{part}{len(self):,} {'row' if len(self) == 1 else 'rows'}"

    def __repr__(self) -> str:
        rows, summary = self._shown()
        widths = [max(map(len, column)) for column in zip(self.columns, *rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in [self.columns, *rows]]
        return "\n".join([*lines, summary])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows, summary = self._shown()
        body = "".join(line("td", row) for row in rows)
        return f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table><p>{summary}</p>"


@dataclass(frozen=True)
class Change:
    """How the answer at one tick differs from that at the tick before."""

    at: datetime
    added: Answer
    removed: Answer
