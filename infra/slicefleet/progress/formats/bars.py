"""tqdm's bars, and the losses that Hugging Face's Trainer prints between them.

A log has many bars: for downloads, for evaluation, for each epoch. One at a time is followed.
"""

import re
from dataclasses import dataclass

from pulumi_slicefleet.trainers import TQDM, TRANSFORMERS
from slicefleet.progress.events import End, Event, NewCount, Start, TrainingStep
from slicefleet.progress.formats.epochs import TitledEpochs
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.formats.table import Found, Patterns
from slicefleet.progress.line import Line

CUES = (*TQDM.cues, *TRANSFORMERS.cues)

_TITLE = re.compile(r"([A-Za-z][\w /-]{0,60}): +\d+%\|")
_NOT_TRAINING = re.compile(
    r"(?i)\b(?:(?:down|up)?load|fetch|resolv|sav|writ|map|filter|tokeniz|generat|extract"
    r"|eval|val|test|predict|sanity)"
)
_ELAPSED = re.compile(r"\[(?:(\d{1,6}):)?(\d\d):(\d\d)<")
_STEPS_TO_SETTLE = 50


@dataclass
class _Bar:
    title: str
    total: int
    step: int
    elapsed: int
    seconds: float | None
    has_loss: bool

    def goes_on_as(self, other: "_Bar") -> bool:
        if self.title != other.title:  # as with each epoch
            return self.total == other.total and _words(self.title) == _words(other.title)
        return self.total == other.total and not self.step >= self.total > other.step

    def has_false_rate(self, first: "_Bar") -> bool:
        """A resumed bar leaps to its step, and its smoothed rate counts those steps for a while."""
        if not first.step < self.step < first.step + _STEPS_TO_SETTLE:
            return False
        # The elapsed time is in whole seconds.
        pace = (self.elapsed - first.elapsed - 1) / (self.step - first.step)
        has_leapt = first.step > 1 and first.step * pace > 2 * (first.elapsed + 1)
        return has_leapt and pace > 1.1 * (self.seconds or 0)

    def gives_way_to(self, other: "_Bar") -> bool:
        if self.has_loss != other.has_loss:
            return other.has_loss
        is_next_epoch = self.title != other.title and _words(self.title) == _words(other.title)
        # A bar that has run for longer than this one cannot be inside it.
        return self.step >= self.total or is_next_epoch or other.elapsed > self.elapsed


class Reader:
    cues: tuple[str, ...] = CUES

    def __init__(self, seen: SeenFields) -> None:
        self._seen = seen
        self._bars, self._losses = Patterns(TQDM), Patterns(TRANSFORMERS)
        self._trainer = TQDM.name
        self._epochs = TitledEpochs()
        self._bar: _Bar | None = None
        self._first_drawing: _Bar | None = None
        self._passed_over: _Bar | None = None
        self._loss: float | None = None
        """The last that was printed. It stands for the hundreds of steps until the next."""
        self._has_ended = False
        """A run has ended or started again, so the next loss may be that of another bar."""

    def forget(self) -> None:
        self._has_ended, self._loss, self._passed_over = True, None, None

    def read(self, line: Line) -> list[Event]:
        found = self._bars.find(line.text)
        events = self._read_bar(found) if found else []
        if found := self._losses.find(line.text):
            self._trainer = TRANSFORMERS.name
            events += self._read_end() if found.kind == "end" else self._read_loss(found)
        return events

    def _read_bar(self, found: Found) -> list[Event]:
        text, step, total = found.match.string, found.count("step"), found.count("total")
        title = named[1] if (named := _TITLE.search(text, 0, found.match.start() + 1)) else ""
        if not (step and total) or _NOT_TRAINING.search(title):
            return []
        fields = SeenFields()  # kept only if this is the bar to follow
        figures = self._bars.figures(found, fields)
        bar = _Bar(title, total, step, _elapsed(text), figures.get("seconds"), "loss" in figures)
        last = self._bar
        events: list[Event] = []
        if last and last.goes_on_as(bar):
            bar.has_loss |= last.has_loss
            if bar.step < last.step:
                self._loss = None
        elif last is None or last.gives_way_to(bar):
            self._epochs, self._loss = TitledEpochs(), None
            events.append(NewCount())
        else:
            self._passed_over = bar
            return []
        self._seen.add(fields.values)
        self._loss = figures.get("loss", self._loss)
        return events + self._follow(bar)

    def _read_loss(self, found: Found) -> list[Event]:
        self._loss = self._losses.figures(found, self._seen).get("loss")
        next_run = self._passed_over if self._has_ended else None
        self._has_ended = False
        if (bar := next_run or self._bar) is None:
            return [TrainingStep(self._trainer, 0, numbered=False, loss=self._loss)]
        bar.has_loss = True
        return [Start(), *self._follow(bar)] if next_run else self._follow(bar)

    def _read_end(self) -> list[Event]:
        self._has_ended = True
        if self._bar is None:
            return []
        self._bar.has_loss = True  # so that a last evaluation does not take its place
        return [*self._follow(self._bar), End()]

    def _follow(self, bar: _Bar) -> list[Event]:
        is_anew = self._bar is None or bar.step < self._bar.step or bar.elapsed < self._bar.elapsed
        if self._first_drawing is None or is_anew or bar.total != self._first_drawing.total:
            self._first_drawing = bar
        seconds = None if bar.has_false_rate(self._first_drawing) else bar.seconds
        self._bar, self._passed_over = bar, None
        step, length = self._epochs.place(bar.title, bar.step, bar.total)
        return [length, TrainingStep(self._trainer, step, seconds=seconds, loss=self._loss)]


def _words(title: str) -> str:
    return re.sub(r"\d+", "", title)


def _elapsed(text: str) -> int:
    if (found := _ELAPSED.search(text)) is None:
        return 0
    hours, minutes, seconds = map(int, found.groups("0"))
    return 3_600 * hours + 60 * minutes + seconds
