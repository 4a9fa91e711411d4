"""What the controller asks of the cluster, in cases that the live tests do not reach."""

from dataclasses import replace

import pytest

from pulumi_slicefleet.clients.conditions import condition
from pulumi_slicefleet.recovery.controller import Controller, View
from pulumi_slicefleet.recovery.hosts import Flavor, Host
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.recovery.placeholders import admission
from pulumi_slicefleet.recovery.quota import Claim
from pulumi_slicefleet.recovery.workers import Worker
from pulumi_slicefleet.spec.job_labels import AUTOMATIC, JOB_UID_LABEL
from pulumi_slicefleet.spec.names import BROKEN_LABEL, CLOSED_LABEL, POOL_LABEL, RECOVERY_NAMESPACE

NOW = 1000
FLAVOR = Flavor("v5e", {"type": "v5e"}, vms=2, chips_per_vm=4)


class Recorder(list):
    refuses = None
    """A collection whose objects have always changed meanwhile."""

    def change(self, method, path, body=None):
        self.append((method, path.rpartition("/")[2], body))
        return self.refuses not in path.split("/")


def host(pool, index, labels=(), **more):
    labels = {POOL_LABEL: f"np-{pool}", "type": "v5e", **dict(labels)}
    return replace(Host(f"{pool}-{index}", labels, "True", 0, True, False, False), **more)


def whole(*pools):
    return [host(pool, index) for pool in pools for index in range(2)]


def view(hosts, slices, jobs=(), workers=(), claims=()):
    chips = {
        "name": "v5e",
        "resources": [{"name": "google.com/tpu", "nominalQuota": str(8 * slices)}],
    }
    queue = {
        "metadata": {"name": "cluster-queue"},
        "spec": {"resourceGroups": [{"flavors": [chips]}]},
    }
    queues = [queue, queue | {"metadata": {"name": "other"}}]
    return View(NOW, hosts, jobs, workers, [], claims, queues)


def changes(hosts, slices, flavor=FLAVOR, refuses=None, **more):
    asked = Recorder()
    asked.refuses = refuses
    Controller(asked, [flavor]).act(view(hosts, slices, **more))
    return asked


def placeholders(asked):
    return sum(method == "POST" for method, _, _ in asked)


def cordons(asked):
    return {
        name: body["spec"]["unschedulable"]
        for method, name, body in asked
        if "unschedulable" in body.get("spec", {})
    }


@pytest.mark.parametrize(
    ("trouble", "is_closed"),
    [
        ({"ready": "Unknown", "since": NOW - 5}, True),
        ({"ready": "Unknown", "since": NOW - 1}, False),
        ({"ready": "False", "since": NOW - 10}, False),
        ({"ready": "False", "since": NOW - 20}, True),
        ({"has_chips": False}, True),
        ({"has_notice": True}, True),
    ],
)
def test_one_bad_host_closes_its_whole_slice_and_takes_it_out_of_the_quota(trouble, is_closed):
    asked = changes([*whole(0), host(1, 0), host(1, 1, **trouble)], 2)
    assert cordons(asked) == ({"1-0": True, "1-1": True} if is_closed else {})
    assert placeholders(asked) == is_closed


def test_a_slice_that_up_has_left_out_of_the_quota_is_not_taken_out_twice():
    assert placeholders(changes([*whole(0), host(1, 0)], 1)) == 0
    assert placeholders(changes(whole(0), 3)) == 2


def admitted(name, namespace, labels=()):
    """The Workload of one slice."""
    metadata = {"name": name, "namespace": namespace, "labels": dict(labels)}
    metadata |= {"resourceVersion": "1", "creationTimestamp": "1970-01-01T00:00:00Z"}
    status = admission(FLAVOR, "cluster-queue", NOW)
    return Claim.of({"metadata": metadata, "spec": {}, **status})


def pending(*conditions):
    metadata = {"name": "broken-v5e-0", "namespace": RECOVERY_NAMESPACE}
    return Claim({"metadata": metadata, "status": {"conditions": conditions}})


