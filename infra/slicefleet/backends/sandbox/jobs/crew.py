"""Which of a job's VMs get a process. The others are only counted."""

from dataclasses import dataclass

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.job_layout import replicas, tpu_part, workers
from pulumi_slicefleet.wording import counted

MOST_PROCESSES = 4
_MOST_ON_A_SLICE = 2


@dataclass(frozen=True)
class Crew:
    slices: int
    workers: int
    """On each of those slices."""

    @classmethod
    def of(cls, jobset: Json) -> "Crew":
        part = tpu_part(jobset)
        slices = min(replicas(part), MOST_PROCESSES)
        return cls(slices, min(workers(part), _MOST_ON_A_SLICE, MOST_PROCESSES // slices))

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each one's slice and worker, in the order of their ranks."""
        return [(each, worker) for each in range(self.slices) for worker in range(self.workers)]

    def __str__(self) -> str:
        workers = "worker 0" if self.workers == 1 else "workers 0 and 1"
        slices = {1: "slice 0", 2: "slices 0 and 1"}.get(
            self.slices, f"slices 0 to {self.slices - 1}"
        )
        return f"{counted(len(self.places), 'worker')} ({workers} of {slices})"


def node_name(pool: str, worker: int) -> str:
    return f"{pool}-host-{worker}"
