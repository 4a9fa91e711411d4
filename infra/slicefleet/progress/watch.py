"""Follow a log and report on it: what `progress` and `job progress` both call."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rich.console import Console, RenderableType
from rich.live import Live

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.commands.progress import display
from slicefleet.commands.terminal import print_json
from slicefleet.progress.arithmetic.flops import model_of
from slicefleet.progress.arithmetic.hardware import hardware_of
from slicefleet.progress.events import Step
from slicefleet.progress.formats.fields import meaning
from slicefleet.progress.log import Log
from slicefleet.progress.options import Options
from slicefleet.progress.plot import check_plot, draw
from slicefleet.progress.reading.lines import Line, lines_in
from slicefleet.progress.reading.order import Spool
from slicefleet.progress.report import Progress, summarize


class NoStepsError(SlicefleetError):
    def __init__(self) -> None:
        super().__init__(
            "The log has no step lines.",
            "The formats understood are MaxText's (`completed step: 3, seconds: 0.282, ...`) and "
            "Composer's (`[batch=3/100]:`, then `Train key: value` lines), as plain text or as a "
            "Cloud Logging export in JSON, CSV or YAML. A job has none while it compiles.",
        )


class Follower:
    """Reads a log on one thread while another may ask where it stands."""

    def __init__(self, options: Options) -> None:
        self.log = Log()
        self._given = (options, hardware_of(options), model_of(options))
        self._lock = threading.Lock()

    def read(self, lines: Iterable[Line]) -> None:
        with contextlib.closing(Spool()) as spool:
            self.log = Log(on_step=spool.see_step)
            for line in lines:
                with self._lock:
                    spool.keep(line)
                    self.log.add(line)
            with self._lock:
                self.log.catch_up()
                if spool.out_of_order():
                    self.log = Log()
                    for line in spool.in_order():
                        self.log.add(line)

    def cut_short(self) -> None:
        options, hardware, model = self._given
        self._given = (replace(options, cut_short=True), hardware, model)

    def now(self) -> tuple[Progress | None, list[Step]]:
        with self._lock:
            self.log.catch_up()
            return summarize(self.log, *self._given), self.log.run.history.steps()

    def result(self) -> tuple[Progress, list[Step]]:
        progress, history = self.now()
        if progress is None:
            raise NoStepsError
        return progress, history


def measure(lines: Iterable[str], options: Options | None = None) -> Progress:
    """Where the run stands after these lines of its log."""
    follower = Follower(options or Options())
    follower.read(_cued(lines))
    return follower.result()[0]


def watch(
    lines: Iterable[str],
    options: Options,
    *,
    as_json: bool = False,
    plot: Path | None = None,
    explain: bool = False,
    was_cut_short: Callable[[], bool] = lambda: False,
) -> None:
    """Show a run's progress as its lines come, and report when they end or on Ctrl-C.

    `was_cut_short` is asked once they have ended: the job may have failed meanwhile.
    """
    report(
        _cued(lines),
        options,
        as_json=as_json,
        plot=plot,
        explain=explain,
        was_cut_short=was_cut_short,
    )


def report(
    lines: Iterable[Line],
    options: Options,
    *,
    as_json: bool,
    plot: Path | None,
    explain: bool,
    was_cut_short: Callable[[], bool] = lambda: False,
) -> None:
    if plot:
        check_plot(plot)
    follower = Follower(options)
    console = Console(highlight=False)
    ascii_only = console.options.ascii_only

    def view() -> RenderableType:
        progress, history = follower.now()
        if progress is None:
            return "Waiting for the first step..."
        return display.panel(progress, history, ascii_only=ascii_only)

    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        if console.is_terminal and not as_json:
            stack.enter_context(Live(get_renderable=view, console=console, transient=True))
        follower.read(lines)
        if was_cut_short():
            follower.cut_short()

    progress, history = follower.result()
    fields = [
        (name, value, meaning(progress.trainer, name))
        for name, value in follower.log.fields.values.items()
    ]
    if not as_json:
        console.print(view())
        if explain:
            console.print("", display.explanation(fields))
    if plot:
        draw(plot, progress, history)
    if as_json:
        explained = [
            {"name": name, "value": value if math.isfinite(value) else None, "meaning": text}
            for name, value, text in fields
        ]
        print_json({"ok": True, **progress.to_json(), **({"fields": explained} if explain else {})})


def _cued(lines: Iterable[str]) -> Iterator[Line]:
    for line in lines:
        yield from lines_in(line.replace("\r", "\n"))
