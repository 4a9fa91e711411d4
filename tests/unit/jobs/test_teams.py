"""Which team a job goes to, and what `job list` says of one that waits."""

import json

import pytest

from pulumi_slicefleet.observe.queues import Room
from slicefleet.jobs.read.jobset import describe
from slicefleet.jobs.read.line import _lack
from tests.unit.jobs import objects

TEAMS = {
    "a": {
        "members": "a@example.com",
        "share": {"np": 1},
        "borrow": False,
        "buckets": "checkpoints",
    },
    "b": {"members": "b@example.com", "share": {"np": 2}, "maxPriority": "low"},
}
SUBMIT = ("run", "--slices", 1, "--json", "--", "true")


@pytest.fixture
def stack(write_stack):
    return write_stack(jobs={"image": "trainer:1"}, storage={}, teams=TEAMS)


@pytest.mark.parametrize(
    ("groups", "may", "team"),
    [(["a@example.com"], True, None), (["B@example.com", "others@example.com"], False, "b")],
)
def test_with_no_flag_a_job_goes_to_the_default_queue_or_the_only_team(
    job, cluster, groups, may, team
):
    cluster.groups, cluster.may = groups, lambda *_: may
    assert job("submit", *SUBMIT).json["job"]["team"] == team


def test_someone_in_no_team_is_told_how_to_join_one(job, cluster):
    cluster.may = lambda *_: False
    assert "is in no team" in job("submit", *SUBMIT).err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--team", "c"), "Use one of: a, b, default"),
        (("--team", "b", "--priority", "medium"), "teams.b.maxPriority"),
        (("--team", "a"), "may not borrow"),
        (("--team", "b", "--mount", "data"), "teams.b.buckets"),
        (("--team", "b", "--mount", "my-project-dev-data:/d"), "teams.b.buckets"),
        (("--team", "b", "--code", "."), "has none"),
        (("--team", "b", "--grace-period", "24h"), "at most 30 min"),
        (("--max-time", "0"), "--max-time"),
    ],
)
def test_what_a_team_may_not_have_is_refused_with_no_cluster(dry_run, flags, said):
    assert said in dry_run(*flags).err


@pytest.mark.parametrize(
    ("team", "edit", "said"),
    [
        ("b", {"op": "replace", "value": "high"}, "teams.b.maxPriority"),
        ("b", {"op": "replace", "value": "top"}, "must name a priority"),
        ("b", {"op": "replace", "value": ["low"]}, "must name a priority"),
        ("b", {"op": "remove"}, "must name a priority"),
        ("b", {"op": "replace", "value": "very-low"}, ""),
        ("default", {"op": "replace", "value": "the-clusters-own"}, ""),
    ],
)
def test_a_patch_is_held_to_the_teams_priority_with_no_cluster(dry_run, tmp_path, team, edit, said):
    label = {"path": "/metadata/labels/kueue.x-k8s.io~1priority-class"}
    (file := tmp_path / "patch.json").write_text(json.dumps([edit | label]))
    outcome = dry_run("--team", team, "--patch", file)
    assert (outcome.code, said in outcome.err) == (1 if said else 0, True)


def test_a_job_gets_its_teams_namespace_priority_and_bucket(job, cluster, cloud, tmp_path):
    (code := tmp_path / "code").mkdir()
    (code / "train.py").write_text("pass")
    job("submit", "--team", "a", "--code", code, *SUBMIT)
    job("submit", "--team", "b", "--max-time", "2h", *SUBMIT)

    assert [key.partition("/")[0] for key in cloud.uploads] == ["my-project-dev-checkpoints"]
    labels = cluster.get("jobsets", "run", "tpu-team-b")["metadata"]["labels"]
    assert labels["kueue.x-k8s.io/priority-class"] == "low"
    assert labels["kueue.x-k8s.io/max-exec-time-seconds"] == "7200"


def test_listing_takes_as_many_calls_for_many_teams_as_for_one(job, cluster, write_stack):
    cluster.page_size = 500

    def calls(count):
        write_stack(teams={f"t{n}": {"members": f"t{n}@example.com"} for n in range(count)})
        for n in range(count):
            things = {
                "jobsets": objects.jobset(f"j{n}", suspend=True),
                "workloads": objects.workload(f"j{n}"),
            }
            for kind, thing in things.items():
                thing["metadata"]["namespace"] = f"tpu-team-t{n}"
                cluster.put(kind, thing)
        before = len(cluster.calls)
        assert [each["place"] for each in job("list", "--json").json["jobs"]] == [1] * count
        return len(cluster.calls) - before

    assert calls(1) == calls(50)


def test_places_go_by_priority_and_age_and_skip_a_held_job(job, cluster):
    for name, priority, minute in (("old", 1, 1), ("new", 1, 2), ("urgent", 9, 3), ("held", 9, 0)):
        workload = objects.workload(name, active=name != "held")
        workload["spec"]["priority"] = priority
        workload["metadata"]["creationTimestamp"] = f"2026-01-05T10:0{minute}:00Z"
        cluster.put("workloads", workload)
        cluster.put("jobsets", objects.jobset(name, suspend=True))

    places = {each["name"]: each["place"] for each in job("list", "--json").json["jobs"]}

    assert places == {"urgent": 1, "old": 2, "new": 3, "held": None}


@pytest.mark.parametrize(
    ("room", "said"),
    [
        (Room(own=1, used=0, most=1, free=1), "can have only 1"),
        (Room(own=1, used=0, most=4, free=1), "more than its team's share of 1, and 1 is free"),
        (Room(own=2, used=1, most=4, free=0), "uses 1 with a share of 2"),
        (Room(own=2, used=0, most=4, free=0), "taken back from a borrower"),
    ],
)
def test_the_reason_names_what_is_short(room, said):
    assert said in _lack(2, room, has_a_share=True)


@pytest.mark.parametrize(
    ("condition", "reason", "state"),
    [
        ("Evicted", "Deactivated", "suspended"),
        ("Evicted", "DeactivatedDueToAdmissionCheck", "suspended"),
        ("Evicted", "DeactivatedDueToMaximumExecutionTimeExceeded", "failed"),
        ("DeactivationTarget", "MaximumExecutionTimeExceeded", "failed"),
    ],
)
def test_out_of_time_is_failed_with_no_controller_too(condition, reason, state):
    workload = objects.workload("run", objects.condition(condition, reason=reason), active=False)
    assert describe(objects.running(), workload).state == state


def test_someone_elses_job_is_held_only_by_force(job, cluster):
    cluster.writable.add("workloads")
    cluster.put("jobsets", objects.running(user="ada@example.com"))
    workload = cluster.put("workloads", objects.workload())

    assert ("--force" in job("hold", "run").err, workload["spec"]["active"]) == (True, True)
    assert "run is suspended" in job("hold", "run", "--force").out
    assert workload["spec"]["active"] is False


def test_cancel_ends_a_job_that_ran_out_of_time_with_no_controller(job, cluster):
    evicted = objects.condition("Evicted", reason="DeactivatedDueToMaximumExecutionTimeExceeded")
    cluster.put("jobsets", objects.jobset("run", suspend=True))
    cluster.put("workloads", objects.workload("run", evicted, active=False))

    assert job("cancel", "run", "--force", "--json").json["job"]["state"] == "failed"
    assert cluster.get("jobsets", "run")["status"]["terminalState"] == "Failed"
