"""What `up` and `down` show: a live picture on a terminal, plain lines anywhere else."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from pulumi_slicefleet.changes.losses import Loss
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.resources import POOL, kind_of
from pulumi_slicefleet.wording import counted, listed
from slicefleet.commands.terminal import printable, say, warn
from slicefleet.durations import duration
from slicefleet.engine.run import EngineRun, EngineStep

if TYPE_CHECKING:  # Rich is loaded only for a terminal
    from rich.console import Group
    from rich.live import Live

_QUIET_SECONDS = 60.0
_RETRIES = " While GKE says that it is busy, the provider retries in silence."
_MOST_LISTED = 6
_CELLS = {
    "untouched": ("·", "dim"),
    "running": ("o", "yellow"),
    "done": ("#", "green"),
    "failed": ("X", "bold red"),
}
_OP_COLORS = {"delete": "red", "replace": "red", "update": "yellow", "create": "green"}


def doing(op: str) -> str:
    return f"{op.removesuffix('e')}ing"


def done(op: str) -> str:
    return f"{op.removesuffix('e')}ed"


class Display:
    """With `aside`, everything goes to standard error, to leave room for JSON."""

    def __init__(self, *, aside: bool) -> None:
        self._stream = sys.stderr if aside else sys.stdout
        self._plain = warn if aside else say
        self._live: Live | None = None
        self._heard: set[str] = set()

    def line(self, text: str, color: str | None = None) -> None:
        if self._live:
            from rich.text import Text

            self._live.console.print(Text(printable(text), style=color or ""))
        else:
            self._plain(text, color=color)

    def note(self, text: str) -> None:
        self.line(text, "yellow")

    def notes_of(self, run: EngineRun) -> None:
        """Each once, however many runs repeat it."""
        for text in list(run.notes):
            if text not in self._heard:
                self._heard.add(text)
                self.note(text)

    def plan(self, run: EngineRun, lost: Sequence[Loss]) -> None:
        """A preview: the most dangerous first, and alike steps on one line."""
        recreated = {
            each.pool.name for each in lost if each.pool and each.op is Effect.RECREATE_NODES
        }

        def op_of(step: EngineStep) -> str:
            is_worse = step.op == "update" and step.name in recreated
            return "recreate the nodes of" if is_worse else step.op

        alike = grouped(run.steps.values(), lambda step: (op_of(step), step.kind))
        order = ["delete", "replace", "recreate the nodes of", "update"]
        for op, kind in sorted(alike, key=lambda key: [*order, key[0]].index(key[0])):
            names = sorted(
                (step.name for step in alike[op, kind]), key=lambda name: (len(name), name)
            )
            self.line(f"  {op} {len(names):,} {kind}: {listed(names)}", _OP_COLORS.get(op, "red"))

    @contextlib.contextmanager
    def following(self, slices: Collection[str]) -> Iterator[Callable[[EngineRun], None]]:
        """Gives the function to call as a run goes."""
        if not self._stream.isatty():
            yield _Lines(self).show
            return
        from rich.console import Console
        from rich.live import Live

        started = time.monotonic()
        console = Console(file=self._stream)
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:

            def show(run: EngineRun) -> None:
                self.notes_of(run)
                seconds = time.monotonic() - started
                live.update(picture(run, slices, seconds, console.width), refresh=True)

            self._live = live
            try:
                yield show
            finally:
                self._live = None


def picture(run: EngineRun, slices: Collection[str], seconds: float, width: int) -> "Group":
    """One character a slice, in tens, so that 640 of them take ten lines."""
    from rich.console import Group
    from rich.text import Text

    steps = list(run.steps.values())
    states = dict.fromkeys(slices, "untouched")
    states |= {step.name: step.state for step in steps if step.type == POOL}
    counts: Counter[str] = Counter(step.state for step in steps)
    tally = ", ".join(f"{counts[state]:,} {state}" for state in _CELLS if counts[state])
    lines = [Text(f"{duration(seconds)}  {tally or 'comparing the stack with its state'}", "bold")]

    cells, per_row = list(states.values()), 10 * min(10, max(1, (width - 1) // 11))
    for start in range(0, len(cells), per_row):
        row = Text(" ")
        for index, state in enumerate(cells[start : start + per_row]):
            row.append("" if index % 10 else " ").append(*_CELLS[state])
        lines.append(row)
    if cells:
        legend = [(f"  {mark} {state}", style) for state, (mark, style) in _CELLS.items()]
        lines.append(Text.assemble(*legend))

    # The few that failed, then those that have run longest.
    notable = [step for state in ("failed", "running") for step in steps if step.state == state]
    lines += [Text(f"  {_line(step)}", _CELLS[step.state][1]) for step in notable[:_MOST_LISTED]]
    if len(notable) > _MOST_LISTED:
        lines.append(Text(f"  and {len(notable) - _MOST_LISTED:,} more", "dim"))
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Group(*lines)


def _line(step: EngineStep) -> str:
    is_running = step.state == "running"
    verb = doing(step.op) if is_running else done(step.op) if step.state == "done" else "FAILED"
    seconds = time.monotonic() - step.started if is_running else step.seconds
    took = f" ({duration(seconds)})" if seconds >= 1 else ""
    return printable(f"{verb} {step.kind} {step.name}{took}")


class _Lines:
    """A line when a step ends, one when a slow step starts, and a sign of life every minute."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._shown: dict[str, str] = {}
        self._spoke = time.monotonic()

    def show(self, run: EngineRun) -> None:
        self._display.notes_of(run)
        for urn, step in run.steps.items():
            is_worth_it = step.state != "running" or kind_of(step.type).is_slow
            if is_worth_it and self._shown.get(urn) != step.state:
                self._shown[urn] = step.state
                self._say(_line(step))
        running = [step for step in run.steps.values() if step.state == "running"]
        if running and time.monotonic() - self._spoke > _QUIET_SECONDS:
            names = listed([step.name for step in running], 3)
            why = _RETRIES if any(step.type == POOL for step in running) else ""
            self._say(f"{counted(len(running), 'step')} still running: {names}.{why}")

    def _say(self, text: str) -> None:
        self._display.line(text)
        self._spoke = time.monotonic()
