"""Where in the cluster jobs go."""

from dataclasses import dataclass

from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.names import CLUSTER_QUEUE, JOB_NAMESPACE, LOCAL_QUEUE
from pulumi_slicefleet.spec.project import job_account
from pulumi_slicefleet.spec.teams import namespace_of, team_of


@dataclass(frozen=True, kw_only=True)
class JobDestination:
    namespace: str
    local_queue: str
    cluster_queue: str
    """The one that the local queue leads to, which holds the quota."""
    service_account: str | None
    """None for the namespace's default."""

    @property
    def team(self) -> str | None:
        return team_of(self.namespace)


def cluster_queue_of(team: str | None) -> str:
    """The one that holds a team's quota, or the default queue's."""
    return namespace_of(team) if team else CLUSTER_QUEUE


def destination_of(fleet: FleetSpec, team: str | None = None) -> JobDestination:
    return JobDestination(
        namespace=namespace_of(team) if team else JOB_NAMESPACE,
        local_queue=LOCAL_QUEUE,
        cluster_queue=cluster_queue_of(team),
        service_account=job_account(fleet.site) if team else fleet.job_service_account,
    )
