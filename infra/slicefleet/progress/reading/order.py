"""Puts a log that runs newest first, or an export in no order, into the order of time.

Which it is shows only as it is read, and a live log cannot be waited for. So lines are followed
as they come and also kept on disk, to be replayed at the end if they prove to be out of order.
"""

import sqlite3
from collections.abc import Iterator

from slicefleet.progress.line import Line

_MOVES_TO_DECIDE = 32


class _Direction:
    """Counts how often a series rises and falls."""

    def __init__(self) -> None:
        self.rises = self.falls = 0
        self.last: float | None = None

    def see(self, value: float) -> None:
        if self.last is not None:
            self.rises += value > self.last
            self.falls += value < self.last
        self.last = value


class Spool:
    def __init__(self) -> None:
        # SQLite keeps a database with no name in a temporary file, and sorts it there.
        self._disk = sqlite3.connect("", check_same_thread=False)
        self._disk.execute("CREATE TABLE lines (text BLOB, host BLOB, time REAL, sort_time REAL)")
        self._steps = _Direction()
        self._times = _Direction()
        self._oldest_first = False

    def keep(self, line: Line) -> None:
        if line.exported and line.time is not None:
            self._times.see(line.time)
        elif self._oldest_first and not line.exported:
            return
        self._disk.execute(
            "INSERT INTO lines VALUES (?, ?, ?, ?)",
            (_packed(line.text), _packed(line.host or ""), line.time, self._times.last),
        )

    def see_step(self, number: int) -> None:
        self._steps.see(number)
        if self._steps.rises + self._steps.falls == _MOVES_TO_DECIDE:
            self._oldest_first = not self._steps_fall()

    def out_of_order(self) -> bool:
        if self._times.rises or self._times.falls:
            return self._times.falls > 0
        return not self._oldest_first and self._steps_fall()

    def in_order(self) -> Iterator[Line]:
        ties = "DESC" if self._times.falls >= self._times.rises else "ASC"
        query = f"SELECT text, host, time FROM lines ORDER BY sort_time, rowid {ties}"
        for text, host, time in self._disk.execute(query):
            yield Line(text.decode(), host.decode() or None, time)

    def close(self) -> None:
        self._disk.close()

    def _steps_fall(self) -> bool:
        return self._steps.falls > max(1, 2 * self._steps.rises)


def _packed(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can hold half a surrogate pair; SQLite cannot
