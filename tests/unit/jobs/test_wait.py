import pytest

from tests.unit.fakes import timing
from tests.unit.fakes.server import DROP, Refusal
from tests.unit.jobs.objects import child_job, condition, failed, jobset, pod, running, succeeded

GONE = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}


@pytest.fixture(autouse=True)
def _a_running_job(cluster):
    cluster.put("jobsets", running())


def positions(cluster):
    return [call.query["resourceVersion"] for call in cluster.calls if "watch" in call.query]


@pytest.mark.parametrize(("end", "code"), [(succeeded(), 0), (failed(), 1)])
def test_wait_exits_as_the_job_ends(job, cluster, end, code):
    cluster.watches["jobsets"].append([cluster.event("MODIFIED", "jobsets", end)])
    outcome = job("wait", "run", "--json")
    assert (outcome.code, outcome.json["ok"]) == (code, not code)


@pytest.mark.parametrize("timeout", ["0", "0.2s"])
def test_wait_exits_124_when_the_time_is_up_and_leaves_the_job(job, cluster, timeout):
    outcome = job("wait", "run", "--timeout", timeout, "--json")
    assert (outcome.code, outcome.json["job"]["state"]) == (124, "running")
    assert cluster.changes() == []


def test_a_job_that_has_ended_needs_no_time(job, cluster):
    cluster.put("jobsets", succeeded())
    assert job("wait", "run", "--timeout", "0").code == 0


@pytest.mark.parametrize("cut", [[DROP], [b'{"type": "MODI', DROP], [b'{"type": "MODI'], []])
def test_a_dropped_watch_resumes_where_it_was(job, cluster, cut):
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "777"}}}
    cluster.watches["jobsets"] += [
        [bookmark, *cut],
        [DROP],
        [cluster.event("MODIFIED", "jobsets", succeeded())],
    ]
    assert job("wait", "run").code == 0
    assert positions(cluster)[1:] == ["777", "777"]


def test_an_expired_watch_reads_the_job_afresh(job, cluster):
    def end_unseen():
        cluster.put("jobsets", succeeded())

    cluster.watches["jobsets"] += [[GONE], [end_unseen, GONE]]
    assert job("wait", "run").code == 0
    assert len(set(positions(cluster))) == 2


@pytest.mark.parametrize(("statuses", "code"), [([410], 0), ([503] * 9, 0), ([403], 1)])
def test_only_an_error_that_may_pass_is_waited_out(job, cluster, monkeypatch, statuses, code):
    def start_failing():
        for status in statuses:
            cluster.fail("jobsets", Refusal(status), times=1, method="GET")

    timing.never_retry_kubernetes(monkeypatch)
    cluster.watches["jobsets"].append([start_failing])
    cluster.watches["jobsets"].append([cluster.event("MODIFIED", "jobsets", succeeded())])
    assert job("wait", "run").code == code


@pytest.mark.parametrize(("last", "state"), [(running(), "cancelled"), (succeeded(), "succeeded")])
def test_a_deleted_job_ends_the_wait_as_it_last_was(job, cluster, last, state):
    cluster.watches["jobsets"].append([cluster.event("DELETED", "jobsets", last)])
    assert job("wait", "run", "--json").json["job"]["state"] == state


def test_another_job_of_the_same_name_is_not_this_one(job, cluster):
    def replace_unseen():
        other = succeeded()
        other["metadata"]["uid"] = "another"
        cluster.put("jobsets", other)

    cluster.watches["jobsets"].append([replace_unseen, GONE])
    assert job("wait", "run").out == "run was cancelled. It was deleted.\n"


def test_wait_tells_each_state_once_and_names_the_worker_that_failed(job, cluster):
    restarting = jobset("run", condition("RestartingJobSet"), restarts=1)
    cluster.put("jobs", child_job(1, condition("FailureTarget")))
    cluster.put("pods", pod(1, 3, exit_code=2))
    cluster.watches["jobsets"].append(
        [cluster.event("MODIFIED", "jobsets", e) for e in (running(), restarting, failed())]
    )
    outcome = job("wait", "run")
    assert outcome.err.splitlines() == ["run is running.", "run is restarting."]
    assert "Slice 1, worker 3 exited with code 2." in outcome.out
