"""MaxText's log. Its step line has gained and lost fields, so they are matched by whole key."""

import re
from collections.abc import Iterator

from slicefleet.progress.events import Event, Setting, Start, TrainingStep
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.formats.numbers import number_in, positive
from slicefleet.progress.line import Line

# The comma keeps a line that is cut short inside the number from reading as an earlier step.
_STEP = re.compile(r"completed (?:profiler activation/deactivation )?step: *(\d{1,12}) *,")
_STEPS = re.compile(r"Config param steps: (-?\d{1,12})\b")
_DEVICES = re.compile(r"Num_devices: ([1-9]\d{0,8})\b")
_RESTORE = re.compile(r"[Rr]estoring (?:checkpoint|from this run)|Elastic attempt \d")
_FIELDS_LENGTH = 2_000


def parse(line: Line, seen: SeenFields) -> Iterator[Event]:
    _, *found = _STEP.split(line.text)
    if found:  # more than one, where two hosts wrote at once
        for number, rest in zip(found[::2], found[1::2], strict=True):
            yield _step(int(number), rest[:_FIELDS_LENGTH], seen)
    elif steps := _STEPS.search(line.text):
        yield Start()
        if int(steps[1]) > 0:
            yield Setting("steps", int(steps[1]))
    elif devices := _DEVICES.search(line.text):
        yield Setting("devices", int(devices[1]))
    elif _RESTORE.search(line.text):
        yield Start()


def _step(number: int, text: str, seen: SeenFields) -> TrainingStep:
    fields = {"completed step": float(number)}
    for pair in text.split(","):
        key, _, written = pair.partition(":")
        if (value := number_in(written)) is not None:
            fields.setdefault(key.strip(), value)
    seen.add(fields)
    return TrainingStep(
        "maxtext",
        number,
        seconds=positive(fields.get("seconds")),
        loss=fields.get("loss"),
        tflops_per_device=positive(fields.get("TFLOP/s/device", fields.get("TFLOP/s"))),
        tokens_per_second_per_device=positive(fields.get("Tokens/s/device")),
    )
