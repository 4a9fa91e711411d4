"""A character for each slice. Colour only repeats what the character says."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from pulumi_slicefleet.observe.model import LiveJob
from slicefleet.status.slices import SliceStatus

_BLOCK = 10
_ROW = 5 * _BLOCK
_JOB_LETTERS = "abcdefghijkl"


class Mark(NamedTuple):
    character: str
    style: str


MARKS: Mapping[str, Mark] = {
    "busy": Mark("#", "green"),
    "idle": Mark(".", "cyan"),
    "standby": Mark("_", "dim"),
    "running": Mark("?", "cyan"),
    "changing": Mark("~", "yellow"),
    "degraded": Mark("!", "bold yellow"),
    "failed": Mark("X", "bold red"),
    "missing": Mark("-", "red"),
}


def job_letters(jobs: Sequence[LiveJob]) -> dict[LiveJob, str]:
    """The largest jobs first. Those past the last letter share the plain mark for busy."""
    by_size = sorted(jobs, key=lambda job: -len(job.pools - job.awaited))
    letters = iter(_JOB_LETTERS)
    return {job: next(letters, MARKS["busy"].character) for job in by_size}


def mark_of(each: SliceStatus, letters: Mapping[LiveJob, str]) -> Mark:
    mark = MARKS[each.state]
    if each.state == "busy" and each.jobs and len(each.jobs) == 1:
        return Mark(letters[each.jobs[0]], mark.style)
    return mark


def rows(marks: Mapping[int, Mark]) -> Iterator[Text]:
    """Fifty slices a row in blocks of ten, so that an index can be counted off."""
    for start in sorted({index - index % _ROW for index in marks}):
        row = Text.assemble((f"{start:>6} ", "dim"))
        for index in range(start, start + _ROW):
            if index % _BLOCK == 0:
                row.append(" ")
            row.append(*marks.get(index, Mark(" ", "")))
        row.rstrip()
        yield row


def legend(states: Iterable[str], drawn: Collection[Mark]) -> Text:
    counts, busy = Counter(states), MARKS["busy"]
    letters = sorted(mark.character for mark in drawn if mark.character in _JOB_LETTERS)
    span = "-".join(dict.fromkeys(letters[:1] + letters[-1:]))
    keys = {"busy": " ".join(filter(None, [span, busy.character * (busy in drawn)]))}
    return Text("  ").join(
        Text.assemble((keys.get(state, mark.character), mark.style), f" {n:,} {state}")
        for state, mark in MARKS.items()
        if (n := counts[state])
    )
