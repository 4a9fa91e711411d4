"""Submitting a draft: every check first, and only then the first change."""

import io

from googleapiclient.http import MediaIoBaseUpload

from pulumi_slicefleet.clients.google import Google, GoogleError
from slicefleet.jobs import control
from slicefleet.jobs.build import volumes
from slicefleet.jobs.build.code import Archive
from slicefleet.jobs.build.draft import Draft
from slicefleet.jobs.build.registry import check_image
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.state import Job, describe

_CHUNK_BYTES = 8 * 2**20


def submit(
    cluster: JobCluster, draft: Draft, *, replace: bool, force: bool
) -> tuple[Job, list[str]]:
    """The job, and what to warn of."""
    plan = draft.plan
    earlier = cluster.find(plan.name)
    if earlier and not replace:
        raise control.duplicate(plan.name)
    if earlier and not force:
        control.check_owner(cluster, earlier)
    warnings = [check_image(plan.image, cluster.google.token), control.quota_warning(cluster, plan)]
    control.check_secrets(cluster, plan)
    manifest = draft.jobset(cluster.user)
    if earlier:
        control.rehearse(cluster, manifest)

    if draft.archive:
        _upload(cluster.google, volumes.code_bucket(plan.fleet).name, draft.archive)
    if plan.request.report:
        control.ensure_config_map(cluster, volumes.reporter_config_map())
    if earlier:
        control.delete(cluster, earlier)
    job = describe(control.create(cluster, manifest), None)
    return job, [*draft.warnings, *filter(None, warnings)]


def _upload(google: Google, bucket: str, archive: Archive) -> None:
    body = MediaIoBaseUpload(
        io.BytesIO(archive.data), "application/gzip", _CHUNK_BYTES, resumable=True
    )
    request = (
        google.service("storage", "v1")
        .objects()
        .insert(
            bucket=bucket,
            name=f"{volumes.CODE_FOLDER}/{archive.name}",
            media_body=body,
            # Never overwritten: another job may be reading it.
            ifGenerationMatch=0,
        )
    )
    try:
        google.call(request, f"upload the code to {bucket}")
    except GoogleError as error:
        if error.code != 412:
            raise
