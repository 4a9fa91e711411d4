"""The clusters that cannot be taken over, or not yet."""

from collections.abc import Iterator

from pulumi_slicefleet.checks.addons import OLDEST_KUEUE
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.observe.model import UNDER_WAY
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.spec.names import CLUSTER_QUEUE, FLEET_LABEL, LOCAL_QUEUE
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.wording import listed

_NEW_CLUSTER = "That cannot change: start a new cluster with `slicefleet init`."


def require_adoptable(site: Site, cluster: Json) -> None:
    if obstacles := list(_obstacles(site, cluster)):
        messages, fixes = zip(*obstacles, strict=True)
        hopeless = _NEW_CLUSTER in fixes
        raise _refusal(site, " ".join(messages), _NEW_CLUSTER if hopeless else " ".join(fixes))


def _obstacles(site: Site, cluster: Json) -> Iterator[tuple[str, str]]:
    update = f"gcloud container clusters update {site.name} --location {site.region}"
    configs = (pool.get("config", {}) for pool in cluster.get("nodePools", []))
    if any(FLEET_LABEL in each.get("resourceLabels", {}) for each in (cluster, *configs)):
        yield "slicefleet made it, or some of its pools.", "Use the stack that did."
        return
    if value_at(cluster, "autopilot.enabled"):
        yield "It is an Autopilot cluster, whose pools are GKE's.", _NEW_CLUSTER
    if not value_at(cluster, "ipAllocationPolicy.useIpAliases"):
        yield "It is routes-based, and slices need a VPC-native cluster.", _NEW_CLUSTER
    things = [cluster, *cluster.get("nodePools", [])]
    if busy := [each["name"] for each in things if each.get("status") in UNDER_WAY]:
        yield f"GKE is still making or deleting {listed(busy)}.", "Wait until it has finished."
    if not value_at(cluster, "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic"):
        yield "Its DNS endpoint is off.", f"Run `{update} --enable-dns-access`."
    if value_at(cluster, "releaseChannel.channel") in (None, "UNSPECIFIED"):
        yield (
            "It is in no release channel, without which upgrades cannot be held.",
            f"Run `{update} --release-channel regular`.",
        )


def zonal(site: Site, zone: str) -> SlicefleetError:
    return _refusal(site, f"It is zonal, in {zone}, and a fleet is regional.", _NEW_CLUSTER)


def old_kueue() -> SlicefleetError:
    return SlicefleetError(
        "The cluster's Kueue lacks the v1beta2 API, which the queues and `slicefleet job` use.",
        f"Upgrade it to {OLDEST_KUEUE} or later, the way that it was installed.",
    )


def other_queue(site: Site, name: str) -> SlicefleetError:
    return _refusal(
        site,
        f"Its LocalQueue {LOCAL_QUEUE} leads to {name}, and the quota goes in {CLUSTER_QUEUE}.",
        "Delete that LocalQueue once no job is in it: `up` makes it again.",
    )


def _refusal(site: Site, why: str, fix: str) -> SlicefleetError:
    return SlicefleetError(f"The cluster {site.name} cannot be taken over. {why}", fix)
