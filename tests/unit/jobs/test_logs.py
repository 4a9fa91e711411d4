from datetime import UTC, datetime, timedelta

import pytest

from tests.unit.fakes.server import DROP, Refusal
from tests.unit.jobs.objects import (
    child_job,
    condition,
    entry,
    failed,
    jobset,
    pod,
    running,
    stamped,
    succeeded,
)

FIRST = "run-slice-job-0-0-aaaaa"


def then(cluster, **changes):
    """A step in a stream, at which the controllers write these objects."""

    def write():
        for kind, thing in changes.items():
            cluster.put(kind, thing)

    return write


def ends(cluster, suffix="aaaaa"):
    ended = pod(exit_code=0, suffix=suffix)
    ended["metadata"]["uid"] = suffix
    return then(cluster, pods=ended, jobsets=succeeded())


def starts(cluster, suffix="aaaaa"):
    started = pod(suffix=suffix)
    started["metadata"]["uid"] = suffix
    cluster.clear("pods")
    cluster.put("pods", started)


def log_reads(cluster):
    return [call.query for call in cluster.calls_to("pods/log")]


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_one_worker_of_4096_takes_one_pod(job, cluster):
    cluster.put("jobsets", running(slices=64, vms=64))
    for index in range(4096):
        cluster.put("pods", pod(*divmod(index, 64)))
    cluster.log(FIRST).append([stamped(0, "first")])
    cluster.log("run-slice-job-53-7-aaaaa").append([stamped(0, "  other "), stamped(1, "")])

    assert job("logs", "run").out == "first\n"
    assert job("logs", "run", "--slice", 53, "--worker", 7).out == "  other \n\n"
    assert job("list").code == job("cancel", "run").code == 0
    assert cluster.listed["pods"] == 2
    assert "from 0 to 63" in job("logs", "run", "--worker", 64).err


def test_lines_come_whole_however_they_are_cut(job, cluster):
    cluster.put("jobsets", running())
    starts(cluster)
    line = stamped(0, "é\r100%").encode()
    cluster.log(FIRST).append([line[:32], line[32:] + b"\n", stamped(1, "bad ").encode() + b"\xff"])
    assert job("logs", "run", "--json", "--tail", 2).json["lines"] == ["é\r100%", "bad \ufffd"]
    assert log_reads(cluster)[0]["tailLines"] == "2"
    assert job("logs", "run", "--timestamps").out.startswith(stamped(0, "é"))


def test_follow_loses_and_repeats_nothing_when_the_connection_drops(job, cluster):
    cluster.put("jobsets", running())
    starts(cluster)
    log = [stamped(1, "a"), stamped(1, "b", 5), stamped(1, "b", 5), stamped(1, "c", 5)]
    log += [stamped(2, "d"), stamped(3, "e")]
    reads = [
        [*log[:3], log[3][:-1].encode(), DROP],
        [log[0], DROP],
        log[:5],
        [log[4], ends(cluster), DROP],
        log[4:],
    ]
    cluster.log(FIRST).extend(reads)
    assert job("logs", "run", "-f", "--tail", 9).out.split() == list("abbcde")
    resumed = log_reads(cluster)[1]
    assert (resumed["sinceTime"], "tailLines" in resumed) == (log[1].split()[0], False)


def test_follow_goes_on_with_the_pod_of_a_restart(job, cluster):
    cluster.put("jobsets", running())
    starts(cluster)
    cluster.log(FIRST).append([stamped(1, "first try"), lambda: starts(cluster, "bbbbb")])
    cluster.log("run-slice-job-0-0-bbbbb").append(
        [stamped(9, "second try"), ends(cluster, "bbbbb")]
    )
    assert job("logs", "run", "--follow").out == "first try\nsecond try\n"


def test_a_job_that_has_not_started_says_so(job, cluster):
    cluster.put("jobsets", jobset())
    cluster.put("pods", pod(waiting="ImagePullBackOff"))
    outcome = job("logs", "run")
    assert outcome.code == 1
    assert "is starting, and this worker has no log yet. ImagePullBackOff" in outcome.err


@pytest.fixture
def stored(cloud):
    lines = ["one\n", {"message": "two"}, {"loss": 1}, "", "five"]
    cloud.log_entries += [entry(FIRST, ago(99 - i), line) for i, line in enumerate(lines)]
    cloud.log_entries += [
        entry("run-slice-job-0-1-aaaaa", ago(5), "another worker"),
        entry("rerun-slice-job-0-0-aaaaa", ago(5), "another job"),
        entry(FIRST, ago(5), "the sidecar", "gke-gcsfuse-sidecar"),
    ]
    return ["one", "two", '{"loss": 1}', "", "five"]


def test_logs_outlive_the_job_in_cloud_logging(job, stored):
    outcome = job("logs", "run")
    assert (outcome.out.splitlines(), "Cloud Logging" in outcome.err) == (stored, True)
    assert job("logs", "run", "--tail", 4).out.splitlines() == stored[1:]
    assert "There is no job other" in job("logs", "other").err


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_an_earlier_job_of_the_same_name_stays_out_of_the_log(job, cloud, cluster, stored, flags):
    ended = failed()
    ended["metadata"]["creationTimestamp"] = ago(200)
    cluster.put("jobsets", ended)
    cloud.log_entries.append(entry("run-slice-job-0-0-zzzzz", ago(900), "last week"))
    assert job("logs", "run", *flags).out.splitlines() == stored


