"""`job why`, from the controller's record, from the pods, and from Cloud Logging."""

import json
import re

import pytest

from pulumi_slicefleet.clients.conditions import epoch
from pulumi_slicefleet.recovery.attempts import Attempt, as_annotation
from pulumi_slicefleet.recovery.report import START, Steps
from pulumi_slicefleet.spec.job_labels import AUTOMATIC
from pulumi_slicefleet.trainers import lines_of
from slicefleet.jobs.aim import Aim
from slicefleet.jobs.read.goodput import TimeSpent, time_spent
from tests.unit.jobs import objects

T = epoch("2026-01-05T10:00:00Z")
DIED = Attempt(
    *(1, 0, T, T + 700, "dead-host", 1, 2, "node-7", "dev-np-3", "run-slice-job-1-2-aaaaa"),
    evidence=["The node node-7 has stopped answering."],
    steps=Steps(0, T + 100, 50, T + 600),
    newest_pod=T,
)
FINISHED = Attempt(
    2, 1, T + 800, T + 1520, "finished", steps=Steps(41, T + 900, 101, T + 1500), newest_pod=T + 800
)


def test_time_is_split_by_the_steps_that_were_kept():
    spent = time_spent([DIED, FINISHED], None)
    assert spent == TimeSpent(
        training=1000, lost_steps=100, starting=200, stopping=120, recovering=100
    )
    assert (spent.total, spent.goodput) == (1520, 1000 / 1520)


def test_a_wait_in_the_queue_costs_nothing_and_no_steps_is_no_goodput():
    spent = time_spent([Attempt(1, 0, 1, 61, "preempted")], until=100)
    assert (spent.queued, spent.wasted, spent.goodput) == (39, 60, None)


def test_every_attempt_is_listed_after_its_pods_have_gone(job, cluster):
    jobset = cluster.put("jobsets", objects.succeeded(restarts=1))
    jobset["metadata"]["annotations"]["slicefleet/attempts"] = as_annotation([DIED, FINISHED])

    report, text = job("why", "run", "--json").json, job("why", "run").out

    first, second = report["attempts"]
    assert (first["started"], first["ended"]) == ("2026-01-05T10:00:00Z", "2026-01-05T10:11:40Z")
    assert (first["blame"], first["slice"], first["worker"]) == ("infrastructure", 1, 2)
    assert (second["cause"], report["goodput"]) == ("finished", 1000 / 1520)
    assert report["wastedUsd"] == pytest.approx(32 * 1.2 * 520 / 3600, abs=0.01)
    assert "First: slice 1, worker 2, on node-7, in dev-np-3." in text
    assert re.search(r"`slicefleet up \S+ --recreate dev-np-3`", text)
    assert first["advice"] in text
    assert "Goodput 66%" in text
    assert "The lost time cost $5.55" in text


def test_advice_is_a_command_that_runs_as_it_stands():
    aim = Aim("my stacks/Pulumi.dev.yaml", "run", team="evals", is_sandbox=True)
    unexplained = Attempt(1, 0, 1, 2, "unexplained")

    assert "up 'my stacks/Pulumi.dev.yaml' --sandbox --recreate dev-np-3`" in aim.advice_on(DIED)
    assert "job logs 'my stacks/Pulumi.dev.yaml' run --team evals --sandbox --failed`" in (
        aim.advice_on(unexplained)
    )


def test_the_controllers_log_outlives_the_job(job, cloud):
    def logged(uid, attempt, time):
        fields = {"namespace": "default", "job": "run", "uid": uid}
        entry = objects.entry(
            "recovery", time, fields | {"attempt": json.dumps(attempt.as_record())}
        )
        entry["resource"]["labels"]["namespace_name"] = "slicefleet-system"
        return entry

    assert "no job" in job("why", "run").err.lower()
    cloud.log_entries += [
        logged("older", FINISHED, "2999-01-01T00:00:00Z"),
        logged("last", DIED, "2999-01-02T00:00:00Z"),
        logged("last", FINISHED, "2999-01-03T00:00:00Z"),
    ]
    report = job("why", "run", "--json").json
    assert [each["cause"] for each in report["attempts"]] == ["dead-host", "finished"]


