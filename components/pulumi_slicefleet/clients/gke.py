"""Asking GKE for a cluster, and telling "there is none" from "it would not say"."""

from pulumi_slicefleet.clients.google import Google, GoogleError, not_googles
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.site import Site

GKE_API = "container.googleapis.com"


def find_cluster(google: Google, site: Site) -> Json | None:
    """GKE's description, pools included. None only where Google says that there can be none."""
    clusters = google.service("container", "v1beta1").projects().locations().clusters()
    doing = f"read the cluster {site.name}"
    try:
        cluster = google.call(clusters.get(name=site.cluster_id), doing)
    except GoogleError as error:
        if error.is_missing or is_unknown_project(error, site) or _is_off(google, error, site):
            return None
        raise
    if "name" not in cluster:
        raise not_googles(doing)
    return cluster


def read_node_range(google: Google, subnet: str) -> str:
    """`subnet` is as a cluster's description names it: projects/P/regions/R/subnetworks/S."""
    _, project, _, region, _, name = subnet.split("/")[-6:]
    subnets = google.service("compute", "v1").subnetworks()
    request = subnets.get(project=project, region=region, subnetwork=name)
    return str(google.call(request, f"read the subnet {name}")["ipCidrRange"])


def is_unknown_project(error: GoogleError, site: Site) -> bool:
    """Google answers 403 for a project that does not exist, but gives a reason of its own."""
    return error.reason == "CONSUMER_INVALID" and _is_about(error, site)


def _is_about(error: GoogleError, site: Site) -> bool:
    return error.metadata.get("consumer") == f"projects/{site.project}"


def _is_off(google: Google, error: GoogleError, site: Site) -> bool:
    """Whether GKE's API is off in the fleet's own project.

    The error may be about the project that the credentials belong to, and often names it by number.
    """
    if error.reason != "SERVICE_DISABLED":
        return False
    if _is_about(error, site):
        return True
    services = google.service("serviceusage", "v1").services()
    request = services.get(name=f"projects/{site.project}/services/{GKE_API}")
    try:
        return google.call(request, "ask whether GKE's API is on").get("state") == "DISABLED"
    except GoogleError:
        return False
