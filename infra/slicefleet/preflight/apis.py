"""The APIs that a stack calls, against those that its project has on."""

from collections.abc import Iterator

from pulumi_slicefleet.clients.gke import GKE_API
from pulumi_slicefleet.clients.google import Google
from pulumi_slicefleet.findings import Finding, Level
from pulumi_slicefleet.resources import KINDS
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import listed
from slicefleet.preflight.unread import PROJECT

COMPUTE = "compute.googleapis.com"

_OF_THE_CALLER = ("iam", "cloudresourcemanager")
"""Google asks for these to be on in the caller's own project, not in the fleet's."""


def enabled_apis(google: Google, spec: FleetSpec) -> set[str]:
    pages = google.pages(
        google.service("serviceusage", "v1").services(),
        "list the enabled APIs",
        parent=f"projects/{spec.project_id}",
        filter="state:ENABLED",
        pageSize=200,
        fields="services/name,nextPageToken",
    )
    return {each["name"].rpartition("/")[2] for page in pages for each in page.get("services", ())}


def check(spec: FleetSpec, enabled: set[str], *, is_first_run: bool) -> Iterator[Finding]:
    if spec.project:  # that section enables every one of them
        return
    if off := [api for api in _needed_apis(spec) if api not in enabled]:
        level: Level = "error" if is_first_run or {COMPUTE, GKE_API} & set(off) else "warning"
        yield Finding(
            level,
            "api-disabled",
            PROJECT,
            f"{spec.project_id} has not enabled {listed(off, len(off))}.",
            f"Run `gcloud services enable {' '.join(off)} --project {spec.project_id}`, "
            "or add `slicefleet:project: {}` to have the stack enable them.",
        )


def _needed_apis(spec: FleetSpec) -> list[str]:
    kinds = (kind for kind in KINDS.values() if kind.api and kind.is_needed_by(spec))
    names = dict.fromkeys(kind.api for kind in kinds if kind.api not in _OF_THE_CALLER)
    return [f"{name}.googleapis.com" for name in names]
