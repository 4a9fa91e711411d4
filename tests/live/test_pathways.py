"""Pathways jobs under real Kueue and JobSet, and beside the JobSet that the real xpk submits."""

import re

import pytest
import yaml

from tests.live.researcher import IMAGE, Researcher, xpk_workload
from tests.live.rig import jobsets, shared
from tests.live.rig.hosts import Hosts
from tests.live.rig.waiting import wait_for

FLAGS = ("--pathways", "--type", "v6e-8")

# Where ours differs from xpk's, by the end of a path. docs/pathways.md gives the reasons.
DIFFERENCES = {
    "ours has more": (
        r"^metadata\.(annotations|namespace|labels\.kueue.x-k8s.io/priority-class)",
        r"^spec\.(ttlSecondsAfterFinished|failurePolicy)",
        r"head\.template\.spec\.podFailurePolicy",
        r"head\.template\.spec\.template\.metadata\.labels",
        r"head\..*\.spec\.(priorityClassName|terminationGracePeriodSeconds|tolerations)",
        r"\.spec\.(serviceAccountName|tolerations\.example.com/own)",
    ),
    "the wrapper": (
        r"jax-tpu\.(command|args|terminationMessagePath|env\.SLICEFLEET_)",
        r"\.(volumes|volumeMounts)\.(run|shared-memory)",
    ),
    "pinned images": (r"pathways-\w+\.(image|imagePullPolicy)$", r"jax-tpu\.imagePullPolicy"),
    "the fleet's names": (r"head\..*nodeSelector", r"args\.--gcs_scratch_location"),
    "defaults that xpk spells out": (
        r"\.protocol$",
        r"^spec\.suspend",
        r"containers\..*restartPolicy",
    ),
}
UNMOUNTED_VOLUME = r"head\..*\.volumes\.shared-tmp"


@pytest.fixture
def me(company):
    company.pools.scale_up("mixed-pathways", 1)
    yield Researcher(company, vms=2)
    shared.clear_jobs(company)
    company.pools.scale_up("mixed-pathways", 0)
    company.check()


def head_and_workers(me, name, slices):
    head, *workers = me.pods.wait_ready(name, 1 + 2 * slices)
    assert "-pathways-head-0-0-" in head["metadata"]["name"]
    return head, workers


def test_a_job_is_placed_followed_guarded_moved_off_a_dead_host_and_finished(company, me):
    me.submit("rl", 2, *FLAGS, "--mount", "scratch")
    head, workers = head_and_workers(me, "rl", 2)
    assert [len(each) for each in jobsets.pools_by_job(company.kube, workers)] == [1, 1]
    me.sees("rl", state="running", slices=2, vms=4, vmsRunning=4, type="v6e-8")

    me.pods.print(head, "completed step: 1, seconds: 1.0, loss: 3")
    me.pods.print(workers[-1], "a worker's line")
    assert "completed step: 1" in me.job("logs", "rl").out
    assert me.job("logs", "rl", "--slice", 1, "--worker", 1).out == "a worker's line\n"
    status = company.slicefleet("status", "mixed", "--json").json
    assert [len(job["pools"]) for job in status["jobs"]] == [2]
    work = [(each["name"], each["work"]) for each in status["cpuPools"]]
    assert work == [("mixed-data", []), ("mixed-pathways", ["default/rl"])]

    hosts, node = Hosts(company), workers[-1]["spec"]["nodeName"]
    broken = hosts.pool_of(node)
    hosts.die(node)
    hosts.mark_unreachable(node)
    me.sees("rl", state="running", restarts=1)
    head, workers = head_and_workers(me, "rl", 2)
    assert {broken} not in jobsets.pools_by_job(company.kube, workers)
    hosts.repair(broken)

    me.pods.finish(head)
    assert me.job("wait", "rl").out == "rl succeeded.\n"

    def causes():
        found = me.job("why", "rl", "--json").json["attempts"]
        return found[-1]["ended"] and [
            (each["cause"], each["slice"], each["worker"]) for each in found
        ]

    assert wait_for("both attempts", causes) == [("dead-host", 1, 1), ("finished", None, None)]


def test_a_bug_in_the_head_fails_the_job_at_once_and_is_named(me):
    me.submit("bug", 1, *FLAGS)
    head, _ = head_and_workers(me, "bug", 1)

    me.pods.finish(head, exit_code=1)

    assert "The head exited with code 1" in me.job("wait", "bug", check=False).out
    me.sees("bug", state="failed", restarts=0)


def test_a_headless_job_holds_its_slices_until_it_is_cancelled(me):
    me.job("submit", "idle", "--slices", 1, *FLAGS, "--headless")
    head, _ = head_and_workers(me, "idle", 1)
    me.pods.print(head, "IFRT proxy server started")

    assert "proxy server" in me.job("logs", "idle").out
    me.job("cancel", "idle")
    wait_for("its pods to stop", lambda: not me.pods.of("idle"))


def flattened(value, path=""):
    """Lists whose order means nothing are keyed by what names each item."""
    if isinstance(value, dict):
        return {
            k: v for key, each in value.items() for k, v in flattened(each, f"{path}.{key}").items()
        }
    if isinstance(value, list) and path.endswith(".args") and value[0].startswith("--"):
        return flattened(dict(each.split("=", 1) for each in value), path)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        names = (each.get("name") or each.get("key") or each.get("containerPort") for each in value)
        return flattened(dict(zip(names, value, strict=True)), path)
    return {path[1:]: str(value)} if value not in (None, []) else {}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (("--image", IMAGE, "--", "true"), ("--docker-image", IMAGE, "--command", "true")),
        (("--headless",), ("--headless",)),
        (
            ("--elastic-slices", 1, "--image", IMAGE, "--", "true"),
            ("--elastic-slices", 1, "--docker-image", IMAGE, "--command", "true"),
        ),
    ],
    ids=["plain", "headless", "elastic"],
)
def test_the_manifest_means_what_xpks_does(company, tmp_path, ours, theirs):
    size = (
        "--tpu-type",
        "v6e-8",
        "--num-slices",
        2,
        "--output-manifest-file",
        tmp_path / "xpk.yaml",
    )
    with xpk_workload(company, tmp_path) as xpk:
        xpk("create-pathways", "--workload", "rl", *size, *theirs, "--dry-run")
    xpks = flattened(yaml.safe_load((tmp_path / "xpk.yaml").read_text()))
    job = Researcher(company).job(
        "submit", "rl", "--slices", 2, *FLAGS, "--dry-run", "--json", *ours
    )
    mine = flattened(job.json)

    patterns = [pattern for each in DIFFERENCES.values() for pattern in each]
    known = re.compile("|".join(patterns + [UNMOUNTED_VOLUME] * ("--headless" in ours)))
    differing = {
        path: (mine.get(path), xpks.get(path))
        for path in mine.keys() | xpks.keys()
        if mine.get(path) != xpks.get(path) and not known.search(path)
    }
    assert differing == {}
    assert sum(not known.search(path) for path in xpks) > 60
