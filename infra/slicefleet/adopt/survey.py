"""Everything that `adopt` asks of Google and of the cluster. It only ever reads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kubernetes.client import ApiClient

from pulumi_slicefleet.clients.gke import find_cluster, read_node_range
from pulumi_slicefleet.clients.google import Google, GoogleError, Json
from pulumi_slicefleet.clients.kubernetes import (
    METADATA_ONLY,
    client_for,
    list_if_served,
    list_objects,
)
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.spec.job_labels import JOBSET_API, KUEUE_API
from pulumi_slicefleet.spec.names import JOB_NAMESPACE
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.wording import suggestion
from slicefleet.adopt.obstacles import old_kueue, require_adoptable, zonal

_KUEUE = f"/apis/{KUEUE_API}"
_OLD_KUEUE = "/apis/kueue.x-k8s.io/v1beta1"


@dataclass(frozen=True)
class Contents:
    """What runs in the cluster."""

    has_kueue: bool = False
    has_jobset: bool = False
    coredns_replicas: int | None = None
    """None where GKE's kube-dns answers."""
    cluster_queues: Mapping[str, Json] = field(default_factory=dict)
    """Each one's `spec`, by name; so too the next two."""
    local_queues: Mapping[str, Json] = field(default_factory=dict)
    flavors: Mapping[str, Json] = field(default_factory=dict)
    priority_classes: Sequence[str] = ()
    config_maps: Sequence[str] = ()


@dataclass(frozen=True)
class Survey:
    site: Site
    cluster: Json
    """As GKE describes it, pools included."""
    node_range: str
    topologies: Mapping[str, str]
    """Of the workload policies that its pools name."""
    contents: Contents


def survey(site: Site) -> Survey:
    """Raises for a cluster that cannot be taken over."""
    google = Google({})
    if (cluster := find_cluster(google, site)) is None:
        raise _not_found(google, site)
    require_adoptable(site, cluster)
    with client_for(cluster, google) as client:
        contents = _contents(client)
    topologies = _topologies(google, site, cluster)
    node_range = read_node_range(google, cluster["networkConfig"]["subnetwork"])
    return Survey(site, cluster, node_range, topologies, contents)


def _not_found(google: Google, site: Site) -> SlicefleetError:
    clusters = google.service("container", "v1beta1").projects().locations().clusters()
    request = clusters.list(parent=f"projects/{site.project}/locations/-")
    try:
        found = google.call(request, "list the project's clusters").get("clusters", [])
    except GoogleError:
        found = []
    fix = "Check the name, --project and --zone."
    for other in found:
        if other["name"] == site.name and other["location"].startswith(f"{site.region}-"):
            return zonal(site, other["location"])
        if other["name"] == site.name:
            fix = f"There is one in {other['location']}: give a --zone there."
    if found and all(other["name"] != site.name for other in found):
        fix = suggestion(site.name, sorted(other["name"] for other in found))
    return SlicefleetError(
        f"There is no cluster {site.name} in {site.project}, {site.region}.", fix
    )


def _topologies(google: Google, site: Site, cluster: Json) -> dict[str, str]:
    placements = (pool.get("placementPolicy", {}) for pool in cluster.get("nodePools", []))
    found = {}
    for name in sorted({each["policyName"] for each in placements if each.get("policyName")}):
        policies = google.service("compute", "v1").resourcePolicies()
        request = policies.get(project=site.project, region=site.region, resourcePolicy=name)
        policy = google.call(request, f"read the placement policy {name}")
        topology = policy.get("workloadPolicy", {}).get("acceleratorTopology", "")
        if re.fullmatch(r"\d+(x\d+)+", topology):
            found[name] = topology
    return found


def _contents(client: ApiClient) -> Contents:
    def specs(path: str, fields: str = "") -> dict[str, Json] | None:
        """None where the cluster has no such kind."""
        doing = f"list the {path.rpartition('/')[2]}"
        if (found := list_if_served(client, path, doing, fields=fields)) is None:
            return None
        return {each["metadata"]["name"]: each.get("spec", {}) for each in found}

    def names(path: str) -> list[str]:
        doing = f"list the {path.rpartition('/')[2]}"
        found = list_objects(client, path, doing, form=METADATA_ONLY)
        return [each["metadata"]["name"] for each in found]

    queues = specs(f"{_KUEUE}/clusterqueues")
    if queues is None and specs(f"{_OLD_KUEUE}/clusterqueues") is not None:
        raise old_kueue()
    jobsets = f"/apis/{JOBSET_API}/namespaces/{JOB_NAMESPACE}/jobsets"
    dns = specs("/apis/apps/v1/namespaces/kube-system/deployments", "metadata.name=coredns") or {}
    return Contents(
        has_kueue=queues is not None,
        # Whether the kind exists is all that matters, and jobs are large.
        has_jobset=specs(jobsets, "metadata.name=none") is not None,
        coredns_replicas=dns["coredns"].get("replicas", 1) if "coredns" in dns else None,
        cluster_queues=queues or {},
        local_queues=specs(f"{_KUEUE}/namespaces/{JOB_NAMESPACE}/localqueues") or {},
        flavors=specs(f"{_KUEUE}/resourceflavors") or {},
        priority_classes=names("/apis/scheduling.k8s.io/v1/priorityclasses"),
        config_maps=names(f"/api/v1/namespaces/{JOB_NAMESPACE}/configmaps"),
    )
