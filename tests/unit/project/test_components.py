import subprocess
import sys

import pytest

import pulumi_slicefleet as sf
from pulumi_slicefleet.resources import KINDS
from pulumi_slicefleet.testing import record
from tests.conftest import ROOT
from tests.unit.project.stacks import EVERYTHING, PROJECT, AfterADestroy, recorded

JOBS = "serviceAccount:my-project.svc.id.goog[default/lab-jobs]"
NODES = "serviceAccount:lab-nodes@my-project.iam.gserviceaccount.com"
SITE = sf.Site(name="lab", project="my-project", zone="us-west4-a")
TPU7X = {"np": {"type": "tpu7x-128", "count": 1}}


@pytest.fixture(scope="module")
def everything():
    return recorded(EVERYTHING)


def grants(recording, kind):
    return {(each.inputs["member"], each.inputs["role"]) for each in recording.of_type(kind)}


@pytest.mark.parametrize("part", EVERYTHING)
def test_switching_a_part_on_only_adds(part):
    before = {each.urn: each.inputs for each in recorded({})}
    after = {each.urn: dict(each.inputs) for each in recorded({part: EVERYTHING[part]})}
    for inputs in after.values():
        inputs.pop("authenticatorGroupsConfig", None)  # the cluster takes it in place
    assert len(after) > len(before)
    assert {urn: after[urn] for urn in before} == before


def test_everything_in_google_cloud_waits_for_the_apis():
    program = recorded(EVERYTHING | {"slices": TPU7X})
    apis, project = program.of_type("Service"), program.one("Project")
    assert all(program.waits_for(api, project) for api in apis)
    components = {each.type: each for each in program.all if each.is_component}
    for resource in program:
        if resource.type.startswith("gcp:") and resource not in (project, *apis):
            # Nothing is registered before its parents are.
            lineage = resource.urn.split("::")[2].split("$")
            held_by = [resource, *(components[kind] for kind in lineage if kind in components)]
            assert all(any(program.waits_for(each, api) for each in held_by) for api in apis), (
                resource.urn
            )


def test_a_destroy_leaves_the_project_its_apis_and_the_data(everything):
    kept = {each.name for each in everything if each.retain_on_delete and "gcp:" in each.type}
    assert kept == {"my-project", "my-project-lab-data", "my-project-lab-checkpoints", "lab-images"}
    assert {api.inputs["disableOnDestroy"] for api in everything.of_type("Service")} == {False}


def test_taking_back_changes_no_input(everything):
    assert list(recorded(EVERYTHING, AfterADestroy())) == list(everything)


def test_an_existing_project_is_not_declared():
    program = recorded({"project": {}})
    assert (program.of_type("Project"), program.of_type("Budget")) == ([], [])
    assert "container.googleapis.com" in {
        api.inputs["service"] for api in program.of_type("Service")
    }


def test_no_basic_role_is_granted_and_no_storage_role_on_the_project(everything):
    on_project = {role for _, role in grants(everything, "gcp:projects/iAMMember:IAMMember")}
    assert not on_project & {"roles/owner", "roles/editor", "roles/viewer"}
    assert not [role for role in on_project if "storage" in role or "serviceAccount" in role]


def test_groups_get_in_to_the_cluster_as_what_they_are(everything):
    bound = {
        (binding.inputs["roleRef"]["name"], subject["name"])
        for binding in everything.of_type("ClusterRoleBinding") + everything.of_type("RoleBinding")
        for subject in binding.inputs["subjects"]
        if subject["kind"] == "Group"
    }
    assert bound == {
        ("cluster-admin", "ops@example.com"),
        ("slicefleet-researchers", "ops@example.com"),
        ("slicefleet-researchers", "ml@example.com"),
    }
    lookup = everything.one("Cluster").inputs["authenticatorGroupsConfig"]
    assert lookup == {"securityGroup": PROJECT["securityGroup"]}


def test_the_budget_is_charged_to_the_project_and_warns_ahead(everything):
    budget = everything.one("Budget")
    provider = everything.one("pulumi:providers:gcp")
    assert (budget.provider, provider.inputs["billingProject"]) == (provider.urn, "my-project")
    assert [rule["thresholdPercent"] for rule in budget.inputs["thresholdRules"]] == [
        0.5,
        0.9,
        1,
        1,
    ]


def test_buckets_are_private_and_beside_the_slices(everything):
    bucket = everything.one("Bucket", "my-project-lab-checkpoints").inputs
    assert (bucket["location"], bucket["publicAccessPrevention"]) == ("US-WEST4", "enforced")
    assert bucket["uniformBucketLevelAccess"]
    assert everything.one("Repository").inputs["location"] == "us-west4"


def test_jobs_have_their_rights_on_the_host_network_too():
    c4 = {"existing": "c4-copy", "readOnly": True}
    program = recorded({"storage": {"buckets": {"c4": c4}}, "monitoring": {}})
    assert program.of_type("Bucket") == []
    assert grants(program, "BucketIAMMember") == {
        (who, f"roles/storage.{role}")
        for who in (JOBS, NODES)
        for role in ("objectViewer", "bucketViewer")
    }
    assert {(who, "roles/monitoring.metricWriter") for who in (JOBS, NODES)} <= grants(
        program, "IAMMember"
    )
    assert all(
        program.waits_for(each, program.one("Cluster"))
        for each in program.of_type("BucketIAMMember")
    )


def test_renaming_a_buckets_key_revokes_nothing():
    first, second = (
        recorded({"storage": {"buckets": {key: {"existing": "c4-copy"}}}}) for key in "ab"
    )
    assert first.of_type("BucketIAMMember") == second.of_type("BucketIAMMember")


def test_each_part_stands_alone():
    def program():
        sf.Project("p", sf.ProjectSpec(), site=SITE)
        sf.Storage("s", sf.StorageSpec(), site=SITE)
        sf.Monitoring("m", sf.MonitoringSpec(), site=SITE)

    alone = record(program)
    assert [len(alone.of_type(kind)) for kind in ("Service", "Bucket", "AlertPolicy")] == [9, 2, 4]


def test_plan_knows_every_type_of_resource(everything):
    assert {each.type for each in everything if each.type.startswith("gcp:")} <= set(KINDS)


def test_a_part_that_is_off_costs_no_import():
    script = (
        "import sys; from pulumi_slicefleet.testing import record_stack;"
        "record_stack('stacks/Pulumi.dev.yaml');"
        "print(*(name.split('.')[1] for name in sys.modules if name.count('.') > 1"
        " and name.startswith('pulumi_gcp.')))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "container" in loaded
    assert not loaded & {"artifactregistry", "billing", "logging", "monitoring", "storage"}
