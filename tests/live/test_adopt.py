"""A cluster that the real gcloud built is taken over, grown and edited. The tests run in order."""

import pytest

from tests.live import xpk_cluster as xpk
from tests.live.rig import jobsets
from tests.live.rig.jobsets import V5E_16
from tests.live.rig.kubernetes import kube_dns
from tests.live.rig.kubernetes.client import is_true
from tests.live.rig.waiting import wait_for
from tests.manual import commands_for

STACK = "prod"
SEE_THE_PLAN, PREVIEW, UP = commands_for(__file__)
ADOPT = ("adopt", xpk.CLUSTER, "--project", xpk.PROJECT, "--zone", xpk.ZONE, "--stack", STACK)
FOUND = [f"demo-np-{index}" for index in (0, 1, 2, 4)]
ADDED = [f"demo-np-{index}" for index in (5, 6, 7, 8)]


@pytest.fixture(scope="module")
def fleet(new_module_fleet):
    """Four slices with a gap in their indexes, and a job on all of them."""
    fleet = new_module_fleet("dev")
    xpk.build(fleet, indexes=(0, 1, 2, 4))
    jobsets.submit(fleet.kube, "running", V5E_16, 4)
    fleet.cluster.pods.wait_ready("running", 16)
    return fleet


def declared_in(kube):
    """Everything in the cluster that a run of ours could write, less what controllers report."""
    kinds = "clusterqueues localqueues resourceflavors priorityclasses deployments namespaces"
    things = [each for kind in kinds.split() for each in kube.list(kind, None)]
    return {
        each["metadata"]["uid"]: (
            [each.get(part) for part in ("spec", "data", "value")],
            [each["metadata"].get(part) for part in ("labels", "annotations")],
        )
        for each in (*things, *kube.list("configmaps"))
    }


def pool_writes(fleet, since):
    writes = [each for each in fleet.google.writes()[since:] if "nodePools" in each.method]
    return sorted(
        (
            each.method.rpartition(".")[2],
            each.body.get("nodePool", {}).get("name") or each.part("nodePools"),
        )
        for each in writes
    )


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


def test_adopting_changes_nothing_and_converges_after_a_failure(fleet):
    writes, before = len(fleet.google.writes()), declared_in(fleet.kube)
    stack_file = fleet.stack_file.with_name(f"Pulumi.{STACK}.yaml")

    plan = fleet.slicefleet(*SEE_THE_PLAN.args).out
    assert SEE_THE_PLAN.not_in(plan) == [], plan
    assert not stack_file.exists()
    fleet.google.fail(403, "nodePools.get", about="demo-np-2")
    failed = fleet.slicefleet(*ADOPT, "--yes", "--json", check=False)
    assert (failed.code, failed.json["ok"]) == (1, False), failed.text
    assert "403" in failed.err
    assert "run `slicefleet adopt` again" in fleet.up("--stack", STACK, check=False).text
    written = stack_file.read_text()
    done = fleet.slicefleet(*ADOPT, "--yes", "--json").json

    assert (done["slices"], done["changes"]) == (FOUND, {"import": 5})
    assert stack_file.read_text() == written
    assert fleet.google.writes()[writes:] == []
    assert declared_in(fleet.kube) == before
    fleet.stack, fleet.stack_file = STACK, stack_file


def test_plain_pulumi_previews_no_change_to_a_pool_and_refuses_a_destroy(fleet):
    writes = len(fleet.google.writes())

    steps = fleet.pulumi("preview", "--json").steps
    destroy = fleet.pulumi("destroy", "--yes", "--skip-preview", check=False)

    assert [step for step in steps if step[1].startswith("gcp:")] == [
        ("update", "gcp:container/cluster:Cluster", "demo")
    ]
    assert {op for op, _, _ in steps} == {"create", "update"}
    assert destroy.code
    assert "protected" in destroy.text
    assert fleet.google.writes()[writes:] == []


def test_the_first_preview_lists_what_the_manual_says(fleet):
    printed = fleet.slicefleet(*PREVIEW.args).out
    assert PREVIEW.not_in(printed) == [], printed
    assert "NodePool" not in printed


