"""tqdm's bars, and the losses that Hugging Face's Trainer prints between them.

A log has many bars: for downloads, for evaluation, for each epoch. One at a time is followed.
"""

import re
from dataclasses import dataclass

from pulumi_slicefleet.trainers import TQDM, TRANSFORMERS
from slicefleet.progress.events import Event, NewCount, Setting, TrainingStep
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.formats.table import Found, Patterns
from slicefleet.progress.line import Line

_TITLE = re.compile(r"([A-Za-z][\w /-]{0,60}): +\d+%\|")
_NOT_TRAINING = re.compile(
    r"(?i)\b(?:(?:down|up)?load|fetch|resolv|sav|writ|map|filter|tokeniz|generat|extract"
    r"|eval|val|test|predict|sanity)"
)
_ELAPSED = re.compile(r"\[(?:(\d{1,6}):)?(\d\d):(\d\d)<")


@dataclass
class _Bar:
    title: str
    total: int
    step: int
    elapsed: int
    has_loss: bool

    def goes_on_as(self, other: "_Bar") -> bool:
        is_drawn_anew = self.step >= self.total > other.step
        return (self.title, self.total) == (other.title, other.total) and not is_drawn_anew

    def gives_way_to(self, other: "_Bar") -> bool:
        if self.has_loss != other.has_loss:
            return other.has_loss
        is_next_epoch = self.title != other.title and _words(self.title) == _words(other.title)
        # A bar that has run for longer than this one cannot be inside it.
        return self.step >= self.total or is_next_epoch or other.elapsed > self.elapsed


class Reader:
    def __init__(self, seen: SeenFields) -> None:
        self._seen = seen
        self._bars, self._losses = Patterns(TQDM), Patterns(TRANSFORMERS)
        self._trainer = TQDM.name
        self._bar: _Bar | None = None

    def forget(self) -> None:
        """After a start, the same bar is drawn again, and is still the one to follow."""

    def read(self, line: Line) -> list[Event]:
        found = self._bars.find(line.text)
        events = self._read_bar(found) if found else []
        found = self._losses.find(line.text)
        if found and found.kind == "unnumbered" and self._bar:
            self._trainer, self._bar.has_loss = TRANSFORMERS.name, True
            loss = self._losses.figures(found, self._seen).get("loss")
            events.append(TrainingStep(self._trainer, self._bar.step, loss=loss))
        return events

    def _read_bar(self, found: Found) -> list[Event]:
        text, step, total = found.match.string, found.count("step"), found.count("total")
        title = named[1] if (named := _TITLE.search(text)) else ""
        if not (step and total) or _NOT_TRAINING.search(title):
            return []
        fields = SeenFields()
        figures = self._bars.figures(found, fields)
        bar, last = _Bar(title, total, step, _elapsed(text), "loss" in figures), self._bar
        events: list[Event] = []
        if last and last.goes_on_as(bar):
            bar.has_loss |= last.has_loss
        elif last is None or last.gives_way_to(bar):
            events.append(NewCount())
        else:
            return []
        self._bar = bar
        self._seen.add(fields.values)
        seconds, loss = figures.get("seconds"), figures.get("loss")
        return [
            *events,
            Setting("steps", total),
            TrainingStep(self._trainer, step, seconds=seconds, loss=loss),
        ]


def _words(title: str) -> str:
    return re.sub(r"\d+", "", title)


def _elapsed(text: str) -> int:
    if (found := _ELAPSED.search(text)) is None:
        return 0
    hours, minutes, seconds = map(int, found.groups("0"))
    return 3_600 * hours + 60 * minutes + seconds
