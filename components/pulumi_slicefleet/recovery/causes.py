"""Why an attempt can end, whose fault each cause is, and what to do about it."""

from dataclasses import dataclass
from typing import Literal

Blame = Literal["infrastructure", "job", "queue", "unknown"]


@dataclass(frozen=True)
class Cause:
    name: str
    """Stored in JobSets and printed as JSON, so it may never change."""
    blame: Blame | None
    meaning: str
    advice: str = ""
    """`job why` fills in `{stack}`, `{job}` and `{pool}`."""
    is_free: bool = False
    """The cluster itself shows it, so the job runs again however often it happens."""
    is_the_slices: bool = False
    """A slice that is the culprit again and again is worth rebuilding."""


CAUSES: dict[str, Cause] = {}


def _declare(cause: Cause) -> Cause:
    CAUSES[cause.name] = cause
    return cause


def _of_a_host(name: str, meaning: str, advice: str, *, is_the_slices: bool = False) -> Cause:
    return _declare(Cause(name, "infrastructure", meaning, advice, True, is_the_slices))


_REBUILD = "If this slice is named again, rebuild it: `slicefleet up {stack} --recreate {pool}`."
_REPAIRED = f"GKE repairs the slice. {_REBUILD}"
_SAVE = "To lose no steps, save a checkpoint on SIGTERM, within --grace-period."

RUNNING = _declare(Cause("running", None, "It is under way"))
FINISHED = _declare(Cause("finished", None, "It finished"))
CANCELLED = _declare(Cause("cancelled", None, "It was cancelled", is_free=True))

DEAD_HOST = _of_a_host("dead-host", "A host died", _REPAIRED, is_the_slices=True)
REPAIR = _of_a_host("repair", "A host was taken for repair", _REPAIRED, is_the_slices=True)
MAINTENANCE = _of_a_host("maintenance", "Google began maintenance on a host", _SAVE)
SPOT = _of_a_host("spot-preemption", "Google took a spot host back", _SAVE)
SHUTDOWN = _of_a_host("shutdown", "A host was shut down or drained", _SAVE)
UNFIT_SLICE = _of_a_host("unfit-slice", "A slice could not take all its workers", "")

PREEMPTED = _declare(
    Cause("preempted", "queue", "A job of higher priority took its slices", _SAVE, is_free=True)
)
RECLAIMED = _declare(
    Cause(
        "reclaimed",
        "queue",
        "It had borrowed its slices, and their owner took them back",
        _SAVE,
        is_free=True,
    )
)
HELD = _declare(Cause("held", "queue", "It was put on hold", is_free=True))
OUT_OF_TIME = _declare(
    Cause("out-of-time", "queue", "It ran out of time", "Raise --max-time.", is_free=True)
)
REQUEUED = _declare(Cause("requeued", "queue", "It was put back in the queue", is_free=True))

ERROR = _declare(Cause("error", "job", "The command failed", "Fix it, and submit the job again."))
NOT_FOUND = _declare(
    Cause(
        "not-found",
        "job",
        "A program or a shared library was not found",
        "See which with `slicefleet job logs {job} --failed`. Check the command and the image.",
    )
)
HOST_MEMORY = _declare(
    Cause(
        "host-memory",
        "job",
        "A host ran out of memory or disk",
        "Look at the data loader's buffers, and at what is written to /dev/shm and the local disk.",
    )
)
CHIP_MEMORY = _declare(
    Cause(
        "chip-memory",
        "job",
        "The chips ran out of memory",
        "Lower the batch size, or shard or rematerialize more.",
    )
)
DIVERGED = _declare(
    Cause("diverged", "job", "The loss is NaN", "Go back to a checkpoint, and check data and rate.")
)
DENIED = _declare(
    Cause("denied", "job", "It may not use a bucket", "Put the bucket under `storage.buckets`.")
)
UNFINISHED = _declare(
    Cause("unfinished", "unknown", "The trainer stopped before its end", "Read its last lines.")
)
HARDWARE = _declare(
    Cause("hardware", "infrastructure", "A chip or a link failed", _REBUILD, is_the_slices=True)
)
HANG = _declare(
    Cause(
        "hang",
        "unknown",
        "It stopped showing steps",
        "Read the stack dumps at the end of the logs. If it was only slow, raise --hang-timeout.",
        is_the_slices=True,
    )
)
MISSING_WORKER = _declare(
    Cause(
        "missing-worker",
        "unknown",
        "Not every worker started",
        "Look for a pod that could not be placed, or could not pull its image.",
    )
)
UNEXPLAINED = _declare(
    Cause(
        "unexplained",
        "unknown",
        "A worker stopped, and nothing shows why",
        "Read its log with `slicefleet job logs {job} --failed`.",
        is_the_slices=True,
    )
)
UNRECORDED = _declare(
    Cause(
        "unrecorded",
        "unknown",
        "No recovery controller saw it end",
        "Have `recovery.install` on, and see that `slicefleet status` does not find it down.",
    )
)
