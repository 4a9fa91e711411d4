"""Project, storage and monitoring through Google's provider, and RBAC in a real API server."""

import shutil
from pathlib import Path

from tests.live.rig.waiting import wait_for
from tests.unit.project.stacks import EVERYTHING, recorded

NODES = "dev-nodes@my-project.iam.gserviceaccount.com"
KEPT = [
    "b/my-project-dev-data",
    "projects/my-project",
    "projects/my-project/billingInfo",
    "projects/my-project/locations/us-central2/repositories/dev-images",
]
# With no cluster, the one Kubernetes object is a file, which cannot be refreshed.
CHANGES_NOTHING = ("--refresh", "--expect-no-changes", "--exclude=**::dev-slicefleet-operators")


def test_from_no_project_to_a_destroy_and_back(new_fleet):
    fleet = new_fleet()
    google, program = fleet.google, fleet.project_folder / "infra"
    program.unlink()
    program.mkdir()
    shutil.copy(Path(__file__).with_name("project_program.py"), program / "__main__.py")
    google.apis["cloudresourcemanager"].missing.add("my-project")
    account = f"projects/my-project/serviceAccounts/{NODES}"
    google.apis["iam"].add(account, {"email": NODES})

    fleet.up()
    order = [request.api for request in google.writes()]
    apis_on = max(at for at, api in enumerate(order) if api == "serviceusage")
    assert not {"storage", "artifactregistry", "logging", "monitoring"} & set(order[:apis_on])
    assert google.compute.things == {}  # the default network is gone
    bucket = google.apis["storage"].things["b/my-project-dev-data"]
    assert bucket["iamConfiguration"]["publicAccessPrevention"] == "enforced"
    assert len(google.calls("alertPolicies.create")) == 4

    writes = len(google.writes())
    fleet.up(*CHANGES_NOTHING)
    assert len(google.writes()) == writes

    fleet.pulumi("destroy", "--yes", "--skip-preview", "--parallel=100")
    assert google.leftovers() == [*KEPT, account]
    assert "container.googleapis.com" in google.apis["serviceusage"].enabled

    fleet.up()
    for creation in ("projects.create", "buckets.insert", "repositories.create"):
        assert len(google.calls(creation)) == 1
    fleet.up(*CHANGES_NOTHING)


def test_a_researcher_can_run_jobs_and_cannot_change_the_fleet(fleet):
    def may(verb, resource, group="", namespace="default", who="ml@example.com"):
        name, _, part = resource.partition("/")
        asked = {"verb": verb, "group": group, "resource": name, "subresource": part}
        spec = {"groups": [who], "resourceAttributes": asked | {"namespace": namespace}}
        path = "apis/authorization.k8s.io/v1/subjectaccessreviews"
        return fleet.kube.request("POST", path, json={"spec": spec}).json()["status"]["allowed"]

    rbac = [e.inputs for e in recorded(EVERYTHING) if e.name.endswith("slicefleet-researchers")]
    paths = []
    try:
        for body in rbac:
            within = "namespaces/default/" if "namespace" in body["metadata"] else ""
            path = f"apis/{body['apiVersion']}/{within}{body['kind'].lower()}s"
            fleet.kube.request("POST", path, json=body)
            paths.append(f"{path}/{body['metadata']['name']}")
        wait_for("RBAC", lambda: may("get", "pods/log") and may("list", "nodes", namespace=""))

        assert may("create", "jobsets", "jobset.x-k8s.io")
        assert may("patch", "jobsets/status", "jobset.x-k8s.io")
        assert may("list", "workloads", "kueue.x-k8s.io")
        assert not may("create", "jobsets", "jobset.x-k8s.io", who="others@example.com")
        assert not may("create", "jobsets", "jobset.x-k8s.io", namespace="kube-system")
        assert not may("patch", "clusterqueues", "kueue.x-k8s.io", namespace="")
        assert not may("patch", "configmaps")
        assert not may("get", "secrets")
        for part in ("pods/exec", "pods/portforward"):
            assert (may("get", part), may("create", part)) == (True, True)
            assert not may("create", part, namespace="kube-system")
    finally:
        for path in paths:
            fleet.kube.request("DELETE", path)