@pytest.mark.parametrize(
    ("seconds", "claims", "expected"),
    [
        (1, [], []),
        (1, [pending()], []),
        (1, [pending({"type": "QuotaReserved", "status": "False"})], ["admission", "restarts"]),
        (3, [pending()], ["admission", "restarts"]),
        (3, [], ["POST", "restarts"]),
    ],
)
def test_a_placeholder_and_then_a_restart_wait_a_moment_for_kueues_refusal(
    seconds, claims, expected
):
    hosts = [host(0, 0, is_cordoned=True), host(0, 1, ready="Unknown", is_cordoned=True)]
    seen = view(hosts, 1, [our_job()], [worker(n, f"0-{n}") for n in range(2)])
    controller = Controller(asked := Recorder(), [FLAVOR])

    controller.act(seen)
    controller.act(replace(seen, now=NOW + seconds, claims=claims))

    first_fields = [next(iter(body.get("status", [method]))) for method, _, body in asked]
    assert first_fields == ["POST", *expected]


def test_a_placeholder_is_admitted_again_when_kueues_late_refusal_undoes_it():
    claim = admitted("broken-v5e-0", RECOVERY_NAMESPACE)
    assert changes(whole(0), 2, claims=[claim]) == []

    condition(claim.workload, "QuotaReserved").update(status="False", reason="Pending")

    assert changes(whole(0), 2, claims=[claim]) == [
        ("PATCH", "status", admission(FLAVOR, "cluster-queue", NOW))
    ]


def test_a_flex_start_slice_that_waits_for_capacity_is_not_broken():
    flex = replace(FLAVOR, flex_pools=["np-0", "np-1"])
    assert changes([host(0, 0, ready="False", has_chips=False)], 2, flex) == []


def test_a_slice_that_a_drain_has_closed_is_left_closed():
    drained = [host(0, each, {CLOSED_LABEL: "drain"}, is_cordoned=True) for each in range(2)]
    assert changes(drained, 1) == []
    both = [replace(each, labels={**each.labels, BROKEN_LABEL: "true"}) for each in drained]
    assert cordons(changes(both, 1)) == {"0-0": True, "0-1": True}


@pytest.mark.parametrize(("dark", "seconds", "acts"), [(7, 9, True), (8, 9, False), (8, 600, True)])
def test_it_waits_a_while_when_hosts_of_many_slices_go_dark_at_once(dark, seconds, acts):
    hosts = [*whole(*range(dark, 64)), *(host(pool, 0) for pool in range(dark))]
    hosts += [host(pool, 1, ready="Unknown", since=NOW - seconds) for pool in range(dark)]
    assert bool(changes(hosts, 64)) is acts


def worker(index, node, job="run"):
    return Worker(f"uid-{index}", "default", f"pod-{index}", job, 0, 0, index, NOW, node)


def our_job(rule="capped", restarts=0):
    """If it is capped, it may never restart."""
    part = {"name": "slice-job", "template": {"spec": {"parallelism": 2}}}
    metadata = {"name": "run", "namespace": "default", "uid": "u", "resourceVersion": "1"}
    metadata |= {
        "creationTimestamp": "1970-01-01T00:00:00Z",
        "annotations": {"slicefleet/restarts": rule},
    }
    spec = {"failurePolicy": {}, "replicatedJobs": [part]}
    return TrainingJob({"metadata": metadata, "spec": spec, "status": {"restarts": restarts}})


@pytest.mark.parametrize(
    ("rule", "status"), [(AUTOMATIC, {"restarts": 1}), ("capped", {"terminalState": "Failed"})]
)
def test_a_lost_host_counts_as_a_restart_though_kueue_has_removed_the_pods_first(rule, status):
    asked = Recorder()
    controller = Controller(asked, [FLAVOR])
    hosts = [*whole(0), host(1, 0), host(1, 1, ready="Unknown")]
    closed = [*whole(0), *(replace(each, is_cordoned=True) for each in hosts[2:])]
    workers = [replace(worker(n, f"1-{n}"), is_ready=True) for n in range(2)]

    def patches_of_the_job(hosts, job, present=(), gone=()):
        asked.clear()
        controller.act(View(NOW, hosts, [job], present, gone, [], []))
        return [body for _, name, body in asked if name in ("run", "status")]

    assert patches_of_the_job(hosts, our_job(rule), present=workers) == []
    (patch,) = patches_of_the_job(closed, our_job(rule), gone=workers)
    assert status.items() <= patch.get("status", {}).items()
    (patch,) = patches_of_the_job(closed, our_job(rule, restarts=1))
    assert "dead-host" in patch["metadata"]["annotations"]["slicefleet/attempts"]


