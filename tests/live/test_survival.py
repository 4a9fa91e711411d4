"""Jobs through failures: real Kueue, JobSet and recovery controller, and at the end real JAX.

The fleet has three slices of two hosts that jobs share, and a fourth that is `separate`.
"""

import re
import time
from pathlib import Path

import pytest

from tests.live.researcher import Researcher
from tests.live.rig import jobsets, shared
from tests.live.rig.hosts import Hosts
from tests.live.rig.kubernetes.client import is_true
from tests.live.rig.kubernetes.kubelet import Kubelet
from tests.live.rig.kubernetes.recovery import NAMESPACE
from tests.live.rig.kubernetes.stages import LOCAL_IMAGE
from tests.live.rig.waiting import wait_for

SHARED = ("dev-np-0", "dev-np-1", "dev-np-2")
SLICE = jobsets.Slice("tpu-v4-podslice", "2x2x2", vms=2)
STEPS = 200


@pytest.fixture(scope="module")
def _fleet(new_module_fleet):
    apart = {"type": "v4-16", "count": 1, "separate": True}
    made = new_module_fleet(
        "dev", {"slices.np": {"type": "v4-16", "count": 3}, "slices.own": apart}
    )
    made.up()
    return made


@pytest.fixture
def fleet(_fleet):
    yield _fleet
    for pool in SHARED:
        Hosts(_fleet).repair(pool)
    shared.clear_jobs(_fleet)
    wait_for("the slices to be whole", lambda: not (closed(_fleet) or placeholders(_fleet)))
    _fleet.check()


@pytest.fixture
def me(fleet):
    return Researcher(fleet, vms=2)


@pytest.fixture
def hosts(fleet):
    return Hosts(fleet)


def closed(fleet):
    nodes = (node for node in fleet.kube.list("nodes") if node["spec"].get("unschedulable"))
    return sorted(node["metadata"]["labels"]["cloud.google.com/gke-nodepool"] for node in nodes)


def placeholders(fleet):
    return [each for each in fleet.kube.list("workloads", NAMESPACE) if is_true(each, "Admitted")]


def pools_of(fleet, name, slices):
    pods = fleet.cluster.pods.wait_ready(name, 2 * slices)
    return {pool for (pool,) in jobsets.pools_by_job(fleet.kube, pods)}


def kill_host(hosts, pod):
    node = pod["spec"]["nodeName"]
    hosts.die(node)
    hosts.mark_unreachable(node)
    return node, hosts.pool_of(node)


def attempts(me, name, count):
    """Once that many have ended."""

    def ended():
        jobset = me.fleet.kube.get("jobsets", name)
        return jobset["metadata"]["annotations"].get("slicefleet/attempts", "").count('"cause"')

    wait_for(f"{count} attempts of {name} to be recorded", lambda: ended() >= count)
    return me.job("why", name, "--json").json["attempts"]


def verdict(attempt):
    return tuple(attempt[key] for key in ("cause", "blame", "slice", "worker"))


def test_a_job_leaves_a_dead_host_for_a_spare_and_the_repaired_slice_comes_back(me, hosts, fleet):
    me.submit("spare", 1, "--priority", "very-low")
    me.submit("train", 2)
    me.sees("spare", state="running", priority="very-low")
    node, pool = kill_host(hosts, me.worker("train", 2, index=1, worker=1))

    me.sees("train", state="running", restarts=1)
    assert pools_of(fleet, "train", 2) == set(SHARED) - {pool}
    me.sees("spare", state="preempted")
    assert closed(fleet) == [pool, pool]
    first, *between, last = attempts(me, "train", 1)
    assert (*verdict(first), first["node"]) == ("dead-host", "infrastructure", 1, 1, node)
    # JobSet may make a pod in the moment between the restart and Kueue's suspension.
    assert [each["cause"] for each in between] in ([], ["requeued"])
    assert (last["cause"], last["ended"]) == ("running", None)
    assert verdict(attempts(me, "spare", 1)[0]) == ("preempted", "queue", None, None)

    other = me.worker("train", 2)["spec"]["nodeName"]
    hosts.schedule_maintenance(other, 1_900_000_000)
    status = fleet.slicefleet("status", "dev", "--json", check=False).json
    assert status["broken"] == {pool: f"The node {node} has stopped answering."}
    assert status["maintenance"] == {hosts.pool_of(other): "2030-03-17T17:46:40Z"}
    assert not status["recoveryDown"]

    hosts.repair(pool)
    assert pools_of(fleet, "spare", 1) == {pool}
    me.sees("train", state="running", restarts=1)


