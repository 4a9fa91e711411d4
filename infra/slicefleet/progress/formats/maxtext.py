"""MaxText's log. Its step line has gained and lost fields, so they are matched by whole key."""

import re
from dataclasses import replace

from pulumi_slicefleet.trainers import MAXTEXT, MAXTEXT_LENGTH, MAXTEXT_STEP, TUNIX
from slicefleet.progress.events import Event, Setting, Start, TrainingStep
from slicefleet.progress.formats import table
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.formats.numbers import count_in, number_in, positive
from slicefleet.progress.line import Line

_OWN_CUES = ("deactivation step", "Num_devices", "estoring ", "Elastic attempt")
CUES = (*MAXTEXT.cues, *TUNIX.cues, *_OWN_CUES)

_STEP = re.compile(MAXTEXT_STEP.pattern)
_PROFILED = "profiler activation/deactivation "
_STEPS = re.compile(MAXTEXT_LENGTH.pattern)
_DEVICES = re.compile(r"Num_devices: ([1-9]\d{0,8})\b")
_RESTORE = re.compile(r"[Rr]estoring (?:checkpoint|from this run)|Elastic attempt \d")
_FIELDS_LENGTH = 2_000


class Reader:
    """Reads Tunix too. MaxText's post-training runs on it, and then counts from 1 as it does."""

    cues: tuple[str, ...] = CUES

    def __init__(self, seen: SeenFields) -> None:
        self._seen = seen
        self._tunix = table.Reader(TUNIX, seen)
        self._first_step = 0
        self._has_own_steps = False

    def forget(self) -> None:
        self._tunix.forget()
        self._has_own_steps = False

    def read(self, line: Line) -> list[Event]:
        _, *found = _STEP.split(line.text.replace(_PROFILED, ""))
        if found:  # more than one, where two hosts wrote at once
            self._has_own_steps = True
            return [
                self._step(number, rest[:_FIELDS_LENGTH])
                for written, rest in zip(found[::2], found[1::2], strict=True)
                if (number := count_in(written)) is not None
            ]
        if MAXTEXT_LENGTH.cue in line.text:
            self.forget()
            self._first_step = 0
            steps = count_in(said["total"]) if (said := _STEPS.search(line.text)) else None
            return [Start(), Setting("steps", steps)] if steps else [Start()]
        if devices := _DEVICES.search(line.text):
            return [Setting("devices", int(devices[1]))]
        if any(cue in line.text for cue in _OWN_CUES) and _RESTORE.search(line.text):
            return [Start()]
        return self._from_tunix(line)

    def _from_tunix(self, line: Line) -> list[Event]:
        events = self._tunix.read(line)
        if not (events and isinstance(step := events[-1], TrainingStep)):
            return []
        self._first_step = step.first_step
        if self._has_own_steps:  # which say more, and which Tunix's can trail
            return []
        return [replace(step, trainer=MAXTEXT.name) if step.tflops_per_device else step]

    def _step(self, number: int, text: str) -> TrainingStep:
        fields = {"completed step": float(number)}
        for pair in text.split(","):
            key, _, written = pair.partition(":")
            if (value := number_in(written)) is not None:
                fields.setdefault(key.strip(), value)
        self._seen.add(fields)
        return TrainingStep(
            MAXTEXT.name,
            number,
            first_step=self._first_step,
            seconds=positive(fields.get("seconds")),
            loss=fields.get("loss"),
            tflops_per_device=positive(fields.get("TFLOP/s/device", fields.get("TFLOP/s"))),
            tokens_per_second_per_device=positive(fields.get("Tokens/s/device")),
        )
