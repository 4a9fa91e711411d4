"""The recipes' `slicefleet job` commands, on a cluster where every job is running at once."""

import re
import shutil
import subprocess
from unittest.mock import Mock

import pytest

from slicefleet.backends.google import pod_streams
from slicefleet.commands.job import access
from tests.conftest import ROOT
from tests.recipes import RECIPES, recipes_for
from tests.unit.jobs.objects import pod, running, stamped

LEFT_ON_THE_CLUSTER = {
    "Make a secret": {"tune"},
    "Run a sweep": {f"sweep-{rate}" for rate in ("1e-4", "3e-4", "1e-3", "3e-3", "1e-2")},
    "Open a notebook": {"notebook"},
}


def calls_in(line):
    """The arguments of each `slicefleet` that bash would run for this line."""
    script = f"slicefleet() {{ printf '%s\\t' \"$@\"; echo; }}\n{line}"
    printed = subprocess.check_output(["bash", "-c", script], text=True)
    return [each.split("\t")[:-1] for each in printed.splitlines()]


@pytest.fixture
def started(cluster, monkeypatch):
    """`my-run` and the Secret are there. Gives the names of the jobs that are submitted."""
    names, store = set(), cluster.put

    def run_at_once(kind, thing):
        if kind == "jobsets":
            names.add(name := thing["metadata"]["name"])
            thing["status"] = running()["status"]
            for worker in range(4):
                made = store("pods", pod(0, worker, name=name))
                cluster.log(made["metadata"]["name"]).append([stamped(0, "started")])
        return store(kind, thing)

    monkeypatch.setattr(cluster, "put", run_at_once)
    cluster.put("secrets", {"metadata": {"name": "hub"}, "data": {"token": ""}})
    cluster.put("jobsets", running("my-run"))
    names.clear()
    # tests/live/test_access.py has the streams themselves.
    monkeypatch.setattr(pod_streams, "run_in", Mock(return_value=0))
    monkeypatch.setattr(access, "threading", Mock(Event=Mock(side_effect=KeyboardInterrupt)))
    return names


@pytest.mark.parametrize("title", recipes_for(__file__))
def test_a_recipes_job_commands_run(title, slicefleet, started, tmp_path):
    stack = shutil.copyfile(ROOT / "stacks/Pulumi.dev.yaml", tmp_path / "Pulumi.dev.yaml")

    for stage in RECIPES[title]:
        stage.edit(stack)
        for command in stage.commands_for(__file__):
            # Any free port serves, where the recipe's own may be taken.
            line = re.sub(r"(port-forward \S+ \S+) (\d+)", r"\1 0:\2", command.line)
            for args in calls_in(line):
                done = slicefleet(*(stack if each == "dev" else each for each in args))
                assert (done.code, bool(done.out)) == (0, True), f"{args}\n{done.err}"

    assert started == LEFT_ON_THE_CLUSTER.get(title, set())
