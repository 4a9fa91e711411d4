"""From an attempt's workers to its cause, and from a job's attempts to giving it up."""

from dataclasses import replace

import pytest

from pulumi_slicefleet.recovery.attempts import (
    Attempt,
    as_annotation,
    failures_in_a_row,
    recorded_in,
)
from pulumi_slicefleet.recovery.diagnosis import diagnose
from pulumi_slicefleet.recovery.hosts import Fault
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.recovery.report import Report, Steps
from pulumi_slicefleet.recovery.workers import Worker
from slicefleet.jobs import JobRequest, Jobs
from tests.conftest import ROOT

VICTIM = {"exit_code": 134, "report": Report(ending="victim")}


@pytest.fixture(scope="module")
def job():
    def make(attempts=(), **request):
        asked = JobRequest(name="run", slices=2, command="true", image="a:1", **request)
        jobset = Jobs(ROOT / "stacks/Pulumi.dev.yaml").render(asked)
        jobset["metadata"]["annotations"]["slicefleet/attempts"] = as_annotation(list(attempts))
        return TrainingJob(jobset | {"status": {"restarts": 1}})

    return make


def workers(culprit, others=VICTIM):
    """Slice 1, worker 2 is the odd one, and ends last."""

    def worker(s, w):
        plain = Worker(f"{s}-{w}", "default", f"pod-{s}-{w}", "run", 0, s, w, 10, f"node-{s}-{w}")
        is_odd = (s, w) == (1, 2)
        return replace(plain, ended=60 if is_odd else 50, **(culprit if is_odd else others))

    return [worker(s, w) for s in range(2) for w in range(64)]


def said(*lines, ending="", code=134):
    return {"exit_code": code, "report": Report(ending=ending, lines=lines)}


@pytest.mark.parametrize(
    ("culprit", "others", "cause", "blame"),
    [
        (
            {"fault": Fault("dead-host", "node-1-2", "")},
            {"exit_code": 1},
            "dead-host",
            "infrastructure",
        ),
        (
            {"exit_code": 1, "disruption": "TerminationByKubelet"},
            VICTIM,
            "shutdown",
            "infrastructure",
        ),
        ({"disruption": "DeletionByPodGC"}, VICTIM, "repair", "infrastructure"),
        ({"disruption": "TerminationByKubelet", "reason": "Evicted"}, VICTIM, "host-memory", "job"),
        ({"exit_code": 137, "reason": "OOMKilled"}, VICTIM, "host-memory", "job"),
        (said("ValueError: bad", code=1), VICTIM, "error", "job"),
        (said("Ran out of memory in memory space hbm", code=1), VICTIM, "chip-memory", "job"),
        (
            said("SLICE_FAILURE_CHIP_DRIVER_ERROR", ending="victim"),
            VICTIM,
            "hardware",
            "infrastructure",
        ),
        (
            said("It stood at a", ending="hung"),
            said("It stood at b", ending="hung"),
            "hang",
            "unknown",
        ),
        ({"exit_code": 127}, VICTIM, "not-found", "job"),
        ({"exit_code": 139}, VICTIM, "unexplained", "unknown"),
        (
            VICTIM,
            said("/job:jax_worker/replica:0/task:66", ending="victim"),
            "unexplained",
            "unknown",
        ),
        (
            VICTIM,
            said("The first task at the barrier: 66. Some", ending="victim"),
            "unexplained",
            "unknown",
        ),
    ],
)
def test_the_culprit_is_found_among_its_victims(job, culprit, others, cause, blame):
    found = diagnose(job(), workers(culprit, others), 1)
    assert (found.cause, found.reason.blame) == (cause, blame)
    assert (found.slice, found.worker, found.node) == (1, 2, "node-1-2")


def test_nobody_is_named_where_all_are_victims_or_all_hang_alike(job):
    for alike in (VICTIM, said("It stood at b", ending="hung")):
        assert diagnose(job(), workers(alike, alike), 1).slice is None
    only_one_prints = workers(said("It stood at b", ending="hung"), said(ending="stopped"))
    assert diagnose(job(), only_one_prints, 1).slice is None


def test_a_mistyped_command_counts_against_no_slice(job):
    everyone = {"exit_code": 127}
    assert not diagnose(job(), workers(everyone, everyone), 1).reason.is_the_slices


def test_an_error_on_the_way_out_of_a_preemption_is_not_the_jobs_fault(job):
    told = said(ending="stopped", code=1) | {"eviction": {"reason": "Preempted"}}
    assert diagnose(job(), workers(told, told), 1).cause == "preempted"


def attempt(last_step=None, cause="unexplained", seconds=60, code=134):
    steps = None if last_step is None else Steps(0, 0, last_step, 1)
    return Attempt(1, 0, 100, 100 + seconds, cause, exit_code=code, steps=steps)


@pytest.mark.parametrize(
    ("attempts", "count"),
    [
        ([attempt()] * 3, 3),
        ([attempt(5)] * 4, 3),
        ([attempt(5), attempt(5), attempt(5), attempt(6)], 0),
        ([attempt(), attempt(seconds=3600), attempt()], 1),
        ([attempt(5), attempt(seconds=3600), attempt(4, seconds=3600)], 2),
        ([attempt(), attempt(), attempt(cause="dead-host"), attempt(cause="hang")], 1),
        ([attempt(cause="maintenance")] * 50, 0),
    ],
)
def test_only_failures_that_got_nowhere_count(attempts, count):
    assert failures_in_a_row(attempts) == count


@pytest.mark.parametrize(
    ("attempts", "asked", "gives_up"),
    [
        ([attempt()] * 2, {}, False),
        ([attempt()] * 3, {}, True),
        ([attempt()] * 3, {"max_restarts": 5}, False),
        ([attempt(9, "error", code=1)], {"max_restarts": 5}, True),
        ([attempt(None, "host-memory", code=137)], {}, True),
        ([attempt(9, "host-memory", code=137)], {}, False),
        (
            [attempt(None, "diverged", code=3)],
            {"restart_on_exit_codes": [3], "max_restarts": 5},
            False,
        ),
    ],
)
def test_when_a_job_is_given_up(job, attempts, asked, gives_up):
    assert bool(job(attempts, **asked).why_to_give_up()) is gives_up


def test_a_long_record_fits_its_annotation_and_a_spoilt_one_is_nothing():
    long = replace(
        attempt(5), pod="p" * 63, node="n" * 63, pool="p" * 40, evidence=("x" * 300,) * 8
    )
    text = as_annotation([replace(long, number=each) for each in range(1, 2001)])

    def read(text):
        return recorded_in({"metadata": {"annotations": {"slicefleet/attempts": text}}})

    assert len(text.encode()) < 2**18
    assert (read(text)[-1].number, read(text)[-1].steps) == (2000, long.steps)
    odd = '[{"number": 1, "restart": 0, "started": null, "cause": "hang"}]'
    spoilt = ("{", "7", "[7]", '[{"number": 1}]', odd, odd.replace("null", "1e999"), "[" * 10**5)
    assert not any(map(read, spoilt))