def test_with_no_slice_to_go_to_a_job_waits_holds_nothing_and_evicts_no_equal(me, hosts, fleet):
    me.submit("train", 2)
    me.sees("train", state="running")
    me.submit("newer", 1)
    untouched = me.worker("newer", 1)["metadata"]["uid"]
    pool = hosts.pool_of(me.worker("train", 2)["spec"]["nodeName"])

    hosts.delete_nodes(pool)

    wait_for("its reason", lambda: "whole slice" in me.sees("train", state="queued")["reason"])
    me.submit("small", 1, "--priority", "low")
    me.sees("small", state="running")
    assert me.worker("newer", 1)["metadata"]["uid"] == untouched
    hosts.bring_back(pool)
    me.sees("train", state="running")
    assert verdict(attempts(me, "train", 1)[0])[:2] == ("repair", "infrastructure")


def test_a_broken_slice_stays_out_of_the_quota_when_kueues_refusal_comes_late(hosts, fleet):
    kube = fleet.kube
    hosts.delete_nodes(SHARED[0])
    name = wait_for("a placeholder", lambda: placeholders(fleet))[0]["metadata"]["name"]

    def placeholder():
        return kube.get("workloads", name, NAMESPACE)

    # What Kueue's scheduler writes of a Workload that it took up while that was still pending.
    late = {"status": "False", "reason": "Pending"}
    conditions = [
        each | late if each["type"] == "QuotaReserved" else each
        for each in placeholder()["status"]["conditions"]
    ]
    kube.patch("workloads", f"{name}/status", {"status": {"conditions": conditions}}, NAMESPACE)

    wait_for("it to hold its quota again", lambda: is_true(placeholder(), "QuotaReserved"))
    jobsets.submit(kube, "theirs", SLICE, 3)
    assert "insufficient unused quota" in jobsets.wait_refused(kube, "theirs")
    hosts.bring_back(SHARED[0])


def test_nothing_is_admitted_onto_a_broken_slice_and_only_our_cordons_are_undone(hosts, fleet):
    kube = fleet.kube
    mine, other = (node["metadata"]["name"] for node in fleet.cluster.nodes.of(SHARED[0]))
    kube.patch("nodes", mine, {"spec": {"unschedulable": True}})
    wait_for("the slice to close", lambda: len(closed(fleet)) == 2 and placeholders(fleet))

    jobsets.submit(kube, "theirs", SLICE, 3)
    assert "insufficient unused quota" in jobsets.wait_refused(kube, "theirs")
    assert "slicefleet/broken" not in kube.get("nodes", mine)["metadata"]["labels"]

    kube.patch("nodes", mine, {"spec": {"unschedulable": False}})
    assert pools_of(fleet, "theirs", 3) == set(SHARED)
    assert "slicefleet/broken" not in kube.get("nodes", other)["metadata"]["labels"]


def test_nothing_is_done_while_many_nodes_are_dark(me, hosts, fleet):
    me.submit("train", 2)
    pods = fleet.cluster.pods.wait_ready("train", 4)
    recovery = fleet.cluster.controllers.recovery
    wait_for("the controller", lambda: recovery.daemon)
    before = len(recovery.log)

    for pod in pods:
        kill_host(hosts, pod)

    wait_for("the controller to notice", lambda: "Many nodes are dark" in recovery.log[before:])
    time.sleep(8)  # past the time in which it acts on one
    assert (closed(fleet), placeholders(fleet)) == ([], [])
    assert len(fleet.cluster.pods.of("train")) == 4
    assert not fleet.kube.get("jobsets", "train")["status"]["restarts"]


