"""Keeping Kueue from counting a broken slice, with no edit to the quota that Pulumi owns.

A placeholder Workload takes that slice's chips. The job that lost the slice is then queued again if
it no longer fits, and Kueue's own rules say who gives way to it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pulumi_slicefleet.clients.conditions import if_true, with_condition
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.recovery.hosts import Flavor
from pulumi_slicefleet.spec import job_labels, names

_SUFFIXES = {"k": 10**3, "M": 10**6, "Ki": 2**10, "Mi": 2**20}


@dataclass(frozen=True)
class Claim:
    """A Workload, less its pods' templates."""

    workload: Json

    @classmethod
    def of(cls, workload: Json) -> "Claim":
        return cls(workload | {"spec": {"priority": workload["spec"].get("priority", 0)}})

    @property
    def name(self) -> str:
        return str(self.workload["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.workload["metadata"]["namespace"])

    @property
    def job_uid(self) -> str:
        return str(self.workload["metadata"].get("labels", {}).get(job_labels.JOB_UID_LABEL, ""))

    @property
    def is_placeholder(self) -> bool:
        return self.namespace == names.RECOVERY_NAMESPACE

    @property
    def eviction(self) -> Json:
        return if_true(self.workload, "Evicted")

    @property
    def job(self) -> str:
        owners = self.workload["metadata"].get("ownerReferences")
        return str(owners[0]["name"]) if owners else self.name

    def chips_of(self, flavor: Flavor) -> int:
        """Those that it holds, and is not about to give back."""
        # Kueue goes by the condition: an admission can stand in the status without it.
        is_held = if_true(self.workload, "QuotaReserved") and not self.eviction
        return self._reserved(flavor) if is_held else 0

    def chips_in_use(self, flavor: Flavor) -> int:
        """From its admission until its pods have stopped."""
        return self._reserved(flavor) if if_true(self.workload, "Admitted") else 0

    def _reserved(self, flavor: Flavor) -> int:
        if if_true(self.workload, "Finished"):
            return 0
        return sum(
            _count(each["resourceUsage"][names.TPU_RESOURCE])
            for each in value_at(self.workload, "status.admission.podSetAssignments") or ()
            if each.get("flavors", {}).get(names.TPU_RESOURCE) == flavor.name
        )

    def evicting(self, message: str, now: float) -> Json:
        """A patch of its status. For this reason Kueue queues it again in its old place."""
        conditions = with_condition(self.workload, "Evicted", "NodeFailures", message, now)
        version = {"resourceVersion": self.workload["metadata"]["resourceVersion"]}
        return {"metadata": version, "status": {"conditions": conditions}}


def placeholders_queue(queues: Iterable[Json]) -> Json | None:
    """With teams they have their own, from which no owner can take a slice back."""
    by_name = {each["metadata"]["name"]: each for each in queues}
    return by_name.get(names.BROKEN_SLICES_QUEUE) or by_name.get(names.CLUSTER_QUEUE)


def local_queue_of(cluster_queue: str) -> str:
    return names.LOCAL_QUEUE if cluster_queue == names.CLUSTER_QUEUE else cluster_queue


def slices_in_quota(queue: Json, flavor: Flavor) -> int:
    """The whole fleet's, by the placeholders' queue."""
    is_shared = queue["metadata"]["name"] == names.BROKEN_SLICES_QUEUE
    chips = sum(
        _count(resource["borrowingLimit" if is_shared else "nominalQuota"])
        for group in queue["spec"].get("resourceGroups", ())
        for each in group["flavors"]
        for resource in each["resources"]
        if (each["name"], resource["name"]) == (flavor.name, names.TPU_RESOURCE)
    )
    return chips // flavor.chips


def giving_way(
    flavor: Flavor, slices: int, claims: Iterable[Claim], unplaced: Collection[str]
) -> list[Claim]:
    """Those to queue again so that the rest fit in `slices`. A job that has its place keeps it."""
    held = [each for each in claims if not each.is_placeholder and each.chips_of(flavor)]
    over = sum(each.chips_of(flavor) for each in held) - slices * flavor.chips
    newest_first = sorted(held, key=lambda c: c.workload["metadata"]["creationTimestamp"])[::-1]
    chosen = []
    for claim in sorted(newest_first, key=lambda each: each.workload["spec"]["priority"]):
        if over > 0 and claim.job_uid in unplaced:
            chosen.append(claim)
            over -= claim.chips_of(flavor)
    return chosen


def _count(quantity: object) -> int:
    digits = str(quantity).rstrip("".join(_SUFFIXES))
    return int(float(digits) * _SUFFIXES.get(str(quantity)[len(digits) :], 1))