def test_a_pod_whose_node_has_gone_is_read_from_cloud_logging(job, cluster, stored):
    cluster.put("jobsets", failed())
    cluster.put("pods", pod(exit_code=1))
    cluster.fail("pods/log", Refusal(404), times=1, method="GET")
    assert job("logs", "run").out.splitlines() == stored


def test_stored_reads_cloud_logging_although_the_pod_is_there(job, cluster, stored):
    cluster.put("jobsets", failed())
    cluster.put("pods", pod(exit_code=1))
    assert job("logs", "run", "--stored").out.splitlines() == stored


def test_a_long_log_is_read_at_a_pace_that_cloud_logging_allows(job, cloud, monkeypatch):
    pauses, name = [], "run-slice-job-0-0-aaaaa"
    monkeypatch.setattr("slicefleet.backends.google.job_services.time.sleep", pauses.append)
    cloud.log_entries += [entry(name, "2999-01-01T00:00:00Z", "line")] * 3 * 45
    assert len(job("logs", "run").out.splitlines()) == 3 * 45
    assert len([each for each in pauses if each > 1]) == 6


def test_failed_reads_the_first_to_fail_and_not_those_that_it_took_down(job, cluster):
    cluster.put("jobsets", failed(slices=3))
    for index, minute in ((0, 9), (1, 5), (2, 7)):
        time = f"2026-01-05T10:0{minute}:00Z"
        cluster.put("jobs", child_job(index, condition("FailureTarget", time=time)))
        cluster.put("pods", pod(index, 2, exit_code=1, at=time))
    cluster.put("pods", pod(1, 0, exit_code=143, at="2026-01-05T10:05:01Z"))
    cluster.log("run-slice-job-1-2-aaaaa").append([stamped(0, "Traceback")])
    outcome = job("logs", "run", "--failed")
    culprit, cut = outcome.err.splitlines()
    assert (outcome.out, culprit) == ("Traceback\n", "Slice 1, worker 2 exited with code 1.")
    assert "only the end of this log" in cut  # it does not begin with the wrapper's first line
    assert cluster.listed["pods"] == 2


def test_failed_finds_a_worker_whose_pod_has_gone(job, cloud, cluster):
    culprit = "run-slice-job-1-3-ccccc"
    cluster.put("jobsets", running(restarts=1))
    assert "shows a failed worker" in job("logs", "run", "--failed").err
    cloud.log_entries += [
        entry(FIRST, ago(90), "EXIT_CODE=143"),
        entry(culprit, ago(61), "Traceback"),
        entry(culprit, ago(60), "EXIT_CODE=42"),
        entry("run-slice-job-0-1-ddddd", ago(50), "EXIT_CODE=1"),
    ]
    assert job("logs", "run", "--failed").out == "Traceback\nEXIT_CODE=42\n"


def test_a_failed_job_has_no_eta_though_its_log_shows_no_exit(job, cluster):
    cluster.put("jobsets", failed())
    cluster.put("pods", pod(0, 0))
    step = "completed step: {}, seconds: 2.000, loss: 3.0"
    cluster.log(FIRST).append([stamped(2 * n, step.format(n)) for n in range(50)])
    report = job("progress", "run", "--json", "--steps", 60).json
    assert (report["step"], report["etaSeconds"]) == (49, None)
    assert "The job failed or was cancelled." in report["notes"]


def test_a_job_that_fails_while_its_progress_is_followed_ends_with_no_eta(job, cluster):
    cluster.put("jobsets", running())
    starts(cluster)
    step = "completed step: {}, seconds: 2.000, loss: 3.0"
    dead = pod(exit_code=137)
    dead["metadata"]["uid"] = "aaaaa"
    lines = [stamped(2 * n, step.format(n)) for n in range(50)]
    cluster.log(FIRST).extend([[*lines, then(cluster, pods=dead, jobsets=failed())], []])
    report = job("progress", "run", "--json", "--follow").json
    assert (report["step"], report["etaSeconds"]) == (49, None)


def test_progress_reads_a_jobs_own_lines_by_a_pattern(job, cluster):
    cluster.put("jobsets", running())
    starts(cluster)
    cluster.log(FIRST).append([stamped(2 * n, f"iter {n}") for n in range(50)])
    report = job("progress", "run", "--json", "--steps", 60, "--pattern", r"^iter (?P<step>\d+)")
    assert (report.json["step"], report.json["etaSeconds"]) == (49, 20)
    assert job("progress", "run", "--pattern", "(").code == 2


def test_progress_takes_the_steps_and_the_hardware_from_the_job(job, cluster):
    cluster.put("jobsets", running())
    starts(cluster)
    step = "completed step: {}, seconds: 2.000, TFLOP/s/device: 98.500, loss: 3.0"
    cluster.log(FIRST).append([stamped(2 * n, step.format(n)) for n in range(50)])
    report = job("progress", "run", "--json").json
    assert (report["step"], report["etaSeconds"], report["mfu"]) == (49, 100, 0.5)
    assert job("progress", "run", "--json", "--steps", 60).json["etaSeconds"] == 20
