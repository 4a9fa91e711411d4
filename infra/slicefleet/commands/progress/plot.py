"""Loss and step time as a picture."""

import math
from collections.abc import Sequence
from pathlib import Path

from slicefleet.commands.pictures import save
from slicefleet.commands.progress.display import step_name
from slicefleet.progress.events import TrainingStep
from slicefleet.progress.report import Progress


def draw(path: Path, progress: Progress, history: Sequence[TrainingStep]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(9, 6), layout="constrained")
    figure.suptitle(f"{progress.state} at {step_name(progress)}")
    loss, seconds = figure.subplots(2, sharex=True)
    for axes, field, label in (loss, "loss", "loss"), (seconds, "seconds", "seconds a step"):
        points = [(step.number, getattr(step, field)) for step in history]
        known = [(x, y) for x, y in points if y is not None and math.isfinite(y)]
        axes.plot([x for x, _ in known], [y for _, y in known], marker=".", markersize=3)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
    seconds.set_xlabel("step")
    seconds.xaxis.set_major_locator(MaxNLocator(integer=True))
    if progress.step_seconds:  # or compilation would flatten every other step
        seconds.set_ylim(0, 3 * progress.step_seconds)
        seconds.axhline(progress.step_seconds, color="grey", linestyle=":", label="recent median")
        seconds.legend()
    if progress.diverged_at_step is not None:
        loss.axvline(progress.diverged_at_step, color="red", label="diverged")
        loss.legend()
    save(figure, path)
