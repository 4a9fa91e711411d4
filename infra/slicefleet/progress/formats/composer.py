"""Composer's console log: a header such as `[batch=3/100]:`, then a `Train key: value` a line."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pulumi_slicefleet.trainers import COMPOSER
from slicefleet.progress.events import Event, Setting, Start, TrainingStep
from slicefleet.progress.formats.fields import MOST_FIELDS, SeenFields
from slicefleet.progress.formats.numbers import number_in, positive
from slicefleet.progress.line import Line

CUES = (
    *COMPOSER.cues,
    "[sample=",
    "[token=",
    "[second=",
    "[iteration=",
    "max_duration",
    "composer_version",
    "num_gpus_per_node",
    "num_nodes",
    "remaining_estimate_unit",
)

_HEADER = re.compile(
    r"(?:\[epoch=(?P<epoch>\d{1,9})\])?"
    r"\[(?P<unit>batch|sample|token|second|iteration)=(?P<at>\d{1,18})(?:/(?P<of>\d{1,18}))?\]"
)
_FIELD = re.compile(r"\bTrain ([^\s:]{1,100}): (.{1,40})")
_CONFIG = re.compile(
    r"\b(composer_version|num_gpus_per_node|num_nodes|max_duration): (\d{1,9})(ep)?"
)
_TIME_UNIT = re.compile(r"remaining_estimate_unit: (seconds|minutes|hours|days)")
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3_600, "days": 86_400}

_ROUNDING = 0.00005  # Composer prints four decimals
_SHORTEST_SPAN = 20 * 2 * _ROUNDING * 3_600  # `time/train` is in hours: keep its error under 5%


@dataclass
class Block:
    """A header and the fields read under it so far."""

    line: Line
    header: Mapping[str, str | None]
    """Empty for fields that come before any header."""
    fields: dict[str, float] = field(default_factory=dict)
    told: bool = False

    @property
    def number(self) -> int | None:
        epoch, at, of = (self.header.get(name) for name in ("epoch", "at", "of"))
        if at and self.header["unit"] == "batch" and epoch in (None, "1"):
            return int(at)
        before = self.fields.get("time/batch", -1)
        if 0 <= before < 1e12:
            return int(before) + 1
        return max(int(epoch) - 1, 0) * int(of) + int(at) if epoch and at and of else None

    @property
    def clock(self) -> float | None:
        hours = positive(self.fields.get("time/train"))
        return hours * 3_600 if hours else self.line.time

    def rate(self, name: str) -> float | None:
        return positive(self.fields.get(f"throughput/{name}"))

    def per_batch(self, unit: str) -> float | None:
        """Samples or tokens in a batch, on average so far."""
        seen, batches = (positive(self.fields.get(f"time/{each}")) for each in (unit, "batch"))
        return seen / batches if seen and batches else None

    def speed(self, unit: str, seconds: float | None) -> float | None:
        """Samples or tokens a second: as logged, or from the counts while that is absent."""
        count = self.per_batch(unit)
        return self.rate(f"{unit}s_per_sec") or (count / seconds if count and seconds else None)

    def mean_seconds(self) -> float | None:
        """A slow run's `batches_per_sec` has a digit or two; samples a second keeps more."""
        batches, samples = self.rate("batches_per_sec"), self.rate("samples_per_sec")
        if samples and (batch_size := self.per_batch("sample")):
            finer = samples / batch_size
            if batches is None or abs(finer - batches) <= _ROUNDING:
                return 1 / finer
        return 1 / batches if batches else None


