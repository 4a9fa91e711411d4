"""Reads the lines of any trainer that the table describes."""

import re
from dataclasses import dataclass

from pulumi_slicefleet.trainers import Kind, TrainerFormat
from slicefleet.progress.events import Event, Setting, TrainingStep
from slicefleet.progress.formats.clock import Clock
from slicefleet.progress.formats.epochs import Epoch, MeasuredEpochs
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.formats.numbers import count_in, in_seconds, number_in, positive
from slicefleet.progress.line import MOST_HOSTS, Line

# Around the cue. A pattern's time can grow with the square of the text's length.
_BEFORE, _AFTER = 400, 2_000
# What stands before the word `step` in an evaluation's line, and among a bar's own fields.
_NO_STEP_LINE = re.compile(r"(?i)\b(?:eval|val|test)[a-z]*[ _:]*$|\[[\d:]+<[^\]]*$")


@dataclass(slots=True)
class Found:
    kind: Kind
    match: re.Match[str]

    def count(self, group: str) -> int | None:
        return count_in(self.match[group]) if group in self.match.re.groupindex else None


class Patterns:
    """One entry of the table, compiled."""

    def __init__(self, trainer: TrainerFormat) -> None:
        self._lines = [(each, re.compile(each.pattern)) for each in trainer.lines]
        self._figures = [(each, re.compile(each.pattern)) for each in trainer.figures]
        self._loss = re.compile(trainer.loss)

    def find(self, text: str) -> Found | None:
        for line, pattern in self._lines:
            at = text.find(line.cue)
            if at >= 0 and (match := pattern.search(text[max(at - _BEFORE, 0) : at + _AFTER])):
                return Found(line.kind, match)
        return None

    def figures(self, found: Found, seen: SeenFields) -> dict[str, float]:
        """The line's numbers by their use. `seen` gets them by the trainer's names for them."""
        text = found.match.string
        named: dict[str, float] = {}
        used: dict[str, float] = {}
        if (step := found.count("step")) is not None:
            named["step"] = step
        label = self._loss.search(text)
        if label and (loss := number_in(text[label.end() :])) is not None:
            named["loss"] = used["loss"] = loss
        for figure, pattern in self._figures:
            match = pattern.search(text)
            if match and (value := number_in(match[1].replace(",", ""))) is not None:
                named[figure.name] = in_seconds(value, match[2]) if pattern.groups > 1 else value
                if figure.use and positive(named[figure.name]):
                    used[figure.use] = named[figure.name]
        seen.add(named)
        return used


class Reader:
    def __init__(self, trainer: TrainerFormat, seen: SeenFields) -> None:
        self.cues = trainer.cues
        self._trainer = trainer
        self._patterns = Patterns(trainer)
        self._seen = seen
        self._first_step = 1 if trainer.first_step is None else trainer.first_step
        self._epochs: dict[str | None, Epoch] = {}
        """By host. Under None is the latest of any, for a line that has lost its prefix."""
        self.forget()

    def forget(self) -> None:
        self._clock = Clock()
        self._measured = MeasuredEpochs()
        self._first_mean_at: int | None = None

    def read(self, line: Line) -> list[Event]:
        found = self._patterns.find(line.text)
        if found is None:
            return []
        step, total = found.count("step"), found.count("total")
        if found.kind == "epoch" and (line.host in self._epochs or len(self._epochs) < MOST_HOSTS):
            epoch = Epoch(found.count("epoch") or 1, found.count("epochs") or 1)
            self._epochs[line.host] = self._epochs[None] = epoch
        if step is None:
            return [Setting("steps", total)] if total else []
        if found.kind == "likely-step" and _NO_STEP_LINE.search(
            found.match.string, 0, found.match.start()
        ):
            return []
        if work := found.count("work"):
            step, end = self._measured.place(step, number_in(found.match["done"]) or 0, work)
            settings = [Setting("steps_by_end_of_epoch", end)] if end else []
        elif placed := self._place(step, total, line.host):
            step, total = placed
            settings = [Setting("steps", total)] if total else []
        else:
            return []
        return [*settings, self._step(step, self._patterns.figures(found, self._seen), line)]

    def _place(
        self, step: int, total: int | None, host: str | None
    ) -> tuple[int, int | None] | None:
        epoch = self._epochs.get(host)
        return epoch.place(step, total) if epoch and total else (step, total)

    def _step(self, number: int, figures: dict[str, float], line: Line) -> TrainingStep:
        if number == 0 and self._trainer.first_step is None:
            self._first_step = 0
        mean, clocked = figures.get("mean_seconds"), self._clock.seconds(number, line)
        if mean and self._first_mean_at is None:
            self._first_mean_at = number
        percent = figures.get("mfu_percent")
        return TrainingStep(
            self._trainer.name,
            number,
            first_step=self._first_step,
            seconds=mean or figures.get("seconds") or clocked,
            averaged=bool(mean) and number != self._first_mean_at,  # the first holds compilation
            loss=figures.get("loss"),
            tflops_per_device=figures.get("tflops"),
            tokens_per_second_per_device=figures.get("tokens"),
            samples_per_second=figures.get("samples"),
            mfu=percent and percent / 100,
        )
