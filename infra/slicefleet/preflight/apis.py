"""The APIs that a stack calls, against those that its project has on."""

from collections.abc import Iterator

from pulumi_slicefleet.clients.gke import GKE_API
from pulumi_slicefleet.clients.google import Google
from pulumi_slicefleet.findings import Finding, Level
from pulumi_slicefleet.resources.apis import OF_THE_CALLER, needed_apis
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import listed
from slicefleet.preflight.unread import PROJECT

COMPUTE = "compute.googleapis.com"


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
    needed = (f"{api}.googleapis.com" for api in needed_apis(spec) if api not in OF_THE_CALLER)
    if off := [api for api in needed if api not in enabled]:
        level: Level = "error" if is_first_run or {COMPUTE, GKE_API} & set(off) else "warning"
        yield Finding(
            level,
            "api-disabled",
            PROJECT,
            f"{spec.project_id} has not enabled {listed(off, len(off))}.",
            f"Run `gcloud services enable {' '.join(off)} --project {spec.project_id}`, "
            "or add `slicefleet:project: {}` to have the stack enable them.",
        )
