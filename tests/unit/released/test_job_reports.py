"""The exit codes and JSON fields of `slicefleet job`, on a job that the release submitted."""

import json

import pytest

from tests.unit.jobs.conftest import cluster, job, stack, write_stack  # noqa: F401 (fixtures)
from tests.unit.jobs.objects import failed, pod, running, stamped, succeeded
from tests.unit.released.pin import assert_report_kept, released

# ruff: noqa: F811 (a test's arguments name those fixtures)

STEP = "completed step: {}, seconds: 2.000, TFLOP/s/device: 98.500, loss: 3.0"


@pytest.fixture
def submit(job, registry):
    image = f"{registry.host}/team/trainer:1"
    flags = ("--slices", 2, "--image", image, "--json")
    return lambda: job("submit", "run", *flags, "--", "python3 train.py steps=100")


@pytest.fixture
def old_job(cluster, registry, submit):
    """Puts the release's own JobSet in the cluster, in the state of the one given."""

    def submitted():
        submit()
        text = json.dumps(cluster.get("jobsets", "run"))
        return json.loads(text.replace(registry.host, "example.com"))

    def put(like):
        jobset = released("jobset", submitted)
        jobset["spec"]["suspend"] = False
        cluster.put("jobsets", jobset | {"status": like["status"]})
        worker = cluster.put("pods", pod())["metadata"]["name"]
        cluster.log(worker).append([stamped(2 * n, STEP.format(n)) for n in range(30)])

    return put


def test_submit_keeps_its_fields(submit):
    assert_report_kept("job-submit", submit())


@pytest.mark.parametrize(
    ("name", "line", "like", "code"),
    [
        ("list", "list --mine --state running", running, 0),
        ("logs", "logs run", running, 0),
        ("progress", "progress run --explain", running, 0),
        ("wait", "wait run", succeeded, 0),
        ("wait-failed", "wait run", failed, 1),
        ("wait-timed-out", "wait run --timeout 0", running, 124),
        ("cancel", "cancel run", running, 0),
        ("missing", "wait another", running, 1),
    ],
)
def test_a_report_keeps_its_exit_code_and_fields(job, old_job, name, line, like, code):
    old_job(like())
    assert_report_kept(f"job-{name}", job(*line.split(), "--json"), code)
