"""The lines of a trainer that the user describes with `--pattern`."""

import re

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.wording import listed
from slicefleet.progress.events import Event, Setting, TrainingStep
from slicefleet.progress.formats.clock import Clock
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.formats.numbers import count_in, number_in, positive
from slicefleet.progress.line import Line

NAME = "pattern"

_GROUPS = ("step", "loss", "seconds", "total")
_EXAMPLE = r"--pattern 'iter (?P<step>\d+): loss (?P<loss>\S+)'"
_LONGEST_TEXT = 4_000
_KUBECTL_PREFIX = re.compile(r"^(?:\[pod/\S+\] )?(?:\d{4}-\d\d-\d\dT\S+ )?")


class StepPattern:
    def __init__(self, text: str) -> None:
        try:
            self._regex = re.compile(text)
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(
                f"--pattern is not a regular expression: {error}.",
                f"Write it as Python's `re` takes it, in single quotes: {_EXAMPLE}.",
            ) from None
        if unknown := [name for name in self._regex.groupindex if name not in _GROUPS]:
            raise UsageError(
                f"--pattern has a group that means nothing here: {listed(unknown)}.",
                f"The groups are {listed(_GROUPS)}. Only step is required.",
            )
        if "step" not in self._regex.groupindex:
            raise UsageError(
                "--pattern has no group named step.",
                f"Put (?P<step>...) around the step's number: {_EXAMPLE}.",
            )
        self._may_be_anchored = "^" in text.replace("[^", "") or r"\A" in text

    def search(self, text: str) -> re.Match[str] | None:
        found = self._regex.search(text, 0, _LONGEST_TEXT)
        if found is None and self._may_be_anchored:  # to the start of the trainer's own text
            return self._regex.search(_KUBECTL_PREFIX.sub("", text), 0, _LONGEST_TEXT)
        return found


class Reader:
    cues: tuple[str, ...] = ("",)  # which every line holds

    def __init__(self, pattern: StepPattern, seen: SeenFields) -> None:
        self._pattern = pattern
        self._seen = seen
        self._first_step = 1
        self.forget()

    def forget(self) -> None:
        self._clock = Clock()

    def read(self, line: Line) -> list[Event]:
        found = self._pattern.search(line.text)
        groups = found.groupdict() if found else {}
        step, total = count_in(groups.get("step")), count_in(groups.get("total"))
        if step is None:
            return []
        self._first_step = min(self._first_step, step)
        loss, seconds = (number_in(groups.get(name) or "") for name in ("loss", "seconds"))
        fields: dict[str, float | None]
        fields = {"step": step, "loss": loss, "seconds": seconds, "total": total}
        self._seen.add({name: value for name, value in fields.items() if value is not None})
        clocked = self._clock.seconds(step, line)
        seconds = positive(seconds) or clocked
        return [
            *([Setting("steps", total)] if total else []),
            TrainingStep(NAME, step, first_step=self._first_step, seconds=seconds, loss=loss),
        ]
