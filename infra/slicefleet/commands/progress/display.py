"""The report as people read it."""

import math
import statistics
from collections.abc import Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from pulumi_slicefleet.wording import counted
from slicefleet.commands.terminal import printable
from slicefleet.durations import duration
from slicefleet.progress.arithmetic.flops import CONVENTIONS
from slicefleet.progress.events import TrainingStep
from slicefleet.progress.report import Progress

_COLOURS = {"warming-up": "yellow", "running": "cyan", "finished": "green", "diverged": "red"}
_BARS = "▁▂▃▄▅▆▇█"
_ASCII_BARS = "_.-~=+*#"
_SPARK_WIDTH = 40


def panel(
    progress: Progress, history: Sequence[TrainingStep], *, ascii_only: bool = False
) -> Group:
    bars = _ASCII_BARS if ascii_only else _BARS
    losses = sparkline([step.loss for step in history], bars)
    times = sparkline([step.seconds for step in history], bars, up_to=progress.step_seconds)
    rows = {
        "Loss": (_loss(progress), losses),
        "Step time": (_figure(progress.step_seconds, "{:,.3f} s"), times),
        "Tokens/s": _tokens(progress),
        "TFLOP/s": (_figure(progress.tflops_per_device, "{:,.1f}"), _flops_note(progress)),
        "MFU": _mfu(progress),
        "ETA": _eta(progress),
        "To finish": _cost(progress),
    }
    table = Table.grid(padding=(0, 2))
    for name, (value, remark) in rows.items():
        table.add_row(
            Text(name), Text(value, "dim" if value == "unknown" else "bold"), Text(remark)
        )
    notes = [Text(f"note: {printable(note)}", "yellow") for note in progress.notes]
    return Group(_headline(progress), table, *notes)


def explanation(fields: Sequence[tuple[str, float, str | None]]) -> Table:
    table = Table("Field", "Latest", "Meaning", box=None, pad_edge=False)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for name, value, meaning in fields:
        table.add_row(
            Text(printable(name)),
            Text(f"{value:.10g}"),
            Text(meaning or "Not one of the trainer's standard fields."),
        )
    return table


def sparkline(values: Sequence[float | None], bars: str = _BARS, up_to: float | None = None) -> str:
    """`values` in a few characters, with `!` for nan.

    Given a usual value `up_to`, the scale runs from 0 to twice that, so that one slow step does
    not flatten the rest and jitter does not look like trouble.
    """
    known = [value for value in values if value is not None]
    width = min(len(known), _SPARK_WIDTH)
    groups = [known[i * len(known) // width : (i + 1) * len(known) // width] for i in range(width)]
    points = [statistics.median_low(g) if all(map(math.isfinite, g)) else None for g in groups]
    finite = [point for point in points if point is not None]
    low, high = (0, 2.2 * up_to) if up_to else (min(finite, default=0), max(finite, default=0))

    def bar(point: float) -> str:
        height = (point / 2 - low / 2) / (high / 2 - low / 2 or 1)  # halved: no overflow
        return bars[int(min(height, 0.999) * len(bars))]

    return "".join("!" if point is None else bar(point) for point in points)


def step_name(progress: Progress) -> str:
    return "an unknown step" if progress.step is None else f"step {progress.step:,}"


def _headline(progress: Progress) -> Text:
    parts = [step_name(progress)]
    if (total := progress.total_steps) and (done := progress.steps_done) is not None:
        parts.append(f"{done:,} of {total:,} done ({done * 100 // total}%)")
    if progress.restarts:
        parts.append(counted(progress.restarts, "restart"))
    state = (progress.state, f"bold {_COLOURS[progress.state]}")
    failed = progress.exit_code and progress.state != "diverged"
    return Text.assemble(("stopped", "bold red") if failed else state, ": ", ", ".join(parts))


def _figure(value: float | None, form: str) -> str:
    return "unknown" if value is None else form.format(value)


def _loss(progress: Progress) -> str:
    if progress.diverged_at_step is not None:
        return f"not finite since step {progress.diverged_at_step:,}"
    if progress.state == "diverged":
        return "not finite"
    return _figure(progress.loss, "{:,.3f}")


def _tokens(progress: Progress) -> tuple[str, str]:
    whole, each = progress.tokens_per_second, progress.tokens_per_second_per_device
    if whole and each and progress.devices:
        return f"{whole:,.0f}", f"{each:,.0f} on each of {counted(progress.devices, 'device')}"
    return _figure(whole or each, "{:,.0f}"), "per device" if each and not whole else ""


def _flops_note(progress: Progress) -> str:
    if progress.tflops_per_device and progress.mfu_convention:
        count = CONVENTIONS.get(progress.mfu_convention, "the trainer's count")
        return f"per device, by {count}"
    return ""


def _mfu(progress: Progress) -> tuple[str, str]:
    if progress.mfu is None:
        if progress.tflops_per_device:
            return "unknown", "add --accelerator or --peak-tflops"
        return "unknown", "add the model's size: --parameters" if progress.step_seconds else ""
    if progress.peak_tflops_per_device and progress.tflops_per_device:
        return f"{progress.mfu:.1%}", f"of {progress.peak_tflops_per_device:,g} TFLOP/s"
    return f"{progress.mfu:.1%}", "as logged"


def _eta(progress: Progress) -> tuple[str, str]:
    eta, with_pauses = progress.eta_seconds, progress.eta_with_pauses_seconds
    if eta is None:
        if progress.exit_code or progress.state == "diverged":
            return "unknown", ""
        if progress.step is None:
            return "unknown", "the log does not say which step this is"
        return "unknown", "until step times settle" if progress.total_steps else "add --steps"
    if progress.eta_source == "trainer":
        ours = "" if progress.step is None else "; add --steps for ours"
        return duration(eta), "the trainer's own estimate" + ours
    if with_pauses and with_pauses > 1.05 * eta:
        return duration(eta), f"{duration(with_pauses)} with pauses like those so far"
    return duration(eta), ""


def _cost(progress: Progress) -> tuple[str, str]:
    price = progress.usd_per_hour
    remark = f"at ${price:,.2f} an hour" if price else "add --usd-per-hour or --stack"
    return _figure(progress.usd_to_finish, "${:,.2f}"), remark
