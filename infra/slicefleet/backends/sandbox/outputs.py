"""What the cloud adds to a resource's inputs. No address here leads anywhere."""

import hashlib
from collections.abc import Mapping
from typing import Any

from pulumi_slicefleet.plain_data import merge
from pulumi_slicefleet.resources import ACCOUNT, CLUSTER, RELEASE
from slicefleet.deploy.identifiers import account_email

DEFAULT_VERSION = "1.34.1-gke.1000"


def outputs_of(resource_type: str, resource_id: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
    if resource_type == CLUSTER:
        return _cluster(resource_id, inputs)
    if resource_type == ACCOUNT:
        email = account_email(inputs)
        return {"name": resource_id, "email": email, "member": f"serviceAccount:{email}"}
    if resource_type == RELEASE:
        return {"status": {"name": inputs.get("name"), "status": "deployed"}}
    if resource_type.startswith("gcp:compute/"):
        return {"selfLink": f"https://compute.sandbox.invalid/{resource_id}"}
    if resource_type.startswith("gcp:") and "name" not in inputs:
        return {"name": resource_id}
    return {}


def endpoint_of(cluster_id: str) -> str:
    return f"gke-{hashlib.sha256(cluster_id.encode()).hexdigest()[:16]}.sandbox.invalid"


def merged(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> dict[str, Any]:
    """A resource's state, as its provider reports it."""
    return merge(inputs, outputs)


def _cluster(cluster_id: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
    endpoint = endpoint_of(cluster_id)
    return {
        "endpoint": endpoint,
        "controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"endpoint": endpoint}},
        "masterVersion": _whole(inputs.get("minMasterVersion") or DEFAULT_VERSION),
    }


def _whole(version: str) -> str:
    """1.35 stands for some patch of it."""
    if "-gke." in version:
        return version
    return f"{version}{'' if version.count('.') == 2 else '.1'}-gke.1000"
