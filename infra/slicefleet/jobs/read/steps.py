"""The steps of an attempt that is under way, numbered as its wrapper will report them."""

import contextlib
import itertools
from collections import deque
from collections.abc import Iterable, Iterator

from pulumi_slicefleet.clients.conditions import epoch
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.recovery.report import START, Steps
from pulumi_slicefleet.trainers import TRAINERS, Kind, TrainerFormat, for_cloud_logging, lines_of
from slicefleet.jobs.read.cloud_logging import LogLine, StoredLogs
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.logs import PodLog
from slicefleet.progress.formats.epochs import Epoch
from slicefleet.progress.formats.table import Patterns
from slicefleet.progress.reading.decoding import without_colour

_STEPS: tuple[Kind, ...] = ("step", "likely-step")
"""Not a bar, which may be a download's."""
_STEP_OR_EPOCH = "|".join(
    # Python, which searches the sandbox's logs, warns of `[[]`. What is found is read again here.
    for_cloud_logging(line.pattern).replace("[[]", ".")
    for line in lines_of(*_STEPS, "epoch")
)


def steps_so_far(cluster: JobCluster, jobset: Json) -> Steps | None:
    """By the first worker's log."""
    if (pod := cluster.worker_pod(jobset, 0, 0)) is None:
        return None
    lines = PodLog(cluster, jobset, pod, None, says_if_cut=False).read(follow=False)
    if (opening := next(lines, None)) is None:
        return None
    # A node keeps only the end of a long log.
    is_cut = TrainingJob(jobset).is_ours and not opening.text.startswith(START)
    found = _steps_in(itertools.chain([opening], lines), is_cut=is_cut)
    if (first := next(found, None)) is None:
        return None
    last = deque(itertools.chain([first], found), maxlen=1).pop()
    if is_cut:
        stored = StoredLogs(cluster, jobset["metadata"]["name"], jobset)
        with contextlib.suppress(UnreachableError):
            early = stored.first_matching(pod["metadata"]["name"], _STEP_OR_EPOCH)
            first = next(_steps_in(early, is_cut=False), first)
    return Steps(first[0], epoch(first[1]), last[0], epoch(last[1]))


def _steps_in(lines: Iterable[LogLine], *, is_cut: bool) -> Iterator[tuple[int, str]]:
    """Each one's number and time."""
    counters = [_Counter(trainer, is_cut=is_cut) for trainer in TRAINERS]
    for line in lines:
        for drawing in without_colour(line.text).split("\r") if line.time else ():
            for counter in counters:
                if (step := counter.step_in(drawing)) is not None:
                    yield step, line.time
                    break


class _Counter:
    """One trainer's steps, counted from the start of the run and not of the epoch."""

    def __init__(self, trainer: TrainerFormat, *, is_cut: bool) -> None:
        self._patterns = Patterns(trainer)
        self._epoch: Epoch | None = None
        self._lacks_epoch = is_cut and any(line.kind == "epoch" for line in trainer.lines)

    def step_in(self, text: str) -> int | None:
        if (found := self._patterns.find(text)) is None:
            return None
        step, total, own_epoch = map(found.count, ("step", "total", "epoch"))
        if found.kind == "epoch":
            self._epoch = Epoch(own_epoch or 1, found.count("epochs") or 1)
            self._lacks_epoch = False
        if step is None or found.kind not in _STEPS or self._lacks_epoch:
            return None
        if own_epoch:
            return (own_epoch - 1) * (total or 0) + step
        if self._epoch is None or total is None:
            return step
        placed = self._epoch.place(step, total)
        return placed[0] if placed else None
