"""A team's limits, told early and plainly. The cluster enforces all but the buckets."""

from dataclasses import replace

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.sizing.shares import asked_of
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.job_labels import PRIORITY_LABEL
from pulumi_slicefleet.spec.names import PRIORITIES
from pulumi_slicefleet.spec.quotas import Quota
from pulumi_slicefleet.spec.teams import LONGEST_GRACE_SECONDS, TeamSpec
from pulumi_slicefleet.wording import counted
from slicefleet.jobs.request import USUAL_PRIORITY, JobRequest


def for_the_team(
    fleet: FleetSpec, name: str | None, request: JobRequest, quota: Quota
) -> JobRequest:
    """The request, with a priority that was left out lowered to the team's highest."""
    if name is None:
        return replace(request, priority=str(request.priority))
    team, priority = fleet.teams[name], str(request.priority)
    if request.priority is USUAL_PRIORITY and not team.allows(priority):
        priority = team.max_priority
    _check_priority(name, team, priority)
    share = asked_of(quota, {name: team}, fleet.quotas())[name]
    if not team.borrow and request.slices > share:
        raise SlicefleetError(
            f"The job needs {counted(request.slices, 'slice')} of {quota.name}. The team {name} "
            f"has a share of {share:,}, and may not borrow.",
            f"Ask for fewer, or have `teams.{name}.share` raised."
            if share
            else f"Use other slices, or have `teams.{name}.borrow` set to true.",
        )
    if request.grace_period_seconds > LONGEST_GRACE_SECONDS:
        raise SlicefleetError(
            f"A team's job has a grace period of at most {LONGEST_GRACE_SECONDS // 60} min.",
            "Give a shorter --grace-period.",
        )
    if request.pathways and fleet.pathways and fleet.pathways.bucket not in team.buckets:
        raise SlicefleetError(
            f"--pathways writes to {fleet.pathways.bucket}, which the team {name} may not use.",
            f"Have it added to `teams.{name}.buckets`.",
        )
    buckets = fleet.buckets()
    keys = {bucket.name: key for key, bucket in buckets.items()} | {key: key for key in buckets}
    for mount in request.mounts:
        is_files = mount.bucket in fleet.file_systems()
        key = mount.bucket if is_files else keys.get(mount.bucket)
        if key and key not in (team.file_systems if is_files else team.buckets):
            raise SlicefleetError(
                f"--mount: the team {name} may not use {key}.",
                f"Have it added to `teams.{name}.{'fileSystems' if is_files else 'buckets'}`.",
            )
    return replace(request, priority=priority)


def check_patched_priority(fleet: FleetSpec, name: str | None, before: Json, after: Json) -> None:
    """Of a JobSet before and after `--patch`."""
    was, priority = (each["metadata"]["labels"].get(PRIORITY_LABEL) for each in (before, after))
    if name is None or priority == was:
        return
    if not isinstance(priority, str) or priority not in PRIORITIES:
        raise SlicefleetError(
            f"--patch: in a team's job, the label {PRIORITY_LABEL} must name a priority.",
            "Remove that operation, and give --priority.",
        )
    _check_priority(name, fleet.teams[name], priority)


def _check_priority(name: str, team: TeamSpec, priority: str) -> None:
    if not team.allows(priority):
        raise SlicefleetError(
            f"The team {name} may not use the priority {priority}.",
            f"Use {team.max_priority} or lower, or have `teams.{name}.maxPriority` raised.",
        )