def test_the_guards_and_status_take_adopted_slices_as_ours(fleet):
    status = fleet.slicefleet("status", STACK, "--json", "--fail-on-drift").json
    assert [(pool["name"], pool["status"]) for pool in status["pools"]] == [
        (name, "RUNNING") for name in FOUND
    ]

    fleet.edit({"slices.np.count": 3})
    refused = fleet.slicefleet("up", STACK, "--yes", check=False)
    assert refused.code == 3
    assert "default/running is on demo-np-4" in refused.err


def test_it_grows_under_a_running_job_which_one_on_all_slices_then_follows(fleet):
    kube, pods, writes = fleet.kube, fleet.cluster.pods, len(fleet.google.writes())
    running = pods.of("running")

    fleet.edit({"slices.np.count": 8})
    fleet.slicefleet(*UP.args, "--yes")

    assert pool_writes(fleet, writes) == [("create", name) for name in ADDED]
    others = [
        each.method for each in fleet.google.writes()[writes:] if "nodePools" not in each.method
    ]
    assert others == ["clusters.setMaintenancePolicy"]
    assert "workloadMetadataConfig" not in fleet.pools.named(ADDED[0])["config"]
    assert uids(pods.wait_ready("running", 16)) == uids(running)
    groups = kube.get("clusterqueues", "cluster-queue")["spec"]["resourceGroups"]
    assert [
        (flavor["name"], flavor["resources"][0]["nominalQuota"])
        for group in groups
        for flavor in group["flavors"]
    ] == [(xpk.FLAVOR, "128"), ("cpu-user", "480")]
    assert kube.get("configmaps", "demo-resources-configmap")["data"] == {"v5litepod-16": "32"}
    assert kube_dns.servers(kube) == {"coredns"}
    assert kube.get("deployments", "coredns", "kube-system")["metadata"]["generation"] == 1

    image = ("--image", "example.com/trainer:1")
    fleet.slicefleet("job", "submit", STACK, "next", *image, "--slices", 8, "--", "true")
    assert "insufficient unused quota" in jobsets.wait_refused(kube, "next")
    pods.finish(*running)
    wait_for("completion", lambda: is_true(kube.get("jobsets", "running"), "Completed"))
    landed = jobsets.pools_by_job(kube, pods.wait_ready("next", 32))
    assert landed == [{name} for name in FOUND + ADDED]


def test_an_edit_really_reaches_an_adopted_slice_and_then_nothing_is_left_to_do(fleet):
    writes = len(fleet.google.writes())
    edits = {"0": {"zone": "us-central2-a"}, "1": {"labels": {"canary": "yes"}}}
    fleet.edit({"slices.np.overrides": edits, "cluster.deletionProtection": False})
    assert fleet.slicefleet("up", STACK, "--yes", check=False).code == 3

    consent = ("--allow-loss", "demo-np-0,demo-np-2", "--recreate", "demo-np-2")
    fleet.slicefleet("up", STACK, "--yes", *consent, "--batch", 1)

    assert pool_writes(fleet, writes) == [
        ("create", "demo-np-0"),
        ("create", "demo-np-2"),
        ("delete", "demo-np-0"),
        ("delete", "demo-np-2"),
        ("update", "demo-np-1"),
    ]
    in_turn = [each.verb for each in fleet.google.writes()[writes:] if each.verb != "PUT"]
    assert in_turn == ["DELETE", "POST", "DELETE", "POST"]
    moved, labelled, rebuilt = (fleet.pools.named(name) for name in FOUND[:3])
    assert moved["locations"] == ["us-central2-a"]
    assert labelled["config"]["labels"] == {"canary": "yes"}
    assert [
        "slicefleet-fleet" in each["config"]["resourceLabels"]
        for each in (moved, labelled, rebuilt)
    ] == [True, False, True]
    assert fleet.pulumi("preview", "--refresh", "--json").steps == []


def test_down_takes_the_cluster_and_leaves_the_network_that_it_did_not_make(fleet):
    writes = len(fleet.google.writes())

    fleet.slicefleet("down", STACK, "--yes", "--allow-loss", "cluster")

    deleted = {each.method for each in fleet.google.writes()[writes:]}
    assert deleted == {"clusters.nodePools.delete", "clusters.delete"}
    assert not fleet.google.container.control_planes
    assert fleet.state() == []
