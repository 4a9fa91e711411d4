"""The ID that a provider gives a resource, worked out from its inputs.

Recovery finds what a killed run made by it, and the sandbox hands out the same ones.
"""

from collections.abc import Mapping
from typing import Any

from pulumi_slicefleet import resources
from pulumi_slicefleet.resources import RELEASE, SERVICE
from pulumi_slicefleet.spec.site import service_account_email

_GLOBAL = "projects/{project}/global"
_REGIONAL = "projects/{project}/regions/{region}"
_LOCATED = "projects/{project}/locations/{location}"
_PATTERNS = {
    resources.NETWORK: _GLOBAL + "/networks/{name}",
    resources.FIREWALL: _GLOBAL + "/firewalls/{name}",
    resources.SUBNET: _REGIONAL + "/subnetworks/{name}",
    resources.ROUTER: _REGIONAL + "/routers/{name}",
    resources.WORKLOAD_POLICY: _REGIONAL + "/resourcePolicies/{name}",
    resources.NAT: "{project}/{region}/{router}/{name}",
    resources.ACCOUNT: "projects/{project}/serviceAccounts/{email}",
    resources.CLUSTER: _LOCATED + "/clusters/{name}",
    resources.POOL: "{cluster}/nodePools/{name}",
    SERVICE: "{project}/{service}",
    "gcp:artifactregistry/repository:Repository": _LOCATED + "/repositories/{repositoryId}",
    "gcp:logging/metric:Metric": "{name}",
    "gcp:organizations/project:Project": "projects/{projectId}",
    "gcp:storage/bucket:Bucket": "{name}",
}
_GRANTED_ON = ("bucket", "serviceAccountId", "repository", "project")


def resource_id(resource_type: str, inputs: Mapping[str, Any]) -> str | None:
    """None where the server chooses it, as for an alert policy, or the provider's defaults do."""
    if resource_type.startswith("kubernetes:"):
        named = inputs if resource_type == RELEASE else inputs.get("metadata", {})
        parts = [named.get("namespace"), named.get("name")]
        return "/".join(filter(None, parts)) if parts[-1] else None
    try:
        if is_grant(resource_type):
            target = next((inputs[name] for name in _GRANTED_ON if name in inputs), "")
            return f"{target}/{inputs['role']}/{inputs['member']}"
        return _PATTERNS[resource_type].format_map({**inputs, **_derived(resource_type, inputs)})
    except KeyError:
        return None


def is_grant(resource_type: str) -> bool:
    return resource_type.lower().endswith("iammember")


def is_patch(resource_type: str) -> bool:
    return resource_type.startswith("kubernetes:") and resource_type.endswith("Patch")


def account_email(inputs: Mapping[str, Any]) -> str:
    return service_account_email(inputs["project"], inputs["accountId"])


def cluster_of(pool_id: str) -> str:
    return pool_id.partition("/nodePools/")[0]


def _derived(resource_type: str, inputs: Mapping[str, Any]) -> dict[str, str]:
    if resource_type == resources.ACCOUNT:
        return {"email": account_email(inputs)}
    if resource_type == resources.POOL and "/" not in inputs["cluster"]:
        return {"cluster": (_LOCATED + "/clusters/{cluster}").format_map(inputs)}
    return {}
