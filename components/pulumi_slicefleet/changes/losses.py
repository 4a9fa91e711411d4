"""What applying a spec to a live fleet would destroy."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.findings import spell_key
from pulumi_slicefleet.observe.model import ClusterSettings, LiveCluster, LivePool
from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.pools.differences import Difference, differences, worst_first
from pulumi_slicefleet.pools.model import NodePoolPlan, Pool
from pulumi_slicefleet.resources import CLUSTER, SUBNET, rule_at
from pulumi_slicefleet.sizing.system_pool import work_pools
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.site import Site, pool_index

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
    """The stack key to blame. For a step, the cluster's type or the ID of what holds data."""
    why: str
    is_asked_for: bool = False
    """A lower `count` or a new `without` entry: consent in itself, if the slice is idle."""
    site: Site | None = None
    """The cluster's. A stack has two while it moves."""
    is_at_once: bool = False
    """The edit is not the pool's own, and reaches every pool's work at the same moment."""

    @property
    def removes_a_slice(self) -> bool:
        return self.op == "delete" and bool(self.pool and self.pool.group)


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
    """`live` is the cluster that `applied` names, wherever the spec now puts it."""
    site = applied.site if applied else spec.site
    return _within_the_limit(
        spec, [replace(each, site=site) for each in _losses(spec, applied, live)]
    )


def harmful_differences(
    wanted: NodePoolPlan, live: LivePool, overridden: Collection[str] = ()
) -> list[Difference]:
    found = differences(wanted, live.settings)
    return [each for each in found if each.effect.loses_nodes and str(each) not in overridden]


def all_at_once(live: LiveCluster, key: str, why: str, site: Site | None = None) -> list[Loss]:
    """For an edit that takes no pool, but that no job would survive."""
    return [
        Loss(Effect.UPDATE, pool, key, f"{key}: {why}", True, site, is_at_once=True)
        for pool in live.pools.values()
        if pool.fleet and pool.is_for_work
    ]


def why_all_at_once(spec: FleetSpec, lost: Sequence[Loss]) -> str | None:
    """Some edits would take something from under the slices that have yet to go."""
    if any(loss.pool is None for loss in lost):
        return "This edit replaces the cluster, and every slice goes with it at once."
    if whole := next((loss for loss in lost if loss.is_at_once), None):
        return f"{whole.why}. That reaches every slice at once."
    made = spec.site.node_account_email
    in_use = {loss.pool.settings.service_account for loss in lost if loss.pool}
    if spec.cluster.node_service_account and made in in_use:
        return (
            f"cluster.nodeServiceAccount: the first batch would delete {made}, "
            "as which the other slices still run."
        )
    return None


def _losses(spec: FleetSpec, applied: Applied | None, live: LiveCluster) -> Iterator[Loss]:
    slices = [pool for pool in live.pools.values() if pool.fleet and pool.group]
    wanted = {pool.name: pool for pool in spec.pools()}
    if causes := _moves(spec, applied) or _cluster_differences(spec, applied, live.settings):
        cause = causes[0]
        yield Loss(cause.effect, None, cause.key, str(cause))
        pools = [each for each in live.pools.values() if each.fleet and each.is_for_work]
        again = {*wanted, *(each.name for each in work_pools(spec))}
        for pool in pools if cause.effect is not Effect.IMPOSSIBLE else ():
            yield Loss(
                Effect.REPLACE if pool.name in again else "delete", pool, cause.key, str(cause)
            )
        return

    was = applied and applied.local_checkpoints
    if was and was != Applied.of(spec).local_checkpoints:
        emptied = all_at_once(live, "storage.localCheckpoints", "this edit empties them")
        yield from (each for each in emptied if each.pool and each.pool.group)

    before = applied.cluster_plan if applied else ClusterPlan()
    overridden = applied.overridden if applied else ()
    declared = applied.declared if applied else frozenset()
    for group, pools in grouped(slices, lambda pool: pool.group or "").items():
        for pool in (each for each in pools if each.name in wanted):
            if harmful := harmful_differences(wanted[pool.name], pool, overridden):
                yield _loss_through(_with_types(harmful, pool, wanted[pool.name]), pool)
        leaving = [pool for pool in pools if pool.name not in wanted]
        # A slice that was asked for and is missing counted towards the old `count` too.
        is_as_declared = all(pool.name in declared for pool in leaving)
        lacking = [
            name
            for name in declared - live.pools.keys()
            if name in wanted and wanted[name].group == group
        ]
        for loss in _removals(spec, group, leaving, len(pools) + len(lacking) * is_as_declared):
            yield _minding_new_claims(loss, before)
    yield from _of_cpu_pools(spec, live, overridden)


