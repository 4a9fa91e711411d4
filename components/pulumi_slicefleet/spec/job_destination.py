"""Where in the cluster jobs go."""

from dataclasses import dataclass

from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.names import CLUSTER_QUEUE, JOB_NAMESPACE, LOCAL_QUEUE


@dataclass(frozen=True, kw_only=True)
class JobDestination:
    namespace: str
    local_queue: str
    cluster_queue: str
    """The one that the local queue leads to, which holds the quota."""
    service_account: str | None
    """None for the namespace's default."""


def destination_of(fleet: FleetSpec) -> JobDestination:
    return JobDestination(
        namespace=JOB_NAMESPACE,
        local_queue=LOCAL_QUEUE,
        cluster_queue=CLUSTER_QUEUE,
        service_account=fleet.job_service_account,
    )
