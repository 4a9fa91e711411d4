"""A job, as it was when the cluster was asked."""

from dataclasses import asdict, dataclass
from enum import StrEnum

from pydantic.alias_generators import to_camel

from slicefleet.jobs.manifest import Object


class State(StrEnum):
    QUEUED = "queued"
    PREEMPTED = "preempted"
    SUSPENDED = "suspended"
    STARTING = "starting"
    RESTARTING = "restarting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def has_ended(self) -> bool:
        return self in (State.SUCCEEDED, State.FAILED, State.CANCELLED)


@dataclass(frozen=True)
class Job:
    name: str
    state: State
    reason: str
    """Why it waits, or how it ended."""
    since: str
    """When it came into this state, as near as the cluster records it. Times are RFC 3339."""
    created: str
    user: str | None
    """None on a job that something else submitted."""
    priority: str | None
    queue: str | None
    type: str | None
    slices: int
    vms: int
    vms_running: int
    """In slices whose workers are all ready."""
    vms_done: int
    restarts: int
    team: str | None = None
    """None in the default queue."""
    place: int | None = None
    """From 1, among the jobs of its queue that wait for its type of slice."""

    def as_json(self) -> Object:
        return {to_camel(key): value for key, value in asdict(self).items()}


@dataclass(frozen=True)
class WorkerResult:
    """How a command went in one worker."""

    slice: int
    worker: int
    exit_code: int | None
    """None if it could not be run there. `output` then says why."""
    output: str
    """Standard output and standard error together."""

    def as_json(self) -> dict[str, object]:
        place = {"slice": self.slice, "worker": self.worker}
        return {**place, "exitCode": self.exit_code, "output": self.output}