def test_a_cap_counts_every_restart_and_three_failures_in_a_row_end_a_job(me, hosts):
    me.submit("capped", 1, "--max-restarts", 0)
    me.submit("crashing", 1)
    kill_host(hosts, me.worker("capped", 1))

    for restarts in range(3):
        me.sees("crashing", state="running", restarts=restarts)
        me.pods.finish(me.worker("crashing", 1, worker=1), exit_code=134)

    assert "3 attempts in a row" in me.sees("crashing", state="failed")["reason"]
    assert [verdict(each) for each in attempts(me, "crashing", 3)] == [
        ("unexplained", "unknown", 0, 1)
    ] * 3
    assert "no restart was left of 0" in me.sees("capped", state="failed")["reason"]
    wait_for(
        "its stuck pod to go",
        lambda: all(
            p["status"]["phase"] == "Failed"
            for p in me.fleet.kube.list("pods", labels="jobset.sigs.k8s.io/jobset-name=capped")
        ),
    )


def test_with_the_controller_down_a_job_runs_and_outlives_a_disruption(me, fleet):
    with fleet.cluster.controllers.recovery.held_down():
        me.submit("alone", 1)
        me.loses_vm(me.worker("alone", 1), exit_code=1)
        me.sees("alone", state="running", restarts=1)
        me.pods.finish(me.worker("alone", 1), exit_code=134)
        me.sees("alone", state="running", restarts=2)

    jobset = fleet.kube.get("jobsets", "alone")
    assert jobset["status"]["restartsCountTowardsMax"] == 1
    assert jobset["spec"]["failurePolicy"]["maxRestarts"] == 10


def test_a_job_keeps_its_quota_when_a_slice_exits_0_before_another_is_lost(me, fleet):
    me.submit("train", 3)
    pods = fleet.cluster.pods.wait_ready("train", 6)
    me.submit("next", 1)
    me.pods.finish(*(pod for pod in pods if "-job-0-" in pod["metadata"]["name"]))
    me.sees("train", vmsDone=2)

    me.loses_vm(pods[-1], exit_code=42)

    me.sees("train", state="running", restarts=1, vmsRunning=6)
    me.sees("next", state="queued")


def test_a_separate_group_takes_only_the_jobs_that_ask_for_it(me, fleet):
    jobsets.submit(fleet.kube, "theirs", SLICE, 2)
    me.submit("first", 1, "--group", "own")
    assert pools_of(fleet, "first", 1) == {"dev-own-0"}
    me.submit("second", 1, "--group", "own")
    jobsets.wait_refused(fleet.kube, "second")

    for name in ("second", "first"):
        me.job("cancel", name)
    me.submit("shared", 2)
    jobsets.wait_refused(fleet.kube, "shared")
    assert pools_of(fleet, "theirs", 2) < set(SHARED)


class Training:
    """examples/jax/train.py on two slices, as four local processes."""

    def __init__(self, fleet, folder):
        self.kubelet = Kubelet(fleet.cluster)
        self.me, self.hosts = Researcher(fleet, 2, LOCAL_IMAGE), Hosts(fleet, self.kubelet)
        self._fleet, self.folder = fleet, folder
        self._seen = set()

    def submit(self, name):
        self.name = name
        command = ["jax-python", Path(__file__).with_name("trainer.py"), "--steps", STEPS]
        command += ["--checkpoints", self.folder / name, "--save-every", 10]
        flags = ("--env", f"TRIAL={self.folder}", "--hang-timeout", "15s", "--grace-period", "60s")
        self.me.submit(name, 2, *flags, command=command)

    def under_way(self, slice_index=0, worker=0):
        """A worker of a new attempt, once that has made some steps."""

        def stepping():
            self.kubelet.check()
            assert not is_true(self._fleet.kube.get("jobsets", self.name), "Failed"), self.why()
            for pod in self.me.pods.of(self.name):
                is_it = pod["metadata"]["name"].startswith(
                    f"{self.name}-slice-job-{slice_index}-{worker}-"
                )
                if (
                    is_it
                    and pod["metadata"]["uid"] not in self._seen
                    and self.me.pods.log(pod).count("loss") >= 12
                ):
                    return pod
            return None

        pod = wait_for("a new attempt to make steps", stepping, 600)
        self._seen |= {each["metadata"]["uid"] for each in self.me.pods.of(self.name)}
        return pod["spec"]["nodeName"]

    def final_weights(self):
        (self.folder / "finish").touch()
        self.me.job("wait", self.name, "--timeout", "10m")
        return re.search(r"^weights (\w+)$", self.me.job("logs", self.name).out, re.M)[1]

    def why(self):
        return self.me.job("why", self.name).out


