"""Exceptions and warnings, which keep the engine's diagnostic and its place."""

import inspect
import warnings

Place = tuple[str, int, int | None]


class _Diagnostic(Exception):
    #: The file, frame or pattern that it points at, or "query" for a query's text.
    source: str | None = None
    #: Counted from 1.
    line: int | None = None
    #: In characters, counted from 1. Only places in queries have one.
    column: int | None = None

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        if place:
            self.source, self.line, self.column = place


class Error(_Diagnostic):
    """Any error of Wayside. Its text has the place, the cause and a hint; `source`, `line` and `column` may be None."""


class QueryError(Error):
    """A mistake in a query, in its parameters, or in the time that it is asked for."""


class DataError(Error):
    """A file or a frame cannot be read, or an option for reading it is wrong."""


class DatabaseError(Error):
    """PostgreSQL cannot be reached, or refuses."""


class LimitError(Error):
    """The work has passed `timeout` or `max_rows`."""


class WaysideWarning(_Diagnostic, UserWarning):
    """Something in the data or in a query is doubtful. It has the attributes of an `Error`."""


def exception(kind: str, message: str, place: Place | None) -> Error:
    kinds = {"Query": QueryError, "Data": DataError, "Database": DatabaseError, "Limit": LimitError}
    return kinds.get(kind, Error)(message, place)


def warn(_kind: str, message: str, place: Place | None) -> None:
    # The warning points at the first caller outside this package.
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(WaysideWarning(message, place), stacklevel=level)
