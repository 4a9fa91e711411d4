"""Submitting a draft: every check first, and only then the first change."""

import contextlib
import dataclasses
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.observe.queues import Room, room_of
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.spec.names import UPSTREAM_DNS
from pulumi_slicefleet.wording import counted
from slicefleet.jobs import control
from slicefleet.jobs.build import volumes
from slicefleet.jobs.build.dns import bypass_dns_cache
from slicefleet.jobs.build.draft import Draft
from slicefleet.jobs.build.manifest import Abilities
from slicefleet.jobs.build.registry import pinned
from slicefleet.jobs.build.resolve import ResolvedJob
from slicefleet.jobs.build.restarts import MESSAGE_PATTERNS, MOST_UNWATCHED_RESTARTS
from slicefleet.jobs.errors import NotInTeamError
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.jobset import describe
from slicefleet.jobs.request import SecretKey
from slicefleet.jobs.state import Job


def submit(
    cluster: JobCluster, draft: Draft, *, replace: bool, force: bool
) -> tuple[Job, list[str]]:
    """The job, and what to warn of."""
    job, services = draft.job, cluster.services
    earlier = cluster.find(job.name)
    if earlier and not replace:
        raise _DuplicateError(job.name)
    if earlier and not force:
        control.check_owner(cluster, earlier)
    is_pulled = job.image and services.pulls_images
    image, unpinned = pinned(job.image, services.registry_token) if is_pulled else (job.image, None)
    draft = dataclasses.replace(draft, job=dataclasses.replace(job, image=image))
    warnings = [unpinned, _quota_warning(cluster, job)]
    _check_secrets(cluster, job)
    abilities, upstream = Abilities(_has_priorities(cluster, job)), _upstream_dns(cluster)
    manifest = _manifest(cluster, draft, abilities, upstream)
    rehearse = partial(
        _rehearse, cluster, is_replacing=bool(earlier), is_patched=bool(job.request.patch)
    )
    if not rehearse(manifest):
        abilities = dataclasses.replace(abilities, reads_failure_messages=False)
        manifest = _manifest(cluster, draft, abilities, upstream)
        if job.request.patch:
            rehearse(manifest)
    warnings += _shortfalls(job, abilities)

    if draft.archive:
        name = f"{volumes.CODE_FOLDER}/{draft.archive.name}"
        bucket = volumes.code_bucket(job.fleet, job.destination.team)
        services.store_code(bucket.name, name, draft.archive.data)
    if job.request.report:
        _ensure_config_map(cluster, volumes.reporter_config_map(job.destination.namespace))
    if earlier:
        control.delete(cluster, earlier)
    created = describe(_create(cluster, manifest), None)
    return created, [*draft.warnings, *filter(None, warnings)]


class _DuplicateError(SlicefleetError):
    def __init__(self, name: str) -> None:
        fix = "Choose another name, or give --replace to delete it."
        super().__init__(f"There is already a job {name}.", fix)


def _manifest(cluster: JobCluster, draft: Draft, abilities: Abilities, dns: str | None) -> Json:
    manifest = draft.jobset(cluster.user, abilities)
    if dns:
        bypass_dns_cache(manifest, dns)
    return manifest


def _has_priorities(cluster: JobCluster, job: ResolvedJob) -> bool:
    """A cluster that an earlier release made lacks them, and gives no right to read them."""
    path = kinds.QUEUE_PRIORITIES.path(job.request.priority)
    try:
        return cluster.kubernetes.get(path, "read the queue's priorities") is not None
    except KubernetesError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return False


def _shortfalls(job: ResolvedJob, abilities: Abilities) -> Iterator[str]:
    if not abilities.has_queue_priorities:
        yield (
            "The cluster lacks this release's priorities, so the job may be placed on top of one "
            "of another priority. `slicefleet up` adds them."
        )
    if not (abilities.reads_failure_messages or job.fleet.has_recovery):
        yield (
            "This JobSet is older than 0.10, so lost hosts too count towards the job's "
            f"{MOST_UNWATCHED_RESTARTS} restarts. `recovery.install: true` lifts that."
        )