@pytest.fixture(scope="module")
def _training(_fleet, tmp_path_factory):
    training = Training(_fleet, tmp_path_factory.mktemp("training"))
    yield training
    training.kubelet.stop()


@pytest.fixture
def training(_training, fleet):
    (_training.folder / "finish").unlink(missing_ok=True)
    yield _training
    _training.kubelet.check()
    assert _training.kubelet.cut_short == []


def test_the_command_starts_only_once_every_worker_has_and_a_short_one_still_ends(training, fleet):
    me, late = training.me, fleet.cluster.nodes.of(SHARED[2])[0]["metadata"]["name"]
    training.kubelet.fall_silent(late)
    me.submit("hello", 3, command=["echo", "hello", "world"])

    def logs():
        return [me.pods.log(pod) for pod in fleet.kube.list("pods")]

    wait_for("the other five", lambda: sum("slicefleet start" in log for log in logs()) == 5)
    time.sleep(12)  # longer than they take to find each other
    assert not any("hello world" in log for log in logs())
    training.kubelet.wake(late)

    me.job("wait", "hello", "--timeout", "200s")
    assert sum("hello world" in log for log in logs()) == 6


def test_real_training_ends_on_the_same_weights_after_four_kinds_of_failure(training):
    hosts, folder = training.hosts, training.folder
    training.submit("disturbed")

    node = training.under_way(1, 1)
    hosts.die(node)
    hosts.mark_unreachable(node)
    for fault, place in ((hosts.begin_maintenance, (0, 1)), (hosts.preempt, (1, 0))):
        broken, node = hosts.pool_of(node), training.under_way(*place)
        hosts.repair(broken)
        fault(node)
    training.under_way()
    (folder / "hang-2").touch()
    training.under_way()
    weights = training.final_weights()

    found = attempts(training.me, "disturbed", 5)
    assert [verdict(each) for each in found] == [
        ("dead-host", "infrastructure", 1, 1),
        ("maintenance", "infrastructure", 0, 1),
        ("spot-preemption", "infrastructure", 1, 0),
        ("hang", "unknown", 1, 0),
        ("finished", None, None, None),
    ], training.why()
    assert "load_the_next_batch" in found[3]["evidence"][0]
    assert found[2]["firstStep"] == found[1]["lastStep"] + 1  # it saved on notice
    assert found[4]["lastStep"] == STEPS - 1
    assert 0 < training.me.job("progress", "disturbed", "--json").json["goodput"] < 1

    training.submit("undisturbed")
    assert training.final_weights() == weights


def test_real_training_fails_fast_on_a_bug_that_one_worker_has(training):
    training.submit("buggy")
    training.under_way()

    (training.folder / "bug-3").touch()

    waited = training.me.job("wait", "buggy", "--timeout", "200s", check=False)
    assert waited.code == 1, waited.out  # JAX by itself waits 300 s
    (only,) = attempts(training.me, "buggy", 1)
    assert (*verdict(only), only["exitCode"]) == ("error", "job", 1, 1, 1)
    assert only["evidence"][0] == "ValueError: the batch has the wrong shape"
    assert "First: slice 1, worker 1" in training.why()
