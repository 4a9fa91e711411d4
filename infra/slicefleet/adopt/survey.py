"""Everything that `adopt` asks of Google and of the cluster. It only ever reads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.gke import find_cluster, read_node_range
from pulumi_slicefleet.clients.google import Google, GoogleError
from pulumi_slicefleet.clients.kubernetes import METADATA_ONLY, Kubernetes, client_for
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.names import JOB_NAMESPACE
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.wording import suggestion
from slicefleet.adopt.obstacles import old_kueue, require_adoptable, zonal

_OLD_CLUSTER_QUEUES = replace(kinds.CLUSTER_QUEUES, api_version="kueue.x-k8s.io/v1beta1")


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


def _contents(client: Kubernetes) -> Contents:
    def specs(
        kind: kinds.KubernetesKind, namespace: str | None = None, fields: str = ""
    ) -> dict[str, Json] | None:
        """None where the cluster has no such kind."""
        path, doing = kind.path(namespace=namespace), f"list the {kind.plural}"
        if (found := client.list_if_served(path, doing, fields=fields)) is None:
            return None
        return {each["metadata"]["name"]: each.get("spec", {}) for each in found}

    def names(kind: kinds.KubernetesKind, namespace: str | None = None) -> list[str]:
        path, doing = kind.path(namespace=namespace), f"list the {kind.plural}"
        return [each["metadata"]["name"] for each in client.list(path, doing, form=METADATA_ONLY)]

    queues = specs(kinds.CLUSTER_QUEUES)
    if queues is None and specs(_OLD_CLUSTER_QUEUES) is not None:
        raise old_kueue()
    dns = specs(kinds.DEPLOYMENTS, "kube-system", "metadata.name=coredns") or {}
    return Contents(
        has_kueue=queues is not None,
        # Whether the kind exists is all that matters, and jobs are large.
        has_jobset=specs(kinds.JOBSETS, JOB_NAMESPACE, "metadata.name=none") is not None,
        coredns_replicas=dns["coredns"].get("replicas", 1) if "coredns" in dns else None,
        cluster_queues=queues or {},
        local_queues=specs(kinds.LOCAL_QUEUES, JOB_NAMESPACE) or {},
        flavors=specs(kinds.FLAVORS) or {},
        priority_classes=names(kinds.PRIORITY_CLASSES),
        config_maps=names(kinds.CONFIG_MAPS, JOB_NAMESPACE),
    )