def test_with_no_controller_it_goes_by_the_pods_and_the_first_workers_log(
    job, cluster, cloud, dry_run
):
    jobset = objects.failed(restarts=1)
    cluster.put("jobsets", jobset | {"spec": dry_run().json["spec"]})
    cluster.put("jobs", objects.child_job(1, objects.condition("Failed")))
    culprit = objects.pod(1, 3, exit_code=1, at="2026-01-05T10:30:00Z")
    culprit["metadata"] |= {"creationTimestamp": "2026-01-05T10:20:00Z"}
    culprit["metadata"]["labels"]["jobset.sigs.k8s.io/restart-attempt"] = "1"
    cluster.put("pods", culprit)
    cloud.log_entries += [
        objects.entry("run-slice-job-0-0-aaaaa", f"2026-01-05T10:{minute}:00Z", text)
        for minute, text in (
            ("01", "slicefleet start: x"),
            ("19", "slicefleet end: x first=0@5 last=9@50 ending=hung"),
            ("21", "slicefleet start: x"),
        )
    ]

    first, second = job("why", "run", "--json").json["attempts"]

    assert (first["cause"], first["lastStep"]) == ("hang", 9)
    assert (second["cause"], second["slice"], second["worker"]) == ("error", 1, 3)


def keras(step):
    return f"\x1b[1m{step}/100\x1b[0m ━━━━ \x1b[1m4s\x1b[0m 52ms/step - loss: 2.5"


def levanter(step):
    return f"Progress on:train {step}it/1.50kit rate:2.0s/it postfix:loss=2.5"


@pytest.fixture
def steps_so_far(job, cluster, cloud):
    """Of a running job, from the lines that its node has `kept` and those that it has `lost`."""

    def ask(kept, lost=()):
        jobset, pod = cluster.put("jobsets", objects.running()), cluster.put("pods", objects.pod())
        jobset["metadata"]["annotations"]["slicefleet/restarts"] = AUTOMATIC
        jobset["spec"]["failurePolicy"] = {}
        name = pod["metadata"]["name"]
        lines = [objects.stamped(*each) for each in enumerate([*lost, *kept])]
        cloud.log_entries += [objects.entry(name, *line.split(" ", 1)) for line in lines]
        cluster.log(name).append(lines[len(lost) :])
        (attempt,) = job("why", "run", "--json").json["attempts"]
        return attempt["firstStep"], attempt["lastStep"]

    return ask


@pytest.mark.parametrize("line", lines_of("step", "likely-step"), ids=lambda line: line.cue)
def test_a_running_attempt_shows_the_steps_of_every_trainer_that_numbers_them(steps_so_far, line):
    assert steps_so_far([START, line.example]) == (12, 12)


@pytest.mark.parametrize(
    ("lines", "steps"),
    [
        (["Epoch 2/9", keras(1), keras(100), "Epoch 3/9", keras(5)], (101, 205)),
        ([levanter("12.0"), levanter("1.20k")], (12, 1200)),
        (["[epoch=2][batch=99/100]:", "[epoch=3][batch=5/100]:"], (199, 205)),
        (["step 1: loss 2.5\rstep 2: loss 2.4"], (1, 2)),
        ([each.example for each in lines_of("bar", "unnumbered", "length")], (None, None)),
    ],
)
def test_running_steps_are_numbered_as_the_wrapper_will_record_them(steps_so_far, lines, steps):
    assert steps_so_far([START, *lines]) == steps


@pytest.mark.parametrize(
    ("lost", "kept", "steps"),
    [
        (["step 1: loss 2.5", "step 2: loss 2.5"], ["step 3: loss 2.5"], (1, 3)),
        ([levanter("12.0")], [levanter("1.20k")], (12, 1200)),
        (["Epoch 2/9", keras(1)], [keras(100), "Epoch 3/9", keras(5)], (101, 205)),
        (["Epoch 2/9", keras(1)], [keras(2)], (None, None)),
    ],
)
def test_the_first_step_of_a_rotated_log_is_from_cloud_logging(steps_so_far, lost, kept, steps):
    assert steps_so_far(kept, lost=[START, *lost]) == steps
