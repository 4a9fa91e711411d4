"""One line of a log, with where and when it was printed."""

from typing import NamedTuple


class Line(NamedTuple):
    text: str
    host: str | None = None
    time: float | None = None
    exported: bool = False
    """From a Cloud Logging export, whose entries can be in any order."""
