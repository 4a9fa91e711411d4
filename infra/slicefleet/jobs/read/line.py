"""Where a waiting job stands in its queue, and what stands in its way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from pulumi_slicefleet.clients.conditions import condition, if_true
from pulumi_slicefleet.observe.model import LiveQueue
from pulumi_slicefleet.observe.queues import Room, room_of
from pulumi_slicefleet.plain_data import Json, grouped, value_at
from pulumi_slicefleet.spec import job_labels, names
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.job_destination import cluster_queue_of
from pulumi_slicefleet.spec.job_layout import pod_spec, tpu_part
from pulumi_slicefleet.spec.quotas import Quota
from pulumi_slicefleet.spec.shapes import parse_shape
from pulumi_slicefleet.wording import counted
from slicefleet.jobs.read.jobset import is_active
from slicefleet.jobs.state import Job

_KINDS_OF_SLICE = (names.ACCELERATOR_LABEL, names.TOPOLOGY_LABEL)


def is_in_line(workload: Json) -> bool:
    has_left = if_true(workload, "QuotaReserved") or if_true(workload, "Finished")
    return is_active(workload) and not has_left


@dataclass(frozen=True)
class Line:
    places: Mapping[str, int]
    """By the job's UID."""
    queues: Mapping[str, LiveQueue]
    cluster: ClusterPlan

    @staticmethod
    def places_of(workloads: Iterable[Json]) -> dict[str, int]:
        """In Kueue's order: by priority, and then by age."""
        waiting = sorted(
            filter(is_in_line, workloads),
            key=lambda w: (-w["spec"].get("priority", 0), w["metadata"]["creationTimestamp"]),
        )
        return {
            each["metadata"]["labels"][job_labels.JOB_UID_LABEL]: place
            for alike in grouped(waiting, _line_of).values()
            for place, each in enumerate(alike, 1)
        }

    def explained(self, job: Job, jobset: Json, workload: Json) -> Job:
        place = self.places[jobset["metadata"]["uid"]]
        said = (
            job.reason,
            f"It is number {place:,} in line.",
            self._obstacle(job, jobset, workload),
        )
        return replace(job, place=place, reason=" ".join(filter(None, said)))

    def _obstacle(self, job: Job, jobset: Json, workload: Json) -> str:
        """Kueue's own words are left for what is no matter of slices, such as a missing queue."""
        verdict, queue = condition(workload, "QuotaReserved"), _cluster_queue(job)
        if verdict.get("reason") == "Inadmissible" or not (job.type and queue in self.queues):
            return f"Kueue says: {verdict['message']}" if verdict.get("message") else ""
        selector = pod_spec(tpu_part(jobset)).get("nodeSelector", {})
        quota = Quota(parse_shape(job.type), selector.get(names.QUOTA_LABEL))
        room = room_of(self.queues, queue, quota.flavor(self.cluster))
        in_slices = Room(*(chips // quota.shape.chips for chips in vars(room).values()))
        has_a_share = bool(job.team) and job.queue == names.LOCAL_QUEUE
        return (
            f"It needs {counted(job.slices, 'slice')}{_lack(job.slices, in_slices, has_a_share)}."
        )


def _lack(needed: int, room: Room, has_a_share: bool) -> str:
    """`room` is in slices here."""
    free = f"{room.free:,} {'is' if room.free == 1 else 'are'} free"
    if needed > room.most:
        return f", and its queue can have only {room.most:,} as the fleet stands"
    if needed <= room.free:
        return ", which are free"
    if not has_a_share:
        return f", and {free}"
    if needed > room.own:
        return f", which is more than its team's share of {room.own:,}, and {free} to borrow"
    if room.used + needed > room.own:
        return f". Its team uses {room.used:,} with a share of {room.own:,}, and {free} to borrow"
    return " of its team's share, which are being taken back from a borrower, or are broken"


def _cluster_queue(job: Job) -> str:
    if job.queue != names.LOCAL_QUEUE:
        return job.queue if job.queue == names.QUEUED_PROVISIONING else ""
    return cluster_queue_of(job.team)


def _line_of(workload: Json) -> tuple[object, ...]:
    """Jobs for other slices do not compete with it."""
    pods = (workload["spec"].get("podSets") or [{}])[-1]
    selector = value_at(pods, "template.spec.nodeSelector") or {}
    group = selector.get(names.QUOTA_LABEL, names.SHARED_QUOTA)
    queue = workload["spec"].get("queueName")
    is_everyones = queue == names.QUEUED_PROVISIONING
    namespace = "" if is_everyones else workload["metadata"]["namespace"]
    return namespace, queue, *map(selector.get, _KINDS_OF_SLICE), group
