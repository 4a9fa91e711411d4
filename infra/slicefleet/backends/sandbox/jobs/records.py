"""A job as the sandbox's store holds it. Change one only inside a transaction."""

import time
from dataclasses import dataclass, field

from pulumi_slicefleet.clients.conditions import epoch, if_true
from pulumi_slicefleet.plain_data import Json, merge
from pulumi_slicefleet.recovery.jobs import TrainingJob
from slicefleet.backends.sandbox.jobs.folders import Folders
from slicefleet.backends.sandbox.store import JOB, JOBSET, Resource, Store

SECONDS_BETWEEN_LOOKS = 0.2


@dataclass
class LocalJob:
    jobset: Json
    cluster: str
    env: dict[str, str]
    """What its workers get of the environment in which it was submitted."""
    buckets: list[str]
    """The names of the stack's."""
    pods: list[Json] = field(default_factory=list)
    """Of every attempt."""
    pools: list[str] = field(default_factory=list)
    """The slices that its last attempt was given."""
    created_at: float = field(default_factory=time.time)

    @property
    def training(self) -> TrainingJob:
        return TrainingJob(self.jobset)

    @property
    def id(self) -> str:
        return "/".join(self.training.key)

    @property
    def version(self) -> str:
        return str(self.jobset["metadata"]["resourceVersion"])

    @property
    def is_placed(self) -> bool:
        """It has slices, and an attempt that is not yet recorded."""
        return not self.training.is_suspended

    @property
    def is_over(self) -> bool:
        """Nothing of it runs, or will."""
        return self.training.has_ended and not self.is_placed

    @property
    def is_due_to_go(self) -> bool:
        if not self.is_over or "deletionTimestamp" in self.jobset["metadata"]:
            return self.is_over
        end = if_true(self.jobset, "Completed") or if_true(self.jobset, "Failed")
        ttl: int = self.jobset["spec"]["ttlSecondsAfterFinished"]
        return time.time() > epoch(end["lastTransitionTime"]) + ttl

    def patch(self, changes: Json) -> None:
        self.jobset = merge(self.jobset, changes)


class Records:
    def __init__(self, store: Store) -> None:
        self.store, self.folders = store, Folders(store.path.parent)

    def jobs(self, **equal_to: str) -> list[LocalJob]:
        """Oldest first."""
        rows = sorted(self.store.find(type=JOBSET, **equal_to), key=lambda row: row.created_at)
        return [
            LocalJob(row.inputs, row.cluster, **row.outputs, created_at=row.created_at)
            for row in rows
        ]

    def has_work(self) -> bool:
        return not all(job.is_over for job in self.jobs())

    def save(self, job: LocalJob) -> None:
        job.patch({"metadata": {"resourceVersion": str(int(job.version) + 1)}})
        rest = {"env": job.env, "buckets": job.buckets, "pods": job.pods, "pools": job.pools}
        self.store.put(Resource(job.jobset, rest, JOBSET, job.id, job.cluster, job.created_at))

    def remove(self, job: LocalJob) -> None:
        self.store.remove(Resource({}, {}, JOBSET, job.id, job.cluster))
        for pod in job.pods:
            self.folders.log(pod["metadata"]["uid"]).unlink(missing_ok=True)

    def held_by(self, job: LocalJob) -> list[str]:
        """A slice that is deleted or rebuilt drops out of this."""
        hold = self.store.get(type=JOB, id=job.id, cluster=job.cluster)
        return hold.inputs["pools"] if hold else []

    def hold(self, job: LocalJob, pools: list[str]) -> None:
        """This is what `status` and the guards see. With no pools, it holds nothing."""
        namespace, name = job.training.key
        held = {"pools": pools, "namespace": namespace, "jobset": name}
        change = self.store.put if pools else self.store.remove
        change(Resource(held, {}, JOB, job.id, job.cluster))
