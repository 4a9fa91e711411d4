"""From GKE's description of a cluster to the values that a stack's own compare with."""

from pulumi_slicefleet.clients.google import Json
from pulumi_slicefleet.observe.model import ClusterSettings, LiveCluster, LivePool
from pulumi_slicefleet.pools.settings import PoolSettings
from pulumi_slicefleet.spec import names


def live_cluster(cluster: Json, node_range: str | None = None) -> LiveCluster:
    network = cluster.get("networkConfig", {})
    ranges = cluster.get("ipAllocationPolicy", {})
    settings = ClusterSettings(
        network=network.get("network"),
        subnet=network.get("subnetwork"),
        node_range=node_range,
        pod_range=ranges.get("clusterIpv4CidrBlock"),
        pod_range_name=ranges.get("clusterSecondaryRangeName"),
        service_range=ranges.get("servicesIpv4CidrBlock"),
        service_range_name=ranges.get("servicesSecondaryRangeName", ""),
        control_plane_range=cluster.get("privateClusterConfig", {}).get("masterIpv4CidrBlock"),
    )
    return LiveCluster(
        status=cluster.get("status", "STATUS_UNSPECIFIED"),
        version=cluster.get("currentMasterVersion", ""),
        fleet=cluster.get("resourceLabels", {}).get(names.FLEET_LABEL),
        settings=settings,
        pools={pool["name"]: live_pool(pool) for pool in cluster.get("nodePools", [])},
    )


def live_pool(pool: Json) -> LivePool:
    labels = pool.get("config", {}).get("resourceLabels", {})
    autoscaling = pool.get("autoscaling", {})
    # A flex-start slice starts with no nodes, and may grow only to its whole size.
    per_zone = pool.get("initialNodeCount") or autoscaling.get("maxNodeCount", 0)
    reasons = [condition.get("message") for condition in pool.get("conditions", [])]
    return LivePool(
        name=pool["name"],
        status=pool.get("status", "STATUS_UNSPECIFIED"),
        reason=" ".join(dict.fromkeys(filter(None, reasons))) or pool.get("statusMessage", ""),
        vms=per_zone * max(1, len(pool.get("locations", []))),
        settings=PoolSettings.read(pool),
        fleet=labels.get(names.FLEET_LABEL),
        group=labels.get(names.GROUP_LABEL),
    )