def _check_secrets(cluster: JobCluster, job: ResolvedJob) -> None:
    """A missing one would hold the slices with nothing started. Not everyone may look."""
    for reference in {each for each in job.env.values() if isinstance(each, SecretKey)}:
        with contextlib.suppress(KubernetesError):
            path = cluster.path(kinds.SECRETS, reference.secret)
            secret = cluster.kubernetes.get(path, "read a Secret")
            if reference.key not in (secret or {}).get("data", {}):
                raise SlicefleetError(
                    f"The namespace {cluster.destination.namespace} has no Secret "
                    f"{reference.secret} with the key {reference.key}.",
                    "Create it, or correct --secret NAME=SECRET:KEY.",
                )


def _quota_warning(cluster: JobCluster, job: ResolvedJob) -> str | None:
    """The cluster may be behind the stack file, or have lost slices."""
    queues, name = cluster.queues(), job.destination.cluster_queue
    if queues is None:
        return None
    flavor = job.quota.flavor(job.fleet.cluster_plan)
    room = room_of(queues, name, flavor) if name in queues else Room(0, 0, 0, 0)
    share, most = room.own // job.shape.chips, room.most // job.shape.chips
    if most < job.request.slices:
        return (
            f"The queue has {counted(most, 'slice')} of {job.shape.name} now, so the job will "
            "wait until `slicefleet up` has made the rest."
        )
    if job.destination.team and not job.quota.is_queued and share < job.request.slices:
        return (
            f"The team's share is {counted(share, 'slice')} of {job.shape.name}, so the job runs "
            "only on borrowed ones, and gives way when their owner needs them."
        )
    return None


def _upstream_dns(cluster: JobCluster) -> str | None:
    """None unless the cluster has NodeLocal DNSCache. Not everyone may look."""
    path = kinds.SERVICES.path(UPSTREAM_DNS, namespace="kube-system")
    with contextlib.suppress(KubernetesError):
        if service := cluster.kubernetes.get(path, "look for NodeLocal DNSCache"):
            return str(service["spec"]["clusterIP"])
    return None


def _rehearse(cluster: JobCluster, manifest: Json, *, is_replacing: bool, is_patched: bool) -> bool:
    """Have the cluster judge a JobSet. False if its JobSet is too old for the failure policy.

    Unless asked to be strict, it would drop that field in silence, and restart on any failure.
    The same goes for a misspelt field in a patch.
    """
    rules = value_at(manifest, "spec.failurePolicy.rules")
    is_doubtful = is_patched or any(MESSAGE_PATTERNS in rule for rule in rules)
    if not (is_doubtful or is_replacing):
        return True
    try:
        _create(cluster, manifest, dryRun="All", fieldValidation="Strict" if is_doubtful else "")
    except _DuplicateError:  # it notices that last
        if not is_replacing:
            raise
    except KubernetesError as error:
        if MESSAGE_PATTERNS not in error.said:
            raise
        return False
    return True


def _create(cluster: JobCluster, manifest: Json, **query: str) -> Json:
    path = cluster.path(kinds.JOBSETS)
    try:
        return cluster.kubernetes.send("POST", path, "submit the job", manifest, **query)
    except KubernetesError as error:
        if error.code == HTTPStatus.CONFLICT:
            raise _DuplicateError(manifest["metadata"]["name"]) from None
        team = cluster.destination.team
        if team and error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
            raise NotInTeamError(team, error.said) from None
        if error.code == HTTPStatus.NOT_FOUND:
            raise SlicefleetError(
                "The cluster has no JobSet controller.", "Finish `slicefleet up` first."
            ) from None
        raise


def _ensure_config_map(cluster: JobCluster, config_map: Json) -> None:
    path = cluster.path(kinds.CONFIG_MAPS)
    try:
        cluster.kubernetes.send("POST", path, "store the reporter", config_map)
    except KubernetesError as error:
        if error.code != HTTPStatus.CONFLICT:
            raise
