"""Shows a run's progress while its log is read, and reports at the end."""

import contextlib
import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from rich.console import Console, RenderableType
from rich.live import Live

from pulumi_slicefleet.plain_data import Json
from slicefleet.commands.pictures import check_plot
from slicefleet.commands.progress import display
from slicefleet.commands.progress.plot import draw
from slicefleet.commands.terminal import print_json, say
from slicefleet.progress.formats.cues import Cues
from slicefleet.progress.formats.fields import meaning
from slicefleet.progress.line import Line
from slicefleet.progress.options import Options
from slicefleet.progress.reading.lines import lines_among
from slicefleet.progress.watch import Follower

More = Callable[[], tuple[list[str], Json]]
"""What a caller adds to the report: lines for a person, and fields of the JSON."""


def watch(
    lines: Iterable[str],
    options: Options,
    *,
    as_json: bool = False,
    plot: Path | None = None,
    explain: bool = False,
    was_cut_short: Callable[[], bool] = lambda: False,
    more: More = lambda: ([], {}),
) -> None:
    """Show a run's progress as its lines come, and report when they end or on Ctrl-C.

    `was_cut_short` is asked once they have ended: the job may have failed meanwhile.
    """
    report(
        partial(lines_among, lines),
        options,
        as_json=as_json,
        plot=plot,
        explain=explain,
        was_cut_short=was_cut_short,
        more=more,
    )


def report(
    find_lines: Callable[[Cues], Iterable[Line]],
    options: Options,
    *,
    as_json: bool,
    plot: Path | None,
    explain: bool,
    was_cut_short: Callable[[], bool] = lambda: False,
    more: More = lambda: ([], {}),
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
        follower.read(find_lines(follower.cues))
        if was_cut_short():
            follower.cut_short()

    progress, history = follower.result()
    fields = [
        (name, value, meaning(progress.trainer, name))
        for name, value in follower.log.account().fields.values.items()
    ]
    more_lines, more_fields = more()
    if not as_json:
        console.print(view())
        for line in more_lines:
            say(line)
        if explain:
            console.print("", display.explanation(fields))
    if plot:
        draw(plot, progress, history)
    if as_json:
        explained = [
            {"name": name, "value": value if math.isfinite(value) else None, "meaning": text}
            for name, value, text in fields
        ]
        print_json(
            {
                "ok": True,
                **progress.to_json(),
                **more_fields,
                **({"fields": explained} if explain else {}),
            }
        )
