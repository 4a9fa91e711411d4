"""What applying a spec to a live fleet would destroy."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.observe.model import ClusterSettings, LiveCluster, LivePool
from pulumi_slicefleet.pools.differences import Difference, differences, worst_first
from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.resources import CLUSTER, SUBNET, rule_at
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.site import pool_index

_CLUSTER_INPUTS = {
    "network": (CLUSTER, "network"),
    "subnet": (CLUSTER, "subnetwork"),
    "node_range": (SUBNET, "ipCidrRange"),
    "pod_range_name": (CLUSTER, "ipAllocationPolicy.clusterSecondaryRangeName"),
    "service_range_name": (CLUSTER, "ipAllocationPolicy.servicesSecondaryRangeName"),
    "control_plane_range": (CLUSTER, "privateClusterConfig.masterIpv4CidrBlock"),
}


@dataclass(frozen=True)
class Loss:
    op: Literal["delete"] | Effect
    pool: LivePool | None
    """None for the cluster itself."""
    key: str
    why: str
    is_asked_for: bool = False
    """A lower `count` or a new `without` entry: consent in itself, if the slice is idle."""


def cluster_settings(spec: FleetSpec) -> ClusterSettings:
    """An existing network's ranges are only declared, so they count as not known."""
    network, site = spec.network, spec.site
    names, owned = network.names(site), network.existing is None
    return ClusterSettings(
        network=network.network_id(site),
        subnet=network.subnet_id(site),
        node_range=network.node_range if owned else None,
        pod_range=network.pod_range if owned else None,
        pod_range_name=names.pod_range_name,
        service_range=network.service_range if owned else None,
        service_range_name=names.service_range_name or "",
        control_plane_range=spec.control_plane_range,
    )


def losses(spec: FleetSpec, applied: Applied | None, live: LiveCluster) -> list[Loss]:
    """`live` is the cluster that the stack had last, wherever the spec now puts it."""
    slices = [pool for pool in live.pools.values() if pool.fleet and pool.group]
    wanted = {pool.name: pool for pool in spec.pools()}
    causes = _moves(spec, applied) or _cluster_differences(spec, applied, live.settings)
    if causes:
        cause = causes[0]
        cluster = Loss(cause.effect, None, cause.key, str(cause))
        if cause.effect is Effect.IMPOSSIBLE:
            return [cluster]
        return [
            cluster,
            *(
                Loss(
                    Effect.REPLACE if pool.name in wanted else "delete", pool, cause.key, str(cause)
                )
                for pool in slices
            ),
        ]
    sizes = Counter(pool.group for pool in slices)
    each = (_slice_loss(spec, pool, wanted.get(pool.name), sizes[pool.group]) for pool in slices)
    before = applied.cluster_plan if applied else ClusterPlan()
    return [_minding_new_claims(loss, before) for loss in each if loss]


def _minding_new_claims(loss: Loss, before: ClusterPlan) -> Loss:
    """`count` and `without` were no word on a pool that the stack had left alone."""
    if not (loss.is_asked_for and loss.pool and loss.pool.is_adopted):
        return loss
    if not before.is_adopted or loss.pool.name in before.adopted_pools:
        return loss
    why = f"adopted.slices now takes it over, and {loss.why}"
    return replace(loss, why=why, is_asked_for=False)


def _slice_loss(
    spec: FleetSpec, live: LivePool, wanted: Pool | None, group_size: int
) -> Loss | None:
    if wanted:
        harmful = [each for each in differences(wanted, live.settings) if each.effect.loses_nodes]
        if not harmful:
            return None
        return Loss(harmful[0].effect, live, harmful[0].key, "; ".join(map(str, harmful)))
    key, group = f"slices.{live.group}", spec.slices.get(live.group or "")
    if group is None:
        return Loss("delete", live, key, f"{key}: removed")
    if pool_index(live.name) in group.without:
        return Loss("delete", live, f"{key}.without", f"{key}.without lists it", is_asked_for=True)
    if group.count >= group_size:
        why = f"{key}.without no longer lists a lower index, which takes its place"
        return Loss("delete", live, f"{key}.without", why)
    return Loss("delete", live, f"{key}.count", f"{key}.count is {group.count}", is_asked_for=True)


def _moves(spec: FleetSpec, applied: Applied | None) -> list[Difference]:
    old, new = applied.site if applied else spec.site, spec.site
    sides = (
        ("name", old.name, new.name),
        ("gcp:project", old.project, new.project),
        ("gcp:zone", old.zone, new.zone if old.region != new.region else old.zone),
    )
    return [Difference(key, was, now, Effect.REPLACE) for key, was, now in sides if was != now]


def _cluster_differences(
    spec: FleetSpec, applied: Applied | None, live: ClusterSettings
) -> list[Difference]:
    wanted, found = cluster_settings(spec), []
    for setting, (resource_type, path) in _CLUSTER_INPUTS.items():
        old, new = getattr(live, setting), getattr(wanted, setting)
        if None not in (old, new) and old != new:
            rule = rule_at(resource_type, path)
            found.append(Difference(rule.key, old, new, rule.effect_of(old, new)))

    if wanted.subnet == live.subnet and spec.network.existing is None:
        # Adding a range for Services is the one edit to secondary ranges that a subnet takes.
        ranges = {
            "network.podRange": (live.pod_range, wanted.pod_range),
            "network.serviceRange": (
                live.service_range if live.service_range_name else None,
                wanted.service_range,
            ),
        }
        effect = rule_at(SUBNET, "secondaryIpRanges").effect
        found += [
            Difference(key, old, new, effect)
            for key, (old, new) in ranges.items()
            if old and old != new
        ]
    elif wanted.network == live.network and applied and applied.owns_network:
        # Pulumi would delete the NAT and the firewall of the network that it no longer declares.
        found.append(Difference("network.existing", None, live.network, Effect.IMPOSSIBLE))
    found = [each for each in found if each.effect is not Effect.UPDATE]
    if not spec.cluster_plan.can_be_made:
        return [replace(each, effect=Effect.IMPOSSIBLE) for each in found]
    return worst_first(found)
