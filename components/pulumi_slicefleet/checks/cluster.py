"""The cluster stays within GKE's limits ("Plan for large GKE clusters", "Quotas and limits")."""

from collections.abc import Iterator

from pulumi_slicefleet.checks.keys import ZONE, size_key
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.sizing.system_pool import system_pool, total_nodes
from pulumi_slicefleet.sizing.totals import SELF_SERVICE_NODES, large_scale_request
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.site import region_of

MOST_NODES = 15_000
_ADVISED_POOLS = 200


def size(spec: FleetSpec) -> Iterator[Finding]:
    nodes, pools, key = total_nodes(spec), spec.pools(), size_key(spec)
    if nodes > MOST_NODES:
        yield Finding(
            "error",
            "too-many-nodes",
            key,
            f"{nodes:,} nodes is past {MOST_NODES:,}, beyond which GKE needs another dataplane.",
            "Split the fleet over several stacks.",
        )
    elif request := large_scale_request(spec):
        yield Finding(
            "warning",
            "ask-google",
            key,
            f"{nodes:,} nodes is past {SELF_SERVICE_NODES:,}: Google must prepare the cluster.",
            f'Bring it up smaller, then send your contact at Google: "{request}"',
        )
    if len(pools) >= _ADVISED_POOLS:
        message = f"Google advises fewer than {_ADVISED_POOLS} pools; these are {len(pools):,}."
        fix = "The advice is about autoscaling, so it matters most with flex-start."
        yield Finding("warning", "many-pools", key, message, fix)


def features_at_scale(spec: FleetSpec) -> Iterator[Finding]:
    if total_nodes(spec) <= SELF_SERVICE_NODES:
        return
    for pool in spec.pools():
        for used, setting, feature in (
            (pool.settings.capacity == "flex-start", "capacity", "the autoscaler of flex-start"),
            (pool.settings.accelerator_network, "accelerator_network", "multi-networking"),
        ):
            if used:
                yield Finding(
                    "warning",
                    "unsupported-at-scale",
                    pool.key_of(setting),
                    f"GKE does not support {feature} past {SELF_SERVICE_NODES:,} nodes.",
                    "Do without it, or agree it with Google first.",
                )


def system_zone(spec: FleetSpec) -> Iterator[Finding]:
    pool, region = system_pool(spec), spec.site.region
    zone, key = pool.settings.zone, pool.key_of("zone")
    if region_of(zone) != region:
        message = f"{zone} is not in the cluster's region, {region}."
        yield Finding("error", "zone-outside-region", key, message, "Choose one that is.", (ZONE,))
    elif zone.removeprefix(region).startswith("-ai"):
        message = f"{zone} is an AI zone, which must be enabled and restricts CPU VMs."
        fix = f"Put the system pool in an ordinary zone of {region}."
        yield Finding("warning", "ai-zone", key, message, fix, (ZONE,))


def upgrades(spec: FleetSpec) -> Iterator[Finding]:
    if not spec.cluster.maintenance.hold_upgrades:
        yield Finding(
            "warning",
            "upgrades-not-held",
            ("cluster", "maintenance", "holdUpgrades"),
            "GKE may upgrade nodes in any daily window, which recreates slices under their jobs.",
            "Leave it on, and upgrade slices by their `version`.",
        )


RULES = (size, features_at_scale, system_zone, upgrades)