def _of_cpu_pools(
    spec: FleetSpec, live: LiveCluster, overridden: Collection[str]
) -> Iterator[Loss]:
    """Only a smaller size is consent in itself: GKE chooses which of the nodes go."""
    wanted = {pool.name: pool for pool in work_pools(spec)}
    for pool in (each for each in live.pools.values() if each.fleet and each.cpu_pool):
        key, plan = f"cpuPools.{pool.cpu_pool}", wanted.get(pool.name)
        if plan is None:
            yield Loss("delete", pool, key, f"{key}: removed")
        elif harmful := harmful_differences(plan, pool, overridden):
            yield _loss_through(harmful, pool)
        elif plan.nodes < pool.vms:
            why = f"{key}: {pool.vms} -> {plan.nodes} nodes"
            yield Loss(Effect.UPDATE, pool, key, why, is_asked_for=True)


def _with_types(found: Sequence[Difference], live: LivePool, wanted: Pool) -> list[Difference]:
    """The stack file names a type, of which GKE knows only the machine and the topology."""
    key, old, new = spell_key(wanted.key_of("type")), live.shape, wanted.shape
    if old is None or old.name == new.name:
        return list(found)
    return [replace(e, old=old.name, new=new.name) if e.key == key else e for e in found]


def _loss_through(harmful: Sequence[Difference], pool: LivePool) -> Loss:
    """The first is the worst, and takes the blame."""
    why = "; ".join(dict.fromkeys(map(str, harmful)))
    return Loss(harmful[0].effect, pool, harmful[0].key, why)


def _within_the_limit(spec: FleetSpec, lost: Sequence[Loss]) -> list[Loss]:
    """The same losses. If they remove more slices than the stack allows, none is asked for."""
    limit, removed = spec.cluster.max_removed_slices, sum(loss.removes_a_slice for loss in lost)
    if limit is None or removed <= limit:
        return list(lost)
    rule = f"cluster.maxRemovedSlices is {limit}"
    return [
        replace(loss, why=f"{loss.why}, and {rule}", is_asked_for=False)
        if loss.is_asked_for and loss.removes_a_slice
        else loss
        for loss in lost
    ]


def _minding_new_claims(loss: Loss, before: ClusterPlan) -> Loss:
    """`count` and `without` were no word on a pool that the stack had left alone."""
    if not (loss.is_asked_for and loss.pool and loss.pool.is_adopted):
        return loss
    if not before.is_adopted or loss.pool.name in before.adopted_pools:
        return loss
    why = f"adopted.slices now takes it over, and {loss.why}"
    return replace(loss, why=why, is_asked_for=False)


def _removals(spec: FleetSpec, name: str, leaving: Sequence[LivePool], size: int) -> Iterator[Loss]:
    """A `count` that is lower by one is consent for one slice: the highest."""
    key, group = f"slices.{name}", spec.slices.get(name)
    if group is None:
        yield from (Loss("delete", pool, key, f"{key}: removed") for pool in leaving)
        return
    listed = set(group.without)
    unlisted = sorted(
        (pool.name for pool in leaving if pool_index(pool.name) not in listed), key=pool_index
    )
    size -= len(leaving) - len(unlisted)
    counted_out = set(unlisted[::-1][: max(0, size - group.count)])
    for pool in leaving:
        if pool_index(pool.name) in listed:
            yield Loss("delete", pool, f"{key}.without", f"{key}.without lists it", True)
        elif pool.name in counted_out:
            yield Loss("delete", pool, f"{key}.count", f"{key}.count is {group.count}", True)
        else:
            why = f"a lower index with no slice is not in {key}.without, and takes its place"
            yield Loss("delete", pool, f"{key}.without", why)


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
