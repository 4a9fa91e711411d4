"""The teams' queues and jobs, in two lists however many teams there are."""

from collections.abc import Sequence
from http import HTTPStatus

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.kubernetes import Kubernetes, KubernetesError
from pulumi_slicefleet.observe.model import LiveQueue
from pulumi_slicefleet.observe.queues import queues_in
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.spec.teams import team_of


def find_queues(client: Kubernetes) -> dict[str, LiveQueue]:
    """Empty where the cluster has no Kueue, or the caller may not look."""
    return queues_in(_list_if_allowed(client, kinds.CLUSTER_QUEUES, "read Kueue's queues") or ())


def find_team_jobs(client: Kubernetes) -> dict[str, list[str]] | None:
    """None where the caller may not look."""
    if (jobsets := _list_if_allowed(client, kinds.JOBSETS, "list the jobs")) is None:
        return None
    found: dict[str, list[str]] = {}
    for namespace, name in (job.key for job in map(TrainingJob, jobsets) if not job.has_ended):
        if team := team_of(namespace):
            found.setdefault(team, []).append(name)
    return found


def _list_if_allowed(
    client: Kubernetes, kind: kinds.KubernetesKind, doing: str
) -> Sequence[Json] | None:
    """A kind that the cluster does not serve has no objects."""
    try:
        return client.list_if_served(kind.path(), doing) or ()
    except KubernetesError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return None
