"""Python's values, as the engine takes them."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from typing import Protocol
from zoneinfo import ZoneInfo


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


StrPath = str | os.PathLike[str]
Data = StrPath | Frame | io.StringIO | io.BytesIO
#: Seconds since the Unix epoch, a datetime, or its ISO text.
Instant = float | datetime | str
Seconds = float | timedelta
Parameter = float | bool | str | timedelta
#: A path, or a name with bytes or with the capsule of a frame.
Source = str | tuple[str, object]

_NAME = re.compile(r"[\w./\\-]+|[^\n]+\.(cq|rq)")


@dataclass
class Sources:
    data: list[Source]
    gates: list[Source]
    options: list[tuple[str, str]]
    ontologies: list[str] = field(default_factory=list)
    database: str | None = None


@dataclass
class Question:
    text: str
    is_name: bool
    parameters: list[tuple[str, str]]
    head: str | None = None
    at: float | None = None
    start: float | None = None
    end: float | None = None
    as_known: bool = False
    lists_events: bool = False


def query_text(query: StrPath) -> tuple[str, bool]:
    """The text, and whether that is the name of a file or a pattern."""
    return os.fspath(query), not isinstance(query, str) or _NAME.fullmatch(query) is not None


def listed(data: Data | Sequence[Data] | None) -> list[Data]:
    if isinstance(data, Sequence) and not isinstance(data, str):
        return list(data)
    return [] if data is None else [data]


def source(data: Data, numbers: Iterator[int]) -> Source:
    """What is in memory takes the next of `numbers`, so that messages tell it from the rest."""
    if isinstance(data, str | os.PathLike):
        return os.path.expanduser(os.fspath(data))
    if isinstance(data, io.StringIO | io.BytesIO):
        content = data.getvalue()
        return f"buffer {next(numbers)}", content.encode() if isinstance(content, str) else content
    # GeoPandas inherits a stream that cannot hold its geometries.
    geopandas = sys.modules.get("geopandas")
    if geopandas and isinstance(data, geopandas.GeoDataFrame):
        data = data.to_arrow(geometry_encoding="WKB")
    if not hasattr(data, "__arrow_c_stream__"):
        kinds = "a path, a StringIO, a BytesIO, or a frame with Arrow's C stream, such as those of pandas or Polars"
        raise TypeError(f"data is {kinds}; this is a {type(data).__name__}")
    return f"frame {next(numbers)}", data.__arrow_c_stream__()


def seconds(length: Seconds) -> float:
    return length.total_seconds() if isinstance(length, timedelta) else float(length)


def epoch_seconds(instant: Instant | None, zone: tzinfo | None) -> float | None:
    if isinstance(instant, str):
        instant = datetime.fromisoformat(instant.replace("Z", "+00:00"))
    if not isinstance(instant, datetime):
        return None if instant is None else float(instant)
    if instant.tzinfo is None and zone is None:
        raise ValueError(f"{instant} has no time zone; give it one, or open the data with tz=")
    return instant.replace(tzinfo=instant.tzinfo or zone).timestamp()


def zone_of(name: str) -> tzinfo | None:
    return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)


def parameters(values: Mapping[str, Parameter]) -> list[tuple[str, str]]:
    def written(value: Parameter) -> str:
        if isinstance(value, timedelta):
            return f"{value.total_seconds()}s"
        return json.dumps(value) if isinstance(value, bool) else str(value)

    return [(name, written(value)) for name, value in values.items()]