@pytest.mark.parametrize(
    ("is_closed", "refuses", "expected"),
    [
        (False, None, []),
        (True, "jobsets", ["RestartingJobSet"]),
        (True, None, ["RestartingJobSet", "Evicted"]),
    ],
)
def test_a_job_is_queued_again_only_once_its_restart_is_counted(is_closed, refuses, expected):
    hosts = [host(0, 0, is_cordoned=is_closed), host(0, 1, ready="Unknown", is_cordoned=is_closed)]
    claims = [
        admitted("broken-v5e-0", RECOVERY_NAMESPACE),
        admitted("run", "default", {JOB_UID_LABEL: "u"}),
    ]
    workers = [worker(n, f"0-{n}") for n in range(2)]

    asked = changes(
        hosts, 1, jobs=[our_job(AUTOMATIC)], workers=workers, claims=claims, refuses=refuses
    )

    statuses = [body["status"] for _, name, body in asked if name == "status"]
    assert [each["conditions"][-1]["type"] for each in statuses] == expected


def test_a_job_is_restarted_though_no_placeholder_can_be_made():
    hosts = [host(0, 0, is_cordoned=True), host(0, 1, ready="Unknown", is_cordoned=True)]
    workers = [worker(n, f"0-{n}") for n in range(2)]

    *_, (_, _, patch) = changes(
        hosts, 1, jobs=[our_job(AUTOMATIC)], workers=workers, refuses="workloads"
    )

    assert patch["status"]["restarts"] == 1


def test_a_job_that_cannot_be_restarted_is_queued_again_all_the_same():
    hosts = [host(0, 0), host(0, 1, ready="Unknown")]
    claims = [
        admitted("broken-v5e-0", RECOVERY_NAMESPACE),
        admitted("run", "default", {JOB_UID_LABEL: "u"}),
    ]
    seen = view(hosts, 1, [our_job()], [worker(n, f"0-{n}") for n in range(2)], claims)
    controller = Controller(asked := Recorder(), [FLAVOR])

    def evictions(seconds):
        controller.act(replace(seen, now=NOW + seconds))
        return sum("Evicted" in str(body) for _, _, body in asked)

    assert [evictions(0), evictions(29), evictions(30)] == [0, 0, 1]


def test_a_job_with_only_some_workers_on_an_unfit_slice_is_moved_at_no_cost():
    job = our_job()
    hosts = [*whole(0), *(host(1, each, is_cordoned=True) for each in range(2))]

    def restarts(*nodes):
        workers = [worker(*each) for each in enumerate(nodes)]
        claims = [admitted("broken-v5e-0", RECOVERY_NAMESPACE)]
        asked = changes(hosts, 2, jobs=[job], workers=workers, claims=claims)
        patches = [body["status"] for _, name, body in asked if name == "status"]
        return [each for each in patches if "restarts" in each]

    (status,) = restarts("1-0", "")
    assert (status["restarts"], status["restartsCountTowardsMax"]) == (1, 0)
    assert restarts("1-0", "1-1") == []


def test_a_broken_slice_that_another_tools_job_holds_is_not_counted_twice():
    hosts = [*whole(0), host(1, 0), host(1, 1, ready="Unknown")]
    assert placeholders(changes(hosts, 2, workers=[worker(1, "1-1", job="xpks")])) == 0


def test_any_job_that_is_out_of_time_is_ended():
    named = {"name": "by-hand", "namespace": "default", "uid": "u", "resourceVersion": "1"}
    job = TrainingJob({"metadata": named, "spec": {"suspend": True}})
    reason = "DeactivatedDueToMaximumExecutionTimeExceeded"
    status = {"conditions": [{"type": "Evicted", "status": "True", "reason": reason}]}
    claim = Claim(
        {"metadata": named | {"labels": {"kueue.x-k8s.io/job-uid": "u"}}, "status": status}
    )

    ((_, _, patch),) = changes(whole(0), 1, jobs=[job], claims=[claim])

    assert patch["status"]["terminalState"] == "Failed"
