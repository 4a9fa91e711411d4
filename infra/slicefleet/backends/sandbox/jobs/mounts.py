"""Folders in place of a job's buckets and other volumes.

Mounting takes privileges, so the paths are replaced in the job's command and variables.
"""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from pulumi_slicefleet.plain_data import Json
from slicefleet.backends.sandbox.jobs.folders import Folders


def stand_ins(folders: Folders, pod_spec: Json, buckets: Iterable[str]) -> dict[str, str]:
    """The folder for each mount's path and each bucket's URL, made if it is missing."""
    volumes = {each["name"]: each for each in pod_spec["volumes"]}
    found = {f"gs://{name}": folders.buckets / name for name in buckets}
    for mount in pod_spec["containers"][0]["volumeMounts"]:
        if folder := _folder_of(folders, volumes[mount["name"]]):
            found[mount["mountPath"]] = folder
    for folder in found.values():
        folder.mkdir(parents=True, exist_ok=True)
    return {path: _safe_in_a_shell(folders, folder) for path, folder in found.items()}


def rewritten(text: str, paths: Mapping[str, str]) -> str:
    if not paths:
        return text
    any_path = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./~}})])(?:{any_path})(?![\w.-])", lambda found: paths[found[0]], text)


def _folder_of(folders: Folders, volume: Json) -> Path | None:
    if claim := volume.get("persistentVolumeClaim"):
        return folders.file_system(claim["claimName"])
    if config_map := volume.get("configMap"):
        return folders.config_map(config_map["name"])
    if bucket := volume.get("csi", {}).get("volumeAttributes"):
        options = dict(each.partition("=")[::2] for each in bucket["mountOptions"].split(","))
        return Path(folders.buckets, bucket["bucketName"], options.get("only-dir", ""))
    return None


def _safe_in_a_shell(folders: Folders, folder: Path) -> str:
    """There is no telling how the line quotes a path, so one with a space in it gets another name.

    The supervisor, which calls this, works in the sandbox's folder.
    """
    if shlex.quote(str(folder)) == str(folder):
        return str(folder)
    return f"/proc/{os.getpid()}/cwd/{folder.relative_to(folders.root)}"