class Parser:
    cues: tuple[str, ...] = CUES

    def __init__(self, seen: SeenFields) -> None:
        self.block: Block | None = None
        self._headless = Block(Line(""), {})
        self._seen = seen
        self._config: dict[str, int] = {}
        self._estimate_unit = _SECONDS["hours"]
        self._timed_from: tuple[int, float] | None = None
        self._clocked: float | None = None

    def forget(self) -> None:
        """After a start, the same header is a new step, and the clock has a gap in it."""
        self.block = self._timed_from = self._clocked = None

    def extend(self, line: Line) -> bool:
        """Add `line` to the open block, if it is one of its fields."""
        pair = _FIELD.search(line.text) if "Train " in line.text else None
        if pair is None or not (self.block or "/" in pair[1]):
            return False
        block = self.block or self._headless
        if (value := number_in(pair[2])) is not None and len(block.fields) < MOST_FIELDS:
            block.fields[pair[1]] = value
            block.told = False
        return self.block is not None

    def without_header(self, seen: SeenFields) -> TrainingStep | None:
        """What the fields say that were pasted without their header."""
        seen.add(self._headless.fields)
        return self._step(self._headless) if self._headless.fields else None

    def read(self, line: Line) -> Iterator[Event]:
        if header := _HEADER.search(line.text):
            if self.block is None or header.groupdict() != self.block.header:  # else a copy
                self._open(Block(line, header.groupdict()))
        elif unit := _TIME_UNIT.search(line.text):
            self._estimate_unit = _SECONDS[unit[1]]
        elif config := _CONFIG.search(line.text):
            if config[1] == "composer_version":
                self.forget()
                yield Start()
            elif config[1] != "max_duration" or config[3]:
                self._config[config[1]] = int(config[2])

    def news(self) -> Iterator[Event]:
        """What the open block says so far. Nothing marks its end, so this is asked repeatedly."""
        block = self.block
        if block is None or block.told or (number := block.number) is None:
            return
        block.told = True
        self._seen.add(block.fields)
        if steps := self._total_steps(block, number):
            yield Setting("steps", steps)
        if devices := self._devices(block):
            yield Setting("devices", devices)
        yield self._step(block)

    def _step(self, block: Block) -> TrainingStep:
        mean = block.mean_seconds()
        seconds = mean or self._clocked_seconds(block)
        flops = block.rate("device/flops_per_sec")
        left = positive(block.fields.get("time/remaining_estimate"))
        return TrainingStep(
            COMPOSER.name,
            block.number or 0,
            numbered=block.number is not None,
            seconds=seconds,
            averaged=mean is not None,
            loss=block.fields.get("loss/train/total", block.fields.get("loss/train")),
            tflops_per_device=flops and flops / 1e12,
            tokens_per_second_per_device=block.rate("device/tokens_per_sec"),
            tokens_per_second=block.speed("token", seconds),
            samples_per_second=block.speed("sample", seconds),
            mfu=block.rate("device/mfu"),
            seconds_left=left and left * self._estimate_unit,
        )

    def _open(self, block: Block) -> None:
        last, self.block = self.block, block
        if last is None or last.number is None or last.clock is None:
            return
        self._clocked = self._clocked_seconds(last)
        since = self._timed_from
        if (
            since is None
            or last.number < since[0]
            or not 0 <= last.clock - since[1] < _SHORTEST_SPAN
        ):
            self._timed_from = (last.number, last.clock)

    def _clocked_seconds(self, block: Block) -> float | None:
        """Step time from the clock, for the batches before the throughput window is full."""
        if self._timed_from is None or block.number is None or block.clock is None:
            return None
        steps, span = block.number - self._timed_from[0], block.clock - self._timed_from[1]
        return span / steps if steps > 0 and span >= _SHORTEST_SPAN else self._clocked

    def _total_steps(self, block: Block, number: int) -> int | None:
        at, of = int(block.header["at"] or 0), int(block.header["of"] or 0)
        if not block.header["epoch"]:
            return -(-of * number // at) if at else None  # any unit, at the pace so far
        if at == of and block.fields.get("time/remaining_estimate") == 0:
            return number
        return of * self._config.get("max_duration", 0)  # the header counts one epoch only

    def _devices(self, block: Block) -> int | None:
        for rate in ("flops_per_sec", "tokens_per_sec", "samples_per_sec"):
            whole, each = block.rate(rate), block.rate(f"device/{rate}")
            if whole and each and whole / each * _ROUNDING / each < 0.5:
                return round(whole / each)
        return self._config.get("num_gpus_per_node", 0) * self._config.get("num_nodes", 0)
