"""Follows a log, and tells where its run stands at any moment."""

import contextlib
import threading
from collections.abc import Iterable
from dataclasses import replace

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.trainers import TRAINERS
from slicefleet.progress.arithmetic.flops import model_of
from slicefleet.progress.arithmetic.hardware import hardware_of
from slicefleet.progress.arithmetic.summary import summarize
from slicefleet.progress.events import TrainingStep
from slicefleet.progress.formats.cues import Cues
from slicefleet.progress.formats.custom import StepPattern
from slicefleet.progress.line import Line
from slicefleet.progress.log import Log
from slicefleet.progress.options import Options
from slicefleet.progress.reading.lines import lines_among
from slicefleet.progress.reading.order import Spool
from slicefleet.progress.report import Progress


class NoStepsError(SlicefleetError):
    def __init__(self, *, has_pattern: bool = False) -> None:
        if has_pattern:
            fix = (
                "No line fits --pattern with a number in its group `step`. "
                "It is tried on one line at a time, without colour codes."
            )
        else:
            fix = (
                f"The formats understood are {', '.join(each.title for each in TRAINERS)}. For any "
                r"other, describe its line: --pattern 'iter (?P<step>\d+)'. The log may be plain "
                "text, or a Cloud Logging export in JSON, CSV or YAML."
            )
        super().__init__("The log has no step lines.", f"{fix} A job has none while it compiles.")


class Follower:
    """Reads a log on one thread while another may ask where it stands."""

    def __init__(self, options: Options) -> None:
        self._pattern = None if options.pattern is None else StepPattern(options.pattern)
        self.cues = Cues(self._pattern)
        """By which the lines to give to `read` are found."""
        self.log = Log(self._pattern)
        self._given = (options, hardware_of(options), model_of(options))
        self._lock = threading.Lock()

    def read(self, lines: Iterable[Line]) -> None:
        with contextlib.closing(Spool()) as spool:
            self.log = Log(self._pattern, on_step=spool.see_step)
            for line in lines:
                with self._lock:
                    spool.keep(line)
                    self.log.add(line)
            with self._lock:
                self.log.catch_up()
                if spool.out_of_order():
                    self.log = Log(self._pattern)
                    for line in spool.in_order():
                        self.log.add(line)

    def cut_short(self) -> None:
        options, hardware, model = self._given
        self._given = (replace(options, cut_short=True), hardware, model)

    def now(self) -> tuple[Progress | None, list[TrainingStep]]:
        with self._lock:
            account = self.log.account()
            run = account.run
            return summarize(run, account.settings, *self._given), run.history.steps()

    def result(self) -> tuple[Progress, list[TrainingStep]]:
        progress, history = self.now()
        if progress is None:
            raise NoStepsError(has_pattern=self._pattern is not None)
        return progress, history


def measure(lines: Iterable[str], options: Options | None = None) -> Progress:
    """Where the run stands after these lines of its log."""
    follower = Follower(options or Options())
    follower.read(lines_among(lines, follower.cues))
    return follower.result()[0]
