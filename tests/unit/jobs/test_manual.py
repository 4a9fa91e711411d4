"""The manual's `slicefleet job` commands, on a cluster where every job succeeds at once."""

import re
import shutil

import pytest

from pulumi_slicefleet.plain_data import grouped
from slicefleet.stacks import load_stack
from tests.conftest import ROOT
from tests.manual import blocks, commands_for
from tests.unit.jobs.objects import pod, stamped, succeeded
from tests.unit.progress.logs import maxtext

BY_PAGE = grouped(commands_for(__file__), lambda command: command.page)
IN_GOOGLES_REGISTRY = re.compile(r"\S+-docker\.pkg\.dev/\S+")


@pytest.fixture
def on_loopback(cloud, cluster, registry, tmp_path, monkeypatch):
    """Enters a project with the shipped stacks. Gives a function that renames Google's images."""

    def renamed(text):
        return IN_GOOGLES_REGISTRY.sub(f"{registry.host}/team/trainer:1", text)

    def run_at_once(kind, thing):
        if kind == "jobsets":
            name, log = thing["metadata"]["name"], maxtext(range(9))
            thing["status"] = succeeded()["status"]
            worker = store("pods", pod(name=name, exit_code=0))["metadata"]["name"]
            cluster.log(worker).append([stamped(*each) for each in enumerate(log)])
        return store(kind, thing)

    store = cluster.put
    monkeypatch.setattr(cluster, "put", run_at_once)
    shutil.copy(ROOT / "Pulumi.yaml", tmp_path)
    for file in shutil.copytree(ROOT / "stacks", tmp_path / "stacks").glob("Pulumi.*.yaml"):
        file.write_text(renamed(file.read_text()))
        cloud.add_cluster(load_stack(str(file)).spec.site.cluster_id)
    monkeypatch.chdir(tmp_path)
    return renamed


@pytest.mark.parametrize("page", BY_PAGE)
def test_a_pages_job_commands_run_in_turn(page, slicefleet, cluster, on_loopback):
    cluster.put("jobsets", succeeded("my-run"))
    for command in BY_PAGE[page]:
        done = slicefleet(*map(on_loopback, command.args))
        assert (done.code, command.not_in(done.out)) == (0, []), f"{command.line}\n{done.err}"
        assert done.out


def test_the_python_example_submits_its_job(cluster, on_loopback):
    cluster.put("secrets", {"metadata": {"name": "hub"}, "data": {"token": ""}})
    (example,) = blocks("python", pages=[ROOT / "docs/jobs.md"])
    exec(example.text, {})
    assert cluster.get("jobsets", "run-1")["spec"]["replicatedJobs"][0]["replicas"] == 64
