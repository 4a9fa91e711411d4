"""One line of a log, with where and when it was printed."""

from typing import NamedTuple

MOST_HOSTS = 20_000
"""No more are told apart, so that memory stays bounded."""


class Line(NamedTuple):
    text: str
    host: str | None = None
    time: float | None = None
    exported: bool = False
    """From a Cloud Logging export, whose entries can be in any order."""
