"""One record per resource type. No Pulumi is imported here.

`plan`, the guards, recovery, preflight and the sandbox all read these records, and the live tests
hold their rules against the real providers.
"""

from functools import cache

from pulumi_slicefleet.effects import Rule
from pulumi_slicefleet.resources import google, kubernetes
from pulumi_slicefleet.resources.file_systems import FILE_SYSTEM_TYPES as FILE_SYSTEM_TYPES
from pulumi_slicefleet.resources.google import BUCKET as BUCKET
from pulumi_slicefleet.resources.google import CLUSTER as CLUSTER
from pulumi_slicefleet.resources.google import NETWORK as NETWORK
from pulumi_slicefleet.resources.google import POOL as POOL
from pulumi_slicefleet.resources.google import PROJECT as PROJECT
from pulumi_slicefleet.resources.google import ROUTER as ROUTER
from pulumi_slicefleet.resources.google import SUBNET as SUBNET
from pulumi_slicefleet.resources.google import WORKLOAD_POLICY as WORKLOAD_POLICY
from pulumi_slicefleet.resources.kind import KINDS as KINDS
from pulumi_slicefleet.resources.kind import ResourceKind as ResourceKind
from pulumi_slicefleet.resources.kubernetes import RELEASE as RELEASE


@cache
def kind_of(token: str) -> ResourceKind:
    """Any type has a record: one that is not declared gets its provider's usual one."""
    provider = kubernetes if token.startswith("kubernetes:") else google
    return KINDS.get(token) or provider.undeclared_kind(token)


def rule_at(token: str, path: str) -> Rule:
    return kind_of(token).rule_at(path)
