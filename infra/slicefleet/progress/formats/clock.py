"""Step times from timestamps, for a trainer that prints none."""

from collections import deque

from slicefleet.progress.formats.numbers import positive
from slicefleet.progress.line import MOST_HOSTS, Line

_COARSE_SPAN = 20
"""Seconds to measure over where timestamps are whole seconds, to keep the error near 5%."""


class Clock:
    def __init__(self) -> None:
        self._marks: dict[str | None, deque[tuple[int, float]]] = {}

    def seconds(self, number: int, line: Line) -> float | None:
        """The time of a step, measured since the same host's line before this one."""
        if line.time is None or (line.host not in self._marks and len(self._marks) > MOST_HOSTS):
            return None
        marks = self._marks.setdefault(line.host, deque(maxlen=_COARSE_SPAN))
        if marks and number < marks[-1][0]:
            marks.clear()
        if marks and (number == marks[-1][0] or line.time <= marks[-1][1]):
            return None
        seconds = None
        for earlier, time in reversed(marks):
            seconds = (line.time - time) / (number - earlier)
            if line.time % 1 or time % 1 or line.time - time >= _COARSE_SPAN:
                break
        marks.append((number, line.time))
        return positive(seconds)
