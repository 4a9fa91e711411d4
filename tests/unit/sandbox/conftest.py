import shutil

import pytest

from pulumi_slicefleet.resources import CLUSTER, POOL, SUBNET
from pulumi_slicefleet.testing import record_stack
from slicefleet.backends.sandbox.cloud import Cloud
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.store import Store
from slicefleet.backends.sandbox.workspace import Workspace
from tests.conftest import ROOT
from tests.sandbox.rehearsal import Rehearsal


@pytest.fixture(scope="session")
def _store_of_dev(tmp_path_factory):
    """The dev stack's cluster and four slices, made with no engine."""
    path = tmp_path_factory.mktemp("store") / "cloud.db"
    cloud, recorded = (
        Cloud(Store(path), Conditions(), {}),
        record_stack(ROOT / "stacks/Pulumi.dev.yaml"),
    )
    for resource_type in (SUBNET, CLUSTER, POOL):
        for resource in recorded:
            if resource.type == resource_type:
                cloud.create(resource.type, dict(resource.inputs))
    return path


@pytest.fixture
def project(_store_of_dev, tmp_path, monkeypatch, no_outside_settings):
    """The working folder, with those slices in its sandbox. The name needs quoting in a shell."""
    project = Rehearsal.new(tmp_path / "my fleet")
    project.sandbox.mkdir(parents=True)
    shutil.copy(_store_of_dev, project.sandbox)
    monkeypatch.chdir(project.folder)
    yield project
    if (workspace := Workspace("dev")).exists:
        workspace.remove()
