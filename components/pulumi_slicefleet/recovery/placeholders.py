"""The Workloads that hold the quota of broken slices.

We write their admission ourselves, so Kueue evicts nobody to make room for one.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, auto

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.conditions import condition, with_condition
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.api import Changes
from pulumi_slicefleet.recovery.hosts import Flavor
from pulumi_slicefleet.recovery.quota import Claim, local_queue_of
from pulumi_slicefleet.spec import job_labels, names

_HIGHEST_PRIORITY = 2**31 - 1
_POD_SET = "slice"
_SECONDS_FOR_A_REFUSAL = 3
_PATH = kinds.WORKLOADS.path(namespace=names.RECOVERY_NAMESPACE)


class Standing(IntEnum):
    """From best to worst."""

    ADMITTED = auto()
    COMING = auto()
    """Worth waiting for: it is a matter of seconds."""
    FAILED = auto()


class Placeholders:
    def __init__(self, api: Changes) -> None:
        self._api = api
        self._made: dict[str, float] = {}
        """When, of those that are not admitted yet."""

    def keep(
        self, wanted: Mapping[str, Flavor], queue: str, claims: Iterable[Claim], now: float
    ) -> Standing:
        """Have these, by name, and no others. Gives the worst standing among them."""
        found = {claim.name: claim for claim in claims if claim.is_placeholder}
        lacking = [n for n, f in wanted.items() if n not in found or not found[n].chips_of(f)]
        self._made = {name: when for name, when in self._made.items() if name in lacking}
        standings = [self._advance(n, found.get(n), wanted[n], queue, now) for n in lacking]
        for name, claim in found.items():
            if name not in wanted or claim.eviction:
                self._api.change("DELETE", f"{_PATH}/{name}")
        return max(standings, default=Standing.ADMITTED)

    def _advance(
        self, name: str, claim: Claim | None, flavor: Flavor, queue: str, now: float
    ) -> Standing:
        # Kueue's scheduler refuses a new one, and would write that over an earlier admission.
        is_refused = claim and condition(claim.workload, "QuotaReserved")
        if not is_refused and now - self._made.get(name, -math.inf) < _SECONDS_FOR_A_REFUSAL:
            return Standing.COMING
        if claim:
            patch = admission(flavor, queue, now)
            is_admitted = self._api.change("PATCH", f"{_PATH}/{name}/status", patch)
            return Standing.ADMITTED if is_admitted else Standing.FAILED
        is_made = self._api.change("POST", _PATH, _workload(name, flavor, queue))
        if is_made and name not in self._made:
            self._made[name] = now
            return Standing.COMING
        return Standing.FAILED


def placeholder_names(flavor: Flavor, count: int, queue: str) -> Sequence[str]:
    """A Workload cannot change its queue, so each queue's have names of their own."""
    prefix = "broken" if queue == names.CLUSTER_QUEUE else queue
    return [f"{prefix}-{flavor.name}-{index}" for index in range(count)]


def _workload(name: str, flavor: Flavor, queue: str) -> Json:
    """It asks for something that no queue has, so Kueue's scheduler never admits it.

    It still names a queue, or its end would not have Kueue look at the waiting jobs again.
    """
    limits = {names.TPU_RESOURCE: flavor.chips_per_vm, names.BROKEN_LABEL: 1}
    pod = {"containers": [{"name": "none", "resources": {"limits": limits}}]}
    pods = {"name": _POD_SET, "count": flavor.vms, "template": {"spec": pod}}
    return {
        "apiVersion": job_labels.KUEUE_API,
        "kind": "Workload",
        "metadata": {"name": name},
        "spec": {
            "queueName": local_queue_of(queue),
            "priority": _HIGHEST_PRIORITY,
            "podSets": [pods],
        },
    }


def admission(flavor: Flavor, queue: str, now: float) -> Json:
    """A patch of a placeholder's status."""
    assignment = {
        "name": _POD_SET,
        "count": flavor.vms,
        "flavors": {names.TPU_RESOURCE: flavor.name},
        "resourceUsage": {names.TPU_RESOURCE: flavor.chips},
    }
    conditions = [
        with_condition({}, kind, "BrokenSlice", "It stands for a broken slice.", now)[0]
        for kind in ("QuotaReserved", "Admitted", "PodsReady")
    ]
    admitted = {"clusterQueue": queue, "podSetAssignments": [assignment]}
    return {"status": {"admission": admitted, "conditions": conditions}}
