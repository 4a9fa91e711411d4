"""What the sandbox's reader says of a fleet is what its stack asked for."""

import pytest

from pulumi_slicefleet.changes.losses import cluster_settings
from pulumi_slicefleet.pools.differences import differences
from pulumi_slicefleet.resources import CLUSTER, POOL, SUBNET
from pulumi_slicefleet.testing import record_stack
from slicefleet.backends.sandbox.cloud import Cloud
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.reader import SandboxReader
from slicefleet.backends.sandbox.store import Store
from slicefleet.stacks import load_stack
from tests.conftest import ROOT
from tests.sandbox.upgrade.snapshot import STACK_FILE


@pytest.mark.parametrize("file", [ROOT / "stacks/Pulumi.mixed.yaml", STACK_FILE])
def test_every_kind_of_slice_reads_back_as_it_was_asked_for(file, tmp_path):
    spec, recorded = load_stack(str(file)).spec, record_stack(file)
    cloud = Cloud(Store(tmp_path / "cloud.db"), Conditions(), {})
    for resource_type in (SUBNET, CLUSTER, POOL):
        for resource in recorded:
            if resource.type == resource_type:
                cloud.create(resource.type, dict(resource.inputs))

    live = SandboxReader(tmp_path / "cloud.db").cluster(spec.site)

    assert (live.fleet, live.settings) == (spec.name, cluster_settings(spec))
    for wanted in spec.pools():
        found = live.pools[wanted.name]
        assert differences(wanted, found.settings) == []
        assert (found.group, found.vms) == (wanted.group, wanted.shape.vms)
