"""A run's steps, each counted once, through many hosts' copies and through restarts."""

import dataclasses
import math
from collections import deque

from slicefleet.progress.arithmetic.hosts import HostTimes
from slicefleet.progress.events import TrainingStep
from slicefleet.progress.line import MOST_HOSTS, Line

WARM_UP_STEPS = 3
"""Compilation and buffered metrics make the first timings false, both ways."""
FEWEST_TIMINGS = 3
"""With three, the median is still right when a fourth timing is false too."""
WINDOW = 50

_USUAL_LAG = 2
_STEP_FIELDS = [each.name for each in dataclasses.fields(TrainingStep)]
_HALF_YEAR = 183 * 86_400  # absl's clock has no year, so it runs backwards at New Year


class Attempt:
    """The steps from one start of the trainer to the next."""

    def __init__(self) -> None:
        self.recent: deque[TrainingStep] = deque(maxlen=WINDOW)
        self.hosts: dict[str, int] = {}
        self.host_times = HostTimes()
        self.time: float | None = None
        self.diverged_at: int | None = None
        self.exit_code: int | None = None
        self.has_ended = False
        self._warm_from = 0
        self._timed_seconds = 0.0
        self._timed_steps = 0

    @property
    def latest(self) -> TrainingStep | None:
        return self.recent[-1] if self.recent else None

    def add(self, step: TrainingStep, time: float | None) -> None:
        latest = self.latest
        if latest and latest.number == step.number:
            self.recent[-1] = _merged(latest, step)
        else:
            if latest is None:
                self._warm_from = step.number + WARM_UP_STEPS
            elif latest.seconds and self.is_warm(latest):
                self._timed_seconds += latest.seconds
                self._timed_steps += 1
            self.recent.append(step)
            self.time, self.exit_code, self.has_ended = time, None, False
        if step.loss is not None and math.isfinite(step.loss):
            self.diverged_at = None
        elif step.loss is not None and self.diverged_at is None:
            self.diverged_at = step.number

    def steady_steps(self) -> list[TrainingStep]:
        """The recent steps whose timings can be trusted; none during warm-up."""
        timed = [step for step in self.recent if step.seconds and self.is_warm(step)]
        return timed if len(timed) >= FEWEST_TIMINGS else [s for s in timed if s.averaged]

    def early_steps(self) -> list[TrainingStep]:
        """In warm-up, the last two steps if they agree: enough for a speed, but not for an ETA."""
        pair = [step for step in self.recent if step.seconds][-2:]
        times = [step.seconds or 0 for step in pair]
        return pair if len(pair) == 2 and math.isclose(*times, rel_tol=0.05) else []

    def mean_seconds(self) -> float | None:
        """Unlike the median, this counts the pauses for checkpoints and evaluation."""
        return self._timed_seconds / self._timed_steps if self._timed_steps >= WINDOW else None

    def is_warm(self, step: TrainingStep) -> bool:
        return step.averaged or step.number >= self._warm_from


class History:
    """The whole run for a chart, in bounded memory: a long one keeps every 2nd, 4th... step."""

    _MOST = 2_000

    def __init__(self) -> None:
        self._kept: list[TrainingStep] = []
        self._last: TrainingStep | None = None
        self._stride = 1
        self._count = 0

    def add(self, step: TrainingStep) -> None:
        if self._last and self._last.number < step.number:
            if self._count % self._stride == 0:
                self._kept.append(self._last)
            self._count += 1
        while self._kept and self._kept[-1].number >= step.number:  # undone by a restore
            self._kept.pop()
        if len(self._kept) > self._MOST:
            del self._kept[1::2]
            self._stride *= 2
        self._last = step

    def steps(self) -> list[TrainingStep]:
        return [*self._kept, self._last] if self._last else []


class TrainingRun:
    def __init__(self) -> None:
        self.attempt = Attempt()
        self.history = History()
        self.restarts = 0
        self.latest: TrainingStep | None = None
        self.has_shown_start = False
        self._lag = _USUAL_LAG
        self._doubted: Attempt | None = None
        """The attempt before a fall in the step number that may yet prove to be a slow host."""

    def start(self, line: Line) -> None:
        """The trainer says that it starts. Every host says so, and more than once."""
        self.has_shown_start = True
        if self.attempt.latest is None:
            self.attempt.exit_code = None  # of a try that ended before its first step
        elif not self._is_old(line) and not self._is_new_host(line):
            self._restart()

    def exit(self, code: int) -> None:
        self.attempt.exit_code = self.attempt.exit_code or code  # one host's failure is the job's

    def add(self, step: TrainingStep, line: Line) -> None:
        self._settle_doubt(step)
        latest = self.attempt.latest
        behind = latest.number - step.number if latest else 0
        if behind > 0 and self._has_gone_back(step, line, behind):
            before = self.attempt
            self._restart()
            self._doubted = None if line.host else before
            behind = 0
        if line.host and len(self.attempt.hosts) < MOST_HOSTS:
            self.attempt.hosts[line.host] = step.number
        if behind <= 0:
            self.attempt.add(step, line.time)
            self.latest = self.attempt.recent[-1]
            self.history.add(self.latest)
        if line.host and step.seconds and self.attempt.is_warm(step):
            self.attempt.host_times.add(line.host, step.number, step.seconds)

    def only_step(self) -> list[TrainingStep]:
        """A single line from the middle of a run, as someone might paste it."""
        step = self.latest
        if step is None or self.has_shown_start or self.restarts or len(self.attempt.recent) > 1:
            return []
        has_speed = step.seconds or step.tflops_per_device
        return [step] if has_speed and step.number >= WARM_UP_STEPS else []

    def _restart(self) -> None:
        self.attempt, self._doubted = Attempt(), None
        self.restarts += 1

    def _has_gone_back(self, step: TrainingStep, line: Line, behind: int) -> bool:
        """Whether an earlier step is being run again, rather than printed by a slower host."""
        if self._is_old(line) or self._is_new_host(line):
            return False
        if line.host in self.attempt.hosts:
            return step.number < self.attempt.hosts[line.host]
        return behind > self._lag

    def _settle_doubt(self, step: TrainingStep) -> None:
        """If the old count goes on, skipping the steps between, there was no restart."""
        old, new = self._doubted and self._doubted.latest, self.attempt.latest
        if self._doubted and old and new and step.number > old.number:
            if step.number == old.number + 1 and new.number < old.number:
                self._lag = step.number - self.attempt.recent[0].number + _USUAL_LAG
                self.attempt = self._doubted
                self.restarts -= 1
                for undone in self.attempt.recent:
                    self.history.add(undone)
            self._doubted = None

    def _is_old(self, line: Line) -> bool:
        if line.time is None or self.attempt.time is None:
            return False
        return 0 < self.attempt.time - line.time < _HALF_YEAR

    def _is_new_host(self, line: Line) -> bool:
        return bool(line.host and self.attempt.hosts and line.host not in self.attempt.hosts)


def _merged(first: TrainingStep, second: TrainingStep) -> TrainingStep:
    """Two printings of one step, either of which may be cut short."""
    if second.seconds is not None and second.loss is not None:
        return second
    values = ((name, getattr(second, name)) for name in _STEP_FIELDS)
    known = {name: value for name, value in values if value is not None}
    known["averaged"] = first.averaged or second.averaged
    return dataclasses.replace(first, **known)
