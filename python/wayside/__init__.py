"""Questions about traffic: events, counts and studies from tracks, maps and signals.

>>> import wayside
>>> kb = wayside.open("demo")
>>> kb.events("red-light-violation").why().sentences[0]
'runner crossed the stop line of i1_east_in at 00:00:29.3, at 59 km/h, 1.3 s into red'
"""

from ._answer import Answer, Change
from ._errors import DatabaseError, DataError, Error, LimitError, QueryError, WaysideWarning
from ._knowledge_base import KnowledgeBase, Report, open
from ._native import __version__
from ._proof import Proof

__all__ = [
    "Answer",
    "Change",
    "DataError",
    "DatabaseError",
    "Error",
    "KnowledgeBase",
    "LimitError",
    "Proof",
    "QueryError",
    "Report",
    "WaysideWarning",
    "__version__",
    "open",
]
