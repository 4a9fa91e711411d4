"""What `--mount`, `--local-checkpoints`, `--code` and `--report` add to a pod."""

import hashlib
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePosixPath

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.storage import Bucket
from pulumi_slicefleet.wording import quoted, suggestion
from slicefleet.jobs.build.pod import Volume
from slicefleet.jobs.build.resolve import ResolvedJob
from slicefleet.jobs.build.wrapper_settings import variables
from slicefleet.jobs.request import Mount

CODE_FOLDER = "slicefleet-code"
"""In the code bucket."""

_OURS = PurePosixPath("/slicefleet")
_REPORTER_FILE = "slicefleet_reporter.py"
_FOR_ANY_USER = ("file-mode=666", "dir-mode=777")
"""Files belong to root, and an image may run as someone else."""
_FUSE_ANNOTATIONS = {
    "gke-gcsfuse/volumes": "true",
    # No limits on the sidecar: a TPU VM runs nothing else, and a checkpoint is large.
    **{f"gke-gcsfuse/{each}-limit": "0" for each in ("cpu", "memory", "ephemeral-storage")},
}


def bucket_of(fleet: FleetSpec, key: str, flag: str = "--mount") -> Bucket:
    """Jobs have rights on the stack's buckets alone, so no other can be named."""
    buckets = fleet.buckets()
    if not buckets:
        raise SlicefleetError(
            f"{flag} needs a bucket, and the stack has none.",
            "Add `slicefleet:storage: {}` to it, and run `slicefleet up`.",
        )
    known = {bucket.name: bucket for bucket in buckets.values()} | buckets
    if key not in known:
        keys = [*buckets, *fleet.file_systems()]
        raise SlicefleetError(
            f"{flag}: the stack has no bucket {quoted(key)}.",
            f"{suggestion(key, keys)} Others go under `storage.buckets`.",
        )
    return known[key]


def code_bucket(fleet: FleetSpec, team: str | None) -> Bucket:
    """A team that may not use the stack's has the first of its own that can be written to."""
    key = fleet.storage.code_bucket if fleet.storage else ""
    if team and key not in (own := fleet.teams[team].buckets):
        key = next((each for each in own if not fleet.buckets()[each].read_only), "")
        if not key:
            raise SlicefleetError(
                f"--code needs a bucket to upload to, and the team {team} has none.",
                f"Have one added to `teams.{team}.buckets`.",
            )
    bucket = bucket_of(fleet, key, "--code")
    if bucket.read_only:
        raise SlicefleetError(
            f"--code uploads to {bucket.name}, which is read-only.",
            "Name another in `storage.codeBucket`.",
        )
    return bucket


def mounted(job: ResolvedJob) -> list[Volume]:
    volumes = [_mount(job.fleet, index, mount) for index, mount in enumerate(job.request.mounts)]
    if job.request.local_checkpoints is not None:
        volumes.append(_local_checkpoints(job.fleet, job.request.local_checkpoints))
    paths = [each.path for each in volumes] + ["/tmp"] * job.request.pathways
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise UsageError(
            f"Two buckets or volumes are mounted at {twice}.", "Give each a path of its own."
        )
    return volumes


def _mount(fleet: FleetSpec, index: int, mount: Mount) -> Volume:
    if file_system := fleet.file_systems().get(mount.bucket):
        source = {"persistentVolumeClaim": {"claimName": file_system.claim}}
        path = _mount_path(mount)
        return Volume(f"files-{index}", path, source, mount.read_only, is_the_users=True)
    bucket = bucket_of(fleet, mount.bucket)
    read_only, path = mount.read_only or bucket.read_only, _mount_path(mount)
    volume = _fuse(f"bucket-{index}", path, bucket, read_only, *bucket.fuse_options)
    return replace(volume, is_the_users=True)


def _local_checkpoints(fleet: FleetSpec, path: str) -> Volume:
    if not (fleet.storage and fleet.storage.local_checkpoints):
        raise SlicefleetError(
            "--local-checkpoints needs a disk in each host's memory, and the stack has none.",
            "Add `localCheckpoints: {}` under `slicefleet:storage`, and run `slicefleet up`.",
        )
    source = {"csi": {"driver": "multitier-checkpoint.csi.storage.gke.io"}}
    checked = _checked_path(path, "--local-checkpoints", "Use a path like /local.")
    return Volume("local-checkpoints", checked, source)


def code_volume(bucket: Bucket, archive: str) -> Volume:
    """Read through a mount, so that the image needs no client of Cloud Storage."""
    volume = _fuse("code", str(_OURS / "code"), bucket, True, f"only-dir={CODE_FOLDER}")
    return replace(volume, env=variables(CODE=f"{volume.path}/{archive}"))


def reporter_config_map(namespace: str) -> Json:
    """Named for its text, so that jobs share one and an upgrade changes no running job's."""
    source = files("slicefleet").joinpath("reporter.py").read_text("utf-8")
    name = f"slicefleet-reporter-{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace},
        "immutable": True,
        "data": {_REPORTER_FILE: source},
    }


def reporter_volume(job: ResolvedJob) -> Volume:
    site, folder = job.fleet.site, _OURS / "reporter"
    env = variables(
        REPORTER=folder / _REPORTER_FILE,
        REPORT=1,
        REPORT_INTERVAL=job.request.report_interval_seconds,
        PROJECT=site.project,
        LOCATION=site.region,
        CLUSTER=site.name,
    )
    config_map = reporter_config_map(job.destination.namespace)
    source = {"configMap": {"name": config_map["metadata"]["name"]}}
    return Volume("reporter", str(folder), source, read_only=True, env=env)


def _mount_path(mount: Mount) -> str:
    path = mount.path or f"/mnt/{mount.bucket}"
    return _checked_path(path, "--mount", "Write BUCKET, BUCKET:/PATH or BUCKET:/PATH:ro.")


def _checked_path(text: str, flag: str, fix: str) -> str:
    path = PurePosixPath(text)
    if path.root != "/" or ".." in path.parts or ":" in str(path) or not str(path).isprintable():
        raise UsageError(f"{flag}: {quoted(text)} is not an absolute path.", fix)
    if path.parts[1:2] in ((), ("dev",), ("proc",), ("sys",), (_OURS.name,)):
        raise UsageError(f"{flag}: the container needs {path} itself.", "Use a path like /data.")
    return str(path)


def _fuse(name: str, path: str, bucket: Bucket, read_only: bool, *options: str) -> Volume:
    attributes = {
        "bucketName": bucket.name,
        "mountOptions": ",".join(["implicit-dirs", *_FOR_ANY_USER, *options]),
        # That check asks for a token for every pod, and thousands at once exhaust the quota.
        "skipCSIBucketAccessCheck": "true",
        # On the host's network a pod otherwise acts as its node.
        "hostNetworkPodKSA": "true",
    }
    driver = {"driver": "gcsfuse.csi.storage.gke.io", "readOnly": read_only}
    source = {"csi": driver | {"volumeAttributes": attributes}}
    return Volume(name, path, source, read_only, annotations=_FUSE_ANNOTATIONS)
