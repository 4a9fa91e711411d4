"""From GKE's description of a cluster to the values that a stack's own compare with."""

from pulumi_slicefleet.observe.model import ClusterSettings, LiveCluster, LivePool
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.pools.settings import PoolSettings, labels_sent_to
from pulumi_slicefleet.resources.google import LUSTRE_DRIVER
from pulumi_slicefleet.spec import names


def live_cluster(cluster: Json, node_range: str | None = None) -> LiveCluster:
    network = cluster.get("networkConfig", {})
    ranges = cluster.get("ipAllocationPolicy", {})
    groups = cluster.get("authenticatorGroupsConfig")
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
        reason=_reason(cluster),
        has_private_nodes=bool(
            network.get("defaultEnablePrivateNodes")
            or value_at(cluster, "privateClusterConfig.enablePrivateNodes")
        ),
        security_group=None if groups is None else groups.get("securityGroup", ""),
        has_dns_cache=bool(value_at(cluster, "addonsConfig.dnsCacheConfig.enabled"))
        and network.get("datapathProvider") == "ADVANCED_DATAPATH",
        has_lustre_driver=bool(value_at(cluster, f"{LUSTRE_DRIVER}.enabled")),
        raw_mark=cluster.get("resourceLabels", {}).get(names.RAW_LABEL),
    )


def live_pool(pool: Json) -> LivePool:
    labels = pool.get("config", {}).get("resourceLabels", {})
    autoscaling = pool.get("autoscaling", {})
    # A flex-start slice starts with no nodes, and may grow only to its whole size.
    per_zone = pool.get("initialNodeCount") or autoscaling.get("maxNodeCount", 0)
    if names.CPU_POOL_LABEL in labels:
        per_zone = autoscaling.get("maxNodeCount") or per_zone
    codes = {condition.get("canonicalCode") for condition in pool.get("conditions", [])}
    return LivePool(
        name=pool["name"],
        status=pool.get("status", "STATUS_UNSPECIFIED"),
        reason=_reason(pool),
        vms=per_zone * max(1, len(pool.get("locations", []))),
        settings=PoolSettings.read(pool),
        fleet=labels.get(names.FLEET_LABEL),
        group=labels.get(names.GROUP_LABEL),
        codes=frozenset(codes - {None, "UNKNOWN"}),
        has_public_nodes=value_at(pool, "networkConfig.enablePrivateNodes") is False,
        has_had_labels=bool(labels_sent_to(pool)),
        cpu_pool=labels.get(names.CPU_POOL_LABEL),
    )


def _reason(described: Json) -> str:
    messages = (condition.get("message") for condition in described.get("conditions", []))
    return " ".join(dict.fromkeys(filter(None, messages))) or described.get("statusMessage", "")
