"""What `plan` does besides, on a stack that has adopted its cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.pools.differences import differences
from pulumi_slicefleet.resources import POOL
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.plan.simulated_fleet import SimulatedFleetReader
from slicefleet.plan.steps import PlannedStep

_IN_PLACE = (Effect.UPDATE, Effect.RECREATE_NODES)


def steps_that_happen(
    steps: Iterable[PlannedStep], old: FleetSpec, new: FleetSpec
) -> Iterator[PlannedStep]:
    """An adopted slice ignores its declared inputs, but for the settings that were edited."""
    live = SimulatedFleetReader(old).claimed.pools
    wanted = {pool.name: pool for pool in new.pools()}
    for step in steps:
        pool = live.get(step.name) if step.type == POOL and step.op in _IN_PLACE else None
        if pool is None or not pool.is_adopted:
            yield step
        elif edits := differences(wanted[pool.name], pool.settings):
            yield replace(step, op=str(edits[0].effect), causes=tuple(map(str, edits)))


def notes(old: FleetSpec, new: FleetSpec) -> Iterator[str]:
    was, now = old.cluster_plan, new.cluster_plan
    if was.is_adopted and old.cluster.authorized_networks and not new.cluster.authorized_networks:
        yield (
            "An adopted cluster keeps its authorized networks when the stack lists none. To revoke "
            "them, run `gcloud container clusters update --no-enable-ip-access`."
        )
    had, has = (spec.project and spec.project.security_group for spec in (old, new))
    if was.is_adopted and had and not has:
        yield (
            "An adopted cluster keeps its security group when the stack names none. To turn it "
            'off, run `gcloud container clusters update --security-group=""`.'
        )
    if now.is_adopted and now.has_workload_identity and not was.has_workload_identity:
        yield (
            "Workload Identity also recreates the nodes of any adopted slice that has been built "
            "again since. A plan cannot see those; `up` names them, and asks for --allow-loss."
        )
